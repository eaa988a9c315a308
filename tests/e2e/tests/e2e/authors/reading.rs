//! `provider inspect` and `provider docs`.

use super::*;

fn project() -> Project {
    let inputs = json!({
        "required": ["name"],
        "properties": {
            "name": {"type": "string", "description": "A | B.", "x-replace": true},
            "size": {"enum": ["s", "m"], "default": "s"},
            "rules": {"type": "array", "items": {"$ref": "#/$defs/rule"}},
        },
        "$defs": {"rule": {"type": "object", "properties": {"next": {"$ref": "#/$defs/rule"}}}},
    });
    let project = Project::new();
    let description = json!({
        "description": "Things\u{1b}[2J.",
        "config": {"properties": {"token": {"x-credential": true, "x-env": ["ACME_TOKEN"]}}},
        "grants": {"files": "write"},
        "resources": {"Thing": {"inputs": inputs}}, "lookups": {"Region": {}},
    });
    project.write_provider("1.2.0", description);
    project
}

#[test]
fn inspect_needs_no_consent_and_records_none() {
    let project = project();
    let size = project.dir().join("acme.wasm").metadata().unwrap().len().div_ceil(1000);
    let shown = project.isoform("provider inspect").succeeds().says("acme 1.2.0");
    let shown = shown.has_line(&["Size", &format!("{size} KB")]).has_line(&["Resources", "Thing"]);
    shown.has_line(&["Lookups", "Region"]).says("Read and write the files").never_says("\u{1b}");
    assert!(!project.has("Isoform.lock"));
    project.isoform("provider inspect kubernetes").succeeds().says("in the cluster");
    project.isoform("provider inspect kubernets").exits(2).says("did you mean");
}

#[test]
fn docs_list_nested_properties_and_their_marks() {
    let page = project().isoform("provider docs ./acme.wasm").succeeds().stdout;
    for line in [
        "# acme 1.2.0",
        "- Read and write the files that its path properties name",
        "| `token` | any | Read from `ACME_TOKEN`. A credential: the provider never sees it. |",
        "## Resource `acme:Thing`",
        "| `name` | string | **Required.** A \\| B. A change replaces the resource. |",
        "| `size` | `s` or `m` | Default: `\"s\"`. |",
        "| `rules` | list of object |  |",
        "| `rules[].next` | object |  |",
        "## Lookup `acme:Region`",
    ] {
        assert!(page.lines().any(|own| own == line), "no `{line}` in\n{page}");
    }
    assert!(!page.contains("next.next") && !page.contains('\u{1b}'));
}
