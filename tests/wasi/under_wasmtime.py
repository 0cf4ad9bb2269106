"""Runs MODULE under wasmtime's own WASI, with FOLDER as its root: MODULE FOLDER [ARG...]"""

import sys

import wasmtime
from wasmtime import component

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
try:
    if open(module, "rb").read(8)[6] == 0:
        linker = wasmtime.Linker(store.engine)
        linker.define_wasi()
        instance = linker.instantiate(store, wasmtime.Module.from_file(store.engine, module))
        instance.exports(store)["_start"](store)
    else:
        linker = component.Linker(store.engine)
        linker.add_wasip2()
        instance = linker.instantiate(store, component.Component.from_file(store.engine, module))
        run = instance.get_export_index(store, "wasi:cli/run@0.2.0")
        instance.get_func(store, instance.get_export_index(store, "run", run))(store)
except wasmtime.ExitTrap as ending:
    sys.exit(ending.code)
