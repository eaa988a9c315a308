//! Tags, which exist apart from what bears them.

use isoform_sdk::rest::{Client, Job, Result, Step, encode, items, str_of};
use isoform_sdk::{Json, json};

use crate::scopes::unless_forbidden;

/// An account keeps the spelling that a tag first had.
pub fn has_tag(object: &Json, tag: &Json) -> bool {
    items(&object["tags"]).iter().any(|own| str_of(own).eq_ignore_ascii_case(str_of(tag)))
}

fn path(tag: &str) -> String {
    format!("/v2/tags/{}", encode(tag))
}

/// Creates a tag if need be, and returns the account's spelling of it.
fn create(client: &Client, tag: &Json) -> Result<String> {
    let reply = client.send("POST", "/v2/tags", &json!({"name": tag}))?;
    Ok(reply["tag"]["name"].as_str().unwrap_or(str_of(tag)).to_owned())
}

pub fn delete(client: &Client, tag: &str) -> Result<()> {
    client.delete(&path(tag))
}

/// Creates the missing ones of the tags by which a request selects droplets, since they must exist.
pub fn create_missing<'a>(client: &Client, tags: impl Iterator<Item = &'a Json>) -> Result<()> {
    let mut seen = Vec::new();
    for tag in tags.filter(|tag| !str_of(tag).is_empty()) {
        // A token that may not read tags can still use those that exist.
        if !seen.contains(&tag) && unless_forbidden(client.find(&path(str_of(tag))))? == Some(None)
        {
            create(client, tag)?;
        }
        seen.push(tag);
    }
    Ok(())
}

/// Adds and removes the tags of a droplet, volume or database cluster, which have no update of
/// their own.
pub fn retag(job: &mut Job, live: &Json, resource_type: &str) -> Step {
    let tags = match job.wanted("tags") {
        Json::Null => job.view(live)?["tags"].take(),
        tags => tags,
    };
    let wanted = json!({"tags": ([items(&tags), &job.wanted_marks()].concat())});
    let only_in = |one: &Json, other: &Json| -> Vec<Json> {
        items(&one["tags"]).iter().filter(|tag| !has_tag(other, tag)).cloned().collect()
    };
    let (missing, extra) = (only_in(&wanted, live), only_in(live, &wanted));
    if missing.is_empty() && extra.is_empty() || !job.first_time("tags") {
        return Ok(None);
    }
    let body = json!({"resources": [{"resource_id": job.key(), "resource_type": resource_type}]});
    for tag in &missing {
        job.client.send("POST", &(path(&create(job.client, tag)?) + "/resources"), &body)?;
    }
    for tag in &extra {
        job.client.send("DELETE", &(path(str_of(tag)) + "/resources"), &body)?;
    }
    Ok(Some("changing tags".into()))
}
