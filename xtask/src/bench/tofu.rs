//! OpenTofu as a peer.

use anyhow::{Context, Result};
use isoform_test_cluster::tools;
use serde_json::{Value, json};

use super::measure::{Bench, Runner};

/// A configuration with one of HashiCorp's providers.
pub fn configuration(provider: &str, settings: &Value, resources: &Value) -> Value {
    let source = format!("registry.terraform.io/hashicorp/{provider}");
    json!({
        "terraform": {"required_providers": {provider: {"source": source}}},
        "provider": {provider: settings},
        "resource": resources,
    })
}

/// Measures `init` from local plugins, `apply`, and a `plan` that finds no change.
pub fn deploy(bench: &mut Bench, runner: &Runner, configuration: &Value) -> Result<()> {
    runner.write("main.tf.json", &configuration.to_string())?;
    let tofu = tools::TOFU_WITH_PROVIDERS.ensure()?.canonicalize()?;
    let plugins = tofu.ancestors().nth(2).context("tofu is in no prefix")?.join("plugins");
    let plugins = format!("-plugin-dir={}", plugins.display());
    bench.measure("`tofu init`", runner, &tofu, &["init", &plugins])?;
    bench.measure("`tofu apply`", runner, &tofu, &["apply", "-auto-approve"])?;
    bench.measure("`tofu plan`", runner, &tofu, &["plan", "-detailed-exitcode"])
}
