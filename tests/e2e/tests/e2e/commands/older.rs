//! An `up` from a commit that is older than the deployed one, in real clones of a repository.

use super::*;

const REFUSED: &str = "older than the deployed one";

/// A repository whose stack has one output, and a backend that its clones share.
struct Repository {
    project: Project,
    git: PathBuf,
}

impl Repository {
    fn new() -> Option<Self> {
        let (git, mut project) = (program("git")?, Project::new());
        let backend = project.home().join("state");
        project.env("ISOFORM_BACKEND", backend).env("ISOFORM_PASSPHRASE", "a long passphrase");
        let repository = Self { project, git };
        repository.git("init");
        Some(repository)
    }

    fn git(&self, arguments: &str) -> String {
        self.git_at(0, arguments)
    }

    fn git_at(&self, second: u32, arguments: &str) -> String {
        let arguments = format!("-c user.name=test -c user.email=test@example.com {arguments}");
        let time = format!("{} +0000", 1_700_000_000 + second);
        let git = self.project.program(&self.git, &arguments).quiet();
        let git = git.env("GIT_AUTHOR_DATE", &time).env("GIT_COMMITTER_DATE", &time);
        git.run().succeeds().stdout.trim().to_owned()
    }

    /// Commits a stack with this `version` at this `second`, and tags it.
    fn commit(&self, tag: &str, version: u32, second: u32) {
        self.project.stack(&format!("name: shop\noutputs: {{version: {version}}}"));
        self.git("add Isoform.yaml");
        self.git_at(second, &format!("commit --allow-empty --message {tag}"));
        self.git(&format!("tag {tag}"));
    }

    /// Runs `isoform` as a pipeline does, in a clone that has this one commit.
    fn shallow(&self, tag: &str, arguments: &str) -> Output {
        let clone = self.project.home().join(tag);
        if !clone.exists() {
            let (origin, clone) = (self.project.dir(), clone.display());
            self.git(&format!(
                "clone --depth 1 --branch {tag} file://{} {clone}",
                origin.display()
            ));
        }
        self.project.command(arguments).dir(clone).run()
    }

    /// Runs `isoform` where the whole history is.
    fn full(&self, tag: &str, arguments: &str) -> Output {
        self.git(&format!("checkout {tag}"));
        self.project.isoform(arguments)
    }

    fn deployed(&self) -> String {
        self.project.output("version")
    }
}

#[test]
fn a_shallow_clone_tells_by_parents_by_what_was_deployed_and_by_time() {
    let Some(repository) = Repository::new() else { return };
    for (tag, version, second) in [("a", 1, 5), ("b", 2, 9), ("c", 3, 9), ("d", 4, 9), ("e", 5, 0)]
    {
        repository.commit(tag, version, second);
    }
    let up = |tag| repository.shallow(tag, "up --yes");
    up("c").succeeds();
    up("a").fails().says(REFUSED).says("it was committed at 2023-11-14T22:13:25Z");
    up("b").fails().says("comes before that commit");
    up("c").succeeds().never_says("warning");
    up("d").succeeds().never_says("warning");
    up("b").fails().says("superseded");
    // Its clock is behind.
    up("e").succeeds().never_says("warning");

    repository.shallow("d", "preview --out d.plan").succeeds().says(REFUSED);
    repository.shallow("d", "up --plan d.plan --yes").fails().says(REFUSED);
    assert_eq!(repository.deployed(), "5");
    repository.shallow("d", "up --plan d.plan --yes --allow-older").succeeds().says(REFUSED);
    up("d").succeeds().never_says("warning");
    assert_eq!(repository.deployed(), "4");
}

#[test]
fn a_run_without_changes_counts_and_a_rollback_goes_back_to_its_commit() {
    let Some(repository) = Repository::new() else { return };
    for (tag, version, second) in [("a", 1, 1), ("b", 2, 2), ("revert", 1, 3), ("d", 4, 4)] {
        repository.commit(tag, version, second);
    }
    let up = |tag| repository.shallow(tag, "up --yes");
    up("a").succeeds();
    up("revert").succeeds().says("No changes");
    up("b").fails().says(REFUSED);
    repository.project.isoform("history 2").exits(2).says("no revision 2");

    up("d").succeeds();
    repository.shallow("d", "rollback --yes").succeeds();
    up("a").succeeds().never_says("warning");
}

#[test]
fn a_rewritten_branch_is_deployed_and_the_commit_that_it_replaced_is_not() {
    let Some(repository) = Repository::new() else { return };
    repository.commit("base", 1, 1);
    for (tag, version) in [("first", 2), ("amended", 3), ("again", 4)] {
        repository.git("checkout base");
        repository.commit(tag, version, version);
    }
    repository.shallow("first", "up --yes").succeeds();
    repository.shallow("amended", "up --yes").succeeds().never_says("warning");
    repository.full("first", "up --yes").fails().says(REFUSED);
    repository.full("again", "up --yes").succeeds().says("does not contain the deployed one");

    repository.project.edit("4", "5").up().succeeds().never_says("warning");
    repository.shallow("again", "up --yes").succeeds().says("had uncommitted changes");

    // A force push back, of which GitHub tells.
    let [before, id] = ["again", "base"].map(|tag| repository.git(&format!("rev-parse {tag}")));
    let event = json!({"before": before, "head_commit": {"id": id}});
    let event = repository.project.write("event.json", &event.to_string());
    repository.git("checkout --force base");
    let up = || repository.project.command("up --yes").env("GITHUB_SHA", &id);
    up().run().fails().says(REFUSED);
    up().env("GITHUB_EVENT_PATH", event).run().succeeds();
    assert_eq!(repository.deployed(), "1");
}

#[test]
fn git_orders_a_deployed_commit_of_which_only_the_hash_is_stored() {
    let Some(repository) = Repository::new() else { return };
    repository.commit("a", 1, 9);
    repository.commit("b", 2, 1);
    let without_git = || repository.project.command("up --yes").env("PATH", "/nowhere");
    without_git().env("GIT_COMMIT", repository.git("rev-parse b")).run().succeeds();
    without_git().run().succeeds().says("has no git commit to compare");

    repository.full("a", "up --yes").fails().says("comes before that commit");
    repository.shallow("a", "preview").succeeds().says("may or may not be older");
}
