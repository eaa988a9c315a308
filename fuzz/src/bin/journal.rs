//! The entries of a journal that a crash left behind. A line that starts with `[` gets its number
//! and checksum, which the fuzzer would never find; any other is stored as it is.
#![no_main]

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use isoform_model::state::Change;
use isoform_state::{Backend, Environment, Keyring, Location, LockRequest, NoCluster, Stack};
use tempfile::TempDir;
use tokio::runtime::{Builder, Runtime};

struct Crashed {
    _home: TempDir,
    runtime: Runtime,
    stack: Stack,
    journal: PathBuf,
    /// The title, the header and entry 1.
    start: Vec<u8>,
}

static CRASHED: LazyLock<Crashed> = LazyLock::new(|| {
    let home = TempDir::new().unwrap();
    let (project_dir, config_dir) = (home.path().join("project"), Some(home.path().join("config")));
    fs::create_dir(&project_dir).unwrap();
    let environment = Environment { project_dir, config_dir, ..Environment::default() };
    let location = Location::parse(None, &environment.project_dir).unwrap();
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    let stack = runtime.block_on(async {
        let keyring = Keyring::new(&environment, &location);
        let backend = Backend::open(&location, &environment, keyring, &NoCluster).await.unwrap();
        let stack = backend.stack("fuzz", "dev");
        let (session, _) = stack.begin(&LockRequest::new("up")).await.unwrap();
        session.journal().append(vec![Change::SetOutputs(<_>::default())]).await.unwrap();
        stack
    });
    let mut journals =
        fs::read_dir(environment.project_dir.join(".isoform/fuzz/dev/journal")).unwrap();
    let journal = journals.next().unwrap().unwrap().path();
    Crashed { _home: home, runtime, stack, start: fs::read(&journal).unwrap(), journal }
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Crashed { runtime, stack, journal, start, .. } = &*CRASHED;
    let mut bytes = start.clone();
    for (number, line) in (2..).zip(input.split_inclusive(|byte| *byte == b'\n')) {
        if line.starts_with(b"[") {
            let body = [format!("{number} ").as_bytes(), line.trim_ascii_end()].concat();
            bytes.extend(format!("{:08x} ", crc32fast::hash(&body)).bytes().chain(body));
            bytes.push(b'\n');
        } else {
            bytes.extend(line);
        }
    }
    let read = |bytes: &[u8]| {
        fs::write(journal, bytes).unwrap();
        runtime.block_on(stack.read())
    };
    if let Ok(whole) = read(&bytes) {
        // A sound journal can be torn anywhere, and loses only its end.
        let cut = crc32fast::hash(input) as usize % bytes.len();
        assert!(read(&bytes[..cut]).unwrap().serial <= whole.serial);
    }
});
