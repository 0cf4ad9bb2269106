// One test for each way in which glue can read a string. `READER` makes them all read in one way.
const assert = require("node:assert");
const fs = require("node:fs");
const { TextDecoder } = require("node:util");
const test = globalThis.test ?? require("node:test").test;

const decode = (bytes) => new TextDecoder().decode(bytes);

function scan(byteAt, at) {
  let text = "";
  while (byteAt(at) !== 0) text += String.fromCharCode(byteAt(at++));
  return text;
}

function throughFile(write) {
  const file = fs.openSync("written", "w");
  write(file);
  fs.closeSync(file);
  return fs.readFileSync("written", "utf8");
}

const READERS = {
  index: (memory, at) => scan((it) => new Uint8Array(memory)[it], at),
  at: (memory, at) => scan((it) => new Uint8Array(memory).at(it), at),
  DataView: (memory, at) => scan((it) => new DataView(memory).getUint8(it), at),
  readUInt8: (memory, at) => scan((it) => Buffer.from(memory).readUInt8(it), at),
  toString: (memory, at) => Buffer.from(memory).toString("utf8", at, at + 3),
  "indexOf and toString": (memory, at) => {
    const bytes = Buffer.from(memory);
    return bytes.toString("utf8", at, bytes.indexOf("\0", at));
  },
  "indexOf and TextDecoder": (memory, at) => {
    const bytes = new Uint8Array(memory);
    return decode(bytes.subarray(at, bytes.indexOf(0, at)));
  },
  "two halves": (memory, at) => {
    const tail = decode(new Uint8Array(memory, at + 1, 2));
    return decode(new Uint8Array(memory, at, 1)) + tail;
  },
  iterator: (memory, at) => {
    const [first, second, third] = new Uint8Array(memory, at);
    return String.fromCharCode(first, second, third);
  },
  copy: (memory, at) => {
    const copy = Buffer.alloc(3);
    Buffer.from(memory).copy(copy, 0, at, at + 3);
    return copy.toString();
  },
  "open view to TextDecoder": (memory, at) =>
    decode(new Uint8Array(memory).subarray(at)).replace("\0", ""),
  "last bytes to TextDecoder": (memory, at) =>
    decode(new Uint8Array(memory, at, 4)).replace("\0", ""),
  "whole view to writeSync": (memory, at) =>
    throughFile((file) => fs.writeSync(file, new Uint8Array(memory), at, 3)),
  "open view to writeSync": (memory, at) =>
    throughFile((file) => fs.writeSync(file, new Uint8Array(memory, at))).replace("\0", ""),
};

const word = new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync("word.wasm"))).exports;

for (const name of Object.keys(READERS)) {
  const read = READERS[process.env.READER ?? name];
  test(name, () => assert.equal(read(word.memory.buffer, word.spell()), "tea"));
}
