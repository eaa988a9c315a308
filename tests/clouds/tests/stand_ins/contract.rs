//! The contract checks can fail, and the switches do what they say.
#![cfg(test)]

use std::time::Duration;

use isoform_test_clouds::{Cloudflare, DigitalOcean, Effect, Fault, StandIn, has_contracts};
use serde_json::{Value, json};
use ureq::http::{Request, Response};

type Reply = Result<Response<ureq::Body>, ureq::Error>;

fn send(to: &StandIn, method: &str, target: &str, body: Value) -> Reply {
    let request = Request::builder()
        .method(method)
        .uri(format!("{}{target}", to.url()))
        .header("authorization", format!("Bearer {}", to.token()))
        .header("content-type", "application/json")
        .body(if body.is_null() { String::new() } else { body.to_string() })?;
    let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
    config.build().new_agent().run(request)
}

#[test]
fn a_request_outside_the_contract_is_refused_and_reported() {
    if !has_contracts() {
        return;
    }
    let cloud = DigitalOcean::start("");
    let pool = json!({"name": "a", "size": "s-1vcpu-2gb", "count": 1, "autoscale": true});
    let cluster = json!({"name": "a", "region": "nyc1", "version": "latest", "node_pools": [pool]});
    for (method, target, body, breach) in [
        ("POST", "/v2/vpcs", json!({"name": "a", "region": "nyc1", "range": ""}), "'range'"),
        ("POST", "/v2/vpcs", json!({"name": "a"}), "region"),
        ("POST", "/v2/vpcs", json!({"name": 1, "region": "nyc1"}), "/name"),
        ("POST", "/v2/domains", json!({"name": "example.com", "ttl": 60}), "/ttl"),
        ("POST", "/v2/kubernetes/clusters", cluster, "'autoscale'"),
        ("GET", "/v2/vpcs?name=a", Value::Null, "unknown query parameter"),
        ("GET", "/v2/vpcs?per_page=201", Value::Null, "per_page"),
        ("GET", "/v2/vpc", Value::Null, "no such operation"),
    ] {
        assert_eq!(send(&cloud, method, target, body).unwrap().status(), 400);
        let breaches = cloud.take_breaches().join("\n");
        assert!(breaches.contains(breach), "{target}: {breaches}");
    }
    assert!(cloud.objects("/v2/vpcs").is_empty());
}

#[test]
fn a_reply_outside_the_contract_fails_the_test() {
    if !has_contracts() {
        return;
    }
    let cloud = Cloudflare::start();
    let zone = format!("/zones/{}", cloud.add_zone("example.com"));
    cloud.edit(&zone, json!({"status": "asleep"}));
    send(&cloud, "GET", &zone, Value::Null).unwrap();
    let panic = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| drop(cloud))).unwrap_err();
    let report = panic.downcast_ref::<String>().unwrap();
    assert!(report.contains("the stand-in's 200 reply: at `/result/status`"), "{report}");
}

#[test]
fn a_lost_reply_has_its_effect_and_a_lost_request_has_none() {
    let cloud = DigitalOcean::start("");
    for (effect, domains) in [(Effect::LoseRequest, 0), (Effect::LoseReply, 1)] {
        cloud.inject(Fault::once("POST", "/domains", effect));
        send(&cloud, "POST", "/v2/domains", json!({"name": "example.com"})).unwrap_err();
        assert_eq!(cloud.objects("/v2/domains").len(), domains);
    }
}

#[test]
fn the_rate_limit_counts_down_and_then_refuses() {
    let cloud = Cloudflare::start();
    cloud.set_rate_limit(2, Duration::from_secs(3600));
    for (status, left) in [(200, "r=1;"), (200, "r=0;"), (429, "r=0;")] {
        let reply = send(&cloud, "GET", "/zones", Value::Null).unwrap();
        assert_eq!(reply.status(), status);
        assert!(reply.headers()["ratelimit"].to_str().unwrap().contains(left));
        assert_eq!(reply.headers().contains_key("retry-after"), status == 429);
    }
}
