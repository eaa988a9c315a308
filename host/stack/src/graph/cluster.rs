//! From a cluster's settings to a connection. Whatever is missing is an error, since falling back
//! to the ambient kubeconfig could deploy to the wrong cluster.

use isoform_model::Value;
use isoform_model::host::{Connection, ConnectionSource};

use crate::report::{Report, mistake};
use crate::yaml::Entry;

/// The settings of a cluster.
pub const CLUSTER_KEYS: [&str; 7] =
    ["kubeconfig", "path", "inCluster", "ambient", "context", "id", "allowExec"];

const FORMS: &str = "write {kubeconfig: TEXT}, {path: FILE}, {context: NAME}, {inCluster: true} \
                     or {ambient: true}";

/// None while `settings` are unknown, or if they have a mistake.
pub fn connection(
    entry: &Entry,
    settings: &Value,
    computed: bool,
    report: &mut Report,
) -> Option<Connection> {
    let before = report.len();
    let mut reader = Settings { entry, settings, report };
    let kubeconfig = reader.text("kubeconfig");
    let (path, context, id) = (reader.plain("path"), reader.plain("context"), reader.plain("id"));
    let allow_exec = reader.programs();
    let kubeconfig = kubeconfig.map(|text| ConnectionSource::Text {
        kubeconfig: text.clone().secret(),
        computed,
        allow_exec,
    });
    let in_cluster = reader.flag("inCluster").then_some(ConnectionSource::InCluster);
    let ambient = reader.flag("ambient").then_some(ConnectionSource::Ambient);
    let sources = [kubeconfig, path.map(ConnectionSource::Path), in_cluster, ambient];
    let mut sources = sources.into_iter().flatten();
    let name = &entry.key;
    let problem = match (sources.next(), sources.next()) {
        (_, Some(_)) => "has more than one of `kubeconfig`, `path`, `inCluster` and `ambient`",
        _ if report.len() > before || settings.has_unknown() => return None,
        (Some(ConnectionSource::InCluster), _) if context.is_some() => {
            "has a `context`, which `inCluster` has no use for"
        }
        (None, _) if context.is_none() => "does not say how to reach it",
        (source, _) => {
            let source = source.unwrap_or(ConnectionSource::Ambient);
            return Some(Connection { source, context, id });
        }
    };
    report.push(mistake(&entry.key_span, format!("the cluster `{name}` {problem}"), FORMS));
    None
}

struct Settings<'a> {
    entry: &'a Entry,
    settings: &'a Value,
    report: &'a mut Report,
}

impl<'a> Settings<'a> {
    fn refuse(&mut self, key: &str, problem: &str, help: &str) {
        let message = format!("`{key}` of the cluster `{}` {problem}", self.entry.key);
        self.report.push(mistake(&self.entry.at(&[key]), message, help));
    }

    /// The setting, if it is written and known.
    fn value(&self, key: &str) -> Option<&'a Value> {
        self.entry.value.entry(key)?;
        // An expression that is null has lost its key.
        let value = self.settings.field(key).unwrap_or(&Value::Null);
        (!value.is_unknown() && !self.settings.is_unknown()).then_some(value)
    }

    fn text(&mut self, key: &str) -> Option<&'a Value> {
        let value = self.value(key)?;
        let problem = match value.as_str() {
            Some(text) if !text.trim().is_empty() => return Some(value),
            Some(_) => "is empty".to_owned(),
            None => format!("must be text, but is {}", value.kind()),
        };
        let help = "give it a value; a declared cluster never falls back to another";
        self.refuse(key, &problem, help);
        None
    }

    fn plain(&mut self, key: &str) -> Option<String> {
        let value = self.text(key)?;
        if value.is_secret() {
            let help = "`env` is secret; declare a config key with {env: NAME} and use that";
            self.refuse(key, "is shown in messages, so it cannot be secret", help);
        }
        value.as_str().map(str::to_owned)
    }

    fn flag(&mut self, key: &str) -> bool {
        let Some(value) = self.value(key) else { return false };
        if value.as_bool().is_none() {
            self.refuse(key, &format!("must be true or false, but is {}", value.kind()), FORMS);
        }
        value.as_bool() == Some(true)
    }

    fn programs(&mut self) -> Vec<String> {
        let Some(value) = self.value("allowExec").filter(|value| !value.has_unknown()) else {
            return Vec::new();
        };
        let items = value.as_list().unwrap_or(std::slice::from_ref(value)).iter();
        let names: Option<_> = items.map(|item| item.as_str().map(str::to_owned)).collect();
        names.filter(|_| !value.has_secret()).unwrap_or_else(|| {
            self.refuse("allowExec", "must name programs", "write `allowExec: [doctl]`");
            Vec::new()
        })
    }
}
