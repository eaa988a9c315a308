//! R2 buckets and KV namespaces.

use crate::api::{ACCOUNT_ID, ENVELOPED, ID};
use isoform_sdk::rest::{Resource, Update, str_of, text};

pub const BUCKET: Resource = Resource {
    description: "An R2 bucket. It can be deleted only when empty.",
    path: "/accounts/{account_id}/r2/buckets/{name}",
    headers: &[("cf-r2-jurisdiction", "jurisdiction")],
    inputs: &[
        ACCOUNT_ID,
        text("name", "Its name: 3 to 63 lower-case letters, digits and dashes.")
            .pattern("^[a-z0-9][a-z0-9-]{1,61}[a-z0-9]$"),
        text("jurisdiction", "Where its data must stay.")
            .one_of(&["default", "eu", "fedramp"])
            .default("\"default\"")
            .replaces()
            .not_at_creation()
            .unread(),
        text("locationHint", "Where it should be, if possible. This counts only at creation.")
            .one_of(&["apac", "eeur", "enam", "weur", "wnam", "oc"])
            .unread(),
        text("storageClass", "The class of new objects.")
            .one_of(&["Standard", "InfrequentAccess"])
            .default("\"Standard\"")
            .by_steps(),
    ],
    outputs: &[
        text("location", "Where it is.").stable(),
        text("endpoint", "The address of its S3 API.").stable(),
    ],
    identity: &["jurisdiction"],
    holds_data: true,
    plan: |plan| {
        if plan.changes("locationHint") && !plan.is_replacement() {
            let location = str_of(&plan.outputs["location"]);
            let reason = format!("it counts only at creation, so the bucket stays in {location}");
            plan.explain("locationHint", &reason);
        }
        Ok(())
    },
    view: |job, bucket| {
        bucket["storageClass"] = bucket["storage_class"].clone();
        let account = str_of(&bucket["account_id"]);
        bucket["endpoint"] = match str_of(&job.inputs["jurisdiction"]) {
            "" | "default" => format!("https://{account}.r2.cloudflarestorage.com"),
            place => format!("https://{account}.{place}.r2.cloudflarestorage.com"),
        }
        .into();
        Ok(())
    },
    steps: Some(|job, bucket| {
        if !job.differs("storageClass", bucket)? || !job.first_time("class") {
            return Ok(None);
        }
        let request = job
            .request("PATCH", &job.path(""))
            .header("cf-r2-storage-class", str_of(&job.wanted("storageClass")));
        job.client.json(&request).map(|_| Some("changing the storage class".into()))
    }),
    ..ENVELOPED
};

pub const NAMESPACE: Resource = Resource {
    description: "A Workers KV namespace.",
    path: "/accounts/{account_id}/storage/kv/namespaces/{id}",
    inputs: &[
        ACCOUNT_ID,
        text("title", "A title that no other namespace of the account has.").required(),
    ],
    outputs: &[ID],
    identity: &["title"],
    update: Update::Put,
    holds_data: true,
    ..ENVELOPED
};
