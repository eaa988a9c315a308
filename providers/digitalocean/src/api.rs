//! DigitalOcean's protocol, and what its resource types share.

use isoform_sdk::Json;
use isoform_sdk::host::system;
use isoform_sdk::rest::{
    Api, Client, Error, Field, Job, Result, Step, integer, plain, str_of, text,
};

use crate::{scopes, tags};

pub const API: Api = Api {
    vendor: "DigitalOcean",
    default_url: "https://api.digitalocean.com",
    request_id_header: "x-request-id",
    page_size: 200,
    complaint: |body| body["id"].as_str().and(body["message"].as_str()).map(str::to_owned),
    has_more: |page, _| page["links"]["pages"]["next"].is_string(),
    account: team,
    account_help: "give the token the scope `account:read` or `project:read`",
    explain: |_, method, path, error| match scopes::needed(method, path) {
        Some(scope) if error.status() == Some(403) => {
            error.help(format!("check that the token has the scope `{scope}`"))
        }
        _ => error,
    },
    delete_tag: tags::delete,
    ..Api::DEFAULT
};

/// Paths do not name the team, so with another team's token everything would seem deleted.
fn team(client: &Client) -> Result<Option<String>> {
    let sources = [
        ("/v2/account", &["/account/team/uuid", "/account/uuid"][..]),
        ("/v2/projects/default", &["/project/owner_uuid"]),
    ];
    for (path, pointers) in sources {
        let reply = scopes::unless_forbidden(client.find(path))?.flatten().unwrap_or_default();
        if let Some(team) = pointers.iter().find_map(|pointer| reply.pointer(pointer)?.as_str()) {
            return Ok(Some(team.to_owned()));
        }
    }
    Ok(None)
}

pub const ID: Field = text("id", "The id that DigitalOcean gave it.").stable();
pub const NUMERIC_ID: Field = integer("id", "The id that DigitalOcean gave it.").stable();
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

/// A new action can read as missing for a while.
const ACTION_APPEARS_WITHIN_MS: u64 = 20_000;

/// Starts an action on the object. [`await_action`] follows it.
pub fn act(job: &mut Job, action: &Json) -> Step {
    let name = str_of(&action["type"]);
    match job.send("POST", "/actions", action) {
        Ok(reply) => {
            job.memo["action"] = reply["action"]["id"].clone();
            job.memo["action seen"] = system::now().into();
        }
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
    let Some(reply) = job.client.find(&format!("/v2/actions/{id}"))? else {
        let seen = job.memo["action seen"].as_u64().unwrap_or_default();
        if system::now() > seen + ACTION_APPEARS_WITHIN_MS {
            let error =
                Error::new(format!("DigitalOcean accepted the action {id}, but has lost it"));
            return Err(error.help("run again; what is still to do is then done"));
        }
        return Ok(Some("waiting for the action to start".into()));
    };
    job.memo["action seen"] = system::now().into();
    let name = str_of(&reply["action"]["type"]);
    match str_of(&reply["action"]["status"]) {
        "errored" => return Err(Error::new(format!("the action {name} (id {id}) failed"))),
        "completed" => job.memo["action"] = Json::Null,
        _ => {}
    }
    Ok(Some(format!("waiting for the action {name}")))
}

/// Readiness by a status word.
pub fn until(status: &Json, ready: &[&str], failed: &str, what: &str) -> Step {
    match str_of(status) {
        status if ready.contains(&status) => Ok(None),
        status if status == failed => Err(Error::new(format!("the {what}'s status is `{status}`"))),
        status => Ok(Some(format!("the {what}'s status is `{status}`"))),
    }
}
