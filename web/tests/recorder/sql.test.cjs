// SQLite behind Emscripten's glue, with a file system and callbacks in JavaScript.
const assert = require("node:assert");
const { before, test } = require("node:test");

let SQL, database;
const value = (query, from = database) => from.exec(query)[0].values[0][0];

before(async () => {
  SQL = await require("sql.js")();
  database = new SQL.Database();
});
test("inserts", () => database.run("create table t(a); insert into t values ('één'), (2.5)"));
test("selects", () => assert.equal(value("select a from t"), "één"));
test("fails", () => assert.throws(() => database.run("selec"), /syntax/));
test("calls JavaScript", () => {
  database.create_function("twice", (text) => text + text);
  assert.equal(value("select twice('ab')"), "abab");
});
test("draws", () => assert.equal(value("select length(randomblob(4))"), 4));
test("copies", () => {
  assert.equal(value("select count(*) from t", new SQL.Database(database.export())), 2);
});
