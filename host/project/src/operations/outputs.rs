use isoform_model::{Diagnostic, Map, Value};

use crate::{Project, Result};

impl Project {
    /// The stack's outputs as the last `up` left them, with their secrets marked.
    pub async fn outputs(&self) -> Result<Map> {
        Ok(self.state().await?.outputs.as_map().cloned().unwrap_or_default())
    }

    /// One of the [`outputs`](Self::outputs). One that is plain takes no key.
    pub async fn output(&self, name: &str) -> Result<Value> {
        let value = self.output_to_show(name).await?;
        if value.has_redacted() { find(&self.outputs().await?, name) } else { Ok(value) }
    }

    /// The [`outputs`](Self::outputs), with a stand-in for each secret if there is no key.
    pub async fn outputs_to_show(&self) -> Result<Map> {
        Ok(self.state_to_show().await?.outputs.as_map().cloned().unwrap_or_default())
    }

    /// One of the [`outputs_to_show`](Self::outputs_to_show).
    pub async fn output_to_show(&self, name: &str) -> Result<Value> {
        find(&self.outputs_to_show().await?, name)
    }
}

fn find(outputs: &Map, name: &str) -> Result<Value> {
    outputs.get(name).cloned().ok_or_else(|| {
        let names: Vec<&str> = outputs.iter().map(|(name, _)| name).collect();
        let all = match names[..] {
            [] => "it has none; `isoform up` records them".into(),
            _ => format!("it has {}", names.join(", ")),
        };
        let error = Diagnostic::mistake(format!("the stack has no output `{name}`"));
        error.with_help(all).suggesting(name, names).into()
    })
}
