//! A message with source lines, in the style of rustc.

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};
use ripple_core::Side;
use ripple_core::diff::{Change, ChangeKind, Place};
use ripple_core::instrument::mutant::Mutant;

use super::{Sources, text};

pub struct Message<'a> {
    pub level: Level<'a>,
    pub id: &'a str,
    pub title: String,
    /// Places, and what is said under each. The first is the subject.
    pub labels: Vec<(&'a Place, String)>,
    pub help: Option<String>,
}

impl Message<'_> {
    pub fn render(self, sources: &Sources<'_>) -> String {
        let mut group = Group::with_title(self.level.primary_title(text(&self.title)).id(self.id));
        let mut unplaced = Vec::new();
        for (index, (place, label)) in self.labels.iter().enumerate() {
            let path = place.file.as_deref().map(|path| {
                sources.path(path) + if place.side == Side::Old { " (old)" } else { "" }
            });
            if let Some((line, number)) = sources.line(place).zip(place.line) {
                let kind =
                    if index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
                let code = line.len() - line.trim_start().len()..line.trim_end().len();
                let annotation = kind
                    .span(code.start.min(code.end)..code.end)
                    .label(Some(text(label)).filter(|it| !it.is_empty()));
                group = group.element(
                    Snippet::source(line)
                        .path(path)
                        .line_start(number as usize)
                        .annotation(annotation),
                );
                continue;
            }
            let origin =
                path.zip(place.line).map(|(path, line)| Origin::path(path).line(line as usize));
            let origin =
                origin.or_else(|| place.offset.map(|_| Origin::path(text(&place.to_string()))));
            group = group.elements(origin.filter(|_| index == 0).map(Element::from));
            unplaced.push(if index == 0 {
                label.clone()
            } else {
                label.replacen("here", &format!("at {place}"), 1)
            });
        }
        let notes = unplaced
            .iter()
            .filter(|label| !label.is_empty())
            .map(|label| Level::NOTE.message(text(label)));
        let group = group.elements(notes).elements(self.help.map(|help| Level::HELP.message(help)));
        Renderer::styled().render(&[group]) + "\n\n"
    }
}

/// Says what a change is a change of.
pub fn subject(change: &Change) -> String {
    if let Some(slip) = change.name.as_ref().filter(|_| Mutant::is_id(&change.id)) {
        return format!("the mutant: {slip}");
    }
    let what = match change.kind {
        // A source edit to a constant, a type or a macro.
        ChangeKind::Code if change.name.is_some() => "the definition of",
        ChangeKind::Code => "code",
        ChangeKind::Data => "data",
        ChangeKind::Global => "the global",
        ChangeKind::Table => "the table entry",
        ChangeKind::Interface => "the interface",
    };
    let name = change.name.as_ref().map(|name| format!(" `{name}`")).unwrap_or_default();
    let function =
        change.place.function.as_ref().map(|name| format!(" in `{name}`")).unwrap_or_default();
    let done = match change.place.side {
        Side::Old => "removed",
        Side::New if change.end_line.is_some() && change.replaces.is_none() => "added",
        Side::New => "changed",
    };
    format!("{what}{name} {done}{function}")
}
