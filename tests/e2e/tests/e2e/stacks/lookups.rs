//! Reading another stack's outputs.

use super::*;

/// A project `base` whose stack `dev` is up.
fn base(backend: Option<&Path>) -> Project {
    let mut project = Project::new();
    project.env("ISOFORM_PASSPHRASE", "shared by the team");
    if let Some(backend) = backend {
        project.env("ISOFORM_BACKEND", backend);
    }
    project.stack("name: base\nconfig: {password: {type: string, secret: true}}");
    project.append("outputs: {host: db.internal, password: '${config.password}'}");
    project.isoform("config set password planted-password").succeeds();
    project.up().succeeds();
    project
}

#[test]
fn outputs_of_another_project_arrive_and_secrets_stay_secret() {
    let (base, (ns, mut project)) = (base(None), in_namespace());
    project.env("ISOFORM_PASSPHRASE", "shared by the team");
    let backend = base.dir().join(".isoform");
    let sections = format!(
        "lookups:\n  base: {{type: 'isoform:Stack', properties: {{project: base, backend: {backend:?}}}}}\n\
         outputs: {{password: '${{base.outputs.password}}'}}"
    );
    let data = config_map("data", "a: '${base.outputs.password}@${base.outputs.host}'", "");
    project.declare_with(&sections, &[&data]).converge().never_says("planted");

    assert_eq!(a_of(&ns, "data"), "planted-password@db.internal");
    assert_eq!(project.output("password"), "[secret]");
    project.assert_not_stored("planted");
}

#[test]
fn a_stack_that_is_missing_is_an_error_unless_the_lookup_is_optional() {
    let mut project = Project::new();
    let backend = project.home().join("state");
    let _base = base(Some(&backend));
    project.env("ISOFORM_PASSPHRASE", "shared by the team").env("ISOFORM_BACKEND", backend);
    project.stack(
        "
        name: shop
        lookups:
          base: {type: 'isoform:Stack', properties: {project: base, name: staging}, optional: false}
        outputs: {host: \"${base == null ? 'none' : base.outputs.host}\"}
        ",
    );
    project.up().fails().says("base");
    project.edit("optional: false", "optional: true").up().succeeds();
    assert_eq!(project.output("host"), "none");
    project.edit("staging", "dev").up().succeeds();
    assert_eq!(project.output("host"), "db.internal");
}
