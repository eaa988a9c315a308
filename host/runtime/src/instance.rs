//! A configured component as the engine's [`Instance`].

use async_trait::async_trait;
use isoform_capabilities::{Credentials, Mode};
use isoform_model::Value;
use isoform_model::description::Schema;
use isoform_model::provider::{
    Action, Call, Checked, Difference, Existence, Finding, Instance, Outcome, Progress, Reading,
    Reply,
};
use isoform_model::record::Object;

use crate::bound::Bound;
use crate::exchange::{Given, Scope};
use crate::world::wit;
use crate::{defaults, drift};

fn scope<'a>(
    call: &Call,
    inputs: impl IntoIterator<Item = &'a Value>,
    old: impl IntoIterator<Item = &'a Object>,
) -> Scope {
    let old = old.into_iter().map(|object| (object.kind.clone(), object.inputs.clone()));
    inputs.into_iter().map(|inputs| (call.kind.clone(), inputs.clone())).chain(old).collect()
}

/// A write that was stopped, or whose reply cannot be used, may have done anything.
fn or_unknown(reply: Reply<Outcome>) -> Outcome {
    reply.unwrap_or_else(|problems| Outcome::failed(problems, Existence::Unknown))
}

impl Bound {
    /// The schema of the inputs of a type that leaves it to the host to tell drift.
    fn live_schema(&self, kind: &str) -> Option<&Schema> {
        let described = self.description().resource(kind)?;
        (!described.folds_drift).then_some(&described.inputs)
    }

    fn fold(&self, object: &mut Object, declared: &Value) {
        if let Some(schema) = self.live_schema(&object.kind) {
            object.inputs = drift::fold(schema, declared, &object.inputs);
        }
    }

    async fn compare(&self, call: &Call, old: Option<Object>, inputs: &Value) -> Reply<Difference> {
        let (scope, inputs) = (scope(call, [inputs], &old), inputs.clone());
        let reply = self.run("diff", call, scope, |exchange| async move {
            let (exists, inputs) = (old.is_some(), exchange.inputs(&inputs).0);
            let old = old.map(|old| exchange.state(&old).0);
            if let Some(schema) = exchange.host_plans() {
                let (action, details) = defaults::diff(schema, old, inputs)?;
                let details = exchange.details(&details)?;
                return Ok(Ok(Difference { action, details, ..Difference::default() }));
            }
            let (exports, store) = exchange.instantiate().await?;
            let reply = exports.call_diff(store, &exchange.call(), old.as_ref(), &inputs).await?;
            exchange.reply(reply, |difference| exchange.difference(difference, exists))
        });
        reply.await
    }

    async fn read_together(&self, call: &Call, batch: Vec<Object>) -> Reply<Vec<Reading>> {
        let reply = self.run("read", call, scope(call, [], &batch), |exchange| async move {
            let (exports, store) = exchange.instantiate().await?;
            let (states, given): (Vec<_>, Vec<_>) =
                batch.iter().map(|it| exchange.state(it)).unzip();
            let reply = exports.call_read(store, &exchange.call(), &states).await?;
            drop(states);
            exchange.reply(reply, |readings| exchange.readings(readings, &given))
        });
        reply.await
    }
}

#[async_trait]
impl Instance for Bound {
    fn target(&self) -> &str {
        &self.identity
    }

    async fn check(&self, call: &Call, inputs: &Value, old: Option<&Value>) -> Reply<Checked> {
        let scope = scope(call, [inputs].into_iter().chain(old), []);
        let (inputs, old) = (inputs.clone(), old.cloned());
        let reply = self.run("check", call, scope, |exchange| async move {
            let (inputs, given) = exchange.inputs(&inputs);
            let reply = if let schema @ Some(_) = exchange.host_plans() {
                Ok(wit::Checked { inputs: defaults::fill(schema, inputs)?, details: String::new() })
            } else {
                let (exports, store) = exchange.instantiate().await?;
                let old = old.map(|old| exchange.inputs(&old).0);
                exports.call_check(store, &exchange.call(), &inputs, old.as_ref()).await?
            };
            exchange.reply(reply, |checked| exchange.checked(checked, &given))
        });
        reply.await
    }

    async fn diff(&self, call: &Call, old: Option<&Object>, inputs: &Value) -> Reply<Difference> {
        let (Some(old), Some(schema)) = (old, self.live_schema(&call.kind)) else {
            return self.compare(call, old.cloned(), inputs).await;
        };
        let mut old = old.clone();
        old.inputs = drift::without_server_defaults(schema, &old.inputs, inputs);
        let difference = self.compare(call, Some(old.clone()), inputs).await?;
        let declares_more =
            || !drift::with_confirmed(&old.inputs, inputs, inputs).same_data(&old.inputs);
        if difference.action != Action::Replace || call.options.offline || !declares_more() {
            return Ok(difference);
        }
        // To declare a value that the service had filled in is no reason to replace the object.
        match self.read_together(call, vec![old.clone()]).await?.pop() {
            Some(Reading::Found { object: live, .. }) => {
                old.inputs = drift::with_confirmed(&old.inputs, inputs, &live.inputs);
                self.compare(call, Some(old), inputs).await
            }
            Some(Reading::Failed(problems)) => Err(problems),
            Some(Reading::Missing) | None => Ok(difference),
        }
    }

    async fn create(&self, call: &Call, declared: &Value, plan: &str) -> Outcome {
        let (scope, inputs, plan) =
            (scope(call, [declared], []), declared.clone(), plan.to_owned());
        let reply = self.run("create", call, scope, |exchange| async move {
            let (exports, store) = exchange.instantiate().await?;
            let (inputs, given) = exchange.inputs(&inputs);
            let outcome = exports.call_create(store, &exchange.call(), &inputs, &plan).await?;
            exchange.outcome(outcome, &given, Some(Existence::Absent))
        });
        let mut outcome = or_unknown(reply.await);
        if let (Progress::Done, Some(made)) = (&outcome.progress, &mut outcome.object) {
            self.fold(made, declared);
        }
        outcome
    }

    async fn update(&self, call: &Call, former: &Object, declared: &Value, plan: &str) -> Outcome {
        let scope = scope(call, [declared], [former]);
        let (old, inputs, plan) = (former.clone(), declared.clone(), plan.to_owned());
        let reply = self.run("update", call, scope, |exchange| async move {
            let (exports, store) = exchange.instantiate().await?;
            let ((old, before), (inputs, given)) = (exchange.state(&old), exchange.inputs(&inputs));
            let given = Given { members: before.members, ..given };
            let outcome =
                exports.call_update(store, &exchange.call(), &old, &inputs, &plan).await?;
            exchange.outcome(outcome, &given, Some(Existence::Exists))
        });
        let mut outcome = or_unknown(reply.await);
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
        let (scope, old) = (scope(call, [], [old]), old.clone());
        let reply = self.run("delete", call, scope, |exchange| async move {
            let (exports, store) = exchange.instantiate().await?;
            let (old, given) = exchange.state(&old);
            let outcome = exports.call_delete(store, &exchange.call(), &old).await?;
            exchange.outcome(outcome, &given, None)
        });
        or_unknown(reply.await)
    }

    async fn advance(&self, call: &Call, object: &Object, cursor: &str) -> Outcome {
        let (scope, object, cursor) =
            (scope(call, [], [object]), object.clone(), cursor.to_owned());
        let reply = self.run("advance", call, scope, |exchange| async move {
            let (exports, store) = exchange.instantiate().await?;
            let (state, given) = exchange.state(&object);
            let outcome = exports.call_advance(store, &exchange.call(), &state, &cursor).await?;
            exchange.outcome(outcome, &given, None)
        });
        or_unknown(reply.await)
    }

    async fn read(&self, call: &Call, batch: &[Object]) -> Reply<Vec<Reading>> {
        // A request does not say which resource it is for, so those with different credentials
        // are read apart.
        let mut groups: Vec<(Credentials, Vec<usize>)> = Vec::new();
        for (index, object) in batch.iter().enumerate() {
            let own = self.binding.hide(Mode::Read, &object.kind, &mut object.inputs.clone());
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
        let (scope, inputs) = (scope(call, [declared], []), declared.clone());
        let reply = self.run("find", call, scope, |exchange| async move {
            let (exports, store) = exchange.instantiate().await?;
            let (inputs, given) = exchange.inputs(&inputs);
            let reply = exports.call_find(store, &exchange.call(), &inputs).await?;
            exchange.reply(reply, |finding| exchange.finding(finding, &given))
        });
        let mut finding = reply.await?;
        if let Finding::Found(object) = &mut finding {
            self.fold(object, declared);
        }
        Ok(finding)
    }

    async fn upgrade(&self, call: &Call, old: &Object) -> Reply<Object> {
        let (scope, old) = (scope(call, [], [old]), old.clone());
        let reply = self.run("upgrade", call, scope, |exchange| async move {
            let (exports, store) = exchange.instantiate().await?;
            let (old, given) = exchange.state(&old);
            let reply = exports.call_upgrade(store, &exchange.call(), &old).await?;
            exchange.reply(reply, |state| exchange.unrestricted(state, &given))
        });
        reply.await
    }

    async fn lookup(&self, call: &Call, inputs: &Value) -> Reply<Value> {
        let (scope, inputs) = (scope(call, [inputs], []), inputs.clone());
        let reply = self.run("lookup", call, scope, |exchange| async move {
            let (exports, store) = exchange.instantiate().await?;
            let (inputs, given) = exchange.inputs(&inputs);
            let inputs = defaults::fill(exchange.host_plans(), inputs)?;
            let reply = exports.call_lookup(store, &exchange.call(), &inputs).await?;
            exchange.reply(reply, |outputs| exchange.looked_up(outputs, &given))
        });
        reply.await
    }
}
