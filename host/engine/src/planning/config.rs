//! Warnings about settings whose values change although no file in the checkout says so.

use isoform_model::Diagnostic;
use isoform_model::config::{ConfigRecord, Setting, Source};

use crate::PlanOptions;

/// For an `up` of the `wanted` config on a state that has the `stored` one.
pub(super) fn warnings(
    stored: &ConfigRecord,
    wanted: &ConfigRecord,
    options: &PlanOptions,
) -> Vec<Diagnostic> {
    let is_partial = !options.targets.is_empty() || !options.excludes.is_empty();
    let each = |(key, setting): (&String, &Setting)| match wanted.overridden.contains(key) {
        true => remembered_for_all(stored, key, setting).filter(|_| is_partial),
        false => warning(stored, key, setting),
    };
    wanted.deployed.iter().filter_map(each).collect()
}

fn remembered_for_all(stored: &ConfigRecord, key: &str, now: &Setting) -> Option<Diagnostic> {
    let is_new = stored.value(key).is_none_or(|was| !was.same_data(&now.value));
    (now.source == Source::Remembered && is_new).then(|| {
        Diagnostic::warning(format!(
            "`--config {key}` is remembered, also for the resources that this run leaves out\n\
             the next whole `up` deploys it to them"
        ))
    })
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
    let changes = !was.same_data(&now.value) && !was.has_redacted();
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
