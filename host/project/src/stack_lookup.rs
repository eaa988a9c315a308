//! The lookup `isoform:Stack`: another stack's outputs. It is no component, because no component
//! may reach state or keys.

use std::sync::Arc;

use async_trait::async_trait;
use isoform_model::description::{Description, TypeDescription};
use isoform_model::provider::{Call, Instance, Problem, Provider, Reply};
use isoform_model::{Diagnostic, Map, Value};
use isoform_state::{Location, Redact};
use serde_json::json;

use crate::settings::NATIVE_PROVIDER;
use crate::store::Store;

/// The provider, and its only instance.
#[derive(Clone)]
pub struct StackLookup {
    description: Description,
    store: Arc<Store>,
    project: Option<String>,
}

impl StackLookup {
    /// Unless told otherwise, it looks in `store` for stacks of `project`.
    pub fn new(store: Arc<Store>, project: Option<String>) -> Self {
        let text = |about: &str| json!({"type": "string", "minLength": 1, "description": about});
        let inputs = json!({
            "type": "object",
            "additionalProperties": false,
            "properties": {
                "name": text("The stack's name. Defaults to this stack's."),
                "project": text("The `name` in its stack file. Defaults to this project's."),
                "backend": text("Where its state is kept. Defaults to this stack's backend."),
            },
        });
        let outputs = json!({
            "type": "object",
            "properties": {
                "name": text("The stack's name."),
                "project": text("Its project."),
                "outputs": {"type": "object", "description": "Its outputs. Secrets stay secret."},
            },
        });
        let stack = TypeDescription {
            description: "Another stack's outputs, as its last `up` left them.".into(),
            inputs: inputs.into(),
            outputs: outputs.into(),
            ..TypeDescription::default()
        };
        let mut description = Description::default();
        description.name = NATIVE_PROVIDER.into();
        description.version = env!("CARGO_PKG_VERSION").into();
        description.description = "Reads other stacks.".into();
        description.lookups.insert("Stack".into(), stack);
        Self { description, store, project }
    }

    /// Without a key to that stack, each of its secret outputs is a stand-in.
    async fn find_stack(&self, call: &Call, inputs: &Value) -> Result<Value, Diagnostic> {
        let input = |key| inputs.field(key).and_then(Value::as_str);
        let name = input("name").unwrap_or(&call.options.stack);
        let project = input("project").or(self.project.as_deref()).unwrap_or_default();
        let Store { environment, keyring, location, .. } = &*self.store;
        let other = input("backend").map(|it| Location::parse(Some(it), &environment.project_dir));
        let other = other.transpose()?;
        let location = other.as_ref().unwrap_or(location);
        let subject = format!("stack `{name}` of project `{project}` in {location}");
        let read = async {
            let stack = match &other {
                Some(other) => self.store.open(other, keyring.clone()).await?.stack(project, name),
                None => self.store.backend().await?.stack(project, name),
            };
            stack.redacting(Redact::UnlessOpened).read().await
        };
        let outputs = read.await.map(|state| state.outputs).map_err(|error| Diagnostic {
            message: format!("cannot read {subject}\n{}", error.message),
            ..error
        })?;
        if outputs.is_null() && call.options.optional {
            return Ok(Value::Null);
        } else if outputs.is_null() {
            let help = "check `name`, `project` and `backend`, and run `up` in that stack first\n\
                        with `optional: true` a lookup that finds nothing is null";
            let message = format!("there is no {subject}, or it has never been up");
            return Err(Diagnostic::error(message).with_help(help));
        }
        let fields = [("name", name.into()), ("project", project.into()), ("outputs", outputs)];
        Ok(Value::Map(Map::from_iter(fields)))
    }
}

#[async_trait]
impl Provider for StackLookup {
    fn description(&self) -> &Description {
        &self.description
    }

    fn offline(&self) -> Arc<dyn Instance> {
        Arc::new(self.clone())
    }
}

#[async_trait]
impl Instance for StackLookup {
    async fn lookup(&self, call: &Call, inputs: &Value) -> Reply<Value> {
        let problem =
            |Diagnostic { message, help, .. }| vec![Problem { message, help, path: None }];
        self.find_stack(call, inputs).await.map_err(problem)
    }
}
