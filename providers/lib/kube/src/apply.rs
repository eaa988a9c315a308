//! Server-side apply of one object, which never takes over someone else's.

use std::borrow::Cow;

use isoform_sdk::path::Step;
use isoform_sdk::{Json, Problem, json};

use crate::api::{self, Reply, Served};
use crate::marks::Marks;
use crate::refusal::Refusal;
use crate::{Object, Reference, Session, Tracked, fields, ignore, take, text};

/// How often a write is tried anew after losing a race.
const ATTEMPTS: usize = 8;

/// One write, or its rehearsal.
pub struct Write<'a> {
    pub session: &'a Session<'a>,
    pub object: &'a Object,
    /// What is recorded of the object.
    pub old: Option<&'a Tracked>,
    pub ignored: &'a [&'a [Step]],
    /// Take the object even if it is someone else's.
    pub adopt: bool,
    pub dry_run: bool,
}

impl Write<'_> {
    /// Creates or updates the object.
    pub fn run(&self, served: &Served) -> Result<Reply, Refusal> {
        let reference = self.object.reference();
        let path = served.path(&reference);
        let mut expected = self.old.is_some_and(|old| !old.uid().is_empty());
        for _ in 0..ATTEMPTS {
            let live = if expected { served.get(&reference)? } else { None };
            let result = match &live {
                Some(live) => self.update(&path, live),
                None => self.create(&path),
            };
            match result {
                Err(Refusal::Modified) => expected = true,
                Err(Refusal::Conflicts(_)) if live.is_none() => expected = true,
                result => return result,
            }
        }
        Err(Refusal::Modified)
    }

    fn create(&self, path: &str) -> Result<Reply, Refusal> {
        let mut body = self.marked(self.object);
        // This creates the object if there is none and conflicts otherwise, in one request.
        // Unlike those of a POST, its fields then belong to the applier.
        body["metadata"]["resourceVersion"] = api::NO_VERSION.into();
        self.apply(path, &body, false)
    }

    fn update(&self, path: &str, live: &Json) -> Result<Reply, Refusal> {
        let (owner, reference) = (&self.session.owner, self.object.reference());
        if !live["metadata"]["deletionTimestamp"].is_null() {
            return Err(Refusal::Blocked(format!("an earlier {reference} is still being deleted")));
        }
        if !self.adopt && !owner.recognises(live, self.old.map_or("", Tracked::uid)) {
            return Err(Refusal::Fatal(foreign(&reference, live).into()));
        }
        if let Some(old) = self.old.filter(|old| !self.adopt && !old.uid().is_empty())
            && let Some(owner) = self.session.new_owner(live, &Marks::accepted(old))
        {
            let help = "stop declaring it here, which leaves it in place; or import it again";
            return Err(Refusal::Fatal(
                Problem::new(format!("{reference} now {owner}")).help(help).into(),
            ));
        }
        let adopting = !owner.owns(live);
        let mut version = live["metadata"]["resourceVersion"].clone();
        // Both sides, or an ignored field that is left out would look like one to remove.
        let pin = |object| ignore::pin(self.ignored, object, live, owner);
        let mut body = self.marked(&pin(self.object));
        let old = self.old.map(|old| pin(&old.object).wire()).unwrap_or_default();
        let mut preparation = json!({"metadata": {"resourceVersion": version}});
        let managers = fields::take_over(live, owner, &old, &body, adopting);
        let strategy = abandoned_strategy(&body, live);
        if let Some(field) = strategy {
            preparation["spec"][field] =
                json!({"type": body["spec"][field]["type"], "rollingUpdate": null});
            if self.dry_run {
                take(&mut body, &format!("/spec/{field}"));
            }
        }
        let outranked = managers.is_some();
        if !self.dry_run && (managers.is_some() || strategy.is_some()) {
            if let Some(managers) = managers {
                preparation["metadata"]["managedFields"] = managers;
            }
            let reply = self.patch(path, "application/merge-patch+json", "", &preparation)?;
            version = reply.body["metadata"]["resourceVersion"].clone();
        }
        body["metadata"]["uid"] = live["metadata"]["uid"].clone();
        if !self.ignored.is_empty() {
            // The live values in the body must still be the live ones.
            body["metadata"]["resourceVersion"] = version;
        }
        match self.override_and_apply(path, &body, adopting) {
            // A rehearsal cannot take the fields over first, so it meets those that will have gone.
            Err(refusal) if self.dry_run && outranked && refusal.is_collision() => {
                Ok(Reply { status: 200, body: live.clone(), warnings: Vec::new() })
            }
            result => result,
        }
    }

    fn override_and_apply(&self, path: &str, body: &Json, adopt: bool) -> Result<Reply, Refusal> {
        match self.apply(path, body, adopt || self.session.options.force_conflicts) {
            Err(Refusal::Conflicts(mut conflicts)) => {
                conflicts.retain(|(manager, _)| !self.session.owner.overrides(manager));
                if conflicts.is_empty() {
                    self.apply(path, body, true)
                } else {
                    Err(Refusal::Conflicts(conflicts))
                }
            }
            result => result,
        }
    }

    fn marked(&self, object: &Object) -> Json {
        let mut body = isoform_sdk::Value::from(object.wire());
        for (field, key, value) in self.session.owner.marks() {
            body.set(
                &isoform_sdk::path::pointer(&format!("/metadata/{field}"), key),
                Json::from(value),
            );
        }
        body.json
    }

    fn apply(&self, path: &str, body: &Json, force: bool) -> Result<Reply, Refusal> {
        let (mut body, mut warnings) = (Cow::Borrowed(body), Vec::new());
        loop {
            let query = if force { "&force=true" } else { "" };
            let mut result = self.patch(path, "application/apply-patch+yaml", query, &body);
            let known = warnings.len();
            match (&mut result, self.session.owner.mend) {
                (Ok(reply), _) => reply.warnings.append(&mut warnings),
                (Err(Refusal::Malformed(problems)), Some(mend)) => {
                    for problem in problems.iter().filter(|problem| mend(body.to_mut(), problem)) {
                        warnings.push(format!("{}; it is left out", problem.message));
                    }
                }
                _ => {}
            }
            if warnings.len() <= known {
                return result;
            }
        }
    }

    fn patch(&self, path: &str, sort: &str, query: &str, body: &Json) -> Result<Reply, Refusal> {
        let manager = api::escape(&self.session.owner.manager);
        let dry_run = if self.dry_run { "&dryRun=All" } else { "" };
        let path = format!("{path}?fieldManager={manager}&fieldValidation=Strict{dry_run}{query}");
        let reply = api::send("PATCH", &path, Some((sort, body)))?;
        if reply.is_ok() && reply.body["metadata"].is_object() {
            Ok(reply)
        } else {
            Err(Refusal::of(&reply))
        }
    }
}

/// The strategy field whose defaulted `rollingUpdate` the new type forbids. Nobody owns that
/// default, so no apply can remove it.
fn abandoned_strategy(body: &Json, live: &Json) -> Option<&'static str> {
    let abandoned = |field: &&str| {
        let (wanted, now) = (&body["spec"][field], &live["spec"][field]);
        matches!(text(&wanted["type"]), "Recreate" | "OnDelete")
            && wanted["type"] != now["type"]
            && wanted["rollingUpdate"].is_null()
            && now["rollingUpdate"].is_object()
    };
    ["strategy", "updateStrategy"]
        .into_iter()
        .find(abandoned)
        .filter(|_| body["apiVersion"] == "apps/v1")
}

fn foreign(reference: &Reference, live: &Json) -> Problem {
    let metadata = &live["metadata"];
    let whose = match text(&metadata["annotations"]["meta.helm.sh/release-name"]) {
        "" if metadata["labels"]["isoform/owner"].is_string() => "belongs to another stack".into(),
        "" => "was not created by this stack".to_owned(),
        release => format!("belongs to the Helm release `{release}`"),
    };
    let id = reference.qualified_name();
    Problem::new(format!("{reference} already exists and {whose}"))
        .at("metadata.name")
        .help(format!("choose another name, or adopt it with `options: {{import: {id}}}`"))
}
