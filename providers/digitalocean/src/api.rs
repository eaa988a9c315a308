//! DigitalOcean's protocol, and what its resource types share.

use isoform_sdk::rest::{Api, Client, Error, Field, Job, Result, Step, items, plain, str_of, text};
use isoform_sdk::{Json, json};

pub const API: Api = Api {
    vendor: "DigitalOcean",
    default_url: "https://api.digitalocean.com",
    request_id_header: "x-request-id",
    page_size: 200,
    complaint: |body| body["id"].as_str().and(body["message"].as_str()).map(str::to_owned),
    has_more: |page, _| page["links"]["pages"]["next"].is_string(),
    account: team,
    ..Api::DEFAULT
};

/// Paths do not name the team, so with another team's token everything would seem deleted.
fn team(client: &Client) -> Result<Option<String>> {
    match client.get("/v2/account") {
        Ok(reply) => Ok(reply["account"]["team"]["uuid"].as_str().map(str::to_owned)),
        // A token need not have the scope `account:read`.
        Err(error) if matches!(error.status(), Some(403 | 404)) => Ok(None),
        Err(error) => Err(error),
    }
}

pub const ID: Field = text("id", "The id that DigitalOcean gave it.").stable();
pub const CREATED: Field = text("created_at", "When it was created.").stable();
pub const URN: Field = text("urn", "Its name in a project's `resources`.").stable();
pub const REGION: Field = text("region", "The region's slug, like `nyc1`.").any_case().required();
pub const TAGS: Field = text("tags", "Tags: letters, digits, `:`, `_` and `-`.")
    .pattern("^[a-zA-Z0-9:_-]{1,255}$")
    .any_case()
    .set()
    .default("[]");

/// Replaces the region's description by its slug, and adds the object's URN.
pub fn locate(object: &mut Json, urn_kind: &str, id_field: &str) {
    if let Some(slug) = object["region"].get("slug") {
        object["region"] = slug.clone();
    }
    object["urn"] = format!("do:{urn_kind}:{}", plain(&object[id_field])).into();
}

/// Starts an action by a POST to `path`. [`await_action`] follows it.
pub fn act(job: &mut Job, path: &str, action: &Json) -> Step {
    let name = str_of(&action["type"]);
    match job.client.send("POST", path, action) {
        Ok(reply) => job.memo["action"] = reply["action"]["id"].clone(),
        Err(error) if error.status() == Some(422) && error.mentions("pending event") => {
            return Ok(Some("waiting for the droplet to finish another action".into()));
        }
        Err(error) => return Err(error),
    }
    Ok(Some(format!("waiting for the action {name}")))
}

/// Waits for the action last started. `None` once the object has been read after its end.
pub fn await_action(job: &mut Job) -> Step {
    let id = job.memo["action"].clone();
    if id.is_null() {
        return Ok(None);
    }
    // A new action can read as missing for a while.
    let reply = job.client.find(&format!("/v2/actions/{id}"))?.unwrap_or_default();
    let name = reply["action"]["type"].as_str().unwrap_or("just started");
    match str_of(&reply["action"]["status"]) {
        "errored" => return Err(Error::new(format!("the action {name} (id {id}) failed"))),
        "completed" => job.memo["action"] = Json::Null,
        _ => {}
    }
    Ok(Some(format!("waiting for the action {name}")))
}

/// An account keeps the spelling that a tag first had.
pub fn has_tag(object: &Json, tag: &Json) -> bool {
    items(&object["tags"]).iter().any(|own| str_of(own).eq_ignore_ascii_case(str_of(tag)))
}

/// Adds and removes the tags of a droplet, volume or database cluster, which have no update of their own.
pub fn retag(job: &mut Job, live: &Json, resource_type: &str) -> Step {
    let wanted = job.wanted("tags");
    if !job.differs("tags", live)? || !job.first_time("tags") {
        return Ok(None);
    }
    let body = json!({"resources": [{"resource_id": job.key(), "resource_type": resource_type}]});
    for tag in items(&wanted).iter().filter(|tag| !has_tag(live, tag)).map(str_of) {
        job.client.send("POST", "/v2/tags", &json!({"name": tag}))?;
        job.client.send("POST", &format!("/v2/tags/{tag}/resources"), &body)?;
    }
    let (shown, wanted) = (job.view(live)?, json!({"tags": wanted}));
    for tag in items(&shown["tags"]).iter().filter(|tag| !has_tag(&wanted, tag)).map(str_of) {
        job.client.send("DELETE", &format!("/v2/tags/{tag}/resources"), &body)?;
    }
    Ok(Some("changing tags".into()))
}

/// Readiness by a status word.
pub fn until(status: &Json, ready: &[&str], failed: &str, what: &str) -> Step {
    match str_of(status) {
        status if ready.contains(&status) => Ok(None),
        status if status == failed => Err(Error::new(format!("the {what}'s status is `{status}`"))),
        status => Ok(Some(format!("the {what}'s status is `{status}`"))),
    }
}
