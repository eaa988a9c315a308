//! A write to an object that exists, which must end as if the new manifest had been its first.

use isoform_sdk::{Json, Problem, json, path};

use super::write::JSON_PATCH;
use super::{DRY_RUN_NAME, Write, autoscaling, is_allocated};
use crate::api::{ApiResource, Reply, WriteError, WriteResult};
use crate::fields::{
    Field, Pruning, Shape, Views, ignore, immutable, managed, replicas, undeclared,
};
use crate::object::{Meta, Reference, kinds, values};
use crate::{entries, json, text};

/// An update, which rests on the live object and two manifests.
pub struct Update<'a> {
    write: &'a Write<'a>,
    served: &'a ApiResource,
    live: &'a Json,
    path: String,
    /// As it was sent; null if it never was.
    old: Json,
    /// As it will be sent.
    new: Json,
}

impl<'a> Update<'a> {
    pub fn new(write: &'a Write<'a>, served: &'a ApiResource, live: &'a Json) -> Self {
        // Both sides, or an ignored field that is left out would look like one to remove.
        let pin = |object| ignore::pin(write.ignored, object, live, &write.context.owner);
        let old = write.old.map(|old| pin(&old.object).wire()).unwrap_or_default();
        let new = write.context.owner.mark(pin(write.object).wire());
        Self { write, served, live, path: served.path(&write.object.reference()), old, new }
    }

    fn views(&self) -> Views<'_> {
        Views { old: &self.old, new: &self.new, live: self.live }
    }

    /// What becomes of the fields that the new manifest lacks.
    pub fn pruning(&self) -> Pruning<'_> {
        let (context, live) = (self.write.context, self.live);
        let mut pruning = Pruning::new(&context.owner, self.views(), self.is_adopting());
        if context.options.force_conflicts {
            pruning.removed.extend(pruning.shared.drain(..).map(|(field, _)| field));
        }
        pruning.removed.retain(|field| !ignore::covers(self.write.ignored, field, live));
        if pruning.removed.contains(&replicas())
            && replicas().get(live) != 0
            && autoscaling::is_autoscaled(self.write, live)
        {
            pruning.retain("its autoscaler", &|field| *field == replicas());
        }
        // An immutable field stays if a new object would be given it too. Admission fills in a
        // claim's default class only at creation, so taking that away would force a replacement.
        let is_fixed = |field: &Field| immutable::covers(live, field);
        if pruning.removed.iter().any(is_fixed)
            && let Some(fresh) = self.write.as_new(self.served)
        {
            pruning.retain("the server", &|it| is_fixed(it) && it.get(&fresh) == it.get(live));
        }
        pruning
    }

    /// The conflicts that the server will report, as far as `managedFields` tells without a dry run.
    pub fn foreseen_conflicts(&self, pruning: &Pruning) -> WriteError {
        let mut conflicts = Vec::new();
        for (field, wanted) in pruning.shape.values(&self.new) {
            if !wanted.is_null()
                && !values::means(wanted, field.get(self.live))
                && !self.write.context.options.force_conflicts
                && let Some(manager) = pruning.holder(|tree| field.is_in(tree))
            {
                conflicts.push((manager.to_owned(), field.to_string()));
            }
        }
        autoscaling::explain(self.write, self.live, WriteError::Conflicts(conflicts))
    }

    /// Writes, and fails unless all that was to change has changed: the server accepts some changes
    /// without making them.
    pub fn send(&self) -> WriteResult {
        let mut pruning = self.pruning();
        if !pruning.shared.is_empty() {
            let conflict = |(field, manager): (Field, _)| (manager, field.to_string());
            return Err(WriteError::Conflicts(pruning.shared.into_iter().map(conflict).collect()));
        }
        // It would mislead a later `kubectl apply`, and it repeats old secrets.
        if self.is_adopting() && !undeclared::last_applied().get(self.live).is_null() {
            pruning.removed.push(undeclared::last_applied());
        }
        let mut body = self.body(&pruning);
        let mut reply = match (self.managers(&pruning)?, self.write.dry_run) {
            (None, _) => self.apply(&mut body, &pruning)?,
            (Some(managers), true) => self.dry_run(&mut body, &pruning, managers)?,
            (Some(managers), false) => {
                expect_version_of(&self.prepare(&pruning, managers)?, &mut body);
                self.apply(&mut body, &pruning)?
            }
        };
        let kept = self.unchanged(&pruning, &reply.body);
        // Where the server reads a missing field as "no change", its default must be spelt out.
        let mut defaults = kept.iter().filter(|(_, default)| !default.is_null()).peekable();
        if (defaults.peek().is_some() || self.lacks_empty_list(&reply.body)) && !self.write.dry_run
        {
            defaults.for_each(|(field, default)| field.set(&mut body, default.clone()));
            expect_version_of(&reply, &mut body);
            reply = self.apply(&mut body, &pruning)?;
        }
        let stuck = kept.iter().filter(|(field, default)| {
            (default.is_null() || !self.write.dry_run)
                && field.get(&reply.body) == field.get(self.live)
        });
        let stuck: Vec<_> = stuck.map(|(field, _)| keeps_old_value(field)).collect();
        if stuck.is_empty() { Ok(reply) } else { Err(WriteError::Fatal(stuck.into())) }
    }

    /// The fields that still have their old values in `result`, although the write was to change or
    /// remove them. Each comes with the default that should have taken its place, or else null.
    fn unchanged(&self, pruning: &Pruning, result: &Json) -> Vec<(Field, Json)> {
        let Views { old, new, live } = self.views();
        if old.is_null() {
            return Vec::new();
        }
        let stays =
            |field: &Field| !field.get(live).is_null() && field.get(result) == field.get(live);
        let (mut unchanged, mut doubtful) = (Vec::new(), Vec::new());
        for (field, wanted) in pruning.shape.values(new) {
            let changes = !wanted.is_null() && field.get(old) != wanted;
            if !changes || !stays(&field) || values::means(wanted, field.get(live)) {
                continue;
            }
            // What was read at an import may be a webhook's doing, which it has merely done again.
            match values::is_unset(wanted) || pruning.is_first {
                true => doubtful.push(field),
                false => unchanged.push((field, Json::Null)),
            }
        }
        let dropped = pruning.shape.values(old).into_iter().filter(|(_, was)| !was.is_null());
        doubtful
            .extend(dropped.map(|(field, _)| field).filter(|it| pruning.removes(it) && stays(it)));
        if doubtful.is_empty() {
            return unchanged;
        }
        // The old value may happen to be the default, which a new object shows.
        let Some(fresh) = self.write.as_new(self.served) else { return unchanged };
        for field in doubtful {
            let default = field.get(&fresh);
            let is_assigned =
                is_allocated(live, &field) || json::encode(default).contains(DRY_RUN_NAME);
            if default != field.get(live) && (default.is_null() || !is_assigned) {
                unchanged.push((field, default.clone()));
            }
        }
        unchanged
    }

    /// Whether an empty list went with the map around it. No manager owns such a list, so the
    /// server prunes that map with its last other field; a second apply brings it back.
    fn lacks_empty_list(&self, result: &Json) -> bool {
        // A map that was applied empty passes for one value, so each is searched.
        fn is_lost(wanted: &Json, found: &Json) -> bool {
            (*wanted == json!([]) && found.is_null())
                || entries(wanted).any(|(key, inner)| is_lost(inner, &found[key]))
        }
        let values = || Shape::of(self.live).values(&self.new);
        !self.new.is_built_in()
            && values().iter().any(|(field, wanted)| is_lost(wanted, field.get(result)))
    }

    fn is_adopting(&self) -> bool {
        !self.write.context.owner.owns(self.live)
    }

    fn body(&self, pruning: &Pruning) -> Json {
        let mut body = self.new.clone();
        // A null may only mean "not set here", which is no reason to contest a controller's value.
        for (field, value) in pruning.shape.values(&self.new) {
            if value.is_null() && pruning.is_held(&field) {
                field.remove(&mut body);
            }
        }
        body["metadata"]["uid"] = self.live.meta("uid").clone();
        if !self.write.ignored.is_empty() {
            // The live values in the body must still be the live ones.
            body["metadata"]["resourceVersion"] = self.live.meta("resourceVersion").clone();
        }
        body
    }

    /// `managedFields` as they must be before the apply, if they are not so already.
    fn managers(&self, pruning: &Pruning) -> WriteResult<Option<Vec<Json>>> {
        let moved = pruning.managers();
        let unremovable = self.unremovable(pruning);
        let mut needed = moved.is_some() || !unremovable.is_empty();
        let mut all = Vec::new();
        let Reference { api_version, kind, .. } = self.new.reference();
        for mut entry in moved.unwrap_or_else(|| self.live.managed_fields().to_vec()) {
            // If the server fills one in again, the apply must not take it for its own.
            unremovable.iter().for_each(|field| field.remove_from_tree(&mut entry["fieldsV1"]));
            let theirs = text(&entry["apiVersion"]);
            // The server converts the object to the version of each entry, and fails if it is gone.
            if theirs != api_version
                && !self.new.is_built_in()
                && ApiResource::discover(theirs, &kind, true)?.is_none()
            {
                (entry["apiVersion"], needed) = (api_version.as_str().into(), true);
            }
            managed::add(&mut all, entry);
        }
        Ok(needed.then_some(all))
    }

    /// The fields that no apply can remove. It overlooks an empty list, and takes a map or list
    /// away with its last entry.
    fn unremovable(&self, pruning: &Pruning) -> Vec<Field> {
        // A second write would roll the pods twice, and to them null and empty mean the same.
        if kinds::pod_template(self.new.group_kind()).is_some() {
            return Vec::new();
        }
        // The built-in kinds store no empty list.
        let keeps_lists = !self.new.is_built_in();
        let is_unremovable = |field: &&Field| {
            (pruning.emptying.contains(field) && (keeps_lists || !field.is_item()))
                || *field.get(self.live) == json!([])
        };
        pruning.removed.iter().filter(is_unremovable).cloned().collect()
    }

    /// Writes `managedFields`, and removes the fields that no apply can.
    fn prepare(&self, pruning: &Pruning, all: Vec<Json>) -> WriteResult {
        let version = add("/metadata/resourceVersion", self.live.meta("resourceVersion"));
        let mut steps = vec![version, add("/metadata/managedFields", &all.into())];
        // Each removal of an item moves those after it.
        let mut rest = self.live.clone();
        for field in self.unremovable(pruning) {
            steps.extend(field.pointer(&rest).as_deref().map(remove));
            field.remove(&mut rest);
        }
        self.write.patch(&self.path, JSON_PATCH, &steps.into())
    }

    /// A dry run cannot write `managedFields` first. So an apply finds only conflicts and unknown
    /// fields, and the object that the two writes would leave is put together here and tried whole.
    fn dry_run(&self, body: &mut Json, pruning: &Pruning, managers: Vec<Json>) -> WriteResult {
        let warnings = match self.apply(body, pruning) {
            result @ Err(WriteError::Conflicts(_) | WriteError::Malformed(_)) => return result,
            result => result.map(|reply| reply.warnings).ok(),
        };
        let mut rest = self.live.clone();
        pruning.removed.iter().for_each(|field| field.remove(&mut rest));
        let mut merged = pruning.shape.merged(&Field::default(), &rest, body);
        merged["metadata"]["managedFields"] = managers.into();
        let gone = entries(self.live).filter(|(key, _)| merged.get(key).is_none());
        let mut steps: Vec<_> = gone.map(|(key, _)| remove(&path::pointer("", key))).collect();
        steps.extend(entries(&merged).map(|(key, value)| add(&path::pointer("", key), value)));
        let reply = self.write.patch(&self.path, JSON_PATCH, &steps.into())?;
        Ok(Reply { warnings: warnings.unwrap_or(reply.warnings), ..reply })
    }

    fn apply(&self, body: &mut Json, pruning: &Pruning) -> WriteResult {
        let force = self.is_adopting() || self.write.context.options.force_conflicts;
        match self.write.apply(&self.path, body, force) {
            Err(WriteError::Conflicts(mut conflicts)) => {
                conflicts.retain(|(manager, _)| !pruning.overrides(manager));
                if !conflicts.is_empty() {
                    return Err(WriteError::Conflicts(conflicts));
                }
                self.write.apply(&self.path, body, true)
            }
            result => result,
        }
    }
}

fn keeps_old_value(field: &Field) -> Problem {
    let message = format!("the cluster accepts the change, but {field} keeps its old value");
    let help = "the server or a webhook holds it there: undo the change, \
                or make the object anew with `--replace`";
    Problem::new(message).at(field.to_string()).help(help)
}

/// If the body expects a resource version, makes it expect the one that this write has left.
fn expect_version_of(reply: &Reply, body: &mut Json) {
    if let Some(expected) = body["metadata"].get_mut("resourceVersion") {
        *expected = reply.body.meta("resourceVersion").clone();
    }
}

fn add(pointer: &str, value: &Json) -> Json {
    json!({"op": "add", "path": pointer, "value": value})
}

fn remove(pointer: &str) -> Json {
    json!({"op": "remove", "path": pointer})
}
