//! A test's JavaScript imports. `js/imports.ts` is the other half, and it never throws.

use std::cell::RefCell;
use std::sync::Arc;

use ripple_core::suite::{CallerMemory, Importer, LiveImports, Number};
use ripple_core::wasm::module::{Import, Signature, Type};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(typescript_type = "{ instantiate(): unknown }")]
    pub type ImportFactory;

    #[wasm_bindgen(method)]
    fn instantiate(this: &ImportFactory) -> ImportInstance;

    type ImportInstance;

    /// Answers with the JSON of a `Result`, or of null if there is no such import.
    #[wasm_bindgen(method)]
    fn invoke(
        this: &ImportInstance,
        module: &str,
        name: &str,
        args: Vec<JsValue>,
        result_types: Vec<String>,
        read: &dyn Fn(f64, f64) -> Option<Vec<u8>>,
        write: &dyn Fn(f64, Vec<u8>) -> bool,
    ) -> String;
}

pub fn live(factory: ImportFactory) -> LiveImports {
    LiveImports(Arc::new(move || Box::new(factory.instantiate())))
}

impl Importer for ImportInstance {
    fn call(
        &mut self,
        import: &Import,
        signature: &Signature,
        args: &[u128],
        memory: &mut dyn CallerMemory,
    ) -> Option<Result<Vec<u128>, String>> {
        let memory = RefCell::new(memory);
        let answer = self.invoke(
            &import.module,
            &import.name,
            args.iter().zip(&signature.params).map(|(&bits, &ty)| to_js(bits, ty)).collect(),
            signature.results.iter().map(Type::to_string).collect(),
            &|start, len| memory.borrow_mut().read(start as u64, len as u64),
            &|start, bytes| memory.borrow_mut().write(start as u64, &bytes).is_some(),
        );
        let answer: Option<Result<Vec<Number>, String>> =
            serde_json::from_str(&answer).expect("the other half answers in this form");
        Some(answer?.and_then(|numbers| {
            numbers.iter().zip(&signature.results).map(|(number, &ty)| number.bits(ty)).collect()
        }))
    }
}

fn to_js(bits: u128, ty: Type) -> JsValue {
    match ty {
        Type::I64 => (bits as i64).into(),
        Type::F32 => f32::from_bits(bits as u32).into(),
        Type::F64 => f64::from_bits(bits as u64).into(),
        Type::V128 => bits.into(),
        _ => (bits as i32).into(),
    }
}
