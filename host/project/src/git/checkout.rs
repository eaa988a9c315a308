//! Asking git about the repository that holds the stack file.

use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::time::Duration;

use isoform_stack::FILE_NAMES;
use isoform_state::GitCommit;
use isoform_system::helper;
use jiff::Timestamp;

use super::ci::is_hash;
use super::order::Ancestry;
use crate::Settings;

/// How long a run may have to wait for one answer.
const LIMIT: Duration = Duration::from_secs(5);

/// How many ancestors are stored with a commit.
pub(super) const MOST_ANCESTORS: usize = 20;

/// A directory in a git repository.
pub(super) struct Checkout {
    directory: PathBuf,
    machine: isoform_system::Settings,
}

impl Checkout {
    pub(super) fn around(directory: &Path, settings: &Settings) -> Option<Self> {
        directory.ancestors().find(|directory| directory.join(".git").exists())?;
        let environment = settings.variables.clone();
        let machine = isoform_system::Settings { environment, ..Default::default() };
        Some(Self { directory: directory.to_owned(), machine })
    }

    /// As for `git describe --dirty`, untracked files do not count: runs and builds leave many. But
    /// a stack file that is untracked is in no commit. In a checkout too large for git to compare in
    /// time, the commit is still known, but not that the files are its own.
    pub(super) async fn head(&self) -> Option<GitCommit> {
        let list_stack_file = format!("ls-files -- {}", FILE_NAMES.join(" "));
        let commit = async {
            let list = format!("rev-list --max-count={} HEAD --", MOST_ANCESTORS + 1);
            let listed = self.ask(&list).await?;
            let mut ids = listed.lines();
            let mut commit = self.commit(ids.next().filter(|id| is_hash(id))?).await?;
            commit.ancestors.extend(ids.map(String::from));
            Some(commit)
        };
        let (commit, changes, stack_file) = tokio::join!(
            commit,
            self.ask("status --porcelain --untracked-files=no"),
            self.ask(&list_stack_file),
        );
        let is_clean =
            changes.is_some_and(|it| it.is_empty()) && stack_file.is_some_and(|it| !it.is_empty());
        Some(GitCommit { dirty: !is_clean, ..commit? })
    }

    /// Reads the raw object, which names its parents even where a shallow clone hides them.
    pub(super) async fn commit(&self, id: &str) -> Option<GitCommit> {
        let object = self.ask(&format!("cat-file commit {id}")).await?;
        let mut commit = GitCommit { id: id.into(), ..GitCommit::default() };
        // `NAME <EMAIL> SECONDS ZONE`
        let time = |of: &str| Timestamp::from_second(of.rsplit(' ').nth(1)?.parse().ok()?).ok();
        for header in object.lines().take_while(|line| !line.is_empty()) {
            match header.split_once(' ') {
                Some(("parent", parent)) => commit.ancestors.push(parent.into()),
                Some(("author", author)) => commit.authored = time(author),
                Some(("committer", committer)) => commit.committed = time(committer),
                _ => {}
            }
        }
        Some(commit)
    }

    /// A shallow clone can prove that one commit contains another, but not that it does not.
    pub(super) async fn ancestry(&self, own: &str, deployed: &str) -> Ancestry {
        let is_ancestor = async |first: &str, second: &str| {
            let output = self.run(&format!("merge-base --is-ancestor {first} {second}")).await;
            output.map(|output| output.status.success())
        };
        let (contains, is_contained, shallow) = tokio::join!(
            is_ancestor(deployed, own),
            is_ancestor(own, deployed),
            self.ask("rev-parse --is-shallow-repository"),
        );
        match (contains, is_contained, shallow.as_deref().map(str::trim)) {
            (Some(true), ..) => Ancestry::Descendant,
            (_, Some(true), _) => Ancestry::Ancestor,
            (Some(false), _, Some("false")) => Ancestry::NoDescendant,
            _ => Ancestry::Unknown,
        }
    }

    /// What git prints, if it succeeds.
    async fn ask(&self, arguments: &str) -> Option<String> {
        let output = self.run(arguments).await?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
    }

    async fn run(&self, arguments: &str) -> Option<Output> {
        let mut git = helper::command(&self.machine, "git");
        // A repository that is committed inside the checkout must not get to name a program to run.
        git.args(["-c", "core.fsmonitor=false", "-c", "safe.bareRepository=explicit"]);
        git.arg("--no-optional-locks").args(arguments.split(' '));
        // A partial clone would fetch a commit that it lacks, and might ask for a password.
        git.env("GIT_NO_LAZY_FETCH", "1").env("GIT_TERMINAL_PROMPT", "0");
        let output = git.current_dir(&self.directory).stdin(Stdio::null()).output();
        tokio::time::timeout(LIMIT, output).await.ok()?.ok()
    }
}
