//! SSH keys and projects.

use base64::prelude::{BASE64_STANDARD, Engine};
use isoform_sdk::rest::{
    Error, Field, Job, Resource, Result, Step, Update, boolean, encode, items, str_of, text,
};
use isoform_sdk::{Json, json};
use md5::{Digest, Md5};

use crate::api::{CREATED, ID, NUMERIC_ID};

pub const PROJECT_ID: Field = text("project_id", "Its project.").by_steps().sticky();

pub const SSH_KEY: Resource = Resource {
    description: "A public key that new droplets can be given.",
    path: "/v2/account/keys/{id}",
    one: "/ssh_key",
    inputs: &[
        text("name", "Its name.").required(),
        text("public_key", "The key, as in an `authorized_keys` file.")
            .canon(|key| key.split_whitespace().take(2).collect::<Vec<_>>().join(" "))
            .required()
            .replaces(),
    ],
    outputs: &[NUMERIC_ID, text("fingerprint", "The key's MD5 fingerprint.").stable()],
    identity: &["public_key"],
    update: Update::Put,
    check: |inputs| inputs["public_key"].as_str().map_or(Ok(()), |key| fingerprint(key).map(drop)),
    // Listing keys is limited to ten calls a minute.
    search: Some(|job| {
        let path = format!("/v2/account/keys/{}", fingerprint(str_of(&job.inputs["public_key"]))?);
        Ok(job.client.find_at(&path, "/ssh_key")?.into_iter().collect())
    }),
    // A new key can read as missing for a while: it is ready once it can be read.
    ready: Some(|_| Ok(None)),
    ..Resource::DEFAULT
};

fn fingerprint(key: &str) -> Result<String> {
    let blob = key.split_whitespace().nth(1).and_then(|blob| BASE64_STANDARD.decode(blob).ok());
    let blob = blob.ok_or_else(|| {
        Error::new("this is not an SSH public key")
            .at("public_key")
            .help("give the content of the `.pub` file, like `ssh-ed25519 AAAA...`")
    })?;
    Ok(Md5::digest(blob).iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(":"))
}

pub const PROJECT: Resource = Resource {
    description: "A group of resources. Deleting it moves its members to the default project.",
    path: "/v2/projects/{id}",
    one: "/project",
    many: "/projects",
    inputs: &[
        text("name", "A name that no other project of the team has.").required(),
        text("purpose", "What it is for, like `Web Application`.")
            .canon(|purpose| purpose.trim_start_matches("Other: ").into())
            .required(),
        text("description", "More about it.").default("\"\""),
        text("environment", "The stage that it serves.")
            .one_of(&["Development", "Staging", "Production"])
            .any_case(),
        text(
            "resources",
            "The `urn` of each member. Members that are not listed here are left alone.",
        )
        .pattern("^do:[a-z]+:.+$")
        .set()
        .default("[]")
        .not_at_creation()
        .by_steps(),
    ],
    outputs: &[ID, CREATED, boolean("is_default", "Whether new resources land in it.")],
    identity: &["name"],
    refuses_twins: |_| true,
    update: Update::Patch,
    fetch: Some(|job| {
        let Some(mut project) = job.get()? else { return Ok(None) };
        project["resources"] = members(job)?.into();
        Ok(Some(project))
    }),
    view: |job, project| {
        if let (Some(declared), Some(members)) =
            (job.inputs["resources"].as_array(), project["resources"].as_array_mut())
        {
            members.retain(|urn| declared.contains(urn));
        }
        Ok(())
    },
    steps: Some(gather),
    remove: Some(|job| {
        let members = members(job)?;
        if !members.is_empty() {
            return move_to(job, "/v2/projects/default/resources", members);
        }
        job.delete()
    }),
    busy: |error| error.status() == Some(412),
    ..Resource::DEFAULT
};

fn members(job: &Job) -> Result<Vec<Json>> {
    let members = job.client.list(&job.path("/resources"), "/resources", 200)?;
    Ok(members.iter().map(|member| member["urn"].clone()).collect())
}

fn move_to(job: &mut Job, path: &str, urns: Vec<Json>) -> Step {
    if job.first_time(path) {
        job.client.send("POST", path, &json!({"resources": urns}))?;
    }
    Ok(Some("moving resources between projects".into()))
}

fn gather(job: &mut Job, project: &Json) -> Step {
    let (wanted, members) = (items(&job.inputs["resources"]), items(&project["resources"]));
    let dropped = |urn: &&Json| !wanted.contains(urn) && members.contains(urn);
    let leaving: Vec<_> =
        items(&job.previous["resources"]).iter().filter(dropped).cloned().collect();
    let joining: Vec<_> = wanted.iter().filter(|urn| !members.contains(urn)).cloned().collect();
    if !leaving.is_empty() {
        return move_to(job, "/v2/projects/default/resources", leaving);
    }
    if joining.is_empty() { Ok(None) } else { move_to(job, &job.path("/resources"), joining) }
}

/// Trusts the declared `project_id` of an object, where the token may not see the live one.
pub fn show_project(job: &Job, object: &mut Json) {
    if str_of(&object["project_id"]).is_empty() {
        object["project_id"] = job.inputs["project_id"].clone();
    }
}

/// Moves an object, as the API shows it, to its declared project.
pub fn assign_project(job: &mut Job, live: &Json) -> Step {
    let (wanted, shown) = (str_of(&job.inputs["project_id"]), str_of(&live["project_id"]));
    let path = format!("/v2/projects/{}/resources", encode(wanted));
    let is_there = match shown {
        "" => job.is_creating() || job.previous["project_id"] == wanted || job.memo[&path] == true,
        shown => shown == wanted,
    };
    if wanted.is_empty() || is_there {
        return Ok(None);
    }
    let urn = job.view(live)?["urn"].take();
    move_to(job, &path, vec![urn])
}
