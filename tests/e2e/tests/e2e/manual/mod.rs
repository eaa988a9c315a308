//! The README, the pages under `docs/` and the examples are true of the binary.

mod links;
mod stack_files;

use std::fs;
use std::path::{Path, PathBuf};

use isoform_e2e::checkout;

struct Page {
    path: PathBuf,
    /// The lines outside code blocks.
    prose: Vec<String>,
    /// The language and the text of each code block.
    blocks: Vec<(String, String)>,
}

impl Page {
    fn read(path: &Path) -> Self {
        let mut page = Self { path: path.into(), prose: Vec::new(), blocks: Vec::new() };
        let text = fs::read_to_string(path).unwrap();
        let mut lines = text.lines();
        while let Some(line) = lines.next() {
            let Some(language) = line.trim_start().strip_prefix("```") else {
                page.prose.push(line.into());
                continue;
            };
            let block = lines.by_ref().take_while(|line| line.trim() != "```");
            page.blocks.push((language.into(), block.flat_map(|line| [line, "\n"]).collect()));
        }
        page
    }

    fn all() -> Vec<Self> {
        let (mut pages, mut rest) = (Vec::new(), vec![checkout().join("README.md")]);
        rest.push(checkout().join("docs"));
        while let Some(path) = rest.pop() {
            if path.is_dir() {
                rest.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            } else if path.extension().is_some_and(|extension| extension == "md") {
                pages.push(Self::read(&path));
            }
        }
        pages
    }

    fn blocks(&self, language: &'static str) -> impl Iterator<Item = &str> {
        self.blocks.iter().filter(move |(own, _)| own == language).map(|(_, text)| text.as_str())
    }
}
