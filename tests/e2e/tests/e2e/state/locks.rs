//! Runs that meet, and runs that are stopped.

use super::*;

on_each_backend!(of_eight_runs_at_once_one_writes_at_a_time);
fn of_eight_runs_at_once_one_writes_at_a_time(site: Site) {
    let settings = "settings: {type: 'kubernetes:v1/ConfigMap', forEach: [a, b, c], \
        properties: {data: {run: '${config.run}'}}}";
    // With `--config`, a run that is overtaken in the queue would be refused.
    site.project.declare_with("config: {run: {type: string, env: RUN}}", &[settings]);
    let up = || site.project.command("up --yes --lock-timeout 10m");
    let start = |run: u8| up().env("RUN", run.to_string()).spawn();
    let runs: Vec<_> = (0..8).map(start).collect();
    let outputs: Vec<_> = runs.into_iter().map(|run| run.wait().succeeds()).collect();

    // Each run saw all that the one before had made, or it would have left some of it behind.
    assert_eq!(outputs.iter().filter(|output| output.has("3 to create")).count(), 1);
    let maps = site.ns.list("configmaps");
    assert_eq!(maps.len(), 3);
    assert!(maps.iter().all(|map| map["data"] == maps[0]["data"]));
    let history = site.isoform("history --json").succeeds().events();
    assert_eq!(history.last().unwrap()["revisions"].as_array().unwrap().len(), 8);
}

on_each_backend!(a_lock_names_its_holder_and_keeps_no_reader_out);
fn a_lock_names_its_holder_and_keeps_no_reader_out(site: Site) {
    let job = "https://ci.example/jobs/7";
    let first = site.start_gated(&[("CI_JOB_URL", job), ("USER", "runner")]);
    site.project.up().fails().says("is locked").says("`up` by runner@").says(job);
    site.isoform("state rm gate --lock-timeout 1s").fails().says("is locked");
    site.isoform("state unlock").fails().says(job);
    site.project.preview().succeeds();

    let second = site.project.command("up --yes --lock-timeout 10m").spawn();
    let second = second.until_it_says("waiting for the lock");
    site.open_gate();
    first.wait().succeeds();
    second.wait().succeeds().never_says("to create");
    site.isoform("state unlock").succeeds().says("is not locked");
}

on_each_backend!(a_signal_starts_nothing_new_records_the_rest_and_unlocks);
fn a_signal_starts_nothing_new_records_the_rest_and_unlocks(site: Site) {
    let signal = if site.backend == Backend::Local { Signal::INT } else { Signal::TERM };
    site.start_gated(&[]).signal(signal).wait().fails();
    assert_eq!(site.ns.names("configmaps"), ["gate"]);
    site.isoform("state unlock").succeeds().says("is not locked");
    site.isoform("history").succeeds().has_line(&["up", "failed"]);

    site.open_gate();
    site.project.up().succeeds();
    assert_eq!(site.statuses(), ["after ready", "gate ready"]);
}

#[test]
fn a_signal_while_the_lock_is_taken_or_awaited_leaves_no_lock() {
    let Some(site) = Site::with_s3(Backend::S3) else { return };
    site.isoform("stack init dev").succeeds();
    site.s3().set(Fault::Slow(Duration::from_millis(500)));
    let before = site.s3().writes();
    let up = site.project.up_until("the lock", || site.s3().writes() > before);
    up.signal(Signal::TERM).wait().fails().says("while locking and reading the state");
    site.s3().set(Fault::None);
    site.isoform("state unlock").succeeds().says("is not locked");
    site.ns.assert_none("configmaps");

    let _holder = site.start_gated(&[]);
    let waiter = site.project.command("up --yes --lock-timeout 10m").spawn();
    let waiter = waiter.until_it_says("waiting for the lock");
    waiter.signal(Signal::TERM).wait().fails().says("while locking and reading the state");
}

#[test]
fn a_second_signal_exits_without_waiting_for_the_backend() {
    let Some(site) = Site::with_s3(Backend::S3) else { return };
    let up = site.start_gated(&[]);
    site.s3().set(Fault::Down);
    up.signal(Signal::INT).until_it_says("Interrupt again").signal(Signal::INT).wait().exits(130);
}

#[test]
fn a_paused_holder_that_lost_its_lock_starts_no_more_steps() {
    for backend in [Backend::S3, Backend::Kubernetes] {
        let Some(site) = Site::with_s3(backend) else { return };
        let paused = site.start_gated(&[("ISOFORM_LOCK_LEASE", "6")]).signal(Signal::STOP);
        site.open_gate();
        site.declare(&[("gate", ""), ("other", "")]).up().succeeds().says("lapses in");
        let state = site.isoform("state export --show-secrets").succeeds().stdout;

        paused.signal(Signal::CONT).wait().fails().says("lost its lock");
        assert_eq!(site.ns.names("configmaps"), ["gate", "other"]);
        let after = site.isoform("state export --show-secrets").succeeds();
        assert_eq!(after.stdout, state);
    }
}

#[test]
fn nor_does_it_start_the_steps_that_it_had_announced() {
    let Some(site) = Site::with_s3(Backend::S3) else { return };
    let names: Vec<_> = (0..150).map(|number| format!("m{number}")).collect();
    site.declare(&names.iter().map(|name| (name.as_str(), "")).collect::<Vec<_>>());
    let up = site.project.command("up --yes --parallel 2");
    let up = up.env("ISOFORM_LOCK_LEASE", "6").spawn();
    let paused =
        up.until("an object", || !site.ns.names("configmaps").is_empty()).signal(Signal::STOP);
    site.isoform("state mv m0 first").succeeds().says("lapses in");
    let made = site.ns.names("configmaps").len();
    assert!(made < 100, "it should be paused early");

    // The slower the backend, the longer the run goes without hearing of its loss.
    site.s3().set(Fault::Slow(Duration::from_secs(1)));
    paused.signal(Signal::CONT).wait().fails().says("lost its lock");
    assert!(site.ns.names("configmaps").len() <= made + 2, "more than the two calls under way");
}

#[test]
fn a_forced_unlock_needs_the_id_and_stops_the_holder() {
    let Some(site) = Site::with_s3(Backend::S3) else { return };
    let holder = site.start_gated(&[]);
    site.isoform("state unlock 0123").fails().says("id is not `0123`");
    let refusal = site.isoform("state unlock").fails();
    let id = refusal.text.split_whitespace().last().unwrap();
    site.isoform(&["state", "unlock", id]).succeeds();
    holder.wait().fails().says("lost its lock");

    site.open_gate();
    site.project.up().succeeds().never_says("waiting for the lock");
}
