//! The text format, with the line of every instruction and definition.

use serde::{Deserialize, Serialize};
use wast::Wat;
use wast::core::{FuncKind, ModuleField, ModuleKind};
use wast::parser::{self, ParseBuffer};
use wast::token::Span;

use super::LoadError;
use super::parse::check_size;

/// Lines count from 1. Each list follows the order of definition, and so leaves imports out.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TextLines {
    pub source: String,
    /// For each function, the line of each instruction, then the function's own line.
    pub functions: Vec<Vec<u32>>,
    pub globals: Vec<u32>,
    pub elements: Vec<u32>,
    pub data: Vec<u32>,
}

/// Gives the binary encoding, which is still to be validated.
pub fn assemble(name: &str, text: &[u8]) -> Result<(Vec<u8>, TextLines), LoadError> {
    encode(text).map_err(|cause| LoadError { module: name.to_owned(), cause })
}

fn encode(bytes: &[u8]) -> Result<(Vec<u8>, TextLines), String> {
    check_size(bytes)?;
    let source = str::from_utf8(bytes).unwrap_or_default().trim_start_matches('\u{feff}');
    if !source.trim_start().starts_with(['(', ';']) {
        return Err("it is not WebAssembly, in the binary or the text format".to_owned());
    }
    let line_ends: Vec<usize> = source.match_indices('\n').map(|(at, _)| at).collect();
    let line = |span: Span| line_ends.partition_point(|&end| end < span.offset()) as u32 + 1;
    let describe = |error: wast::Error| format!("line {}: {}", line(error.span()), error.message());

    let mut buffer = ParseBuffer::new(source).map_err(describe)?;
    buffer.track_instr_spans(true);
    let mut wat = parser::parse::<Wat>(&buffer).map_err(describe)?;
    let binary = wat.encode().map_err(describe)?;

    let mut lines = TextLines { source: source.to_owned(), ..TextLines::default() };
    if let Wat::Module(module) = &wat
        && let ModuleKind::Text(fields) = &module.kind
    {
        for field in fields {
            match field {
                ModuleField::Func(function) => {
                    if let FuncKind::Inline { expression, .. } = &function.kind {
                        let spans = expression.instr_spans.iter().flatten().chain([&function.span]);
                        lines.functions.push(spans.map(|&span| line(span)).collect());
                    }
                }
                ModuleField::Global(global) => lines.globals.push(line(global.span)),
                ModuleField::Elem(element) => lines.elements.push(line(element.span)),
                ModuleField::Data(data) => lines.data.push(line(data.span)),
                _ => {}
            }
        }
    }
    Ok((binary, lines))
}
