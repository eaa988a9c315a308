//! Warnings about settings whose values change although no file in the checkout says so.

use isoform_model::Diagnostic;
use isoform_model::config::{ConfigRecord, Setting, Source};

/// For an `up` of the `wanted` config on a state that has the `stored` one.
pub(super) fn warnings(stored: &ConfigRecord, wanted: &ConfigRecord) -> Vec<Diagnostic> {
    let settings = wanted.deployed.iter().filter(|(key, _)| !wanted.overridden.contains(*key));
    settings.filter_map(|(key, setting)| warning(stored, key, setting)).collect()
}

fn warning(stored: &ConfigRecord, key: &str, now: &Setting) -> Option<Diagnostic> {
    let lacking = |details: String| {
        let headline = format!("the last run had a `--config {key}` that this one lacks");
        Diagnostic::warning(format!("{headline}\n{details}"))
    };
    let (takes, overridden) = (now.source.in_words(), stored.overridden.contains(key));
    if overridden && stored.unfinished.contains(key) {
        let details = format!("that run failed or left something out; this one goes by {takes}");
        return Some(lacking(details).with_help("to go on with that run, pass the flag again"));
    }
    let Setting { value: was, source, .. } = stored.deployed.get(key)?;
    let was = if now.value.is_secret() { was.clone().secret() } else { was.clone() };
    let changes = !was.same_data(&now.value);
    let details = format!("{was} is deployed, and this run goes by {takes}");
    if overridden && changes {
        let how = if now.value.is_secret() { "" } else { ", or declare it with `remember: true`" };
        let help = format!("to keep the value, store it with `isoform config set`{how}");
        return Some(lacking(details).with_help(help));
    }
    match (source, now.source) {
        (Source::Remembered, Source::Remembered) => None,
        (Source::Remembered, _) if changes && stored.remembered.contains_key(key) => {
            let message = format!("the remembered value of `{key}` no longer holds\n{details}");
            Some(Diagnostic::warning(message))
        }
        (Source::File, Source::Remembered) if !changes => {
            let message = format!("`{key}` is not in the stack's config file, and stays {was}");
            let help = format!("it is remembered until `isoform config rm {key}`");
            Some(Diagnostic::warning(message).with_help(help))
        }
        _ => None,
    }
}
