//! Reads from DWARF the types that a function takes and returns, and how each lies in memory.

use std::ops::Range;
use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use gimli::{AttributeValue, DebugInfoOffset, DwAt, UnitOffset};
use rustc_hash::FxHashMap;

use super::dwarf::{Reader, UnitRef, sections};
use super::variables::{Entry, referenced, size_of};
use crate::wasm::module::{FuncId, Module};

/// Types that lie deeper than this inside others are opaque.
const MAX_DEPTH: u32 = 48;

crate::ids!(DataTypeId);

pub type DataTypes = PrimaryMap<DataTypeId, DataType>;

#[derive(Default)]
pub struct DataType {
    /// As the compiler spells it: `Option<u32>`, `&mut [u8]`, `unsigned int`.
    pub name: String,
    /// Such as `core::option`.
    pub namespace: String,
    pub size: u32,
    pub shape: Shape,
    pub generics: Vec<DataTypeId>,
}

#[derive(Default)]
pub enum Shape {
    Bool,
    Char,
    Integer {
        is_signed: bool,
    },
    Float,
    /// A reference, a box, or a pointer of C's.
    Pointer {
        to: DataTypeId,
        is_mutable: bool,
    },
    Array {
        element: DataTypeId,
        count: u32,
    },
    /// A slice, a vector or a string, with the offsets of its pointer and its length.
    Sequence {
        element: DataTypeId,
        data: u32,
        length: u32,
        is_text: bool,
    },
    /// Also a tuple.
    Struct(Case),
    /// The bytes of `tag` say which case it is. They may be spare values of a field.
    Enum {
        tag: Range<u32>,
        cases: Vec<Case>,
    },
    #[default]
    Opaque,
}

pub struct Case {
    /// Empty for a tuple.
    pub name: Arc<str>,
    /// A case without one stands for every value that no other case has.
    pub tag: Option<u128>,
    pub fields: Vec<Field>,
}

pub struct Field {
    /// A number, for a field that has no name.
    pub name: Arc<str>,
    pub offset: u32,
    pub ty: DataTypeId,
    pub is_public: bool,
}

pub struct Prototype {
    /// Without a path or type arguments.
    pub name: String,
    pub params: Vec<(String, DataTypeId)>,
    pub result: Option<DataTypeId>,
    pub generics: Vec<DataTypeId>,
}

impl DataType {
    /// The name without type arguments.
    pub fn stem(&self) -> &str {
        stem(&self.name)
    }

    pub fn path(&self) -> String {
        format!("{}::{}", self.namespace, self.stem())
    }
}

fn stem(name: &str) -> &str {
    name.split('<').next().unwrap_or_default()
}

/// Reads only the units and types that are asked for. What is broken is opaque, or left out.
pub struct TypeReader<'a> {
    module: &'a Module,
    dwarf: gimli::Dwarf<Reader<'a>>,
    units: FxHashMap<DebugInfoOffset, Option<(gimli::Unit<Reader<'a>>, UnitIndex)>>,
    pub types: DataTypes,
}

#[derive(Default)]
struct UnitIndex {
    /// By the address at which their code ends.
    functions: FxHashMap<u64, UnitOffset>,
    namespaces: FxHashMap<UnitOffset, Arc<str>>,
    known: FxHashMap<UnitOffset, DataTypeId>,
}

impl<'a> TypeReader<'a> {
    pub fn new(module: &'a Module) -> TypeReader<'a> {
        let (units, types) = Default::default();
        TypeReader { module, dwarf: sections(module), units, types }
    }

    pub fn prototype(&mut self, function: FuncId) -> Option<Prototype> {
        let (module, dwarf) = (self.module, &self.dwarf);
        let end = module.functions[function].code.end.checked_sub(module.code_section_start)?;
        let offset = module.debug_info().units.offset_of_unit_at(end as u64 - 1)?;
        let (unit, index) = (self.units.entry(offset))
            .or_insert_with(|| {
                let unit = dwarf.unit(dwarf.unit_header(offset).ok()?).ok()?;
                let index = UnitIndex::new(unit.unit_ref(dwarf)).ok()?;
                Some((unit, index))
            })
            .as_mut()?;
        let unit = UnitRef::new(dwarf, unit);
        let entry = unit.entry(*index.functions.get(&(end as u64))?).ok()?;
        UnitReader { unit, index, types: &mut self.types, depth: 0 }.prototype(entry)
    }
}

impl UnitIndex {
    fn new(unit: UnitRef<'_>) -> gimli::Result<UnitIndex> {
        let (mut index, mut entries) = (UnitIndex::default(), unit.entries());
        let mut open: Vec<(isize, Arc<str>)> = Vec::new();
        while let Some(entry) = entries.next_dfs()? {
            while open.pop_if(|(depth, _)| *depth >= entry.depth()).is_some() {}
            match (entry.tag(), open.last()) {
                (gimli::DW_TAG_namespace, outer) => {
                    let outer = outer.map(|(_, path)| format!("{path}::")).unwrap_or_default();
                    open.push((entry.depth(), (outer + &name_of(unit, entry)).into()));
                }
                (gimli::DW_TAG_structure_type | gimli::DW_TAG_enumeration_type, Some((_, it))) => {
                    index.namespaces.insert(entry.offset(), it.clone());
                }
                (gimli::DW_TAG_subprogram, _) => {
                    // What the linker dropped is left at address 0, or has no range that fits.
                    let code = unit.die_ranges(entry).and_then(|mut it| it.next()).ok().flatten();
                    let live = code.filter(|it| it.begin > 0);
                    index.functions.extend(live.map(|it| (it.end, entry.offset())));
                }
                _ => {}
            }
        }
        Ok(index)
    }
}

struct UnitReader<'a, 'b> {
    unit: UnitRef<'a>,
    index: &'b mut UnitIndex,
    types: &'b mut DataTypes,
    depth: u32,
}

impl<'a> UnitReader<'a, '_> {
    fn prototype(&mut self, entry: Entry<'a>) -> Option<Prototype> {
        let unit = self.unit;
        let entry = referenced(unit, &entry, gimli::DW_AT_abstract_origin).unwrap_or(entry);
        // A method is declared inside its type, with every parameter but with no names for them.
        let declaration = referenced(unit, &entry, gimli::DW_AT_specification);
        let declaration = declaration.as_ref().unwrap_or(&entry);
        let names = self.children(&entry, gimli::DW_TAG_formal_parameter);
        let names =
            names.iter().map(|it| name_of(unit, it)).chain(std::iter::repeat(String::new()));
        let params = self.children(declaration, gimli::DW_TAG_formal_parameter);
        let params = names.zip(&params).map(|(name, it)| Some((name, self.type_of(it)?)));
        Some(Prototype {
            params: params.collect::<Option<_>>()?,
            name: stem(&name_of(unit, declaration)).to_owned(),
            result: self.type_of(declaration),
            generics: self.generics(declaration),
        })
    }

    fn type_of(&mut self, user: &Entry<'a>) -> Option<DataTypeId> {
        let (entry, _) = self.underlying(user)?;
        if let Some(&known) = self.index.known.get(&entry.offset()) {
            return Some(known);
        }
        let id = self.types.push(DataType {
            name: name_of(self.unit, &entry),
            namespace: self.index.namespaces.get(&entry.offset()).map_or("", |it| it).to_owned(),
            size: size_of(self.unit, &entry, MAX_DEPTH).unwrap_or(0) as u32,
            ..DataType::default()
        });
        self.index.known.insert(entry.offset(), id);
        if self.depth < MAX_DEPTH {
            self.depth += 1;
            self.types[id].generics = self.generics(&entry);
            self.types[id].shape = self.shape(&entry, id).unwrap_or_default();
            self.depth -= 1;
        }
        Some(id)
    }

    /// An entry's type without aliases and qualifiers, and whether `const` was among those.
    fn underlying(&self, user: &Entry<'a>) -> Option<(Entry<'a>, bool)> {
        use gimli::{
            DW_TAG_const_type, DW_TAG_restrict_type, DW_TAG_typedef, DW_TAG_volatile_type,
        };
        let skipped =
            [DW_TAG_const_type, DW_TAG_restrict_type, DW_TAG_typedef, DW_TAG_volatile_type];
        let next = |entry: &Entry<'a>| referenced(self.unit, entry, gimli::DW_AT_type);
        let mut is_const = false;
        let entry = std::iter::successors(next(user), next).take(MAX_DEPTH as usize).find(|it| {
            is_const |= it.tag() == DW_TAG_const_type;
            !skipped.contains(&it.tag())
        });
        Some((entry?, is_const))
    }

    fn shape(&mut self, entry: &Entry<'a>, id: DataTypeId) -> Option<Shape> {
        let (name, size) = (self.types[id].name.clone(), self.types[id].size);
        Some(match entry.tag() {
            gimli::DW_TAG_base_type if size == 0 => Shape::Struct(self.case("", None, entry)),
            gimli::DW_TAG_base_type if size <= 16 => {
                match entry.attr_value(gimli::DW_AT_encoding)? {
                    AttributeValue::Encoding(encoding) => scalar(encoding, size)?,
                    _ => return None,
                }
            }
            // Nothing says that a raw pointer of Rust's points to a value.
            gimli::DW_TAG_pointer_type if !name.starts_with('*') => {
                let is_mutable = match name.is_empty() {
                    true => !self.underlying(entry)?.1,
                    false => name.starts_with("&mut "),
                };
                Shape::Pointer { to: self.type_of(entry)?, is_mutable }
            }
            gimli::DW_TAG_array_type => {
                let element = self.type_of(entry)?;
                Shape::Array { element, count: size.checked_div(self.types[element].size)? }
            }
            gimli::DW_TAG_enumeration_type if size <= 16 => {
                let cases = self.children(entry, gimli::DW_TAG_enumerator).into_iter().map(|it| {
                    let tag = tag_of(&it, gimli::DW_AT_const_value, size);
                    self.case(&name_of(self.unit, &it), tag, &it)
                });
                Shape::Enum { tag: 0..size, cases: cases.collect() }
            }
            gimli::DW_TAG_structure_type => {
                match self.children(entry, gimli::DW_TAG_variant_part).first() {
                    Some(variants) => self.variants(variants, id)?,
                    None => self.structure(entry, id)?,
                }
            }
            _ => return None,
        })
    }

    fn structure(&mut self, entry: &Entry<'a>, id: DataTypeId) -> Option<Shape> {
        let (name, path) = (self.types[id].name.clone(), self.types[id].path());
        let case = self.case(if name.starts_with('(') { "" } else { stem(&name) }, None, entry);
        let members = self.children(entry, gimli::DW_TAG_member);
        let pointee =
            ["&mut ", "&", "alloc::boxed::Box<"].iter().find_map(|it| name.strip_prefix(it));
        Some(match (&*path, pointee, &case.fields[..]) {
            (_, Some(pointee), [data, length]) => {
                let is_text = pointee.split([',', '>']).next() == Some("str");
                let pointer =
                    self.underlying(&members[0]).filter(|_| is_text || pointee.starts_with('['));
                let element = self.type_of(&pointer?.0)?;
                Shape::Sequence { element, data: data.offset, length: length.offset, is_text }
            }
            ("alloc::vec::Vec", _, [buffer, length]) => Shape::Sequence {
                element: *self.types[id].generics.first()?,
                data: buffer.offset + self.offset_of_data(buffer.ty)?,
                length: length.offset,
                is_text: false,
            },
            ("alloc::string::String", _, [vector]) => match self.types[vector.ty].shape {
                Shape::Sequence { element, data, length, .. } => {
                    Shape::Sequence { element, data, length, is_text: true }
                }
                _ => return None,
            },
            _ if name.starts_with('*') => return None,
            _ => Shape::Struct(case),
        })
    }

    /// Where a `RawVec` has its pointer. Newer ones keep it one level down.
    fn offset_of_data(&self, buffer: DataTypeId) -> Option<u32> {
        let field = |ty: DataTypeId, name: &str| match &self.types[ty].shape {
            Shape::Struct(case) => case.fields.iter().find(|it| *it.name == *name),
            _ => None,
        };
        let (inner, offset) = field(buffer, "inner").map_or((buffer, 0), |it| (it.ty, it.offset));
        Some(offset + field(inner, "ptr")?.offset)
    }

    fn variants(&mut self, part: &Entry<'a>, id: DataTypeId) -> Option<Shape> {
        let tag = match referenced(self.unit, part, gimli::DW_AT_discr) {
            Some(member) => {
                let Field { offset, ty, .. } = self.field(&member)?;
                offset..offset.checked_add(self.types[ty].size.min(16))?
            }
            None => 0..0,
        };
        let cases = self.children(part, gimli::DW_TAG_variant).into_iter().map(|variant| {
            let member = self.children(&variant, gimli::DW_TAG_member).pop()?;
            let tag = tag_of(&variant, gimli::DW_AT_discr_value, tag.len() as u32);
            let (fields, _) = self.underlying(&member)?;
            // rustc gives an enum's type arguments with each of its variants.
            self.types[id].generics = self.generics(&fields);
            Some(self.case(&name_of(self.unit, &member), tag, &fields))
        });
        Some(Shape::Enum { cases: cases.collect::<Option<_>>()?, tag })
    }

    fn case(&mut self, name: &str, tag: Option<u128>, holder: &Entry<'a>) -> Case {
        let members = self.children(holder, gimli::DW_TAG_member);
        let fields = members.iter().filter_map(|member| self.field(member)).collect();
        Case { name: name.into(), tag, fields }
    }

    /// A bit field has no offset in bytes, and is left out.
    fn field(&mut self, member: &Entry<'a>) -> Option<Field> {
        let name = name_of(self.unit, member);
        let number = name.strip_prefix("__").filter(|it| it.parse::<u32>().is_ok());
        let access = member.attr_value(gimli::DW_AT_accessibility);
        let offset = member.attr_value(gimli::DW_AT_data_member_location)?.udata_value()?;
        member.attr_value(gimli::DW_AT_bit_size).is_none().then_some(())?;
        Some(Field {
            name: number.unwrap_or(&name).into(),
            offset: u16::try_from(offset).ok()?.into(),
            ty: self.type_of(member)?,
            is_public: access
                .is_none_or(|it| it == AttributeValue::Accessibility(gimli::DW_ACCESS_public)),
        })
    }

    fn generics(&mut self, entry: &Entry<'a>) -> Vec<DataTypeId> {
        let params = self.children(entry, gimli::DW_TAG_template_type_parameter);
        params.iter().filter_map(|param| self.type_of(param)).collect()
    }

    fn children(&self, entry: &Entry<'a>, tag: gimli::DwTag) -> Vec<Entry<'a>> {
        let mut found = Vec::new();
        let _ = self.unit.entries_tree(Some(entry.offset())).and_then(|mut tree| {
            let mut children = tree.root()?.children();
            while let Some(child) = children.next()? {
                found.extend(Some(child.entry()).filter(|it| it.tag() == tag).cloned());
            }
            Ok(())
        });
        found
    }
}

fn scalar(encoding: gimli::DwAte, size: u32) -> Option<Shape> {
    Some(match encoding {
        gimli::DW_ATE_boolean => Shape::Bool,
        gimli::DW_ATE_UTF if size == 4 => Shape::Char,
        gimli::DW_ATE_float if matches!(size, 4 | 8) => Shape::Float,
        gimli::DW_ATE_signed | gimli::DW_ATE_signed_char => Shape::Integer { is_signed: true },
        gimli::DW_ATE_unsigned | gimli::DW_ATE_unsigned_char => Shape::Integer { is_signed: false },
        _ => return None,
    })
}

/// The bits of a constant in a tag of `size` bytes.
fn tag_of(entry: &Entry<'_>, attribute: DwAt, size: u32) -> Option<u128> {
    let bits = match entry.attr_value(attribute)? {
        AttributeValue::Block(bytes) => {
            bytes.iter().rfold(0, |bits, &it| bits << 8 | u128::from(it))
        }
        AttributeValue::Sdata(number) => number as u128,
        other => other.udata_value()?.into(),
    };
    Some(bits & u128::MAX.checked_shr(128 - 8 * size).unwrap_or(0))
}

fn name_of<'a>(unit: UnitRef<'a>, entry: &Entry<'a>) -> String {
    let name = entry.attr_value(gimli::DW_AT_name).and_then(|it| unit.attr_string(it).ok());
    name.map(|it| it.to_string_lossy().into_owned()).unwrap_or_default()
}
