//! Things that are read and never owned.

use isoform_sdk::rest::{
    Client, Error, Field, Lookup, Result, boolean, encode, integer, only_match, plain, str_of, text,
};
use isoform_sdk::{Json, json};

use crate::api::{ID, URN};
use crate::{cluster, versions};

const NAME: Field = text("name", "Its name.");
const REGION: Field = text("region", "Its region's slug.");

pub const CLUSTER: Lookup = Lookup {
    description: "A cluster, by name or id.",
    inputs: &[NAME, ID],
    outputs: &[
        ID,
        URN,
        NAME,
        REGION,
        text("vpc_uuid", "Its VPC."),
        text("version_slug", "The version that it runs."),
        text("endpoint", "The API server's address."),
        text("kubeconfig", "A kubeconfig with a short-lived token.").ephemeral(),
    ],
    find: |client, wanted| {
        let Some(mut found) =
            among(client, "/v2/kubernetes/clusters", "/kubernetes_clusters", wanted)?
        else {
            return Ok(None);
        };
        cluster::describe(&mut found);
        cluster::add_kubeconfig(client, &mut found)?;
        Ok(Some(found))
    },
};

pub const VERSIONS: Lookup = Lookup {
    description: "The Kubernetes versions on offer for new clusters.",
    inputs: &[text("prefix", "Only those of this version, like `1.33`.")],
    outputs: &[
        text("latest", "The newest slug."),
        text("slugs", "All slugs, newest first.").list(),
    ],
    find: |client, wanted| {
        let options = client.get("/v2/kubernetes/options")?;
        let mut slugs = versions::slugs(&options["options"]["versions"]);
        slugs.retain(|slug| versions::matches(str_of(&wanted["prefix"]), slug));
        Ok(slugs.first().map(|latest| json!({"latest": latest, "slugs": slugs})))
    },
};

const IMAGE_ID: Field = integer("id", "Its id.");
const SLUG: Field = text("slug", "The slug of a public image, like `debian-13-x64`.");

pub const IMAGE: Lookup = Lookup {
    description: "An image: a public one by slug, or any by id or name.",
    inputs: &[SLUG, IMAGE_ID, NAME],
    outputs: &[
        IMAGE_ID,
        SLUG,
        NAME,
        text("distribution", "Its operating system."),
        text("regions", "Where it is available.").list(),
        integer("min_disk_size", "The smallest disk that holds it, in GiB."),
    ],
    find: |client, wanted| match wanted.get("slug").or(wanted.get("id")) {
        Some(key) => client.find_at(&format!("/v2/images/{}", encode(&plain(key))), "/image"),
        None => among(client, "/v2/images", "/images", wanted),
    },
};

const FINGERPRINT: Field = text("fingerprint", "Its MD5 fingerprint.");

pub const SSH_KEY: Lookup = Lookup {
    description: "An SSH key, by name or fingerprint.",
    inputs: &[NAME, FINGERPRINT],
    outputs: &[integer("id", "Its id."), NAME, FINGERPRINT, text("public_key", "The key itself.")],
    find: |client, wanted| match wanted["fingerprint"].as_str() {
        Some(key) => client.find_at(&format!("/v2/account/keys/{}", encode(key)), "/ssh_key"),
        None => among(client, "/v2/account/keys", "/ssh_keys", wanted),
    },
};

const DEFAULT: Field = boolean("default", "Whether it is its region's default.");

pub const VPC: Lookup = Lookup {
    description: "A VPC, by name or id; or, given only a region, that region's default.",
    inputs: &[NAME, ID, REGION],
    outputs: &[ID, URN, NAME, REGION, DEFAULT, text("ip_range", "Its addresses.")],
    find: |client, wanted| {
        let mut wanted = wanted.clone();
        if wanted["name"].is_null() && wanted["id"].is_null() && wanted["region"].is_string() {
            wanted["default"] = true.into();
        }
        among(client, "/v2/vpcs", "/vpcs", &wanted)
    },
};

fn among(client: &Client, path: &str, list: &str, wanted: &Json) -> Result<Option<Json>> {
    if wanted.as_object().is_none_or(|fields| fields.is_empty()) {
        return Err(Error::new("nothing says which one is wanted").help("give its `name`"));
    }
    only_match(client.list(path, list, 200)?, wanted)
}
