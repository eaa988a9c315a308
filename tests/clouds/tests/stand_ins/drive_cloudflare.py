"""Drives the Cloudflare stand-in with the vendor's SDK. Arguments: its address and its token."""

import sys

import cloudflare

url, token = sys.argv[1:]
cf = cloudflare.Cloudflare(
    api_token=token, base_url=url, max_retries=0, _strict_response_validation=True
)

[account] = cf.accounts.list()
in_account = {"account_id": account.id}
zone = cf.zones.create(account={"id": account.id}, name="example.com")
in_zone = {"zone_id": zone.id}
assert cf.zones.edit(paused=True, **in_zone).paused
assert [found.status for found in cf.zones.list(name="example.com")] == ["pending"]
assert cf.zones.settings.edit("ssl", value="strict", **in_zone).value == "strict"

dns = cf.dns.records
record = dns.create(
    name="bücher", type="AAAA", content="2001:DB8:0::1", ttl=300, **in_zone
)
assert (record.name, record.content) == ("xn--bcher-kva.example.com", "2001:db8::1")
caa = {"flags": 0, "tag": "issue", "value": "ca.example"}
assert dns.create(name="@", type="CAA", data=caa, ttl=1, **in_zone).data.tag == "issue"
dns.create(name="@", type="TXT", content="x" * 300, ttl=1, **in_zone)
assert len(list(dns.list(per_page=2, **in_zone))) == 3
try:
    dns.create(name="bücher", type="CNAME", content="example.net", ttl=1, **in_zone)
    sys.exit("a CNAME was accepted beside an address")
except cloudflare.BadRequestError as error:
    assert error.errors[0].code == 81053
dns.delete(record.id, **in_zone)

tunnels = cf.zero_trust.tunnels.cloudflared
tunnel = tunnels.create(name="edge", config_src="cloudflare", **in_account).id
assert tunnels.token.get(tunnel, **in_account)
# The SDK's model insists on a hostname in every rule, and `*` also matches everything.
config = {"ingress": [{"hostname": "*", "service": "http_status:404"}]}
assert tunnels.configurations.update(tunnel, config=config, **in_account).version == 1
routes = cf.zero_trust.networks.routes
route = routes.create(network="10.0.0.0/24", tunnel_id=tunnel, **in_account).id
assert routes.edit(route, comment="office", **in_account).comment == "office"
assert routes.delete(route, **in_account).deleted_at
tunnels.connections.delete(tunnel, **in_account)
assert tunnels.delete(tunnel, **in_account).deleted_at
assert not list(tunnels.list(is_deleted=False, **in_account))

access = cf.zero_trust.access
policy = access.policies.create(
    name="all", decision="allow", include=[{"everyone": {}}], **in_account
).id
app = access.applications.create(
    domain="app.example.com", type="self_hosted", policies=[policy], **in_account
)
assert [linked.id for linked in app.policies] == [policy]
access.applications.delete(app.id, **in_account)
access.policies.delete(policy, **in_account)
service = access.service_tokens.create(name="ci", **in_account)
assert (
    access.service_tokens.rotate(service.id, **in_account).client_secret
    != service.client_secret
)
access.service_tokens.delete(service.id, **in_account)

phase = "http_request_firewall_custom"
rules = [{"action": "block", "expression": "ip.src eq 192.0.2.1", "ref": "one"}]
# The SDK has no model for this reply, nor for the list.
ruleset = cf.rulesets.create(
    kind="zone", name="waf", phase=phase, rules=rules, **in_zone
)["id"]
assert [rule.ref for rule in cf.rulesets.phases.get(phase, **in_zone).rules] == ["one"]
assert [found["id"] for found in cf.rulesets.list(**in_zone)] == [ruleset]
cf.rulesets.delete(ruleset, **in_zone)

cf.r2.buckets.create(name="assets", cf_r2_jurisdiction="eu", **in_account)
assert not cf.r2.buckets.list(**in_account).buckets
cf.r2.buckets.delete("assets", cf_r2_jurisdiction="eu", **in_account)
namespace = cf.kv.namespaces.create(title="cache", **in_account).id
assert cf.kv.namespaces.update(namespace, title="hot", **in_account).title == "hot"
cf.kv.namespaces.delete(namespace, **in_account)

module = ("worker.js", b"export default {}", "application/javascript+module")
cf.workers.scripts.update(
    "api", metadata={"main_module": "worker.js"}, files=[module], **in_account
)
assert "export default" in cf.workers.scripts.content.get("api", **in_account)
route = cf.workers.routes.create(
    pattern="example.com/api/*", script="api", **in_zone
).id
cf.workers.routes.delete(route, **in_zone)
cf.workers.scripts.delete("api", **in_account)

origin = cf.origin_ca_certificates
certificate = origin.create(
    csr="csr", hostnames=["*.example.com"], request_type="origin-ecc"
).id
assert [found.id for found in origin.list(**in_zone)] == [certificate]
assert origin.delete(certificate).revoked_at
cf.zones.delete(**in_zone)
