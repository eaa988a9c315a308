//! A component as the engine's [`Provider`] and [`Instance`].

use std::borrow::Cow;
use std::sync::Arc;

use async_trait::async_trait;
use isoform_capabilities::{Binding, Credentials, Manifest, Mode};
use isoform_model::description::Description;
use isoform_model::host::Cluster;
use isoform_model::provider::{
    Call, CallOptions, Checked, Difference, Existence, Finding, Instance, Outcome, Progress,
    Provider, Reading, Reply,
};
use isoform_model::record::Object;
use isoform_model::{Address, Diagnostic, Value};
use sha2::{Digest, Sha256};

use crate::Shared;
use crate::call::{Bound, Loaded};
use crate::exchange::{self, Given};
use crate::reply::{Breach, plain};

pub(crate) async fn load(
    shared: &Arc<Shared>,
    source: &str,
    bytes: Cow<'static, [u8]>,
) -> Result<Arc<dyn Provider>, Diagnostic> {
    let (own, name) = (shared.clone(), Arc::<str>::from(source));
    let label = name.clone();
    let compiling = tokio::task::spawn_blocking(move || {
        let digest = hex::encode(Sha256::digest(&bytes));
        let cache = own.doors.settings().cache.as_deref();
        own.compilers.prepare(&label, &bytes, &digest, cache).map(|pre| (pre, digest))
    });
    let broken = |error| Diagnostic::error(format!("cannot compile provider `{source}`: {error}"));
    let (pre, digest) = compiling.await.map_err(broken)??;
    // Until it has described itself it has no grants, and goes by its source.
    let nameless =
        Loaded { shared: shared.clone(), name, pre: pre.clone(), manifest: Arc::default() };
    let call = Call {
        kind: "".into(),
        address: Address::default(),
        directory: "".into(),
        limit: shared.limits.computing * 2,
        options: CallOptions::default(),
        report: Arc::new(drop),
    };
    let nameless = Component(Arc::new(nameless)).unconfigured();
    let described =
        nameless.run("describe", &call, Vec::new(), |exports, mut store, _| async move {
            Ok(Ok(manifest(&exports.call_describe(&mut store).await?, digest)?))
        });
    let manifest = described.await.map_err(|problems| {
        let problem = problems.into_iter().next().unwrap_or_default();
        Diagnostic { help: problem.help, ..Diagnostic::error(problem.message) }
    })?;
    let name = manifest.description().name.as_str().into();
    let loaded = Loaded { shared: shared.clone(), name, pre, manifest: Arc::new(manifest) };
    Ok(Arc::new(Component(Arc::new(loaded))))
}

fn manifest(json: &str, digest: String) -> Result<Manifest, Breach> {
    let description: Description =
        serde_json::from_str(json).map_err(|error| Breach(error.to_string()))?;
    let name = &description.name;
    let fits = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    if name.is_empty() || name.len() > 64 || !name.chars().all(fits) {
        return Err(Breach("its name must be 1 to 64 letters, digits, `-` and `_`".into()));
    }
    plain("version", description.version.clone())?;
    for kind in description.resources.keys().chain(description.lookups.keys()) {
        plain("name for a type", kind.clone())?;
    }
    Manifest::new(description, digest).map_err(Breach)
}

struct Component(Arc<Loaded>);

impl Component {
    fn bound(&self, binding: Binding) -> Bound {
        Bound { loaded: self.0.clone(), binding: Arc::new(binding), context: "".into() }
    }

    fn unconfigured(&self) -> Bound {
        self.bound(self.0.shared.doors.bind_offline(&self.0.manifest))
    }
}

#[async_trait]
impl Provider for Component {
    fn description(&self) -> &Description {
        self.0.manifest.description()
    }

    async fn configure(
        &self,
        call: &Call,
        config: &Value,
        cluster: Option<&Cluster>,
    ) -> Reply<Arc<dyn Instance>> {
        let bound = self.bound(self.0.shared.doors.bind(&self.0.manifest, config, cluster));
        let unset = bound.binding.unset();
        if !unset.is_empty() {
            return Err(unset);
        }
        let config = exchange::value(&bound.binding.visible_config());
        let (identity, context) = bound
            .run("configure", call, Vec::new(), |exports, mut store, exchange| async move {
                let reply =
                    exports.call_configure(&mut store, &config, &exchange.options()).await?;
                exchange.reply(reply, |target| {
                    Ok((plain("identity", target.identity)?, target.context))
                })
            })
            .await?;
        Ok(Arc::new(Configured { bound: Bound { context: context.into(), ..bound }, identity }))
    }

    fn offline(&self) -> Arc<dyn Instance> {
        Arc::new(Configured { bound: self.unconfigured(), identity: String::new() })
    }
}

struct Configured {
    bound: Bound,
    identity: String,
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

    async fn create(&self, call: &Call, inputs: &Value, plan: &str) -> Outcome {
        let opening = opening(call, Some(inputs), None);
        let (inputs, plan) = (inputs.clone(), plan.to_owned());
        let reply =
            self.bound.run("create", call, opening, |exports, mut store, exchange| async move {
                let (inputs, given) = exchange.inputs(&inputs);
                let outcome =
                    exports.call_create(&mut store, &exchange.call(), &inputs, &plan).await?;
                exchange.outcome(outcome, &given, true)
            });
        settled(reply.await)
    }

    async fn update(&self, call: &Call, old: &Object, inputs: &Value, plan: &str) -> Outcome {
        let opening = opening(call, Some(inputs), [old]);
        let (old, inputs, plan) = (old.clone(), inputs.clone(), plan.to_owned());
        let reply =
            self.bound.run("update", call, opening, |exports, mut store, exchange| async move {
                let ((old, before), (inputs, given)) =
                    (exchange.state(&old), exchange.inputs(&inputs));
                let outcome =
                    exports.call_update(&mut store, &exchange.call(), &old, &inputs, &plan).await?;
                exchange.outcome(outcome, &Given { members: before.members, ..given }, false)
            });
        settled(reply.await)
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
        readings.sort_by_key(|(index, _)| *index);
        Ok(readings.into_iter().map(|(_, reading)| reading).collect())
    }

    async fn find(&self, call: &Call, inputs: &Value) -> Reply<Finding> {
        let (opening, inputs) = (opening(call, Some(inputs), None), inputs.clone());
        self.bound
            .run("find", call, opening, |exports, mut store, exchange| async move {
                let (inputs, given) = exchange.inputs(&inputs);
                let reply = exports.call_find(&mut store, &exchange.call(), &inputs).await?;
                exchange.reply(reply, |finding| exchange.finding(finding, &given))
            })
            .await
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
