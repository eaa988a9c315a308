//! Installing from a project's own releases, checked against the checksums that it publishes.

use std::env::consts::{ARCH, OS};
use std::fs::{self, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use flate2::read::GzDecoder;
use sha2::{Digest, Sha256};
use ureq::Agent;
use ureq::tls::Certificate;

use crate::pki;

const MAX_SIZE: u64 = 512 << 20;

/// Where a program is published. `{os}`, `{arch}` and `{program}` are filled in.
pub(super) struct Release<Text = &'static str> {
    /// The program itself, or a `.tar.gz` that holds it.
    pub url: Text,
    /// A file with one SHA-256 digest, or the output of `sha256sum`. `{url}` is filled in.
    pub checksums: Text,
}

impl<Text: AsRef<str>> Release<Text> {
    /// Downloads `program` to `destination`, which appears only when it is whole and checked.
    pub(super) fn install(&self, program: &str, destination: &Path) -> Result<()> {
        let url = (self.url.as_ref())
            .replace("{os}", if OS == "macos" { "darwin" } else { OS })
            .replace("{arch}", &ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64"))
            .replace("{program}", program);
        let file_name = url.rsplit('/').next().unwrap_or_default();

        let agent = agent();
        let checksums = download(&agent, &self.checksums.as_ref().replace("{url}", &url))?;
        let checksums = String::from_utf8_lossy(&checksums);
        let expected = checksum_of(file_name, &checksums)
            .with_context(|| format!("no checksum is published for {url}"))?;
        let bytes = download(&agent, &url)?;
        let found = hex::encode(Sha256::digest(&bytes));
        ensure!(found == expected, "{url} has the checksum {found}, but {expected} is published");

        let dir = destination.parent().context("the destination has no directory")?;
        fs::create_dir_all(dir)?;
        let mut file = tempfile::NamedTempFile::new_in(dir)?;
        if url.ends_with(".tar.gz") {
            extract(&bytes, program, &mut file)?;
        } else {
            io::copy(&mut bytes.as_slice(), &mut file)?;
        }
        file.as_file().set_permissions(Permissions::from_mode(0o755))?;
        file.persist(destination)?;
        Ok(())
    }
}

/// Trusts the system's authorities, as a proxy or a company's own mirror needs.
fn agent() -> Agent {
    let system = rustls_native_certs::load_native_certs().certs;
    let roots: Vec<_> = system.iter().map(|der| Certificate::from_der(der).to_owned()).collect();
    Agent::config_builder()
        .tls_config(pki::trusting(&roots))
        .timeout_connect(Some(Duration::from_secs(30)))
        .timeout_global(Some(Duration::from_secs(1800)))
        .build()
        .new_agent()
}

fn download(agent: &Agent, url: &str) -> Result<Vec<u8>> {
    let body = agent.get(url).call().map(|reply| reply.into_body());
    body.and_then(|body| body.into_with_config().limit(MAX_SIZE).read_to_vec())
        .with_context(|| format!("downloading {url}"))
}

fn checksum_of<'a>(file_name: &str, checksums: &'a str) -> Option<&'a str> {
    checksums.lines().find_map(|line| {
        let mut words = line.split_whitespace();
        let digest = words.next()?;
        words.next().is_none_or(|name| name.trim_start_matches('*') == file_name).then_some(digest)
    })
}

fn extract(archive: impl AsRef<[u8]>, program: &str, to: &mut impl io::Write) -> Result<()> {
    for entry in tar::Archive::new(GzDecoder::new(archive.as_ref())).entries()? {
        let entry = entry?;
        if entry.header().entry_type().is_file() && entry.path()?.ends_with(program) {
            io::copy(&mut entry.take(MAX_SIZE), to)?;
            return Ok(());
        }
    }
    bail!("the archive does not hold {program}")
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;
    use std::process::Command;
    use std::thread;

    use flate2::{Compression, write::GzEncoder};

    use super::*;

    const SCRIPT: &[u8] = b"#!/bin/sh\necho installed\n";

    /// Serves `files` on loopback, installs `tool` from there, and returns what it prints.
    fn install(url: &str, checksums: &str, files: Vec<(&'static str, Vec<u8>)>) -> Result<String> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let base = format!("http://{}", listener.local_addr()?);
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let path = head[0].split(' ').nth(1).unwrap();
                let (status, body) = match files.iter().find(|(name, _)| *name == path) {
                    Some((_, body)) => (200, body.as_slice()),
                    None => (404, &[][..]),
                };
                let length = body.len();
                let head = format!("HTTP/1.1 {status} X\r\ncontent-length: {length}\r\n");
                stream
                    .write_all(&[head.as_bytes(), b"connection: close\r\n\r\n", body].concat())
                    .unwrap();
            }
        });

        let dir = tempfile::tempdir()?;
        let path = dir.path().join("bin/tool");
        let release =
            Release { url: format!("{base}{url}"), checksums: checksums.replace("{base}", &base) };
        let result = release.install("tool", &path);
        assert_eq!(path.exists(), result.is_ok());
        result?;
        assert_eq!(fs::metadata(&path)?.permissions().mode() & 0o777, 0o755);
        Ok(String::from_utf8(Command::new("sh").arg(&path).output()?.stdout)?)
    }

    fn digest(bytes: &[u8]) -> String {
        hex::encode(Sha256::digest(bytes))
    }

    fn archive(names: &[&str]) -> Vec<u8> {
        let mut builder = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
        for name in names {
            let content = if name.ends_with("/tool") { SCRIPT } else { b"echo another" };
            let mut header = tar::Header::new_gnu();
            header.set_size(content.len() as u64);
            builder.append_data(&mut header, name, content).unwrap();
        }
        builder.into_inner().unwrap().finish().unwrap()
    }

    #[test]
    fn installs_a_bare_program() {
        let files = vec![("/tool", SCRIPT.to_vec()), ("/tool.sha256", digest(SCRIPT).into())];
        assert_eq!(install("/{program}", "{url}.sha256", files).unwrap(), "installed\n");
    }

    #[test]
    fn installs_from_an_archive_listed_among_others() {
        let bytes = archive(&["v1/other-tool", "v1/tool"]);
        let sums = format!("{}  other.tar.gz\n{}  v1.tar.gz\n", digest(b""), digest(&bytes));
        let files = vec![("/v1.tar.gz", bytes), ("/SUMS", sums.into())];
        assert_eq!(install("/v1.tar.gz", "{base}/SUMS", files).unwrap(), "installed\n");
    }

    #[test]
    fn refuses_what_it_cannot_verify() {
        for (sums, expected) in [
            (Some(digest(b"something else")), "has the checksum"),
            (Some(format!("{}  another\n", digest(SCRIPT))), "no checksum"),
            (None, "404"),
        ] {
            let mut files = vec![("/tool", SCRIPT.to_vec())];
            files.extend(sums.map(|sums| ("/tool.sha256", sums.into())));
            let error = format!("{:#}", install("/tool", "{url}.sha256", files).unwrap_err());
            assert!(error.contains(expected), "{error}");
        }
    }

    #[test]
    fn refuses_an_archive_without_the_program() {
        let bytes = archive(&["v1/other-tool"]);
        let files = vec![("/SUMS", digest(&bytes).into()), ("/v1.tar.gz", bytes)];
        let error = install("/v1.tar.gz", "{base}/SUMS", files).unwrap_err();
        assert_eq!(error.to_string(), "the archive does not hold tool");
    }
}
