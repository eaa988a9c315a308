"""Drives the DigitalOcean stand-in with pydo. Arguments: its address and its token."""

import sys

from azure.core.exceptions import HttpResponseError
from pydo import Client

url, token = sys.argv[1:]
others = ("inference_endpoint", "agents_endpoint", "gateway_endpoint")
do = Client(token, endpoint=url, retry_total=0, **dict.fromkeys(others, url))


def call(operation, *args, **kwargs):
    return operation(*args, enforce_https=False, **kwargs)


def until(attempt):
    """Repeats a call until it gives something. The stand-in's time passes by requests."""
    for _ in range(20):
        try:
            if result := attempt():
                return result
        except HttpResponseError as error:
            if error.status_code != 409:
                raise
    raise TimeoutError


def await_status(get, key, id, wanted):
    """A new object reads as an error at first, which has no such key."""
    until(lambda: call(get, id).get(key, {}).get("status") == wanted)


def act(post, id, **action):
    started = call(post, id, action)["action"]
    await_status(do.actions.get, "action", started["id"], "completed")


call(do.vpcs.create, {"name": "first", "region": "nyc1"})
vpc = call(do.vpcs.create, {"name": "second", "region": "nyc1"})["vpc"]["id"]
assert call(do.vpcs.patch, vpc, {"description": "ours"})["vpc"]["default"] is False

k8s = do.kubernetes
assert call(k8s.list_options)["options"]["versions"]
pool = {"name": "pool", "size": "s-1vcpu-2gb", "count": 2}
spec = {"name": "main", "region": "nyc1", "version": "1.33", "vpc_uuid": vpc}
made = call(k8s.create_cluster, spec | {"node_pools": [pool]})["kubernetes_cluster"]
assert (made["version"], made["status"]["state"]) == ("1.33.10-do.1", "provisioning")
cluster = made["id"]
await_status(k8s.get_cluster, "kubernetes_cluster", cluster, {"state": "running"})
upgrades = call(k8s.get_available_upgrades, cluster)["available_upgrade_versions"]
call(k8s.upgrade_cluster, cluster, {"version": upgrades[0]["slug"]})
extra = call(k8s.add_node_pool, cluster, pool | {"name": "extra"})["node_pool"]["id"]
spec = {"name": "extra", "count": 3}
assert call(k8s.update_node_pool, cluster, extra, spec)["node_pool"]
call(k8s.delete_node_pool, cluster, extra)
call(k8s.delete_cluster, cluster)
until(lambda: call(do.vpcs.delete, vpc) is None)

spec = {"name": "me", "public_key": "ssh-ed25519 AAAA me\n"}
key = call(do.ssh_keys.create, spec)["ssh_key"]
until(lambda: call(do.ssh_keys.get, key["fingerprint"]).get("ssh_key"))
image = call(do.images.get, "debian-13-x64")["image"]["id"]
spec = {"name": "web", "region": "NYC1", "size": "s-1vcpu-1gb", "image": image}
droplet = call(do.droplets.create, spec | {"tags": ["web"]})["droplet"]["id"]
await_status(do.droplets.get, "droplet", droplet, "active")
act(do.droplet_actions.post, droplet, type="rename", name="www")
tagged = call(do.droplets.list, tag_name="web")["droplets"]
assert [one["name"] for one in tagged] == ["www"]

spec = {"name": "data", "region": "nyc1", "size_gigabytes": 1}
volume = call(do.volumes.create, spec)["volume"]["id"]
for kind in ("attach", "detach"):
    act(do.volume_actions.post_by_id, volume, type=kind, droplet_id=droplet)
call(do.volumes.delete, volume)
address = call(do.reserved_ips.create, {"droplet_id": droplet})["reserved_ip"]["ip"]
act(do.reserved_ips_actions.post, address, type="unassign")
call(do.reserved_ips.delete, address)

rule = {"protocol": "tcp", "ports": "all", "sources": {"addresses": ["10.0.0.0/8"]}}
spec = {"name": "web", "inbound_rules": [rule]}
firewall = call(do.firewalls.create, spec)["firewall"]
assert firewall["inbound_rules"][0]["ports"] == "0"
call(do.firewalls.delete, firewall["id"])
spec = {"name": "tls", "type": "lets_encrypt", "dns_names": ["example.com"]}
certificate = call(do.certificates.create, spec)["certificate"]["id"]
entry = {"entry_protocol": "https", "entry_port": 443, "certificate_id": certificate}
rules = [entry | {"target_protocol": "http", "target_port": 80}]
spec = {"name": "front", "region": "nyc1", "tag": "web", "forwarding_rules": rules}
balancer = call(do.load_balancers.create, spec)["load_balancer"]
assert balancer["droplet_ids"] == [droplet]
call(do.load_balancers.delete, balancer["id"])
call(do.certificates.delete, certificate)
call(do.droplets.destroy, droplet)

call(do.domains.create, {"name": "example.com"})
spec = {"type": "CNAME", "name": "www", "data": "example.com."}
record = call(do.domains.create_record, "example.com", spec)["domain_record"]
assert record["data"] == "@"
first = call(do.domains.list_records, "example.com", per_page=3)
assert first["meta"]["total"] == 5
assert "page=2" in first["links"]["pages"]["next"]
call(do.domains.delete, "example.com")

db = do.databases
spec = {"name": "pg", "engine": "pg", "version": "17", "region": "nyc1"}
size = {"size": "db-s-1vcpu-1gb", "num_nodes": 1}
pg = call(db.create_cluster, spec | size)["database"]["id"]
await_status(db.get_cluster, "database", pg, "online")
assert call(db.add, pg, {"name": "shop"})["db"] == {"name": "shop"}
assert call(db.add_user, pg, {"name": "app"})["user"]["password"]
call(db.update_firewall_rules, pg, {"rules": [{"type": "tag", "value": "web"}]})
assert len(call(db.list_firewall_rules, pg)["rules"]) == 1
call(db.destroy_cluster, pg)

call(do.registries.create, {"name": "images", "subscription_tier_slug": "basic"})
assert call(do.registries.get_docker_credentials, "images")["auths"]
call(do.registries.delete, "images")
project = call(do.projects.create, {"name": "shop", "purpose": "selling"})["project"]
assert project["purpose"] == "Other: selling"
call(do.projects.delete, project["id"])
