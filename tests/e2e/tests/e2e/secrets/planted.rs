//! Plants awkward secrets, runs every command that could meet them in every format, and searches
//! all that is printed or written.

use super::awkward::{Secret, secrets};
use super::*;

/// Two of the secrets come from the config file, and the rest from the environment.
const HEADER: &str = r#"
    name: shop
    config:
      quotes: {secret: true}
      lines: {secret: true}
      unicode: {secret: true, env: unicode}
      digits: {type: integer, secret: true, env: digits}
    variables:
      all:
        quotes: ${config.quotes}
        lines: ${config.lines}
        unicode: ${config.unicode}
        short: ${env.short}
        digits: ${string(config.digits)}
"#;

/// The Command copies the state while the journal is open.
const WORKING: &str = r#"
    resources:
      login:
        type: kubernetes:v1/Secret
        properties: {stringData: "${vars.all}"}
      settings:
        type: kubernetes:v1/ConfigMap
        forEach: ${vars.all}
        properties:
          metadata:
            name: ${each.key}
            annotations: {digest: "${sha256(each.value)}"}
          data:
            plain: ${each.value}
            url: https://bot:${url.encode(each.value)}@db
            json: "${json.encode({'password': each.value})}"
            yaml: "${yaml.encode({'password': each.value})}"
            basic: ${base64.encode('bot:' + each.value)}
            loud: ${each.value.upperAscii()}
      api:
        type: kubernetes:apps/v1/Deployment
        properties:
          spec:
            selector: {matchLabels: {app: api}}
            template:
              metadata: {labels: {app: api}}
              spec:
                containers:
                  - name: api
                    image: shop/api:v1
                    args: ${values(vars.all).map(it, '--password=' + it)}
                    env: "${vars.all.transformList(k, v, {'name': k, 'value': v})}"
                    envFrom: [{secretRef: {name: "${login.metadata.name}"}}]
      release:
        type: helm:Release
        properties: {chart: ./chart, values: {all: "${vars.all}", number: "${config.digits}"}}
      file:
        type: local:File
        forEach: ${vars.all}
        properties: {path: "wanted/${each.key}", content: "${each.value}"}
      id:
        type: local:RandomId
        forEach: ${vars.all}
        properties: {prefix: "${each.value}", keepers: "${config.digits}"}
      command:
        type: local:Command
        forEach: ${vars.all}
        properties:
          create: [bash, print.sh, "${each.value}"]
          mutex: ${each.value}
          delete: bash print.sh "$ISOFORM_PREVIOUS_STDOUT"
      inheriting:
        type: local:Command
        properties: {create: 'echo "$unicode $digits"'}
      copy:
        type: local:Command
        properties: {create: cp -r .isoform "$(mktemp -d)", triggers: "${command}"}
        options: {dependsOn: [api, settings, release, file, id]}
    lookups:
      one:
        type: kubernetes:v1/ConfigMap
        forEach: ${vars.all}
        properties: {name: "${settings[each.key].metadata.name}"}
    outputs:
      all: ${vars.all}
      number: ${config.digits}
      encoded: ${login.data}
      found: ${one}
      release: ${release}
      digests: ${file.transformMap(k, v, v.sha256)}
      ids: ${id.transformMap(k, v, v.result)}
      printed: ${command.transformMap(k, v, v.stdout)}
"#;

/// Prints its argument in many forms, on both streams.
const PRINT: &str = r#"
    forms() {
      printf '%s\n%q\n' "$1" "$1"
      for filter in base64 sha256sum 'tr a-z A-Z' 'cut -c 1-7'; do printf %s "$1" | $filter; done
      printf %s "$1" | od -An -v -tx1 | tr -d ' \n'
    }
    set -x
    forms "$1"
    forms "$1" >&2
"#;

/// A chart's template. It fails if it is given a value to `reject`.
const TEMPLATE: &str = r#"
    {{- with .Values.reject }}{{ fail (print "rejected " (upper .) (sha256sum .)) }}{{ end }}
    {{- range $name, $secret := .Values.all }}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: chart-{{ $name }}
      annotations: {digest: {{ sha256sum $secret | quote }}}
    data:
      plain: {{ quote $secret }}
      start: {{ trunc 7 $secret | toJson }}
      url: {{ printf "https://bot:%s@db" (urlquery $secret) | quote }}
      json: {{ dict "password" $secret | toJson | quote }}
      yaml: {{ dict "password" $secret | toYaml | quote }}
      basic: {{ print "bot:" $secret | b64enc }}
      hex: {{ printf "%x" $secret | quote }}
      loud: {{ upper $secret | quote }}
      number: {{ int64 $.Values.number | quote }}
    {{- end }}
"#;

/// Resources that fail with `${each.value}` in hand, each with a part of its error.
const FAILING: [(&str, &str, &str); 8] = [
    (
        "helm:Release",
        "{chart: ./chart, name: '${each.key}', values: {reject: '${each.value}'}}",
        "settings.yaml",
    ),
    ("kubernetes:v1/ConfigMap", "{metadata: {labels: {a: '!${each.value}'}}}", "metadata.labels"),
    ("kubernetes:v1/Service", "{spec: {ports: [{port: '${each.value}'}]}}", "spec.ports"),
    ("kubernetes:v1/Secret", "{data: {a: '!${each.value}'}}", "base64"),
    ("kubernetes:v1/ConfigMap", "{data: {a: '${json.decode(each.value + \"}\")}'}}", "json.decode"),
    ("local:Password", "{length: '${each.value}'}", "length"),
    ("local:File", "{path: '${each.value}', content: ''}", "path"),
    (
        "local:Command",
        "{create: [bash, -c, '. ./print.sh; exit 7', sh, '${each.value}']}",
        "code 7",
    ),
];

const FORMATS: [&str; 3] = ["", "--trace --json", "--trace --color=always"];

struct Site {
    ns: Namespace<'static>,
    project: Project,
    /// The present secrets last.
    planted: Vec<Secret>,
}

impl Site {
    fn new() -> Self {
        let (ns, project) = in_namespace();
        project.write("print.sh", PRINT);
        project.template("settings.yaml", TEMPLATE);
        project.template("NOTES.txt", "{{ toJson .Values | upper }}");
        Self { ns, project, planted: Vec::new() }
    }

    fn declare(&self, body: &str) {
        self.project.stack(&(dedent(HEADER) + &dedent(body)));
    }

    fn plant(&mut self, seed: u64) {
        for secret in secrets(seed) {
            eprintln!("# seed {seed}: {} is {:?}", secret.name, secret.text);
            if matches!(secret.name, "quotes" | "lines") {
                let set = self.project.command(&["config", "set", secret.name]);
                set.stdin(secret.text.clone()).run().succeeds();
            } else {
                self.project.env(secret.name, &secret.text);
            }
            self.planted.push(secret);
        }
    }

    fn present(&self) -> &[Secret] {
        &self.planted[self.planted.len() - secrets(0).len()..]
    }

    /// Runs a command, and searches what it printed and all files.
    #[track_caller]
    fn run(&self, command: &str, format: &str) -> Output {
        let output = self.project.isoform(&format!("{command} {format}"));
        self.search(&format!("the output of `{command}`"), &output.text);
        for (path, bytes) in self.project.contents() {
            if path.parent().and_then(Path::file_name).is_none_or(|name| name != "wanted") {
                self.search(&path.display().to_string(), &String::from_utf8_lossy(&bytes));
            }
        }
        output
    }

    #[track_caller]
    fn search(&self, place: &str, text: &str) {
        for secret in &self.planted {
            for (name, form) in secret.forms() {
                let mut places = text.match_indices(&form).map(|(at, _)| at);
                let Some(at) = places.find(|at| name != "a part" || !is_in_ciphertext(text, *at))
                else {
                    continue;
                };
                let around = text.floor_char_boundary(at.saturating_sub(300))
                    ..text.ceil_char_boundary(at + form.len() + 50);
                panic!("{place} has {name} of `{}`, {form:?}:\n{}", secret.name, &text[around]);
            }
        }
    }
}

/// Over many rounds, six given letters turn up by chance in the base64 of a nonce and a tag.
fn is_in_ciphertext(text: &str, at: usize) -> bool {
    let is_base64 = |c: char| c.is_ascii_alphanumeric() || "+/=".contains(c);
    let (before, after) = text.split_at(at);
    let (start, end) = (before.trim_end_matches(is_base64), after.trim_start_matches(is_base64));
    let length = text.len() - start.len() - end.len();
    start.ends_with('"') && end.starts_with('"') && length >= 56 && length.is_multiple_of(4)
}

/// The first seed of each round. `ISOFORM_TEST_SECRETS` says how many there are.
fn rounds() -> impl Iterator<Item = u64> {
    seeds(setting("ISOFORM_TEST_SECRETS", 1)).map(|seed| seed.wrapping_sub(1) % 1_000_000 * 10)
}

#[test]
fn no_command_shows_or_stores_them() {
    for seed in rounds() {
        let mut site = Site::new();
        site.declare(WORKING);
        for (format, seed) in FORMATS.into_iter().zip(seed..) {
            site.plant(seed);
            deploy(&site, format);
            inspect(&site, format);
        }
        maintain(&site, FORMATS[(seed / 10 % 3) as usize]);
    }
}

/// Creates everything the first time, and later gives it other secrets.
fn deploy(site: &Site, format: &str) {
    site.run("preview --markdown --full", "").succeeds();
    site.run("preview --full --out saved.plan", format).succeeds();
    site.run("up --yes --plan saved.plan", format).succeeds();
    for Secret { name, text } in site.present() {
        assert_eq!(site.ns.data(name)["plain"], *text);
        let rendered = site.ns.get("configmaps", &format!("chart-{name}"));
        assert_eq!(rendered["data"]["hex"], hex::encode(text));
        assert_eq!(site.project.read(format!("wanted/{name}")), *text);
    }

    // Someone copies a secret to a field that is not one.
    let [first, second, ..] = site.present() else { unreachable!() };
    let moved = json!({"data": {"plain": second.text, "copy": first.text}});
    site.ns.patch("configmaps", first.name, "someone", moved.clone());
    site.ns.patch("configmaps", &format!("chart-{}", first.name), "someone", moved);
    site.project.write_bytes(format!("wanted/{}", first.name), &second.text);
    site.run("refresh --yes --full", format).succeeds();
    site.ns.kubectl(&["delete", "configmap", first.name, &format!("chart-{}", first.name)]);
    site.run("up --yes --full", format).succeeds();
}

fn inspect(site: &Site, format: &str) {
    let commands = [
        "validate",
        "graph",
        "render api",
        "render login",
        "render release",
        "render settings[quotes]",
        "output",
        "output found",
        "config get lines",
        "history",
        "history 1 --full",
        "history 2",
        "state ls",
        "state show settings",
        "state show api",
        "state show release",
        "state show command",
        "state export",
        "preview --destroy --full",
    ];
    for command in commands {
        site.run(command, format).succeeds();
    }
}

fn maintain(site: &Site, format: &str) {
    site.project.write_bytes("../home/next", "0123456789abcdef".repeat(4));
    let commands = [
        "stack init other --copy-config-from dev",
        "stack select dev",
        "stack ls",
        "state export --out copy.json",
        "state mv copy moved",
        "state rm moved",
        "history --restore 1 --yes",
        "state import copy.json --yes",
        "state migrate ./elsewhere",
    ];
    for command in commands {
        site.run(command, format).succeeds();
    }
    site.project.edit("name: shop", "name: shop\nbackend: ./elsewhere");
    site.run("destroy --yes --full", format).succeeds();
    site.run("state rotate-key --new-key-file ../home/next", format).succeeds();
}

#[test]
fn no_failure_shows_or_stores_them() {
    for seed in rounds() {
        let mut site = Site::new();
        site.declare("");
        site.plant(seed + 5);
        for (kind, properties, cause) in FAILING {
            let it =
                format!("{{type: '{kind}', forEach: '${{vars.all}}', properties: {properties}}}");
            site.declare(&format!("resources:\n  it: {it}"));
            for format in &FORMATS[..2] {
                site.run("up --yes --continue-on-error", format).does_not_succeed().says(cause);
            }
            site.run("preview --markdown", "");
        }
    }
}

#[test]
fn an_import_neither_shows_nor_stores_them() {
    for seed in rounds() {
        let mut site = Site::new();
        site.declare("outputs: {all: '${vars.all}'}");
        site.plant(seed + 6);
        site.run("up --yes", "").succeeds();
        let data: Value = site.present().iter().map(|it| (it.name, it.text.clone())).collect();
        for (kind, field) in [("Secret", "stringData"), ("ConfigMap", "data")] {
            let metadata = json!({"name": "found"});
            let object =
                json!({"apiVersion": "v1", "kind": kind, "metadata": metadata, field: data});
            site.ns.kubectl_command("apply -f-").stdin(object.to_string()).run().succeeds();
        }
        let import = format!("import --namespace {}", site.ns.name());
        site.run(&import, FORMATS[(seed / 10 % 3) as usize]).succeeds().says("v1/ConfigMap");
    }
}
