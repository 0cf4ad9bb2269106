//! Reads Go's table of names and lines, which its runtime keeps in memory for stack traces.
//!
//! On WebAssembly a program counter is no offset. It counts the places in a function at which a
//! goroutine can resume or a trace can point: each block, call and edge of an inlined call. So the
//! code between two of those has one line, which is that of its last instruction.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::OnceLock;

use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::FxHashMap;
use wasmparser::{BinaryReader, FunctionBody, Operator};

use super::{FileId, Location, SourceFile, is_library_path};
use crate::wasm::module::{FuncId, Module, Placement};

/// The start of the table since Go 1.20: a magic number, and the sizes of a step and a pointer.
const HEADER: [u8; 8] = [0xf1, 0xff, 0xff, 0xff, 0, 0, 1, 8];
/// The number of the first function. A code address is that and 16 bits of program counter.
const FIRST_FUNCTION: u32 = 1 << 12;
const MAX_MEMORY_BYTES: usize = 1 << 28;
const MAX_INLINING: usize = 64;

/// The folders of the standard library, which `-trimpath` leaves without a root.
const STANDARD_FOLDERS: &str = "archive bufio bytes cmp compress container context crypto database \
    debug embed encoding errors expvar flag fmt go hash html image index internal io iter log maps \
    math mime net os path reflect regexp runtime slices sort strconv strings sync syscall testing \
    text time unicode unique vendor weak";

pub(super) struct LineTable {
    memory: Vec<u8>,
    /// The addresses of the table's parts, by Go's names for them.
    funcnametab: usize,
    cutab: usize,
    pctab: usize,
    gofunc: usize,
    /// By the offset of the file's name.
    files: FxHashMap<u32, FileId>,
    functions: FxHashMap<FuncId, Function>,
}

struct Function {
    /// The address of its `runtime._func`.
    record: usize,
    number: u64,
    /// The frames from each file offset on.
    rows: OnceLock<Vec<(u64, Vec<Location>)>>,
}

// Fields of `runtime._func`, counted in 32-bit words.
const NAME: usize = 1;
const FILES: usize = 5;
const LINES: usize = 6;
const TABLE_COUNT: usize = 7;
const UNIT: usize = 8;
const INLINED_CALL_TABLE: usize = 11 + 2;
const INLINED_CALLS_DATA: usize = 11 + 3;

pub(super) fn read(module: &Module) -> Option<(PrimaryMap<FileId, SourceFile>, LineTable)> {
    let memory = module.is_go().then(|| initial_memory(module))??;
    let header = memchr::memmem::find(&memory, &HEADER)?;
    let field = |start: usize, index: usize| Some(word(&memory, start + 8 * index)? as usize);
    let part = |index| Some(header + field(header, index)?);
    let (funcnametab, cutab, filetab, pctab, functab) =
        (part(4)?, part(5)?, part(6)?, part(7)?, part(8)?);
    // The runtime's `moduledata` starts with pointers to the header and to the names.
    let pointers = [header, funcnametab].map(|it| (it as u64).to_le_bytes()).concat();
    let gofunc = field(memchr::memmem::find(&memory, &pointers)?, 40)?;

    let (mut paths, mut files, mut offset) = (Vec::new(), FxHashMap::default(), 0);
    for name in memory.get(filetab..pctab)?.split(|&byte| byte == 0).take(field(header, 2)?) {
        files.insert(offset, FileId::new(paths.len()));
        paths.push(String::from_utf8_lossy(name).into_owned());
        offset += name.len() as u32 + 1;
    }

    // In older releases, an entry holds a code address and not a function's number.
    let count = field(header, 1)?;
    let shift = if word(&memory, functab + 8)? >= 1 << 16 { 16 } else { 0 };
    let imports = module.functions.values().filter(|it| it.import.is_some()).count();
    let functions = (0..count).map(|index| {
        let number = word(&memory, functab + 8 * index)? >> shift;
        let defined = number.checked_sub(FIRST_FUNCTION)? & 0xff_ffff;
        let record = functab + word(&memory, functab + 8 * index + 4)? as usize;
        let function = Function { record, number: number.into(), rows: OnceLock::new() };
        Some((FuncId::new(imports + defined as usize), function))
    });
    let functions = functions.collect::<Option<_>>()?;
    let table = LineTable { memory, funcnametab, cutab, pctab, gofunc, files, functions };
    Some((source_files(paths), table))
}

/// The standard library's are put under `$GOROOT`, by which they are known for a library's.
fn source_files(paths: Vec<String>) -> PrimaryMap<FileId, SourceFile> {
    let root = paths.iter().find_map(|it| it.strip_suffix("runtime/proc.go")).map(str::to_owned);
    let file = |path: String| {
        let standard = root.as_ref().and_then(|root| path.strip_prefix(root)).filter(|rest| {
            STANDARD_FOLDERS.split(' ').any(|it| rest.split('/').next() == Some(it))
        });
        let path = standard.map_or_else(|| path.clone(), |rest| format!("$GOROOT/src/{rest}"));
        SourceFile::at(path)
    };
    paths.into_iter().map(file).collect()
}

fn initial_memory(module: &Module) -> Option<Vec<u8>> {
    let mut memory = Vec::new();
    for (id, data) in &module.data {
        let Placement::Active { offset, .. } = &data.placement else { continue };
        let (start, bytes) = (offset.evaluate(|_| 0, |_| 0) as usize, module.data_bytes(id));
        let end = start.checked_add(bytes.len()).filter(|&it| it < MAX_MEMORY_BYTES)?;
        memory.resize(memory.len().max(end), 0);
        memory[start..end].copy_from_slice(bytes);
    }
    Some(memory)
}

fn word(memory: &[u8], address: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*memory.get(address..)?.first_chunk()?))
}

impl LineTable {
    pub fn name(&self, function: FuncId) -> Option<&str> {
        let start = self.funcnametab + self.field(self.functions.get(&function)?, NAME)?;
        std::ffi::CStr::from_bytes_until_nul(self.memory.get(start..)?).ok()?.to_str().ok()
    }

    /// Innermost first. A function that has no code from a wanted file gives nothing.
    pub fn frames(
        &self,
        module: &Module,
        offset: u32,
        is_wanted: impl Fn(FileId) -> bool,
    ) -> &[Location] {
        let functions = module.functions.values().as_slice();
        let id = FuncId::new(functions.partition_point(|it| it.code.end <= offset as usize));
        let function = self.functions.get(&id).filter(|it| self.has_file(it, is_wanted));
        let Some(function) = function else { return &[] };
        let rows = function.rows.get_or_init(|| {
            let stretches = stretches(module, id, function.number, self.counter_end(function));
            let row = |(start, counters)| (start, self.innermost_own(module, function, counters));
            stretches.unwrap_or_default().into_iter().map(row).collect()
        });
        let before = &rows[..rows.partition_point(|(start, _)| *start <= offset.into())];
        before.last().map_or(&[], |(_, frames)| frames)
    }

    /// Those of every function that has code from a wanted file.
    pub fn locations(&self, is_wanted: impl Fn(FileId) -> bool) -> impl Iterator<Item = Location> {
        let functions = self.functions.values().filter(move |it| self.has_file(it, &is_wanted));
        functions.flat_map(move |it| {
            (0..self.counter_end(it)).flat_map(move |at| self.frames_at(it, at))
        })
    }

    fn has_file(&self, function: &Function, is_wanted: impl Fn(FileId) -> bool) -> bool {
        let files = self.field(function, FILES).into_iter().flat_map(|it| self.runs(it));
        files.filter_map(|(_, file)| self.file(function, file?)).any(is_wanted)
    }

    /// The table does not say where an inlined call's code begins in a stretch. Crediting all of it
    /// to the innermost own code loses least, since that code's frames include its callers.
    fn innermost_own(
        &self,
        module: &Module,
        function: &Function,
        counters: Range<u32>,
    ) -> Vec<Location> {
        let rank = |frames: &Vec<Location>| {
            let own = frames.iter().filter(|it| !is_library_path(module.path(it.file)));
            (own.count(), Reverse(frames.len()))
        };
        counters.map(|it| self.frames_at(function, it)).max_by_key(rank).unwrap_or_default()
    }

    fn frames_at(&self, function: &Function, counter: u32) -> Vec<Location> {
        let counters = std::iter::successors(Some(counter), |&it| self.inlined_at(function, it));
        let location = |counter| {
            let file = self.file(function, self.value(function, FILES, counter)?)?;
            Some(Location { file, line: self.value(function, LINES, counter)?, column: 0 })
        };
        counters.take(MAX_INLINING).map_while(location).collect()
    }

    /// The program counter that stands for the call through which code was inlined.
    fn inlined_at(&self, function: &Function, counter: u32) -> Option<u32> {
        let table_count =
            self.field(function, TABLE_COUNT).filter(|count| (3..64).contains(count))?;
        let call = self.value(function, INLINED_CALL_TABLE, counter)?;
        let calls = self.field(function, INLINED_CALLS_DATA + table_count)?;
        let address = self.gofunc as u64 + calls as u64 + 16 * u64::from(call) + 8;
        word(&self.memory, address.try_into().ok()?)
    }

    fn file(&self, function: &Function, number: u32) -> Option<FileId> {
        let index = self.field(function, UNIT)?.checked_add(number as usize)?;
        let name = word(&self.memory, self.cutab.checked_add(index.checked_mul(4)?)?)?;
        self.files.get(&name).copied()
    }

    fn field(&self, function: &Function, index: usize) -> Option<usize> {
        word(&self.memory, function.record + 4 * index).map(|it| it as usize)
    }

    fn counter_end(&self, function: &Function) -> u32 {
        let last = self.field(function, LINES).and_then(|table| self.runs(table).last());
        last.map_or(0, |(end, _)| end.min(1 << 16))
    }

    fn value(&self, function: &Function, table: usize, counter: u32) -> Option<u32> {
        self.runs(self.field(function, table)?).find(|(end, _)| counter < *end)?.1
    }

    /// Each value of a table, with the program counter at which it stops holding.
    fn runs(&self, table: usize) -> impl Iterator<Item = (u32, Option<u32>)> {
        let bytes = self.memory.get(self.pctab.saturating_add(table)..).filter(|_| table > 0);
        let mut reader = BinaryReader::new(bytes.unwrap_or_default(), 0);
        let (mut end, mut value) = (0u32, -1i32);
        std::iter::from_fn(move || {
            let zigzag = reader.read_var_u32().ok().filter(|&it| it != 0 || end == 0)?;
            value = value.wrapping_add((zigzag >> 1) as i32 ^ -((zigzag & 1) as i32));
            end = end.checked_add(reader.read_var_u32().ok()?.max(1))?;
            Some((end, value.try_into().ok()))
        })
    }
}

/// Divides a function's code at the places whose program counter is known. Gives each stretch's
/// file offset, and the counters that it covers.
///
/// A function starts with a `br_table` on the counter to resume at, which gives those of the
/// blocks. Before each call it stores the address to return to.
fn stretches(
    module: &Module,
    function: FuncId,
    number: u64,
    counter_end: u32,
) -> wasmparser::Result<Vec<(u64, Range<u32>)>> {
    let code = module.functions[function].code.clone();
    let body = FunctionBody::new(BinaryReader::new(&module.bytes[code.clone()], code.start));
    let mut operators = body.get_operators_reader()?;
    let mut starts = vec![(code.start as u64, 0)];
    let (mut blocks, mut block, mut depth) = (None::<Vec<u32>>, 0, 0);
    let mut returns_to = None;
    while !operators.eof() {
        let counter = match operators.read()? {
            Operator::BrTable { targets } if blocks.is_none() => {
                let all = targets.targets().chain([Ok(targets.default())]);
                (blocks, depth) = (Some(all.collect::<Result<_, _>>()?), 0);
                None
            }
            Operator::Block { .. } | Operator::Loop { .. } | Operator::If { .. } => {
                depth += 1;
                None
            }
            Operator::End if depth > 0 => {
                depth -= 1;
                None
            }
            Operator::End => {
                block += 1;
                blocks.as_ref().map(|it| it.partition_point(|&it| it < block - 1) as u32)
            }
            Operator::I64Const { value } if value as u64 >> 16 == number => {
                returns_to = Some(value as u32 & 0xffff);
                None
            }
            Operator::Call { .. } | Operator::CallIndirect { .. } => returns_to.take(),
            _ => None,
        };
        let is_later =
            |it: &u32| starts.last().is_some_and(|(_, last)| last < it) && *it < counter_end;
        starts
            .extend(counter.filter(is_later).map(|it| (operators.original_position() as u64, it)));
    }
    let ends = starts.iter().skip(1).map(|(_, counter)| *counter).chain([counter_end]);
    Ok(starts.iter().zip(ends).map(|(&(offset, start), end)| (offset, start..end)).collect())
}
