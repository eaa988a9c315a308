//! Building and pushing with whichever builder is there.

use isoform_process::{Deadline, Echo, command, hex, run, text};
use isoform_sdk::host::exec::Command;
use isoform_sdk::host::system;
use isoform_sdk::{Call, Error, Problem, Result, Value, path};

use crate::context::Context;
use crate::reference::Repository;
use crate::scratch::{Scratch, docker_config};

/// The buildx drivers that build elsewhere, with no Docker daemon.
const DAEMONLESS_DRIVERS: [&str; 3] = ["remote", "kubernetes", "cloud"];

/// The name of a builder's program.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Builder(&'static str);

impl Builder {
    pub const DOCKER: Self = Self("docker");
    /// In order of preference.
    const ALL: [Self; 3] = [Self::DOCKER, Self("podman"), Self("buildah")];

    /// The one that the inputs name.
    pub fn named(inputs: &Value) -> Result<Option<Self>> {
        let wanted = inputs.str("/builder");
        if wanted == Some("kaniko") {
            let cause = "kaniko cannot be run from here: it unpacks the image over `/`, and wipes \
                         the file system between stages";
            let help = "without a Docker daemon, use buildah, or BuildKit through \
                        `docker buildx create --driver remote`";
            return Err(Problem::new(cause).at("builder").help(help).into());
        }
        Ok(Self::ALL.into_iter().find(|builder| wanted == Some(builder.0)))
    }

    /// The one that the inputs name, or else the first that works.
    pub fn choose(inputs: &Value, deadline: Deadline) -> Result<Self> {
        let named = Self::named(inputs)?;
        let mut message = "the image must be built, but no builder was found".to_owned();
        for builder in Self::ALL.into_iter().filter(|own| named.is_none_or(|named| named == *own)) {
            match builder.probe(deadline) {
                Ok(()) => return Ok(builder),
                Err(error) => message += &format!("\n{error}"),
            }
        }
        Err(Problem::new(message).help("install Docker with buildx, podman or buildah").into())
    }

    /// Fails unless the daemon or the storage behind the program works too.
    fn probe(self, deadline: Deadline) -> Result<()> {
        let ask = |arguments: &[&str]| {
            run(&format!("`{}`", arguments.join(" ")), &command(arguments), Echo::Nothing, deadline)
        };
        if self == Self::DOCKER {
            // It succeeds even if the builder is out of reach, and says so in its report.
            let report = ask(&["docker", "buildx", "inspect"])?.bytes;
            let report = String::from_utf8_lossy(&report);
            let field =
                |name| report.lines().find_map(|line| Some(line.strip_prefix(name)?.trim()));
            if let Some(error) = field("Error:") {
                return Err(Error::new(format!("`docker buildx inspect` says: {error}")));
            }
            if field("Driver:").is_some_and(|driver| DAEMONLESS_DRIVERS.contains(&driver)) {
                return Ok(());
            }
        }
        ask(&[self.0, "info"]).map(drop)
    }

    pub fn build_and_push(
        self,
        call: &Call,
        inputs: &Value,
        context: &Context,
        tag: &str,
        deadline: Deadline,
    ) -> Result<()> {
        let (program, repository) = (self.0, Repository::of(inputs)?);
        let scratch = Scratch { docker_config: docker_config(call, &repository, deadline)? };
        let step = |what: &str, command: Command| {
            run(&format!("the {what} with {program}"), &command, Echo::All, deadline).map(drop)
        };
        let platforms = inputs.get("/platforms").as_array().into_iter().flatten();
        let platforms = platforms.map(text).collect::<Vec<_>>().join(",");
        let build = |arguments: &[&str]| {
            let mut build = command(&[&[program], arguments, &["--platform", &platforms]].concat());
            add_inputs(&mut build, inputs);
            step("build", scratch.build(build, context, self == Self::DOCKER))
        };
        let image = format!("{repository}:{tag}");
        if self == Self::DOCKER {
            return build(&["buildx", "build", "--push", "--progress=plain", "--tag", &image]);
        }
        // A list that a failed build left behind would be added to.
        let list = format!("{repository}:isoform-list-{}", hex(&system::random(8)));
        let push_list: &[&str] = &["manifest", "push", "--all", "--rm", "--format=v2s2"];
        let (flag, local, push) = match platforms.contains(',') {
            true => ("--manifest", &*list, push_list),
            false => ("--tag", &*image, &["push"][..]),
        };
        // The default format has no place for `SHELL`, `HEALTHCHECK` and `ONBUILD`, and drops them.
        build(&["build", "--format", "docker", flag, local])?;
        let remote = format!("docker://{image}");
        let mut push = [&[program], push].concat();
        push.extend(repository.is_on_loopback().then_some("--tls-verify=false"));
        push.extend([local, &remote]);
        step("push", scratch.signed_in(command(&push)))
    }
}

/// Adds `target`, `args` and `secrets`, which all builders take alike. Other users of the machine
/// can read a command's arguments, but not its variables.
fn add_inputs(build: &mut Command, inputs: &Value) {
    let entries = |pointer| inputs.get(pointer).as_object().into_iter().flatten();
    build.arguments.extend(inputs.str("/target").map(|target| format!("--target={target}")));
    for (name, value) in entries("/args") {
        if inputs.has_secret(&path::pointer("/args", name)) {
            build.arguments.push(format!("--build-arg={name}"));
            build.environment.push((name.clone(), text(value)));
        } else {
            build.arguments.push(format!("--build-arg={name}={}", text(value)));
        }
    }
    for (number, (id, value)) in entries("/secrets").enumerate() {
        let variable = format!("ISOFORM_BUILD_SECRET_{number}");
        build.arguments.push(format!("--secret=id={id},env={variable}"));
        build.environment.push((variable, text(value)));
    }
}
