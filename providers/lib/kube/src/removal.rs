//! Deletes objects, dependents first, and waits until they are gone.

use isoform_sdk::host::cluster::{self, Change};
use isoform_sdk::host::{report, system};
use isoform_sdk::{Error, Json, Problem, Result, json};
use serde::{Deserialize, Serialize};

use crate::api::{self, Served};
use crate::readiness::explain;
use crate::refusal::Refusal;
use crate::stored::stored;
use crate::{Reference, Session, Stage, Tracked, diagnosis, items, kinds, text};

/// How long a deleted workload's pods are waited for. Those on a lost node never end.
const POD_GRACE_MS: u64 = 90_000;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
enum Phase {
    /// No delete has been accepted.
    #[default]
    Standing,
    /// It waits for finalizers.
    Terminating,
    /// It is gone, and its pods get until then to follow.
    Draining(u64),
    Gone,
}

#[derive(Debug, Default)]
struct Doomed {
    reference: Reference,
    /// Empty if the object was never seen.
    uid: String,
    /// Selects its pods, if it has any.
    selector: Json,
    phase: Phase,
    /// What holds it up.
    obstacle: String,
    seen: String,
}

stored!(Doomed: reference, uid, selector, phase, obstacle);

/// The work that is left of deleting some objects.
#[derive(Debug, Default)]
pub struct Removal {
    /// The next to go is last.
    objects: Vec<Doomed>,
}

stored!(Removal: objects);

impl Removal {
    /// Will delete those of these objects that have the recorded uid or bear the owner's marks.
    /// Custom resources go first, then webhooks, workloads, what those use, and namespaces and
    /// definitions; each group is gone before the next is touched.
    pub fn new<'a>(objects: impl IntoIterator<Item = &'a Tracked>) -> Self {
        let doom = |tracked: &Tracked| {
            let reference = tracked.object.reference();
            // The server chooses a Job's selector.
            let selector = match reference.group_kind() {
                ("batch", "Job") => json!({"matchLabels": {"job-name": reference.name}}),
                ("apps", _) => tracked.object.manifest.get("/spec/selector").clone(),
                _ => Json::Null,
            };
            let (phase, obstacle, seen) = Default::default();
            Doomed { reference, uid: tracked.uid().into(), selector, phase, obstacle, seen }
        };
        let objects = objects.into_iter().map(doom).collect();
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
    fn step(&mut self, session: &Session) -> Result<()> {
        match self.phase {
            Phase::Standing => self.delete(session)?,
            Phase::Terminating => self.observe(0)?,
            Phase::Draining(_) | Phase::Gone => {}
        }
        if let Phase::Draining(until) = self.phase {
            let pods = diagnosis::selected_pods(&self.reference.namespace, &self.selector);
            let left = pods.iter().filter(|pod| self.made(pod)).count();
            self.obstacle = format!("{left} of its pods have yet to stop");
            if left == 0 || system::now() > until || session.options.last_chance {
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
        if self.uid.is_empty() {
            match served.get(&self.reference)?.filter(|live| session.owner.owns(live)) {
                Some(live) => self.uid = text(&live["metadata"]["uid"]).into(),
                None => {
                    self.phase = Phase::Gone;
                    return Ok(());
                }
            }
        }
        // The default would orphan a Job's pods, and foreground deletion hangs on a lost node.
        let options =
            json!({"propagationPolicy": "Background", "preconditions": {"uid": self.uid}});
        let reply = api::send(
            "DELETE",
            &served.path(&self.reference),
            Some(("application/json", &options)),
        )?;
        if reply.is_not_found() {
            self.phase = Phase::Gone;
        } else if reply.is_ok() && reply.body["kind"] == "Status" {
            self.vanish();
        } else if reply.is_ok() || matches!(reply.status, 404 | 409) {
            // Some kinds answer with the object even though it is gone.
            match served.get(&self.reference)? {
                Some(live) if live["metadata"]["uid"] != *self.uid && !reply.is_ok() => {
                    // Another object has the name; it goes too if it bears the marks.
                    self.uid.clear();
                    return self.delete(session);
                }
                Some(live) if live["metadata"]["deletionTimestamp"].is_null() && !reply.is_ok() => {
                    self.obstacle = reply.message();
                }
                live => self.absorb(&live.unwrap_or_default()),
            }
        } else if let Refusal::Blocked(why) = Refusal::of(&reply) {
            self.obstacle = why;
        } else {
            return Err(Error::new(reply.message()));
        }
        Ok(())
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
        self.obstacle =
            if obstacles.is_empty() { "it is terminating".into() } else { obstacles.join("; ") };
    }

    fn vanish(&mut self) {
        let has_pods = self.selector["matchLabels"].is_object();
        self.phase =
            if has_pods { Phase::Draining(system::now() + POD_GRACE_MS) } else { Phase::Gone };
    }

    /// Whether the pod is this workload's. A Deployment's ReplicaSets may be gone already.
    fn made(&self, pod: &Json) -> bool {
        let hash = text(&pod["metadata"]["labels"]["pod-template-hash"]);
        let set = format!("{}-{hash}", self.reference.name);
        let is_owner = |owner: &Json| owner["uid"] == *self.uid || owner["name"] == *set;
        items(&pod["metadata"]["ownerReferences"]).iter().any(is_owner)
    }

    fn timeout(&self) -> Problem {
        Problem::new(format!("{} was not deleted in time: {}", self.reference, self.obstacle))
            .help("finalizers are never removed for you: mend their controller, then run again")
    }
}
