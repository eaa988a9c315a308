//! Droplets.

use isoform_sdk::rest::{
    Field, Job, Marker, Resource, Result, Step, boolean, encode, items, str_of, text,
};
use isoform_sdk::{Json, json};

use crate::api::{CREATED, NUMERIC_ID, REGION, TAGS, URN, act, await_action, locate};
use crate::tags::retag;

const INPUTS: &[Field] = &[
    text("name", "Its host name.")
        .pattern("^[a-zA-Z0-9]([a-zA-Z0-9.-]*[a-zA-Z0-9])?$")
        .required()
        .by_steps(),
    REGION.described("The region's slug, like `nyc1`, or `nyc` for any region there.").replaces(),
    text(
        "size",
        "Its size, like `s-1vcpu-1gb`. A change powers it off for \
         a while and keeps the disk's size.",
    )
    .any_case()
    .required()
    .by_steps(),
    text("image", "The slug or id of the image that it starts from.")
        .or_integer()
        .required()
        .replaces()
        .unread(),
    text("ssh_keys", "Ids or fingerprints of the keys for `root`.")
        .or_integer()
        .set()
        .replaces()
        .unread(),
    text("user_data", "A cloud-init file or script for its first boot.").replaces().unread(),
    text("vpc_uuid", "Its VPC; by default the region's.").replaces(),
    boolean("monitoring", "Install the metrics agent.").replaces(),
    boolean("with_droplet_agent", "Install the agent behind the web console.").replaces().unread(),
    boolean("public_networking", "Give it a public address, as is the default.")
        .replaces()
        .unread(),
    boolean("backups", "Keep automatic backups.").default("false").by_steps(),
    boolean("ipv6", "Give it an IPv6 address. Turning this off replaces it.").by_steps(),
    TAGS.by_steps(),
];

pub const DROPLET: Resource = Resource {
    description: "A virtual machine.",
    path: "/v2/droplets/{id}",
    one: "/droplet",
    many: "/droplets",
    inputs: INPUTS,
    outputs: &[
        NUMERIC_ID,
        URN,
        CREATED,
        text("region_slug", "The region that it is in.").stable(),
        text("ipv4_address", "Its public IPv4 address.").stable(),
        text("ipv4_address_private", "Its address in the VPC.").stable(),
        text("ipv6_address", "Its public IPv6 address."),
    ],
    identity: &["name"],
    unique: false,
    marker: Marker::Tag("tags"),
    timeout_seconds: 1800,
    lingers: true,
    holds_data: true,
    delete_warning: "its disk goes with it",
    plan: |plan| {
        if is_within(&plan.outputs["region_slug"], &plan.new["region"]) {
            plan.accept("region");
        }
        if plan.outputs["ipv6"] == true && plan.new["ipv6"] == false {
            plan.replace("ipv6", "IPv6 cannot be turned off");
        }
        Ok(())
    },
    search: Some(search),
    view: |job, droplet| {
        view(droplet);
        if is_within(&droplet["region_slug"], &job.inputs["region"]) {
            droplet["region"] = job.inputs["region"].clone();
        }
        Ok(())
    },
    steps: Some(steps),
    ready: Some(|droplet| {
        let settled = droplet["status"] != "new" && droplet["locked"] == false;
        let addressed = !items(&droplet["networks"]["v4"]).is_empty();
        Ok((!settled || !addressed).then(|| "the droplet is starting".into()))
    }),
    busy: |error| error.status() == Some(422) && error.mentions("pending event"),
    ..Resource::DEFAULT
};

/// Whether the region `slug` is the `declared` one, or one of those that it stands for.
fn is_within(slug: &Json, declared: &Json) -> bool {
    let (Some(slug), Some(declared)) = (slug.as_str(), declared.as_str()) else { return false };
    let city = slug.trim_end_matches(|c: char| c.is_ascii_digit());
    [slug, city].iter().any(|name| name.eq_ignore_ascii_case(declared))
}

fn search(job: &mut Job) -> Result<Vec<Json>> {
    // GPU droplets are left out of the usual list.
    let filter = match str_of(&job.inputs["size"]).to_lowercase().starts_with("gpu-") {
        true => "type=gpus".to_owned(),
        false => format!("name={}", encode(str_of(&job.inputs["name"]))),
    };
    job.client.list(&format!("/v2/droplets?{filter}"), "/droplets", 200)
}

fn view(droplet: &mut Json) {
    locate(droplet, "droplet", "id");
    droplet["region_slug"] = droplet["region"].clone();
    droplet["size"] = droplet["size_slug"].clone();
    let image = &droplet["image"];
    droplet["image"] = image[if image["slug"].is_string() { "slug" } else { "id" }].clone();
    for feature in ["backups", "ipv6", "monitoring"] {
        droplet[feature] = items(&droplet["features"]).iter().any(|has| has == feature).into();
    }
    for (output, family, reach) in [
        ("ipv4_address", "v4", "public"),
        ("ipv4_address_private", "v4", "private"),
        ("ipv6_address", "v6", "public"),
    ] {
        let network = items(&droplet["networks"][family]).iter().find(|net| net["type"] == reach);
        droplet[output] = network.map(|net| net["ip_address"].clone()).unwrap_or_default();
    }
}

fn steps(job: &mut Job, droplet: &Json) -> Step {
    if job.is_creating() {
        return Ok(None);
    }
    if let Some(busy) = await_action(job)? {
        return Ok(Some(busy));
    }
    if droplet["locked"] == true {
        return Ok(Some("waiting for the droplet to finish another action".into()));
    }
    let off = droplet["status"] == "off";
    let action = if job.differs("size", droplet)? {
        if off {
            json!({"type": "resize", "size": job.inputs["size"], "disk": false})
        } else {
            // Stored, so that the next run powers it on if this one is cut short.
            job.private["powered off"] = true.into();
            json!({"type": "power_off"})
        }
    } else if off && job.private["powered off"] == true {
        json!({"type": "power_on"})
    } else if job.differs("name", droplet)? {
        json!({"type": "rename", "name": job.inputs["name"]})
    } else if job.differs("backups", droplet)? {
        let wanted = job.inputs["backups"] == true;
        json!({"type": if wanted { "enable_backups" } else { "disable_backups" }})
    } else if job.inputs["ipv6"] == true && job.differs("ipv6", droplet)? {
        json!({"type": "enable_ipv6"})
    } else {
        job.private["powered off"] = false.into();
        return retag(job, droplet, "droplet");
    };
    let started = act(job, &action);
    if action["type"] == "resize" && job.private["powered off"] == true {
        // A size that is refused must not leave the machine down.
        if started.as_ref().is_err_and(|error| error.status() == Some(422)) {
            act(job, &json!({"type": "power_on"}))?;
        }
    }
    started
}
