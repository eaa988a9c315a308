//! Which git commit a run is made from. Not knowing is never an error.

use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use isoform_stack::FILE_NAMES;
use isoform_state::GitCommit;
use isoform_system::helper;

use crate::{Project, Settings};

/// How long a run's first write may have to wait for git.
const LIMIT: Duration = Duration::from_secs(5);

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

impl Project {
    /// Starts to find the commit at once, since the checkout may move on while a plan awaits its
    /// approval. Only a run that writes waits for the answer.
    pub(crate) fn git_commit(&self) -> Shared<BoxFuture<'static, Option<GitCommit>>> {
        // Without a stack file, a repository around the directory is not the stack's.
        let checkout = self.file().is_ok().then(|| self.directory().to_owned());
        let settings = Arc::clone(&self.settings);
        let found = tokio::spawn(async move {
            let asked = async { of_checkout(&settings, checkout.as_deref()?).await };
            asked.await.or_else(|| of_ci(&settings))
        });
        found.map(|found| found.ok().flatten()).boxed().shared()
    }
}

/// As for `git describe --dirty`, untracked files do not count: runs and builds leave many. But a
/// stack file that is untracked is in no commit. In a checkout too large for git to compare in time,
/// the commit is still known, but not that the files are its own.
async fn of_checkout(settings: &Settings, directory: &Path) -> Option<GitCommit> {
    if !directory.ancestors().any(|directory| directory.join(".git").exists()) {
        return None;
    }
    let list_stack_file = format!("ls-files -- {}", FILE_NAMES.join(" "));
    let git = |arguments| git(settings, directory, arguments);
    let (id, changes, stack_file) = tokio::join!(
        git("rev-parse --verify HEAD"),
        git("status --porcelain --untracked-files=no"),
        git(&list_stack_file),
    );
    let is_clean =
        changes.is_some_and(|it| it.is_empty()) && stack_file.is_some_and(|it| !it.is_empty());
    let id = id?.trim().to_owned();
    is_hash(&id).then_some(GitCommit { id, dirty: !is_clean })
}

async fn git(settings: &Settings, directory: &Path, arguments: &str) -> Option<String> {
    let environment = settings.variables.clone();
    let machine = isoform_system::Settings { environment, ..Default::default() };
    let mut git = helper::command(&machine, "git");
    // A repository that is committed inside the checkout must not get to name a program to run.
    git.args(["-c", "core.fsmonitor=false", "-c", "safe.bareRepository=explicit"]);
    git.arg("--no-optional-locks").args(arguments.split(' '));
    let output = git.current_dir(directory).stdin(Stdio::null()).output();
    let output = tokio::time::timeout(LIMIT, output).await.ok()?.ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}

fn of_ci(settings: &Settings) -> Option<GitCommit> {
    let id = VARIABLES.iter().filter_map(|name| settings.variable(name)).find(|id| is_hash(id))?;
    Some(GitCommit { id: id.into(), dirty: false })
}

/// Buildkite may give `HEAD`.
fn is_hash(text: &str) -> bool {
    (7..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
