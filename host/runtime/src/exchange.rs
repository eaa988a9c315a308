//! What one call hands to its guest: the engine's values, less their credentials.

use std::collections::HashMap;
use std::sync::Arc;

use isoform_capabilities::{CallContext, Credentials, Mode};
use isoform_model::provider::Call;
use isoform_model::record::Object;
use isoform_model::{Value, Wire};
use isoform_protocol::json::{self, ToJson};

use crate::bindings::wit;
use crate::call::Bound;
use crate::log::Log;

/// Converts one call's arguments and, in [`crate::reply`], its reply.
pub(crate) struct Exchange {
    pub bound: Bound,
    pub call: Call,
    pub mode: Mode,
    pub session: Arc<CallContext>,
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
