use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use isoform_model::Diagnostic;

use crate::project::{OWN_DIRECTORY, stack_file_in};
use crate::{Error, Frontend, Project, Result, Settings};

const SCHEMA_FILE: &str = ".isoform/schema.json";

impl Project {
    /// Starts a project in the settings' directory, and returns its name: by default the
    /// directory's. `template` is the stack file, with `PROJECT` in the place of that name.
    pub async fn init(
        settings: Settings,
        frontend: Arc<dyn Frontend>,
        name: Option<String>,
        template: &str,
    ) -> Result<String> {
        let directory = settings.directory.clone();
        if let Some(path) = stack_file_in(&directory) {
            let error = Diagnostic::mistake(format!("{} exists already", path.display()));
            return Err(error.with_help("start the new project in another directory").into());
        }
        let write = |name: &str, write: &dyn Fn(&Path) -> io::Result<()>| {
            write(&directory.join(name)).map_err(|error| Error::io("write", Path::new(name), error))
        };
        let name = name.unwrap_or_else(|| name_after(&directory));
        parse_project_name(&name).map_err(|help| {
            Diagnostic::mistake(format!("`{name}` is no project name")).with_help(help)
        })?;
        let text = template.replace("PROJECT", &name);
        let text = format!("# yaml-language-server: $schema={SCHEMA_FILE}\n{text}");
        write("Isoform.yaml", &|path| fs::write(path, &text))?;
        write(".gitignore", &ignore_state)?;
        let schema = Self::open(settings, frontend)?.schema().await?;
        write(OWN_DIRECTORY, &|path| fs::create_dir_all(path))?;
        write(SCHEMA_FILE, &|path| fs::write(path, format!("{schema}\n")))?;
        Ok(name)
    }
}

fn ignore_state(path: &Path) -> io::Result<()> {
    let mut file = fs::File::options().append(true).create(true).open(path)?;
    let bytes = fs::read(path)?;
    let text = String::from_utf8_lossy(&bytes);
    if text.lines().any(|line| line.trim().trim_matches('/') == OWN_DIRECTORY) {
        return Ok(());
    }
    writeln!(file, "{}.isoform/", if text.is_empty() || text.ends_with('\n') { "" } else { "\n" })
}

/// Templates use a new project's name for a namespace, so it must be a DNS label.
pub fn parse_project_name(text: &str) -> Result<String, &'static str> {
    let plain = text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
    if plain && text.starts_with(char::is_alphabetic) && !text.ends_with('-') && text.len() <= 40 {
        return Ok(text.into());
    }
    Err("use up to 40 small letters, digits and dashes, and start with a letter")
}

fn name_after(directory: &Path) -> String {
    let own = directory.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words = own.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    parse_project_name(&words.collect::<Vec<_>>().join("-")).unwrap_or_else(|_| "app".into())
}
