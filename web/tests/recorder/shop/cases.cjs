// One suite with hand-written glue, for each test framework to run.
const assert = require("node:assert");
const { readFileSync } = require("node:fs");

let visit;
const shop = new WebAssembly.Instance(new WebAssembly.Module(readFileSync("shop.wasm")), {
  env: {
    visit: (item) => visit(read(item)),
    fill_randomly: (at, count) =>
      crypto.getRandomValues(new Uint8Array(shop.memory.buffer, at, count)),
  },
}).exports;

function pass(text) {
  const at = shop.allocate(text.length + 1);
  const bytes = new Uint8Array(shop.memory.buffer);
  new TextEncoder().encodeInto(text, bytes.subarray(at, at + text.length));
  bytes[at + text.length] = 0;
  return at;
}

function read(at) {
  const bytes = new Uint8Array(shop.memory.buffer);
  return new TextDecoder().decode(bytes.subarray(at, bytes.indexOf(0, at)));
}

module.exports = (test) => {
  test("buys", () => shop.buy(3));
  test("copies", () => assert.equal(read(shop.copy(pass("tea"))), "tea"));
  let label;
  test("labels", () => assert.equal((label = read(shop.label(pass("tea")))), "Tea"));
  test("copies the label", () => assert.equal(read(shop.copy(pass(label))), label));
  test("is cheap", () => assert.equal(shop.is_dear(5), 0));
  test("throws through", () => {
    visit = () => assert.fail("closed");
    assert.throws(shop.visit_all, /closed/);
  });
  test("calls back in", () => {
    visit = (item) => shop.tax(item.length * 10);
    assert.equal(shop.visit_all(), 12);
  });
  test("traps", () => assert.throws(() => shop.share(6, 0), WebAssembly.RuntimeError));
  test("draws", () => assert.ok(shop.lucky_number() >= 0));
  test("has spent", () => assert.equal(shop.spent(), 3));
};
