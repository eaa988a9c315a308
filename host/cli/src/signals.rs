//! SIGINT and SIGTERM: the first stops the run in good order, the second ends the process.

use std::{io, process, thread};

use tokio::signal::unix::{SignalKind, signal};

use crate::context::Context;

/// Listens on a thread of its own, which neither a busy runtime nor a full pipe can hold up.
pub fn listen(context: &Context) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let _entered = runtime.enter();
    let (sigint, sigterm) = (SignalKind::interrupt(), SignalKind::terminate());
    let (mut interrupts, mut terminations) = (signal(sigint)?, signal(sigterm)?);
    let mut next = async move || {
        tokio::select! {
            _ = interrupts.recv() => sigint,
            _ = terminations.recv() => sigterm,
        }
    };
    let context = context.clone();
    thread::spawn(move || {
        runtime.block_on(async {
            next().await;
            context.stop("interrupted".into());
            thread::spawn(move || {
                context.ui.note("Stopping. Interrupt again to exit without waiting.");
            });
            process::exit(128 + next().await.as_raw_value())
        })
    });
    Ok(())
}
