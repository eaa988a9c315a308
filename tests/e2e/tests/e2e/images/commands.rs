//! `local:Command`

use super::*;

#[test]
fn a_command_runs_only_when_its_inputs_change_and_values_stay_data() {
    let project = Project::new();
    project.write("work/log", "start");
    let resources = r#"
        it:
          type: local:Command
          properties:
            create: echo "create ${WHO} $(cat)" >> log; echo id-1
            update: [sh, -c, 'echo "update $1 $ISOFORM_PREVIOUS_STDOUT" >> log; echo id-2', sh, '${vars.who}']
            delete: echo "delete $ISOFORM_PREVIOUS_STDOUT" >> log
            env: {WHO: '${vars.who}'}
            stdin: input
            dir: work
            triggers: [1]
        "#;
    let sections = "variables: {who: '$(touch run); x'}\noutputs: {out: '${it.stdout}'}";
    project.declare_with(sections, &[resources]).preview().succeeds();
    assert_eq!(project.read("work/log"), "start\n");
    project.converge();
    assert_eq!(project.output("out"), "id-1");
    project.edit("dir: work", "dir: work\n      mutex: a").up().succeeds().says("nothing runs");
    project.edit("[1]", "[2]").up().succeeds().says("`update` runs, as `triggers` changed");
    assert_eq!(project.output("out"), "id-2");
    project.isoform("up --yes --replace it").succeeds();
    project.destroy().succeeds();
    let create = "create $(touch run); x input";
    let update = "update $(touch run); x id-1";
    let wanted = ["start", create, update, "delete id-2", create, "delete id-1"];
    assert_eq!(project.read("work/log").lines().collect::<Vec<_>>(), wanted);
    assert!(!project.has("work/run"));
}

#[test]
fn a_failure_shows_its_code_and_masked_output_and_is_tried_again() {
    let project = Project::with([("TOKEN", "planted-token".into())]);
    let resources = r#"
        it:
          type: local:Command
          properties:
            create: echo "$T" | tr a-z A-Z > upper; test -e ok && exec cat upper; echo "bad $T" >&2; exit 7
            env: {T: '${config.token}'}
            triggers: [1]
        user: {type: 'local:File', properties: {path: used, content: '${it.stdout}'}}
        "#;
    let sections = "config: {token: {type: string, secret: true, env: TOKEN}}\n\
                    outputs: {out: '${it.stdout}'}";
    project.declare_with(sections, &[resources]);
    let fails = || {
        project.up().fails().says("exit code 7").says("bad [secret]").never_says("planted-token");
    };
    fails();
    assert!(!project.has("used"));
    let ok = project.write("ok", "");
    project.up().succeeds().never_says("PLANTED-TOKEN");
    assert_eq!(project.read("used"), "PLANTED-TOKEN");
    assert_eq!(project.files_with("PLANTED-TOKEN").len(), 2, "`upper` and `used`, not the state");

    fs::remove_file(ok).unwrap();
    project.edit("[1]", "[2]");
    fails();
    assert_eq!(project.read("used"), "PLANTED-TOKEN");
    project.write("ok", "");
    project.converge().says("its last run did not succeed");
}

#[test]
fn a_failure_or_a_timeout_shows_stdout_only_if_no_input_is_secret() {
    for (ending, cause) in [("exit 7", "exit code 7"), ("sleep 600", "timed out")] {
        for secret in [false, true] {
            let project = Project::with([("TOKEN", "planted-token".into())]);
            let create =
                format!(r#"echo "$T" | tr a-z A-Z; echo trouble | tr a-z A-Z >&2; {ending}"#);
            let properties = format!("create: '{create}', env: {{T: '${{config.token}}'}}");
            let command = resource_with("it", "local:Command", &properties, "timeout: 5s");
            let config =
                format!("config: {{token: {{type: string, secret: {secret}, env: TOKEN}}}}");
            let run = project.declare_with(&config, &[&command]).up();
            let run = run.fails().says(cause).says("TROUBLE");
            match secret {
                true => run.never_says("PLANTED-TOKEN").says("standard output is secret"),
                false => run.says("PLANTED-TOKEN"),
            };
        }
    }
}

#[test]
fn a_timeout_or_an_interrupt_ends_the_whole_process_group() {
    let project = Project::new();
    let create = "create: 'sleep 600 & echo $! > child.new; mv child.new child; wait'";
    project.declare(&[&resource_with("it", "local:Command", create, "timeout: 5s")]);
    project.up().fails().says("timed out");
    assert_child_ends(&project);

    let up = project.edit("5s", "9m").up_until("the child", || project.has("child"));
    up.signal(Signal::INT).wait().does_not_succeed();
    assert_child_ends(&project);
}

#[test]
fn two_bindings_follow_a_certificate_one_at_a_time() {
    let cloud = Cloudflare::start();
    let (project, csr) = (Project::with(cloud.env()), certificate_request());
    project.script("bind", r#"echo "begin $1" >> log; sleep 0.5; echo "end $1" >> log"#);
    let resources = "
        tunnel: {type: 'cloudflare:Tunnel', properties: {name: shop}}
        dns:
          type: cloudflare:DnsRecord
          properties:
            {zone_id: ZONE, type: CNAME, name: www.example.com, content: '${tunnel.id}.example.com'}
        certificate:
          type: cloudflare:OriginCertificate
          properties:
            {csr: CSR, hostnames: ['${dns.name}'], request_type: origin-ecc, requested_validity: 7}
        first:
          type: local:Command
          properties: {create: [./bind, '${certificate.id}'], mutex: gateway}
        second:
          type: local:Command
          properties: {create: [./bind, '${certificate.id}'], mutex: gateway}
        ";
    let resources = resources.replace("ZONE", &cloud.add_zone("example.com"));
    let resources = resources.replace("CSR", &format!("{csr:?}"));
    project.declare_with("outputs: {id: '${certificate.id}'}", &[&resources]);
    let bound = || format!("begin {0}\nend {0}\n", project.output("id")).repeat(2);

    project.converge();
    let first = bound();
    assert_eq!(project.read("log"), first);
    project.edit("validity: 7", "validity: 30").up().succeeds();
    assert_ne!(bound(), first);
    assert_eq!(project.read("log"), first + &bound());
}
