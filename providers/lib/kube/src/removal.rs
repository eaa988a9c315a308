//! Deletes objects, dependents first, and waits until they are gone.

use isoform_sdk::host::cluster::{self, Change};
use isoform_sdk::host::{report, system};
use isoform_sdk::{Error, Json, Problem, Result, json};
use serde::Serialize;

use crate::api::{self, Served};
use crate::marks::Marks;
use crate::readiness::explain;
use crate::refusal::Refusal;
use crate::stored::{Stored, stored};
use crate::{Reference, Session, Stage, Tracked};
use crate::{claims, count, diagnosis, eviction, items, kinds, text, usage};

/// How long a deleted workload's pods are waited for. Those on a lost node never end.
const POD_GRACE_MS: u64 = 90_000;
/// How often in a row a delete is tried anew because the object has changed since it was read.
const ATTEMPTS: usize = 4;

#[derive(Debug, Default, PartialEq, Serialize)]
enum Phase {
    /// No delete has been accepted.
    #[default]
    Standing,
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
            _ => json["Draining"].as_u64().map_or(Self::Standing, Self::Draining),
        }
    }
}

#[derive(Debug, Default)]
struct Doomed {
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
    seen: String,
}

stored!(Doomed: reference, uid, version, accepted, selector, replaced, orphans, phase, obstacle);

/// The work that is left of deleting some objects.
#[derive(Debug, Default)]
pub struct Removal {
    /// The next to go is last.
    objects: Vec<Doomed>,
}

stored!(Removal: objects);

impl Removal {
    /// Will delete those of these objects that are still the owner's when their turn comes.
    /// Custom resources go first, then webhooks, workloads, what those use, and namespaces and
    /// definitions; each group is gone before the next is touched.
    pub fn new<'a>(objects: impl IntoIterator<Item = &'a Tracked>) -> Self {
        Self::of(objects.into_iter().map(|tracked| Doomed::new(tracked, false)).collect())
    }

    /// The same for objects that are replaced: a running Job gets to finish, a StatefulSet leaves
    /// its claims whatever its retention policy, and a claim is freed of the owner's pods.
    pub fn before_successors<'a>(objects: impl IntoIterator<Item = &'a Tracked>) -> Self {
        Self::of(objects.into_iter().map(|tracked| Doomed::new(tracked, true)).collect())
    }

    fn of(objects: Vec<Doomed>) -> Self {
        Self { objects: kinds::in_order(objects, |doomed| doomed.reference.clone()) }
    }

    /// Works for as long as the call's budget allows. The stage is never `Waiting`.
    pub fn advance(&mut self, session: &Session) -> Result<Stage> {
        let (started, mut shown) = (system::now(), String::new());
        while let Some(last) = self.objects.last() {
            let tier = kinds::rank(&last.reference).0;
            let start =
                self.objects.partition_point(|doomed| kinds::rank(&doomed.reference).0 < tier);
            for doomed in self.objects[start..].iter_mut().rev() {
                doomed.step(session).map_err(|error| {
                    error.context(&format!("cannot delete {}", doomed.reference))
                })?;
            }
            self.objects.retain(|doomed| doomed.phase != Phase::Gone);
            let Some(next) = self.objects[start..].last_mut() else { continue };
            if session.options.last_chance {
                return Err(self.objects[start..]
                    .iter()
                    .map(Doomed::timeout)
                    .collect::<Vec<_>>()
                    .into());
            }
            let message = format!("deleting {}: {}", next.reference, next.obstacle);
            let pause = session
                .patience((system::now().saturating_sub(started) / 2).clamp(100, 1_000) as u32);
            if pause == 0 {
                return Ok(Stage::Working(message));
            }
            if message != shown {
                report::progress(&message);
                shown = message;
            }
            if next.phase == Phase::Terminating {
                next.observe(pause)?
            } else {
                system::sleep(pause)
            }
        }
        Ok(Stage::Done)
    }
}

impl Doomed {
    fn new(tracked: &Tracked, replaced: bool) -> Self {
        let reference = tracked.object.reference();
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
            accepted: Marks::accepted(tracked),
            selector,
            replaced,
            ..Self::default()
        }
    }

    fn step(&mut self, session: &Session) -> Result<()> {
        match self.phase {
            Phase::Standing | Phase::Running => self.delete(session)?,
            Phase::Terminating => self.observe(0)?,
            Phase::Draining(_) | Phase::Gone => {}
        }
        if self.phase == Phase::Terminating && self.replaced && self.reference.kind == claims::KIND
        {
            eviction::unmount(session, &self.reference)?;
        }
        if let Phase::Draining(until) = self.phase {
            let mut pods = diagnosis::selected_pods(&self.reference.namespace, &self.selector);
            pods.retain(|pod| self.made(pod));
            if self.orphans {
                eviction::delete_orphans(&self.reference, &pods)?;
            }
            self.obstacle = format!("{} of its pods have yet to stop", pods.len());
            // A successor must not start beside a pod that is within its own grace period.
            let grace =
                pods.iter().map(|pod| count(&pod["metadata"]["deletionGracePeriodSeconds"]));
            let grace = grace.max().filter(|_| self.replaced).unwrap_or_default().unsigned_abs();
            let is_late = system::now() > until.saturating_add(grace.saturating_mul(1_000));
            if pods.is_empty() || is_late || session.options.last_chance {
                self.phase = Phase::Gone;
            }
        }
        Ok(())
    }

    fn delete(&mut self, session: &Session) -> Result<()> {
        let Some(served) = Served::find_any_version(&self.reference)? else {
            self.phase = Phase::Gone;
            return Ok(());
        };
        for _ in 0..ATTEMPTS {
            if self.version.is_empty() {
                self.examine(session, served.get(&self.reference)?);
            }
            if self.phase != Phase::Standing {
                break;
            }
            // The default would orphan a Job's pods, and foreground deletion hangs on a lost node.
            let policy = if self.orphans { "Orphan" } else { "Background" };
            // They make the server refuse if anyone has touched the object since it was judged.
            let preconditions =
                json!({"uid": self.uid, "resourceVersion": std::mem::take(&mut self.version)});
            let options = json!({"propagationPolicy": policy, "preconditions": preconditions});
            let (path, body) = (served.path(&self.reference), ("application/json", &options));
            let reply = api::send_idempotent("DELETE", &path, Some(body))?;
            if reply.is_not_found() || (reply.is_ok() && reply.body["kind"] == "Status") {
                self.vanish();
            } else if reply.is_ok() {
                // Some kinds answer with the object even though it is gone.
                self.absorb(&served.get(&self.reference)?.unwrap_or_default());
            } else if matches!(reply.status, 404 | 409) {
                self.obstacle = reply.message();
                continue;
            } else if let Refusal::Blocked(why) = Refusal::of(&reply) {
                self.obstacle = why;
            } else {
                return Err(Error::new(reply.message()));
            }
            break;
        }
        Ok(())
    }

    /// Judges what stands under the name. It is to be deleted now if the phase stays `Standing`.
    fn examine(&mut self, session: &Session, live: Option<Json>) {
        let Some(live) = live else {
            return if self.uid.is_empty() { self.phase = Phase::Gone } else { self.vanish() };
        };
        if let Some(why) = session.why_left(&live, &self.uid, &self.accepted) {
            report::warn(&why);
            self.phase = Phase::Gone;
            return;
        }
        self.uid = text(&live["metadata"]["uid"]).into();
        self.orphans = self.replaced && claims::go_with_set(&live);
        if !live["metadata"]["deletionTimestamp"].is_null() {
            self.absorb(&live);
        } else if let Some(pod) = self.replaced.then(|| usage::running_pod(&live)).flatten() {
            (self.phase, self.obstacle) =
                (Phase::Running, format!("its pod {pod} is still running"));
        } else {
            self.phase = Phase::Standing;
            self.version = text(&live["metadata"]["resourceVersion"]).into();
        }
    }

    fn observe(&mut self, milliseconds: u32) -> Result<()> {
        let Some(served) = Served::find_any_version(&self.reference)? else {
            self.phase = Phase::Gone;
            return Ok(());
        };
        let collection = served.collection(&self.reference.namespace);
        let view = match cluster::watch(&collection, &self.reference.name, &self.seen, milliseconds)
        {
            Ok(Change::Quiet) => return Ok(()),
            Ok(Change::Changed(view)) => api::parse(&view)?,
            Ok(Change::Gone(_)) | Err(_) => Json::Null,
        };
        if view["metadata"]["uid"] == *self.uid {
            self.absorb(&view);
            return Ok(());
        }
        // The watch may lag, so only the server's word counts.
        self.absorb(&served.get(&self.reference)?.unwrap_or_default());
        if self.phase == Phase::Terminating {
            system::sleep(milliseconds);
        }
        Ok(())
    }

    /// Takes in what stands under the name after a delete was accepted.
    fn absorb(&mut self, live: &Json) {
        let metadata = &live["metadata"];
        if metadata["uid"] != *self.uid {
            return self.vanish();
        }
        self.phase = Phase::Terminating;
        self.seen = text(&metadata["resourceVersion"]).into();
        let finalizers: Vec<_> = items(&metadata["finalizers"]).iter().map(text).collect();
        let conditions = items(&live["status"]["conditions"]).iter();
        let mut obstacles: Vec<_> = conditions
            .filter(|own| own["status"] == "True" && text(&own["type"]).starts_with("Namespace"))
            .map(|own| format!("{} ({})", text(&own["type"]), explain(own)))
            .collect();
        if !finalizers.is_empty() {
            obstacles.push(format!("it waits for the finalizers {}", finalizers.join(", ")));
        }
        if finalizers.contains(&"kubernetes.io/pvc-protection") {
            let mounts =
                |pod: Json| format!("the pod {} mounts it", text(&pod["metadata"]["name"]));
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
        let hash = text(&pod["metadata"]["labels"]["pod-template-hash"]);
        let set = format!("{}-{hash}", self.reference.name);
        let is_owner = |owner: &Json| owner["uid"] == *self.uid || owner["name"] == *set;
        items(&pod["metadata"]["ownerReferences"]).iter().any(is_owner)
            || (self.orphans && eviction::is_orphan_of(pod, &self.reference.name))
    }

    fn timeout(&self) -> Problem {
        let help = match self.phase {
            Phase::Running => "run again once it has finished, or end it with `kubectl delete job`",
            _ => "finalizers are never removed for you: mend their controller, then run again",
        };
        Problem::new(format!("{} was not deleted in time: {}", self.reference, self.obstacle))
            .help(help)
    }
}
