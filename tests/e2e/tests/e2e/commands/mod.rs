//! The command line itself. None of these tests needs a cluster.

mod config;
mod limits;
mod pipelines;
mod process;
mod settle;
mod stacks;
#[cfg(target_os = "linux")]
mod terminal;
mod usage;

use isoform_e2e::Project;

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
