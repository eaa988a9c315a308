//! Building and pushing with whichever builder is there.

use base64::prelude::{BASE64_STANDARD, Engine};
use isoform_process::{Deadline, Echo, run, text};
use isoform_sdk::host::exec::Command;
use isoform_sdk::host::system;
use isoform_sdk::{Call, Json, Problem, Result, Value, json, path, serde_json};

use crate::context::Context;
use crate::reference::{Repository, registry_host};

/// Each builder's name, and a command that succeeds if it can be used.
const BUILDERS: [(&str, &[&str]); 4] = [
    ("docker", &["docker", "buildx", "inspect"]),
    ("podman", &["podman", "--version"]),
    ("buildah", &["buildah", "--version"]),
    ("kaniko", &["/kaniko/executor", "version"]),
];

/// Runs its arguments with the Docker config on its standard input, which keeps the password out
/// of the list of processes. The links keep Docker's plugins and builders in reach.
const SIGNED_IN: &str = r#"d=$(mktemp -d) || exit
trap 'rm -rf "$d"' EXIT
trap 'exit 143' TERM
for own in "${DOCKER_CONFIG:-$HOME/.docker}"/*; do [ -d "$own" ] && ln -s "$own" "$d"; done
cat > "$d/config.json" && DOCKER_CONFIG=$d REGISTRY_AUTH_FILE=$d/config.json "$@""#;

pub struct Builder {
    name: &'static str,
    program: &'static str,
    /// The provider's configuration.
    config: Json,
    deadline: Deadline,
}

fn command(arguments: Vec<String>) -> Command {
    Command { arguments, environment: Vec::new(), directory: None, input: Vec::new() }
}

fn words(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| (*word).to_owned()).collect()
}

/// The builder that the inputs name, or else the first that works.
pub fn choose(call: &Call, inputs: &Value) -> Result<Builder> {
    let (wanted, deadline) = (inputs.str("/builder"), Deadline::of(call));
    let mut message = "the image must be built, but no builder was found".to_owned();
    for (name, probe) in BUILDERS.into_iter().filter(|own| wanted.is_none_or(|w| w == own.0)) {
        let what = format!("`{}`", probe.join(" "));
        match run(&what, &command(words(probe)), Echo::Nothing, deadline) {
            Ok(_) => {
                let config = serde_json::from_str(&call.context).unwrap_or_default();
                return Ok(Builder { name, program: probe[0], config, deadline });
            }
            Err(error) => message += &format!("\n{error}"),
        }
    }
    Err(Problem::new(message).help("install Docker with buildx, podman, buildah or kaniko").into())
}

impl Builder {
    pub fn build_and_push(
        &self,
        inputs: &Value,
        context: &Context,
        repository: &Repository,
        tag: &str,
    ) -> Result<()> {
        for (what, mut command) in self.steps(inputs, context, repository, tag)? {
            if let Some(config) = self.docker_config(repository) {
                command.arguments.splice(..0, words(&["sh", "-c", SIGNED_IN, "sh"]));
                command.input = config.to_string().into_bytes();
            }
            run(&format!("the {what} with {}", self.name), &command, Echo::All, self.deadline)?;
        }
        Ok(())
    }

    fn steps(
        &self,
        inputs: &Value,
        context: &Context,
        repository: &Repository,
        tag: &str,
    ) -> Result<Vec<(&'static str, Command)>> {
        let Context { directory, dockerfile, .. } = context;
        let platforms = inputs.get("/platforms").as_array().into_iter().flatten();
        let platforms = platforms.map(text).collect::<Vec<_>>().join(",");
        let (image, several) = (format!("{repository}:{tag}"), platforms.contains(','));
        let build = |head: &[&str], tail: &[&str]| {
            let mut build = command(words(&[&[self.program], head].concat()));
            add_inputs(&mut build, inputs);
            build.arguments.extend(words(tail));
            ("build", build)
        };
        let common = ["--file", dockerfile, "--platform", &platforms, directory];
        Ok(match self.name {
            "docker" => {
                let head = ["buildx", "build", "--push", "--progress=plain", "--tag", &image];
                vec![build(&head, &common)]
            }
            "kaniko" if several => {
                let problem = Problem::new("kaniko builds for one platform only");
                return Err(problem.at("platforms").into());
            }
            "kaniko" => {
                let mut head = vec!["--context", directory, "--dockerfile", dockerfile];
                head.extend(repository.is_on_loopback().then_some("--insecure"));
                vec![build(&head, &["--custom-platform", &platforms, "--destination", &image])]
            }
            _ => {
                // A list that a failed build left behind would be added to.
                let list = format!("{repository}:isoform-list-{}", crate::hex(&system::random(8)));
                let remote = format!("docker://{image}");
                let (mut head, mut push) = match several {
                    true => (
                        vec!["build", "--manifest", &list],
                        vec![self.program, "manifest", "push", "--all", "--rm"],
                    ),
                    false => (vec!["build", "--tag", &image], vec![self.program, "push"]),
                };
                // It would otherwise prefer a `.containerignore`, which the hash does not obey.
                head.extend(context.ignore_file.iter().flat_map(|file| ["--ignorefile", file]));
                push.extend(repository.is_on_loopback().then_some("--tls-verify=false"));
                push.extend([head[2], &remote]);
                vec![build(&head, &common), ("push", command(words(&push)))]
            }
        })
    }

    /// A `config.json` with the configured sign-in, if that is for this registry.
    fn docker_config(&self, repository: &Repository) -> Option<Json> {
        let field = |key: &str| self.config[key].as_str();
        registry_host(field("registry")?).ok().filter(|host| *host == repository.host)?;
        let password = field("password")?.trim_end_matches(['\r', '\n']);
        let auth = BASE64_STANDARD.encode(format!("{}:{password}", field("username")?));
        Some(json!({"auths": {repository.sign_in_key(): {"auth": auth}}}))
    }
}

/// Adds `target` and `args`, which all builders take alike.
fn add_inputs(build: &mut Command, inputs: &Value) {
    build.arguments.extend(inputs.str("/target").map(|target| format!("--target={target}")));
    for (name, value) in inputs.get("/args").as_object().into_iter().flatten() {
        // Other users of the machine can read arguments, but not variables.
        if inputs.has_secret(&path::pointer("/args", name)) {
            build.arguments.push(format!("--build-arg={name}"));
            build.environment.push((name.clone(), text(value)));
        } else {
            build.arguments.push(format!("--build-arg={name}={}", text(value)));
        }
    }
}
