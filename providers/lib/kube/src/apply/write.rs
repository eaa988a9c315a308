//! One object's write, and the requests that it is made of.

use isoform_sdk::path::Step;
use isoform_sdk::{Json, Result, json};

use super::repairs::Repairs;
use crate::api::{self, ApiResource, Context, Reply, WriteError, WriteResult};
use crate::fields::Field;
use crate::object::{Meta, Object, Tracked, nulls};
use crate::{items, take};

/// The query that has the server refuse unknown fields.
const STRICT: &str = "fieldValidation=Strict";

pub const JSON_PATCH: &str = "application/json-patch+json";

/// The name under which an object is tried if its own is taken or not known.
pub const DRY_RUN_NAME: &str = "isoform-dry-run";

/// The fields of a Service for which the server picks a value.
const ALLOCATED: [&str; 5] =
    ["clusterIP", "clusterIPs", "healthCheckNodePort", "ipFamilies", "nodePort"];

/// Whether the server picks the value of this field.
pub fn is_allocated(object: &Json, field: &Field) -> bool {
    object.group_kind() == ("", "Service") && ALLOCATED.contains(&field.name())
}

/// One write, or its dry run.
#[derive(Clone, Copy)]
pub struct Write<'a> {
    pub context: &'a Context<'a>,
    pub object: &'a Object,
    /// What is recorded of the object.
    pub old: Option<&'a Tracked>,
    pub ignored: &'a [&'a [Step]],
    /// Take the object even if it is someone else's.
    pub adopt: bool,
    /// An autoscaler for it is written with it.
    pub autoscaled: bool,
    pub dry_run: bool,
}

impl<'a> Write<'a> {
    /// A dry run with no options.
    pub fn dry_run(context: &'a Context, object: &'a Object, old: Option<&'a Tracked>) -> Self {
        Self { context, object, old, ignored: &[], adopt: false, autoscaled: false, dry_run: true }
    }

    /// Creates the object if there is none and conflicts otherwise, in one request. Unlike those of
    /// a POST, its fields then belong to the applier.
    pub fn create(&self, served: &ApiResource) -> WriteResult {
        let mut body = self.context.owner.mark(self.object.wire());
        body["metadata"]["resourceVersion"] = api::NO_VERSION.into();
        self.apply(&served.path(&self.object.reference()), &mut body, false)
    }

    /// A dry run of creating a copy under a free name, in another namespace if one is given.
    pub fn try_copy(&self, served: &ApiResource, namespace: Option<String>) -> WriteResult {
        let mut copy = Object { manifest: self.object.json().clone().into(), origin: None };
        let mut free = DRY_RUN_NAME.to_owned();
        // These kinds must be named after their group.
        if matches!(self.object.group_kind().1, "CustomResourceDefinition" | "APIService") {
            let (first, group) = self.object.name().split_once('.').unwrap_or_default();
            copy.manifest.set("/spec/group", Json::from(format!("{DRY_RUN_NAME}.{group}")));
            free = format!("{first}.{DRY_RUN_NAME}.{group}");
        }
        copy.manifest.set("/metadata/name", Json::from(free));
        if let Some(namespace) = namespace {
            copy.manifest.set("/metadata/namespace", Json::from(namespace));
        }
        Write { object: &copy, dry_run: true, ..*self }.create(served)
    }

    /// The object as it would be if it were new, with its defaults, unless the server will not say.
    pub fn as_new(&self, served: &ApiResource) -> Option<Json> {
        let mut object = self.object.clone();
        let json = &mut object.manifest.json;
        // The live Service holds its address and ports.
        if json["kind"] == "Service" && json["spec"]["clusterIP"] != "None" {
            let ports =
                (0..items(&json["spec"]["ports"]).len()).map(|at| format!("/spec/ports/{at}"));
            for parent in ports.chain(["/spec".into()]) {
                ALLOCATED.iter().for_each(|name| drop(take(json, &format!("{parent}/{name}"))));
            }
        }
        Write { object: &object, ..*self }.try_copy(served, None).ok().map(|reply| reply.body)
    }

    /// A server-side apply of `body`, less what the server refuses and what means the same if it is
    /// left out. A body without a uid creates the object.
    pub fn apply(&self, path: &str, body: &mut Json, force: bool) -> WriteResult {
        let query = format!("{STRICT}{}", if force { "&force=true" } else { "" });
        let mut repairs = Repairs::default();
        loop {
            let thinned = repairs.without_repeats(body);
            let write = Write { dry_run: self.dry_run || thinned.is_some(), ..*self };
            let sent = ("application/apply-patch+yaml", thinned.as_ref().unwrap_or(body));
            let reply = write.send("PATCH", path, &query, sent)?;
            if repairs.mend(body, &reply.message(), self.context.owner.drops_unknown_fields) {
                continue;
            }
            let mut reply = match accepted(reply) {
                Err(WriteError::Malformed(problems) | WriteError::Invalid(problems))
                    if nulls::drop_rejected(body, &problems) =>
                {
                    continue;
                }
                Ok(Reply { body: mut merged, .. }) if thinned.is_some() => {
                    repairs.restore_repeats(body, &mut merged);
                    self.write_whole(path, body, &merged)?
                }
                result => result?,
            };
            reply.warnings.append(&mut repairs.warnings);
            return Ok(reply);
        }
    }

    /// Writes an object that no apply can write. `merged` is what it is to be if it exists.
    fn write_whole(&self, path: &str, body: &Json, merged: &Json) -> WriteResult {
        let query =
            if self.context.owner.drops_unknown_fields { "fieldValidation=Warn" } else { STRICT };
        if body.meta("uid").is_null() {
            // The dry run of a create holds what the server made up, such as a Job's selector.
            let mut new = body.clone();
            take(&mut new, "/metadata/resourceVersion");
            let (collection, _) = path.rsplit_once('/').unwrap_or_default();
            return accepted(self.send("POST", collection, query, ("application/json", &new))?);
        }
        // It holds the resource version that was merged with. A PUT would need another right.
        let patch = json!([{"op": "replace", "path": "", "value": merged}]);
        accepted(self.send("PATCH", path, query, (JSON_PATCH, &patch))?)
    }

    /// Sends a patch of this content type.
    pub fn patch(&self, path: &str, sort: &str, body: &Json) -> WriteResult {
        accepted(self.send("PATCH", path, STRICT, (sort, body))?)
    }

    /// Sends a request as the owner. `body` is a content type and the content.
    fn send(&self, method: &str, path: &str, query: &str, body: (&str, &Json)) -> Result<Reply> {
        let manager = api::escape(&self.context.owner.manager);
        let dry_run = if self.dry_run { "&dryRun=All" } else { "" };
        let path = format!("{path}?fieldManager={manager}&{query}{dry_run}");
        api::send(method, &path, None, Some(body))
    }
}

/// The reply to a write, if it holds the object.
fn accepted(reply: Reply) -> WriteResult {
    let has_object = reply.is_ok() && reply.body["metadata"].is_object();
    if has_object { Ok(reply) } else { Err(WriteError::of(&reply)) }
}
