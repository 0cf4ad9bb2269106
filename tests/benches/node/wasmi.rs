//! wasmi behind two exports, to be compiled to wasm32.

use std::sync::Mutex;

/// The export's name, and then the module.
static INPUT: Mutex<Vec<u8>> = Mutex::new(Vec::new());

#[unsafe(no_mangle)]
extern "C" fn input(len: usize) -> *mut u8 {
    let mut input = INPUT.lock().unwrap();
    input.resize(len, 0);
    input.as_mut_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn run(name_len: usize, rounds: u32) -> u32 {
    let input = INPUT.lock().unwrap();
    let (name, module) = input.split_at(name_len);
    let engine = wasmi::Engine::default();
    let module = wasmi::Module::new(&engine, module).unwrap();
    let mut store = wasmi::Store::new(&engine, ());
    let instance = wasmi::Linker::new(&engine).instantiate_and_start(&mut store, &module).unwrap();
    let export = instance.get_typed_func::<u32, u32>(&store, str::from_utf8(name).unwrap());
    export.unwrap().call(&mut store, rounds).unwrap()
}
