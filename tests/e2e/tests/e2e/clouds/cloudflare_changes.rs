//! What changes at Cloudflare behind a stack's back, and what its API does not show.

use super::*;

const ZONE: &str = "
    zone: {type: 'cloudflare:Zone', properties: {name: example.org}}
    hosts:
      type: cloudflare:DnsRecord
      forEach: [a, b, c]
      properties: {zone_id: '${zone.id}', name: '${each.key}', type: A, content: 192.0.2.1}
";
const WORKER: &str = "
    api:
      type: cloudflare:WorkerScript
      properties:
        name: api
        content: export default 1
        bindings: [{name: KEY, type: secret_text, text: the-secret}]
";

#[test]
fn a_deleted_zone_is_gone_with_its_records_once_the_list_agrees() {
    let (cloud, project, _) = up_on_cloudflare(ZONE);
    let path = || format!("/zones/{}", cloud.objects("/zones")[1]["id"].as_str().unwrap());
    let refuse = |status, code, message| {
        let errors = json!([{"code": code, "message": message}]);
        Effect::Json(status, json!({"success": false, "errors": errors}))
    };
    let unknown = Fault::always("GET", &path(), refuse(400, 1001, "Invalid zone identifier"));
    during(&cloud, unknown, || project.up().fails().says("code 1001"));

    let old = path();
    cloud.by_hand("DELETE", &old, json!(null));
    let forbidden = Fault::always("GET", &old, refuse(403, 9109, "Invalid access token"));
    during(&cloud, forbidden, || project.up().fails().says("code 9109"));
    project.up().succeeds();
    assert_eq!(cloud.objects(&(path() + "/dns_records")).len(), 3);

    cloud.by_hand("DELETE", &path(), json!(null));
    project.isoform("destroy --yes --no-refresh").succeeds();
    project.isoform(&["import", "cloudflare:Zone", "other", &"0".repeat(32)]).says("there is no");
}

#[test]
fn an_upload_keeps_what_the_stack_does_not_declare_of_a_worker() {
    let (cloud, project, _) = up_on_cloudflare(WORKER);
    let path = in_account("workers/scripts/api");
    let mut settings = cloud.object(&path).unwrap()["_settings"].take();
    settings["tail_consumers"] = json!([{"service": "logs"}]);
    let exports = json!({"Admin": {"type": "worker"}});
    let modules = json!({"a-library.js": "export const a = 1", "index.js": "export default 1"});
    cloud.edit(&path, json!({"_settings": settings, "_modules": modules, "_main": "index.js"}));
    cloud.edit(&path, json!({"has_assets": true, "exports": exports}));
    project.assert_no_changes();

    project.edit("export default 1", "export default 2").up().succeeds();
    let worker = cloud.object(&path).unwrap();
    let modules = json!({"a-library.js": "export const a = 1", "index.js": "export default 2"});
    assert_eq!(worker["_modules"], modules);
    assert_eq!((&worker["_main"], &worker["has_assets"]), (&json!("index.js"), &json!(true)));
    assert_eq!((&worker["_settings"], &worker["exports"]), (&settings, &exports));
    project.assert_no_changes();
}

#[test]
fn a_declared_secret_is_uploaded_again_after_a_secret_was_changed_by_hand() {
    let (cloud, project, _) = on_cloudflare(WORKER);
    let second = "the-secret}, {name: OLD, type: secret_text, text: old-secret}";
    project.edit("the-secret}", second).up().succeeds();
    project.edit(second, "the-secret}").converge();

    let path = in_account("workers/scripts/api");
    let mut settings = cloud.object(&path).unwrap()["_settings"].take();
    settings["annotations"] = json!({"workers/triggered_by": "secret"});
    let changed = json!([{"name": "KEY", "type": "secret_text", "text": "changed"}]);
    cloud.edit(&path, json!({"_settings": settings, "_bindings": changed}));
    project.up().succeeds().never_says("the-secret");
    assert_eq!(cloud.object(&path).unwrap()["_bindings"][0]["text"], "the-secret");
    project.assert_no_changes();
}

#[test]
fn a_service_token_near_its_end_is_extended_and_keeps_its_secret() {
    let (cloud, project, _) = up_on_cloudflare(&it("cloudflare:AccessServiceToken", "name: ci"));
    let path = only(&cloud, &in_account("access/service_tokens"));
    cloud.edit(&path, json!({"expires_at": "2020-01-31T00:00:00Z"}));
    project.assert_changes().says("2020-01-31");
    assert_eq!(writes(&cloud, || project.converge()), [format!("POST {path}/refresh")]);
}

#[test]
fn an_imported_certificate_is_not_replaced_when_its_own_request_is_declared() {
    let [own, other] = [certificate_request(), certificate_request()];
    let (cloud, project, _) = on_cloudflare("");
    let request = json!({"csr": own, "hostnames": ["example.com"], "request_type": "origin-ecc"});
    let id = cloud.by_hand("POST", "/certificates", request)["result"]["id"].take();
    project.stack("name: shop");
    let import = ["import", "cloudflare:OriginCertificate", "it", id.as_str().unwrap()];
    project.append(&project.isoform(&import).succeeds().stdout).assert_no_changes();

    let with = |csr: &str| {
        let rest = "hostnames: [example.com], request_type: origin-ecc";
        it("cloudflare:OriginCertificate", &format!("csr: {csr:?}, {rest}"))
    };
    project.declare(&[&with(&own)]).assert_no_changes();
    project.declare(&[&with(&other)]);
    project.assert_changes().says("cannot be changed in place");
}

#[test]
fn an_application_takes_its_domain_from_its_destinations() {
    let (cloud, project, _) = on_cloudflare(&resource("tunnel", "cloudflare:Tunnel", "name: edge"));
    let destinations = "destinations: [{uri: '${tunnel.hostname}'}, {uri: b.example.com}]";
    project.add_resource(&it("cloudflare:AccessApplication", destinations)).converge();
    project.edit("{uri: '${tunnel.hostname}'}, ", "").up().succeeds();
    assert_eq!(cloud.objects(&in_account("access/apps"))[0]["domain"], "b.example.com");
    project.edit("{uri: b.example.com}", "").up().exits(2).says("needs `domain`");
}

#[test]
fn a_ttl_under_a_minute_needs_an_enterprise_zone() {
    let record = "zone_id: ZONE, name: a, type: A, content: 192.0.2.1, ttl: 30";
    let (cloud, project, records) = on_cloudflare(&it("cloudflare:DnsRecord", record));
    project.preview().fails().says("only an Enterprise zone");
    cloud.edit(&only(&cloud, "/zones"), json!({"plan": {"legacy_id": "enterprise"}}));
    project.up().succeeds();
    assert_eq!(cloud.objects(&records)[0]["ttl"], 30);
}
