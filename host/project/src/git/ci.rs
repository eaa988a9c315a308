//! What a CI system says of the commit that it builds.

use std::fs;

use isoform_state::GitCommit;
use serde_json::Value as Json;

use crate::Settings;

/// Where CI systems put the commit: GitHub, GitLab, Buildkite, CircleCI, Bitbucket, Azure, Jenkins.
const VARIABLES: [&str; 7] = [
    "GITHUB_SHA",
    "CI_COMMIT_SHA",
    "BUILDKITE_COMMIT",
    "CIRCLE_SHA1",
    "BITBUCKET_COMMIT",
    "BUILD_SOURCEVERSION",
    "GIT_COMMIT",
];

/// GitLab and GitHub also give its time, and the commit that the push replaced on the branch. That
/// one counts as an ancestor, so that the pipeline of a force push follows the one before it.
pub(super) fn commit(settings: &Settings) -> Option<GitCommit> {
    let id = VARIABLES.iter().filter_map(|name| settings.variable(name)).find(|id| is_hash(id))?;
    let push = github_push(settings, id).unwrap_or_default();
    let (time, before) = match settings.variable("CI_COMMIT_SHA") == Some(id) {
        true => {
            (settings.variable("CI_COMMIT_TIMESTAMP"), settings.variable("CI_COMMIT_BEFORE_SHA"))
        }
        false => (push["head_commit"]["timestamp"].as_str(), push["before"].as_str()),
    };
    let pushed = push["commits"].as_array().into_iter().flatten().rev();
    let ancestors = before.into_iter().chain(pushed.filter_map(|it| it["id"].as_str()));
    Some(GitCommit {
        id: id.into(),
        committed: time.and_then(|time| time.parse().ok()),
        // Zeros stand for no commit, as before a branch's first push.
        ancestors: ancestors
            .filter(|id| !id.trim_matches('0').is_empty())
            .map(Into::into)
            .collect(),
        ..GitCommit::default()
    })
}

/// The event that started a GitHub workflow, if that is a push of the commit `id`.
fn github_push(settings: &Settings, id: &str) -> Option<Json> {
    let event = fs::read(settings.variable("GITHUB_EVENT_PATH")?).ok()?;
    serde_json::from_slice(&event).ok().filter(|event: &Json| event["head_commit"]["id"] == id)
}

/// Buildkite may give `HEAD`.
pub(super) fn is_hash(text: &str) -> bool {
    (7..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
