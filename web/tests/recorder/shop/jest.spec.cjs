require("./cases.cjs")(globalThis.test);
