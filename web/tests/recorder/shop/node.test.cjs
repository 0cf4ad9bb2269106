require("./cases.cjs")(require("node:test").test);
