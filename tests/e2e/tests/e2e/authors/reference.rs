//! `docs/reference` is what `provider docs` prints for each bundled provider.

use std::env;

use super::*;

const NOTICE: &str =
    "<!-- Made by `isoform provider docs`: change the provider's schemas, not this page. -->";

#[test]
fn each_bundled_providers_reference_is_current() {
    let entries = fs::read_dir(checkout().join("providers")).unwrap().map(Result::unwrap);
    let crates = entries.filter(|entry| entry.path().join("Cargo.toml").exists());
    let names = crates.map(|entry| entry.file_name().into_string().unwrap());
    let (project, mut stale) = (Project::new(), Vec::new());
    // The provider `isoform` is part of the host.
    for name in names.chain(["isoform".into()]) {
        let printed = project.command(&["provider", "docs", &name]).quiet().run().succeeds().stdout;
        let (page, path) = (format!("{NOTICE}\n\n{printed}"), format!("docs/reference/{name}.md"));
        if env::var_os("ISOFORM_UPDATE_DOCS").is_some() {
            fs::write(checkout().join(&path), &page).unwrap();
        }
        if fs::read_to_string(checkout().join(&path)).unwrap_or_default() != page {
            stale.push(path);
        }
    }
    let remedy = "ISOFORM_UPDATE_DOCS=1 cargo xtask test reference";
    assert!(stale.is_empty(), "{stale:?} are stale; run `{remedy}`");
}
