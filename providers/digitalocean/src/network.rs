//! VPCs, firewalls and reserved addresses.

use isoform_sdk::host::report;
use isoform_sdk::rest::{
    Field, Job, Resource, Step, Update, boolean, integer, items, object, plain, refuse_if,
    refuse_item, str_of, text,
};
use isoform_sdk::{Json, json};

use crate::account::{PROJECT_ID, assign_project, show_project};
use crate::api::{CREATED, ID, REGION, TAGS, URN, act, await_action, locate, until};
use crate::tags;

const DEFAULT_STAYS: &str =
    "the VPC is left in place: it is its region's default, which cannot be deleted";

pub const VPC: Resource = Resource {
    description: "A private network in one region.",
    path: "/v2/vpcs/{id}",
    one: "/vpc",
    many: "/vpcs",
    inputs: &[
        text("name", "A name that no other VPC of the team has.")
            .pattern("^[a-zA-Z0-9.-]+$")
            .required(),
        REGION.replaces(),
        text("ip_range", "Its addresses, like `10.10.0.0/20`; by default a free range.")
            .pattern(r"^(\d{1,3}\.){3}\d{1,3}/([12]?\d|3[0-2])$")
            .replaces(),
        text("description", "What it is for.").default("\"\""),
    ],
    outputs: &[ID, URN, CREATED, boolean("default", "Whether it is its region's default.")],
    identity: &["name"],
    refuses_twins: |_| true,
    update: Update::Patch,
    plan: |plan| {
        // Two creations can race for the same free range.
        plan.lock("region");
        Ok(())
    },
    plan_delete: |plan| {
        if plan.outputs["default"] == true {
            plan.note(DEFAULT_STAYS);
        }
    },
    remove: Some(|job| {
        if job.client.get(&job.path(""))?["vpc"]["default"] == true {
            report::warn(DEFAULT_STAYS);
            return Ok(None);
        }
        job.delete()
    }),
    // Deleted members still count for a while.
    busy: |error| matches!(error.status(), Some(403 | 409)),
    ..Resource::DEFAULT
};

const PROTOCOL: Field =
    text("protocol", "The protocol.").one_of(&["tcp", "udp", "icmp"]).required();
const PORTS: Field = text("ports", "A port, a range like `8000-9000`, or `all`, the default.")
    .pattern(r"^(all|\d+(-\d+)?)$")
    .or_integer()
    .default("\"all\"")
    .canon(|ports| if ["0", "1-65535"].contains(&ports) { "all" } else { ports }.into());
const PEERS: &[Field] = &[
    text("addresses", "Addresses and ranges, IPv4 or IPv6.")
        .pattern(r"^([\d.]+|[\da-fA-F.]*:[\da-fA-F:.]*)(/\d{1,3})?$")
        .any_case()
        .set(),
    integer("droplet_ids", "Droplets.").set(),
    text("load_balancer_uids", "Load balancers.").set(),
    text("kubernetes_ids", "Kubernetes clusters.").set(),
    text("tags", "Droplets with any of these tags.").any_case().set(),
];
const DIRECTIONS: [&str; 2] = ["inbound_rules", "outbound_rules"];

pub const FIREWALL: Resource = Resource {
    description: "Rules for the traffic of droplets. Whatever no rule allows is dropped.",
    path: "/v2/firewalls/{id}",
    one: "/firewall",
    many: "/firewalls",
    inputs: &[
        text("name", "Its name.").required(),
        object(
            "inbound_rules",
            "Traffic that may come in.",
            &[PROTOCOL, PORTS, object("sources", "From where.", PEERS).required()],
        )
        .set()
        .default("[]"),
        object(
            "outbound_rules",
            "Traffic that may go out.",
            &[PROTOCOL, PORTS, object("destinations", "To where.", PEERS).required()],
        )
        .set()
        .default("[]"),
        integer("droplet_ids", "The droplets that it guards.").set().default("[]"),
        TAGS.described("It also guards the droplets with any of these tags."),
    ],
    outputs: &[ID, CREATED],
    identity: &["name"],
    update: Update::Put,
    check: |inputs| {
        let is_empty = DIRECTIONS.iter().all(|rules| inputs.get(rules).is_none());
        refuse_if(is_empty, "name", "a firewall needs `inbound_rules` or `outbound_rules`")?;
        let too_high = |rule: &Json| {
            let ports = plain(&rule["ports"]);
            ports.split('-').any(|port| port.parse::<u64>().is_ok_and(|port| port > 65535))
        };
        let has_ports =
            |rule: &Json| rule["protocol"] == "icmp" && !PORTS.agrees(&rule["ports"], &"0".into());
        for direction in DIRECTIONS {
            refuse_item(inputs, (direction, "ports"), too_high, "ports end at 65535")?;
            refuse_item(inputs, (direction, "ports"), has_ports, "ICMP has no ports")?;
        }
        Ok(())
    },
    body: |job, body| {
        let rules = DIRECTIONS.iter().flat_map(|direction| items(&body[direction]));
        let peers = rules.flat_map(|rule| [&rule["sources"], &rule["destinations"]]);
        tags::create_missing(job.client, peers.chain([&*body]).flat_map(|it| items(&it["tags"])))?;
        for direction in DIRECTIONS {
            for rule in body[direction].as_array_mut().into_iter().flatten() {
                // All ports read back as `0`, which is refused in a request.
                let ports = plain(&rule["ports"]);
                rule["ports"] = if matches!(&*ports, "" | "0") { "all" } else { &ports }.into();
            }
        }
        Ok(())
    },
    ready: Some(|firewall| until(&firewall["status"], &["succeeded"], "failed", "firewall")),
    ..Resource::DEFAULT
};

pub const RESERVED_IP: Resource = Resource {
    description: "A public IPv4 address that can move between the droplets of a region.",
    path: "/v2/reserved_ips/{id}",
    one: "/reserved_ip",
    many: "/reserved_ips",
    id_field: "ip",
    inputs: &[
        REGION.replaces(),
        // The API takes a region or a droplet, not both; a later step assigns it.
        integer("droplet_id", "The droplet that it leads to.")
            .default("0")
            .not_at_creation()
            .by_steps(),
        PROJECT_ID,
    ],
    outputs: &[text("ip", "The address.").stable(), URN],
    identity: &["region"],
    unique: false,
    holds_data: true,
    delete_warning: "the address cannot be had again",
    view: |job, address| {
        show_project(job, address);
        locate(address, "floatingip", "ip");
        address["droplet_id"] = address["droplet"]["id"].clone();
        Ok(())
    },
    steps: Some(|job, address| {
        if let Some(busy) = await_action(job)? {
            return Ok(Some(busy));
        }
        match job.inputs["droplet_id"].as_u64() {
            _ if !job.differs("droplet_id", address)? => assign_project(job, address),
            None | Some(0) => unassign(job),
            Some(id) => act(job, &json!({"type": "assign", "droplet_id": id})),
        }
    }),
    remove: Some(|job| {
        let address = job.client.get(&job.path(""))?;
        let is_assigned = !str_of(&address["reserved_ip"]["droplet"]["name"]).is_empty();
        let busy = match await_action(job)? {
            None if is_assigned => unassign(job)?,
            busy => busy,
        };
        if busy.is_some() { Ok(busy) } else { job.delete() }
    }),
    ..Resource::DEFAULT
};

fn unassign(job: &mut Job) -> Step {
    match act(job, &json!({"type": "unassign"})) {
        // Its droplet has gone meanwhile.
        Err(error) if error.status() == Some(422) => Ok(None),
        started => started,
    }
}
