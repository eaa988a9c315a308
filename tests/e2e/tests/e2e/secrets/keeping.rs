//! The places other than values in which a secret could be kept or shown.

use super::*;

const CONFIG: &str = "config: {pin: {type: string, env: PIN}}";

#[test]
fn a_value_that_becomes_secret_leaves_the_whole_history() {
    let project = Project::with([("PIN", "planted-pin".into())]);
    let first = resource("first", "local:RandomId", "keepers: 'pin=${config.pin}'");
    let file = resource("file", "local:File", "path: pin, content: '${config.pin}', mode: '0600'");
    project.declare_with(CONFIG, &[&first, &file]);
    project.append("outputs: {digest: '${file.sha256}', loud: '${config.pin.upperAscii()}'}");
    project.up().succeeds();
    let digest = project.output("digest");
    project.edit("first: {", "#").up().succeeds();
    assert!(project.files_with("planted-pin").len() > 2);

    project.edit("type: string", "secret: true").up().succeeds();
    assert_eq!(project.files_with("planted-pin"), [project.dir().join("pin")]);
    project.assert_not_stored("PLANTED-PIN");
    project.assert_not_stored(&digest);
    project.isoform("history --restore 1 --yes").succeeds();
    project.isoform("state show first --show-secrets").says("pin=planted-pin");
}

#[test]
fn what_a_chart_made_of_a_value_becomes_secret_with_it() {
    let (_ns, mut project) = in_namespace();
    let data = "data: {a: {{ upper .Values.pin }}}";
    project.template("settings.yaml", &manifest("v1/ConfigMap", "name: app", data));
    let app = resource("app", "helm:Release", "chart: ./chart, values: {pin: '${config.pin}'}");
    project.env("PIN", "planted-pin").declare_with(CONFIG, &[&app]);
    project.up().succeeds();
    assert!(!project.files_with("PLANTED-PIN").is_empty());
    project.edit("type: string", "secret: true").up().succeeds().never_says("PLANTED-PIN");
    project.assert_not_stored("PLANTED-PIN");
}

#[test]
fn a_lookup_hides_even_a_tiny_secret_but_no_name_that_a_secret_repeats() {
    let settings = config_map("settings", r#"pin: "${secret('42')}", size: '42'"#, "");
    let login = resource("login", "kubernetes:v1/Secret", "stringData: {user: shop-settings}");
    let live = resource("live", "kubernetes:v1/ConfigMap", "name: '${settings.metadata.name}'");
    let (_ns, project) = declared(&[&settings.replace("name: ", "name: shop-"), &login]);
    project.append(&format!("lookups:\n  {live}"));
    project.append("outputs: {data: '${live.data}', name: '${live.metadata.name}'}");
    project.up().succeeds();
    assert_eq!(project.output("data"), r#"{"pin":"[secret]","size":"42"}"#);
    assert_eq!(project.output("name"), "shop-settings");
}

#[test]
fn a_plain_value_does_not_become_secret_at_its_source_when_a_secret_holds_it() {
    let (ns, project) = in_namespace();
    ns.kubectl("create configmap shared --from-literal=host=db-7.example.com");
    let shared = resource("shared", "kubernetes:v1/ConfigMap", "name: shared");
    let login = resource("login", "kubernetes:v1/Secret", "stringData: '${shared.data}'");
    project.declare_with(&format!("lookups:\n  {shared}"), &[&login]);
    project.append("outputs: {host: '${shared.data.host}'}");
    for _ in 0..2 {
        project.up().succeeds();
        assert_eq!(project.output("host"), "db-7.example.com");
    }
}

#[test]
fn an_error_does_not_quote_a_secret_that_the_file_spells_out() {
    let secret = |value| {
        format!("type: kubernetes:v1/Secret\n    properties:\n      data:\n        a: {value}")
    };
    let declarations = [
        secret("planted-5208"),
        secret("planted: 5208"),
        secret("!planted"),
        secret("00005208e0"),
        "{type: 'local:Command', properties: {creat: x, env: {DB_PASSWORD: planted}}}".into(),
        "{type: 'acme:Thing', properties: {pin: planted, size: '${nothing}'}}".into(),
    ];
    let project = Project::new();
    let thing = json!({"inputs": {"properties": {"pin": {"format": "password"}}}});
    project.write_provider("1", json!({"resources": {"Thing": thing}}));
    let header = "name: shop\nproviders: {acme: {source: ./acme.wasm}}";
    project.stack(header).add_provider("./acme.wasm");
    for declaration in declarations {
        project.stack(&format!("{header}\nresources:\n  it:\n    {declaration}"));
        let said = project.isoform("validate").exits(2).says("Isoform.yaml:").says("[secret]");
        said.never_says("planted").never_says("5208");
    }
}

#[test]
fn expressions_and_components_cannot_read_the_key_or_the_state() {
    let mut project = Project::new();
    project.write_bytes("../note", "open");
    let reading =
        |path: &str| format!("name: shop\nroot: ..\noutputs: {{it: \"${{file('{path}')}}\"}}");
    project.env("ISOFORM_BACKEND", "./kept").stack(&reading("../note")).up().succeeds();
    let key = "../home/.config/isoform/key";
    std::os::unix::fs::symlink(key, project.dir().join("link")).unwrap();
    for path in [key, "link", "kept/shop/dev/lock", "Isoform.yaml"] {
        project.stack(&reading(path)).preview().exits(2).says("closed to a stack");
    }
    project.stack(&format!("name: shop\nroot: ..\nresources: {{it: {{type: {key}}}}}"));
    project.preview().exits(2).says("closed to a stack").never_says(project.read(key).trim());
}

#[test]
fn what_a_command_would_have_printed_stays_secret_when_it_is_given_as_an_id() {
    let project = Project::with([("TOKEN", "any-token".into())]);
    let properties = "create: 'touch started; sleep 600', env: {T: '${env.TOKEN}'}";
    let command = resource("it", "local:Command", properties);
    project.declare_with("outputs: {printed: '${it.stdout}'}", &[&command]);
    project.up_until("the command", || project.has("started")).kill();
    let settle = ["state", "settle", "it", "--id", "planted-id", "--trace"];
    project.isoform(&settle).succeeds().never_says("planted-id");
    project.up().succeeds().never_says("planted-id");
    project.isoform("output printed --show-secrets").succeeds().says("planted-id");

    project.isoform("state rm it").succeeds();
    project.edit("it: {", "it: {options: {import: planted-id}, ");
    project.up().succeeds().never_says("planted-id");
    assert_eq!(project.files_with("planted-id"), [project.dir().join("Isoform.yaml")]);
}

#[test]
fn what_a_command_printed_is_masked_in_the_plan_that_makes_its_input_secret() {
    let project = Project::with([("PIN", "planted-pin".into())]);
    let properties = "create: 'echo $PIN | tr a-z A-Z', env: {PIN: '${config.pin}'}, triggers: 1";
    project.declare_with(CONFIG, &[&resource("loud", "local:Command", properties)]);
    project.append("outputs: {loud: '${loud.stdout}'}").up().succeeds().says("PLANTED-PIN");
    project.edit("type: string", "secret: true").edit("triggers: 1", "triggers: 2");
    project.up().succeeds().never_says("PLANTED-PIN");
}

#[test]
fn an_import_follows_secrets_into_what_a_chart_made_of_them_and_into_other_objects() {
    let Some(helm) = tools::HELM.require() else { return };
    let (ns, project) = in_namespace();
    let source = ns.project();
    let derived = |name, value| {
        let made = format!("loud: {{{{ upper {value} }}}}, sum: x{{{{ sha256sum {value} }}}}");
        let data = format!("data: {{plain: shown, {made} }}");
        manifest("v1/ConfigMap", &format!("name: {name}"), &data)
    };
    source.write("Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}");
    source.write("templates/own.yaml", &derived("own", "(trunc 9 .Values.global.password)"));
    source.write("charts/sub/Chart.yaml", "{apiVersion: v2, name: sub, version: 1.0.0}");
    source.write("charts/sub/templates/sub.yaml", &derived("sub", ".Values.global.password"));
    let install = ["install", "app", ".", "--set=global.password=planted-pin-1"];
    source.program(helm, &install).quiet().run().succeeds();
    project.stack("name: shop").isoform("import helm:Release app app").succeeds();
    project.assert_not_stored("PLANTED");
    for name in ["own", "sub"] {
        let sum = ns.data(name)["sum"].take();
        project.assert_not_stored(sum.as_str().unwrap());
    }
    project.isoform("state show app").succeeds().says("plain: \"shown\"");

    let literals = "--from-literal=password=planted-pin-2 --from-literal=host=postgres-1";
    ns.kubectl(&format!("create secret generic login {literals}"));
    let url = "--from-literal=url=pg://shop:planted-pin-2@postgres-1";
    ns.kubectl(&format!("create configmap postgres-1 {url} --from-literal=to=postgres-1"));
    let imported = project.isoform(&["import", "--namespace", ns.name()]);
    imported.succeeds().never_says("planted-pin-2").says("to: postgres-1");
    project.assert_not_stored("planted-pin-2");
}
