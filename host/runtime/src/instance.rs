//! A configured component as the engine's [`Instance`].

use std::sync::Arc;

use async_trait::async_trait;
use isoform_capabilities::{Credentials, Mode};
use isoform_model::Value;
use isoform_model::description::Schema;
use isoform_model::provider::{
    Action, Call, Checked, Difference, Existence, Finding, Instance, Outcome, Progress, Reading,
    Reply,
};
use isoform_model::record::Object;

use crate::bindings::wit;
use crate::call::Bound;
use crate::drift;
use crate::exchange::Given;

pub(crate) struct Configured {
    pub bound: Bound,
    pub identity: String,
}

/// The kinds and inputs whose properties open doors in a call.
fn opening<'a>(
    call: &Call,
    inputs: Option<&Value>,
    old: impl IntoIterator<Item = &'a Object>,
) -> Vec<(Arc<str>, Value)> {
    let old = old.into_iter().map(|object| (object.kind.clone(), object.inputs.clone()));
    inputs.map(|inputs| (call.kind.clone(), inputs.clone())).into_iter().chain(old).collect()
}

/// A write that was stopped, or whose reply cannot be used, may have done anything.
fn settled(reply: Reply<Outcome>) -> Outcome {
    reply.unwrap_or_else(|problems| Outcome {
        progress: Progress::Failed(problems),
        existence: Existence::Unknown,
        object: None,
    })
}

impl Configured {
    /// The schema of the inputs of a type that leaves it to the host to tell drift.
    fn live_schema(&self, kind: &str) -> Option<&Schema> {
        let described = self.bound.loaded.manifest.description().resource(kind)?;
        (!described.folds_drift).then_some(&described.inputs)
    }

    fn fold(&self, object: &mut Object, declared: &Value) {
        if let Some(schema) = self.live_schema(&object.kind) {
            object.inputs = drift::fold(schema, declared, &object.inputs);
        }
    }

    async fn compare(
        &self,
        call: &Call,
        old: Option<&Object>,
        inputs: &Value,
    ) -> Reply<Difference> {
        let opening = opening(call, Some(inputs), old);
        let (old, inputs) = (old.cloned(), inputs.clone());
        self.bound
            .run("diff", call, opening, |exports, mut store, exchange| async move {
                let (old, inputs) =
                    (old.map(|old| exchange.state(&old).0), exchange.inputs(&inputs).0);
                let reply =
                    exports.call_diff(&mut store, &exchange.call(), old.as_ref(), &inputs).await?;
                exchange.reply(reply, |difference| exchange.difference(difference, old.is_some()))
            })
            .await
    }

    async fn read_together(&self, call: &Call, batch: Vec<Object>) -> Reply<Vec<Reading>> {
        let inputs = opening(call, None, &batch);
        self.bound
            .run("read", call, inputs, |exports, mut store, exchange| async move {
                let (states, given): (Vec<_>, Vec<_>) =
                    batch.iter().map(|own| exchange.state(own)).unzip();
                let reply = exports.call_read(&mut store, &exchange.call(), &states).await?;
                drop((states, store));
                exchange.reply(reply, |readings| exchange.readings(readings, &given))
            })
            .await
    }
}

#[async_trait]
impl Instance for Configured {
    fn target(&self) -> &str {
        &self.identity
    }

    async fn check(&self, call: &Call, inputs: &Value, old: Option<&Value>) -> Reply<Checked> {
        let (inputs, old) = (inputs.clone(), old.cloned());
        let both = [&inputs].into_iter().chain(&old).map(|own| (call.kind.clone(), own.clone()));
        self.bound
            .run("check", call, both.collect(), |exports, mut store, exchange| async move {
                let (wire, given) = exchange.inputs(&inputs);
                let old = old.map(|old| exchange.inputs(&old).0);
                let reply =
                    exports.call_check(&mut store, &exchange.call(), &wire, old.as_ref()).await?;
                exchange.reply(reply, |checked| exchange.checked(checked, &given))
            })
            .await
    }

    async fn diff(&self, call: &Call, old: Option<&Object>, inputs: &Value) -> Reply<Difference> {
        let (Some(old), Some(schema)) = (old, self.live_schema(&call.kind)) else {
            return self.compare(call, old, inputs).await;
        };
        let mut old = old.clone();
        old.inputs = drift::without_server_defaults(schema, &old.inputs, inputs);
        let difference = self.compare(call, Some(&old), inputs).await?;
        let declares_more =
            || !drift::with_confirmed(&old.inputs, inputs, inputs).same_data(&old.inputs);
        if difference.action != Action::Replace || call.options.offline || !declares_more() {
            return Ok(difference);
        }
        // To declare a value that the service had filled in is no reason to replace the object.
        match self.read_together(call, vec![old.clone()]).await?.pop() {
            Some(Reading::Found { object: live, .. }) => {
                old.inputs = drift::with_confirmed(&old.inputs, inputs, &live.inputs);
                self.compare(call, Some(&old), inputs).await
            }
            Some(Reading::Failed(problems)) => Err(problems),
            Some(Reading::Missing) | None => Ok(difference),
        }
    }

    async fn create(&self, call: &Call, declared: &Value, plan: &str) -> Outcome {
        let opening = opening(call, Some(declared), None);
        let (inputs, plan) = (declared.clone(), plan.to_owned());
        let reply =
            self.bound.run("create", call, opening, |exports, mut store, exchange| async move {
                let (inputs, given) = exchange.inputs(&inputs);
                let mut outcome =
                    exports.call_create(&mut store, &exchange.call(), &inputs, &plan).await?;
                exchange.doubt(&mut outcome, wit::Existence::Absent);
                exchange.outcome(outcome, &given, true)
            });
        let mut outcome = settled(reply.await);
        if let (Progress::Done, Some(made)) = (&outcome.progress, &mut outcome.object) {
            self.fold(made, declared);
        }
        outcome
    }

    async fn update(&self, call: &Call, former: &Object, declared: &Value, plan: &str) -> Outcome {
        let opening = opening(call, Some(declared), [former]);
        let (old, inputs, plan) = (former.clone(), declared.clone(), plan.to_owned());
        let reply =
            self.bound.run("update", call, opening, |exports, mut store, exchange| async move {
                let ((old, before), (inputs, given)) =
                    (exchange.state(&old), exchange.inputs(&inputs));
                let mut outcome =
                    exports.call_update(&mut store, &exchange.call(), &old, &inputs, &plan).await?;
                exchange.doubt(&mut outcome, wit::Existence::Exists);
                exchange.outcome(outcome, &Given { members: before.members, ..given }, false)
            });
        let mut outcome = settled(reply.await);
        if let (Progress::Done, Some(changed), Some(schema)) =
            (&outcome.progress, &mut outcome.object, self.live_schema(&call.kind))
        {
            // An input that was removed, but still has its value, must not pass for a default.
            let former = drift::without_server_defaults(schema, &former.inputs, declared);
            let tracked = drift::with_confirmed(declared, &former, &changed.inputs);
            self.fold(changed, &tracked);
        }
        outcome
    }

    async fn delete(&self, call: &Call, old: &Object) -> Outcome {
        let (opening, old) = (opening(call, None, [old]), old.clone());
        let reply =
            self.bound.run("delete", call, opening, |exports, mut store, exchange| async move {
                let (old, given) = exchange.state(&old);
                let outcome = exports.call_delete(&mut store, &exchange.call(), &old).await?;
                exchange.outcome(outcome, &given, false)
            });
        settled(reply.await)
    }

    async fn advance(&self, call: &Call, object: &Object, cursor: &str) -> Outcome {
        let (opening, object, cursor) =
            (opening(call, None, [object]), object.clone(), cursor.to_owned());
        let reply =
            self.bound.run("advance", call, opening, |exports, mut store, exchange| async move {
                let (state, given) = exchange.state(&object);
                let outcome =
                    exports.call_advance(&mut store, &exchange.call(), &state, &cursor).await?;
                exchange.outcome(outcome, &given, false)
            });
        settled(reply.await)
    }

    async fn read(&self, call: &Call, batch: &[Object]) -> Reply<Vec<Reading>> {
        // A request does not say which resource it is for, so those with different credentials
        // are read apart.
        let mut groups: Vec<(Credentials, Vec<usize>)> = Vec::new();
        for (index, object) in batch.iter().enumerate() {
            let own = self.bound.binding.hide(Mode::Read, &object.kind, &mut object.inputs.clone());
            match groups.iter_mut().find(|(credentials, _)| *credentials == own) {
                Some((_, members)) => members.push(index),
                None => groups.push((own, vec![index])),
            }
        }
        let mut readings = Vec::with_capacity(batch.len());
        for (_, members) in groups {
            let objects = members.iter().map(|index| batch[*index].clone()).collect();
            readings.extend(members.into_iter().zip(self.read_together(call, objects).await?));
        }
        for (index, reading) in &mut readings {
            if let Reading::Found { object, .. } = reading {
                self.fold(object, &batch[*index].inputs);
            }
        }
        readings.sort_by_key(|(index, _)| *index);
        Ok(readings.into_iter().map(|(_, reading)| reading).collect())
    }

    async fn find(&self, call: &Call, declared: &Value) -> Reply<Finding> {
        let (opening, inputs) = (opening(call, Some(declared), None), declared.clone());
        let reply =
            self.bound.run("find", call, opening, |exports, mut store, exchange| async move {
                let (inputs, given) = exchange.inputs(&inputs);
                let reply = exports.call_find(&mut store, &exchange.call(), &inputs).await?;
                exchange.reply(reply, |finding| exchange.finding(finding, &given))
            });
        let mut finding = reply.await?;
        if let Finding::Found(object) = &mut finding {
            self.fold(object, declared);
        }
        Ok(finding)
    }

    async fn upgrade(&self, call: &Call, old: &Object) -> Reply<Object> {
        let (opening, old) = (opening(call, None, [old]), old.clone());
        self.bound
            .run("upgrade", call, opening, |exports, mut store, exchange| async move {
                let (old, given) = exchange.state(&old);
                let reply = exports.call_upgrade(&mut store, &exchange.call(), &old).await?;
                exchange.reply(reply, |state| exchange.unvetted(state, &given))
            })
            .await
    }

    async fn lookup(&self, call: &Call, inputs: &Value) -> Reply<Value> {
        let (opening, inputs) = (opening(call, Some(inputs), None), inputs.clone());
        self.bound
            .run("lookup", call, opening, |exports, mut store, exchange| async move {
                let (inputs, given) = exchange.inputs(&inputs);
                let reply = exports.call_lookup(&mut store, &exchange.call(), &inputs).await?;
                exchange.reply(reply, |outputs| exchange.looked_up(outputs, &given))
            })
            .await
    }
}
