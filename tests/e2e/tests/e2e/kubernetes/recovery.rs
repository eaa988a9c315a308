//! A run that was cut short is finished by the next one.

use super::*;

/// terraform#14487
#[test]
fn a_kill_among_fifty_generated_names_leaves_exactly_fifty() {
    // In five chains, so that some are in flight and some not begun when the kill comes.
    let link = |n: usize| {
        let after = n.checked_sub(5).map(|before| format!("c{before}")).unwrap_or_default();
        let (data, options) = (format!("data: {{id: c{n}}}"), format!("dependsOn: [{after}]"));
        resource_with(&format!("c{n}"), "kubernetes:v1/ConfigMap", &data, &options)
    };
    // The run cannot end before the kill, however fast the machine is.
    let slow = deployment("slow", "image: slow:v1", "");
    let (ns, project) = declared(&[&(0..50).map(link).collect::<String>(), &slow]);
    ns.behave("slow", Behaviour::Starting);

    project.up_until("some to exist", || ns.list("configmaps").len() >= 10).kill();

    ns.behave("slow", Behaviour::Healthy);
    project.converge();
    assert_eq!(ns.list("configmaps").len(), 50);
    assert_destroy_removes(&ns, &project, "configmaps deployments");
}

#[test]
fn a_rollout_that_was_cut_short_is_awaited_again() {
    for signal in [Signal::KILL, Signal::INT] {
        let (ns, project) = declared(&[
            &deployment("api", "image: shop/api:v1", "timeout: 1h"),
            &config_map("after", "a: b", "dependsOn: [api]"),
        ]);
        ns.behave("shop/api", Behaviour::Starting);
        let up = project.up_until("a pod", || !ns.list("pods").is_empty());
        up.signal(signal).wait().does_not_succeed();
        let uid = ns.uid("deployments", "api");

        ns.behave("shop/api", Behaviour::Crash);
        project.up().fails().says("CrashLoopBackOff");
        ns.assert_none("configmaps");
        project.edit("shop/api:v1", "shop/mended:v1").up().succeeds();
        assert_eq!(ns.uid("deployments", "api"), uid);
    }
}

#[test]
fn a_second_run_is_locked_out_while_the_first_goes_on() {
    let (ns, project) = declared(&[&deployment("api", "image: shop/api:v1", "")]);
    ns.behave("shop/api", Behaviour::Starting);
    let first = project.up_until_it_says("ContainerCreating");

    ns.assert_no_writes(|| project.destroy().fails().says("lock"));
    ns.behave("shop/api", Behaviour::Healthy);
    first.wait().succeeds();
}
