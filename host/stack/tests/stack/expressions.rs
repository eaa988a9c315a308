use insta::assert_snapshot;
use isoform_model::Value;

use crate::support::{Project, Walk, project, seeded};

/// `new` is a resource that a preview knows in part, `off` is turned off, `u` is unknown, and `s`
/// is secret.
fn with(expression: &str) -> Project {
    project(&format!(
        "
variables:
  u: ${{new.id}}
  s: ${{env.TOKEN}}
  mixed: {{plain: 1, later: '${{new.id}}', hidden: '${{env.TOKEN}}'}}
resources:
  new: {{type: cloud:Thing, properties: {{name: web, password: '${{env.TOKEN}}'}}}}
  'off': {{type: cloud:Thing, when: false}}
outputs:
  x: >-
    ${{{expression}}}"
    ))
    .with_env("TOKEN", "hunter2")
    .with("data/note.txt", "\u{feff}héllo\n")
}

/// What each expression is in a preview, or why it fails.
fn evaluate(expression: &str) -> String {
    let walk = with(expression).compile().map(|compiled| Walk::new(&compiled.program, false));
    let problems = match walk {
        Ok(walk) if walk.problems.is_empty() => return walk.output("x").to_string(),
        Ok(walk) => walk.problems,
        Err(problems) => problems,
    };
    let (message, help) = (&problems[0].message, problems[0].help.as_deref().unwrap_or("no help"));
    assert!(!message.contains("hunter2") && !help.contains("hunter2"), "{message} ({help})");
    format!("error: {message} ({help})")
}

/// Checks rows of the form `EXPRESSION  =>  RESULT`. The arrow may start a new line.
#[track_caller]
fn assert_table(table: &str) {
    for row in table.replace("\n      =>", "  =>").trim().lines() {
        let (expression, wanted) = row.trim().split_once("  =>  ").unwrap();
        assert_eq!(evaluate(expression), wanted, "{expression}");
    }
}

#[test]
fn values_are_computed() {
    assert_table(
        r#"
    1 + 2 * 3 - 7 / 2 + 7 % 4  =>  7
    [7 / 2.0, -(1 + 1), 1 == 1.0, 2 > 1.5, 'a' < 'b', !true]  =>  [3.5, -2, true, true, true, false]
    2.5 * 2.0  =>  5
    [1] + [2] == [1, 2] && 'a' + 'b' == 'ab' && 2 in [1, 2] && 'k' in {'k': 0}  =>  true
    {'b': 1, 'c': 2, 'a': 3}.map(k, k)  =>  ["a", "b", "c"]
    [1, 2, 3].map(x, x > 1, x * 10) + [1, 2, 3].filter(x, x != 2)  =>  [20, 30, 1, 3]
    [[1, 2].all(x, x > 1), [1, 2].exists(i, x, i == 1), [1, 1].exists_one(x, x == 1)]
      =>  [false, true, false]
    {'a': 1, 'b': 2}.transformMap(k, v, v > 1, v + 1)  =>  {"b": 3}
    ['x', 'y'].transformMapEntry(i, v, {v: i})  =>  {"x": 0, "y": 1}
    {'a': 1}.transformList(k, v, k + string(v))  =>  ["a1"]
    ['bb', 'a'].sortBy(x, size(x))  =>  ["a", "bb"]
    cel.bind(x, 2, [1].map(y, cel.bind(x, x + y, x)) + [x])  =>  [3, 2]
    [{}.?a.b.orValue(1), [][?0].or(2), {'a': 3}.?a.optMap(v, v + 1), {}.?a.hasValue()]
      =>  [1, 2, 4, false]
    [[?{}.?a, 1], {?'k': {}.?a}]  =>  [[1], {}]
    {'namespace': {'in-x': 1}}.namespace['in-x']  =>  1
    ' Aé '.trim().lowerAscii().replace('a', 'b').split('')  =>  ["b", "é"]
    ['éab'.indexOf('b'), 'éab'.substring(1), 'éab'.charAt(0), 'abc'.truncate(9)]
      =>  [2, "ab", "é", "abc"]
    ['a=b=c'.split('=', 2), [1, true].join('-'), 'v1'.trimPrefix('v')]
      =>  [["a", "b=c"], "1-true", "1"]
    '%s-%03d-%.1f%%'.format(['a', 7, 2])  =>  "a-007-2.0%"
    ['a1'.matches(r'\d$'), regex.extract('v1.2', r'v(\d)'), regex.replace('ab', '(a)', r'\1\1$1')]
      =>  [true, "1", "aa$1b"]
    'a\nb'.indent(2)  =>  "a\n  b"
    [slug('Feature/Log_in'), size(slug('x' + string(1e60))), slug('é') != slug('è')]
      =>  ["feature-log-in", 40, true]
    merge({'a': {'x': 1}}, null, {'a': {'y': 2}})  =>  {"a": {"y": 2}}
    deepMerge({'a': {'x': 1}, 'l': [1]}, {'a': {'y': 2}, 'l': [2]})
      =>  {"a": {"x": 1, "y": 2}, "l": [2]}
    [{'a': 1, 'b': 2}.pick(['a']), {'a': 1, 'b': 2}.omit(['a']).values()]  =>  [{"a": 1}, [2]]
    [[3, 1], [3], 2].flatten().distinct().sort().reverse().slice(0, 2) + lists.range(2)
      =>  [3, 2, 0, 1]
    [int('12'), int(2.9), double('1.5'), bool('True'), type(1), math.ceil(1.2), math.least([3, 2])]
      =>  [12, 2, 1.5, true, "int", 2, 2]
    [base64.encode(bytes('hé')), base64.decode('aMOp'), url.encode('a b/é')]
      =>  ["aMOp", "hé", "a%20b%2F%C3%A9"]
    json.decode(json.encode({'b': [1], 'a': null}))  =>  {"a": null, "b": [1]}
    [yaml.encode({'a': 'no'}), yaml.decode('a: no'), yaml.decodeAll('1\n---\n2')]
      =>  ["a: \"no\"\n", {"a": false}, [1, 2]]
    sha256('abc')  =>  "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
    [file('data/note.txt'), fileBase64('data/note.txt')]  =>  ["héllo\n", "77u/aMOpbGxvCg=="]
    [stack.name, stack.slug, stack.project]  =>  ["dev", "dev", "test"]
    "#,
    );
}

#[test]
fn a_file_is_utf8_unless_it_says_otherwise() {
    let read = |bytes: &[u8]| with("file('it')").with("it", bytes);
    assert_eq!(read(b"a\0b\0").apply().output("x").as_str(), Some("a\0b\0"));
    assert_eq!(read(b"\xff\xfea\0b\0").apply().output("x").as_str(), Some("ab"));
    assert!(read(b"a\0\xe9\0").problems().contains("is not UTF-8 text"));
}

#[test]
fn a_docker_config_is_secret() {
    let value = with("dockerConfig('r.example', 'me', 'pw')").apply().output("x");
    assert!(value.is_secret());
    let wanted = r#"{"auths":{"r.example":{"auth":"bWU6cHc=","password":"pw","username":"me"}}}"#;
    assert_eq!(value.as_str(), Some(wanted));
}

#[test]
fn unknowns_spread_no_further_than_they_must() {
    assert_table(
        r#"
    vars.mixed  =>  {"hidden": [secret], "later": (known after apply), "plain": 1}
    [new.name, new.status.ip, has(new.name), has(new.status), new.?status.orValue(1)]  =>  ["web", (known after apply), true, (known after apply), (known after apply)]
    [new != null, off == null, has(off.name), off.?name.orValue('none'), has(new.name) ? 1 : 2]  =>  [true, true, false, "none", 1]
    [vars.u == 'a' && false, false && vars.u == 'a', vars.u == 'a' || true, vars.u == 'a' && true]  =>  [false, false, true, (known after apply)]
    [off != null && off.name == 'a', off.name == 'a' && false, off.name == 'a' || vars.u]  =>  [false, false, (known after apply)]
    vars.u == 'a' ? off.name : 2  =>  (known after apply)
    [size([vars.u, 1]), size(new), [vars.u, 1] == [2, 3], 1 in [vars.u, 1], 2 in [vars.u, 1]]  =>  [2, (known after apply), false, true, (known after apply)]
    [[vars.u, 'a'].map(x, x + '!'), [vars.u].filter(x, x == 'a'), [vars.u, 1].exists(x, x == 1)]  =>  [[(known after apply), "a!"], (known after apply), true]
    [merge(vars.u, {'a': 1}), merge({'a': 1}, vars.u), merge(vars.mixed, {'b': 2})]  =>  [{"a": 1, ...}, {"a": (known after apply), ...}, {"b": 2, "hidden": [secret], "later": (known after apply), "plain": 1}]
    deepMerge({'a': vars.u, 'b': {'x': 1}}, {'a': {'y': 2}, 'b': {'y': vars.u}})  =>  {"a": {"y": 2, ...}, "b": {"x": 1, "y": (known after apply)}}
    [{vars.u: 1, 'a': 2}, keys(new), json.encode(vars.mixed), new.pick(['name'])]  =>  [{"a": 2, ...}, (known after apply), [secret], {"name": "web"}]
    "#,
    );
}

#[test]
fn what_comes_from_a_secret_is_secret() {
    assert_table(
        r#"
    [vars.s + '!', size(vars.s), vars.s == 'a', vars.s == 'a' ? 1 : 2, base64.encode(vars.s)]  =>  [[secret], [secret], [secret], [secret], [secret]]
    [vars.s == 'a' && true, true || vars.s == 'a', vars.s in ['a'], {'hunter2': 1}[vars.s]]  =>  [[secret], true, [secret], [secret]]
    [secret({'a': 1}).a, secret([1]).map(x, 2), keys(secret({'a': 1})), has(secret({}).a)]  =>  [[secret], [secret], [secret], [secret]]
    [['a'].filter(x, x == vars.s), ['a'].sortBy(x, vars.s), [vars.s, 'a'].sort()]  =>  [[secret], [secret], [secret]]
    [[vars.s, 'a'].map(x, x + '!'), [vars.s] + ['a'], keys(vars.mixed), vars.mixed.omit(['later'])]  =>  [[[secret], "a!"], [[secret], "a"], ["hidden", "later", "plain"], {"hidden": [secret], "plain": 1}]
    [has(env.TOKEN), env.?NONE.orValue('plain'), env.?TOKEN.orValue('plain')]  =>  [true, "plain", [secret]]
    "#,
    );
    assert!(with("vars.s + vars.u").preview().output("x").is_secret());
}

#[test]
fn errors_never_quote_a_secret() {
    assert_table(
        r#"
    int(vars.s)  =>  error: `int` cannot use this value, which is secret (no help)
    {'a': 1}[vars.s]  =>  error: there is no key or item [secret] (if it may be missing, write `.?name` or `[?key]`, then `.orValue(...)`)
    secret({'hunter2': 1}).hunter3  =>  error: there is no key or item "hunter3" (if it may be missing, write `.?name` or `[?key]`, then `.orValue(...)`)
    env[vars.s]  =>  error: the environment variable [secret] is not set (set it, or give a fallback: env.?NAME.orValue('...'))
    json.decode(vars.s)  =>  error: `json.decode` cannot use this value, which is secret (no help)
    yaml.decode('*' + vars.s)  =>  error: `yaml.decode` cannot use this value, which is secret (no help)
    'a'.matches(vars.s + '(')  =>  error: `matches` cannot use this value, which is secret (no help)
    file(vars.s)  =>  error: `file` cannot use this value, which is secret (no help)
    vars.s.substring(50)  =>  error: `substring` cannot use this value, which is secret (no help)
    {vars.s: 1}  =>  error: a key cannot be secret (keys are shown and stored in the clear; make the secret a value)
    [vars.s].transformMapEntry(i, x, {x: i})  =>  error: a key cannot be secret (keys are shown and stored in the clear; make the secret a value)
    secret({'hunter2': 1}).transformMapEntry(k, v, {k: 1})  =>  error: a key cannot be secret (keys are shown and stored in the clear; make the secret a value)
    vars.s + 1  =>  error: `+` does not apply to a string and a number (convert one side with string(x), int(x) or double(x))
    "#,
    );
}

#[test]
fn errors_say_what_to_do() {
    assert_table(
        r#"
    off.name  =>  error: cannot read "name" of null (what `when` turns off is null; if it may be missing, write `.?name` or `[?key]`, then `.orValue(...)`)
    vars.mixed.plian  =>  error: there is no key "plian" (did you mean `plain`?)
    [1][3]  =>  error: there is no item 3 in a list of 1 (if it may be missing, write `.?name` or `[?key]`, then `.orValue(...)`)
    env.NONE  =>  error: the environment variable "NONE" is not set (set it, or give a fallback: env.?NONE.orValue('...'))
    1 / 0  =>  error: division by zero (no help)
    9223372036854775807 + 1  =>  error: the number is too large (no help)
    'a' ? 1 : 2  =>  error: a condition must be a boolean, but is a string (compare it with something, such as `!= null` or `!= ''`)
    {'a': 1, 'a': 2}  =>  error: duplicate key `a` (make the keys differ, or let one win with merge(a, b))
    {} + {}  =>  error: `+` does not apply to a map and a map (maps are joined by merge(a, b))
    'a'.split(1)  =>  error: argument 2 of `split` must be a string, but is a number (it is called as split(text, separator, count?))
    'a'.toUpper()  =>  error: unknown function `toUpper` (docs/expressions.md lists the functions)
    'a'.startswith('b')  =>  error: unknown function `startswith` (did you mean `startsWith`?)
    base64.enocde('b')  =>  error: unknown function `base64.enocde` (did you mean `base64.encode`?)
    size()  =>  error: `size` has the wrong number of arguments (write size(value))
    [1].map(1, 2)  =>  error: a variable must be a plain name (write list.map(x, x + 1))
    has(new)  =>  error: `has` takes a field (write has(a.b), or a != null)
    1 +  =>  error: the expression ends too early (`${...}` holds a CEL expression; write `$${` for a literal `${`)
    1 + * 2  =>  error: the expression makes no sense from `* 2` on (`${...}` holds a CEL expression; write `$${` for a literal `${`)
    new?.name  =>  error: the expression ends too early (an optional field is written `a.?b`)
    true and false  =>  error: the expression makes no sense from `and false` on (write `&&`, `||` and `!` for and, or and not)
    “a”  =>  error: the expression makes no sense from `“a”` on (it has curly quotes; use ' or ")
    file('missing')  =>  error: cannot read "missing": there is no such file (no help)
    file('../outside')  =>  error: cannot read "../outside": it lies outside the project; `root` in the stack file widens that (no help)
    file('/')  =>  error: cannot read "/": it lies outside the project; `root` in the stack file widens that (no help)
    file('data')  =>  error: cannot read "data": it is not a file (no help)
    "#,
    );
}

#[test]
fn templates_keep_types_and_drop_nulls() {
    let stack = project(
        r#"
variables: {port: 80, none: null, key: app}
outputs:
  x:
    whole: ${vars.port}
    text: "${vars.port}:${true} $${HOME} $$ ${'${vars.port}'}"
    dropped: ${vars.none}
    kept: null
    list: [1, "${vars.none}", null]
    ${vars.key}.example/name: 1
    ${vars.none}: 2
    block: |
      ${vars.port}"#,
    );
    assert_snapshot!(stack.apply().output("x"), @r#"{"app.example/name": 1, "block": "80\n", "kept": null, "list": [1, null], "text": "80:true ${HOME} $$ ${vars.port}", "whole": 80}"#);
}

#[test]
fn one_evaluation_reports_every_failure() {
    let stack = project(
        "
outputs:
  x:
    a: text ${[1]}
    b: text ${null}
    ${env.TOKEN}: 1
    ${'a'}: 2",
    )
    .with_env("TOKEN", "hunter2");
    assert_snapshot!(stack.problems(), @r"
    4:13: a list cannot be part of text
      help: write json.encode(...) or .join(','), or leave no text around it
    5:13: null cannot be part of text
      help: give a fallback, such as .orValue('')
    6:5: a key cannot be secret
      help: keys are shown and stored in the clear; make the secret a value
    4:5: duplicate key `a`
      help: make the keys differ, or let one win with merge(a, b)
    ");
}

proptest::proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_text_is_scanned_and_escaped_text_comes_back(text in r#"[${}'"\\ré ]{0,24}"#) {
        let output = |text: &str| project(&format!("\noutputs: {{x: {}}}", Value::from(text)));
        proptest::prop_assert!(!output(&text).problems().contains("could not be compiled"));
        let escaped = output(&text.replace("${", "$${"));
        proptest::prop_assert_eq!(escaped.apply().output("x"), text.into());
    }
}
