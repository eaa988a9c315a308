//! The digest of `restartOn`. It changes when something that is listed does, and not when the
//! list does: adding a line to a stack file must restart no pod.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use isoform_model::Address;
use isoform_model::program::NodeId;
use isoform_model::record::{Metadata, Record};
use serde_json::Value as Json;

use crate::diagnostics::Fallible;
use crate::plan::Seeds;
use crate::walk::NodeContext;

/// The fingerprint that was seen of each thing that is listed.
type Seen = BTreeMap<Address, String>;

/// The digest for the object of `old`, or for a new one. It is empty if there is to be none, and
/// none while it is unknown.
pub(super) fn digest(
    node: &NodeContext,
    listed: &[NodeId],
    old: Option<&Record>,
) -> Option<String> {
    let seen = old.map(|old| &old.metadata.restart_on);
    let watched = node.fingerprints_since(listed, seen.unwrap_or(&Seen::new()));
    if watched.is_empty() {
        return Some(String::new());
    }
    let is_unchanged = |metadata: &&Metadata| {
        let seen = &metadata.restart_on;
        watched.iter().all(|(at, now)| seen.get(at).is_none_or(|seen| Some(seen) == now.as_ref()))
    };
    let records = node.earlier().map(|earlier| &**earlier).into_iter().chain(old);
    match records.map(|record| &record.metadata).find(is_unchanged) {
        Some(metadata) => Some(stored(&node.run.seeds, metadata)),
        // A stand-in would pass for the digest that the object has.
        None if node.run.is_redacted => None,
        None => node.run.seeds.digest_of_set(watched.values()),
    }
}

/// The [`Metadata::restart`] of an object that is written with `digest`.
pub(super) fn to_store(seeds: &Seeds, digest: &str, seen: &Seen) -> Option<String> {
    (digest != digest_of(seeds, seen)).then(|| digest.into())
}

/// Records what is `listed` for the first time, as it was before this run. So a change that comes
/// with the new line restarts the pods, even if a failure puts that off to a later run.
pub(super) async fn start_watching(
    node: &NodeContext<'_>,
    listed: &[NodeId],
    old: Arc<Record>,
) -> Fallible<Arc<Record>> {
    let (run, mut seen) = (node.run, old.metadata.restart_on.clone());
    for id in listed.iter().filter(|_| run.revision.is_none()) {
        seen.entry(id.address.clone()).or_insert_with(|| node.fingerprint_before_run(id));
    }
    if seen == old.metadata.restart_on {
        return Ok(old);
    }
    let restart = to_store(&run.seeds, &stored(&run.seeds, &old.metadata), &seen);
    let changes = run.state.edit(&old.key, |Record { metadata, .. }| {
        (metadata.restart, metadata.restart_on) = (restart, seen);
    });
    run.state.commit(changes).await?;
    Ok(run.state.record(&old.key).unwrap_or(old))
}

fn stored(seeds: &Seeds, metadata: &Metadata) -> String {
    metadata.restart.clone().unwrap_or_else(|| digest_of(seeds, &metadata.restart_on))
}

fn digest_of(seeds: &Seeds, seen: &Seen) -> String {
    let parts: Vec<_> = seen.values().cloned().map(Some).collect();
    seeds.digest_of_set(parts.iter()).filter(|_| !parts.is_empty()).unwrap_or_default()
}

/// What to write in the stack file so that `user` restarts when any of `changed` does. `has_list`
/// says that it has a `restartOn` already.
pub(super) fn advice(user: &Address, changed: &[&Address], has_list: bool) -> Option<String> {
    let parts = user.parts();
    let name = |part: &&str| part.split('[').next().unwrap_or_default().to_owned();
    // A component cannot name what is outside it, but hands its own list down to `user`.
    let mut by_depth: BTreeMap<usize, BTreeSet<String>> = BTreeMap::new();
    for other in changed.iter().map(|address| address.parts()) {
        let depth = parts.iter().zip(&other).take_while(|(own, other)| own == other).count();
        if parts.get(depth).map(name) != other.get(depth).map(name) {
            let entry = other[depth..].join("/");
            let quoted = entry.contains('[').then(|| Json::from(&*entry).to_string());
            by_depth.entry(depth).or_default().insert(quoted.unwrap_or(entry));
        }
    }
    let line = |(depth, entries): (usize, BTreeSet<String>)| {
        let (holder, entries) = (parts.get(depth).map(name)?, Vec::from_iter(entries).join(", "));
        Some(match has_list {
            true => format!("add this to `options.restartOn` of `{holder}`: {entries}"),
            false => format!("add this to the `options` of `{holder}`: restartOn: [{entries}]"),
        })
    };
    let lines: Vec<_> = by_depth.into_iter().filter_map(line).collect();
    let apart = "move what changes to a resource of its own, and list that in `options.restartOn`";
    (!changed.is_empty()).then(|| if lines.is_empty() { apart.into() } else { lines.join("\n") })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_advice_names_both_as_their_file_does() {
        for (user, changed, expected) in [
            ("api", "tls settings", "of `api`: restartOn: [settings, tls]"),
            ("shop[a/b]/api", "shop[a/b]/settings", "of `api`: restartOn: [settings]"),
            ("shop/api", "settings", "of `shop`: restartOn: [settings]"),
            ("api[eu]", "base/settings[eu]", r#"of `api`: restartOn: ["base/settings[eu]"]"#),
            ("app", "app", "and list that in `options.restartOn`"),
        ] {
            let changed: Vec<_> = changed.split(' ').map(Address::new).collect();
            let advice = advice(&Address::new(user), &Vec::from_iter(&changed), false).unwrap();
            assert!(advice.ends_with(expected), "{advice}");
        }
    }
}
