//! A write to an object that exists, which must end as if the new manifest had been its first.

use isoform_sdk::{Json, json};

use crate::api::{Reply, Served};
use crate::apply::Write;
use crate::field::Field;
use crate::fields::Shape;
use crate::handover::{self, Handover};
use crate::refusal::Refusal;
use crate::superseded::Views;
use crate::{Reference, entries, text};
use crate::{autoscaling, fields, ignore, immutable, import, kinds, verify};

const JSON_PATCH: &str = "application/json-patch+json";

/// The three views that an update rests on.
pub struct Update<'a> {
    write: &'a Write<'a>,
    live: &'a Json,
    /// As it was sent; null if it never was.
    old: Json,
    /// As it will be sent.
    new: Json,
}

impl<'a> Update<'a> {
    pub fn new(write: &'a Write<'a>, live: &'a Json) -> Self {
        // Both sides, or an ignored field that is left out would look like one to remove.
        let pin = |object| ignore::pin(write.ignored, object, live, &write.session.owner);
        let old = write.old.map(|old| pin(&old.object).wire()).unwrap_or_default();
        Self { write, live, old, new: write.marked(&pin(write.object)) }
    }

    fn views(&self) -> Views<'_> {
        Views { old: &self.old, new: &self.new, live: self.live }
    }

    /// What becomes of the fields that the new manifest lacks.
    pub fn handover(&self) -> Handover<'_> {
        let (session, live) = (self.write.session, self.live);
        let mut handover = Handover::new(&session.owner, self.views(), self.is_adopting());
        if session.options.force_conflicts {
            handover.removed.extend(handover.shared.drain(..).map(|(field, _)| field));
        }
        handover.removed.retain(|field| !ignore::covers(self.write.ignored, field, live));
        let replicas = handover::replicas();
        if handover.removed.contains(&replicas)
            && replicas.get(live) != 0
            && (self.write.autoscaled || autoscaling::has_autoscaler(&Reference::of(live)))
        {
            handover.removed.retain(|field| *field != replicas);
            handover.ceded.push((replicas, "its autoscaler".into()));
        }
        self.keep_fixed_defaults(&mut handover);
        handover
    }

    /// Keeps the immutable fields that a new object would be given too. Admission fills in a
    /// claim's default class only at creation, so taking it away would force a replacement.
    fn keep_fixed_defaults(&self, handover: &mut Handover) {
        let is_fixed = |field: &Field| immutable::covers(self.live, field);
        if !handover.removed.iter().any(is_fixed) {
            return;
        }
        let served = Served::find(&Reference::of(&self.new), false).ok().flatten();
        let Some(fresh) = served.and_then(|served| verify::fresh(self.write, &served)) else {
            return;
        };
        let is_default =
            |field: &mut Field| is_fixed(field) && field.get(&fresh) == field.get(self.live);
        let kept = handover.removed.extract_if(.., is_default);
        handover.ceded.extend(kept.map(|field| (field, "the server".into())));
    }

    /// Writes, and fails unless all that was to change has changed.
    pub fn send(&self, served: &Served) -> Result<Reply, Refusal> {
        let mut handover = self.handover();
        if !handover.shared.is_empty() {
            let conflict = |(field, manager): (Field, _)| (manager, field.to_string());
            return Err(Refusal::Conflicts(handover.shared.into_iter().map(conflict).collect()));
        }
        // It would mislead a later `kubectl apply`, and it repeats old secrets.
        if self.is_adopting() && !import::last_applied().get(self.live).is_null() {
            handover.removed.push(import::last_applied());
        }
        let path = served.path(&self.write.object.reference());
        let mut body = self.body(&handover);
        let mut reply = match (self.managers(&handover)?, self.write.dry_run) {
            (None, _) => self.apply(&path, &mut body, &handover)?,
            (Some(managers), true) => self.rehearse(&path, &mut body, &handover, managers)?,
            (Some(managers), false) => {
                let version = self.prepare(&path, &handover, managers)?;
                if let Some(expected) = body["metadata"].get_mut("resourceVersion") {
                    *expected = version;
                }
                self.apply(&path, &mut body, &handover)?
            }
        };
        let kept = verify::kept(self.write, served, self.views(), &handover, &reply.body);
        // Where the server reads a missing field as "no change", its default must be spelt out.
        let mut defaults = kept.iter().filter(|(_, default)| !default.is_null()).peekable();
        if (defaults.peek().is_some() || self.lacks_empty_list(&reply.body)) && !self.write.dry_run
        {
            defaults.for_each(|(field, default)| field.set(&mut body, default.clone()));
            if let Some(expected) = body["metadata"].get_mut("resourceVersion") {
                *expected = reply.body["metadata"]["resourceVersion"].clone();
            }
            reply = self.apply(&path, &mut body, &handover)?;
        }
        let stuck = kept.iter().filter(|(field, default)| {
            (default.is_null() || !self.write.dry_run)
                && field.get(&reply.body) == field.get(self.live)
        });
        match stuck.map(|(field, _)| field.to_string()).collect::<Vec<_>>() {
            stuck if stuck.is_empty() => Ok(reply),
            stuck => Err(Refusal::Unchanged(stuck)),
        }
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
        !kinds::is_built_in(Reference::of(&self.new).group())
            && values().iter().any(|(field, wanted)| is_lost(wanted, field.get(result)))
    }

    fn is_adopting(&self) -> bool {
        !self.write.session.owner.owns(self.live)
    }

    fn body(&self, handover: &Handover) -> Json {
        let mut body = self.new.clone();
        // A null may only mean "not set here", which is no reason to contest a controller's value.
        for (field, value) in handover.shape.values(&self.new) {
            if value.is_null() && handover.is_held(&field) {
                field.remove(&mut body);
            }
        }
        body["metadata"]["uid"] = self.live["metadata"]["uid"].clone();
        if !self.write.ignored.is_empty() {
            // The live values in the body must still be the live ones.
            body["metadata"]["resourceVersion"] = self.live["metadata"]["resourceVersion"].clone();
        }
        body
    }

    /// `managedFields` as they must be before the apply, if they are not so already.
    fn managers(&self, handover: &Handover) -> Result<Option<Vec<Json>>, Refusal> {
        let moved = handover.managers();
        let unremovable = self.unremovable(handover);
        let mut needed = moved.is_some() || !unremovable.is_empty();
        let mut all = Vec::new();
        let reference = Reference::of(&self.new);
        for mut entry in moved.unwrap_or_else(|| fields::managers(self.live).to_vec()) {
            // If the server fills one in again, the apply must not take it for its own.
            unremovable.iter().for_each(|field| field.remove_from_tree(&mut entry["fieldsV1"]));
            let api_version = text(&entry["apiVersion"]).to_owned();
            // The server converts the object to the version of each entry, and fails if it is gone.
            if api_version != reference.api_version
                && !kinds::is_built_in(reference.group())
                && Served::find(&Reference { api_version, ..reference.clone() }, true)?.is_none()
            {
                (entry["apiVersion"], needed) = (reference.api_version.as_str().into(), true);
            }
            handover::add(&mut all, entry);
        }
        Ok(needed.then_some(all))
    }

    /// The fields that no apply can remove. It overlooks an empty list, and takes a map or list
    /// away with its last entry.
    fn unremovable(&self, handover: &Handover) -> Vec<Field> {
        let reference = Reference::of(&self.new);
        // A second write would roll the pods twice, and to them null and empty mean the same.
        if kinds::pod_template(reference.group_kind()).is_some() {
            return Vec::new();
        }
        // The built-in kinds store no empty list.
        let keeps_lists = !kinds::is_built_in(reference.group());
        let is_unremovable = |field: &&Field| {
            (handover.emptying.contains(field) && (keeps_lists || !field.is_item()))
                || *field.get(self.live) == json!([])
        };
        handover.removed.iter().filter(is_unremovable).cloned().collect()
    }

    /// Hands the fields over, and returns the object's new version.
    fn prepare(&self, path: &str, handover: &Handover, all: Vec<Json>) -> Result<Json, Refusal> {
        let version = &self.live["metadata"]["resourceVersion"];
        let mut steps = vec![
            json!({"op": "add", "path": "/metadata/resourceVersion", "value": version}),
            json!({"op": "add", "path": "/metadata/managedFields", "value": all}),
        ];
        // Each removal of an item moves those after it.
        let mut rest = self.live.clone();
        for field in self.unremovable(handover) {
            steps.extend(field.pointer(&rest).map(|path| json!({"op": "remove", "path": path})));
            field.remove(&mut rest);
        }
        let mut reply = self.write.patch(path, JSON_PATCH, &steps.into())?;
        Ok(reply.body["metadata"]["resourceVersion"].take())
    }

    /// A dry run cannot hand fields over first. So an apply finds only conflicts and unknown
    /// fields, and the object that the two writes would leave is put together here and tried whole.
    fn rehearse(
        &self,
        path: &str,
        body: &mut Json,
        handover: &Handover,
        managers: Vec<Json>,
    ) -> Result<Reply, Refusal> {
        let warnings = match self.apply(path, body, handover) {
            Err(refusal @ (Refusal::Conflicts(_) | Refusal::Malformed(_))) => return Err(refusal),
            result => result.map(|reply| reply.warnings).ok(),
        };
        let mut rest = self.live.clone();
        handover.removed.iter().for_each(|field| field.remove(&mut rest));
        let mut merged = handover.shape.merged(&Field::default(), &rest, body);
        merged["metadata"]["managedFields"] = managers.into();
        let mut steps = Vec::new();
        for (key, _) in entries(self.live).filter(|(key, _)| merged.get(key).is_none()) {
            steps.push(json!({"op": "remove", "path": isoform_sdk::path::pointer("", key)}));
        }
        for (key, value) in entries(&merged) {
            let pointer = isoform_sdk::path::pointer("", key);
            steps.push(json!({"op": "add", "path": pointer, "value": value}));
        }
        let reply = self.write.patch(path, JSON_PATCH, &steps.into())?;
        Ok(Reply { warnings: warnings.unwrap_or(reply.warnings), ..reply })
    }

    fn apply(&self, path: &str, body: &mut Json, handover: &Handover) -> Result<Reply, Refusal> {
        let force = self.is_adopting() || self.write.session.options.force_conflicts;
        match self.write.apply(path, body, force) {
            Err(Refusal::Conflicts(mut conflicts)) => {
                conflicts.retain(|(manager, _)| !handover.overrides(manager));
                if conflicts.is_empty() {
                    self.write.apply(path, body, true)
                } else {
                    Err(Refusal::Conflicts(conflicts))
                }
            }
            result => result,
        }
    }
}
