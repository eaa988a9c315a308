//! Whether an object that exists may be written. A server-side apply would take over anyone's.

use std::borrow::Cow;

use isoform_sdk::{Json, Problem, Result, json};

use super::Write;
use crate::api::{self, ApiResource, Context, WriteError, WriteResult, records};
use crate::fields::managed;
use crate::object::{
    HELM_MANAGER, Meta, Owner, Reference, STACK_LABEL, Tracked, kinds, release_of,
};
use crate::text;

/// Fails unless the object is the writer's or may become so. One that another resource of this
/// stack has is taken over: the engine refuses a stack in which two resources declare one object,
/// so that resource has let go of it.
pub fn claim(write: &Write, served: &ApiResource, live: &mut Cow<Json>) -> WriteResult<()> {
    let (context, reference) = (write.context, write.object.reference());
    if write.adopt {
        return Ok(());
    }
    let is_ours = context.owner.recognises(live, write.old.map_or("", Tracked::uid));
    if !is_ours && !came_with_our_namespace(context, live)? {
        let Some(former) = former_manager(context, live)? else {
            return Err(WriteError::Fatal(foreign(write, live).into()));
        };
        if !write.dry_run {
            let patch = json!({"metadata": {
                "resourceVersion": live.meta("resourceVersion"),
                "managedFields": inherit(live, &context.owner, &former),
            }});
            let path = served.path(&reference);
            *live = Cow::Owned(write.patch(&path, "application/merge-patch+json", &patch)?.body);
        }
    }
    let recorded = write.old.filter(|old| old.is_written());
    if let Some(owner) = recorded.and_then(|old| context.new_owner(live, &old.accepted_marks())) {
        let problem = Problem::new(format!("{reference} now {owner}"));
        let help = "stop declaring it here, which leaves it in place; or import it again";
        return Err(WriteError::Fatal(problem.help(help).into()));
    }
    Ok(())
}

fn foreign(write: &Write, live: &Json) -> Problem {
    let reference = write.object.reference();
    let whose = whose(live).unwrap_or_else(|| "was not created by this stack".into());
    let mark = |(field, key, value): (&str, _, _)| format!("\nmetadata.{field}: {key}={value}");
    let marks: String = write.context.owner.marks().map(mark).collect();
    // `options.import` adopts a whole resource, and only one that is not in the state yet.
    let adopt = match write.object.origin {
        Some(_) => format!("by giving it these marks{marks}"),
        None => format!("with `options: {{import: {}}}`", reference.qualified_name()),
    };
    Problem::new(format!("{reference} already exists and {whose}"))
        .at("metadata.name")
        .help(format!("choose another name, or adopt it {adopt}"))
}

/// Whose the object is, if it bears a mark.
fn whose(live: &Json) -> Option<String> {
    match release_of(live) {
        Some((_, release)) => Some(format!("belongs to the Helm release `{release}`")),
        None => (!live.label(STACK_LABEL).is_null()).then(|| "belongs to another stack".into()),
    }
}

/// Whether it is an object that the cluster puts in every namespace, in one of the stack's.
fn came_with_our_namespace(context: &Context, live: &Json) -> Result<bool> {
    let is_given = kinds::comes_with_namespace(text(&live["kind"]), live.name());
    if live["apiVersion"] != "v1" || !is_given || whose(live).is_some() {
        return Ok(false);
    }
    let owners = [&context.owner, &Owner::stack(context.options)];
    let namespace = api::fetch(&Reference::new("v1", "Namespace", "", live.namespace()))?;
    Ok(namespace.is_some_and(|namespace| owners.iter().any(|owner| owner.owns(&namespace))))
}

/// The field manager of the resource of this stack that has the object, if one does.
fn former_manager(context: &Context, live: &Json) -> Result<Option<String>> {
    let stack = context.options.owner.as_str();
    if let Some(label) = live.label(STACK_LABEL).as_str() {
        return Ok((label == stack).then(|| Owner::stack(context.options).manager));
    }
    let Some((namespace, name)) = release_of(live) else { return Ok(None) };
    match records::revisions(namespace, name) {
        Ok(all) => Ok((records::stack_of(&all) == Some(stack)).then(|| HELM_MANAGER.into())),
        Err(error) if error.indeterminate => Err(error),
        // Only `up` can tell, and it may be right.
        Err(error) if api::access::is_excused(context.options, &error) => {
            Ok(Some(HELM_MANAGER.into()))
        }
        // A release whose records this account may not list is not this stack's.
        Err(_) => Ok(None),
    }
}

/// `managedFields` in which the owner has applied all that `former` wrote, so that its next apply
/// removes what only `former` declared, marks included.
fn inherit(live: &Json, owner: &Owner, former: &str) -> Json {
    let passes = |entry: &&Json| {
        managed::is_own(entry, owner)
            || (entry["manager"] == former && entry["subresource"].is_null())
    };
    let (passing, others): (Vec<_>, Vec<_>) = live.managed_fields().iter().partition(passes);
    let mut fields = json!({});
    passing.iter().for_each(|entry| managed::merge(&mut fields, &entry["fieldsV1"]));
    let own = managed::applied_by(owner, &live["apiVersion"], &fields);
    others.into_iter().cloned().chain([own]).collect()
}
