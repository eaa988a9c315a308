//! The life of each Cloudflare type.

use super::account::Account;
use super::lifecycle::{self, Case};

fn run(case: Case) {
    let sections = "lookups: {zone: {type: 'cloudflare:Zone', properties: {name: $ZONE}}}";
    lifecycle::run(&Account::cloudflare(), &Case { sections, ..case });
}

/// Other resources, and then the one under test.
fn with(others: &[&str], kind: &str, properties: &str) -> String {
    format!("{}it:\n  type: cloudflare:{kind}\n  properties: {{{properties}}}\n", others.concat())
}

const TUNNEL: &str = "tunnel: {type: 'cloudflare:Tunnel', properties: {name: $NAME}}\n";
const NAMESPACE: &str = "kv: {type: 'cloudflare:KvNamespace', properties: {title: $NAME}}\n";

#[test]
fn zone() {
    run(Case {
        resources: &with(&[], "Zone", "name: $NAME.com, paused: false"),
        path: "/zones/${it.id}",
        id: "${it.id}",
        update: Some(("paused: false", "paused: true")),
        updated: ("/result/paused", "true"),
        drift: Some(("PATCH", "", r#"{"paused": false}"#)),
        replace: Some(("$NAME.com", "$NAME.net")),
        holds_data: true,
        ..Case::default()
    });
}

#[test]
fn zone_setting() {
    run(Case {
        resources: &with(
            &[NAMESPACE],
            "ZoneSetting",
            "zone_id: '${zone.id}', setting_id: min_tls_version, value: '1.1'",
        ),
        path: "/zones/${zone.id}/settings/${it.setting_id}",
        id: "min_tls_version",
        update: Some(("'1.1'", "'1.2'")),
        updated: ("/result/value", r#""1.2""#),
        drift: Some(("PATCH", "", r#"{"value": "1.0"}"#)),
        // A delete restores the value that the import found.
        revise: Some(("'1.2'", "'1.3'")),
        left_behind: Some(r#""1.2""#),
        ..Case::default()
    });
}

#[test]
fn dns_record() {
    run(Case {
        resources: &with(
            &[],
            "DnsRecord",
            "zone_id: '${zone.id}', name: $NAME, ttl: 300, type: A, content: 192.0.2.1",
        ),
        path: "/zones/${zone.id}/dns_records/${it.id}",
        id: "${it.id}",
        update: Some(("192.0.2.1", "192.0.2.2")),
        updated: ("/result/content", r#""192.0.2.2""#),
        drift: Some((
            "PATCH",
            "",
            r#"{"name": "$NAME-moved", "type": "A", "ttl": 1, "content": "192.0.2.3"}"#,
        )),
        replace: Some((
            "type: A, content: 192.0.2.2",
            "type: CNAME, content: Example.NET., proxied: true",
        )),
        ..Case::default()
    });
}

#[test]
fn tunnel() {
    run(Case {
        resources: &with(&[], "Tunnel", "name: $NAME-a, config_src: cloudflare"),
        path: "/accounts/${it.account_id}/cfd_tunnel/${it.id}",
        id: "${it.id}",
        update: Some(("$NAME-a", "$NAME-b")),
        updated: ("/result/name", r#""$NAME-b""#),
        drift: Some(("PATCH", "", r#"{"name": "$NAME-c"}"#)),
        replace: Some(("config_src: cloudflare", "config_src: local")),
        ..Case::default()
    });
}

#[test]
fn tunnel_config() {
    let properties = "tunnel_id: '${tunnel.id}', config: {ingress: [
      {hostname: a.$ZONE, service: 'http://a', originRequest: {noTLSVerify: true}},
      {service: 'http_status:503'}]}";
    run(Case {
        resources: &with(&[TUNNEL], "TunnelConfig", properties),
        path: "/accounts/${it.account_id}/cfd_tunnel/${tunnel.id}/configurations",
        id: "${tunnel.id}",
        update: Some(("http://a", "http://b")),
        updated: ("/result/config/ingress/0/service", r#""http://b""#),
        drift: Some(("PUT", "", r#"{"config": {"ingress": [{"service": "http://c"}]}}"#)),
        left_behind: Some(r#""http_status:404""#),
        ..Case::default()
    });
}

#[test]
fn tunnel_route() {
    run(Case {
        resources: &with(
            &[TUNNEL],
            "TunnelRoute",
            "tunnel_id: '${tunnel.id}', network: 10.77.0.0/24",
        ),
        path: "/accounts/${it.account_id}/teamnet/routes/${it.id}",
        id: "${it.id}",
        update: Some(("10.77.", "10.78.")),
        updated: ("/result/network", r#""10.78.0.0/24""#),
        drift: Some(("PATCH", "", r#"{"network": "10.79.0.0/24"}"#)),
        ..Case::default()
    });
}

#[test]
fn access_application() {
    let policy = "all:
  type: cloudflare:AccessPolicy
  properties: {name: $NAME, decision: allow, include: [{everyone: {}}]}\n";
    run(Case {
        resources: &with(
            &[policy],
            "AccessApplication",
            "policies: ['${all.id}'], app_launcher_visible: false, domain: $NAME-a.$ZONE",
        ),
        path: "/accounts/${it.account_id}/access/apps/${it.id}",
        id: "${it.id}",
        update: Some(("$NAME-a", "$NAME-b")),
        updated: ("/result/destinations/0/uri", r#""$NAME-b.$ZONE""#),
        drift: Some(("PUT", "", r#"{"type": "self_hosted", "domain": "$NAME-c.$ZONE"}"#)),
        ..Case::default()
    });
}

#[test]
fn access_policy() {
    let properties = "name: $NAME, decision: allow, isolation_required: false, \
         include: [{email: {email: a@example.com}}]";
    run(Case {
        resources: &with(&[], "AccessPolicy", properties),
        path: "/accounts/${it.account_id}/access/policies/${it.id}",
        id: "${it.id}",
        update: Some(("{email: {email: a@example.com}}", "{any_valid_service_token: {}}")),
        updated: ("/result/include", r#"[{"any_valid_service_token": {}}]"#),
        drift: Some((
            "PUT",
            "",
            r#"{"name": "$NAME", "decision": "allow", "include": [{"everyone": {}}]}"#,
        )),
        ..Case::default()
    });
}

#[test]
fn access_service_token() {
    run(Case {
        resources: &with(&[], "AccessServiceToken", "name: $NAME"),
        path: "/accounts/${it.account_id}/access/service_tokens/${it.id}",
        id: "${it.id}",
        update: Some(("name: $NAME", "name: $NAME, duration: 24h")),
        updated: ("/result/duration", r#""24h""#),
        drift: Some(("PUT", "", r#"{"name": "$NAME", "duration": "48h"}"#)),
        ..Case::default()
    });
}

#[test]
fn ruleset() {
    let properties = "zone_id: '${zone.id}', phase: http_request_firewall_custom, rules: [
      {ref: one, action: block, expression: ip.src eq 192.0.2.1},
      {action: block, expression: ip.src eq 192.0.2.9}]";
    run(Case {
        resources: &with(&[], "Ruleset", properties),
        path: "/zones/${zone.id}/rulesets/${it.id}",
        id: "${it.id}",
        update: Some(("192.0.2.1", "192.0.2.2")),
        updated: ("/result/rules/0/expression", r#""ip.src eq 192.0.2.2""#),
        drift: Some(("PUT", "", r#"{"rules": []}"#)),
        replace: Some(("phase:", "name: $NAME, phase:")),
        ..Case::default()
    });
}

#[test]
fn r2_bucket() {
    run(Case {
        resources: &with(&[], "R2Bucket", "name: $NAME-a, locationHint: enam"),
        path: "/accounts/${it.account_id}/r2/buckets/${it.name}",
        id: "${it.name}",
        update: Some(("locationHint: enam", "locationHint: apac, storageClass: InfrequentAccess")),
        updated: ("/result/storage_class", r#""InfrequentAccess""#),
        replace: Some(("$NAME-a", "$NAME-b")),
        holds_data: true,
        ..Case::default()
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
        resources: &with(&[NAMESPACE], "WorkerScript", properties),
        path: "/accounts/${it.account_id}/workers/scripts/${it.name}/settings",
        id: "${it.name}",
        update: Some(("2026-01-01", "2026-02-02")),
        updated: ("/result/compatibility_date", r#""2026-02-02""#),
        replace: Some(("$NAME-a", "$NAME-b")),
        ..Case::default()
    });
}

#[test]
fn worker_route() {
    let script = "code:
  type: cloudflare:WorkerScript
  properties: {name: $NAME, content: 'export default {fetch: () => new Response()}'}\n";
    run(Case {
        resources: &with(
            &[script],
            "WorkerRoute",
            "zone_id: '${zone.id}', script: '${code.name}', pattern: $ZONE/$NAME/a",
        ),
        path: "/zones/${zone.id}/workers/routes/${it.id}",
        id: "${it.id}",
        update: Some(("$NAME/a", "$NAME/b")),
        updated: ("/result/pattern", r#""$ZONE/$NAME/b""#),
        drift: Some(("PUT", "", r#"{"pattern": "$ZONE/$NAME/c"}"#)),
        ..Case::default()
    });
}

#[test]
fn kv_namespace() {
    run(Case {
        resources: &with(&[], "KvNamespace", "title: $NAME-a"),
        path: "/accounts/${it.account_id}/storage/kv/namespaces/${it.id}",
        id: "${it.account_id}/${it.id}",
        update: Some(("$NAME-a", "$NAME-b")),
        updated: ("/result/title", r#""$NAME-b""#),
        drift: Some(("PUT", "", r#"{"title": "$NAME-c"}"#)),
        ..Case::default()
    });
}

#[test]
fn origin_certificate() {
    let key = rcgen::KeyPair::generate().unwrap();
    let csr = rcgen::CertificateParams::default().serialize_request(&key).unwrap().pem().unwrap();
    let properties = format!(
        "csr: {csr:?}, hostnames: ['*.$NAME.$ZONE', $ZONE], \
             request_type: origin-ecc, requested_validity: 7"
    );
    run(Case {
        resources: &with(&[], "OriginCertificate", &properties),
        path: "/certificates/${it.id}",
        id: "${it.id}",
        replace: Some(("requested_validity: 7", "requested_validity: 30")),
        ..Case::default()
    });
}
