//! A `wait` rule says what ready means.

use super::*;

#[test]
fn a_rule_that_timed_out_is_unhealthy_until_it_holds() {
    let rule = r#"wait: "${self.data.answer == 'granted'}", timeout: 1s"#;
    let (ns, project) = declared(&[&config_map("request", "a: b", rule)]);
    project.up().fails();
    project.remove("Isoform.yaml");
    project.isoform("status").fails().says("'granted'").says("does not hold");
    ns.patch("configmaps", "request", "operator", json!({"data": {"answer": "granted"}}));
    project.isoform("status").succeeds();
}

#[test]
fn a_rule_excuses_what_it_is_about_and_nothing_else() {
    let seen = |object| format!("wait: '${{{object}.status.observedGeneration > 0}}'");
    let (ns, project) = declared(&[
        &deployment("api", "image: 'api:sim-unready'", &seen("self")),
        &manifests("app.yaml", &seen(r#"self.objects["Deployment/web"]"#)),
    ]);
    let spec = workload_spec("side", "name: side, image: 'side:v1'");
    let side = manifest("apps/v1/Deployment", "name: side", &format!("spec: {{ {spec} }}"));
    project.write("app.yaml", &(web_and_settings("web:sim-unready", "red") + &side));
    project.up().succeeds();
    status_once_it_says(&project, &["Status: 2 ready."]).succeeds().says("rule holds, although");

    ns.behave("side:v1", Behaviour::Crash);
    status_once_it_says(&project, &["! Deployment/side", "= Deployment/web"]).fails();
    ns.kubectl("label deployment/api isoform/owner=other --overwrite");
    project.isoform("status api").fails().says("belongs to another stack");
}
