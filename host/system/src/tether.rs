//! Ending a process group with this process, even after `kill -9`.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

/// Learns the group, and kills it once the pipe that told of it is closed.
const SCRIPT: &str = r#"read group || exit; read _; kill -s KILL -- "-$group""#;

/// A small shell that waits on a pipe from this process. The kernel closes the pipe however this
/// process ends, and the shell then kills the group. Linux's parent-death signal would reach only
/// the group's leader, not what a script has started.
///
/// Dropping it lets the group go.
pub struct Tether(Option<Child>);

impl Tether {
    /// Call this before starting the group, so that no time passes in which it is not held. On a
    /// machine with no shell, it holds nothing.
    pub fn start() -> Self {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT]).env_clear().current_dir("/");
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // Apart from our own group, which a CI runner kills as a whole.
        Self(shell.process_group(0).spawn().ok())
    }

    /// Holds the group that the process `leader` leads.
    pub fn hold(&mut self, leader: u32) {
        if let Some(pipe) = self.0.as_mut().and_then(|shell| shell.stdin.as_mut()) {
            let _ = pipe.write_all(format!("{leader}\n").as_bytes());
        }
    }
}

impl Drop for Tether {
    fn drop(&mut self) {
        if let Some(shell) = &mut self.0 {
            let _ = shell.kill();
            let _ = shell.wait();
        }
    }
}
