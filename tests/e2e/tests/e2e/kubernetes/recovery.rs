//! A run that was cut short is finished by the next one.

use isoform_e2e::{Behaviour, Namespace, Signal};

use super::fixtures::*;

/// terraform#14487
#[test]
fn a_kill_among_fifty_generated_names_leaves_exactly_fifty() {
    let ns = Namespace::new("kill");
    let project = ns.project();
    // In five chains, so that some are in flight and some not begun when the kill comes.
    let resource = |n: usize| {
        let after = n.checked_sub(5).map(|before| format!("c{before}")).unwrap_or_default();
        format!(
            "c{n}: {{type: kubernetes:v1/ConfigMap, properties: {{data: {{id: c{n}}}}}, options: {{dependsOn: [{after}]}}}}"
        )
    };
    let mut resources: Vec<_> = (0..50).map(resource).collect();
    // The run cannot end before the kill, however fast the machine is.
    resources.push(deployment("slow", "image: slow:v1", ""));
    ns.behave("slow", Behaviour::Starting);
    project.stack(&stack(&resources.iter().map(String::as_str).collect::<Vec<_>>()));

    let mut up = project.command(&["up", "--yes"]).spawn();
    up.until("some to exist", |_| ns.list("configmaps").len() >= 10);
    up.kill();

    ns.behave("slow", Behaviour::Healthy);
    project.up().succeeds();
    assert_eq!(ns.list("configmaps").len(), 50);
    project.assert_no_changes();
    project.destroy().succeeds();
    assert!(ns.list("configmaps").is_empty() && ns.list("deployments").is_empty());
}

#[test]
fn a_rollout_that_was_cut_short_is_awaited_again() {
    for signal in [Signal::KILL, Signal::INT] {
        let ns = Namespace::new("cut-short");
        let project = ns.project();
        project.stack(&stack(&[
            &deployment("api", "image: shop/api:v1", "timeout: 1h"),
            &config_map("after", "a: b", "dependsOn: [api]"),
        ]));
        ns.behave("shop/api", Behaviour::Starting);
        let mut up = project.command(&["up", "--yes"]).spawn();
        up.until("a pod", |_| !ns.list("pods").is_empty());
        up.signal(signal);
        assert!(!up.wait().status.success());
        let uid = ns.uid("deployments", "api");

        ns.behave("shop/api", Behaviour::Crash);
        project.up().fails().says("CrashLoopBackOff");
        assert!(ns.list("configmaps").is_empty());
        project.edit("shop/api:v1", "shop/mended:v1").up().succeeds();
        assert_eq!(ns.uid("deployments", "api"), uid);
    }
}

#[test]
fn a_second_run_is_locked_out_while_the_first_goes_on() {
    let ns = Namespace::new("lock");
    let project = ns.project();
    project.stack(&stack(&[&deployment("api", "image: shop/api:v1", "")]));
    ns.behave("shop/api", Behaviour::Starting);
    let mut first = project.command(&["up", "--yes"]).spawn();
    first.until_it_says("ContainerCreating");

    ns.assert_no_writes(|| project.destroy().fails().says("lock"));
    ns.behave("shop/api", Behaviour::Healthy);
    first.wait().succeeds();
}
