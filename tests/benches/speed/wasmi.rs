//! wasmi as a program of its own, so that it can be built as its authors ship it.
//!
//! `peer MODULE EXPORT NUMBER` calls the export with a number. With a file in place of the number,
//! it passes a pointer to the file's bytes, and their length.

fn main() {
    let [_, module, export, input] = &Vec::from_iter(std::env::args())[..] else {
        panic!("it takes a module, an export and an input")
    };
    let engine = wasmi::Engine::default();
    let module = wasmi::Module::new(&engine, std::fs::read(module).unwrap()).unwrap();
    let mut store = wasmi::Store::new(&engine, ());
    let instance = wasmi::Linker::new(&engine).instantiate_and_start(&mut store, &module).unwrap();
    if let Ok(number) = input.parse() {
        let export = instance.get_typed_func::<u32, u32>(&store, export).unwrap();
        export.call(&mut store, number).unwrap();
        return;
    }
    let bytes = std::fs::read(input).unwrap();
    let (malloc, len) = (instance.get_typed_func::<u32, u32>(&store, "malloc"), bytes.len() as u32);
    let pointer = malloc.unwrap().call(&mut store, len).unwrap();
    let memory = instance.get_memory(&store, "memory").unwrap();
    memory.write(&mut store, pointer as usize, &bytes).unwrap();
    let export = instance.get_typed_func::<(u32, u32), u32>(&store, export).unwrap();
    export.call(&mut store, (pointer, len)).unwrap();
}
