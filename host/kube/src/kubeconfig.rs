//! Reading kubeconfigs, and narrowing them to the one context in use.
//!
//! The types and the merging are kube's. Its reader is not used: it refuses nulls, repeated keys
//! and further documents, which kubectl takes, and its errors may quote a credential.

use std::path::Path;

use isoform_model::Diagnostic;
use kube::config::{ExecInteractiveMode, Kubeconfig};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::selection::Selection;

/// Reads YAML or JSON. `name` says what it is, for errors; paths are relative to `directory`.
pub(crate) fn parse(bytes: &[u8], name: &str, directory: &Path) -> Result<Kubeconfig, Diagnostic> {
    let text = isoform_yaml::decode(bytes).map_err(|error| {
        Diagnostic::error(format!("{name} is not text: {error}")).with_help("save it as UTF-8")
    })?;
    if text.lines().all(|line| line.trim().is_empty() || line.trim().starts_with('#')) {
        return Ok(Kubeconfig::default());
    }
    let document = serde_json::from_str(&text).ok().or_else(|| isoform_yaml::parse(&text).ok());
    // This parser also takes `123` or `no` for a name, and says where it fails.
    let lenient = || match serde_saphyr::from_str::<Kubeconfig>(&text) {
        Ok(config) => as_kubectl_reads(json!(config)).ok_or(None),
        Err(error) => Err(error.location()),
    };
    let mut config =
        document.and_then(as_kubectl_reads).map_or_else(lenient, Ok).map_err(|at| {
            let place = at.map(|at| format!(": see line {}, column {}", at.line(), at.column()));
            let help = match text.contains(':') {
                true => isoform_yaml::remedy(&text, at.map_or(0, |at| at.line() as usize), ""),
                false => "it must be a kubeconfig's own text, not its path or its base64",
            };
            Diagnostic::error(format!("{name} is not valid{}", place.unwrap_or_default()))
                .with_help(help)
        })?;
    anchor(&mut config, directory);
    Ok(config)
}

fn as_kubectl_reads(mut document: Json) -> Option<Kubeconfig> {
    drop_unset(&mut document);
    // These say nothing, and kube would not merge files that differ in them.
    let file = document.as_object_mut()?;
    file.retain(|key, _| !matches!(key.as_str(), "kind" | "apiVersion"));
    // kubectl minds what is missing or unknown only in the entries that it uses.
    let sections = file.values_mut().filter_map(Json::as_array_mut);
    for entry in sections.flatten().filter_map(Json::as_object_mut) {
        entry.entry("name").or_insert("".into());
        if let Some(Json::Object(context)) = entry.get_mut("context") {
            context.entry("cluster").or_insert("".into());
        }
        let Some(user) = entry.get_mut("user") else { continue };
        if let Some(Json::Object(provider)) = user.get_mut("auth-provider") {
            provider.entry("name").or_insert("".into());
        }
        if let Some(Json::Object(plugin)) = user.get_mut("exec") {
            let is_mode = |mode: &Json| ExecInteractiveMode::deserialize(mode).is_ok();
            plugin.retain(|key, value| key != "interactiveMode" || is_mode(value));
        }
    }
    serde_json::from_value(document).ok()
}

/// To kubectl, a null or an empty setting is the same as none. An extension is not its to read.
fn drop_unset(json: &mut Json) {
    match json {
        Json::Object(map) if !map.contains_key("extension") => {
            map.retain(|_, value| !value.is_null() && *value != "");
            if let Some(Json::Array(extensions)) = map.get_mut("extensions") {
                extensions.retain(|it| it["name"].is_string() && !it["extension"].is_null());
            }
            map.values_mut().for_each(drop_unset);
        }
        Json::Array(list) => {
            list.retain(|item| !item.is_null());
            list.iter_mut().for_each(drop_unset);
        }
        _ => {}
    }
}

/// Makes relative paths start at `directory`.
fn anchor(config: &mut Kubeconfig, directory: &Path) {
    let clusters = config.clusters.iter_mut().filter_map(|entry| entry.cluster.as_mut());
    let mut paths: Vec<_> = clusters.map(|own| own.certificate_authority.as_mut()).collect();
    for user in config.auth_infos.iter_mut().filter_map(|entry| entry.auth_info.as_mut()) {
        let files = [&mut user.token_file, &mut user.client_certificate, &mut user.client_key];
        paths.extend(files.map(Option::as_mut));
        let command = user.exec.as_mut().and_then(|plugin| plugin.command.as_mut());
        paths.push(command.filter(|command| command.contains('/')));
    }
    for path in paths.into_iter().flatten() {
        *path = directory.join(&*path).to_string_lossy().into_owned();
    }
}

/// The context `wanted`, or else the current one.
pub(crate) fn select(
    config: Kubeconfig,
    wanted: Option<&str>,
    name: &str,
) -> Result<Selection, Diagnostic> {
    let contexts: Vec<_> = config.contexts.iter().map(|entry| entry.name.as_str()).collect();
    if contexts.is_empty() {
        return Err(Diagnostic::error(format!("{name} is empty: it has no context")));
    }
    let choices = format!("its contexts are {}", contexts.join(", "));
    let Some(chosen) = wanted.or(config.current_context.as_deref()) else {
        let help = format!("set the cluster's `context`; {choices}");
        return Err(Diagnostic::error(format!("{name} has no current context")).with_help(help));
    };
    let context = config.contexts.iter().find(|entry| entry.name == chosen).ok_or_else(|| {
        let unknown = Diagnostic::error(format!("{name} has no context `{chosen}`"));
        unknown.with_help(choices).suggesting(chosen, contexts)
    })?;
    let context = context.context.clone().unwrap_or_default();
    let lacks = |what: &str, missing: &str| {
        let message = format!("{name} has no {what} `{missing}`, which context `{chosen}` uses");
        Diagnostic::error(message)
    };
    let cluster = config.clusters.into_iter().find(|entry| entry.name == context.cluster);
    let cluster = cluster.ok_or_else(|| lacks("cluster", &context.cluster))?;
    let (cluster, user) = (cluster.cluster.unwrap_or_default(), context.user.unwrap_or_default());
    // Behind `kubectl proxy` no user is needed, and the context may name one that is not there.
    let needs_user = cluster.server.as_ref().is_some_and(|own| own.starts_with("https://"));
    let entry = config.auth_infos.into_iter().find(|entry| entry.name == user);
    if entry.is_none() && needs_user && !user.is_empty() {
        return Err(lacks("user", &user));
    }
    Ok(Selection {
        context: chosen.to_owned(),
        namespace: context.namespace.unwrap_or("default".into()),
        cluster,
        user: entry.and_then(|entry| entry.auth_info).unwrap_or_default(),
        files: Vec::new(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_odd_in_unused_entries_does_not_spoil_a_file() {
        let text = "
            kind: config
            current-context: a
            contexts: [{name: a, context: {cluster: a, extensions: [{name: x}, {extension: 1}]}}]
            clusters: [{name: a, cluster: {server: 'https://a'}}]
            users:
              - {name: b, user: {auth-provider: {}}}
              - {name: c, user: {exec: {command: c, interactiveMode: sometimes}}}";
        let [odd, usual] =
            [text, "kind: Config"].map(|it| parse(it.as_bytes(), "it", Path::new("/")));
        let merged = odd.unwrap().merge(usual.unwrap()).unwrap();
        assert_eq!(select(merged, None, "it").unwrap().cluster.server.unwrap(), "https://a");
    }
}
