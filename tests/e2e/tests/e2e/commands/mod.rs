//! The command line itself. None of these tests needs a cluster.

mod config;
mod hints;
mod limits;
mod older;
mod pipelines;
mod process;
mod promotion;
mod remembered;
mod settle;
mod stacks;
#[cfg(target_os = "linux")]
mod terminal;
mod usage;

use crate::fixtures::*;

/// Runs `command` with a terminal for its input and output, which util-linux's `script` provides.
pub fn on_a_terminal(project: &Project, command: &str) -> Invocation {
    // Under a shell, since `script` waits for every child that it has, inherited ones too.
    let line = "script -qec \"$0\" /dev/null; exit $?";
    project.program("/bin/sh", &["-c", line, command]).env("ISOFORM", binary())
}

/// A project that writes its remembered `tag` to STACK.txt. The tag `bad` fails after that.
fn release_project() -> Project {
    let project = Project::new();
    project.stack(
        "
        name: shop
        config:
          tag: {type: string, default: v0, remember: true}
          replicas: {type: integer, default: 2}
          token: {type: string, secret: true, default: null}
        resources:
          release:
            type: local:File
            properties: {path: '${stack.name}.txt', content: '${config.tag}'}
          check:
            type: local:Command
            properties: {create: [test, '${config.tag}', '!=', bad], triggers: '${config.replicas}'}
            options: {dependsOn: [release]}
        ",
    );
    project
}

/// A project whose stack has settings and outputs, and no resource.
fn settings_project() -> Project {
    let project = Project::new();
    project.stack(
        "
        name: shop
        config:
          replicas: {type: integer, default: 2}
          token: {type: string, secret: true, default: ''}
        outputs:
          replicas: ${config.replicas}
          token: ${config.token}
          stack: ${stack.name}
        ",
    );
    project
}
