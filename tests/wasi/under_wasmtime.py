"""Runs MODULE under wasmtime's own WASI, with FOLDER as its root: MODULE FOLDER [ARG...]"""

import sys

import wasmtime

module, folder, *args = sys.argv[1:]
wasi = wasmtime.WasiConfig()
wasi.argv = ["main.wasm", *args]
wasi.env = [("GREETING", "grüß dich")]
wasi.inherit_stdin()
wasi.inherit_stdout()
wasi.inherit_stderr()
wasi.preopen_dir(folder, "/")

store = wasmtime.Store()
store.set_wasi(wasi)
linker = wasmtime.Linker(store.engine)
linker.define_wasi()
instance = linker.instantiate(store, wasmtime.Module.from_file(store.engine, module))
try:
    instance.exports(store)["_start"](store)
except wasmtime.ExitTrap as ending:
    sys.exit(ending.code)
