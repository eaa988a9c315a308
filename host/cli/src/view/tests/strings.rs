//! Strings that hold JSON, YAML or long lines.

use super::*;
use crate::view::diff;

fn shown_with(old: &str, new: &str, cleaner: &Cleaner) -> String {
    paint(&diff::fields(&[change("file", old, new)], "", cleaner), false)
}

fn shown(old: &str, new: &str) -> String {
    shown_with(old, new, &Cleaner::default())
}

#[test]
fn json_is_compared_by_structure() {
    let panel = |n| json!({"title": format!("p{n}"), "h": 7, "source": "old"});
    let mut board = json!({"panels": (0..3_000).map(panel).collect::<Json>(), "tags": ["a", "c"]});
    let old = board.to_string();
    board["panels"][1_500]["h"] = json!(8);
    board["panels"][1]["source"] = json!("new");
    board["panels"][2]["source"] = json!("new");
    board["panels"].as_array_mut().unwrap().insert(0, panel(-1));
    board["tags"] = json!(["a", "b", "c"]);
    assert_snapshot!(shown(&old, &board.to_string()), @r#"
    ~ file: (as JSON)
        + panels[title=p-1]:
        +   h: 7
        +   source: "old"
        +   title: "p-1"
        ~ panels{[title=p1], [title=p2]}.source: "old" -> "new"
        ~ panels[title=p1500].h: 7 -> 8
        + tags[1]: "b"
    "#);
}

#[test]
fn yaml_is_compared_through_its_documents_and_the_strings_in_them() {
    let old = "---\n# owner: ana\nkind: A\nx: 1\n---\nkind: B\nrules: |\n  groups:\n  - {name: g, for: 5m}\n  other: 1\nz: 1\n---\n";
    let new = "---\n# owner: ben\nx: 1\nkind: A\n---\nkind: B\nrules: |\n  groups:\n  - {name: g, for: 9m}\n  other: 1\n---\n";
    assert_snapshot!(shown(old, new), @r"
    ~ file: (as YAML)
        - [1].z: 1
        ~ [1].rules: (as YAML)
            ~ groups[name=g].for: 5m -> 9m
        the order of keys differs too, in 1 map, first at [0]
        - # owner: ana
        + # owner: ben
    ");
}

#[test]
fn structure_hides_no_change() {
    let padding = "x".repeat(70);
    for (old, new, expected) in [
        (r#""a": 1.0"#, r#""a": 1"#, "a: 1.0 -> 1"),
        (r#""a": 1"#, r#""a": "1""#, r#"a: 1 -> "1""#),
        (r#""a": 12345678901234567890123"#, r#""a": 12345678901234567890124"#, "0123 -> 1234"),
        (r#""a": 1, "a": 3"#, r#""a": 2, "a": 3"#, r#"\"a\": 2"#),
        (r#""a": [1, 2]"#, r#""a": [2, 1]"#, "+ a["),
        (r#""a": {}"#, r#""a": []"#, "+ a: []"),
        (r#""a": 1, "b": 2"#, r#""b": 2, "a": 1"#, "the order of keys differs"),
    ] {
        // Each comes with another change, which must not be all that is seen.
        let text = |own, other| format!(r#"{{{own}, "other": {other}, "padding": "{padding}"}}"#);
        let shown = shown(&text(old, 1), &text(new, 2));
        assert!(shown.contains(expected), "{shown}");
    }
    for (old, new) in [("&x 1", "&y 1"), ("!a 1", "!b 1"), ("no", "'no'"), ("1 # a", "1 # b")] {
        let shown = shown(&format!("a: {old}\nb: 1\n"), &format!("a: {new}\nb: 2\n"));
        assert!(shown.lines().count() > 2, "{shown}");
    }
}

#[test]
fn a_change_of_layout_alone_is_seen_but_brief() {
    assert_snapshot!(shown("a: 1\nb: 2\n", "a: 1  # why\nb: 2\n"), @r"
    ~ file: (the same YAML, but for comments, order or layout)
        - a: 1
        + a: 1  # why
          b: 2
    ");
    let numbers: Json = (0..5_000).collect();
    let shown = shown(&numbers.to_string(), &format!("{numbers:#}"));
    assert!(shown.contains("the same JSON") && shown.len() < 1_000, "{shown}");
}

#[test]
fn a_long_line_is_shown_around_each_change() {
    let (words, blob) = ("héllo wörld ".repeat(5_000), "A".repeat(5_000));
    let line = |first, second| format!("{words}{first} {words}{blob}{second}{blob}");
    assert_snapshot!(shown(&line("one", "B"), &line("two", "C")), @r"
    ~ file:
        @ byte 70001
        - ...d héllo wörld héllo wörld one héllo wörld héllo wörld h...
        + ...d héllo wörld héllo wörld two héllo wörld héllo wörld h...
        @ byte 145005
        - ...AAAAAAAAAAAAAAAAAAAAAAAAAAAAAABAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA...
        + ...AAAAAAAAAAAAAAAAAAAAAAAAAAAAAACAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA...
    ");
}

#[test]
fn a_secret_in_a_document_is_neither_shown_nor_taken_for_unchanged() {
    let cleaner = knowing("hunter2");
    cleaner.0.add("hunter3");
    let shown = shown_with("key: hunter2\nsize: 1\n", "key: hunter3\nsize: 2\n", &cleaner);
    assert!(shown.contains("secrets in it differ") && !shown.contains("hunter"), "{shown}");
}

#[test]
fn text_that_is_nested_without_end_is_still_compared() {
    let deep = |leaf| format!("{}{leaf}{}", "[".repeat(20_000), "]".repeat(20_000));
    assert!(shown(&deep(1), &deep(2)).contains("[[2]]"));
}
