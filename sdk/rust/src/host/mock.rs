//! Stands in for the host in native tests.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use crate::bindings::isoform::provider::report::Level;
use crate::bindings::isoform::provider::types::{DoorError, DoorErrorKind};
use crate::bindings::isoform::provider::{cluster, exec, files, http};
use crate::error::DoorResult;

/// A whole HTTP response.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    /// The status code.
    pub status: u16,
    /// Names in lower case.
    pub headers: Vec<(String, String)>,
    /// The body.
    pub body: Vec<u8>,
}

fn denied<T>(method: &str) -> DoorResult<T> {
    let message = format!("the mock host does not implement `{method}`");
    Err(DoorError { kind: DoorErrorKind::Denied, message })
}

/// The capabilities, of which those that a test does not implement refuse. The clock is
/// simulated: only `sleep` moves it.
#[allow(missing_docs, unused_variables, reason = "each method is the import of that name")]
pub trait Host {
    fn log(&self, level: Level, message: &str) {}
    fn progress(&self, message: &str) {}
    fn random(&self, length: u32) -> Vec<u8> {
        use std::hash::{BuildHasher, RandomState};
        (0..length).map(|index| RandomState::new().hash_one(index) as u8).collect()
    }
    fn http(&self, request: &http::Request) -> DoorResult<Reply> {
        denied("http")
    }
    fn cluster_info(&self) -> DoorResult<String> {
        denied("cluster_info")
    }
    fn cluster_send(&self, request: &cluster::Request) -> DoorResult<cluster::Response> {
        denied("cluster_send")
    }
    fn discover(&self, api_version: &str, kind: &str, fresh: bool) -> DoorResult<Option<String>> {
        denied("discover")
    }
    fn watch(&self, collection: &str, name: &str, seen: &str) -> DoorResult<cluster::Change> {
        denied("watch")
    }
    fn read(&self, path: &str) -> DoorResult<Vec<u8>> {
        denied("read")
    }
    fn stat(&self, path: &str) -> DoorResult<files::Entry> {
        denied("stat")
    }
    fn entries(&self, directory: &str) -> DoorResult<Vec<files::Entry>> {
        denied("entries")
    }
    fn glob(&self, pattern: &str) -> DoorResult<Vec<String>> {
        denied("glob")
    }
    fn digest(&self, paths: &[String]) -> DoorResult<Vec<String>> {
        denied("digest")
    }
    fn write(&self, path: &str, content: &[u8], mode: u32) -> DoorResult<()> {
        denied("write")
    }
    fn remove(&self, path: &str) -> DoorResult<()> {
        denied("remove")
    }
    fn cache_get(&self, key: &str) -> DoorResult<Option<Vec<u8>>> {
        Ok(None)
    }
    fn cache_put(&self, key: &str, content: &[u8]) -> DoorResult<()> {
        Ok(())
    }
    /// All that the process will do, in order.
    fn spawn(&self, command: &exec::Command) -> DoorResult<Vec<exec::Event>> {
        denied("spawn")
    }
}

struct Closed;

impl Host for Closed {}

thread_local! {
    static HOST: RefCell<Rc<dyn Host>> = RefCell::new(Rc::new(Closed));
    static CLOCK: Cell<u64> = const { Cell::new(1_800_000_000_000) };
}

/// Makes `host` this thread's host, and returns it for the test to look into.
pub fn install<H: Host + 'static>(host: H) -> Rc<H> {
    let host = Rc::new(host);
    HOST.set(host.clone());
    host
}

/// The simulated time, in milliseconds since the epoch.
pub fn now() -> u64 {
    CLOCK.get()
}

/// Moves the simulated time on.
pub fn sleep(milliseconds: u32) {
    CLOCK.set(CLOCK.get() + u64::from(milliseconds));
}

fn host() -> Rc<dyn Host> {
    HOST.with_borrow(Rc::clone)
}

/// The generated imports' signatures, served by the thread's host.
#[allow(missing_docs, reason = "documented in the WIT")]
pub(super) mod imports {
    macro_rules! forward {
        ($($name:ident => $method:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
            pub fn $name($($argument: $type),*) -> $result {
                crate::host::mock::host().$method($($argument),*)
            }
        )*};
    }

    pub mod report {
        forward! {
            log => log(level: crate::host::mock::Level, message: &str) -> ();
            progress => progress(message: &str) -> ();
        }
    }

    pub mod system {
        pub use crate::host::mock::{now, sleep};

        forward! { random => random(length: u32) -> Vec<u8>; }
    }

    pub mod http {
        use crate::host::mock::{Cell, DoorResult, Reply, host, http::Request};

        pub struct Response(Reply, Cell<usize>);

        impl Response {
            pub fn status(&self) -> u16 {
                self.0.status
            }

            pub fn headers(&self) -> Vec<(String, String)> {
                self.0.headers.clone()
            }

            pub fn read(&self, most: u32) -> DoorResult<Vec<u8>> {
                let end = self.0.body.len().min(self.1.get() + most as usize);
                Ok(self.0.body[self.1.replace(end)..end].to_vec())
            }
        }

        pub fn send(request: &Request) -> DoorResult<Response> {
            Ok(Response(host().http(request)?, Cell::new(0)))
        }
    }

    pub mod cluster {
        use crate::host::mock::cluster::{Change, Request, Response};
        use crate::host::mock::{DoorResult, host, sleep};

        forward! {
            info => cluster_info() -> DoorResult<String>;
            send => cluster_send(request: &Request) -> DoorResult<Response>;
            discover => discover(version: &str, kind: &str, fresh: bool)
                -> DoorResult<Option<String>>;
        }

        pub fn watch(collection: &str, name: &str, seen: &str, wait: u32) -> DoorResult<Change> {
            let change = host().watch(collection, name, seen)?;
            if change == Change::Quiet {
                sleep(wait);
            }
            Ok(change)
        }
    }

    pub mod files {
        use crate::host::mock::{DoorResult, files::Entry};

        forward! {
            read => read(path: &str) -> DoorResult<Vec<u8>>;
            stat => stat(path: &str) -> DoorResult<Entry>;
            entries => entries(directory: &str) -> DoorResult<Vec<Entry>>;
            glob => glob(pattern: &str) -> DoorResult<Vec<String>>;
            digest => digest(paths: &[String]) -> DoorResult<Vec<String>>;
            write => write(path: &str, content: &[u8], mode: u32) -> DoorResult<()>;
            remove => remove(path: &str) -> DoorResult<()>;
        }
    }

    pub mod cache {
        use crate::host::mock::DoorResult;

        forward! {
            get => cache_get(key: &str) -> DoorResult<Option<Vec<u8>>>;
            put => cache_put(key: &str, content: &[u8]) -> DoorResult<()>;
        }
    }

    pub mod exec {
        use crate::host::mock::exec::{Command, Event};
        use crate::host::mock::{DoorResult, RefCell, host, sleep};

        pub struct Process(RefCell<std::vec::IntoIter<Event>>);

        impl Process {
            pub fn next(&self, milliseconds: u32) -> DoorResult<Event> {
                let event = self.0.borrow_mut().next().unwrap_or(Event::Quiet);
                if event == Event::Quiet {
                    sleep(milliseconds);
                }
                Ok(event)
            }
        }

        pub fn spawn(command: &Command) -> DoorResult<Process> {
            Ok(Process(RefCell::new(host().spawn(command)?.into_iter())))
        }
    }
}
