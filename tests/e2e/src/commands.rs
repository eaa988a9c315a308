//! Running `isoform` in a project.

use serde_json::json;

use crate::invocation::{Invocation, Running};
use crate::output::Output;
use crate::project::Project;
use crate::requirements::binary;
use crate::words::Words;

impl Project {
    /// Prepares `isoform`.
    pub fn command(&self, args: &(impl Words + ?Sized)) -> Invocation {
        self.program(binary(), args)
    }

    /// Runs `isoform`.
    #[must_use = "assert how it ended"]
    #[track_caller]
    pub fn isoform(&self, args: &(impl Words + ?Sized)) -> Output {
        self.command(args).run()
    }

    /// Runs `isoform preview`.
    #[must_use = "assert how it ended"]
    #[track_caller]
    pub fn preview(&self) -> Output {
        self.isoform("preview")
    }

    /// Runs `isoform up --yes`.
    #[must_use = "assert how it ended"]
    #[track_caller]
    pub fn up(&self) -> Output {
        self.isoform("up --yes")
    }

    /// Runs `isoform refresh --yes`.
    #[must_use = "assert how it ended"]
    #[track_caller]
    pub fn refresh(&self) -> Output {
        self.isoform("refresh --yes")
    }

    /// Runs `isoform destroy --yes`.
    #[must_use = "assert how it ended"]
    #[track_caller]
    pub fn destroy(&self) -> Output {
        self.isoform("destroy --yes")
    }

    /// Asserts that a preview finds nothing to do, be the objects healthy or not.
    #[track_caller]
    pub fn assert_no_changes(&self) -> Output {
        let preview = self.command("preview --json").quiet().run().succeeds();
        let events = preview.events();
        let plan = events.iter().find(|event| event["event"] == "plan").expect("there is a plan");
        let due = ["planned", "renamed", "outputs", "incomplete"].map(|field| &plan[field]);
        assert!(
            json!(due) == json!([{}, 0, [], []]),
            "there are changes:\n{}",
            self.preview().text
        );
        preview
    }

    /// One of the stack's outputs, as `isoform output NAME` prints it.
    #[track_caller]
    pub fn output(&self, name: &str) -> String {
        self.isoform(&["output", name]).succeeds().stdout.trim_end_matches('\n').to_owned()
    }

    /// Asserts that a preview finds something to do.
    #[track_caller]
    pub fn assert_changes(&self) -> Output {
        self.isoform("preview --expect-no-changes").exits(3)
    }

    /// Asserts that `up` succeeds, and that a preview then finds nothing to do.
    #[track_caller]
    pub fn converge(&self) -> Output {
        let up = self.up().succeeds();
        self.assert_no_changes();
        up
    }

    /// Starts `isoform up --yes`, and lets it run on once `condition` holds.
    #[track_caller]
    pub fn up_until(&self, what: &str, condition: impl FnMut() -> bool) -> Running {
        self.command("up --yes").spawn().until(what, condition)
    }

    /// Starts `isoform up --yes`, and lets it run on once it has printed `phrase`.
    #[track_caller]
    pub fn up_until_it_says(&self, phrase: &str) -> Running {
        self.command("up --yes").spawn().until_it_says(phrase)
    }

    /// Stores a secret setting.
    #[track_caller]
    pub fn set_secret(&self, key: &str, value: &str) {
        self.command(&["config", "set", key, "--secret"]).stdin(value).run().succeeds();
    }

    /// Accepts a provider and its grants.
    #[track_caller]
    pub fn add_provider(&self, source: &str) -> Output {
        self.isoform(&["provider", "add", source, "--yes"]).succeeds()
    }
}
