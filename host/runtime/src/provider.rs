//! A component as the engine's [`Provider`].

use std::borrow::Cow;
use std::sync::Arc;

use async_trait::async_trait;
use isoform_capabilities::{Binding, Manifest};
use isoform_model::description::Description;
use isoform_model::host::Cluster;
use isoform_model::provider::{Call, CallOptions, Instance, Provider, Reply};
use isoform_model::{Address, Diagnostic, Value};
use sha2::{Digest, Sha256};

use crate::bound::{Bound, Loaded, Shared};
use crate::reply::{InvalidReply, plain};
use crate::{defaults, exchange};

pub(crate) async fn load(
    shared: &Arc<Shared>,
    source: &str,
    bytes: Cow<'static, [u8]>,
) -> Result<Arc<dyn Provider>, Diagnostic> {
    let (own, name) = (shared.clone(), Arc::<str>::from(source));
    let label = name.clone();
    let compiling = tokio::task::spawn_blocking(move || {
        let digest = hex::encode(Sha256::digest(&bytes));
        let cache = own.capabilities.settings().cache.as_deref();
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
    let described = nameless.run("describe", &call, Vec::new(), |exchange| async move {
        let (exports, store) = exchange.instantiate().await?;
        Ok(Ok(manifest(&exports.call_describe(store).await?, digest)?))
    });
    let manifest = described.await.map_err(|problems| {
        let problem = problems.into_iter().next().unwrap_or_default();
        Diagnostic { help: problem.help, ..Diagnostic::error(problem.message) }
    })?;
    let name = manifest.description().name.as_str().into();
    let loaded = Loaded { shared: shared.clone(), name, pre, manifest: Arc::new(manifest) };
    Ok(Arc::new(Component(Arc::new(loaded))))
}

fn manifest(json: &str, digest: String) -> Result<Manifest, InvalidReply> {
    let description: Description =
        serde_json::from_str(json).map_err(|error| InvalidReply(error.to_string()))?;
    let name = &description.name;
    let fits = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    if name.is_empty() || name.len() > 64 || !name.chars().all(fits) {
        return Err(InvalidReply("its name must be 1 to 64 letters, digits, `-` and `_`".into()));
    }
    plain("version", description.version.clone())?;
    for kind in description.resources.keys().chain(description.lookups.keys()) {
        plain("name for a type", kind.clone())?;
    }
    Manifest::new(description, digest).map_err(InvalidReply)
}

struct Component(Arc<Loaded>);

impl Component {
    fn bound(&self, binding: Binding) -> Bound {
        let (loaded, binding) = (self.0.clone(), Arc::new(binding));
        Bound { loaded, binding, identity: "".into(), context: "".into() }
    }

    fn unconfigured(&self) -> Bound {
        self.bound(self.0.shared.capabilities.bind_offline(&self.0.manifest))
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
        let bound = self.bound(self.0.shared.capabilities.bind(&self.0.manifest, config, cluster));
        let unset = bound.binding.unset();
        if !unset.is_empty() {
            return Err(unset);
        }
        let reply = bound.run("configure", call, Vec::new(), |exchange| async move {
            let provider = exchange.bound.description();
            let config = exchange::value(&exchange.bound.binding.visible_config());
            let config = defaults::fill(provider.host_plans.then_some(&provider.config), config)?;
            let (exports, store) = exchange.instantiate().await?;
            let reply = exports.call_configure(store, &config, &exchange.options()).await?;
            exchange.reply(reply, |it| Ok((plain("identity", it.identity)?, it.context)))
        });
        let (identity, context) = reply.await?;
        Ok(Arc::new(Bound { identity: identity.into(), context: context.into(), ..bound }))
    }

    fn offline(&self) -> Arc<dyn Instance> {
        Arc::new(self.unconfigured())
    }
}
