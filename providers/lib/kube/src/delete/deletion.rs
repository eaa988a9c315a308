//! Deletes objects, dependents first, and waits until they are gone.

use isoform_sdk::host::cluster::{self, Change};
use isoform_sdk::host::{report, system};
use isoform_sdk::{Error, Json, Problem, Result, json};
use serde::Serialize;

use super::{claims, eviction, usage};
use crate::api::{self, ApiResource, Context, Stage, WriteError};
use crate::object::{CLAIM, Marks, Meta, Reference, Tracked, explain, kinds};
use crate::stored::{Stored, stored};
use crate::{count, items, json, text};

/// How long a deleted workload's pods are waited for. Those on a lost node never end.
const POD_GRACE_MS: u64 = 90_000;
/// How often in a row a delete is tried anew because the object has changed since it was read.
const ATTEMPTS: usize = 4;

/// How far the delete of one object has come.
#[derive(Debug, Default, PartialEq, Serialize)]
enum Phase {
    /// No delete has been accepted.
    #[default]
    Present,
    /// It is a Job that gets to finish first.
    Running,
    /// It waits for finalizers.
    Terminating,
    /// It is gone, and its pods get until then to follow.
    Draining(u64),
    Gone,
}

impl Stored for Phase {
    fn restore(json: Json) -> Self {
        match text(&json) {
            "Running" => Self::Running,
            "Terminating" => Self::Terminating,
            "Gone" => Self::Gone,
            _ => json["Draining"].as_u64().map_or(Self::Present, Self::Draining),
        }
    }
}

/// One object to delete.
#[derive(Debug, Default)]
struct Target {
    reference: Reference,
    /// Empty if the object was never seen.
    uid: String,
    /// The resource version at which it was seen to be ours; empty if it must be looked at.
    version: String,
    accepted: Marks,
    /// Selects its pods, if it has any.
    selector: Json,
    /// Whether a successor takes its place.
    replaced: bool,
    /// Whether it is a StatefulSet whose dependents are orphaned, so that its claims stay.
    orphans: bool,
    phase: Phase,
    /// What holds it up.
    obstacle: String,
    /// The resource version after which its watch goes on.
    seen: String,
}

stored!(Target: reference, uid, version, accepted, selector, replaced, orphans, phase, obstacle);

/// The work that is left of deleting some objects.
#[derive(Debug, Default)]
pub struct Deletion {
    /// The next to go is last.
    objects: Vec<Target>,
}

stored!(Deletion: objects);

impl Deletion {
    /// Will delete those of these objects that are still the owner's when their turn comes.
    /// Custom resources go first, then webhooks, workloads, what those use, and namespaces and
    /// definitions; each tier is gone before the next is touched.
    pub fn new<'a>(objects: impl IntoIterator<Item = &'a Tracked>) -> Self {
        Self::of(objects.into_iter().map(|tracked| Target::new(tracked, false)).collect())
    }

    /// The same for objects that are replaced: a running Job gets to finish, a StatefulSet leaves
    /// its claims whatever its retention policy, and a claim is freed of the owner's pods.
    pub fn before_successors<'a>(objects: impl IntoIterator<Item = &'a Tracked>) -> Self {
        Self::of(objects.into_iter().map(|tracked| Target::new(tracked, true)).collect())
    }

    fn of(objects: Vec<Target>) -> Self {
        Self { objects: kinds::in_order(objects, |target| target.reference.group_kind()) }
    }

    /// Works for as long as the call's budget allows. The stage is never `Waiting`.
    pub fn advance(&mut self, context: &Context) -> Result<Stage> {
        let (started, mut shown) = (system::now(), String::new());
        let tier = |target: &Target| kinds::rank(target.reference.group_kind()).0;
        while let Some(last) = self.objects.last() {
            let start = self.objects.partition_point(|target| tier(target) < tier(last));
            for target in self.objects[start..].iter_mut().rev() {
                let what = format!("cannot delete {}", target.reference);
                target.step(context).map_err(|error| error.context(&what))?;
            }
            self.objects.retain(|target| target.phase != Phase::Gone);
            let left = &mut self.objects[start..];
            if context.options.last_chance && !left.is_empty() {
                return Err(Vec::from_iter(left.iter().map(Target::timeout)).into());
            }
            let Some(next) = left.last_mut() else { continue };
            let message = format!("deleting {}: {}", next.reference, next.obstacle);
            let lasted = system::now().saturating_sub(started);
            let pause = context.time_left((lasted / 2).clamp(100, 1_000) as u32);
            if pause == 0 {
                return Ok(Stage::Working(message));
            }
            if message != shown {
                report::progress(&message);
                shown = message;
            }
            match next.phase {
                Phase::Terminating => next.observe(pause)?,
                _ => system::sleep(pause),
            }
        }
        Ok(Stage::Done)
    }
}

impl Target {
    fn new(tracked: &Tracked, replaced: bool) -> Self {
        let reference = tracked.reference();
        // The server chooses a Job's selector.
        let selector = match reference.group_kind() {
            ("batch", "Job") => json!({"matchLabels": {"job-name": reference.name}}),
            ("apps", _) => tracked.object.manifest.get("/spec/selector").clone(),
            _ => Json::Null,
        };
        let must_look = replaced && matches!(&*reference.kind, "Job" | "StatefulSet");
        Self {
            reference,
            uid: tracked.uid().into(),
            version: if must_look { "" } else { tracked.version() }.into(),
            accepted: tracked.accepted_marks(),
            selector,
            replaced,
            ..Self::default()
        }
    }

    fn step(&mut self, context: &Context) -> Result<()> {
        match self.phase {
            Phase::Present | Phase::Running => self.delete(context)?,
            Phase::Terminating => self.observe(0)?,
            Phase::Draining(_) | Phase::Gone => {}
        }
        if self.phase == Phase::Terminating && self.replaced && self.reference.kind == CLAIM.1 {
            eviction::unmount(context, &self.reference)?;
        }
        if let Phase::Draining(until) = self.phase {
            let mut pods = api::selected_pods(&self.reference.namespace, &self.selector);
            pods.retain(|pod| self.made(pod));
            if self.orphans {
                eviction::delete_orphans(&self.reference, &pods)?;
            }
            self.obstacle = format!("{} of its pods have yet to stop", pods.len());
            // A successor must not start beside a pod that is within its own grace period.
            let grace = pods.iter().map(|pod| count(pod.meta("deletionGracePeriodSeconds")));
            let grace = grace.max().filter(|_| self.replaced).unwrap_or_default().unsigned_abs();
            let is_late = system::now() > until.saturating_add(grace.saturating_mul(1_000));
            if pods.is_empty() || is_late || context.options.last_chance {
                self.phase = Phase::Gone;
            }
        }
        Ok(())
    }

    fn delete(&mut self, context: &Context) -> Result<()> {
        let Some(served) = ApiResource::find_any_version(&self.reference)? else {
            self.phase = Phase::Gone;
            return Ok(());
        };
        for _ in 0..ATTEMPTS {
            if self.version.is_empty() {
                self.inspect(context, served.get(&self.reference)?);
            }
            if self.phase != Phase::Present {
                break;
            }
            // The default would orphan a Job's pods, and foreground deletion hangs on a lost node.
            let policy = if self.orphans { "Orphan" } else { "Background" };
            // These make the server refuse if anyone has touched the object since it was judged.
            let preconditions =
                json!({"uid": self.uid, "resourceVersion": std::mem::take(&mut self.version)});
            let options = json!({"propagationPolicy": policy, "preconditions": preconditions});
            let reply = api::send_idempotent("DELETE", &served.path(&self.reference), &options)?;
            if reply.is_not_found() || (reply.is_ok() && reply.body["kind"] == "Status") {
                self.vanish();
            } else if reply.is_ok() {
                // Some kinds answer with the object even though it is gone.
                self.update_from(&served.get(&self.reference)?.unwrap_or_default());
            } else if matches!(reply.status, 404 | 409) {
                self.obstacle = reply.message();
                continue;
            } else if let WriteError::Blocked(why) = WriteError::of(&reply) {
                self.obstacle = why;
            } else {
                return Err(Error::new(reply.message()));
            }
            break;
        }
        Ok(())
    }

    /// Judges the object that has the name. It is to be deleted now if the phase stays `Present`.
    fn inspect(&mut self, context: &Context, live: Option<Json>) {
        let Some(live) = live else {
            return if self.uid.is_empty() { self.phase = Phase::Gone } else { self.vanish() };
        };
        if let Some(why) = context.why_left(&live, &self.uid, &self.accepted) {
            report::warn(&why);
            self.phase = Phase::Gone;
            return;
        }
        self.uid = text(live.meta("uid")).into();
        self.orphans = self.replaced && claims::go_with_set(&live);
        if live.is_terminating() {
            self.update_from(&live);
        } else if let Some(pod) = self.replaced.then(|| usage::running_pod(&live)).flatten() {
            // Not as help, since a run that `--timeout` ends shows only this text.
            let Reference { name, namespace, .. } = &self.reference;
            self.phase = Phase::Running;
            self.obstacle = format!(
                "its pod {pod} is still running; `kubectl delete job {name} -n {namespace}` ends the wait"
            );
        } else {
            self.phase = Phase::Present;
            self.version = text(live.meta("resourceVersion")).into();
        }
    }

    fn observe(&mut self, wait_ms: u32) -> Result<()> {
        let Some(served) = ApiResource::find_any_version(&self.reference)? else {
            self.phase = Phase::Gone;
            return Ok(());
        };
        let collection = served.collection(&self.reference.namespace);
        let view = match cluster::watch(&collection, &self.reference.name, &self.seen, wait_ms) {
            Ok(Change::Quiet) => return Ok(()),
            Ok(Change::Changed(view)) => json::parse(&view)?,
            Ok(Change::Gone(_)) | Err(_) => Json::Null,
        };
        if *view.meta("uid") == *self.uid {
            self.update_from(&view);
            return Ok(());
        }
        // The watch may lag, so only the server's word counts.
        self.update_from(&served.get(&self.reference)?.unwrap_or_default());
        if self.phase == Phase::Terminating {
            system::sleep(wait_ms);
        }
        Ok(())
    }

    /// Takes in the object that has the name after a delete was accepted.
    fn update_from(&mut self, live: &Json) {
        if *live.meta("uid") != *self.uid {
            return self.vanish();
        }
        self.phase = Phase::Terminating;
        self.seen = text(live.meta("resourceVersion")).into();
        let finalizers: Vec<_> = items(live.meta("finalizers")).iter().map(text).collect();
        let conditions = items(&live["status"]["conditions"]).iter();
        let mut obstacles: Vec<_> = conditions
            .filter(|own| own["status"] == "True" && text(&own["type"]).starts_with("Namespace"))
            .map(|own| format!("{} ({})", text(&own["type"]), explain(own)))
            .collect();
        if !finalizers.is_empty() {
            obstacles.push(format!("it waits for the finalizers {}", finalizers.join(", ")));
        }
        if finalizers.contains(&"kubernetes.io/pvc-protection") {
            let mounts = |pod: Json| format!("the pod {} mounts it", pod.name());
            obstacles.extend(eviction::mounting_pods(&self.reference).pop().map(mounts));
        }
        self.obstacle =
            if obstacles.is_empty() { "it is terminating".into() } else { obstacles.join("; ") };
    }

    fn vanish(&mut self) {
        let has_pods = self.orphans || self.selector["matchLabels"].is_object();
        self.phase =
            if has_pods { Phase::Draining(system::now() + POD_GRACE_MS) } else { Phase::Gone };
    }

    /// Whether the pod is this workload's. A Deployment's ReplicaSets may be gone already.
    fn made(&self, pod: &Json) -> bool {
        let hash = text(pod.label("pod-template-hash"));
        let set = format!("{}-{hash}", self.reference.name);
        let is_owner = |owner: &Json| owner["uid"] == *self.uid || owner["name"] == *set;
        pod.owner_references().iter().any(is_owner)
            || (self.orphans && eviction::is_orphan_of(pod, &self.reference.name))
    }

    fn timeout(&self) -> Problem {
        let help = match self.phase {
            Phase::Running => "run again once it has ended",
            _ => "finalizers are never removed for you: mend their controller, then run again",
        };
        Problem::new(format!("{} was not deleted in time: {}", self.reference, self.obstacle))
            .help(help)
    }
}
