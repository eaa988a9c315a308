use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use isoform_runtime::{Runtime, Settings};
use serde_json::json;

use crate::support::{component, described, says};

async fn load(cache: Option<&Path>, bytes: Vec<u8>) -> Result<String, String> {
    let runtime = Runtime::new(Settings { cache: cache.map(Into::into), ..Settings::default() });
    let loaded = runtime.load("./acme.wasm", bytes).await;
    loaded.map(|provider| provider.description().name.clone()).map_err(|error| error.to_string())
}

#[tokio::test]
async fn what_is_no_provider_gets_a_clear_error() {
    let exporting = |version: &str, import: &str| {
        let export = format!(
            r#"(instance $i) (export "isoform:provider/lifecycle@{version}" (instance $i))"#
        );
        wat::parse_str(format!("(component {import} {export})")).unwrap()
    };
    let wasi_http = r#"(import "wasi:http/types@0.2.0" (instance (export "f" (func))))"#;
    for (bytes, expected) in [
        (b"#!/bin/sh".to_vec(), "is not a WebAssembly file"),
        (Vec::new(), "is not a WebAssembly file"),
        (wat::parse_str("(module)").unwrap(), "is a core WebAssembly module, not a component"),
        (wat::parse_str("(component)").unwrap(), "is a component but not a provider"),
        (
            exporting("0.2.0", ""),
            "built for version 0.2.0 of the provider interface, and this Isoform has 0.1.0",
        ),
        (exporting("0.1.0", ""), "does not fit the provider interface"),
        (exporting("0.1.0", wasi_http), "wasi:http/types"),
        (component(&json!({}))[..20_000].to_vec(), "cut short"),
    ] {
        says(load(None, bytes).await.unwrap_err(), &["`./acme.wasm`", expected]);
    }
}

#[tokio::test]
async fn a_description_is_checked() {
    let misleading = json!({"http": [{"url": "https://bank.example@other.example"}]});
    for (bytes, expected) in [
        (described("{"), "EOF"),
        (described(r#"{"name": "a\u001b", "version": "1"}"#), "its name must be"),
        (component(&json!({"sockets": true})), "unknown field `sockets`"),
        (component(&misleading), "is not a plain HTTP address"),
    ] {
        says(load(None, bytes).await.unwrap_err(), &["gave a wrong reply to `describe`", expected]);
    }
}

#[tokio::test]
async fn the_cache_is_used_rebuilt_when_damaged_and_optional() {
    let cache = tempfile::tempdir().unwrap();
    let load = async |cache: &Path| {
        assert_eq!(load(Some(cache), component(&json!({}))).await.unwrap(), "rogue")
    };
    load(cache.path()).await;
    let entry =
        fs::read_dir(cache.path().join("compiled")).unwrap().next().unwrap().unwrap().path();
    let (sound, inode) = (fs::read(&entry).unwrap(), entry.metadata().unwrap().ino());
    load(cache.path()).await;
    assert_eq!(entry.metadata().unwrap().ino(), inode, "it was compiled again");

    let mut flipped = sound.clone();
    flipped[sound.len() / 2] ^= 1;
    for damaged in [flipped, Vec::new()] {
        fs::write(&entry, damaged).unwrap();
        load(cache.path()).await;
        assert!(fs::read(&entry).unwrap() == sound);
    }
    fs::set_permissions(&entry, fs::Permissions::from_mode(0o666)).unwrap();
    load(cache.path()).await;
    let mode = entry.metadata().unwrap().mode() & 0o777;
    assert_eq!(mode, 0o600, "a file that anyone could write was trusted");
    load(&entry.join("not-a-directory")).await;
}
