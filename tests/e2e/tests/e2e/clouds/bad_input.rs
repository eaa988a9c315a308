//! Mistakes in the file, missing tokens, and what the vendors answer when things go wrong.

use super::*;

const DOMAIN: &str = "it: {type: 'digitalocean:Domain', properties: {name: example.com}}";
const RECORD: &str = "
    it:
      type: cloudflare:DnsRecord
      properties:
        zone_id: ZONE
        name: www
        type: A
        content: 192.0.2.1
        proxied: true
";

#[test]
fn a_mistake_is_shown_at_its_line_before_any_request() {
    let (cloud, project, _) = on_cloudflare(RECORD);
    let good = project.read("Isoform.yaml");
    for (from, to, line, advice) in [
        ("proxied:", "proxyed:", 10, "`proxied`"),
        ("type: A\n", "type: CNAM\n", 8, "CNAME"),
        ("true", "'yes'", 10, "boolean"),
        ("192.0.2.1", "shop.example.net", 9, "type: CNAME"),
        ("type: A\n", "type: TXT\n", 10, "only A, AAAA and CNAME"),
        ("type: A\n", "type: CAA\n", 9, "takes `data`"),
        ("proxied: true", "ttl: 10", 10, "at least 30"),
    ] {
        project.stack(&good).edit(from, to);
        project.up().exits(2).says(&format!("Isoform.yaml:{line}")).says(advice);
    }
    assert_eq!(cloud.requests().len(), 0);
}

#[test]
fn a_mistake_inside_a_value_is_caught_too() {
    let rule = "{ref: a, action: block, expression: 'true'}";
    let twice =
        format!("zone_id: ZONE, phase: http_request_firewall_custom, rules: [{rule}, {rule}]");
    for (kind, properties, message) in [
        ("Ruleset", &*twice, "two rules have this `ref`"),
        ("ZoneSetting", "zone_id: ZONE, setting_id: ssl, value: strcit", "\"strict\""),
        ("DnsRecord", "zone_id: ZONE, type: CAA, name: a, data: {vlaue: a}", "has no `vlaue`"),
        ("AccessPolicy", "name: a, decision: allow, include: [{email: {emial: a}}]", "emial"),
        ("AccessServiceToken", "name: a, duration: 1 year", "`duration`"),
    ] {
        let resource = resource("it", &format!("cloudflare:{kind}"), properties);
        on_cloudflare(&resource).1.isoform("validate").exits(2).says(message);
    }
}

#[test]
fn fields_that_contradict_each_other_are_refused_before_any_request() {
    let (cloud, project) = on_digitalocean(DOMAIN);
    let cluster = |pools| format!("name: a, region: nyc1, version: latest, node_pools: [{pools}]");
    let refused = |kind: &str, properties: &str, message| {
        project.declare(&[&resource("it", &format!("digitalocean:{kind}"), properties)]);
        project.up().exits(2).says("Isoform.yaml:3").says(message);
    };
    for (pools, message) in [
        ("", "at least one node pool"),
        ("{name: a, size: s}", "needs `count`"),
        ("{name: a, size: s, count: 1, autoscale: true}", "`auto_scale`"),
        ("{name: a, size: s, auto_scale: true, min_nodes: 3, max_nodes: 2}", "is above"),
    ] {
        refused("KubernetesCluster", &cluster(pools), message);
    }
    refused("Vpc", "name: a, region: nyc1, ip_range: 10.0.0.0/99", "`ip_range`");
    refused("DnsRecord", "domain_id: a.com, type: A, name: a, data: nope", "IPv4 address");
    let rules = "inbound_rules: [{protocol: tcp, ports: 99999, sources: {}}]";
    refused("Firewall", &format!("name: a, {rules}"), "ports end at 65535");
    refused("SshKey", "name: a, public_key: id_rsa.pub", "not an SSH public key");
    refused("DatabaseFirewall", "cluster_id: a, rules: [{type: ip_addr, value: '::1'}]", "IPv6");
    refused("Database", "cluster_id: a, name: ../users", "contain `/`");
    refused("Certificate", "name: a, type: lets_encrypt", "needs `dns_names`");
    assert_eq!(cloud.requests().len(), 0);
}

#[test]
fn a_missing_token_or_account_names_its_variable() {
    let (cloud, project) = on_digitalocean(DOMAIN);
    let without = |project: &Project, variable| {
        project.command("preview").without_env(variable).run().does_not_succeed().says(variable);
    };
    without(&project, "DIGITALOCEAN_TOKEN");
    assert_eq!(cloud.requests().len(), 0);

    let (cloud, project, _) = on_cloudflare(&it("cloudflare:Tunnel", "name: a"));
    without(&project, "CLOUDFLARE_API_TOKEN");
    without(&project, "CLOUDFLARE_ACCOUNT_ID");
    assert_eq!(cloud.requests().len(), 0);
}

#[test]
fn a_token_from_the_providers_config_is_used_and_never_shown() {
    let (cloud, project) = on_digitalocean(DOMAIN);
    let provider = "{source: digitalocean, config: {token: '${env.OTHER}'}}";
    project.append(&format!("providers: {{digitalocean: {provider}}}"));
    let up = project.command("up --yes --trace").without_env("DIGITALOCEAN_TOKEN");
    up.env("OTHER", cloud.token()).run().succeeds().never_says(cloud.token());
    assert_eq!(cloud.objects("/v2/domains").len(), 1);
    project.assert_not_stored(cloud.token());
}

#[test]
fn a_refusal_shows_its_message_causes_and_request_id() {
    let (_cloud, project, _) = on_cloudflare(&RECORD.replace("proxied: true", "tags: ['a:b']"));
    let causes = "DNS Validation Error [code 1004]: DNS record has tags";
    project.up().fails().says(causes).says("request id 8f00");

    let (_cloud, project) = on_digitalocean(&it("digitalocean:Vpc", "name: a, region: mars1"));
    project.up().fails().says("422: invalid region slug: mars1").says("request id 4e9be571");
}

#[test]
fn no_failure_reads_as_gone() {
    let (digitalocean, domain) = on_digitalocean(DOMAIN);
    let (cloudflare, record, records) = on_cloudflare(RECORD);
    let vendors = [(&*digitalocean, domain, "/v2/domains"), (&*cloudflare, record, &records)];
    for (cloud, project, path) in vendors {
        project.up().succeeds();
        let object = cloud.objects(path);
        for (effect, message) in [
            (Effect::Status(401), "with 401"),
            (Effect::Status(403), "with 403"),
            (Effect::Status(500), "with 500"),
            (Effect::Html(404), "an HTML page"),
            (Effect::Html(200), "an HTML page"),
            (Effect::Json(404, json!({"error": "no such upstream"})), "no such upstream"),
        ] {
            let refresh = || project.refresh().fails().says(message);
            during(cloud, Fault::always("*", path, effect), refresh);
        }
        project.assert_no_changes();

        for effect in [Effect::Status(403), Effect::Html(404)] {
            during(cloud, Fault::always("DELETE", path, effect), || project.destroy().fails());
        }
        assert_eq!(cloud.objects(path), object);
        assert_destroy_leaves(cloud, &project, path, &[]);
    }
}

#[test]
fn a_failure_inside_a_200_is_a_failure() {
    let (cloud, project, records) = on_cloudflare(RECORD);
    let errors = json!([{"code": 1000, "message": "Try later"}]);
    let body = json!({"success": false, "errors": errors, "result": null});
    cloud.inject(Fault::once("POST", &records, Effect::Json(200, body)));
    project.up().fails().says("Try later");
}

#[test]
fn an_import_id_of_the_wrong_shape_is_explained() {
    let (cloud, project, _) = on_cloudflare(RECORD);
    project.add_options("import: a/b/c").up().fails().says("ZONE_ID/ID");
    assert_eq!(cloud.requests().len(), 0);
}
