use insta::assert_snapshot;

use crate::support::{Project, project, seeded};

const CLEAN: &str = "name: test
resources:
  a:
    type: cloud:Thing
    properties:
      grüße: ${stack.name} é
      list: [1, two]
      text: |
        line
";

#[test]
fn files_mean_the_same_however_they_are_saved() {
    let listing = |name, bytes: &[u8]| Project::new().with(name, bytes).apply().listing();
    let utf16 = |encode: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(encode).collect()
    };
    let wanted = "a {\"grüße\": \"dev é\", \"list\": [1, \"two\"], \"text\": \"line\\n\"}\n";
    let anchored = CLEAN
        .replace("resources:", "x-base: &base {type: 'cloud:Thing', properties: 1}\nresources:")
        .replace("type: cloud:Thing", "<<: *base");
    let variants: [Vec<u8>; 9] = [
        CLEAN.into(),
        format!("\u{feff}{CLEAN}").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        CLEAN.replace('\n', "\r\n").into(),
        CLEAN.replace('\n', "\r").into(),
        CLEAN.trim_end().into(),
        format!("%YAML 1.2\n---\n# empty\n---\n{CLEAN}...\n---\n").into(),
        anchored.into(),
    ];
    for variant in variants {
        assert_eq!(listing("Isoform.yaml", &variant), wanted);
    }
    let json = "{\n\t\"name\":\"test\",\"resources\":{\"a\":{\"type\":\"cloud:Thing\",\n\t\t\"properties\":{\"gr\\u00fcße\":\"${stack.name} é\",\"list\":[1,\"two\"],\"text\":\"line\\n\"}}}}";
    assert_eq!(listing("Isoform.json", json.as_bytes()), wanted);
}

#[test]
fn scalars_mean_what_they_mean_to_kubectl_and_doubts_are_voiced() {
    let stack = project(
        "
resources:
  a:
    type: cloud:Thing
    properties:
      enabled: yes
      ratio: 1.10
      code: 0755
      defaultMode: 0755
      fine: [true, 1.5, 0x10, '1.10', !!str no, 2001-01-01, 1:30, 1.2.3, ---, 100m]",
    );
    assert_snapshot!(stack.apply().listing(), @r#"a {"code": 493, "defaultMode": 493, "enabled": true, "fine": [true, 1.5, 16, "1.10", "no", "2001-01-01", "1:30", "1.2.3", "---", "100m"], "ratio": 1.1}"#);
    assert_snapshot!(stack.problems(), @r#"
    (warning) 6:16: YAML reads `yes` as the boolean true
      help: write "yes" for the text, or true for the boolean
    (warning) 7:14: YAML reads `1.10` as the number 1.1
      help: write "1.10" for the text, or 1.1 for the number
    (warning) 8:13: YAML reads `0755` as the number 493 (a leading zero makes it octal)
      help: write "0755" for the text, or 493 for the number
    "#);
}

#[test]
fn what_cannot_be_read_safely_is_refused() {
    let stack = project(
        "
x-base: &base {a: 1}
resources:
  a:
    type: cloud:Thing
    properties:
      version: 1.10
      on: push
      name: “web”
      \u{a0}\u{a0}pasted: 1
      ref: !Ref other
      big: .inf
      merged: {a: 2, <<: *base}
      computed: {<<: '${stack}'}
---
kind: Pod",
    );
    assert_snapshot!(stack.problems(), @r#"
    7:16: YAML reads `1.10` as the number 1.1
      help: write "1.10" for the text, or 1.1 for the number
    8:7: kubectl and Helm would read the key `on` as true
      help: put it in quotes: "on"
    9:13: YAML takes curly quotes for part of the text
      help: use straight quotes; to keep the curly ones, put straight ones around them
    10:7: YAML takes a no-break space for part of the text
      help: replace it with a plain space
    11:17: the YAML tag `!Ref` has no meaning here
      help: quote text that starts with `!`
    12:12: YAML reads `.inf` as a number that JSON lacks
      help: put it in quotes
    13:16: tools disagree on whether the `<<` below overrides `a`
      help: put `<<` first in the map
    14:22: what `<<` merges must be a map, but is a string
      help: `<<` takes an alias; to merge computed maps, write ${merge(a, b)}
    16:1: the file holds a second YAML document
      help: remove the `---` before it; manifests belong in a file of their own
    "#);
}

#[test]
fn syntax_errors_name_their_cause() {
    let fenced = Project::new().with("Isoform.yaml", format!("```yaml\n{CLEAN}```\n"));
    assert!(fenced.problems().contains("Markdown code fence"));
    for key in ["name:", "type:", "list:"] {
        let pasted = CLEAN.replace(&format!("{key} "), &format!("{key}\u{a0}"));
        let problems = Project::new().with("Isoform.yaml", pasted).problems();
        assert!(problems.contains("no-break space"), "{problems}");
    }
    assert_snapshot!(project("\nresources:\n\ta: 1").problems(), @r"
    3:2: this is not valid YAML: tabs disallowed within this context (block indentation)
      help: indent with spaces; YAML allows no tabs there
    ");
    assert_snapshot!(project("\nvariables:\n  a: “x: y”").problems(), @r#"
    3:8: this is not valid YAML: mapping values are not allowed in this context
      help: this line has curly quotes; YAML knows only " and '
    "#);
    assert_snapshot!(project("\nvariables: {a: *nothing}").problems(), @r"
    2:16: this is not valid YAML: while parsing node, found unknown anchor
      help: an anchor (`&name`) must come before its alias; quote text that starts with `*`
    ");
    assert_snapshot!(Project::new().with("Isoform.yaml", b"name: caf\xe9").problems(), @r"
    Isoform.yaml line 1, column 10: the text is not valid UTF-8
      help: save the file as UTF-8
    ");
}

proptest::proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_text_panics_or_points_outside_the_file(
        pieces in proptest::collection::vec(
            proptest::sample::select(&["${", "}", "{", "[", "]", ": ", "\n", "\n  ", "- ", "é", "'", "\"", "&a ", "*a", "<<", "|", " #", "? ", ",", "\t", "\\", "stack", ".", "1"][..]),
            0..14,
        )
    ) {
        let stack = project(&format!("\nvariables:\n  a: {}", pieces.concat()));
        for problem in stack.compile().err().unwrap_or_default() {
            let span = problem.span.unwrap();
            proptest::prop_assert!(span.file.text.get(span.range.clone()).is_some());
        }
    }
}
