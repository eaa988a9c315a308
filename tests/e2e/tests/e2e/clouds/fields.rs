//! Fields that a stack starts or stops declaring.

use super::*;

const BALANCER: &str = "
    it:
      type: digitalocean:LoadBalancer
      properties:
        name: front
        region: nyc1
        health_check: {path: /a}
        forwarding_rules:
          - {entry_protocol: http, entry_port: 80, target_protocol: http, target_port: 80}
";

const RECORD: &str = "zone_id: ZONE, name: a, type: A, content: 192.0.2.1";

#[test]
fn the_preview_shows_the_live_value_of_a_newly_declared_field() {
    let (cloud, project) = up_on_digitalocean(BALANCER);
    let path = only(&cloud, "/v2/load_balancers");
    let live =
        json!({"http_idle_timeout_seconds": 432, "health_check": {"path": "/a", "port": 8123}});
    cloud.edit(&path, live);
    project.edit("{path: /a}", "{path: /a, port: 8123}").assert_no_changes();
    project.edit("8123}", "9000}\n      http_idle_timeout_seconds: 90");
    let preview = project.assert_changes().has_line(&["http_idle_timeout_seconds", "432", "90"]);
    preview.has_line(&["port", "8123", "9000"]);
}

#[test]
fn a_newly_declared_field_that_the_vendor_ignores_fails_the_step() {
    let (cloud, project) = up_on_digitalocean(BALANCER);
    let unchanged = json!({"load_balancer": cloud.objects("/v2/load_balancers")[0]});
    cloud.inject(Fault::always("PUT", "/v2/load_balancers", Effect::Json(200, unchanged)));
    project.edit("{path: /a}", "{path: /a}\n      http_idle_timeout_seconds: 90");
    project.up().fails().says("`http_idle_timeout_seconds` still has its old value");
}

#[test]
fn a_nested_false_is_applied_where_the_live_value_is_true() {
    let record = it("cloudflare:DnsRecord", &format!("{RECORD}, settings: {{ipv6_only: false}}"));
    let (cloud, project, records) = up_on_cloudflare(&record);
    let path = only(&cloud, &records);
    cloud.edit(&path, json!({"settings": {"ipv4_only": true}}));
    project.edit("ipv6_only: false", "ipv6_only: false, ipv4_only: false").up().succeeds();
    assert_eq!(cloud.object(&path).unwrap()["settings"]["ipv4_only"], false);
}

#[test]
fn an_update_keeps_the_parts_of_an_object_that_were_never_declared() {
    let (cloud, project) = up_on_digitalocean(BALANCER);
    let path = only(&cloud, "/v2/load_balancers");
    cloud.edit(&path, json!({"health_check": {"path": "/a", "port": 8123}}));
    project.edit("path: /a", "healthy_threshold: 7").up().succeeds();
    let check = cloud.object(&path).unwrap()["health_check"].take();
    let found = json!([check["path"], check["port"], check["healthy_threshold"]]);
    assert_eq!(found, json!(["/", 8123, 7]));
}

#[test]
fn a_dropped_field_goes_back_to_its_default_or_is_named() {
    let settings = "ha: true, routing_agent: {enabled: true}, maintenance_policy: {day: monday}, \
         cluster_subnet: 10.200.0.0/16, \
         control_plane_firewall: {enabled: true, allowed_addresses: [192.0.2.1]}, \
         cluster_autoscaler_configuration: {expanders: [priority], \
         scale_down_unneeded_time: 2m0s}, ";
    let cluster = it("digitalocean:KubernetesCluster", &format!("{settings}{CLUSTER}"));
    let (cloud, project) = up_on_digitalocean(&cluster);
    let note = |kept| format!("`{kept}` is no longer declared, and keeps its value");
    let notes = ["ha", "maintenance_policy", "cluster_subnet"].map(note);
    project.edit(settings, "").up().succeeds().says_each(notes);
    let cluster = cloud.object(&only(&cloud, CLUSTERS)).unwrap();
    assert_eq!(cluster["routing_agent"], json!({"enabled": false}));
    let open = json!({"enabled": false, "allowed_addresses": []});
    assert_eq!(cluster["control_plane_firewall"], open);
    assert_eq!(cluster["cluster_autoscaler_configuration"]["expanders"], json!([]));
    assert_eq!(cluster["ha"], true);
    project.isoform("preview --expect-no-changes").succeeds().never_says("no longer declared");
}

#[test]
fn a_dropped_field_is_reset_where_an_update_sends_only_what_changes() {
    let properties = "domain_id: example.com, type: A, name: a, data: 192.0.2.1, ttl: 60";
    let (cloud, project) = on_digitalocean(&it("digitalocean:DnsRecord", properties));
    cloud.by_hand("POST", "/v2/domains", json!({"name": "example.com"}));
    project.up().succeeds();
    project.edit(", ttl: 60", "").up().succeeds();
    assert_eq!(cloud.objects("/v2/domains/example.com/records").pop().unwrap()["ttl"], 1800);
}

#[test]
fn an_import_names_the_settings_that_it_leaves() {
    let (cloud, project, records) = on_cloudflare(&it("cloudflare:DnsRecord", RECORD));
    let theirs =
        json!({"name": "a", "type": "A", "content": "192.0.2.1", "ttl": 1, "proxied": true});
    let id = cloud.by_hand("POST", &records, theirs)["result"]["id"].take();
    project.add_options(&format!("import: {id}"));
    project.preview().succeeds().has_line(&["not declared", "`proxied`"]);
}

#[test]
fn a_new_zone_setting_shows_the_value_that_it_overwrites() {
    let setting = it("cloudflare:ZoneSetting", "zone_id: ZONE, setting_id: ssl, value: strict");
    let (_cloud, project, _) = on_cloudflare(&setting);
    project.preview().succeeds().says("it is \"flexible\" now");
}

#[test]
fn a_zone_setting_that_the_plan_lacks_is_refused_with_that_cause() {
    let setting = it("cloudflare:ZoneSetting", "zone_id: ZONE, setting_id: polish, value: lossy");
    let (_cloud, project, _) = on_cloudflare(&setting);
    project.up().fails().says("the zone's plan does not allow changing this setting");
}
