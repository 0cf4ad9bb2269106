//! A test's JavaScript imports. `js/imports.ts` is the other half.

use std::cell::RefCell;
use std::sync::Arc;

use js_sys::{Array, Error, Function};
use ripple_core::suite::{CallerMemory, Importer, LiveImports};
use ripple_core::wasm::module::{Import, Signature, Type};
use wasm_bindgen::prelude::*;

/// `instantiate` gives a fresh `Invoke` of `js/imports.ts` each time that it is called.
pub fn live(instantiate: Function) -> LiveImports {
    LiveImports(Arc::new(move || {
        let invoke = instantiate.call0(&JsValue::UNDEFINED).expect("it only makes a closure");
        Box::new(JsImports { invoke: invoke.into() })
    }))
}

struct JsImports {
    invoke: Function,
}

impl Importer for JsImports {
    fn call(
        &mut self,
        import: &Import,
        signature: &Signature,
        args: &[u128],
        memory: &mut dyn CallerMemory,
    ) -> Option<Result<Vec<u128>, String>> {
        let memory = RefCell::new(memory);
        let read = |start: f64, len: f64| memory.borrow_mut().read(start as u64, len as u64);
        let write =
            |start: f64, bytes: Vec<u8>| memory.borrow_mut().write(start as u64, &bytes).is_some();
        let read = ScopedClosure::<dyn Fn(f64, f64) -> Option<Vec<u8>>>::borrow(&read);
        let write = ScopedClosure::<dyn Fn(f64, Vec<u8>) -> bool>::borrow(&write);
        let args = args.iter().zip(&signature.params).map(|(&bits, &ty)| to_js(bits, ty));
        let result_types = signature.results.iter().map(|ty| JsValue::from(ty.to_string()));
        let call = Array::of(&[
            JsValue::from_str(&import.module),
            JsValue::from_str(&import.name),
            Array::from_iter(args).into(),
            Array::from_iter(result_types).into(),
            read.as_js_value().clone(),
            write.as_js_value().clone(),
        ]);
        match self.invoke.apply(&JsValue::UNDEFINED, &call) {
            Ok(results) if results.is_undefined() => None,
            Ok(results) => {
                let results = results.unchecked_into::<Array>().into_iter();
                Some(results.zip(&signature.results).map(|(it, &ty)| to_bits(it, ty)).collect())
            }
            Err(error) => Some(Err(error.unchecked_into::<Error>().message().into())),
        }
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

/// The other half has already converted the value to its type's range.
fn to_bits(value: JsValue, ty: Type) -> Result<u128, String> {
    let number = value.as_f64().unwrap_or_default();
    Ok(match ty {
        Type::I64 => (i64::try_from(value).unwrap_or_default() as u64).into(),
        Type::F32 => (number as f32).to_bits().into(),
        Type::F64 => number.to_bits().into(),
        Type::V128 => number as i32 as u128,
        Type::FuncRef | Type::ExnRef if number != 0.0 => {
            return Err(format!("`{number}` is not a value of type {ty}"));
        }
        _ => (number as i32 as u32).into(),
    })
}
