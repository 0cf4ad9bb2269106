//! Slices in Graphviz's language: a box for each site, grouped by change and by function.

use ripple_core::propagation::ripple::Dependence;
use ripple_core::propagation::slice::SliceReport;
use ripple_core::report::DetailedDiffReport;

use super::snippet::subject;
use super::{Sources, text};

pub fn dot(report: &DetailedDiffReport, sources: &Sources<'_>) -> String {
    let mut out = "digraph slices {\n  node [shape=box, fontname=monospace]\n".to_owned();
    for (index, detailed) in report.changes.iter().enumerate() {
        let title = quoted(&format!("{}: {}", detailed.change.id, subject(&detailed.change)));
        out += &format!("  subgraph cluster_{index} {{\n");
        out += &format!("    change_{index} [shape=ellipse, style=filled, label={title}]\n");
        out.extend(detailed.slice.as_ref().map(|slice| graph(index, slice, sources)));
        out += "  }\n";
    }
    out + "}\n"
}

fn graph(change: usize, slice: &SliceReport, sources: &Sources<'_>) -> String {
    let name = |site: usize| format!("site_{change}_{site}");
    let mut out = String::new();
    let mut positions = 0..;
    for (index, (function, sites)) in
        slice.functions.iter().zip(slice.sites_by_function()).enumerate()
    {
        out += &format!("    subgraph cluster_{change}_{index} {{\n");
        out += &format!("      label={}\n", quoted(function));
        for (site, position) in sites.iter().zip(&mut positions) {
            let source = sources.line(&site.place).unwrap_or_default();
            let label = quoted(format!("{}  {}", site.place, source.trim()).trim_end());
            out += &format!("      {} [label={label}]\n", name(position));
        }
        out += "    }\n";
    }
    for edge in &slice.edges {
        let from = edge.from.map_or(format!("change_{change}"), name);
        let style = if edge.dependence == Dependence::Control { " [style=dashed]" } else { "" };
        out += &format!("    {from} -> {}{style}\n", name(edge.to));
    }
    out
}

/// Graphviz reads both backslash escapes and HTML entities in a label.
fn quoted(label: &str) -> String {
    let escaped = text(label).replace('\\', r"\\").replace('"', r#"\""#).replace('&', "&amp;");
    format!("\"{escaped}\"")
}
