//! The JSON of mutation-testing-elements, which Stryker's viewers and dashboards read.

use std::collections::BTreeMap;

use ripple_core::Side;
use ripple_core::propagation::{CheckedMutant, Verdict};
use serde_json::{Value, json};

use super::{Findings, current_line};

/// Mutants that have no source line are left out, since the format has no place for them.
pub fn stryker(findings: &Findings<'_>) -> String {
    let mut by_file = BTreeMap::<&str, Vec<Value>>::new();
    for checked in findings.report.mutants() {
        if let Some((file, line)) = current_line(&checked.mutant.place) {
            by_file.entry(file).or_default().push(mutant(checked, line));
        }
    }
    let files = by_file.into_iter().map(|(path, mutants)| {
        let source = findings.sources.file(Side::New, path).unwrap_or_default();
        let language = match path.rsplit('.').next().unwrap_or_default() {
            "rs" => "rust",
            "ts" => "typescript",
            extension => extension,
        };
        let shown = std::path::Path::new(path)
            .strip_prefix(findings.folder)
            .map(|it| it.display().to_string());
        (
            shown.unwrap_or_else(|_| path.to_owned()),
            json!({ "language": language, "source": source, "mutants": mutants }),
        )
    });
    crate::render::json(&json!({
        "schemaVersion": "2",
        "thresholds": { "high": 80, "low": 60 },
        "framework": { "name": "wasm-ripple", "version": env!("CARGO_PKG_VERSION") },
        "files": serde_json::Map::from_iter(files),
    }))
}

fn mutant(checked: &CheckedMutant, line: u32) -> Value {
    let (mutant, column) = (&checked.mutant, checked.mutant.column.unwrap_or(1));
    let original = mutant.original.as_deref().unwrap_or_default();
    let (end_line, end_column) =
        original.chars().fold((line, column), |(line, column), character| {
            if character == '\n' { (line + 1, 1) } else { (line, column + 1) }
        });
    let (status, reason) = match (checked.verdict, &checked.accepted) {
        (Verdict::Revealed, _) => {
            ("Killed", checked.witness.as_ref().map(|it| format!("caught by {it}")))
        }
        (_, Some(reason)) => ("Ignored", Some(reason.clone())),
        (Verdict::Unreached, _) => ("NoCoverage", checked.advice.clone()),
        _ => ("Survived", checked.advice.clone()),
    };
    json!({
        "id": mutant.id,
        "mutatorName": mutant.kind,
        "description": mutant.description,
        "replacement": mutant.replacement.as_ref().unwrap_or(&mutant.description),
        "location": {
            "start": { "line": line, "column": column },
            "end": { "line": end_line, "column": end_column },
        },
        "status": status,
        "statusReason": reason.unwrap_or_default(),
    })
}
