//! The resources and their edges, coloured by what the plan does to each.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use isoform_project::words::wording;
use isoform_project::{Address, Operation, Step};

use super::{Tone, name};

/// One box.
struct Node {
    label: [String; 3],
    class: &'static str,
    fill: &'static str,
    stroke: &'static str,
    withheld: bool,
}

/// A box for each step, and an arrow from what comes first to what follows it.
pub struct Graph {
    nodes: Vec<Node>,
    edges: BTreeSet<(usize, usize)>,
}

impl Graph {
    /// The graph of a plan's steps.
    pub fn new(steps: &[Step]) -> Self {
        let mut steps: Vec<&Step> = steps.iter().collect();
        steps.sort_by_key(|step| (&step.address, step.operation));
        // Of an address's several steps, the one that stays sorts first and takes the arrows.
        let first: HashMap<&Address, usize> =
            steps.iter().enumerate().rev().map(|(at, step)| (&step.address, at)).collect();
        let mut edges = BTreeSet::new();
        for (to, step) in steps.iter().enumerate() {
            let sources = step.dependencies.iter().filter_map(|address| first.get(address));
            edges.extend(sources.filter(|from| **from != to).map(|from| (*from, to)));
        }
        Self { nodes: steps.into_iter().map(node).collect(), edges }
    }

    /// As a Mermaid flowchart.
    pub fn mermaid(&self) -> String {
        let escape = |text: &String| -> String {
            let plain = |c: char| c.is_alphanumeric() || " ./-,".contains(c);
            let safe = |c: char| if plain(c) { c.into() } else { format!("#{};", u32::from(c)) };
            text.chars().map(safe).collect()
        };
        let mut lines = vec!["flowchart LR".to_owned()];
        let mut used = BTreeMap::new();
        for (at, Node { label, class, fill, stroke, withheld }) in self.nodes.iter().enumerate() {
            let label = label.each_ref().map(escape).join("<br>");
            let style = format!("{class}{}", if *withheld { "Withheld" } else { "" });
            lines.push(format!("  n{at}[\"{label}\"]:::{style}"));
            let dashes = if *withheld { ",stroke-dasharray:4" } else { "" };
            used.insert(style, format!("fill:{fill},stroke:{stroke},color:#1f2328{dashes}"));
        }
        lines.extend(self.edges.iter().map(|(from, to)| format!("  n{from} --> n{to}")));
        lines.extend(used.iter().map(|(style, look)| format!("  classDef {style} {look}")));
        lines.join("\n") + "\n"
    }

    /// In Graphviz's language.
    pub fn dot(&self) -> String {
        // Graphviz reads entities such as `&lt;` even in plain labels.
        let escape =
            |text: &String| text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
        let mut lines = vec![
            "digraph stack {".to_owned(),
            "  rankdir=LR".to_owned(),
            "  node [shape=box, fontname=\"Helvetica\", fontsize=11, margin=\"0.2,0.1\"]"
                .to_owned(),
        ];
        for (at, Node { label, fill, stroke, withheld, .. }) in self.nodes.iter().enumerate() {
            let label = label.each_ref().map(escape).join("\\n");
            let dashes = if *withheld { ",dashed" } else { "" };
            lines.push(format!(
                "  n{at} [label=\"{label}\", style=\"rounded,filled{dashes}\", \
                 fillcolor=\"{fill}\", color=\"{stroke}\"]"
            ));
        }
        lines.extend(self.edges.iter().map(|(from, to)| format!("  n{from} -> n{to}")));
        lines.join("\n") + "\n}\n"
    }
}

fn node(step: &Step) -> Node {
    let words = wording(step.operation);
    let (class, fill, stroke) = match Tone::of(step.operation) {
        Tone::Added => ("create", "#dafbe1", "#1a7f37"),
        Tone::Changed => ("update", "#fff8c5", "#9a6700"),
        Tone::Replaced => ("replace", "#fbefff", "#8250df"),
        Tone::Removed => ("delete", "#ffebe9", "#cf222e"),
        _ if step.is_change() => ("other", "#ddf4ff", "#0969da"),
        _ => ("same", "#f6f8fa", "#8c959f"),
    };
    let action = match step.operation {
        Operation::Same if step.is_change() => "rename".to_owned(),
        Operation::Same => words.done.to_owned(),
        _ if step.withheld => format!("{}, withheld", words.verb),
        _ => words.verb.to_owned(),
    };
    let label = [name(&step.address), name(&step.resource_type), action];
    Node { label, class, fill, stroke, withheld: step.withheld }
}
