//! What a distant backend costs. It prints figures, and asserts none.

use std::time::{Duration, Instant};

use isoform_e2e::cluster::minio::Fault;

use super::{Backend, Site};

#[test]
#[ignore = "a benchmark: run it alone, with --release"]
fn up_with_local_and_with_distant_state() {
    // The first run only fills the cache of compiled providers.
    for (backend, count) in
        [(Backend::Local, 1), (Backend::Local, 1000), (Backend::S3, 100), (Backend::S3, 1000)]
    {
        let site = Site::new(backend);
        site.s3.set(Fault::Slow(Duration::from_millis(50)));
        let names: Vec<_> = (0..count).map(|number| format!("m{number}")).collect();
        site.declare(&names.iter().map(|name| (name.as_str(), "")).collect::<Vec<_>>());
        let started = Instant::now();
        site.project.command(&["up", "--yes", "--parallel", "64"]).quiet().run().succeeds();
        let (time, writes, bytes) = (started.elapsed(), site.s3.writes(), site.s3.bytes_written());
        println!(
            "{backend:?}, {count} objects: {time:.1?}, {bytes} bytes in {writes} writes to S3"
        );
    }
}
