//! Warnings about YAML that is valid but probably a mistake, and hints for syntax errors.

use serde_json::Value;

use crate::outline::{Role, Scalar, walk};
use crate::resolve;

const CURLY_QUOTES: [char; 5] = ['“', '”', '‘', '’', '„'];

/// A warning, such as that `1.10` is read as the number 1.1.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Doubt {
    /// How it is read.
    pub message: String,
    /// What to write instead.
    pub help: String,
}

impl Doubt {
    /// For unquoted text under `key` whose value does not keep its spelling: `yes`, `1.10`, `0755`.
    pub fn of_spelling(text: &str, key: &str) -> Option<Self> {
        let value = resolve::scalar(text.into(), None, true).ok()?;
        let octal = text.starts_with('0') && text.bytes().all(|b| (b'0'..b'8').contains(&b));
        let meaning = match &value {
            Value::Bool(flag) if !text.eq_ignore_ascii_case(&flag.to_string()) => "boolean",
            Value::Number(number) if number.to_string() == text => return None,
            Value::Number(_) if octal && key.to_ascii_lowercase().ends_with("mode") => return None,
            Value::Number(_) if !text.starts_with("0x") && !text.starts_with("0o") => "number",
            _ => return None,
        };
        let how = if octal { " (a leading zero makes it octal)" } else { "" };
        Some(Self {
            message: format!("YAML reads `{text}` as the {meaning} {value}{how}"),
            help: format!("write \"{text}\" for the text, or {value} for the {meaning}"),
        })
    }

    /// For the mark that a word processor or a web page left on unquoted text.
    pub fn of_pasting(text: &str) -> Option<Self> {
        let no_break = '\u{a0}';
        let (mark, help) = if text.starts_with(CURLY_QUOTES) && text.ends_with(CURLY_QUOTES) {
            let help = "use straight quotes; to keep the curly ones, put straight ones around them";
            ("curly quotes", help)
        } else if text.starts_with(no_break) || text.ends_with(no_break) || text.contains(":\u{a0}")
        {
            ("a no-break space", "replace it with a plain space")
        } else {
            return None;
        };
        Some(Self { message: format!("YAML takes {mark} for part of the text"), help: help.into() })
    }

    fn at(scalar: &Scalar<'_>) -> Option<Self> {
        let text = scalar.text;
        if scalar.role == Role::RepeatedKey && text != "<<" {
            let message = format!("the key `{text}` is repeated, and the last one counts");
            return Some(Self { message, help: "keep one".into() });
        }
        if scalar.quoted {
            return None;
        }
        let key = scalar.path.last().map_or("", String::as_str);
        Self::of_pasting(text).or_else(|| {
            let doubt = Self::of_spelling(text, key)?;
            let help = || format!("put the key in quotes: \"{text}\"");
            Some(if scalar.role == Role::Key { Self { help: help(), ..doubt } } else { doubt })
        })
    }
}

/// The first ten warnings about a stream, each with its line. A warning may quote a key or a
/// number, but never a string value, which could be secret.
pub fn doubts(text: &str) -> Vec<(usize, Doubt)> {
    const MOST: usize = 10;
    let mut found = Vec::new();
    walk(text, &mut |scalar| {
        found.extend(scalar.and_then(|scalar| Some((scalar.line, Doubt::at(&scalar)?))));
        found.len() < MOST
    });
    found
}

/// What to try against a syntax error on this line of `text`, which its parser called `cause`.
pub fn remedy(text: &str, line: usize, cause: &str) -> &'static str {
    let mut upwards = text.lines().take(line).collect::<Vec<_>>().into_iter().rev();
    let own = upwards.next().unwrap_or_default();
    let nearby = [own, upwards.find(|line| !line.trim().is_empty()).unwrap_or_default()];
    let indentation = own.strip_suffix(own.trim_start()).unwrap_or_default();
    let marks_conflict = |line: &str| ["<<<<<<<", ">>>>>>>"].iter().any(|m| line.starts_with(m));
    if cause.contains("depth") {
        "flatten it"
    } else if cause.contains("aliasing") {
        "its aliases expand to too much; write out less of what repeats"
    } else if indentation.contains('\t') || cause.starts_with("tab") {
        "indent with spaces; YAML allows no tabs there"
    } else if indentation.contains('\u{a0}') || nearby.iter().any(|line| line.contains(":\u{a0}")) {
        "there is a no-break space on this line or just above; replace it with a plain space"
    } else if nearby.iter().any(|line| line.starts_with("```")) {
        "this is a Markdown code fence; remove the ``` lines"
    } else if cause.contains("unknown anchor") {
        "an anchor (`&name`) must come before its alias; quote text that starts with `*`"
    } else if own.contains(CURLY_QUOTES) {
        "this line has curly quotes; YAML knows only \" and '"
    } else if text.lines().any(marks_conflict) {
        "the file seems to hold a merge conflict; resolve it"
    } else {
        "check the indentation and quotes here and just above; quote text that holds `: `"
    }
}
