//! Secret values reach the cluster and nothing else.

use super::*;

/// pulumi-kubernetes#2507
#[test]
fn string_data_is_stable_and_never_printed() {
    let data = "stringData: {user: planted-user, password: planted-password}";
    let (ns, project) = declared(&[&object("login", "v1/Secret", data, "")]);
    let mut printed = project.up().succeeds().text;
    let uid = ns.uid("secrets", "login");
    ns.assert_no_writes(|| project.up().succeeds());

    printed +=
        &project.edit(", password: planted-password", "").up().succeeds().says("password").text;
    let secret = ns.get("secrets", "login");
    assert_eq!(secret["data"], json!({"user": BASE64_STANDARD.encode("planted-user")}));
    assert_eq!(ns.uid("secrets", "login"), uid);
    assert!(!secret["metadata"].to_string().contains("planted"));

    printed += &project.destroy().succeeds().text;
    for value in ["planted-user", "planted-password"] {
        assert!(!printed.contains(value) && !printed.contains(&BASE64_STANDARD.encode(value)));
    }
}

#[test]
fn a_secret_setting_appears_in_no_output_and_no_file() {
    let sections = "
        config:
          token: {type: string, secret: true}
        outputs:
          header: Bearer ${config.token}
        ";
    let login = resource("login", "kubernetes:v1/Secret", "stringData: {token: '${config.token}'}");
    let api = deployment("api", "image: shop/api:v1, args: ['--token=${config.token}']", "");
    let (ns, project) = declared_with(sections, &[&login, &api]);
    let values = ["planted-first-token", "planted-second-token"];
    let forms: Vec<_> =
        values.iter().flat_map(|v| [v.to_string(), BASE64_STANDARD.encode(v)]).collect();
    let run = |args: &str| {
        let output = project.isoform(args).succeeds();
        for form in &forms {
            assert!(!output.has(form), "{form} was printed");
            project.assert_not_stored(form);
        }
    };

    for value in values {
        project.set_secret("token", value);
        run("preview");
        run("preview --json");
        run("up --yes --trace");
        assert_eq!(only(&ns, "secrets")["data"]["token"], BASE64_STANDARD.encode(value));
        assert_eq!(container(&ns, "deployments", "api")["args"][0], format!("--token={value}"));
    }
    run("refresh --yes");
    run("output");
    run("render api");
    run("destroy --yes");
}

#[test]
fn a_secret_that_the_cluster_echoes_in_an_error_is_masked() {
    let (_ns, mut project) = in_namespace();
    project.env("TOKEN", "planted token, which is no label");
    let properties = "metadata: {labels: {t: '${env.TOKEN}'}}";
    project.declare(&[&resource("a", "kubernetes:v1/ConfigMap", properties)]);
    project.up().says("metadata.labels").never_says("planted token").does_not_succeed();
}
