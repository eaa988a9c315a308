//! The life of each Cloudflare type.

use super::*;

fn run(case: Case) {
    let sections = "lookups: {zone: {type: 'cloudflare:Zone', properties: {name: $ZONE}}}";
    lifecycle::run(&Account::cloudflare(), &Case { sections, ..case });
}

fn of(kind: &str, properties: &str) -> Case<'static> {
    Case::of(&format!("cloudflare:{kind}"), properties)
}

const TUNNEL: &str = "tunnel: {type: 'cloudflare:Tunnel', properties: {name: $NAME}}\n";
const NAMESPACE: &str = "kv: {type: 'cloudflare:KvNamespace', properties: {title: $NAME}}\n";

cases! {
    zone => run(Case {
        path: "/zones/${it.id}",
        update: Some(("paused: false", "paused: true")),
        updated: ("/result/paused", "true"),
        drift: Some(("PATCH", "", r#"{"paused": false}"#)),
        replace: Some(("$NAME.com", "$NAME.net")),
        holds_data: true,
        ..of("Zone", "name: $NAME.com, paused: false")
    }),

    zone_setting => run(Case {
        beside: &[NAMESPACE],
        path: "/zones/${zone.id}/settings/${it.setting_id}",
        update: Some(("'1.1'", "'1.2'")),
        updated: ("/result/value", r#""1.2""#),
        drift: Some(("PATCH", "", r#"{"value": "1.0"}"#)),
        // A delete restores the value that the import found.
        revise: Some(("'1.2'", "'1.3'")),
        left_behind: Some(r#""1.2""#),
        ..of("ZoneSetting", "zone_id: '${zone.id}', setting_id: min_tls_version, value: '1.1'")
    }),

    tunnel => run(Case {
        path: "/accounts/${it.account_id}/cfd_tunnel/${it.id}",
        update: Some(("$NAME-a", "$NAME-b")),
        updated: ("/result/name", r#""$NAME-b""#),
        drift: Some(("PATCH", "", r#"{"name": "$NAME-c"}"#)),
        replace: Some(("config_src: cloudflare", "config_src: local")),
        ..of("Tunnel", "name: $NAME-a, config_src: cloudflare")
    }),

    tunnel_route => run(Case {
        beside: &[TUNNEL],
        path: "/accounts/${it.account_id}/teamnet/routes/${it.id}",
        update: Some(("10.77.", "10.78.")),
        updated: ("/result/network", r#""10.78.0.0/24""#),
        drift: Some(("PATCH", "", r#"{"network": "10.79.0.0/24"}"#)),
        ..of("TunnelRoute", "tunnel_id: '${tunnel.id}', network: 10.77.0.0/24")
    }),

    access_service_token => run(Case {
        path: "/accounts/${it.account_id}/access/service_tokens/${it.id}",
        update: Some(("name: $NAME", "name: $NAME, duration: 24h")),
        updated: ("/result/duration", r#""24h""#),
        drift: Some(("PUT", "", r#"{"name": "$NAME", "duration": "48h"}"#)),
        ..of("AccessServiceToken", "name: $NAME")
    }),

    r2_bucket => run(Case {
        path: "/accounts/${it.account_id}/r2/buckets/${it.name}",
        update: Some(("locationHint: enam", "locationHint: apac, storageClass: InfrequentAccess")),
        updated: ("/result/storage_class", r#""InfrequentAccess""#),
        replace: Some(("$NAME-a", "$NAME-b")),
        holds_data: true,
        ..of("R2Bucket", "name: $NAME-a, locationHint: enam")
    }),

    kv_namespace => run(Case {
        path: "/accounts/${it.account_id}/storage/kv/namespaces/${it.id}",
        id: Some("${it.account_id}/${it.id}"),
        update: Some(("$NAME-a", "$NAME-b")),
        updated: ("/result/title", r#""$NAME-b""#),
        drift: Some(("PUT", "", r#"{"title": "$NAME-c"}"#)),
        ..of("KvNamespace", "title: $NAME-a")
    }),
}

#[test]
fn dns_record() {
    let moved = r#"{"name": "$NAME-moved", "type": "A", "ttl": 1, "content": "192.0.2.3"}"#;
    let properties = "zone_id: '${zone.id}', name: $NAME, ttl: 300, type: A, content: 192.0.2.1";
    run(Case {
        path: "/zones/${zone.id}/dns_records/${it.id}",
        update: Some(("192.0.2.1", "192.0.2.2")),
        updated: ("/result/content", r#""192.0.2.2""#),
        drift: Some(("PATCH", "", moved)),
        replace: Some(("A, content: 192.0.2.2", "CNAME, content: Example.NET., proxied: true")),
        ..of("DnsRecord", properties)
    });
}

#[test]
fn tunnel_config() {
    let properties = "tunnel_id: '${tunnel.id}', config: {ingress: [
      {hostname: a.$ZONE, service: 'http://a', originRequest: {noTLSVerify: true}},
      {service: 'http_status:503'}]}";
    run(Case {
        beside: &[TUNNEL],
        path: "/accounts/${it.account_id}/cfd_tunnel/${tunnel.id}/configurations",
        update: Some(("http://a", "http://b")),
        updated: ("/result/config/ingress/0/service", r#""http://b""#),
        drift: Some(("PUT", "", r#"{"config": {"ingress": [{"service": "http://c"}]}}"#)),
        left_behind: Some(r#""http_status:404""#),
        ..of("TunnelConfig", properties)
    });
}

#[test]
fn access_application() {
    let policy = "all:
  type: cloudflare:AccessPolicy
  properties: {name: $NAME, decision: allow, include: [{everyone: {}}]}\n";
    let properties = "policies: ['${all.id}'], app_launcher_visible: false, domain: $NAME-a.$ZONE";
    run(Case {
        beside: &[policy],
        path: "/accounts/${it.account_id}/access/apps/${it.id}",
        update: Some(("$NAME-a", "$NAME-b")),
        updated: ("/result/destinations/0/uri", r#""$NAME-b.$ZONE""#),
        drift: Some(("PUT", "", r#"{"type": "self_hosted", "domain": "$NAME-c.$ZONE"}"#)),
        ..of("AccessApplication", properties)
    });
}

#[test]
fn access_policy() {
    let opened = r#"{"name": "$NAME", "decision": "allow", "include": [{"everyone": {}}]}"#;
    let properties = "name: $NAME, decision: allow, isolation_required: false, \
         include: [{email: {email: a@example.com}}]";
    run(Case {
        path: "/accounts/${it.account_id}/access/policies/${it.id}",
        update: Some(("{email: {email: a@example.com}}", "{any_valid_service_token: {}}")),
        updated: ("/result/include", r#"[{"any_valid_service_token": {}}]"#),
        drift: Some(("PUT", "", opened)),
        ..of("AccessPolicy", properties)
    });
}

#[test]
fn ruleset() {
    let properties = "zone_id: '${zone.id}', phase: http_request_firewall_custom, rules: [
      {ref: one, action: block, expression: ip.src eq 192.0.2.1},
      {action: block, expression: ip.src eq 192.0.2.9}]";
    run(Case {
        path: "/zones/${zone.id}/rulesets/${it.id}",
        update: Some(("192.0.2.1", "192.0.2.2")),
        updated: ("/result/rules/0/expression", r#""ip.src eq 192.0.2.2""#),
        drift: Some(("PUT", "", r#"{"rules": []}"#)),
        replace: Some(("phase:", "name: $NAME, phase:")),
        ..of("Ruleset", properties)
    });
}

#[test]
fn worker_script() {
    let properties = "name: $NAME-a,
      content: 'export default {fetch: (r) => new Response(`${r.url}`)}', bindings: [
      {name: KV, type: kv_namespace, namespace_id: '${kv.id}'},
      {name: KEY, type: secret_text, text: hunter2-hunter2}],
      compatibility_date: '2026-01-01'";
    run(Case {
        beside: &[NAMESPACE],
        path: "/accounts/${it.account_id}/workers/scripts/${it.name}/settings",
        update: Some(("2026-01-01", "2026-02-02")),
        updated: ("/result/compatibility_date", r#""2026-02-02""#),
        replace: Some(("$NAME-a", "$NAME-b")),
        ..of("WorkerScript", properties)
    });
}

#[test]
fn worker_route() {
    let script = "code:
  type: cloudflare:WorkerScript
  properties: {name: $NAME, content: 'export default {fetch: () => new Response()}'}\n";
    let properties = "zone_id: '${zone.id}', script: '${code.name}', pattern: $ZONE/$NAME/a";
    run(Case {
        beside: &[script],
        path: "/zones/${zone.id}/workers/routes/${it.id}",
        update: Some(("$NAME/a", "$NAME/b")),
        updated: ("/result/pattern", r#""$ZONE/$NAME/b""#),
        drift: Some(("PUT", "", r#"{"pattern": "$ZONE/$NAME/c"}"#)),
        ..of("WorkerRoute", properties)
    });
}

#[test]
fn origin_certificate() {
    let rest =
        "hostnames: ['*.$NAME.$ZONE', $ZONE], request_type: origin-ecc, requested_validity: 7";
    let properties = format!("csr: {:?}, {rest}", certificate_request());
    run(Case {
        path: "/certificates/${it.id}",
        replace: Some(("requested_validity: 7", "requested_validity: 30")),
        ..of("OriginCertificate", &properties)
    });
}
