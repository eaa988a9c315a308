//! The life of each DigitalOcean type.

use super::*;

fn run(case: Case) {
    lifecycle::run(&Account::digitalocean(), &case);
}

fn of(kind: &str, properties: &str) -> Case<'static> {
    Case::of(&format!("digitalocean:{kind}"), properties)
}

const DROPLET: &str = "web:
  type: digitalocean:Droplet
  properties: {name: $NAME, region: nyc1, size: s-1vcpu-1gb, image: debian-13-x64,
    tags: [$NAME]}\n";
const CLUSTER: &str = "k8s:
  type: digitalocean:KubernetesCluster
  properties: {name: $NAME, region: nyc1, version: latest,
    node_pools: [{name: a, size: s-1vcpu-2gb, count: 1}]}\n";
const DATABASES: &str = "db:
  type: digitalocean:DatabaseCluster
  properties: {name: $NAME, engine: mysql, version: 8,
    region: nyc1, size: db-s-1vcpu-1gb, num_nodes: 1}\n";
const DOMAIN: &str = "domain: {type: 'digitalocean:Domain', properties: {name: $NAME.com}}\n";

cases! {
    reserved_ip => run(Case {
        beside: &[DROPLET],
        path: "/v2/reserved_ips/${it.ip}",
        updated: ("/reserved_ip/droplet/name", r#""$NAME""#),
        drift: Some(("POST", "/actions", r#"{"type": "unassign"}"#)),
        replace: Some(("region: nyc1, droplet_id: '${web.id}'", "region: fra1")),
        is_anonymous: true,
        holds_data: true,
        ..of("ReservedIp", "region: nyc1, droplet_id: '${web.id}'")
    }),

    volume => run(Case {
        path: "/v2/volumes/${it.id}",
        update: Some(("size_gigabytes: 1", "size_gigabytes: 2, tags: [$NAME]")),
        updated: ("/volume/size_gigabytes", "2"),
        replace: Some(("ext4", "xfs")),
        holds_data: true,
        ..of("Volume", "name: $NAME, region: nyc1, filesystem_type: ext4, size_gigabytes: 1")
    }),

    domain => run(Case {
        path: "/v2/domains/${it.name}",
        replace: Some((".com", ".net")),
        holds_data: true,
        ..of("Domain", "name: $NAME.com")
    }),

    database => run(Case {
        beside: &[DATABASES],
        path: "/v2/databases/${db.id}/dbs/${it.name}",
        replace: Some(("orders", "stock")),
        holds_data: true,
        ..of("Database", "cluster_id: '${db.id}', name: orders")
    }),
}

#[test]
fn kubernetes_cluster() {
    let properties = "name: $NAME, region: NYC1, version: latest, tags: [$NAME],
      auto_upgrade: false,
      node_pools: [{name: a, size: s-1vcpu-2gb, auto_scale: true, min_nodes: 1, max_nodes: 2,
        labels: {a: b}}]";
    run(Case {
        path: "/v2/kubernetes/clusters/${it.id}",
        update: Some(("auto_upgrade: false", "auto_upgrade: true")),
        updated: ("/kubernetes_cluster/auto_upgrade", "true"),
        drift: Some(("PUT", "", r#"{"name": "$NAME", "auto_upgrade": false}"#)),
        replace: Some(("NYC1", "fra1")),
        holds_data: true,
        ..of("KubernetesCluster", properties)
    });
}

#[test]
fn kubernetes_node_pool() {
    let properties =
        "cluster_id: '${k8s.id}', name: b, size: s-2vcpu-4gb, count: 2, tags: [$NAME-b],
      taints: [{key: gpu, value: none, effect: NoSchedule}]";
    run(Case {
        beside: &[CLUSTER],
        path: "/v2/kubernetes/clusters/${k8s.id}/node_pools/${it.id}",
        update: Some(("count: 2", "count: 3")),
        updated: ("/node_pool/count", "3"),
        drift: Some(("PUT", "", r#"{"name": "b", "count": 1}"#)),
        replace: Some(("s-2vcpu-4gb", "s-4vcpu-8gb")),
        ..of("KubernetesNodePool", properties)
    });
}

#[test]
fn droplet() {
    let properties = "region: nyc1, image: debian-13-x64, user_data: '#one', name: \
         a, size: s-1vcpu-1gb, tags: [$NAME-a]";
    run(Case {
        path: "/v2/droplets/${it.id}",
        update: Some((
            "name: a, size: s-1vcpu-1gb, tags: [$NAME-a]",
            "name: b, size: s-1vcpu-2gb, tags: [$NAME-b], backups: true, ipv6: true",
        )),
        updated: ("/droplet/name", r#""b""#),
        drift: Some(("POST", "/actions", r#"{"type": "rename", "name": "c"}"#)),
        replace: Some(("#one", "#two")),
        holds_data: true,
        ..of("Droplet", properties)
    });
}

#[test]
fn ssh_key() {
    let key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIGlzb2Zvcm0gdGVzdCBrZXksIG5vdCBhIHJlYWwgb25l";
    run(Case {
        path: "/v2/account/keys/${it.id}",
        update: Some(("name: one", "name: two")),
        updated: ("/ssh_key/name", r#""two""#),
        drift: Some(("PUT", "", r#"{"name": "three"}"#)),
        replace: Some(("b25l", "b25m")),
        ..of("SshKey", &format!(r#"name: one, public_key: "{key} me\n""#))
    });
}

#[test]
fn vpc() {
    // A region's first VPC can never be deleted.
    let first =
        "first: {type: 'digitalocean:Vpc', properties: {name: $NAME-first, region: nyc1}}\n";
    let properties =
        "name: $NAME, region: '${first.region}', ip_range: 10.77.0.0/20, description: one";
    run(Case {
        beside: &[first],
        path: "/v2/vpcs/${it.id}",
        update: Some(("description: one", "description: two")),
        updated: ("/vpc/description", r#""two""#),
        drift: Some(("PATCH", "", r#"{"description": "three"}"#)),
        replace: Some(("10.77.", "10.78.")),
        ..of("Vpc", properties)
    });
}

#[test]
fn firewall() {
    let properties = "name: $NAME, droplet_ids: ['${web.id}'], inbound_rules: [
      {protocol: tcp, ports: 22, sources: {addresses: [10.0.0.0/8]}},
      {protocol: icmp, sources: {addresses: [0.0.0.0/0]}}],
      outbound_rules: [{protocol: udp, ports: all, destinations: {addresses: [0.0.0.0/0]}}]";
    let opened = r#"{"name": "$NAME", "outbound_rules": [{"protocol": "tcp", "ports": "25",
      "destinations": {"addresses": ["0.0.0.0/0"]}}]}"#;
    run(Case {
        beside: &[DROPLET],
        path: "/v2/firewalls/${it.id}",
        update: Some(("ports: all", "ports: '53'")),
        updated: ("/firewall/outbound_rules/0/ports", r#""53""#),
        drift: Some(("PUT", "", opened)),
        ..of("Firewall", properties)
    });
}

#[test]
fn load_balancer() {
    let properties = "name: $NAME, region: '${web.region}', tag: '${web.tags[0]}',
      network: EXTERNAL, health_check: {path: /a},
      forwarding_rules: [
      {entry_protocol: http, entry_port: 80, target_protocol: http, target_port: 80},
      {entry_protocol: tcp, entry_port: 22, target_protocol: tcp, target_port: 22}]";
    let reset = r#"{"name": "$NAME", "region": "nyc1", "droplet_ids": [], "forwarding_rules":
        [{"entry_protocol": "http", "entry_port": 81, "target_protocol": "http",
          "target_port": 80}]}"#;
    run(Case {
        beside: &[DROPLET],
        path: "/v2/load_balancers/${it.id}",
        update: Some(("path: /a", "path: /b")),
        updated: ("/load_balancer/health_check/path", r#""/b""#),
        drift: Some(("PUT", "", reset)),
        replace: Some(("EXTERNAL", "INTERNAL")),
        ..of("LoadBalancer", properties)
    });
}

#[test]
fn volume_attachment() {
    let volume = "data: {type: 'digitalocean:Volume', properties: {name: \
         $NAME, region: nyc1, size_gigabytes: 1}}\n";
    run(Case {
        beside: &[DROPLET, volume],
        path: "/v2/volumes/${it.volume_id}",
        id: Some("${it.volume_id}/${it.droplet_id}"),
        updated: ("/volume/droplet_ids", ""),
        left_behind: Some("[]"),
        ..of("VolumeAttachment", "volume_id: '${data.id}', droplet_id: '${web.id}'")
    });
}

#[test]
fn dns_record() {
    let properties =
        "domain_id: '${domain.name}', name: WWW.$NAME.com, type: CNAME, data: a.example.net";
    run(Case {
        beside: &[DOMAIN],
        path: "/v2/domains/${domain.name}/records/${it.id}",
        id: Some("${domain.name}/${it.id}"),
        update: Some(("a.example.net", "b.example.net.")),
        updated: ("/domain_record/data", r#""b.example.net""#),
        drift: Some(("PATCH", "", r#"{"type": "CNAME", "data": "c.example.net."}"#)),
        replace: Some(("type: CNAME, data: b.example.net.", "type: A, data: 192.0.2.1")),
        ..of("DnsRecord", properties)
    });
}

#[test]
fn certificate() {
    let made = rcgen::generate_simple_self_signed(["example.com".to_owned()]).unwrap();
    let (key, leaf) = (made.signing_key.serialize_pem(), made.cert.pem());
    let properties = format!("name: $NAME-a, private_key: {key:?}, leaf_certificate: {leaf:?}");
    run(Case {
        path: "/v2/certificates/${it.id}",
        cannot_be_written: true,
        id: Some("${it.name}"),
        replace: Some(("$NAME-a", "$NAME-b")),
        ..of("Certificate", &properties)
    });
}

#[test]
fn database_cluster() {
    let upgraded = "b], version: 17, size: db-s-1vcpu-2gb";
    let properties = "name: $NAME, engine: pg, region: nyc1,
      maintenance_window: {day: monday, hour: '13:00'},
      tags: [$NAME, a], version: 16, size: db-s-1vcpu-1gb, num_nodes: 1";
    run(Case {
        path: "/v2/databases/${it.id}",
        update: Some(("a], version: 16, size: db-s-1vcpu-1gb", upgraded)),
        updated: ("/database/maintenance_window/day", r#""monday""#),
        drift: Some(("PUT", "/maintenance", r#"{"day": "friday", "hour": "01:00"}"#)),
        replace: Some(("name: $NAME", "name: $NAME-b")),
        holds_data: true,
        ..of("DatabaseCluster", properties)
    });
}

#[test]
fn database_user() {
    let reset = r#"{"mysql_settings": {"auth_plugin": "caching_sha2_password"}}"#;
    run(Case {
        beside: &[DATABASES],
        path: "/v2/databases/${db.id}/users/${it.name}",
        update: Some(("app", "app, mysql_settings: {auth_plugin: mysql_native_password}")),
        updated: ("/user/mysql_settings/auth_plugin", r#""mysql_native_password""#),
        drift: Some(("POST", "/reset_auth", reset)),
        replace: Some(("name: app", "name: job")),
        ..of("DatabaseUser", "cluster_id: '${db.id}', name: app")
    });
}

#[test]
fn database_firewall() {
    let properties = "cluster_id: '${db.id}', rules: [{type: ip_addr, value: 192.0.2.1}]";
    run(Case {
        beside: &[DATABASES],
        path: "/v2/databases/${db.id}/firewall",
        update: Some(("192.0.2.1", "192.0.2.2")),
        updated: ("/rules/0/value", r#""192.0.2.2""#),
        drift: Some(("PUT", "", r#"{"rules": []}"#)),
        left_behind: Some("null"),
        ..of("DatabaseFirewall", properties)
    });
}

#[test]
fn container_registry() {
    let account = Account::digitalocean();
    let case = Case {
        path: "/v2/registries/${it.name}",
        update: Some(("basic", "professional")),
        updated: ("/registry/name", r#""$NAME-a""#),
        replace: Some(("$NAME-a", "$NAME-b")),
        holds_data: true,
        ..of("ContainerRegistry", "name: $NAME-a, subscription_tier_slug: basic")
    };
    lifecycle::run(&account, &case);
    if let Some(cloud) = account.stand_in() {
        assert_eq!(cloud.object("subscription").unwrap()["tier"]["slug"], "professional");
    }
}

#[test]
fn project() {
    let properties =
        "name: $NAME, resources: ['${domain.urn}'], environment: Staging, purpose: selling";
    run(Case {
        beside: &[DOMAIN],
        path: "/v2/projects/${it.id}",
        update: Some(("selling", "testing")),
        updated: ("/project/purpose", r#""Other: testing""#),
        drift: Some(("PATCH", "", r#"{"purpose": "IoT"}"#)),
        ..of("Project", properties)
    });
}
