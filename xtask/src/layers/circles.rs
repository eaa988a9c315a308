//! Files of one crate that import each other in a circle.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use petgraph::algo::tarjan_scc;
use petgraph::graph::DiGraph;

use super::source::{Segments, Source};

/// Two names that are re-exported as each other would be followed for ever.
const MOST_ALIASES: usize = 10;

/// A crate's files by the path of their module.
struct Modules(BTreeMap<Segments, Source>);

/// Describes each circle among `files`, which are texts by their path in the package.
pub fn find(files: &BTreeMap<String, String>) -> Result<Vec<String>> {
    let (mut modules, mut nodes) = (Modules(BTreeMap::new()), BTreeMap::new());
    let mut graph = DiGraph::new();
    for (path, text) in files {
        let Some(module) = module_of(path, files.contains_key("src/lib.rs")) else { continue };
        let source = Source::parse(text).map_err(|error| anyhow!("{path}: {error}"))?;
        nodes.insert(module.clone(), graph.add_node(path));
        modules.0.insert(module, source);
    }
    for (module, source) in &modules.0 {
        let used = source.paths.iter().filter_map(|path| modules.resolve(module, path, 0));
        for (owner, item) in used.filter(|(owner, _)| owner != module) {
            graph.update_edge(nodes[module], nodes[&owner], item);
        }
    }
    let describe = |circle: Vec<_>| {
        let edges = graph.raw_edges().iter();
        let inside =
            edges.filter(|it| circle.contains(&it.source()) && circle.contains(&it.target()));
        let lines = inside.map(|edge| {
            let (from, to) = (graph[edge.source()], graph[edge.target()]);
            format!("\n  {from} uses `{}` of {to}", edge.weight)
        });
        format!("{} files import each other:{}", circle.len(), lines.collect::<String>())
    };
    Ok(tarjan_scc(&graph).into_iter().filter(|files| files.len() > 1).map(describe).collect())
}

/// The module that a file holds, unless it is generated or has tests only.
fn module_of(path: &str, has_library: bool) -> Option<Segments> {
    let path = path.strip_prefix("src/")?.strip_suffix(".rs")?;
    let is_root = path == if has_library { "lib" } else { "main" };
    let parts = path.split('/').filter(|part| !is_root && *part != "mod");
    let module: Segments = parts.map(String::from).collect();
    (!module.iter().any(|part| part == "tests" || part == "bindings")).then_some(module)
}

impl Modules {
    /// The module that defines the item at `path`, as written in `from`, and that item's name.
    /// `None` for a module as a whole, and for what is in another crate.
    fn resolve(&self, from: &[String], path: &[String], hops: usize) -> Option<(Segments, String)> {
        let mut module = from.to_vec();
        for (at, part) in path.iter().enumerate() {
            let child = [&module[..], std::slice::from_ref(part)].concat();
            let alias = self.0.get(&module)?.aliases.get(part).filter(|_| part != "*");
            match (part.as_str(), alias) {
                ("crate", _) => module.clear(),
                ("super", _) => module.truncate(module.len().saturating_sub(1)),
                ("self", _) => {}
                // On its own, `plan` is the function of `pub use plan::plan`, and not the module.
                _ if path.len() > 1 && self.0.contains_key(&child) => module = child,
                (_, Some(target)) if hops < MOST_ALIASES => {
                    return self.resolve(&module, &[target, &path[at + 1..]].concat(), hops + 1);
                }
                (_, Some(_)) => return None,
                (_, None) => return (at > 0).then(|| (module, part.clone())),
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The circles of a crate in which `b` uses `a`, and `lib.rs` re-exports from both.
    fn circles(lib: &str, a: &str) -> Vec<String> {
        let lib = format!("mod a; mod b; pub use a::A; pub use self::b::{{B as Renamed}}; {lib}");
        let files = [("src/lib.rs", &*lib), ("src/a.rs", a), ("src/b/mod.rs", "use crate::A;")];
        find(&files.map(|(path, text)| (path.to_owned(), text.to_owned())).into()).unwrap()
    }

    #[test]
    fn a_circle_is_found_however_its_paths_are_written() {
        let circle = "2 files import each other:\n  src/a.rs uses `B` of src/b/mod.rs\n  \
                      src/b/mod.rs uses `A` of src/a.rs";
        for a in [
            "use crate::b::B;",
            "use super::{Renamed, other::Thing};",
            "use crate::b::{self}; fn f() { println!(\"{}\", b::B::NAME) }",
            "pub(crate) use crate::b::B; fn f(_: B) {}",
            "#[cfg(test)] mod tests {} fn f(_: crate::Renamed) {}",
        ] {
            assert_eq!(circles("", a), [circle], "{a}");
        }
    }

    #[test]
    fn comments_strings_tests_and_bare_re_exports_make_none() {
        for a in [
            "/// [`crate::b::B`]\nconst TEXT: &str = r#\"use crate::b::B;\"#;",
            "#[cfg(test)] mod tests { use crate::b::B; }",
            "pub use crate::b::B;",
            "use other::b::B; use serde; fn f() -> impl Sized + use<> {}",
        ] {
            assert_eq!(circles("", a), [""; 0], "{a}");
        }
    }

    #[test]
    fn the_root_is_a_file_like_any_other() {
        assert_eq!(circles("pub use a::a;", "use super::*;"), [""; 0]);
        assert_eq!(circles("pub use a::a; fn f() { a() }", "use super::*;").len(), 1);
        assert_eq!(circles("struct Shared;", "use super::*;"), [""; 0]);
        assert_eq!(circles("struct Shared(A);", "use super::*;").len(), 1);
    }
}
