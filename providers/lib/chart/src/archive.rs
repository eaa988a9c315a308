//! Unpacks a gzipped tar in memory, within Helm's limits.

use std::io::{self, Read};

use isoform_sprig::clean_path;

use crate::{Error, File};

const BLOCK: usize = 512;
const MAX_FILE: usize = 5 << 20;
const MAX_CHART: usize = 100 << 20;

/// How much has been unpacked, across a chart and all the archives inside it.
#[derive(Default)]
pub struct Budget(usize);

impl Budget {
    pub fn spend(&mut self, name: &str, size: usize) -> Result<(), Error> {
        if size > MAX_FILE {
            return Err(Error::Chart(format!(
                "the chart's file {name:?} is larger than the limit of {} MiB",
                MAX_FILE >> 20
            )));
        }
        self.0 += size + BLOCK;
        if self.0 > MAX_CHART {
            return Err(Error::Chart(format!(
                "the unpacked chart is larger than the limit of {} MiB",
                MAX_CHART >> 20
            )));
        }
        Ok(())
    }
}

fn corrupt(reason: impl std::fmt::Display) -> Error {
    Error::Chart(format!("the chart archive is corrupt: {reason}"))
}

fn text(field: &[u8]) -> String {
    String::from_utf8_lossy(field.split(|&b| b == 0).next().unwrap_or_default()).into()
}

fn octal(field: &[u8]) -> Option<usize> {
    usize::from_str_radix(&format!("0{}", text(field).trim()), 8).ok()
}

/// Returns the files, named from inside the archive's top directory.
pub fn unpack(bytes: &[u8], budget: &mut Budget) -> Result<Vec<File>, Error> {
    if !bytes.starts_with(b"\x1f\x8b") {
        return Err(Error::Chart("the chart is not a gzipped archive".into()));
    }
    let mut reader = flate2::bufread::GzDecoder::new(bytes);
    let (mut files, mut long_name) = (Vec::new(), None);
    loop {
        let mut header = [0; BLOCK];
        if reader.read(&mut header[..1]).map_err(corrupt)? == 1 {
            reader.read_exact(&mut header[1..]).map_err(corrupt)?;
        }
        if header == [0; BLOCK] {
            break;
        }
        let sum = header[..148]
            .iter()
            .chain(&[b' '; 8])
            .chain(&header[156..])
            .map(|&b| usize::from(b))
            .sum();
        if octal(&header[148..156]) != Some(sum) {
            return Err(corrupt("it is not a tar file"));
        }
        let prefix =
            if header[257..263] == *b"ustar\0" { text(&header[345..500]) } else { String::new() };
        let name = if prefix.is_empty() {
            text(&header[..100])
        } else {
            format!("{prefix}/{}", text(&header[..100]))
        };
        let name = long_name.take().unwrap_or(name);
        let size = octal(&header[124..136]).unwrap_or(usize::MAX);
        budget.spend(&name, size)?;
        let mut data = vec![0; size.next_multiple_of(BLOCK)];
        reader.read_exact(&mut data).map_err(corrupt)?;
        data.truncate(size);
        match header[156] {
            b'L' => long_name = Some(text(&data)),
            b'x' => {
                long_name = text(&data)
                    .lines()
                    .find_map(|line| Some(line.split_once(' ')?.1.strip_prefix("path=")?.into()))
            }
            b'5' | b'g' => {}
            _ if name.ends_with('/') => {}
            // Links are never followed: as in Helm, they read as empty files.
            _ => {
                let name = name.replace('\\', "/");
                let inner = name.split_once('/').map_or("", |(_, inner)| inner);
                if name.starts_with('/') || name.starts_with("../") {
                    return Err(outside(&name));
                }
                files.push(File::new(contained(inner).ok_or_else(|| outside(&name))?, data));
            }
        }
    }
    // The checksum is verified only at the end of the stream.
    io::copy(&mut reader.take(MAX_FILE as u64), &mut io::sink()).map_err(corrupt)?;
    Ok(files)
}

pub fn outside(name: &str) -> Error {
    Error::Chart(format!("the path {name:?} leads outside the chart's directory"))
}

/// Cleans a path, if it names something inside the chart.
pub fn contained(path: &str) -> Option<String> {
    let path = clean_path(path);
    let drive = matches!(path.as_bytes(), [_, b':', b'/', ..]);
    (!drive && !matches!(path.split('/').next(), Some("" | "." | ".."))).then_some(path)
}
