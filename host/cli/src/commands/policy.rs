//! `isoform policy`

use std::path::PathBuf;

use clap::Subcommand;
use isoform_project::{PolicyTest, Result};
use serde_json::json;

use crate::context::Context;
use crate::ui::Ui;
use crate::view::{Line, Tone, name};

/// Work on policies
#[derive(Subcommand)]
#[command(after_help = "Examples:
  isoform policy test policies")]
pub enum PolicyCommand {
    /// Run the tests of policies, with no stack, state or cluster
    ///
    /// NAME_test.yaml holds the cases for the policies in NAME.yaml.
    #[command(after_help = "Examples:
  isoform policy test
  isoform policy test policies/images.yaml")]
    Test {
        /// A directory, or a file of policies or tests [default: the working directory]
        #[arg(value_name = "PATH")]
        paths: Vec<PathBuf>,
    },
}

pub async fn run(context: &Context, PolicyCommand::Test { paths }: PolicyCommand) -> Result {
    let (ui, tests) = (&context.ui, context.open(&[])?.test_policies(&paths).await?);
    tests.iter().for_each(|test| show(ui, test));
    let failures: Vec<_> = tests.iter().filter_map(|test| test.failure.clone()).collect();
    let (passed, failed) = (tests.len() - failures.len(), failures.len());
    let tone = if failed == 0 { Tone::Strong } else { Tone::Removed };
    let lines = [Line::blank(), Line::new(tone, format!("{passed} passed, {failed} failed."))];
    ui.result("policyTests", &json!({"passed": passed, "failed": failed}), &lines);
    if failures.is_empty() { Ok(()) } else { Err(failures.into()) }
}

fn show(ui: &Ui, PolicyTest { file, name: case, policy, failure }: &PolicyTest) {
    let passed = failure.is_none();
    let (tone, word) = if passed { (Tone::Plain, "ok") } else { (Tone::Removed, "FAILED") };
    let line = Line::new(tone, name(format!("{word:6} {policy}: {case}")));
    let fields = json!({"file": file, "name": case, "policy": policy, "passed": passed});
    ui.result("policyTest", &fields, &[line]);
}
