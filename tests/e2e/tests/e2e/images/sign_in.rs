//! A registry with a password.

use isoform_e2e::{Project, Registry};
use serde_json::json;

use super::fixtures::*;

#[test]
fn explicit_credentials_serve_the_builder_too_and_are_left_nowhere() {
    let Some(registry) = Registry::with_password() else { return };
    let Some(mut project) = with_buildah(Project::new()) else { return };
    let sections = format!(
        "
        config: {{token: {{type: string, secret: true, env: TOKEN}}}}
        providers:
          oci: {{config: {{registry: '{}', username: {}, password: '${{config.token}}'}}}}
        ",
        registry.host(),
        Registry::USER
    );
    declare(&project, &image(&registry, "tag: latest"), &sections);

    project.env("TOKEN", "not-the-password");
    project.up().fails().says("refused the sign-in of `tester`").never_says("will be built");
    assert_eq!(runs(&project), [""; 0]);

    project.env("TOKEN", Registry::PASSWORD);
    project.up().succeeds().never_says(Registry::PASSWORD);
    assert!(tagged(&registry, "shop/api", "latest").is_some());
    let encoded = registry.docker_config()["auths"][registry.host()]["auth"].take();
    for form in [Registry::PASSWORD, encoded.as_str().unwrap()] {
        assert_eq!(project.files_with(form), Vec::<std::path::PathBuf>::new());
    }
}

#[test]
fn dockers_config_and_helpers_sign_in_and_401_never_means_missing() {
    let Some(registry) = Registry::with_password() else { return };
    let Some(project) = with_buildah(Project::new()) else { return };
    declare_image(&project, &registry, "");
    let config = project.home().join(".docker/config.json");
    project.up().fails().says("docker login").says(registry.host()).never_says("will be built");

    project.write(&config, &registry.docker_config().to_string());
    project.up().succeeds();

    project.write(&config, "{}");
    project.refresh().fails().says("401").never_says("no longer exists");

    let login = json!({"Username": Registry::USER, "Secret": Registry::PASSWORD});
    project.script(project.home().join("bin/docker-credential-test"), &format!("echo '{login}'"));
    project.write(&config, &json!({"credHelpers": {registry.host(): "test"}}).to_string());
    project.assert_no_changes();
    assert_eq!(builds(&project), 1);
}
