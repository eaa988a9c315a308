//! Two providers over the in-memory cloud: `cloud`, and `kube`, whose things are on clusters.

use std::sync::Arc;

use async_trait::async_trait;
use isoform_model::description::Description;
use isoform_model::host::{Cluster, ConnectError, Connection, ConnectionSource, Host, Identity};
use isoform_model::provider::{
    Action, Call, Checked, Details, Difference, Existence, Finding, Instance, KeyedProblem, Loss,
    MemberChange, Outcome, Pending, Problem, Progress, Provider, Reading, Reply,
};
use isoform_model::record::{Member, Object};
use isoform_model::{Diagnostic, Map, Value};
use serde_json::{Value as Json, json};

use crate::cloud::{Cloud, Fault, Thing};

#[async_trait]
impl Host for Cloud {
    async fn provider(&self, source: &str) -> Result<Arc<dyn Provider>, Diagnostic> {
        let grants =
            if source == "kube" { json!({"cluster": {"groups": ["*"]}}) } else { json!({}) };
        let stable = json!({"id": {"x-stable": true}});
        let fresh = json!({"id": {"x-stable": true}, "kubeconfig": {"x-ephemeral": true}});
        let description = json!({"name": source, "version": "1", "grants": grants, "plansDeletes": source == "kube", "resources": {
            "Disk": {"holdsData": true, "outputs": {"properties": stable}},
            "Password": {"guardRenames": true, "outputs": {"properties": stable}},
            "Thing": {"outputs": {"properties": stable}},
            "Cluster": {"outputs": {"properties": fresh}},
        }});
        Ok(Arc::new(Fake(self.clone(), serde_json::from_value(description).unwrap())))
    }

    /// A kubeconfig is the cluster's name and, after a colon, a token that changes.
    async fn connect(&self, connection: &Connection) -> Result<Cluster, ConnectError> {
        let ConnectionSource::Text { kubeconfig, .. } = &connection.source else { panic!() };
        let text = kubeconfig.as_str().unwrap();
        let name = text.split(':').next().unwrap().to_owned();
        if self.lock().unreachable.iter().any(|dead| *dead == name || dead == text) {
            return Err(ConnectError::Server(Diagnostic::error(format!("{name} does not answer"))));
        }
        let identity = Identity { uid: Some(name.clone()), ..Identity::default() };
        let label = format!("cluster-{name}");
        Ok(Cluster { identity, label, pinned: connection.clone(), transport: Arc::new(name) })
    }
}

struct Fake(Cloud, Description);

#[async_trait]
impl Provider for Fake {
    fn description(&self) -> &Description {
        &self.1
    }

    async fn configure(
        &self,
        _: &Call,
        config: &Value,
        cluster: Option<&Cluster>,
    ) -> Reply<Arc<dyn Instance>> {
        let place =
            cluster.map(|cluster| cluster.transport.downcast_ref::<String>().unwrap().clone());
        let account = config.field("account").and_then(Value::as_str).unwrap_or_default().into();
        Ok(Arc::new(Bound { cloud: self.0.clone(), place: place.unwrap_or_default(), account }))
    }

    fn offline(&self) -> Arc<dyn Instance> {
        Arc::new(Bound { cloud: self.0.clone(), place: "offline".into(), account: String::new() })
    }
}

struct Bound {
    cloud: Cloud,
    place: String,
    account: String,
}

fn parts(inputs: &Json) -> Vec<String> {
    inputs["parts"].as_array().into_iter().flatten().map(|p| p.as_str().unwrap().into()).collect()
}

fn member(name: &str) -> Member {
    Member { id: format!("part/{name}"), name: name.into(), inputs: Value::Null }
}

fn done(existence: Existence) -> Outcome {
    Outcome { progress: Progress::Done, existence, object: None }
}

fn failed(why: impl Into<String>, existence: Existence) -> Outcome {
    Outcome::failed(vec![Problem::new(why)], existence)
}

impl Bound {
    /// Marks nothing as secret: that is the engine's job.
    fn object(&self, call: &Call, id: &str, members: Vec<String>) -> Option<Object> {
        let mut inner = self.cloud.lock();
        let thing = inner.things.get(id).filter(|thing| thing.place == self.place)?.clone();
        let mut outputs = thing.inputs.clone();
        (outputs["id"], outputs["label"]) = (id.into(), "the same for all".into());
        if let Some(password) = thing.inputs["password"].as_str() {
            outputs["url"] = format!("db://user:{password}@host").into();
        }
        if &*call.kind == "Cluster" {
            inner.serial += 1;
            outputs["kubeconfig"] = format!("{id}:token-{}", inner.serial).into();
        }
        let members = members.iter().map(|name| member(name)).collect();
        let (inputs, outputs) = (thing.inputs.into(), outputs.into());
        Some(Object { id: id.into(), inputs, outputs, members, ..Object::default() })
    }

    /// Parts called `data...` hold data, and those called `keep...` stay. A thing contains those
    /// that are `within` it.
    fn plan_delete(&self, call: &Call, old: &Object) -> Difference {
        let (inner, mut difference) = (self.cloud.lock(), Difference::default());
        let details = &mut difference.details;
        let name = old.inputs.to_json()["name"].clone();
        let within = inner.things.iter().filter(|(_, thing)| thing.inputs["within"] == name);
        let contents = within.flat_map(|(id, _)| {
            let parts = inner.parts.iter().filter(move |(_, owner)| *owner == id);
            parts.map(|((_, part), _)| member(part).id).chain([id.clone()])
        });
        let contents: Vec<_> = contents.filter(|_| !call.options.members_only).collect();
        if !contents.is_empty() {
            details.losses.push(Loss { message: "all in it goes".into(), contents });
        }
        for Member { id, name, .. } in &old.members {
            if name.starts_with("data") {
                details.losses.push(Loss { message: format!("{name} goes"), contents: vec![] });
            }
            if name.starts_with("keep") {
                difference.members.push(MemberChange { id: id.clone(), ..<_>::default() });
            }
        }
        for id in old.ids() {
            let exists = |user: &&String| inner.parts.keys().any(|(_, part)| part == *user);
            let user = inner.in_use.get(id).filter(|user| *user == "pod" || exists(user));
            let problem = user.map(|user| Problem::new(format!("{user} needs it")));
            details.in_use.extend(problem.map(|problem| KeyedProblem { key: id.into(), problem }));
        }
        difference
    }

    /// Makes one write between two boundaries, with the fault that is due.
    async fn write(
        &self,
        call: &Call,
        before: Existence,
        write: impl FnOnce() -> Result<Option<Object>, String>,
    ) -> Outcome {
        assert!(!call.options.offline && self.place != "offline");
        self.cloud.boundary().await;
        let fault = self.cloud.lock().next_fault();
        let written = match fault {
            Some(Fault::Refused) => return failed("refused", before),
            Some(Fault::RequestLost) => return failed("timeout", Existence::Unknown),
            _ => write(),
        };
        self.cloud.boundary().await;
        match (written, fault) {
            (Err(why), _) => failed(why, before),
            (Ok(_), Some(Fault::ReplyLost)) => failed("reset", Existence::Unknown),
            (Ok(None), _) => done(Existence::Absent),
            (Ok(object), fault) => {
                let cursor = if fault.is_some() { "sick" } else { "" }.into();
                let progress =
                    Progress::Working(Pending { message: "writing parts".into(), cursor });
                Outcome { progress, existence: Existence::Exists, object }
            }
        }
    }
}

#[async_trait]
impl Instance for Bound {
    fn target(&self) -> &str {
        &self.account
    }

    async fn check(&self, call: &Call, inputs: &Value, old: Option<&Value>) -> Reply<Checked> {
        let (mut inputs, mut details) = (inputs.clone(), Details::default());
        let name = "name".parse().unwrap();
        match (inputs.get(&name), old.and_then(|old| old.get(&name))) {
            (Some(fixed), _) => details.claims.extend(fixed.as_str().map(str::to_owned)),
            (None, Some(old)) if old.as_str().unwrap().contains('~') => inputs.set(&name, old),
            (None, _) if call.options.provisional => inputs.set(&name, Value::Unknown),
            (None, _) => {
                inputs.set(&name, format!("{}~{}", call.address, &call.options.seed[..8]).into())
            }
        }
        let restart = Some(&*call.options.restart).filter(|own| !own.is_empty()).map(Value::from);
        if let Some(restart) = restart.or(call.options.restart_unknown.then_some(Value::Unknown)) {
            inputs.set(&"restart".parse().unwrap(), restart);
        }
        let keys = |field| inputs.field(field).and_then(Value::as_str).map(str::to_owned);
        details.provides.extend(keys("provides"));
        details.uses.extend(keys("uses"));
        details.locks.extend(keys("mutex"));
        Ok(Checked { inputs, details })
    }

    async fn diff(&self, call: &Call, old: Option<&Object>, inputs: &Value) -> Reply<Difference> {
        let Some(old) = old else {
            let known: Map =
                inputs.field("name").map(|it| ("name", it.clone())).into_iter().collect();
            return Ok(Difference { outputs: Some(known.opened().into()), ..<_>::default() });
        };
        if call.options.deleting {
            return Ok(self.plan_delete(call, old));
        }
        let fixed = ["name", "shape", "anchor", "keep"]
            .map(|key| (old.inputs.field(key), inputs.field(key)));
        let differs = |(old, new): &(Option<&Value>, Option<&Value>)| {
            old.map(Value::revealed) != new.map(Value::revealed)
        };
        let (had, mut wanted): (Vec<_>, _) =
            (old.members.iter().map(|m| m.name.clone()).collect(), parts(&inputs.to_json()));
        // As a chart renders more once it sees a definition.
        let seen = inputs.field("extraWith").and_then(Value::as_str);
        wanted.extend(seen.filter(|it| !self.cloud.named(it).is_empty()).map(|_| "extra".into()));
        let action = match () {
            () if fixed.iter().any(differs) => Action::Replace,
            () if old.inputs.same_data(inputs) && had == wanted => Action::Same,
            () => Action::Update,
        };
        let change = |name: &String| MemberChange {
            id: member(name).id,
            name: name.clone(),
            action: Action::Delete,
            ..<_>::default()
        };
        let added = wanted.iter().filter(|name| !had.contains(name));
        let added = added.map(|name| MemberChange { action: Action::Create, ..change(name) });
        let dropped = had.iter().filter(|name| !wanted.contains(name)).map(change);
        let members = dropped.chain(added).collect();
        let uncertain = fixed.iter().any(|(_, new)| new.is_some_and(Value::has_unknown));
        let owned_by = self.cloud.lock().owners.get(old.id.as_str()).cloned();
        let details = Details { uncertain, owned_by, ..<_>::default() };
        Ok(Difference { action, members, details, ..<_>::default() })
    }

    async fn create(&self, call: &Call, inputs: &Value, _: &str) -> Outcome {
        assert!(!inputs.has_unknown());
        let (place, token) = (self.place.clone(), call.options.token.clone());
        let thing = Thing { place, token, inputs: inputs.to_json() };
        self.write(call, Existence::Absent, || {
            let id = self.cloud.lock().create(thing)?;
            Ok(self.object(call, &id, parts(&inputs.to_json())))
        })
        .await
    }

    async fn update(&self, call: &Call, old: &Object, inputs: &Value, _: &str) -> Outcome {
        assert!(!inputs.has_unknown());
        self.write(call, Existence::Exists, || {
            self.cloud.lock().update(&old.id, inputs.to_json())?;
            Ok(self.object(call, &old.id, parts(&inputs.to_json())))
        })
        .await
    }

    async fn delete(&self, call: &Call, old: &Object) -> Outcome {
        self.write(call, Existence::Exists, || {
            let mut inner = self.cloud.lock();
            let thing = inner.things.get(old.id.as_str());
            assert!(thing.is_none_or(|thing| thing.place == self.place));
            if !call.options.members_only {
                inner.delete(&old.id)?;
            }
            for member in &old.members {
                if inner.parts.remove(&(self.place.clone(), member.name.clone())).is_some() {
                    inner.log("delete", &member.id);
                }
            }
            Ok(None)
        })
        .await
    }

    async fn advance(&self, call: &Call, object: &Object, cursor: &str) -> Outcome {
        self.cloud.lock().busy.0 += 1;
        self.cloud.boundary().await;
        let mut inner = self.cloud.lock();
        inner.busy = (inner.busy.0 - 1, inner.busy.1.max(inner.busy.0));
        for member in &object.members {
            let part = (self.place.clone(), member.name.clone());
            if inner.parts.insert(part, object.id.to_string()).is_none() {
                inner.log("create", &member.id);
            }
        }
        let name = inner.things[object.id.as_str()].name().split('~').next().unwrap().to_owned();
        let sick = (cursor == "sick" || inner.sick.contains(&name)) && !call.options.skip_readiness;
        match sick {
            true => failed(format!("{name} never got ready"), Existence::Exists),
            false => done(Existence::Exists),
        }
    }

    async fn read(&self, call: &Call, batch: &[Object]) -> Reply<Vec<Reading>> {
        self.cloud.boundary().await;
        let read = |old: &Object| {
            let exists = |name: &String| {
                self.cloud.lock().parts.contains_key(&(self.place.clone(), name.clone()))
            };
            let members =
                old.members.iter().map(|member| member.name.clone()).filter(exists).collect();
            self.object(call, &old.id, members)
                .map_or(Reading::Missing, |object| Reading::Found { object, trouble: None })
        };
        Ok(batch.iter().map(read).collect())
    }

    async fn find(&self, call: &Call, _: &Value) -> Reply<Finding> {
        self.cloud.boundary().await;
        if self.cloud.lock().undecided {
            return Ok(Finding::Undecided("there is no way to search".into()));
        }
        let things = self.cloud.lock().things.clone();
        let found = things.iter().find(|(_, thing)| thing.token == call.options.token);
        let object = found.and_then(|(id, _)| self.object(call, id, Vec::new()));
        Ok(object.map_or(Finding::Absent, Finding::Found))
    }

    async fn lookup(&self, _: &Call, _: &Value) -> Reply<Value> {
        Err(vec![Problem::new("no lookups")])
    }
}
