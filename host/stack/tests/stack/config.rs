use std::collections::BTreeSet;

use insta::assert_snapshot;
use isoform_model::Value;
use isoform_stack::{ConfigFile, Stored};
use serde_json::json;

use crate::support::{Project, project, seeded};

#[test]
fn the_flag_beats_the_file_then_the_environment_then_the_default() {
    let mut stack = project(
        "
config:
  a: {env: X, default: default}
  b: {env: X, default: default}
  c: {env: X, default: default}
  d: {env: EMPTY, default: default}
  optional: {default: null}
  token: {type: integer, secret: true}",
    )
    .with("Isoform.dev.yaml", "config: {a: file, b: file}\nsecrets: {token: CIPHER}")
    .with_env("X", "env")
    .with_env("EMPTY", "")
    .with_override("a", "first")
    .with_override("a", "flag");
    stack.secrets = Some([("token".into(), "7\n".into())].into());
    let config = Value::from(stack.load().config().clone());
    assert_eq!(config.field("token"), Some(&Value::from(7).secret()));
    assert_eq!(
        config.to_json(),
        json!({"a": "flag", "b": "file", "c": "env", "d": "default", "optional": null, "token": 7})
    );
    stack.secrets = None;
    assert_eq!(stack.load().config().get("token"), Some(&Value::Unknown.secret()));
}

#[test]
fn values_are_read_by_their_declared_type() {
    let stack = project(
        "
config:
  version: {type: string}
  country: {type: string}
  old: {type: string, default: 1.20}
  flag: {type: boolean}
  ratio: {type: number}
  hosts: {type: list}
  labels: {type: map}
  script: {default: 'echo $${HOME}'}
outputs: {half: '${config.ratio / 2}'}",
    )
    .with(
        "Isoform.dev.yaml",
        "config: {version: 1.10, country: no, flag: yes, ratio: 1, labels: {a: '${b}'}}",
    )
    .with_override("hosts", "[a, b]");
    assert_eq!(
        Value::from(stack.load().config().clone()).to_json(),
        json!({
            "version": "1.10", "country": "no", "old": "1.20", "flag": true, "ratio": 1.0,
            "hosts": ["a", "b"], "labels": {"a": "${b}"}, "script": "echo ${HOME}",
        })
    );
    assert_eq!(stack.apply().output("half").to_string(), "0.5");
}

#[test]
fn bad_config_is_explained_without_its_secrets() {
    let stack = project(
        "
config:
  missing: {type: string, env: MISSING}
  count: {type: integer}
  mode: {type: integer}
  tier: {enum: [gold, free]}
  pin: {type: integer, secret: true, env: PIN}
  token: {secret: true}
  short: 5
  computed: {default: '${stack.name}'}",
    )
    .with(
        "Isoform.dev.yaml",
        "config:\n  count: many\n  mode: 0755\n  token: hunter2\n  tokn: hunter2",
    )
    .with_env("PIN", "hunter2")
    .with_override("tier", "silver")
    .with_override("cont", "hunter2");
    for problem in stack.compile().err().unwrap() {
        let span = problem.span.as_ref();
        let line = span.and_then(|span| span.file.text.lines().nth(span.position().0 - 1));
        assert!(!format!("{problem} {line:?}").contains("hunter2"), "{problem}");
    }
    assert_snapshot!(stack.problems(), @r#"
    the stack file declares no config key `cont`, which --config sets
      help: did you mean `count`?
    the stack file declares no config key `tokn`, which is set at Isoform.dev.yaml:5:3
      help: did you mean `token`?
      `isoform config rm tokn` removes it
    the secret `token` is in the clear at Isoform.dev.yaml:4:10
      help: encrypt it: `isoform config set token --secret`
    Isoform.dev.yaml:2:10: config `count` must be an integer, but is "many"
      help: give it a value that fits its declaration in the stack file
    Isoform.dev.yaml:3:9: config `mode` must have no leading zero, which some read as octal
      help: give it a value that fits its declaration in the stack file
    3:3: config `missing` has no value in the stack `dev`
      help: run `isoform config set missing VALUE`, or set MISSING
    6:3: config `tier` from --config must be one of "gold", "free", but is "silver"
      help: give it a value that fits its declaration in the stack file
    7:3: config `pin` from the environment variable PIN must be an integer
      help: give it a value that fits its declaration in the stack file
    9:10: the declaration of `short` must be a map, but is a number
      help: write {type: string}, or {default: VALUE}
    10:23: the default of `computed` cannot hold an expression
      help: write a plain value of its `type`; compute others in `variables`
    "#);
}

#[test]
fn every_stack_name_has_a_file_of_its_own() {
    let stack = Project::new();
    let long = "x".repeat(400);
    let names = [
        "dev",
        "feature/login",
        "feature%2Flogin",
        "feature-login",
        "../up",
        "é",
        "",
        "a\0",
        &long,
        &long[1..],
    ];
    let mut seen = BTreeSet::new();
    for name in names {
        let mut file = ConfigFile::read(stack.path(), name).unwrap();
        assert!(!file.exists() && file.path().parent() == Some(stack.path()), "{name}");
        let stored = Stored::Plain(name.into());
        file.set("name", &stored).unwrap();
        file.save().unwrap();
        assert_eq!(ConfigFile::read(stack.path(), name).unwrap().get("name"), Some(stored));
        seen.insert(file.path().file_name().unwrap().to_owned());
    }
    assert_eq!(seen.len(), names.len());
    assert!(seen.contains(std::ffi::OsStr::new("Isoform.feature%2Flogin.yaml")));
}

fn edited(text: &str, edit: impl FnOnce(&mut ConfigFile)) -> String {
    let stack = Project::new().with("Isoform.dev.yaml", text);
    let mut file = ConfigFile::read(stack.path(), "dev").unwrap();
    edit(&mut file);
    file.save().unwrap();
    std::fs::read_to_string(file.path()).unwrap()
}

#[test]
fn changes_keep_comments() {
    let text = "# Production.\nconfig:\n    # Keep it odd.\n    replicas: 3  # see the load test\n    note: |\n      old\n\n    # Hosts.\n    hosts:\n    - a\n    token: plain\n    gone: 1\n# The end.";
    let result = edited(text, |file| {
        file.set("replicas", &Stored::Plain(5.into())).unwrap();
        file.set("note", &Stored::Plain("a\nb".into())).unwrap();
        file.set("hosts", &Stored::Plain(json!(["b", {"c": "no"}]).into())).unwrap();
        file.set("new", &Stored::Plain("1.10".into())).unwrap();
        file.set("token", &Stored::Secret("CIPHER+/=".into())).unwrap();
        file.set_key("WRAPPED").unwrap();
        assert!(file.remove("gone").unwrap() && !file.remove("gone").unwrap());
        assert_eq!(file.key(), Some("WRAPPED"));
    });
    assert_snapshot!(result, @r#"
    # Production.
    config:
        # Keep it odd.
        replicas: 5  # see the load test
        note: "a\nb"

        # Hosts.
        hosts: [b, {c: "no"}]
        new: "1.10"
    secrets:
      token: CIPHER+/=
    key: WRAPPED
    # The end.
    "#);
}

#[test]
fn changes_suit_any_layout() {
    let cases = [
        ("", "config:\n  b: 2\n"),
        ("---\n# note", "---\n# note\nconfig:\n  b: 2\n"),
        ("config: # note\n", "config: # note\n  b: 2\n"),
        ("config: {}\n", "config: {b: 2}\n"),
        ("config: {a: 1, c: 3}", "config: {c: 3, b: 2}"),
        ("config: {c: 3, a: 1}", "config: {c: 3, b: 2, }"),
        ("{\"key\": \"k\"}", "{\"key\": \"k\", config: {b: 2}}"),
        ("config:\r\n  a: 1\r\n  b:\r\n", "config:\r\n  b: 2\r\n"),
        ("config:\n  c: |\n    é\n  a: 'x' # gone\n", "config:\n  c: |\n    é\n  b: 2\n"),
    ];
    for (before, after) in cases {
        let result = edited(before, |file| {
            file.remove("a").unwrap();
            file.set("b", &Stored::Plain(2.into())).unwrap();
        });
        assert_eq!(result, after, "{before}");
    }
}

#[test]
fn a_change_that_would_touch_another_value_is_refused() {
    let text = "config:\n  a: &shared 1\n  b: *shared\n";
    let refused = |file: &mut ConfigFile| assert!(file.set("a", &Stored::Plain(2.into())).is_err());
    assert_eq!(edited(text, refused), text);
}

proptest::proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_text_reads_back(key in "\\PC{1,8}", text in "(?s).{0,12}|[-+.0-9eExyn_~]{1,4}") {
        let stack = Project::new();
        let mut file = ConfigFile::read(stack.path(), "dev").unwrap();
        let stored = Stored::Plain(text.into());
        file.set(&key, &stored).unwrap();
        proptest::prop_assert_eq!(file.entries(), [(key, stored)]);
    }
}

#[test]
fn a_stored_secret_may_wait_for_its_declaration() {
    let stack = project("").with("Isoform.dev.yaml", "secrets: {token: CIPHER}");
    assert_eq!(stack.compile().unwrap().warnings.len(), 1);
}
