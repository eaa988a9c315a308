//! `docs/commands.md` is a snapshot of the help.

use std::path::Path;
use std::{env, fs};

use clap::{Command, CommandFactory, Parser};

use super::Cli;

const INTRODUCTION: &str = "# Commands

This page is the output of `--help`. The global options may stand anywhere in any command.
[JSON events](json-events.md) describes what `--json` prints.
";

/// The root and all commands below it, each with the words that invoke it.
fn commands() -> Vec<(String, Command)> {
    fn walk(path: String, command: &Command, all: &mut Vec<(String, Command)>) {
        all.push((path.clone(), command.clone()));
        for below in command.get_subcommands().filter(|below| below.get_name() != "help") {
            walk(format!("{path} {}", below.get_name()), below, all);
        }
    }
    let mut all = Vec::new();
    walk("isoform".into(), &Cli::command(), &mut all);
    all
}

#[test]
fn the_reference_is_the_help() {
    let mut page = INTRODUCTION.to_owned();
    for (path, command) in commands() {
        let about = command.get_long_about().or(command.get_about()).cloned().unwrap_or_default();
        let help = command.about(about).bin_name(&path).term_width(100).render_help().to_string();
        let help: Vec<&str> = help.trim_end().lines().map(str::trim_end).collect();
        page.push_str(&format!("\n## `{path}`\n\n```text\n{}\n```\n", help.join("\n")));
    }
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/commands.md");
    if env::var_os("ISOFORM_UPDATE_DOCS").is_some() {
        fs::write(&file, &page).unwrap();
    }
    let current = fs::read_to_string(&file).unwrap_or_default() == page;
    assert!(current, "docs/commands.md is stale; run this test with ISOFORM_UPDATE_DOCS=1");
}

#[test]
fn every_command_has_an_example_and_every_example_parses() {
    for (path, command) in commands() {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let lines = help.lines().filter(|line| line.starts_with("  "));
        let examples: Vec<&str> =
            lines.filter_map(|line| Some(&line[line.find("isoform ")?..])).collect();
        assert!(examples.iter().any(|example| example.starts_with(&path)), "`{path}` has none");
        for example in examples {
            let words = example.split(['|', '<', '>', ')']).next().unwrap().split_whitespace();
            if let Err(error) = Cli::try_parse_from(words) {
                panic!("`{example}` does not parse: {error}");
            }
        }
    }
}
