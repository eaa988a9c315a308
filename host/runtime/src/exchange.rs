//! What one call hands to its guest: the engine's values, less their credentials.

use std::collections::HashMap;
use std::sync::Arc;

use isoform_capabilities::{CallContext, Credentials, Mode};
use isoform_model::description::Schema;
use isoform_model::provider::Call;
use isoform_model::record::Object;
use isoform_model::{Value, Wire};
use isoform_protocol::json::{self, ToJson};
use wasmtime::Store;

use crate::bound::Bound;
use crate::guest::Guest;
use crate::log::Log;
use crate::world::exports::isoform::provider::lifecycle::Guest as Exports;
use crate::world::wit;

/// The kinds and inputs whose properties say which files, addresses and commands a call may reach.
pub(crate) type Scope = Vec<(Arc<str>, Value)>;

/// Converts one call's arguments and, in [`crate::reply`], its reply.
pub(crate) struct Exchange {
    pub bound: Bound,
    pub call: Call,
    pub mode: Mode,
    pub context: Arc<CallContext>,
    pub log: Arc<Log>,
}

/// What the guest was given for one resource, and what was kept back from it.
#[derive(Default)]
pub(crate) struct Given {
    pub inputs: Value,
    pub credentials: Credentials,
    /// By member id.
    pub members: HashMap<String, Credentials>,
}

pub(crate) fn value(value: &Value) -> wit::Value {
    let Wire { json, unknown, secret } = value.to_wire();
    wit::Value { json, unknown, secret }
}

impl Exchange {
    pub fn new(bound: Bound, call: Call, mode: Mode, scope: &Scope) -> Self {
        let (name, shared) = (&bound.loaded.name, &bound.loaded.shared);
        let inputs = scope.iter().map(|(_, inputs)| inputs);
        let log = Log::new(name, &call, shared.capabilities.settings(), shared.limits.log, inputs);
        let scope = scope.iter().map(|(kind, inputs)| (&**kind, inputs));
        let context = CallContext::new(&bound.binding, &call, mode, scope);
        Self { bound, call, mode, context: Arc::new(context), log: Arc::new(log) }
    }

    /// A fresh instance of the component.
    pub async fn instantiate(&self) -> wasmtime::Result<(Exports, Store<Guest>)> {
        let (pre, limits) = (&self.bound.loaded.pre, &self.bound.loaded.shared.limits);
        let mut store = Guest::store(pre.engine(), limits, self.context.clone(), self.log.clone());
        let instance = pre.instantiate_async(&mut store).await?;
        Ok((instance.isoform_provider_lifecycle().clone(), store))
    }

    /// The schema of the call's inputs, if the provider leaves planning to the host.
    pub fn host_plans(&self) -> Option<&Schema> {
        let provider = Some(self.bound.description()).filter(|it| it.host_plans)?;
        let described = match self.mode {
            Mode::Lookup => provider.lookup(&self.call.kind),
            _ => provider.resource(&self.call.kind),
        };
        described.map(|described| &described.inputs)
    }

    pub fn options(&self) -> String {
        json::encode(&self.call.options.to_json())
    }

    pub fn call(&self) -> wit::Call {
        wit::Call {
            kind: self.call.kind.to_string(),
            address: self.call.address.to_string(),
            context: self.bound.context.to_string(),
            options: self.options(),
        }
    }

    pub fn inputs(&self, inputs: &Value) -> (wit::Value, Given) {
        let (visible, credentials) = self.hide(&self.call.kind, inputs);
        (visible, Given { inputs: inputs.clone(), credentials, ..Given::default() })
    }

    pub fn state(&self, object: &Object) -> (wit::State, Given) {
        let (inputs, credentials) = self.hide(&object.kind, &object.inputs);
        let mut given = Given { inputs: object.inputs.clone(), credentials, ..Given::default() };
        let members = object.members.iter().map(|member| {
            let (inputs, credentials) = self.hide(&object.kind, &member.inputs);
            if credentials != Credentials::default() {
                given.members.insert(member.id.clone(), credentials);
            }
            wit::Member { id: member.id.clone(), name: member.name.clone(), inputs }
        });
        let state = wit::State {
            kind: object.kind.to_string(),
            id: object.id.as_str().into(),
            inputs,
            outputs: value(&object.outputs),
            schema_version: object.schema_version,
            private: object.private.as_str().unwrap_or_default().to_owned(),
            members: members.collect(),
        };
        (state, given)
    }

    fn hide(&self, kind: &str, inputs: &Value) -> (wit::Value, Credentials) {
        let mut visible = inputs.clone();
        let credentials = self.bound.binding.hide(self.mode, kind, &mut visible);
        (value(&visible), credentials)
    }
}
