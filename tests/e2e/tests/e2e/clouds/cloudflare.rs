//! Cloudflare's quirks, among them those that other tools' users have reported.

use super::*;

const WWW: &str = "
    www:
      type: cloudflare:DnsRecord
      properties: {zone_id: ZONE, name: www, type: CNAME, content: shop.example.net}
";
const TUNNEL: &str = "
    tunnel: {type: 'cloudflare:Tunnel', properties: {name: edge}}
    route:
      type: cloudflare:TunnelRoute
      properties: {tunnel_id: '${tunnel.id}', network: 10.0.0.0/24}
";

#[test]
fn a_clash_prints_the_line_that_imports_the_record_with_no_write() {
    let (cloud, project, records) = on_cloudflare(WWW);
    let theirs = json!({
        "name": "www", "type": "CNAME", "content": "shop.example.net", "ttl": 300,
        "comment": "theirs",
    });
    let theirs = cloud.by_hand("POST", &records, theirs)["result"].take();
    let import = format!("import: {}", theirs["id"]);
    project.up().fails().says(&format!("options: {{{import}}}"));

    assert_no_writes(&cloud, || project.add_options(&import).converge());
    assert_eq!(cloud.objects(&records), [theirs]);

    // What the file does not declare outlives an update.
    project.edit("shop.", "store.").up().succeeds();
    let record = &cloud.objects(&records)[0];
    let kept = json!([record["content"], record["ttl"], record["comment"]]);
    assert_eq!(kept, json!(["store.example.net", 300, "theirs"]));
}

#[test]
fn the_import_command_writes_a_declaration_that_previews_clean() {
    let (cloud, project, records) = up_on_cloudflare(TUNNEL);
    let data = json!({"flags": 0, "tag": "issue", "value": "ca.example"});
    let theirs = json!({"name": "@", "type": "CAA", "ttl": 1, "data": data});
    let id = cloud.by_hand("POST", &records, theirs)["result"]["id"].take();
    let id = format!("{}/{}", records.split('/').nth(2).unwrap(), id.as_str().unwrap());
    assert_no_writes(&cloud, || {
        let printed = project.isoform(&["import", "cloudflare:DnsRecord", "caa", &id]).succeeds();
        project.add_resource(&printed.stdout.replace("resources:\n", "")).assert_no_changes();
    });
}

#[test]
fn a_property_that_is_dropped_returns_to_its_default() {
    let (cloud, project, records) =
        up_on_cloudflare(&WWW.replace("name: www", "name: www, proxied: true, comment: ours"));
    project.edit(", proxied: true, comment: ours", "").up().succeeds();
    let record = &cloud.objects(&records)[0];
    assert_eq!(json!([record["proxied"], record["comment"]]), json!([false, ""]));
    project.assert_no_changes();
}

#[test]
fn what_cloudflare_respells_is_no_difference() {
    let records = [
        "name: '@', type: AAAA, content: '2001:DB8:0:0::1'",
        "name: Bücher, type: CNAME, content: Shop.Example.NET., proxied: true, ttl: 300",
        "name: alias.example.com., type: CNAME, content: '@'",
        &format!("name: dkim, type: TXT, content: {}", "k".repeat(300)),
        r#"name: spf, type: TXT, content: '"v=spf1 " "-all"', settings: {ipv4_only: false}"#,
        "name: '@', type: MX, content: mail.example.com., priority: 0",
        "name: '@', type: CAA, data: {flags: 0, tag: iodef, value: 'mailto:a@example.com'}",
        "name: _sip._tcp, type: SRV, data: {priority: 1, weight: 1, \
         port: 5060, target: sip.example.net}",
    ];
    let resources = records.iter().enumerate().map(|(n, record)| {
        resource(&format!("r{n}"), "cloudflare:DnsRecord", &format!("zone_id: ZONE, {record}"))
    });
    let (cloud, project, collection) = on_cloudflare(&resources.collect::<String>());
    project.converge();

    // The API would accept a second SRV record just like the first.
    project.isoform("state rm r7").succeeds();
    project.up().fails().says("options: {import:");
    assert_eq!(cloud.objects(&collection).len(), records.len());
}

#[test]
fn a_thousand_records_take_one_request_each_to_create_and_one_in_all_to_preview() {
    let names: Vec<_> = (0..1000).map(|n| format!("host{n}")).collect();
    let record = "zone_id: ZONE, name: '${each.key}', type: A, content: 192.0.2.1";
    let hosts = it("cloudflare:DnsRecord", record) + &format!("  forEach: [{}]", names.join(", "));
    let (cloud, project, records) = on_cloudflare(&hosts);
    project.command("up --yes").quiet().run().succeeds();
    assert_eq!((cloud.objects(&records).len(), cloud.requests().len()), (1000, 1000));

    cloud.clear_log();
    project.assert_no_changes();
    assert_eq!(cloud.requests().len(), 1, "{:?}", cloud.requests());

    let ids = cloud.objects(&records);
    let path = |index: usize| format!("{records}/{}", ids[index]["id"].as_str().unwrap());
    cloud.remove(&path(0));
    cloud.edit(&path(999), json!({"content": "192.0.2.2"}));
    assert_eq!(writes(&cloud, || project.up().succeeds()).len(), 2, "{:?}", cloud.writes());
}

#[test]
fn a_tunnel_with_live_connections_is_cleared_and_deleted() {
    let (cloud, project, _) = on_cloudflare(TUNNEL);
    project.append("outputs: {token: '${tunnel.token}'}");
    let up = project.up().succeeds();
    let tunnel = only(&cloud, &in_account("cfd_tunnel"));
    let token = cloud.by_hand("GET", &format!("{tunnel}/token"), json!(null))["result"].take();
    up.never_says(token.as_str().unwrap());
    project.assert_not_stored(token.as_str().unwrap());

    cloud.connect_tunnel(tunnel.rsplit('/').next().unwrap());
    project.destroy().succeeds();
    assert!(cloud.writes().contains(&format!("DELETE {tunnel}/connections")));
    assert!(cloud.objects(&in_account("cfd_tunnel")).is_empty());
}

#[test]
fn a_route_that_is_deleted_by_hand_is_created_again() {
    let (cloud, project, _) = up_on_cloudflare(TUNNEL);
    let routes = in_account("teamnet/routes");
    let old = only(&cloud, &routes);
    cloud.by_hand("DELETE", &old, json!(null));
    project.assert_changes().has_line(&["+", "route"]);
    project.up().succeeds();
    assert_ne!(only(&cloud, &routes), old);
}

#[test]
fn a_route_that_vanished_with_its_tunnel_counts_as_deleted() {
    let (cloud, project, _) = up_on_cloudflare(TUNNEL);
    let route = only(&cloud, &in_account("teamnet/routes"));
    cloud.by_hand("DELETE", &only(&cloud, &in_account("cfd_tunnel")), json!(null));
    project.isoform("destroy --yes --no-refresh").succeeds();
    let refused = cloud.requests().into_iter().filter(|request| request.status == Some(404));
    assert!(refused.into_iter().any(|request| request.method == "DELETE" && request.path == route));
}

#[test]
fn a_phase_with_rules_of_its_own_is_never_overwritten() {
    let phase = "http_request_firewall_custom";
    let ruleset = it("cloudflare:Ruleset", &format!("zone_id: ZONE, phase: {phase}, rules: []"));
    let (cloud, project, records) = on_cloudflare(&ruleset);
    let rules = json!([{"action": "block", "expression": "true"}]);
    let theirs = json!({"name": "default", "kind": "zone", "phase": phase, "rules": rules});
    cloud.by_hand("POST", &records.replace("dns_records", "rulesets"), theirs);
    project.up().fails().says("options: {import:");
    assert_eq!(cloud.writes(), [""; 0]);
}

#[test]
fn a_worker_follows_its_file_and_keeps_secrets_that_are_not_ours() {
    let properties = "name: api, content_file: dist/api.js, \
        bindings: [{name: OURS, type: secret_text, text: first-secret}]";
    let (cloud, project, _) = on_cloudflare(&it("cloudflare:WorkerScript", properties));
    project.write("dist/api.js", "export default 1");
    project.up().succeeds().never_says("first-secret");
    let path = in_account("workers/scripts/api");
    let stored = |field: &str| cloud.object(&path).unwrap()[field].take();
    let theirs = json!({"name": "THEIRS", "type": "secret_text", "text": "theirs"});
    cloud.edit(&path, json!({"_bindings": [stored("_bindings")[0], theirs]}));

    project.write("dist/api.js", "export default 2");
    project.edit("first-secret", "second-secret").up().succeeds();
    assert_eq!(stored("_modules")["worker.js"], "export default 2\n");
    assert_eq!(stored("_bindings")[0]["text"], "second-secret");
    project.assert_no_changes();

    cloud.edit(&path, json!({"_modules": {"worker.js": "edited in the dashboard"}}));
    project.edit("[{name: OURS, type: secret_text, text: second-secret}]", "[]").up().succeeds();
    assert_eq!(stored("_bindings"), json!([theirs]));
    cloud.edit(&path, json!({"_modules": {"worker.js": "edited again"}}));
    project.up().succeeds();
    assert_eq!(stored("_modules")["worker.js"], "export default 2\n");
}

#[test]
fn a_bucket_is_reached_in_its_jurisdiction_and_its_class_is_repaired() {
    let properties = "name: files, jurisdiction: eu, storageClass: Standard";
    let (cloud, project, _) = up_on_cloudflare(&it("cloudflare:R2Bucket", properties));
    let path = in_account("r2/eu/buckets/files");
    cloud.edit(&path, json!({"storage_class": "InfrequentAccess"}));
    project.up().succeeds();
    assert_eq!(cloud.object(&path).unwrap()["storage_class"], "Standard");
    project.destroy().succeeds();
    assert_eq!(cloud.object(&path), None);
}

#[test]
fn a_secret_in_the_providers_config_stays_one_in_its_resources() {
    let (_cloud, project, _) = on_cloudflare(
        "
        files: {type: 'cloudflare:R2Bucket', properties: {name: files}}
        tunnel: {type: 'cloudflare:Tunnel', properties: {name: edge}}
        zone: {type: 'cloudflare:Zone', properties: {name: example.org}}
        ",
    );
    project.append(
        "
        providers: {cloudflare: {config: {account_id: '${env.CLOUDFLARE_ACCOUNT_ID}'}}}
        lookups: {account: {type: 'cloudflare:Account'}}
        outputs: {all: ['${files}', '${tunnel}', '${zone}', '${account}']}
        ",
    );
    let account = Cloudflare::ACCOUNT;
    project.converge().never_says(account);
    project.refresh().succeeds();
    project.assert_not_stored(account);
    project.edit("Tunnel', properties: {name: edge", "R2Bucket', properties: {name: files");
    project.preview().exits(2).says("is declared twice").never_says(account);
    project.destroy().succeeds().never_says(account);
}

#[test]
fn an_id_that_is_made_from_a_secret_is_neither_stored_nor_shown() {
    let bucket = resource("files", "cloudflare:R2Bucket", "name: '${config.bucket}'");
    let (cloud, mut project, _) = on_cloudflare(&bucket);
    project.append("config: {bucket: {type: string, env: BUCKET}}");
    project.env("BUCKET", "planted-bucket").up().succeeds();
    assert!(!project.files_with("planted-bucket").is_empty());
    project.edit("type: string", "secret: true").up().succeeds();
    let assert_hidden = |project: &Project, name: &str| {
        project.assert_not_stored(name);
        project.isoform("state ls").succeeds().never_says(name);
        project.isoform("state ls --json").succeeds().never_says(name);
        project.isoform("state show files --show-secrets").says(name);
        project.assert_no_changes();
    };
    assert_hidden(&project, "planted-bucket");

    project.env("BUCKET", "second-bucket");
    up_losing(&project, "files").succeeds().never_says("second-bucket");
    assert_hidden(&project, "second-bucket");
    let bucket = in_account("r2/buckets/second-bucket");
    assert!(cloud.object(&bucket).is_some());
    project.destroy().succeeds();
    assert_eq!(cloud.object(&bucket), None);
}

#[test]
fn a_service_token_whose_reply_was_lost_gets_a_secret_that_works() {
    let (cloud, project, _) = on_cloudflare(&it("cloudflare:AccessServiceToken", "name: ci"));
    project.append("outputs: {secret: '${it.client_secret}'}");
    cloud.inject(Fault::once("POST", "/service_tokens", Effect::LoseReply));
    project.up().succeeds();
    project.refresh().succeeds();
    let token = cloud.object(&only(&cloud, &in_account("access/service_tokens"))).unwrap();
    project.isoform("output secret --show-secrets").says(token["_secret"].as_str().unwrap());
}

#[test]
fn lookups_find_one_object_or_say_why_not() {
    let (cloud, project, records) = up_on_cloudflare(TUNNEL);
    let www = |address| json!({"name": "www", "type": "A", "content": address, "ttl": 1});
    cloud.by_hand("POST", &records, www("192.0.2.1"));
    project.append(
        "
        lookups:
          account: {type: 'cloudflare:Account'}
          zone: {type: 'cloudflare:Zone', properties: {name: Example.com}}
          www: {type: 'cloudflare:DnsRecord', properties: {zone_id: '${zone.id}', name: www}}
          edge: {type: 'cloudflare:Tunnel', properties: {name: edge}}
        outputs:
          all: ${account.name} ${zone.account_id == account.id}
            ${www.content} ${edge.hostname == tunnel.hostname}
        ",
    );
    project.up().succeeds();
    assert_eq!(project.output("all"), "Example true 192.0.2.1 true");
    cloud.by_hand("POST", &records, www("192.0.2.2"));
    project.preview().fails().says("2 objects match");
}
