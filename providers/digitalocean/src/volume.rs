//! Block storage volumes and their attachments.

use isoform_sdk::rest::{Error, Job, Marker, Resource, Result, Step, integer, items, plain, text};
use isoform_sdk::{Json, json};

use crate::api::{CREATED, ID, REGION, TAGS, URN, act, await_action, locate};
use crate::tags::retag;

pub const VOLUME: Resource = Resource {
    description: "A block storage volume.",
    path: "/v2/volumes/{id}",
    one: "/volume",
    many: "/volumes",
    inputs: &[
        text("name", "A name that no other volume in the region has.")
            .any_case()
            .required()
            .replaces(),
        REGION.replaces(),
        integer("size_gigabytes", "Its size in GiB. It can only grow.")
            .between(1, 16384)
            .required()
            .by_steps(),
        text("description", "What it is for.").replaces(),
        text("snapshot_id", "The snapshot that it starts from.").replaces().unread(),
        text("filesystem_type", "The file system to format it with.")
            .one_of(&["ext4", "xfs"])
            .replaces(),
        text("filesystem_label", "The file system's label.").replaces(),
        TAGS.by_steps(),
    ],
    outputs: &[ID, URN, CREATED],
    identity: &["name", "region"],
    marker: Marker::Tag("tags"),
    holds_data: true,
    plan: |plan| match (plan.old["size_gigabytes"].as_u64(), plan.new["size_gigabytes"].as_u64()) {
        (Some(old), Some(new)) if new < old && !plan.is_replacement() => {
            Err(Error::new(format!("the volume has {old} GiB and cannot shrink"))
                .at("size_gigabytes"))
        }
        _ => Ok(()),
    },
    body: |job, body| {
        for field in ["name", "region"] {
            body[field] = plain(&job.inputs[field]).to_lowercase().into();
        }
        Ok(())
    },
    view: |_, volume| {
        locate(volume, "volume", "id");
        Ok(())
    },
    steps: Some(|job, volume| {
        if let Some(busy) = await_action(job)? {
            return Ok(Some(busy));
        }
        if !job.differs("size_gigabytes", volume)? {
            return retag(job, volume, "volume");
        }
        let size = &job.inputs["size_gigabytes"];
        let action =
            json!({"type": "resize", "size_gigabytes": size, "region": volume["region"]["slug"]});
        act(job, &action)
    }),
    remove: Some(|job| match detach(job, |_| true)? {
        None => job.delete(),
        busy => Ok(busy),
    }),
    ..Resource::DEFAULT
};

pub const ATTACHMENT: Resource = Resource {
    description: "A volume's connection to a droplet in its region.",
    path: "/v2/volumes/{volume_id}#{droplet_id}",
    inputs: &[text("volume_id", "The volume."), integer("droplet_id", "The droplet.")],
    part_of_parent: true,
    plan: |plan| {
        plan.delete_first = true;
        plan.lock("droplet_id");
        Ok(())
    },
    fetch: Some(|job| {
        let attached = droplets(job)?.iter().any(|id| plain(id) == job.key());
        Ok(attached.then(|| json!({})))
    }),
    write: Some(|_| Ok(())),
    steps: Some(|job, attachment| match await_action(job)? {
        None if attachment.is_null() => {
            let action = json!({"type": "attach", "droplet_id": job.inputs["droplet_id"]});
            act(job, &action)
        }
        busy => Ok(busy),
    }),
    remove: Some(|job| {
        let droplet = job.key();
        detach(job, |id| plain(id) == droplet)
    }),
    ..Resource::DEFAULT
};

fn droplets(job: &Job) -> Result<Vec<Json>> {
    let reply = job.client.find(&job.path(""))?.unwrap_or_default();
    Ok(items(&reply["volume"]["droplet_ids"]).to_vec())
}

fn detach(job: &mut Job, from: impl Fn(&Json) -> bool) -> Step {
    if let Some(busy) = await_action(job)? {
        return Ok(Some(busy));
    }
    let Some(droplet) = droplets(job)?.into_iter().find(from) else { return Ok(None) };
    act(job, &json!({"type": "detach", "droplet_id": droplet}))
}
