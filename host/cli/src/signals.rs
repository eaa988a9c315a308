//! SIGINT, SIGTERM and SIGHUP: the first stops the run in good order, the second ends the process.

use std::sync::mpsc;
use std::time::Duration;
use std::{io, process, thread};

use isoform_project::Interrupt;
use tokio::signal::unix::{SignalKind, signal};

use crate::ui::Ui;

/// Listens on a thread of its own, which neither a busy runtime nor a full pipe can hold up.
pub fn listen(interrupt: Interrupt, ui: Ui) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let _entered = runtime.enter();
    let (sigint, sigterm) = (SignalKind::interrupt(), SignalKind::terminate());
    let (mut interrupts, mut terminations) = (signal(sigint)?, signal(sigterm)?);
    let mut hangups = hears_hangups().then(|| signal(SignalKind::hangup())).transpose()?;
    let mut next = async move || {
        tokio::select! {
            _ = interrupts.recv() => sigint,
            _ = terminations.recv() => sigterm,
        }
    };
    thread::spawn(move || {
        runtime.block_on(async {
            // A hangup counts only as the first signal: the kernel and the shell each send one.
            tokio::select! {
                _ = next() => {}
                Some(()) = async { hangups.as_mut()?.recv().await } => {}
            }
            // The notice should come before what it explains, but a full pipe may hold it up.
            let (shown, notice) = mpsc::channel();
            thread::spawn(move || {
                ui.interrupted();
                shown.send(())
            });
            let _ = notice.recv_timeout(Duration::from_millis(50));
            interrupt.stop("interrupted");
            process::exit(128 + next().await.as_raw_value())
        })
    });
    Ok(())
}

/// False under `nohup`, whose user wants the run to outlast the terminal.
#[expect(unsafe_code, reason = "no safe interface reads a signal's disposition")]
fn hears_hangups() -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &raw mut action);
        action.sa_sigaction != libc::SIG_IGN
    }
}
