//! A mistake in the stack file is shown in its place, before anything is written.

use super::*;

/// Asserts that the output points at the line of the stack file that holds each text, and shows it.
#[track_caller]
fn points_at(mut output: Output, project: &Project, texts: &[&str]) -> Output {
    let file = project.read("Isoform.yaml");
    for text in texts {
        let line = 1 + file.lines().position(|line| line.contains(text)).unwrap();
        output = output.says(&format!("Isoform.yaml:{line}:")).says(text);
    }
    output
}

/// Asserts that `validate` refuses these resources, and points at each of the `mistakes`.
#[track_caller]
fn invalid(resources: &[&str], mistakes: &[&str]) -> Output {
    let project = Project::new();
    points_at(project.declare(resources).isoform("validate").exits(2), &project, mistakes)
}

/// Validates a stack whose one resource has this line among its data.
fn with_data_line(line: &str) -> Output {
    let resource = "settings:\n  type: kubernetes:v1/ConfigMap\n  properties:\n    data:\n      ";
    invalid(&[&format!("{resource}{line}")], &[line])
}

#[test]
fn all_mistakes_come_in_one_pass_with_a_likely_fix_and_no_write() {
    let (ns, project) = in_namespace();
    project.stack(
        "
        name: shop
        config:
          replicas: {type: integer, default: many}
        resources:
          fine:
            type: kubernetes:v1/ConfigMap
          settings:
            type: kubernetes:v1/ConfigMap
            propertes: {}
          user:
            type: kubernetes:v1/ConfigMap
            properties:
              data:
                a: ${setings.metadata.name}
                b: ${1 +}
                c: ${config.replica}
            options:
              dependsOn: [fien]
              timeout: soon
        ",
    );
    let mistakes = ["many", "propertes", "setings", "${1 +}", "config.replica}", "fien", "soon"];
    for command in ["validate", "preview", "up --yes"] {
        let output = points_at(project.isoform(command).exits(2), &project, &mistakes);
        output.says("`properties`").says("`settings`").says("`fine`");
    }
    assert!(ns.requests().iter().all(|request| !request.is_write()));
}

#[test]
fn a_duplicate_key() {
    let (first, again) = ("a: {type: kubernetes:v1/ConfigMap}", "a: {type: kubernetes:v1/Secret}");
    let misspelt = "b: {type: kubernetes:v1/Secret, option: {}}";
    invalid(&[first, again, misspelt], &[again, "option: {}"]).says("duplicate");
}

#[test]
fn a_cycle_names_its_members() {
    let hen = config_map("hen", r#"from: "${egg.metadata.uid}""#, "");
    let egg = config_map("egg", "a: b", "dependsOn: [hen]");
    invalid(&[&hen, &egg], &[]).says("hen -> egg -> hen").says("Isoform.yaml:");
}

cases! {
    an_unquoted_conditional => with_data_line("mode: ${true ? 'a' : 'b'}").says("quote"),
    an_expression_inside_braces => with_data_line("{name: ${stack.name}}").says("quote"),
    a_shell_variable => with_data_line("script: cd ${HOME}").says("$${HOME}"),
}

#[test]
fn a_name_that_is_no_identifier() {
    let user = config_map("user", r#"a: "${my-api.metadata.name}""#, "");
    invalid(&["my-api: {type: kubernetes:v1/ConfigMap}", &user], &[]).says("resources['my-api']");
}

#[test]
fn an_unknown_provider_or_kind() {
    let (ns, project) = declared(&["a: {type: kubernets:v1/ConfigMap}"]);
    points_at(project.up().exits(2), &project, &["kubernets"]).says("`kubernetes`");

    project.declare(&[&config_map("fine", "a: b", ""), "a: {type: kubernetes:apps/v1/Deploymnet}"]);
    let up = || project.up().does_not_succeed();
    ns.assert_no_writes(|| points_at(up(), &project, &["Deploymnet"]).says("Deployment"));
}

#[test]
fn a_field_that_the_cluster_rejects_points_to_its_line() {
    let (ns, project) = in_namespace();
    for (good, bad) in [
        ("replicas: 1", "replicas: -1"),
        ("replicas: 1", "replicas: several"),
        ("replicas: 1", "replikas: 1"),
        ("image: shop/api:v1", "image: shop/api:v1, ports: [{containerPort: 99999}]"),
        ("image: shop/api:v1", "image: shop/api:v1, imagePulPolicy: Always"),
    ] {
        let api = deployment("api", "image: shop/api:v1", "");
        project.declare(&[&config_map("fine", "a: b", ""), &api]).edit(good, bad);
        ns.assert_no_writes(|| points_at(project.up(), &project, &[bad]).does_not_succeed());
    }
}

#[test]
fn a_setting_that_is_missing_or_of_the_wrong_type() {
    let user = config_map("a", "count: '${config.replicas} pods'", "");
    let (ns, project) = declared_with("config: {replicas: {type: integer}}", &[&user]);
    ns.assert_no_writes(|| {
        project.up().exits(2).says("config set replicas");
        project.isoform("up --yes --config replicas=few").exits(2).says("replicas").says("integer");
    });
}

#[test]
fn a_stack_file_that_was_emptied_or_cut_off_deletes_nothing() {
    let (ns, project) = deployed(&[&config_map("settings", "a: b", "")]);
    for text in ["", "name: shop\nresources:\n  settings: {type: "] {
        project.write_bytes("Isoform.yaml", text);
        ns.assert_no_writes(|| project.up().exits(2).says("Isoform.yaml"));
    }
}
