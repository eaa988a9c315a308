//! What a simulated pod does, and how that is chosen.

use std::collections::HashMap;

use anyhow::Result;
use serde_json::{Value, json};

use crate::api::Api;

/// Rules are ConfigMaps here, so that a test in another process can reach the node.
pub(super) const RULES_NAMESPACE: &str = "simulated-node";

/// What a pod does.
///
/// A test sets it with [`Cluster::behave`](crate::Cluster::behave). Otherwise it follows from an
/// image that contains `sim-` and the word given below, as in `shop/api:sim-crash`. Any other pod
/// is healthy.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Behaviour {
    /// `healthy`: gets ready. A pod that is not restarted always, such as a Job's, succeeds.
    Healthy,
    /// `starting`: stays in `ContainerCreating`.
    Starting,
    /// `unready`: runs, but fails its readiness probe. A Job's pod runs on and on.
    Unready,
    /// `crash`: exits with 1, again and again. With `restartPolicy: Never` the pod fails.
    Crash,
    /// `missing`: the registry does not have the image.
    MissingImage,
    /// `unschedulable`: fits on no node.
    Unschedulable,
}

const WORDS: [(&str, Behaviour); 6] = [
    ("healthy", Behaviour::Healthy),
    ("starting", Behaviour::Starting),
    ("unready", Behaviour::Unready),
    ("crash", Behaviour::Crash),
    ("missing", Behaviour::MissingImage),
    ("unschedulable", Behaviour::Unschedulable),
];

pub(crate) fn set_behaviour(
    api: &Api,
    namespace: &str,
    image: &str,
    behaviour: Behaviour,
) -> Result<()> {
    let word = WORDS.iter().find(|(_, known)| *known == behaviour).map(|(word, _)| word);
    let name = format!("{namespace}.x{}", hex::encode(image));
    let rule = json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": name},
        "data": {"namespace": namespace, "image": image, "behaviour": word},
    });
    api.apply(&format!("/api/v1/namespaces/{RULES_NAMESPACE}/configmaps/{name}"), &rule).map(drop)
}

/// The rules that tests have set: by namespace, then by a part of the image.
#[derive(Default)]
pub(super) struct Rules(HashMap<String, HashMap<String, Behaviour>>);

impl Rules {
    /// Takes in a rule, and returns the namespace that it is for.
    pub(super) fn insert<'a>(&mut self, config_map: &'a Value) -> Option<&'a str> {
        let field = |name| config_map["data"][name].as_str();
        let (_, behaviour) = WORDS.iter().find(|(word, _)| Some(*word) == field("behaviour"))?;
        let namespace = field("namespace")?;
        let rules = self.0.entry(namespace.to_owned()).or_default();
        rules.insert(field("image")?.to_owned(), *behaviour);
        Some(namespace)
    }

    /// The longest rule that matches wins.
    pub(super) fn behaviour(&self, namespace: &str, image: &str) -> Behaviour {
        let rules = self.0.get(namespace).into_iter().flatten();
        let rule =
            rules.filter(|(part, _)| image.contains(*part)).max_by_key(|(part, _)| part.len());
        let named = || WORDS.iter().find(|(word, _)| image.contains(&format!("sim-{word}")));
        rule.map(|(_, behaviour)| *behaviour)
            .or_else(|| named().map(|(_, behaviour)| *behaviour))
            .unwrap_or(Behaviour::Healthy)
    }
}
