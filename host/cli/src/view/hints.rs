//! Aiming the commands that Isoform suggests at the stack that it is talking about.
//!
//! The libraries and providers that write a hint such as "run `isoform state rm 'db'`" do not know
//! how the stack was chosen. Copied as it is, that command would go to the default stack.

use isoform_project::Diagnostic;
use isoform_project::words::quoted;

const PROGRAM: &str = "isoform ";

/// The commands that work on the current stack, and the families of such commands.
const COMMANDS: [&str; 13] = [
    "destroy", "freeze", "graph", "history", "import", "output", "preview", "refresh", "render",
    "rollback", "status", "unfreeze", "up",
];
const FAMILIES: [&str; 3] = ["config", "key", "state"];

/// The global flags that a suggested command needs, each with its value.
#[derive(Clone, Default)]
pub struct Hints(Vec<(&'static str, String)>);

impl Hints {
    /// Leaves every command as it is.
    pub const NONE: &Self = &Self(Vec::new());

    /// With one more flag, if there is a value for it.
    pub fn with(mut self, flag: &'static str, value: Option<&str>) -> Self {
        self.0.extend(value.map(|value| (flag, value.to_owned())));
        self
    }

    /// `text`, with the flags in each command that lacks them.
    pub fn complete(&self, text: &str) -> String {
        let mut parts = text.split(PROGRAM);
        let mut completed = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let starts_word = completed.is_empty() || completed.ends_with(['`', ' ', '\n']);
            let (name, rest) =
                part.split_at(name_length(part).filter(|_| starts_word).unwrap_or(0));
            completed.extend([PROGRAM, name]);
            let given = rest.split(['`', '\n']).next().unwrap_or_default();
            let is_given = |flag| given.split([' ', '=']).any(|word| word == flag);
            let missing = self.0.iter().filter(|(flag, _)| !name.is_empty() && !is_given(*flag));
            completed.extend(missing.map(|(flag, value)| format!(" {}", argument(flag, value))));
            completed.push_str(rest);
        }
        completed
    }

    /// The diagnostics with their help completed. A message may quote a user or a log, so it stays.
    pub fn complete_help(&self, diagnostics: &[Diagnostic]) -> Vec<Diagnostic> {
        let complete = |one: &Diagnostic| Diagnostic {
            help: one.help.as_deref().map(|help| self.complete(help)),
            ..one.clone()
        };
        diagnostics.iter().map(complete).collect()
    }
}

/// A flag and its value, as a shell takes them.
pub fn argument(flag: &str, value: &str) -> String {
    let separator = if value.starts_with('-') { '=' } else { ' ' };
    format!("{flag}{separator}{}", quoted(value))
}

/// The length of the name that `text` starts with, if that is of a command on the current stack.
fn name_length(text: &str) -> Option<usize> {
    let mut words = text.split(|c: char| !c.is_ascii_lowercase() && c != '-');
    let first = words.next()?;
    if !FAMILIES.contains(&first) {
        return COMMANDS.contains(&first).then_some(first.len());
    }
    let second = words.next().filter(|word| !word.is_empty())?;
    text[first.len()..].starts_with(' ').then_some(first.len() + 1 + second.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_command_on_the_stack_gets_the_flags_that_it_lacks() {
        let hints = Hints::default().with("--stack", Some("a b")).with("--project", None);
        let cases = [
            (
                "run `isoform up` or `isoform history 3`",
                "run `isoform up @` or `isoform history @ 3`",
            ),
            (
                "one of:\n  isoform state settle 'db' --id ID",
                "one of:\n  isoform state settle @ 'db' --id ID",
            ),
            (
                "isoform state export | isoform state import -",
                "isoform state export @ | isoform state import @ -",
            ),
        ];
        for (text, expected) in cases {
            assert_eq!(hints.complete(text), expected.replace('@', "--stack 'a b'"));
        }
        let left =
            "`isoform up --stack=x`, `isoform stack ls`, `isoform state`, .isoform up, isoform é";
        assert_eq!(hints.complete(left), left);
        assert_eq!(argument("--stack", "-x;y"), "--stack='-x;y'");
    }
}
