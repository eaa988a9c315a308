//! Fitting threads and their memory to the machine.

use std::{io, thread};

use tokio::runtime::{Builder, Runtime};

/// As much as the main thread has, since expressions and values are walked recursively.
const STACK_BYTES: usize = 8 << 20;

/// musl's own allocator has one lock, at which the threads that compile a provider would queue.
#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// On one core a worker thread would only add two context switches to every provider call.
pub fn runtime() -> io::Result<Runtime> {
    let mut builder =
        if one_core() { Builder::new_current_thread() } else { Builder::new_multi_thread() };
    builder.enable_all().thread_stack_size(STACK_BYTES).build()
}

/// With a heap for each thread, what the compiler has freed is of no use to the run.
/// Call this before any thread starts: a heap that exists stays in use.
pub fn fit_heap() {
    #[cfg(target_env = "gnu")]
    if one_core() {
        #[expect(unsafe_code, reason = "glibc has no other way to set this in a running process")]
        // SAFETY: it takes two integers, and holds the allocator's lock while it sets the limit.
        unsafe {
            libc::mallopt(libc::M_ARENA_MAX, 1);
        }
    }
}

fn one_core() -> bool {
    thread::available_parallelism().is_ok_and(|cores| cores.get() == 1)
}
