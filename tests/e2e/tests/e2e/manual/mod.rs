//! The README, the pages under `docs/` and the examples are true of the binary.

mod links;
mod stack_files;
mod transcripts;

use std::fs;
use std::path::{Path, PathBuf};

use isoform_e2e::{checkout, files};

struct Block {
    language: String,
    text: String,
}

impl Block {
    /// The file that the block shows, if its first line names one: `# components/page.yaml`.
    fn path(&self) -> Option<&str> {
        self.text.lines().next()?.strip_prefix("# ").filter(|path| !path.contains(' '))
    }

    /// A YAML block that names no other file is a stack file, though it may leave out `name`.
    fn stack_file(&self) -> Option<String> {
        let name = if self.text.starts_with("name:") { "" } else { "name: shop\n" };
        (self.language == "yaml" && self.path().is_none()).then(|| format!("{name}{}", self.text))
    }
}

struct Page {
    path: PathBuf,
    /// The lines outside code blocks.
    prose: Vec<String>,
    blocks: Vec<Block>,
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
            let text = block.flat_map(|line| [line, "\n"]).collect();
            page.blocks.push(Block { language: language.into(), text });
        }
        page
    }

    fn all() -> Vec<Self> {
        let mut paths = files(&checkout().join("docs"));
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
        paths.push(checkout().join("README.md"));
        paths.iter().map(|path| Self::read(path)).collect()
    }

    fn stack_files(&self) -> impl Iterator<Item = String> {
        self.blocks.iter().filter_map(Block::stack_file)
    }
}
