//! A registry with a password.

use super::*;

#[test]
fn explicit_credentials_serve_the_builder_too_and_are_left_nowhere() {
    let Some(registry) = Registry::with_password() else { return };
    let Some(mut project) = with_buildah(Project::new()) else { return };
    let (host, user) = (registry.host(), Registry::USER);
    let config = json!({"registry": host, "username": user, "password": "${config.token}"});
    project.declare(&[&image(&registry, "tag: latest")]);
    project.append("config: {token: {type: string, secret: true, env: TOKEN}}");
    project.append(&format!("providers: {{oci: {{config: {config}}}}}"));

    project.env("TOKEN", "not-the-password");
    project.up().fails().says("refused the sign-in of `tester`").never_says("will be built");
    assert_eq!(runs(&project), [""; 0]);

    project.env("TOKEN", Registry::PASSWORD);
    project.up().succeeds().never_says(Registry::PASSWORD);
    assert!(tagged(&registry, "shop/api", "latest").is_some());
    let encoded = registry.docker_config()["auths"][registry.host()]["auth"].take();
    project.assert_not_stored(Registry::PASSWORD);
    project.assert_not_stored(text(&encoded));
}

#[test]
fn dockers_config_and_helpers_sign_in_and_401_never_means_missing() {
    let Some(registry) = Registry::with_password() else { return };
    let Some(project) = with_buildah(Project::new()) else { return };
    declare_image(&project, &registry, "");
    project.up().fails().says("docker login").says(registry.host()).never_says("will be built");

    docker_config(&project, registry.docker_config());
    project.up().succeeds();

    docker_config(&project, json!({}));
    project.refresh().fails().says("401").never_says("no longer exists");

    let login = json!({"Username": Registry::USER, "Secret": Registry::PASSWORD});
    project.script(project.home().join("bin/docker-credential-test"), &format!("echo '{login}'"));
    docker_config(&project, json!({"credHelpers": {registry.host(): "test"}}));
    project.assert_no_changes();
    assert_eq!(builds(&project), 1);
}
