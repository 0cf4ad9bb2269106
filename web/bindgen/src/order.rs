//! Puts a module's functions in the order of their names, and drops the names.
//!
//! gzip looks back only 32 KB. In this order the instances of a generic function are neighbours,
//! which makes the download about 5% smaller.

use std::collections::HashMap;
use std::convert::Infallible;

use anyhow::Result;
use wasm_encoder::reencode::{Error, Reencode, utils};
use wasm_encoder::{CodeSection, FunctionSection, Module};
use wasmparser::{
    CodeSectionReader, CustomSectionReader, FunctionSectionReader, KnownCustom, Name, Parser,
    Payload, TypeRef,
};

pub fn by_name(module: &[u8]) -> Result<Vec<u8>> {
    let mut reordered = Module::new();
    Order::of(module)?.parse_core_module(&mut reordered, Parser::new(0), module)?;
    Ok(reordered.finish())
}

struct Order {
    /// The former position of each defined function.
    positions: Vec<usize>,
    /// From each defined function's former index to its new one.
    indices: HashMap<u32, u32>,
}

impl Order {
    fn of(module: &[u8]) -> Result<Order> {
        let (mut imported, mut defined, mut names) = (0, 0, HashMap::new());
        for payload in Parser::new(0).parse_all(module) {
            match payload? {
                Payload::ImportSection(imports) => {
                    for import in imports.into_imports() {
                        imported += u32::from(matches!(import?.ty, TypeRef::Func(_)));
                    }
                }
                Payload::FunctionSection(types) => defined = types.count(),
                Payload::CustomSection(section) => names.extend(function_names(&section)?),
                _ => {}
            }
        }
        let mut order: Vec<u32> = (imported..imported + defined).collect();
        order.sort_by_key(|index| names.get(index));
        Ok(Order {
            positions: order.iter().map(|index| (index - imported) as usize).collect(),
            indices: order.into_iter().zip(imported..).collect(),
        })
    }
}

fn function_names<'a>(section: &CustomSectionReader<'a>) -> Result<Vec<(u32, &'a str)>> {
    let KnownCustom::Name(subsections) = section.as_known() else { return Ok(Vec::new()) };
    for subsection in subsections {
        if let Name::Function(names) = subsection? {
            return names.into_iter().map(|it| Ok(it.map(|it| (it.index, it.name))?)).collect();
        }
    }
    Ok(Vec::new())
}

impl Reencode for Order {
    type Error = Infallible;

    fn function_index(&mut self, index: u32) -> Result<u32, Error> {
        Ok(self.indices.get(&index).copied().unwrap_or(index))
    }

    fn parse_function_section(
        &mut self,
        functions: &mut FunctionSection,
        section: FunctionSectionReader<'_>,
    ) -> Result<(), Error> {
        let types: Vec<_> = section.into_iter().collect::<Result<_, _>>()?;
        self.positions.iter().for_each(|&position| _ = functions.function(types[position]));
        Ok(())
    }

    fn parse_code_section(
        &mut self,
        code: &mut CodeSection,
        section: CodeSectionReader<'_>,
    ) -> Result<(), Error> {
        let bodies: Vec<_> = section.into_iter().collect::<Result<_, _>>()?;
        let mut positions = self.positions.clone().into_iter();
        positions.try_for_each(|position| self.parse_function_body(code, bodies[position].clone()))
    }

    fn parse_custom_section(
        &mut self,
        module: &mut Module,
        section: CustomSectionReader<'_>,
    ) -> Result<(), Error> {
        match section.name() {
            "name" => Ok(()),
            _ => utils::parse_custom_section(self, module, section),
        }
    }
}
