//! A file as a tree of statements.

use std::ops::{Range, RangeInclusive};

use cranelift_entity::{EntityRef, PrimaryMap};

use super::{Condition, Language, Position, Token, TokenKind, conditions, parser, tokens};

crate::ids!(StatementId);

pub struct Outline {
    pub language: Language,
    pub tokens: Vec<Token>,
    /// In the order of the text, so a statement is followed by those in its body.
    pub statements: PrimaryMap<StatementId, Statement>,
    /// Outer ones come first.
    pub conditions: Vec<Condition>,
}

/// A statement, item, field or label. One that has a body, such as `if a {`, ends where that begins.
/// Closing brackets belong to no statement.
pub struct Statement {
    pub kind: StatementKind,
    /// With its attributes.
    pub tokens: Range<usize>,
    /// Past the last token of its body.
    pub end: usize,
    pub parent: Option<StatementId>,
    /// What it declares.
    pub name: Option<String>,
    pub is_test: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StatementKind {
    /// In the body of a function or a macro.
    Code,
    /// A `case`, or the pattern of a match arm.
    Label,
    Function,
    /// Rust's `macro_rules!`.
    Macro,
    Type,
    /// A constant, variable, field, variant, alias or `#define`.
    Declaration,
    /// What only arranges or announces other items: `impl`, `use`, `#include`, a prototype.
    Structure,
}

impl Outline {
    pub fn new(text: &str, language: Language) -> Outline {
        let tokens = tokens(text, language);
        let statements = parser::statements(&tokens, language);
        let mut outline = Outline { language, tokens, statements, conditions: Vec::new() };
        outline.conditions = conditions::find(&outline);
        for Condition { span, .. } in outline.conditions.iter().filter(|it| it.is_for_c_tests()) {
            let is_under =
                |it: &&mut Statement| span.contains(&outline.tokens[it.tokens.start].start());
            outline.statements.values_mut().filter(is_under).for_each(|it| it.is_test = true);
        }
        outline
    }

    pub fn tokens_of(&self, id: StatementId) -> &[Token] {
        &self.tokens[self.statements[id].tokens.clone()]
    }

    /// Those of its body too.
    pub fn all_tokens_of(&self, id: StatementId) -> &[Token] {
        let statement = &self.statements[id];
        &self.tokens[statement.tokens.start..statement.end]
    }

    pub fn words_of(&self, id: StatementId) -> impl Iterator<Item = &str> {
        let words = self.tokens_of(id).iter().filter(|it| it.kind == TokenKind::Word);
        words.map(|it| it.text.as_str())
    }

    /// Its name, and those of its fields or variants, or of each constant in one of Go's groups.
    pub fn names_defined_by(&self, id: StatementId) -> impl Iterator<Item = &str> {
        let is_type = self.statements[id].kind == StatementKind::Type;
        let members = self.descendants(id).filter(move |&it| {
            let member = &self.statements[it];
            is_type && member.parent == Some(id) && member.kind == StatementKind::Declaration
        });
        let named =
            [id].into_iter().chain(members).filter_map(|it| self.statements[it].name.as_deref());
        let grouped = self.tokens_of(id).iter().skip(1).filter(|it| {
            self.language == Language::Go && it.starts_line && it.kind == TokenKind::Word
        });
        named.chain(grouped.map(|it| it.text.as_str()))
    }

    /// The name of each constant, type and macro, with each word that its definition uses.
    pub fn definitions(&self) -> impl Iterator<Item = (&str, &str)> {
        use StatementKind::{Declaration, Macro, Type};
        let items = self.statements.iter().filter(|(_, it)| {
            let is_member = it.parent.is_some_and(|it| self.statements[it].kind == Type);
            matches!(it.kind, Declaration | Macro | Type) && !is_member
        });
        items.filter_map(|(id, it)| Some((id, it.name.as_deref()?))).flat_map(|(id, name)| {
            let words = self.all_tokens_of(id).iter().filter(|it| it.kind == TokenKind::Word);
            words.map(move |it| (name, it.text.as_str()))
        })
    }

    /// From its first token to the end of its body.
    pub fn span(&self, id: StatementId) -> Range<Position> {
        let statement = &self.statements[id];
        self.tokens[statement.tokens.start].start()..self.tokens[statement.end - 1].end()
    }

    /// With those of its body.
    pub fn lines(&self, id: StatementId) -> RangeInclusive<u32> {
        let span = self.span(id);
        span.start.0..=span.end.0
    }

    /// The statement itself, and then those around it.
    pub fn ancestors(&self, id: StatementId) -> impl Iterator<Item = StatementId> {
        std::iter::successors(Some(id), |&it| self.statements[it].parent)
    }

    /// The statements in its body, at any depth.
    pub fn descendants(&self, id: StatementId) -> impl Iterator<Item = StatementId> {
        let later = (id.index() + 1..self.statements.len()).map(StatementId::new);
        later.take_while(move |&it| self.statements[it].tokens.start < self.statements[id].end)
    }

    /// The innermost function that the statement is, or is in.
    pub fn function_of(&self, id: StatementId) -> Option<StatementId> {
        self.ancestors(id).find(|&it| self.statements[it].kind == StatementKind::Function)
    }

    /// The name of the function that the statement is in, if the compiler can evaluate that.
    pub fn constant_function_of(&self, id: StatementId) -> Option<&str> {
        let function = self.function_of(id)?;
        let name = self.statements[function].name.as_deref()?;
        let keywords: &[&str] = match self.language {
            Language::Rust => &["const"],
            _ => &["constexpr", "consteval"],
        };
        let mut before_name = self.words_of(function).take_while(|&it| it != name);
        before_name.any(|it| keywords.contains(&it)).then_some(name)
    }

    /// The statements whose own tokens lie at a position. Column 0 stands for the whole line.
    pub fn statements_at(&self, (line, column): Position) -> impl Iterator<Item = StatementId> {
        let last_column = if column == 0 { u32::MAX } else { column };
        let end = self.count_starting_by((line, last_column));
        let reaches = |index: &usize| {
            let id = StatementId::new(*index);
            let last = match self.descendants(id).next() {
                Some(_) => self.tokens_of(id).last(),
                None => self.all_tokens_of(id).last(),
            };
            last.is_some_and(|it| it.end() > (line, column))
        };
        ((0..end).rev().take_while(reaches).last().unwrap_or(end)..end).map(StatementId::new)
    }

    /// The innermost statement at or around a position.
    pub fn statement_around(&self, position: Position) -> Option<StatementId> {
        self.statements_at(position).next().or_else(|| {
            let before = StatementId::new(self.count_starting_by(position).checked_sub(1)?);
            self.ancestors(before).find(|&it| self.span(it).end >= position)
        })
    }

    /// Whether no arm or `case` starts after the earlier of two statements, up to the later.
    pub fn is_straight(&self, one: StatementId, other: StatementId) -> bool {
        let (first, last) = (one.min(other), one.max(other));
        let between = &self.statements.values().as_slice()[first.index() + 1..=last.index()];
        let parent = self.statements[first].parent;
        !between.iter().any(|it| it.parent == parent && it.kind == StatementKind::Label)
    }

    pub fn is_in_test(&self, position: Position) -> bool {
        self.statement_around(position).is_some_and(|it| self.statements[it].is_test)
    }

    fn count_starting_by(&self, position: Position) -> usize {
        let statements = self.statements.values().as_slice();
        statements.partition_point(|it| self.tokens[it.tokens.start].start() <= position)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One line for each statement: its depth as dots, kind, name and tokens.
    fn shown(text: &str, language: Language) -> String {
        let outline = Outline::new(text, language);
        let line = |(id, statement): (_, &Statement)| {
            let dots = ".".repeat(outline.ancestors(id).count() - 1);
            let name = statement.name.as_ref().map(|it| format!(" {it}")).unwrap_or_default();
            let test = if statement.is_test { " (test)" } else { "" };
            let tokens: String = outline.tokens_of(id).iter().map(|it| &*it.text).collect();
            format!("{dots}{:?}{name}{test}: {tokens}\n", statement.kind)
        };
        outline.statements.iter().map(line).collect()
    }

    #[test]
    fn rust_is_split_at_blocks_and_arms_but_not_at_literals() {
        let text = "use a::{b, c}; pub(crate) const N: [u8; 1] = [1];
            #[derive(Eq)] struct P { pub x: u8, y: u8 }
            impl P { fn f<T>(t: T) -> P where T: Eq, {
                if let P { x, .. } = g(|v| { v + 1 }).h() { return P { x, y: 1 }; }
                match t { 1 | 2 => a(1, 2), _ => { b() } }
            } }
            #[cfg(all(test, unix))] mod checks { fn t() {} }";
        let expected = "\
Structure: usea::{b,c};
Declaration N: pub(crate)constN:[u8;1]=[1];
Type P: #[derive(Eq)]structP{
.Declaration x: pubx:u8,
.Declaration y: y:u8
Structure: implP{
.Function f: fnf<T>(t:T)->PwhereT:Eq,{
..Code: ifletP{x,..}=g(|v|{
...Code: v+1
..Code: ).h(){
...Code: returnP{x,y:1};
..Code: matcht{
...Label: 1|2=>
...Code: a(1,2),
...Label: _=>
...Code: {
....Code: b()
Structure (test): #[cfg(all(test,unix))]modchecks{
.Function t (test): fnt(){
";
        assert_eq!(shown(text, Language::Rust), expected);
    }

    #[test]
    fn c_has_branches_without_braces_and_directives() {
        let text = "#define MAX(a) \\\n {a}\nAPI(int) f(void);\nint t[] = {1, 2};
            typedef struct { int a; } pair;
            API(int) f(int n) {
              for (int i = 0; i < n; i++) if (i) return 1; else g();
              switch (n) { case 1: default: break; }
            }";
        let expected = "\
Declaration MAX: #defineMAX(a){a}
Structure: API(int)f(void);
Declaration t: intt[]={1,2};
Type pair: typedefstruct{
.Declaration a: inta;
Declaration pair: pair;
Function f: API(int)f(intn){
.Code: for(inti=0;i<n;i++)
..Code: if(i)
...Code: return1;
.Code: else
..Code: g();
.Code: switch(n){
..Label: case1:
..Label: default:
..Code: break;
";
        assert_eq!(shown(text, Language::C), expected);
    }

    #[test]
    fn go_ends_statements_at_line_breaks() {
        let text = "package a\ntype T struct {\n\tA int\n}\nfunc (t *T) F() int {
            if x := (T{1}); x.A > 0 {\nreturn 1 +\n2\n}\nt.A++\nreturn 0\n}";
        let expected = "\
Structure: packagea
Type T: typeTstruct{
.Declaration A: Aint
Function F: func(t*T)F()int{
.Code: ifx:=(T{1});x.A>0{
..Code: return1+2
.Code: t.A++
.Code: return0
";
        assert_eq!(shown(text, Language::Go), expected);
    }

    #[test]
    fn zig_and_assemblyscript_have_functions_inside_types() {
        let zig =
            "const S = struct { a: u8, fn f() S { return .{ .a = 1 }; } }; test \"t\" { g(); }";
        let expected = "\
Type S: constS=struct{
.Declaration a: a:u8,
.Function f: fnf()S{
..Code: return.{.a=1};
Function (test): test\"t\"{
.Code (test): g();
";
        assert_eq!(shown(zig, Language::Zig), expected);
        let script =
            "import { a } from \"b\"\nclass C {\n n: i32 = 0\n f(): i32 {\n g()\n return 1 } }";
        let expected = "\
Structure: import{a}from\"b\"
Type C: classC{
.Declaration n: n:i32=0
.Function f: f():i32{
..Code: g()
..Code: return1
";
        assert_eq!(shown(script, Language::AssemblyScript), expected);
    }

    #[test]
    fn a_column_tells_the_statements_of_a_line_apart() {
        let outline = Outline::new("fn f() {\nif a { b(); }\n}", Language::Rust);
        let at = |position| Vec::from_iter(outline.statements_at(position).map(StatementId::index));
        assert_eq!([(2, 4), (2, 8), (2, 13), (2, 0)].map(at), [&[1][..], &[2], &[], &[1, 2]]);
        assert_eq!(outline.statement_around((3, 2)), Some(StatementId::new(0)));
    }

    #[test]
    fn any_text_has_an_outline_that_keeps_every_word() {
        let pieces =
            "{ } ( ) [ ] # ; , => : \n \" ' \\ /* r é if else case fn cfg ! define = endif";
        let pieces = Vec::from_iter(pieces.split(' ').chain([" "; 6]));
        let mut random = fastrand::Rng::with_seed(1);
        let languages =
            [Language::Rust, Language::C, Language::Go, Language::Zig, Language::AssemblyScript];
        for language in languages.into_iter().cycle().take(5000) {
            let text: String = (0..30).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let outline = Outline::new(&text, language);
            let kept = outline.statements.keys().flat_map(|it| outline.words_of(it)).count();
            let words = outline.tokens.iter().filter(|it| it.kind == TokenKind::Word).count();
            assert_eq!(kept, words, "{language:?} {text:?}");
        }
        Outline::new(&"{ if (a) ".repeat(100_000), Language::C);
    }
}
