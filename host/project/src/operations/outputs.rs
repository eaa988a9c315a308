use isoform_model::{Diagnostic, Map, Value};

use crate::{Project, Result};

impl Project {
    /// The stack's outputs as the last `up` left them, with their secrets marked.
    pub async fn outputs(&self) -> Result<Map> {
        Ok(self.state().await?.outputs.as_map().cloned().unwrap_or_default())
    }

    /// One of the [`outputs`](Self::outputs).
    pub async fn output(&self, name: &str) -> Result<Value> {
        let outputs = self.outputs().await?;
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
}
