//! What the API server answers, and what a failed write means.

use isoform_sdk::{Error, Json, Problem, Result, path};

use crate::object::Reference;
use crate::{items, text};

/// The server's answer.
#[derive(Debug, Default)]
pub struct Reply {
    /// The HTTP status.
    pub status: u16,
    /// The body; a string if it is not JSON.
    pub body: Json,
    /// The server's warnings.
    pub warnings: Vec<String>,
}

impl Reply {
    /// Whether the request succeeded.
    pub fn is_ok(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Whether the API server, and not something in front of it, said "not found".
    pub fn is_not_found(&self) -> bool {
        self.status == 404 && self.body["reason"] == "NotFound"
    }

    /// What the server said of a failure.
    pub fn message(&self) -> String {
        let said = self.body["message"].as_str().or(self.body.as_str()).unwrap_or_default().trim();
        match self.status {
            401 => "the cluster refused the credentials (401 Unauthorized)".into(),
            403 => format!("{said} (403 Forbidden)"),
            _ if self.body.is_object() && !said.is_empty() => said.into(),
            status => {
                format!("the cluster answered {status} {}", said.lines().next().unwrap_or(""))
            }
        }
    }

    /// The body of a success.
    pub fn into_body(self) -> Result<Json> {
        if self.is_ok() { Ok(self.body) } else { Err(Error::new(self.message())) }
    }
}

/// The result of a write.
pub type WriteResult<T = Reply> = Result<T, WriteError>;

/// Why the server did not take a write.
#[derive(Debug, PartialEq)]
pub enum WriteError {
    /// The kind is not served, or not yet.
    Unserved,
    /// The namespace does not exist.
    NoNamespace,
    /// The object changed since it was read, or exists although it was to be created.
    Modified,
    /// Other managers own these fields: the manager and the path of each.
    Conflicts(Vec<(String, String)>),
    /// The manifest does not fit the kind's schema.
    Malformed(Vec<Problem>),
    /// Validation failed.
    Invalid(Vec<Problem>),
    /// Something that it waits on should clear by itself.
    Blocked(String),
    /// The server or the network failed; the write may have happened.
    Unsure(String),
    /// Authorization or admission said no.
    Denied(String),
    /// Nothing will come of trying again.
    Fatal(Error),
}

impl From<Error> for WriteError {
    fn from(error: Error) -> Self {
        if error.indeterminate { Self::Unsure(error.to_string()) } else { Self::Fatal(error) }
    }
}

/// Words of errors that pass once something else has started or finished.
const TRANSIENT: [&str; 6] = [
    "failed calling webhook",
    "conversion webhook for",
    "because it is being terminated",
    "definition is terminating",
    "status unknown for quota",
    "serviceaccount \"default\" not found",
];

impl WriteError {
    /// Reads a failed reply.
    pub fn of(reply: &Reply) -> Self {
        let message = reply.message();
        let causes = items(&reply.body["details"]["causes"]);
        let conflicts: Vec<_> = causes.iter().filter_map(conflict).collect();
        let invalid = |message| Self::Invalid(vec![Problem::new(message)]);
        match reply.status {
            _ if message.contains("denied the request") => Self::Denied(message),
            _ if TRANSIENT.iter().any(|words| message.contains(words)) => Self::Blocked(message),
            409 if !conflicts.is_empty() => Self::Conflicts(conflicts),
            409 => Self::Modified,
            404 if reply.body["details"]["kind"] == "namespaces" => Self::NoNamespace,
            404 if reply.body["details"]["kind"].is_null() => Self::Unserved,
            403 | 404 => Self::Denied(message),
            422 if message.contains("ValidatingAdmissionPolicy") => Self::Denied(message),
            422 if !causes.is_empty() => Self::Invalid(causes.iter().map(cause).collect()),
            400 | 413 | 422 => invalid(message),
            500 if message.starts_with("failed to create typed patch") => {
                Self::Malformed(schema_faults(&message))
            }
            500 if message.starts_with("failed to convert") => invalid(message),
            429 => Self::Blocked(message),
            500.. => Self::Unsure(message),
            _ => Self::Fatal(Error::new(message)),
        }
    }

    /// Whether validation objects to a change as such, and not to the new value.
    pub fn forbids_change(&self) -> bool {
        let words = ["immutable", "Forbidden", "may not change", "cannot change"];
        let forbids = |problem: &Problem| words.iter().any(|word| problem.message.contains(word));
        matches!(self, Self::Invalid(problems) if problems.iter().any(forbids))
    }

    /// What to tell the user about a write to `reference`.
    pub fn into_error(self, reference: &Reference) -> Error {
        match self {
            Self::Unserved => {
                let message =
                    format!("the cluster does not serve the kind {}", reference.type_name());
                let help = "check the spelling and version, or add its CustomResourceDefinition";
                Problem::new(message).help(help).into()
            }
            Self::NoNamespace => {
                let message = format!("the namespace `{}` does not exist", reference.namespace);
                let help = "create it, or declare it as a `kubernetes:v1/Namespace`";
                Problem::new(message).at("metadata.namespace").help(help).into()
            }
            Self::Modified => {
                Error::new(format!("{reference} keeps being changed by someone else"))
            }
            Self::Conflicts(conflicts) => {
                let help = "leave the field to its owner with `options.ignoreChanges`, \
                            or take it with `options.forceConflicts`";
                let problem = |(manager, path): (String, String)| {
                    let message = format!("{path} is owned by the field manager `{manager}`");
                    Problem::new(message).at(path).help(help)
                };
                conflicts.into_iter().map(problem).collect::<Vec<_>>().into()
            }
            Self::Malformed(problems) | Self::Invalid(problems) => problems.into(),
            Self::Blocked(message) | Self::Denied(message) => Error::new(message),
            Self::Unsure(message) => Error::new(message).indeterminate(),
            Self::Fatal(error) => error,
        }
    }
}

fn conflict(cause: &Json) -> Option<(String, String)> {
    let manager = text(&cause["message"]).split('"').nth(1)?;
    let field = user_path(text(&cause["field"]));
    (cause["reason"] == "FieldManagerConflict").then(|| (manager.to_owned(), field))
}

fn cause(cause: &Json) -> Problem {
    let mut message = text(&cause["message"]);
    // The server may quote a whole pod template or a diff of it, secrets and all.
    if message.starts_with("Invalid value: ") && message.len() > 400 {
        message = message.rsplit(": ").next().unwrap_or(message);
    }
    let message = message.lines().next().unwrap_or_default();
    match user_path(text(&cause["field"])) {
        path if path.is_empty() || path == "['<nil>']" => Problem::new(message),
        path => Problem::new(format!("the cluster rejects {path}: {message}")).at(path),
    }
}

/// Reads `failed to create typed patch object (...): .a.b: fault`, or its list form.
fn schema_faults(message: &str) -> Vec<Problem> {
    let message = &*without_odd_keys(message);
    let faults = message.split_once("): ").map_or(message, |(_, faults)| faults);
    let fault = |line: &str| match line.split_once(": ") {
        Some((field, fault)) if field.starts_with('.') => {
            let path = user_path(field);
            let fault = fault.split(", got &").next().unwrap_or(fault);
            let fault = fault.replace("field not declared in schema", "unknown field");
            Problem::new(format!("the cluster rejects {path}: {fault}")).at(path)
        }
        _ => Problem::new(line),
    };
    faults.lines().map(str::trim).filter(|line| *line != "errors:").map(fault).collect()
}

/// Puts `*` for each list key, as in `[port="a, b"]`, that holds more than a name would. Reading
/// the path would cut such a value apart, and if it is a secret, the host could not find the pieces.
fn without_odd_keys(message: &str) -> String {
    let (mut kept, mut rest) = (String::new(), message);
    while let Some((before, quoted)) = rest.split_once("=\"") {
        let mut escaped = false;
        let end = quoted.find(|c| {
            let closes = c == '"' && !escaped;
            escaped = c == '\\' && !escaped;
            closes
        });
        let (value, after) = end.map_or((quoted, ""), |end| (&quoted[..end], &quoted[end + 1..]));
        let is_name = value.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
        kept += &format!("{before}=\"{}\"", if is_name { value } else { "*" });
        rest = after;
    }
    kept + rest
}

/// Turns the server's `.ports[port=80,protocol="TCP"].x` or `data[a.b]` into the user's form.
fn user_path(field: &str) -> String {
    let mut path = String::new();
    let mut rest = field;
    while !rest.is_empty() {
        if let Some((inside, after)) = rest.strip_prefix('[').and_then(|r| r.split_once(']')) {
            path = match inside.split(',').next().filter(|key| key.contains('=')) {
                Some(key) => format!("{path}[{}]", key.replace('"', "")),
                None if inside.parse::<usize>().is_ok() => format!("{path}[{inside}]"),
                None => path::field(&path, inside),
            };
            rest = after;
            continue;
        }
        rest = rest.strip_prefix(['.', '[']).unwrap_or(rest);
        // Keys of these maps hold dots of their own.
        let free = path == "data" || path.ends_with("labels") || path.ends_with("annotations");
        let end = if free { None } else { rest.find(['.', '[']) };
        let (key, after) = rest.split_at(end.unwrap_or(rest.len()));
        path = path::field(&path, key);
        rest = after;
    }
    path
}

#[cfg(test)]
mod tests {
    use isoform_sdk::json;

    use super::*;

    fn error(status: u16, body: Json) -> WriteError {
        WriteError::of(&Reply { status, body, warnings: Vec::new() })
    }

    #[test]
    fn the_servers_paths_become_the_users() {
        for (server, user) in [
            (r#".spec.ports[port=80,protocol="TCP"].foo"#, "spec.ports[port=80].foo"),
            (r#".spec.containers[name="api"].image"#, "spec.containers[name=api].image"),
            ("spec.ports[0].port", "spec.ports[0].port"),
            ("data[app.ini]", "data['app.ini']"),
            (".metadata.labels.app.io/name", "metadata.labels['app.io/name']"),
            ("a[", "a['']"),
        ] {
            assert_eq!(user_path(server), user);
        }
    }

    #[test]
    fn schema_faults_are_listed_without_their_values() {
        let message = "failed to create typed patch object (a/b; /v1, Kind=Pod): errors:\n  \
            .dta: field not declared in schema\n  \
            .spec.x: expected string, got &value.valueUnstructured{Value:2}";
        let expected = vec![
            Problem::new("the cluster rejects dta: unknown field").at("dta"),
            Problem::new("the cluster rejects spec.x: expected string").at("spec.x"),
        ];
        assert_eq!(error(500, json!({"message": message})), WriteError::Malformed(expected));
    }

    #[test]
    fn a_webhook_that_is_down_is_awaited_but_its_denial_is_final() {
        let down = json!({"message": "Internal error occurred: failed calling webhook \"x\""});
        assert!(matches!(error(500, down), WriteError::Blocked(_)));
        let denial = json!({"message": "admission webhook \"x\" denied the request: no"});
        assert!(matches!(error(500, denial), WriteError::Denied(_)));
    }
}
