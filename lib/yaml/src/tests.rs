//! The comparison with the real Helm is in the tests of `isoform-chart`.

use serde_json::json;

use super::*;

#[test]
fn scalars_are_typed_as_in_yaml_1_1() {
    let text = "[yes, off, 0755, 0x1f, 1_000, 1e3, 1.5, 089, 12:30, 2001-01-01, ~, '1', !!str 2]";
    let expected =
        json!([true, false, 493, 31, 1000, 1000, 1.5, 89, "12:30", "2001-01-01", null, "1", "2"]);
    assert_eq!(parse(text), Ok(expected));
    assert_eq!(parse("on: 1\n2: a\n2: b"), Ok(json!({"true": 1, "2": "b"})));
}

#[test]
fn a_merge_overwrites_only_earlier_keys() {
    let value = parse("a: &a {p: 1, q: 1}\nb:\n  p: 2\n  <<: *a\n  q: 2").unwrap();
    assert_eq!(value["b"], json!({"p": 1, "q": 2}));
}

#[test]
fn documents_know_their_lines() {
    let documents =
        parse_stream("# c\na: 1\n---\n---\n\nb: |\n  x\n...\nc: [\n1]\n---\nd: |\n e").unwrap();
    let found: Vec<_> = documents.into_iter().map(|d| (d.line, d.value)).collect();
    let expected = [
        (2, json!({"a": 1})),
        (4, json!(null)),
        (6, json!({"b": "x\n"})),
        (9, json!({"c": [1]})),
        (12, json!({"d": "e"})),
    ];
    assert_eq!(found, expected);
}

#[test]
fn errors_have_a_position() {
    let error = parse("a: 1\né: b: c").unwrap_err().to_string();
    assert_eq!(error, "line 2, column 5: mapping values are not allowed in this context");
    assert_eq!(parse_stream("  a: 1\nb: 2").unwrap_err().line, 2);
}

#[test]
fn reads_what_windows_editors_save() {
    let text = "\u{feff}a: |\r\n  é\r\n";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        assert_eq!(parse(&decode(bytes).unwrap()), Ok(json!({"a": "é\n"})));
    }
    assert!(decode(&utf16[2..]).unwrap_err().message.contains("UTF-16 without a byte-order mark"));
    assert_eq!(decode(b"a\nb\xff").unwrap_err().line, 2);
}

#[test]
fn nesting_and_aliases_are_bounded() {
    for text in ["[".repeat(100_000), "- ".repeat(100_000), "? ".repeat(100_000)] {
        assert!(parse(&text).unwrap_err().message.contains("max depth"));
    }
    let chain = |item: &str, count| {
        let lines = (0..count)
            .map(|i| format!("a{0}: &a{0} [{1}]\n", i + 1, item.replace('N', &i.to_string())));
        parse(&format!("a0: &a0 x\n{}", lines.collect::<String>())).unwrap_err().message
    };
    assert!(chain("*aN, *aN, *aN, *aN", 40).contains("excessive aliasing"));
    assert!(chain("*aN", 400).contains("max depth"));
}

#[test]
fn writes_as_helm_does() {
    let value =
        json!({"a10": [{"k": "x\ny"}, [1e6, 1e-7]], "a2": "yes", "b": "*", "c": {}, "_": "\t😀"});
    let expected = "_: \"\\t\\U0001F600\"\na2: \"yes\"\na10:\n- k: |-\n    x\n    y\n- - 1000000\n  - 1e-07\nb: '*'\nc: {}\n";
    assert_eq!(to_string(&value), expected);
}

#[test]
fn any_text_is_read_or_refused_and_survives_being_written() {
    const SEED: u64 = 1;
    let words = ["a", "é", "1", "<<", "a rather long run of words"];
    let spaces = [" ", "  ", "\n", "\t"];
    let structure = [": ", "- ", "? ", "[", "]", "{", "}", ",", "---", "..."];
    let indicators = ["\"", "'", "\\", "|", ">", "#", "&a ", "*a", "!", "%"];
    let pieces = [&words[..], &spaces, &structure, &indicators].concat();
    let mut state = SEED;
    for round in 0..30_000 {
        let text: String = (0..round % 24)
            .map(|_| {
                state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                pieces[(state >> 33) as usize % pieces.len()]
            })
            .collect();
        let value = json!({ format!("k{text}"): [text, parse_stream(&text).is_ok()] });
        assert_eq!(parse(&to_string(&value)).as_ref(), Ok(&value), "seed {SEED}, round {round}");
    }
}

#[test]
fn a_field_is_found_in_its_document() {
    let text = "a: 1\nb: 1\n---\na:\n- x: 1\n- x: [p,\n    {q: 1}]\n  z:\n    - - 1\n      - 2\nb: 2\n---\nc: 3";
    let lines = Lines::of(text);
    let line = |path: &str| {
        let path = Vec::from_iter(path.split(' ').map(String::from));
        for start in [1, 4, 13] {
            assert_eq!(lines.find(start, &path), line_of(text, start, &path), "{start} {path:?}");
        }
        line_of(text, 4, &path)
    };
    let paths = ["a", "a 0 x", "a 1", "a 1 x 1 q", "a 1 z 0 1", "a 1 z missing", "b", "c"];
    assert_eq!(paths.map(line), [4, 5, 6, 7, 10, 8, 11, 4]);
}

#[test]
fn doubts_have_their_lines() {
    let text = "on: push\ntag: 1.10\nmode: 0755\ntag: '1.10'\n---\ntag: [“a”, 0755, true, 1.5]";
    let found = doubts(text).into_iter().map(|(line, doubt)| format!("{line}: {}", doubt.message));
    let expected = [
        "1: YAML reads `on` as the boolean true",
        "2: YAML reads `1.10` as the number 1.1",
        "4: the key `tag` is repeated, and the last one counts",
        "6: YAML takes curly quotes for part of the text",
        "6: YAML reads `0755` as the number 493 (a leading zero makes it octal)",
    ];
    assert_eq!(found.collect::<Vec<_>>(), expected);
}

#[test]
fn floats_have_the_digits_that_the_standard_library_gives() {
    let digits = [0.0, 1.0, 1.5, -2.25, 1.0 / 3.0, 9.999_999, 1.234_567_890_123_456_7];
    for value in digits.iter().flat_map(|it| (-25..25).map(move |power| it * 10f64.powi(power))) {
        let expected = match format!("{value:e}").split_once('e') {
            _ if value == 0.0 || (1e-4..1e6).contains(&value.abs()) => value.to_string(),
            Some((digits, power)) => format!("{digits}e{:+03}", power.parse::<i32>().unwrap()),
            None => unreachable!(),
        };
        assert_eq!(crate::format_float(value), expected);
        let whole = value.to_string().parse::<i64>().ok().map(Into::into);
        assert!(whole.is_none() || crate::resolve::as_whole(value) == whole, "{value}");
    }
}
