//! What can be seen of a stack without its key.

use super::*;

const SECTIONS: &str = r#"
config:
  password: {type: string, secret: true}
  database: {type: object, secret: true}
  token: {type: string, secret: true, env: TOKEN}
  mode: {type: string, default: slow}
outputs:
  url: postgres://shop:${config.password}@db
  host: db
"#;

/// Secrets in every place that a stack can have one.
const RESOURCES: &str = r#"
    random: {type: 'local:Password'}
    note: {type: 'local:File', properties: {path: note.txt, content: '${sha256(config.token)}'}}
    seed: {type: 'local:Command', properties: {create: 'true', env: {A: '${random.result}'}}}
    generated:
      type: kubernetes:v1/Secret
      properties: {stringData: {password: '${config.password}', written: in-the-stack-file}}
    named:
      type: kubernetes:v1/Secret
      properties:
        metadata: {name: named}
        data: {random: '${base64.encode(random.result)}', port: '${base64.encode(string(config.database.port + 1))}'}
    whole:
      type: kubernetes:v1/Secret
      properties: {metadata: {name: whole}, stringData: '${config.database.logins}'}
    settings:
      type: kubernetes:v1/ConfigMap
      properties: {metadata: {name: settings}, data: {mode: '${config.mode}'}}
    api:
      type: kubernetes:apps/v1/Deployment
      properties:
        metadata: {name: api}
        spec:
          selector: {matchLabels: {app: api}}
          template:
            metadata: {labels: {app: api}}
            spec:
              containers:
                - name: api
                  image: api:1
                  env: [{name: URL, value: 'postgres://shop:${config.password}@db'}]
                  envFrom: [{secretRef: {name: '${generated.metadata.name}'}}]
      options: {restartOn: [named, settings]}
    files: {type: 'kubernetes:Manifests', properties: {files: [objects.yaml]}}
    release:
      type: helm:Release
      properties: {chart: ./chart, values: {password: '${config.password}', size: small}}
"#;

fn deployed_with_secrets() -> (Namespace<'static>, Project) {
    let (ns, mut project) = in_namespace();
    project.env("ISOFORM_PASSPHRASE", "only for deploying").env("TOKEN", "planted-token");
    let secret = |name, data| manifest("v1/Secret", name, &format!("stringData: {{{data}}}"));
    let map = |name, data: &str| manifest("v1/ConfigMap", name, &format!("data: {{{data}}}"));
    let objects = [secret("name: filed", "a: in-a-file"), map("name: filed", "colour: red")];
    project.write("objects.yaml", &objects.concat());
    let data = "a: '{{ .Values.password }}', b: '{{ randAlphaNum 20 }}'";
    project.template("secret.yaml", &secret("name: charted", data));
    let data = "size: '{{ .Values.size }}', sum: '{{ sha256sum .Values.password }}'";
    let data = format!("{data}, packed: '{{{{ repeat 20000 \"x\" }}}}'");
    project.template("map.yaml", &map("name: charted", &data));
    project.declare_with(SECTIONS, &[RESOURCES]);
    project.set_secret("password", "planted-password");
    project.set_secret("database", r#"{"port": 5431, "logins": {"a": "planted-login"}}"#);
    project.up().succeeds();
    (ns, project)
}

#[track_caller]
fn without_key(project: &Project, args: &str) -> Output {
    let output = project.command(args).without_env("ISOFORM_PASSPHRASE").without_env("TOKEN").run();
    output.never_says("planted").never_says("redacted0")
}

/// What each step that changes something does, and where.
fn changes(preview: Output) -> Vec<String> {
    let each = |object: &Value, name: &str| {
        let fields = object["changes"].as_array().unwrap().iter().map(|it| text(&it["path"]));
        format!("{} {} {:?}", text(&object["operation"]), object[name], Vec::from_iter(fields))
    };
    let mut found = Vec::new();
    for step in preview.succeeds().events().iter().filter(|event| event["event"] == "step") {
        found.extend((step["operation"] != "same").then(|| each(step, "address")));
        found.extend(step["members"].as_array().unwrap().iter().map(|it| each(it, "name")));
    }
    found
}

#[track_caller]
fn assert_same_plan(project: &Project, count: usize) {
    let with_key = changes(project.isoform("preview --json"));
    assert_eq!(changes(without_key(project, "preview --json")), with_key);
    assert_eq!(with_key.len(), count, "{with_key:#?}");
}

#[test]
fn a_preview_shows_what_it_would_with_the_key() {
    let (ns, project) = deployed_with_secrets();
    let unchanged = without_key(&project, "preview --expect-no-changes").succeeds();
    let unchanged =
        unchanged.says("could not be compared").has_line(&["release", "Secret/charted"]);
    unchanged.never_says("changed in the config").never_says("with the state alone");

    project.edit("api:1", "api:2").edit("size: small", "size: large");
    project.edit_file("objects.yaml", "red", "blue");
    assert_same_plan(&project, 5);
    project.up().succeeds();

    project
        .edit("default: slow", "default: fast")
        .edit("{name: named}", "{name: named, labels: {a: b}}");
    assert_same_plan(&project, 3);
    project.up().succeeds();

    ns.kubectl("delete configmap/charted secret/whole");
    project.edit("  note: {", "  # note: {").edit("written: in", "added: x, written: in");
    assert_same_plan(&project, 6);
}

#[test]
fn a_preview_names_the_secrets_that_changed_and_shows_where_they_go() {
    let (_ns, project) = deployed_with_secrets();
    project.set_secret("password", "planted-anew");
    let preview = without_key(&project, "preview --markdown").succeeds();
    preview.says("secrets that changed in the config").says("password").never_says("database");
    let touched = |preview| -> Vec<_> {
        changes(preview).iter().map(|line| line.split(" [").next().unwrap().to_owned()).collect()
    };
    let with_key = touched(project.isoform("preview --json"));
    assert_eq!(touched(without_key(&project, "preview --json")), with_key);

    project.up().succeeds();
    without_key(&project, "history 2").succeeds().says("changed in the config: `password`");
    without_key(&project, "preview --expect-no-changes").succeeds();
}

#[test]
fn the_state_can_be_looked_at_and_not_changed() {
    let (ns, project) = deployed_with_secrets();
    without_key(&project, "status").succeeds().says("could not be compared");
    ns.patch("configmaps", "charted", "someone", json!({"data": {"size": "huge"}}));
    without_key(&project, "status").exits(3).says("huge");
    without_key(&project, "history").succeeds().says("up");
    without_key(&project, "history 1").succeeds().says("api:1");
    without_key(&project, "output").succeeds().says("[secret]").says("db");
    without_key(&project, "state show release").succeeds();
    without_key(&project, "render").succeeds().says("name: charted").says("image: api:1");
    without_key(&project, "render release").succeeds().says("name: charted");
    without_key(&project, "preview --destroy").succeeds().says("release");

    let refused = ["up --yes", "refresh --yes", "destroy --yes", "output --show-secrets"];
    for command in refused.into_iter().chain([
        "render --show-secrets",
        "state export",
        "state rm note",
        "rollback --yes",
    ]) {
        ns.assert_no_writes(|| without_key(&project, command).fails().says("ISOFORM_PASSPHRASE"));
    }
    without_key(&project, "preview --out a.plan").fails().says("without the key");
    assert!(!project.has("a.plan"));
}

#[test]
fn a_provider_whose_token_is_secret_is_not_called_with_a_stand_in() {
    let cloud = Cloudflare::start();
    let (zone, mut project) = (cloud.add_zone("example.com"), Project::with(cloud.env()));
    let token = cloud.env().into_iter().find(|(name, _)| name.contains("TOKEN")).unwrap();
    let record = |name: &str, address: &str| {
        let properties =
            format!("zone_id: '{zone}', name: {name}.example.com, type: A, content: {address}");
        resource(name, "cloudflare:DnsRecord", &properties)
    };
    let sections = "config: {token: {type: string, secret: true}}\n\
                    providers: {cloudflare: {config: {token: '${config.token}'}}}";
    project.env("ISOFORM_PASSPHRASE", "only for deploying").env(token.0, "");
    let [www, shop, old] = ["www", "shop", "old"].map(|name| record(name, "192.0.2.1"));
    project.declare_with(sections, &[&www, &shop, &old]).set_secret("token", &token.1);
    project.up().succeeds();

    project.declare_with(sections, &[&www, &record("shop", "192.0.2.2")]);
    assert_same_plan(&project, 2);
    without_key(&project, "preview").succeeds().says("with the state alone").never_says("401");
    without_key(&project, "status").fails().says("without the stack's key");
    let given = format!("preview --config token={}", token.1);
    without_key(&project, &given).succeeds().never_says("with the state alone");
}

#[test]
fn another_teams_plain_outputs_take_no_key_and_their_secrets_are_never_deployed() {
    let (mut theirs, mut ours) = (Project::new(), Project::new());
    theirs.env("ISOFORM_PASSPHRASE", "theirs");
    theirs
        .stack("name: base\noutputs: {host: db, login: \"${secret({'pin': 4711})}\"}")
        .up()
        .succeeds();
    let backend = theirs.dir().join(".isoform");
    let lookup = resource("base", "isoform:Stack", &format!("project: base, backend: {backend:?}"));
    let note = resource("note", "local:File", "path: note.txt, content: \"${base.outputs.host}\"");
    ours.env("ISOFORM_PASSPHRASE", "ours").declare_with(&format!("lookups:\n  {lookup}"), &[&note]);
    ours.up().succeeds();
    assert_eq!(ours.read("note.txt"), "db");

    let file = ours.read("Isoform.yaml");
    for secret in
        ["login", "login.pin > 0 ? 'a' : 'b'", "login.?pin.orValue(0)", "json.encode(base.outputs)"]
    {
        let expression =
            if secret.contains("base") { secret.into() } else { format!("base.outputs.{secret}") };
        ours.write_bytes(
            "Isoform.yaml",
            file.replace("${base.outputs.host}", &format!("is ${{{expression}}}")),
        );
        ours.up().fails().says("secret output of another stack");
    }
    assert_eq!(ours.read("note.txt"), "db");

    ours.write_bytes("Isoform.yaml", file.replace("project: base", "project: base, name: live"));
    ours.preview().fails().says("stack `live` of project `base`").says(backend.to_str().unwrap());
}

#[test]
fn a_changed_setting_is_followed_into_secrets_and_restarts() {
    let (ns, mut project) = in_namespace();
    let sections = "
config:
  password: {type: string, secret: true, default: planted-default}
  host: {type: string, default: db1}
  round: {type: integer, default: 1}
  regions: {type: array, default: [eu, us]}
variables: {stamp: 'r${config.round}', url: 'postgres://shop:${config.password}@${config.host}'}
outputs: {host: '${config.host}'}";
    let each = "each: {type: 'kubernetes:v1/ConfigMap', forEach: '${config.regions}', \
                properties: {metadata: {name: 'in-${each.key}'}, data: {a: b}}}\n";
    let optional = "optional: {type: 'local:RandomId', when: '${config.password != null}'}\n";
    let login = object("login", "v1/Secret", "stringData: {URL: '${vars.url}'}", "");
    let id = |name, watched| {
        resource_with(name, "local:RandomId", "", &format!("replaceOn: [{watched}]"))
    };
    let ids = [id("byValue", "vars.stamp"), id("byGroup", "each"), id("byFiles", "app")].concat();
    let objects = [("v1/Secret", "stringData: {a: b}"), ("v1/ConfigMap", "data: {colour: red}")];
    project
        .write("app.yaml", &objects.map(|(kind, body)| manifest(kind, "name: app", body)).concat());
    project.declare_with(sections, &[each, optional, &login, &manifests("app.yaml", ""), &ids]);
    project.env("ISOFORM_PASSPHRASE", "only for deploying").set_secret("password", "planted-one");
    project.up().succeeds();
    assert_same_plan(&project, 0);

    let check = |count| {
        assert_same_plan(&project, count);
        project.up().succeeds();
    };
    project.edit("db1", "db2");
    check(1);
    project.edit("default: 1", "default: 2");
    check(1);
    project.edit("[eu, us]", "[eu]");
    check(2);
    project.edit_file("app.yaml", "red", "blue");
    check(3);
    ns.kubectl("delete configmap in-eu");
    assert_eq!(changes(without_key(&project, "preview --json")).len(), 2);
    project.up().succeeds();
    project.isoform("config rm password").succeeds();
    without_key(&project, "preview").succeeds().says("changed in the config: `password`");
    check(1);
}
