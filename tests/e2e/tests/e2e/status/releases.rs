//! Helm releases: their revisions, hooks and members.

use super::*;

fn installed() -> Setup {
    let values = "chart: ./chart, values: {image: 'web:v1', hook: 'db:v1', color: red}";
    let (ns, project) = declared(&[&resource("app", "helm:Release", values)]);
    let pod = "{restartPolicy: Never, containers: [{name: a, image: '{{ .Values.hook }}' } ] }";
    let hook = manifest(
        "batch/v1/Job",
        "name: migrate, annotations: {helm.sh/hook: pre-upgrade} ",
        &format!("spec: {{backoffLimit: 0, template: {{spec: {pod} }} }}"),
    );
    let objects = web_and_settings("{{ .Values.image }}", "{{ .Values.color }}");
    project.template("objects.yaml", &objects).template("hook.yaml", &hook).up().succeeds();
    (ns, project)
}

#[test]
fn a_failed_revision_is_traced_to_its_hook_or_its_member_without_the_chart() {
    let (_ns, project) = installed();
    project.isoform("status").succeeds().says("= app (helm:Release) is ready");

    project.edit("db:v1", "db:sim-crash").up().fails();
    let output = project.isoform("status").fails().says("revision 2 failed");
    let output = output.says("hook Job/migrate: BackoffLimitExceeded").says(CRASH_LOG);
    output.says("revision 1 was the last to succeed").says("2 members are ready");

    project.edit("db:sim-crash", "db:v1").edit("web:v1", "web:sim-crash").up().fails();
    project.remove("chart");
    project.remove("Isoform.yaml");
    let output = project.isoform("status").fails().says("revision 3 failed");
    output.says("! Deployment/web is unhealthy").says(CRASH_LOG).never_says("hook");
}

#[test]
fn what_helm_itself_did_to_a_release_shows() {
    let Some(helm) = tools::HELM.require() else { return };
    let (ns, project) = installed();
    let helm = |values| {
        project.program(&helm, &format!("upgrade app ./chart --reuse-values --set={values}")).run()
    };
    helm("color=blue").succeeds();
    let output =
        project.isoform("status").exits(3).says("revision 2 was last written by another tool");
    output.says(r#"data.color: "red" -> "blue" by helm"#);

    helm("hook=db:sim-crash").fails();
    project.isoform("status").fails().says("hook Job/migrate").says(CRASH_LOG);

    ns.kubectl("label secret sh.helm.release.v1.app.v3 status=pending-upgrade --overwrite");
    project.isoform("status").fails().says("revision 3 is pending-upgrade");
}

#[test]
fn an_account_that_may_read_no_secret_event_or_log_learns_the_rest() {
    let (ns, mut project) = installed();
    let user = ns.cluster().service_account(ns.name(), "viewer").unwrap();
    let readable = "--resource=configmaps,pods,deployments.apps,replicasets.apps";
    ns.kubectl(&format!("create role viewer --verb=get,list {readable}"));
    ns.kubectl(&format!("create rolebinding viewer --role=viewer --user={}", user.name));
    until_kubectl_can(&ns, &format!("auth can-i list pods --as {}", user.name));
    project.use_kubeconfig(&user.kubeconfig(ns.name()));
    let output = project.isoform("status").fails().says("app (helm:Release) cannot be read");
    output.says("403 Forbidden").says("2 members are ready");

    ns.behave("web:v1", Behaviour::Crash);
    let output = status_once_it_says(&project, &["! Deployment/web", "CrashLoopBackOff"]);
    output.fails().never_says("warning events").never_says(CRASH_LOG);
}

#[test]
fn a_job_that_has_expired_is_not_missed_after_an_upgrade_by_helm() {
    let Some(helm) = tools::HELM.require() else { return };
    let (ns, project) = declared(&[&resource("app", "helm:Release", "chart: ./chart")]);
    let pod = "{spec: {restartPolicy: Never, containers: [{name: a, image: 'db:v1'} ] } }";
    let spec = format!("spec: {{ttlSecondsAfterFinished: 1, template: {pod} }}");
    project.template("job.yaml", &manifest("batch/v1/Job", "name: seed", &spec)).up().succeeds();
    project.program(&helm, "upgrade app ./chart").run().succeeds();
    eventually("its removal", || !ns.has("jobs", "seed"));
    project.isoform("status").succeeds().says("revision 2 was last written by another tool");
}
