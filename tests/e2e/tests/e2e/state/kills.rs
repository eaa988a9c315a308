//! SIGKILL at random moments. `ISOFORM_TEST_KILLS` sets how many on each backend, and
//! `ISOFORM_TEST_SEED` repeats a choice of moments.

use std::thread::sleep;

use super::*;

/// Each round creates, updates, replaces and deletes something of every provider.
const STACK: &str = r#"
    name: shop
    config:
      round: {type: integer}
    variables:
      keys: ["r${config.round}", "r${config.round + 1}"]
    resources:
      generated:
        type: kubernetes:v1/ConfigMap
        forEach: [a, b, c]
        properties: {data: {role: "generated-${each.key}", round: "r${config.round}"}}
      fixed:
        type: kubernetes:v1/ConfigMap
        forEach: ${vars.keys}
        properties:
          metadata: {name: "fixed-${each.key}"}
          data: {role: "fixed-${each.key}", round: "r${config.round}", uses: "${generated.a.metadata.name}"}
      release:
        type: helm:Release
        properties: {chart: ./chart, values: {round: "r${config.round}"}}
      server:
        type: digitalocean:Droplet
        forEach: ${vars.keys}
        properties: {name: "${each.key}", region: nyc1, size: s-1vcpu-1gb, image: 102}
      record:
        type: cloudflare:DnsRecord
        forEach: ${vars.keys}
        properties: {zone_id: ZONE, name: "${each.key}", type: TXT, content: "r${config.round}"}
"#;

const TEMPLATE: &str = r#"
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: "chart-{{ .Values.round }}"}
    data: {role: chart, round: "{{ .Values.round }}"}
"#;

/// Droplets come and go with their keys.
const UP: &str = "up --yes --allow-data-loss server";

fn sorted(objects: &[Value], describe: impl Fn(&Value) -> String) -> Vec<String> {
    let mut all: Vec<_> =
        objects.iter().map(|object| describe(object).replace(['"', '\\'], "")).collect();
    all.sort();
    all
}

on_each_backend!(the_next_plain_run_converges);
fn the_next_plain_run_converges(mut site: Site) {
    let seed = seeds(1).next().unwrap();
    let mut random = Random(seed.wrapping_mul(3).wrapping_add(site.backend as u64));

    let (ocean, flare) = (DigitalOcean::start("kind: Config"), Cloudflare::start());
    for cloud in [&*ocean, &*flare] {
        cloud.set_rate_limit(100_000, Duration::from_secs(60));
    }
    let zone = flare.add_zone("example.com");
    site.project.envs(ocean.env()).envs(flare.env());
    let project = &site.project;
    project.stack(&STACK.replace("ZONE", &zone)).template("map.yaml", TEMPLATE);

    let status = |release: &Value| text(&release["metadata"]["labels"]["status"]).to_owned();
    let world = || {
        let maps = site.ns.list("configmaps");
        let records = flare.objects(&format!("/zones/{zone}/dns_records"));
        let is_live = |it: &Value| ["superseded", "failed"].iter().all(|over| status(it) != *over);
        let mut releases = site.ns.list("secrets");
        releases.retain(|it| it["type"] == "helm.sh/release.v1" && is_live(it));
        [
            sorted(&maps, |it| format!("{} {}", it["data"]["role"], it["data"]["round"])),
            sorted(&ocean.objects("/v2/droplets"), |it| it["name"].to_string()),
            sorted(&records, |it| format!("{} {}", it["name"], it["content"])),
            sorted(&releases, status),
        ]
    };
    let expected = |round: u64| {
        let (now, next) = (format!("r{round}"), format!("r{}", round + 1));
        let roles = ["chart", &format!("fixed-{now}"), &format!("fixed-{next}")].map(String::from);
        let roles = roles.into_iter().chain(["a", "b", "c"].map(|key| format!("generated-{key}")));
        [
            roles.map(|role| format!("{role} {now}")).collect(),
            vec![now.clone(), next.clone()],
            [&now, &next].map(|name| format!("{name}.example.com {now}")).into(),
            vec!["deployed".to_owned()],
        ]
    };

    // Three digits each, so that the names sort as the numbers do.
    let (mut round, mut kills) = (100, 0);
    while kills < setting("ISOFORM_TEST_KILLS", 3) {
        round += 1;
        project.write("Isoform.dev.yaml", &format!("config: {{round: {round}}}"));
        let destroying = round % 5 == 3;
        let command = project.command(if destroying { "destroy --yes" } else { UP }).arg("--json");
        let mut run = command.env("ISOFORM_LOCK_LEASE", "2").quiet().spawn();

        // Counting steps puts the kill among the writes, however slow the machine is.
        let (steps, pause) = (random.below(24), Duration::from_micros(random.below(40_000) as u64));
        while run.is_running() && run.text().matches("\"task\"").count() < steps {
            sleep(Duration::from_millis(1));
        }
        sleep(pause);
        eprintln!("# round {round}: kill after {steps} events and {pause:?}");
        kills += u64::from(run.kill().status.code().is_none());

        if destroying && random.below(2) == 0 {
            project.destroy().succeeds();
            assert_eq!(world(), <[Vec<String>; 4]>::default());
            continue;
        }
        project.isoform(UP).succeeds();
        assert_eq!(world(), expected(round));
        assert!(site.statuses().iter().all(|status| status.ends_with(" ready")));
        assert!(round < 900, "every run ended before it could be killed");
    }
    project.isoform(UP).succeeds();
    project.assert_no_changes();
    project.destroy().succeeds();
    assert_eq!(world(), <[Vec<String>; 4]>::default());
    assert!(site.resources().is_empty());
}
