//! The sizes of the binary and of the providers in it.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::shell::{self, command};

pub const BUNDLED: [&str; 7] =
    ["kubernetes", "helm", "digitalocean", "cloudflare", "oci", "local", "terraform"];

pub fn print(isoform: &Path) -> Result<()> {
    let compressed = command("gzip").args(["-9", "--stdout"]).arg(isoform).output()?;
    ensure!(compressed.status.success(), "gzip ended with {}", compressed.status);
    println!("| File | Size |\n|---|--:|");
    println!("| `isoform` | {:.1} MB |", fs::metadata(isoform)?.len() as f64 / 1e6);
    println!("| `isoform`, after `gzip -9` | {:.1} MB |", compressed.stdout.len() as f64 / 1e6);
    for name in BUNDLED {
        let events = shell::read(command(isoform).args(["provider", "inspect", name, "--json"]))?;
        let size = events
            .lines()
            .find_map(|event| serde_json::from_str::<Value>(event).ok()?["size"].as_u64())
            .with_context(|| format!("`provider inspect {name}` gave no size"))?;
        println!("| {name} | {} KB |", size.div_ceil(1000));
    }
    println!();
    Ok(())
}
