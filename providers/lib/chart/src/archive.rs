//! Unpacks a gzipped tar in memory, within Helm's limits.

use std::io::{self, Read};

use flate2::bufread::GzDecoder;
use isoform_sprig::clean_path;
use tar::EntryType;

use crate::File;

const HEADER: u64 = 512;
const MAX_FILE: u64 = 5 << 20;
const MAX_CHART: u64 = 100 << 20;

/// How much has been unpacked, across a chart and all the archives inside it.
#[derive(Default)]
pub struct Budget(u64);

impl Budget {
    pub fn spend(&mut self, name: &str, size: u64) -> Result<(), String> {
        if size > MAX_FILE {
            return Err(format!("the chart's file {name:?} is larger than the limit of 5 MiB"));
        }
        self.0 += size + HEADER;
        if self.0 > MAX_CHART {
            return Err("the unpacked chart is larger than the limit of 100 MiB".into());
        }
        Ok(())
    }
}

fn corrupt(reason: io::Error) -> String {
    // The `tar` crate's own messages quote the bytes of the header.
    match reason.kind() {
        io::ErrorKind::Other => "the chart archive is corrupt: it is not a tar file".into(),
        _ => format!("the chart archive is corrupt: {reason}"),
    }
}

/// Returns the files, named from inside the archive's top directory.
pub fn unpack(bytes: &[u8], budget: &mut Budget) -> Result<Vec<File>, String> {
    if !bytes.starts_with(b"\x1f\x8b") {
        return Err("the chart is not a gzipped archive".into());
    }
    // The `tar` crate reads a long name whole, however long it is.
    let mut archive = tar::Archive::new(GzDecoder::new(bytes).take(MAX_CHART + MAX_FILE));
    let (mut files, mut end) = (Vec::new(), 0);
    for entry in archive.entries().map_err(corrupt)? {
        let mut entry = entry.map_err(corrupt)?;
        let name = String::from_utf8_lossy(&entry.path_bytes()).replace('\\', "/");
        let extra_headers = entry.raw_header_position().saturating_sub(end);
        if extra_headers > 0 {
            budget.spend(&format!("{name:.100}"), extra_headers)?;
        }
        budget.spend(&name, entry.size())?;
        end = entry.raw_file_position() + entry.size().next_multiple_of(HEADER);
        let kind = entry.header().entry_type();
        if matches!(kind, EntryType::Directory | EntryType::XGlobalHeader) || name.ends_with('/') {
            continue;
        }
        // Links are never followed: as in Helm, they read as empty files.
        let mut data = Vec::with_capacity(entry.size() as usize);
        entry.read_to_end(&mut data).map_err(corrupt)?;
        let inner = name.split_once('/').filter(|(top, _)| !matches!(*top, "" | ".."));
        files.push(File::new(contained(inner.map_or("", |(_, inner)| inner), &name)?, data));
    }
    // The checksum is verified only at the end of the stream.
    io::copy(&mut archive.into_inner().take(MAX_FILE), &mut io::sink()).map_err(corrupt)?;
    Ok(files)
}

/// Cleans a path, which must name something inside the chart. An error calls it `shown`.
pub fn contained(path: &str, shown: &str) -> Result<String, String> {
    let path = clean_path(path);
    let has_drive = matches!(path.as_bytes(), [_, b':', b'/', ..]);
    if has_drive || matches!(path.split('/').next(), Some("" | "." | "..")) {
        return Err(format!("the path {shown:?} leads outside the chart's directory"));
    }
    Ok(path)
}
