//! Divides the hunks of a source file into edits: which statements were edited, added or deleted.
//!
//! Each statement is an edit of its own, so that a tested one cannot vouch for its neighbour. The
//! exceptions are those that cannot be judged apart, such as the two halves of a rewrite.

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use super::FileDiff;
use super::moves::{Moves, is_item};
use crate::diff::{Pairing, sequences};
use crate::wasm::source::syntax::{Language, Outline, StatementId, StatementKind, Token};
use crate::{Both, Side, digest_of};

/// Two statements are versions of one if they have this share of their tokens in common.
const SIMILAR: f32 = 0.65;
/// How many statements ahead the new version of one is looked for.
const LOOKAHEAD: usize = 16;

/// What one edit removed and added.
pub(super) type Statements = Both<Vec<StatementId>>;

pub(super) fn edits(diff: &FileDiff, outlines: Both<&Outline>, moves: &Moves) -> Vec<Statements> {
    let mut splitter = Splitter {
        outlines,
        partners: Pairing::default(),
        renamed: FxHashMap::default(),
        spans_functions: false,
        edits: Vec::new(),
        edit_of: Both::default(),
    };
    let untouched = splitter.untouched(diff);
    let mut gaps = between(&outlines.map(|it| it.statements.keys().collect()), &untouched);
    splitter.partners.extend(untouched);
    splitter.drop_moved_items(&mut gaps, moves);
    gaps.iter().for_each(|gap| splitter.find_renamed_functions(gap));
    gaps.iter().for_each(|gap| splitter.divide(gap));
    splitter.edits
}

struct Splitter<'a> {
    outlines: Both<&'a Outline>,
    partners: Pairing<StatementId>,
    /// Functions' new names by their old ones.
    renamed: FxHashMap<&'a str, &'a str>,
    /// Whether a function starts in the gap that is being divided.
    spans_functions: bool,
    edits: Vec<Statements>,
    edit_of: Both<SecondaryMap<StatementId, Option<usize>>>,
}

impl<'a> Splitter<'a> {
    /// The statements that lie on unedited lines alone.
    fn untouched(&self, diff: &FileDiff) -> Vec<Both<StatementId>> {
        let pairs = self.outlines.old.statements.keys().filter_map(|old| {
            let tokens = self.outlines.old.tokens_of(old);
            let position = (diff.counterpart(Side::Old, tokens[0].line), tokens[0].column);
            let pair = Both { old, new: self.outlines.new.statements_at(position).next()? };
            let is_touched = |side: Side| {
                let mut tokens = self.outlines[side].tokens_of(pair[side]).iter();
                tokens.any(|it| diff.hunk_at(side, it.line).is_some())
            };
            let starts_alike = self.outlines.new.tokens_of(pair.new)[0].start() == position;
            (starts_alike && self.is_same(pair) && !Side::BOTH.into_iter().any(is_touched))
                .then_some(pair)
        });
        pairs.collect()
    }

    /// The order of items does not matter, unlike that of statements and of fields.
    fn drop_moved_items(&mut self, gaps: &mut [Statements], moves: &Moves) {
        let items = Both::from_fn(|side| {
            let outline = self.outlines[side];
            let keyed = gaps.iter().flat_map(|gap| &gap[side]).filter_map(|&id| {
                let around = outline.statements[id].parent.map(|it| digest(outline.tokens_of(it)));
                is_item(outline, id).then(|| (id, (around, digest(outline.all_tokens_of(id)))))
            });
            keyed.collect()
        });
        let within_file = Vec::from_iter(sequences::in_order(items));
        let moved = Both::from_fn(|side| {
            let outline = self.outlines[side];
            let all = gaps.iter().flat_map(|gap| &gap[side]).copied();
            let across_files = all.filter(|&it| moves.holds(outline, it));
            let items = within_file.iter().map(|it| it[side]).chain(across_files);
            FxHashSet::from_iter(items.flat_map(|it| outline.descendants(it).chain([it])))
        });
        for gap in gaps {
            Side::BOTH.into_iter().for_each(|it| gap[it].retain(|id| !moved[it].contains(id)));
        }
    }

    fn find_renamed_functions(&mut self, gap: &Statements) {
        let names = |side: Side| {
            let outline: &'a Outline = self.outlines[side];
            let statements = gap[side].iter().map(move |&id| (id, &outline.statements[id]));
            let functions = statements.filter(|(_, it)| it.kind == StatementKind::Function);
            Vec::from_iter(functions.filter_map(|(id, it)| Some((id, it.name.as_deref()?))))
        };
        let functions = Both::from_fn(names);
        let known = functions.as_ref().map(|it| FxHashSet::from_iter(it.iter().map(|it| it.1)));
        let mut added = Vec::from_iter(functions.new.iter().filter(|it| !known.old.contains(it.1)));
        for &(old, old_name) in functions.old.iter().filter(|it| !known.new.contains(it.1)) {
            let is_alike = |&&(new, _): &&(StatementId, &str)| {
                let pair = Both { old, new };
                similarity(Both::from_fn(|it| self.outlines[it].all_tokens_of(pair[it]))) >= SIMILAR
            };
            if let Some(index) = added.iter().take(LOOKAHEAD).position(is_alike) {
                self.renamed.insert(old_name, added.remove(index).1);
            }
        }
    }

    fn divide(&mut self, gap: &Statements) {
        self.spans_functions = Side::BOTH.into_iter().any(|side| {
            gap[side]
                .iter()
                .any(|&it| self.outlines[side].statements[it].kind == StatementKind::Function)
        });
        let keyed = Both::from_fn(|side| {
            let tokens = |id| without_separator(self.outlines[side].tokens_of(id));
            let key = |id| (self.scope(side, id), digest(tokens(id)));
            gap[side].iter().map(|&id| (id, key(id))).collect()
        });
        let same = sequences::common(&keyed);
        self.partners.extend(same.iter().copied());
        for run in between(gap, &same) {
            let similar = self.similar(&run);
            for &pair in &similar {
                self.partners.insert(pair);
                self.add_pair(pair);
            }
            between(&run, &similar).iter().for_each(|rest| self.add_unpaired(rest));
        }
        for pair in same {
            if self.has_left_its_block(pair) {
                self.add_pair(pair);
            }
        }
    }

    fn similar(&self, run: &Statements) -> Vec<Both<StatementId>> {
        let (mut pairs, mut rest) = (Vec::new(), &run.new[..]);
        for &old in &run.old {
            let scores = rest.iter().take(LOOKAHEAD).enumerate().filter_map(|(index, &new)| {
                let pair = Both { old, new };
                let tokens = Both::from_fn(|side| self.outlines[side].tokens_of(pair[side]));
                let statements = Both::from_fn(|it| &self.outlines[it].statements[pair[it]]);
                let bodies = pair.map(|it| StatementId::new(it.index() + 1));
                let is_one_item = statements.old.kind == StatementKind::Function
                    || (statements.old.kind == StatementKind::Label
                        && self.partners.contains(bodies))
                    || (statements.old.name.is_some() && statements.map(|it| &it.name).agree());
                self.can_replace(pair)
                    .then(|| (index, if is_one_item { 1.0 } else { similarity(tokens) }))
            });
            let best = scores.reduce(|best, other| if other.1 > best.1 { other } else { best });
            if let Some((index, _)) = best.filter(|(_, score)| *score >= SIMILAR) {
                pairs.push(Both { old, new: rest[index] });
                rest = &rest[index + 1..];
            }
        }
        pairs
    }

    /// What was deleted right where something else was added has been rewritten, and is one edit with
    /// that. The branches inside it are edits of their own, since tests may never have taken them.
    fn add_unpaired(&mut self, run: &Statements) {
        let is_outermost = |side: Side, id: StatementId| {
            let parent = self.outlines[side].statements[id].parent;
            parent.is_none_or(|it| run[side].binary_search(&it).is_err())
        };
        let outermost = Both::from_fn(|side| {
            Vec::from_iter(run[side].iter().copied().filter(|&it| is_outermost(side, it)))
        });
        for &new in &run.new {
            self.add(Side::New, new, self.host(Side::New, new, run));
        }
        for &old in &run.old {
            let rewrite = outermost.old.binary_search(&old).ok().and_then(|index| {
                let new = *outermost.new.get(index).or(outermost.new.last())?;
                let is_code = self.outlines.old.statements[old].kind == StatementKind::Code;
                self.edit_of.new[new].filter(|_| is_code && self.can_replace(Both { old, new }))
            });
            self.add(Side::Old, old, self.host(Side::Old, old, run).or(rewrite));
        }
    }

    /// The edit that an added or deleted statement is part of, if it is none by itself.
    fn host(&self, side: Side, id: StatementId, run: &Statements) -> Option<usize> {
        let outline = self.outlines[side];
        let statement = &outline.statements[id];
        let is_in_run = |it: &StatementId| run[side].binary_search(it).is_ok();
        if self.is_pattern_of_other_header(side, id, is_in_run) {
            return self.edit_of[side][statement.parent?];
        }
        let previous = Some(StatementId::new(id.index().checked_sub(1)?)).filter(is_in_run)?;
        let parent = statement.parent.filter(is_in_run);
        let sibling = outline
            .ancestors(previous)
            .find(|&it| outline.statements[it].parent == statement.parent);
        let is_break = outline.words_of(id).eq(["break"]);
        let host = match parent.map(|it| outline.statements[it].kind) {
            _ if statement.kind == StatementKind::Function => None,
            Some(StatementKind::Type) => parent,
            _ if only_leads_in(outline, previous) => Some(previous).filter(|&it| {
                Some(it) == statement.parent || outline.statements[it].kind == StatementKind::Label
            }),
            _ if statement.kind != StatementKind::Code => None,
            // A deleted block is one edit: no test can be written for its statements any more.
            _ => sibling.filter(|_| is_break || (side == Side::Old && parent.is_some())),
        };
        self.edit_of[side][host?]
    }

    /// When a `match` becomes an `if let` or a `let … else`, its patterns go into the new header.
    /// Such an arm is no branch that was deleted, as long as its body stays or only gives a value.
    fn is_pattern_of_other_header(
        &self,
        side: Side,
        id: StatementId,
        is_unpaired: impl Fn(&StatementId) -> bool,
    ) -> bool {
        let (outline, other) = (self.outlines[side], self.outlines[side.other()]);
        let is_label = |outline: &Outline, id: StatementId| {
            outline.statements.get(id).is_some_and(|it| it.kind == StatementKind::Label)
        };
        let next = |id: StatementId| StatementId::new(id.index() + 1);
        let header = outline.statements[id].parent.and_then(|it| self.partners.partner(side, it));
        let has_kept_its_body = |body: StatementId| {
            let mut all = outline.descendants(body).chain([body]);
            all.all(|it| !is_unpaired(&it) || without_separator(outline.tokens_of(it)).len() == 1)
        };
        outline.language == Language::Rust
            && is_label(outline, id)
            && header.is_some_and(|it| !is_label(other, next(it)))
            && outline.statements.is_valid(next(id))
            && has_kept_its_body(next(id))
    }

    fn add_pair(&mut self, pair: Both<StatementId>) {
        self.add(Side::New, pair.new, None);
        self.add(Side::Old, pair.old, self.edit_of.new[pair.new]);
    }

    fn add(&mut self, side: Side, id: StatementId, edit: Option<usize>) {
        let edit = edit.unwrap_or_else(|| {
            self.edits.push(Statements::default());
            self.edits.len() - 1
        });
        self.edits[edit][side].push(id);
        self.edit_of[side][id] = Some(edit);
    }

    /// Being wrapped in a new block does not count: that block is the edit.
    fn has_left_its_block(&self, pair: Both<StatementId>) -> bool {
        let parents = Both::from_fn(|side| self.outlines[side].statements[pair[side]].parent);
        parents.transpose().is_some_and(|parents| {
            !self.partners.contains(parents)
                && Side::BOTH.into_iter().all(|it| self.partners.partner(it, parents[it]).is_some())
        })
    }

    fn can_replace(&self, pair: Both<StatementId>) -> bool {
        Both::from_fn(|side| {
            let statement = &self.outlines[side].statements[pair[side]];
            (statement.kind, statement.is_test, self.scope(side, pair[side]))
        })
        .agree()
    }

    fn is_same(&self, pair: Both<StatementId>) -> bool {
        let Both { old, new } = Both::from_fn(|side| self.outlines[side].tokens_of(pair[side]));
        old.iter().map(|it| &it.text).eq(new.iter().map(|it| &it.text))
    }

    /// The new name of the function that a statement is in, where that is in doubt.
    fn scope(&self, side: Side, id: StatementId) -> Option<&'a str> {
        let outline = self.outlines[side];
        let name = outline.statements[outline.function_of(id).filter(|_| self.spans_functions)?]
            .name
            .as_deref()?;
        Some(self.renamed.get(name).filter(|_| side == Side::Old).map_or(name, |it| it))
    }
}

/// Whether a statement does nothing but introduce the next, as a signature, a `case` or `else` does.
pub(super) fn only_leads_in(outline: &Outline, id: StatementId) -> bool {
    use StatementKind::{Function, Label, Macro};
    let is_filler = |it: &Token| it.is_any(&["else", "loop", "do", "unsafe", "try", "{"]);
    matches!(outline.statements[id].kind, Function | Label | Macro)
        || outline.tokens_of(id).iter().all(is_filler)
}

/// A final semicolon drops a value, so it counts unless the statement jumps away.
fn without_separator(tokens: &[Token]) -> &[Token] {
    let jumps = tokens[0].is_any(&["return", "break", "continue"]);
    match tokens {
        [rest @ .., last] if last.text == "," || (jumps && last.text == ";") => rest,
        all => all,
    }
}

/// The runs of statements that lie between pairs, which must be in order.
fn between(all: &Statements, pairs: &[Both<StatementId>]) -> Vec<Statements> {
    let mut rest = all.as_ref().map(|it| it.iter().copied());
    let ends = pairs.iter().map(Some).chain([None]);
    let runs = ends.map(|end| {
        Both::from_fn(|side| {
            rest[side].by_ref().take_while(|id| end.is_none_or(|it| it[side] != *id)).collect()
        })
    });
    runs.filter(|run| *run != Statements::default()).collect()
}

pub(super) fn digest(tokens: &[Token]) -> u64 {
    digest_of(Vec::from_iter(tokens.iter().map(|it| &it.text)))
}

/// Dice's coefficient, without the punctuation that nearly every statement has.
fn similarity(tokens: Both<&[Token]>) -> f32 {
    let mut counts = FxHashMap::<&str, Both<u32>>::default();
    for side in Side::BOTH {
        let telling = tokens[side].iter().filter(|it| !it.is_any(&[";", ",", "(", ")", "{", "}"]));
        telling.for_each(|it| counts.entry(&it.text).or_default()[side] += 1);
    }
    let shared: u32 = counts.values().map(|it| it.old.min(it.new)).sum();
    let all: u32 = counts.values().map(|it| it.old + it.new).sum();
    2.0 * shared as f32 / all.max(1) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Takes a unified diff of Rust, and gives each edit as `old -> new`.
    fn edits_of(diff: &str) -> Vec<String> {
        let texts = Both { old: '+', new: '-' }.map(|other| {
            let lines = diff.lines().map(str::trim).filter(|it| !it.starts_with(other));
            Vec::from_iter(lines.map(|it| it.trim_start_matches(['+', '-']))).join("\n")
        });
        let outlines = texts.as_ref().map(|it| Outline::new(it, Language::Rust));
        let diff = FileDiff::new(String::new(), texts.map(Some));
        let found = edits(&diff, outlines.as_ref(), &Moves::default());
        let spelled = |edit: &Statements, side: Side| -> String {
            edit[side]
                .iter()
                .flat_map(|&it| outlines[side].tokens_of(it))
                .map(|it| &*it.text)
                .collect()
        };
        found
            .iter()
            .map(|it| format!("{} -> {}", spelled(it, Side::Old), spelled(it, Side::New)))
            .collect()
    }

    #[test]
    fn neighbours_are_edits_of_their_own() {
        let diff = "fn f() {\n-if x > 100 { return 0; }\n-guard();\n+x += 1;\n+if x > 999 { return 0; }\n}";
        assert_eq!(edits_of(diff), ["ifx>100{ -> ifx>999{", " -> x+=1;", "guard(); -> "]);
    }

    #[test]
    fn a_rewrite_is_one_edit_but_for_the_branches_in_it() {
        let diff = "fn f() {\n-let a = 1;\n-if a { b(); c(); }\n+g(|it| it + 2);\n}";
        assert_eq!(edits_of(diff), ["leta=1;ifa{ -> g(|it|it+2);", "b();c(); -> "]);
    }

    #[test]
    fn an_added_function_has_an_edit_for_each_statement() {
        let diff = "+fn f() {\n+match a { 1 => { b() } _ => c, }\n+}";
        assert_eq!(edits_of(diff), [" -> fnf(){matcha{", " -> 1=>{b()", " -> _=>c,"]);
    }

    #[test]
    fn layout_and_the_order_of_items_are_no_edits() {
        let diff =
            "-fn f() { a(); }\nfn g() {\n-b(1, 2);\n+b(1,\n+2);\n}\nfn h() {}\n+fn f() { a(); }";
        assert_eq!(edits_of(diff), [""; 0]);
    }

    #[test]
    fn a_statement_that_moves_is_an_edit() {
        assert_eq!(edits_of("fn f() {\n-a();\nb();\nc();\n+a();\n}"), ["a(); -> ", " -> a();"]);
        assert_eq!(
            edits_of("fn f() {\n-if c { a(); b(); }\n+if c { a(); } b();\n}"),
            ["b(); -> b();"]
        );
    }

    #[test]
    fn the_patterns_of_a_match_go_with_the_header_that_replaces_it() {
        let diff = "fn f() {\n-let a = match b.next() {\n-None => return 1,\n-Some(a) => a,\n\
                    +let Some(a) = b.next() else {\n+return 1;\n};\n}";
        assert_eq!(
            edits_of(diff),
            ["leta=matchb.next(){None=>Some(a)=>a, -> letSome(a)=b.next()else{"]
        );
    }

    #[test]
    fn a_pattern_that_leads_to_the_same_body_was_rewritten() {
        let diff = "fn f() { match a {\n-Some(b) if b.is_empty() => c(),\n+Some([]) => c(),\n} }";
        assert_eq!(edits_of(diff), ["Some(b)ifb.is_empty()=> -> Some([])=>"]);
    }

    #[test]
    fn a_renamed_function_keeps_its_body() {
        let diff = "-fn f(a: u8) { a + 1 }\n+fn g(a: u8) { a + 1 }";
        assert_eq!(edits_of(diff), ["fnf(a:u8){ -> fng(a:u8){"]);
    }
}
