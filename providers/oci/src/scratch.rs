//! The files that a builder gets beside the user's: what to ignore, and a sign-in.
//!
//! A provider cannot write files outside the project, so a shell around the builder does.

use base64::prelude::{BASE64_STANDARD, Engine};
use isoform_process::{Deadline, Echo, command, run, text};
use isoform_sdk::host::exec::Command;
use isoform_sdk::{Call, Error, Json, Result, json, serde_json};

use crate::context::Context;
use crate::reference::{Repository, registry_host};

/// Runs STEPS with a private directory. The shell that removes it has a session of its own, so it
/// does so even if the builder's process group is killed.
const IN_DIRECTORY: &str = r#"scratch=$(mktemp -d) || exit
trap : TERM
exec 3>&1
{ trap : TERM; (set -e; STEPS) >&3 3>&-; echo $?; } |
$(command -pv setsid) sh -c 'trap "" TERM; read -r code; rm -rf "$0"; exit "${code:-1}"' "$scratch""#;

/// The config comes on standard input, which keeps the password out of the list of processes. The
/// links keep Docker's plugins, contexts and builders in reach.
const SIGN_IN: &str = r#"
for own in "${DOCKER_CONFIG:-$HOME/.docker}"/*; do [ ! -d "$own" ] || ln -s "$own" "$scratch"; done
cat > "$scratch/config.json"
export DOCKER_CONFIG="$scratch" REGISTRY_AUTH_FILE="$scratch/config.json"
"#;

/// An ignore file that the provider could not read may leave out more, but never less.
const IGNORE: &str = r#"
{ [ ! -f "$ISOFORM_UNHASHED" ] || cat "$ISOFORM_UNHASHED"; printf '\n%s' "$ISOFORM_IGNORED"; } \
  > "$scratch/Dockerfile.dockerignore"
"#;

/// Docker has no flag for an ignore file, but prefers the one beside the Dockerfile.
const DOCKER_BUILD: &str = r#"cat "$ISOFORM_DOCKERFILE" > "$scratch/Dockerfile"
exec "$@" --file "$scratch/Dockerfile" "$ISOFORM_CONTEXT""#;

const BUILDAH_BUILD: &str = r#"exec "$@" --ignorefile "$scratch/Dockerfile.dockerignore" \
  --file "$ISOFORM_DOCKERFILE" "$ISOFORM_CONTEXT""#;

const READ_DOCKER_CONFIG: &str =
    r#"file=${DOCKER_CONFIG:-$HOME/.docker}/config.json; [ ! -r "$file" ] || cat "$file""#;

pub struct Scratch {
    /// Takes the place of the user's `config.json`.
    pub docker_config: Option<Json>,
}

impl Scratch {
    /// Completes a build command with its Dockerfile, its context and what to leave out of that.
    pub fn build(&self, mut build: Command, context: &Context, is_docker: bool) -> Command {
        let variables = [
            ("ISOFORM_CONTEXT", context.directory.clone()),
            ("ISOFORM_DOCKERFILE", context.dockerfile.clone()),
            ("ISOFORM_IGNORED", context.ignored()),
            ("ISOFORM_UNHASHED", context.unhashed_ignore_file.clone().unwrap_or_default()),
        ];
        build.environment.extend(variables.map(|(name, value)| (name.to_owned(), value)));
        let last = if is_docker { DOCKER_BUILD } else { BUILDAH_BUILD };
        self.wrap(build, &[IGNORE, last].concat())
    }

    pub fn signed_in(&self, command: Command) -> Command {
        if self.docker_config.is_some() { self.wrap(command, r#"exec "$@""#) } else { command }
    }

    fn wrap(&self, inner: Command, steps: &str) -> Command {
        let sign_in = if self.docker_config.is_some() { SIGN_IN } else { "" };
        let script = IN_DIRECTORY.replace("STEPS", &[sign_in, steps].concat());
        let arguments = [command(&["sh", "-c", &script, "sh"]).arguments, inner.arguments].concat();
        let input = self.docker_config.as_ref().map(text).unwrap_or_default();
        Command { arguments, input: input.into_bytes(), ..inner }
    }
}

/// If the provider has a sign-in for this registry: the user's `config.json` with that one alone.
/// The rest stays, such as the `currentContext` that says where the daemon is.
pub fn docker_config(
    call: &Call,
    repository: &Repository,
    deadline: Deadline,
) -> Result<Option<Json>> {
    let Some(auth) = configured_auth(call, repository) else { return Ok(None) };
    let read = command(&["sh", "-c", READ_DOCKER_CONFIG]);
    // The command's own error would quote the file, with its passwords.
    let unreadable = |_| Error::new("cannot read Docker's config.json");
    let bytes = run("cat", &read, Echo::Nothing, deadline).map_err(unreadable)?.bytes;
    let config: Json = serde_json::from_slice(&bytes).unwrap_or_default();
    let mut config = config.as_object().cloned().unwrap_or_default();
    config.remove("credsStore");
    config.remove("credHelpers");
    config.insert("auths".into(), json!({repository.sign_in_key(): {"auth": auth}}));
    Ok(Some(config.into()))
}

fn configured_auth(call: &Call, repository: &Repository) -> Option<String> {
    let config: Json = serde_json::from_slice(call.context.as_bytes()).ok()?;
    let field = |key: &str| config[key].as_str();
    registry_host(field("registry")?).ok().filter(|host| *host == repository.host)?;
    let password = field("password")?.trim_end_matches(['\r', '\n']);
    Some(BASE64_STANDARD.encode(format!("{}:{password}", field("username")?)))
}
