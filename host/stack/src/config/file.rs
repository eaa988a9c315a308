//! `Isoform.<stack>.yaml`: one stack's config values, and the key to the secret ones.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use isoform_model::{Diagnostic, Map, SourceFile, Value};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::{Digest, Sha256};

use super::edit;
use crate::files;
use crate::report::{Report, mistake};
use crate::yaml::{self, Entry, Node};

const PLAIN: &str = "config";
const SECRETS: &str = "secrets";
const KEY: &str = "key";
const RECIPIENTS: &str = "recipients";

/// A value as the config file holds it.
#[derive(Clone, Debug, PartialEq)]
pub enum Stored {
    /// In the clear.
    Plain(Value),
    /// Ciphertext, which this crate does not look into.
    Secret(String),
}

/// A stack's config file. Changes keep the rest of its text, comments included.
#[derive(Clone)]
pub struct ConfigFile {
    path: PathBuf,
    document: Node,
    crlf: bool,
}

/// The part of a file name that stands for `stack`; no two names share one.
fn escaped(stack: &str) -> String {
    const UNSAFE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    const LONGEST: usize = 160;
    let escaped = utf8_percent_encode(stack, UNSAFE).to_string();
    if escaped.len() <= LONGEST {
        return escaped;
    }
    format!("{}~{}", &escaped[..LONGEST], hex::encode(&Sha256::digest(stack)[..16]))
}

/// The file that is there for `stack`, which is escaped, or else the one to make.
fn locate(directory: &Path, stack: &str) -> Result<PathBuf, Diagnostic> {
    let names = [("Isoform", "yaml"), ("Isoform", "yml"), ("isoform", "yaml"), ("isoform", "yml")]
        .map(|(stem, extension)| format!("{stem}.{stack}.{extension}"));
    let present = files::present(directory, &names)?;
    let path = directory.join(present.unwrap_or(&names[0]));
    if present.is_none() && path.exists() {
        let message = format!("another stack's file differs from {} only in case", names[0]);
        let help = "this file system cannot tell them apart; choose another name";
        return Err(Diagnostic::mistake(message).with_help(help));
    }
    Ok(path)
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn parse(source: &Arc<SourceFile>) -> Result<Node, Report> {
    let mut report = Report::new();
    let Some(document) = yaml::parse(source, &mut report) else { return Err(report) };
    if !document.is_null() {
        document.expect_map("a config file", "write values under `config:`", &mut report);
    }
    document.check_keys_with("a config file", &[PLAIN, SECRETS, RECIPIENTS, KEY], &mut report, |_| {
        Some("values go under `config:`; the other keys here are `secrets`, `recipients` and `key`".into())
    });
    document.section(PLAIN, &mut report);
    document.section(RECIPIENTS, &mut report);
    let help = "only `isoform config set KEY --secret` should write this";
    document.get(KEY).map(|key| key.expect_text("`key`", help, &mut report));
    for Entry { key, key_span, value, .. } in document.section(SECRETS, &mut report) {
        value.expect_text("a secret", help, &mut report);
        if document.get(PLAIN).is_some_and(|plain| plain.entry(key).is_some()) {
            let message = format!("`{key}` is under both `config` and `secrets`");
            report.push(mistake(key_span, message, "remove one"));
        }
    }
    if report.is_empty() { Ok(document) } else { Err(report) }
}

impl ConfigFile {
    /// Reads the file of `stack` in `directory`. One that does not exist is empty.
    pub fn read(directory: &Path, stack: &str) -> Result<Self, Vec<Diagnostic>> {
        Self::read_named(directory, &escaped(stack))
    }

    /// Reads `Isoform.<infix>.yaml`.
    pub(super) fn read_named(directory: &Path, infix: &str) -> Result<Self, Vec<Diagnostic>> {
        let path = locate(directory, infix)?;
        let name = file_name(&path);
        let bytes =
            if path.is_symlink() || path.exists() { files::read(&path) } else { Ok(vec![]) };
        let bytes = bytes.map_err(|why| files::unreadable(&name, &why))?;
        let document = parse(&yaml::decode(&name, &bytes)?)?;
        Ok(Self { path, document, crlf: bytes.contains(&b'\r') })
    }

    /// Where it is, or would be saved.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether there is such a file.
    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    /// The wrapped key of its secrets.
    pub fn key(&self) -> Option<&str> {
        self.document.get(KEY)?.text()
    }

    /// One value. A scalar whose spelling YAML would lose, such as `1.10`, comes as text.
    pub fn get(&self, name: &str) -> Option<Stored> {
        if let Some(node) = self.plain(name) {
            let mut warnings = Report::new();
            let value = node.to_value("", &mut warnings);
            let spelling = node.text().filter(|_| !warnings.is_empty());
            return Some(Stored::Plain(spelling.map_or(value, Value::from)));
        }
        Some(Stored::Secret(self.document.get(SECRETS)?.get(name)?.text()?.to_owned()))
    }

    /// Every value, by name.
    pub fn entries(&self) -> Vec<(String, Stored)> {
        let named = |entry: &Entry| Some((entry.key.to_string(), self.get(&entry.key)?));
        let mut entries: Vec<_> = self.written().filter_map(named).collect();
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        entries
    }

    /// Sets one value, in the place of a plain or a secret one.
    pub fn set(&mut self, name: &str, stored: &Stored) -> Result<(), Diagnostic> {
        let (section, other, value) = match stored {
            Stored::Plain(value) if value.has_secret() => {
                let message = format!("`{name}` is secret, and must be encrypted");
                return Err(Diagnostic::error(message));
            }
            Stored::Plain(value) => (PLAIN, SECRETS, value.clone()),
            Stored::Secret(ciphertext) => (SECRETS, PLAIN, ciphertext.as_str().into()),
        };
        let mut changed = self.clone();
        changed.change(&[other, name], None)?;
        changed.change(&[section, name], Some(&value))?;
        *self = changed;
        Ok(())
    }

    /// Sets the wrapped key.
    pub fn set_key(&mut self, key: &str) -> Result<(), Diagnostic> {
        self.change(&[KEY], Some(&key.into()))
    }

    /// The public keys that it lists for its readers, by name.
    pub fn recipients(&self) -> BTreeMap<String, String> {
        let listed = |it: &Entry| (it.key.to_string(), it.value.text().unwrap_or_default().into());
        self.document.entries_of(RECIPIENTS).iter().map(listed).collect()
    }

    /// Sets the [`recipients`](Self::recipients).
    pub fn set_recipients(&mut self, wanted: &BTreeMap<String, String>) -> Result<(), Diagnostic> {
        let listed = self.recipients();
        for (name, key) in wanted.iter().filter(|(name, key)| listed.get(*name) != Some(key)) {
            self.change(&[RECIPIENTS, name], Some(&key.as_str().into()))?;
        }
        let mut gone = listed.keys().filter(|name| !wanted.contains_key(*name));
        gone.try_for_each(|name| self.change(&[RECIPIENTS, name], None))
    }

    /// Removes one value, and tells whether it was there.
    pub fn remove(&mut self, name: &str) -> Result<bool, Diagnostic> {
        let present = self.written().any(|entry| &*entry.key == name);
        self.change(&[PLAIN, name], None)?;
        self.change(&[SECRETS, name], None)?;
        Ok(present)
    }

    /// The same text as the file of another stack, not yet saved.
    pub fn copied_to(&self, stack: &str) -> Result<Self, Diagnostic> {
        let path = locate(self.path.parent().unwrap_or(Path::new(".")), &escaped(stack))?;
        Ok(Self { path, ..self.clone() })
    }

    /// Writes it, as UTF-8, in one step that a crash cannot tear.
    pub fn save(&self) -> Result<(), Diagnostic> {
        let text = &self.document.span.file.text;
        let text = if self.crlf { text.replace('\n', "\r\n") } else { text.clone() };
        let target = self.path.canonicalize().unwrap_or_else(|_| self.path.clone());
        let write = || {
            let directory = target.parent().unwrap_or(Path::new("."));
            let create = |path: &Path| std::fs::File::create_new(path);
            let mut draft = tempfile::Builder::new().make_in(directory, create)?;
            if let Ok(old) = target.metadata() {
                draft.as_file().set_permissions(old.permissions())?;
            }
            draft.write_all(text.as_bytes())?;
            draft.as_file().sync_all()?;
            draft.persist(&target).map(drop).map_err(|failure| failure.error)
        };
        write().map_err(|error| {
            let (name, why) = (file_name(&self.path), files::reason(error));
            Diagnostic::error(format!("cannot write {name}: {why}"))
        })
    }

    pub(super) fn plain(&self, name: &str) -> Option<&Node> {
        self.document.get(PLAIN)?.get(name)
    }

    pub(super) fn is_secret(&self, name: &str) -> bool {
        self.document.get(SECRETS).is_some_and(|secrets| secrets.get(name).is_some())
    }

    pub(super) fn written(&self) -> impl Iterator<Item = &Entry> {
        self.document.entries_of(PLAIN).iter().chain(self.document.entries_of(SECRETS))
    }

    /// Edits the text, then reads it again to be sure that just this one thing has changed.
    fn change(&mut self, keys: &[&str], value: Option<&Value>) -> Result<(), Diagnostic> {
        let name = file_name(&self.path);
        let text = edit::change(&self.document, keys, value);
        let changed = parse(&Arc::new(SourceFile { name: name.clone(), text })).ok();
        let mut wanted = flattened(&self.document);
        wanted.remove(&keys.join("."));
        if let Some(value) = value {
            wanted.insert(&keys.join("."), value.clone());
        }
        let wanted = Value::Map(wanted);
        let is_wanted = |document: &Node| wanted.same_data(&flattened(document).into());
        self.document = changed.filter(is_wanted).ok_or_else(|| {
            Diagnostic::error(format!("cannot change only `{}` in {name}", keys.join(".")))
                .with_help("an anchor or alias may tie it to other values; edit the file by hand")
        })?;
        Ok(())
    }
}

/// Each value of a file under its dotted path, such as `config.replicas`.
fn flattened(document: &Node) -> Map {
    let mut found = Vec::new();
    for top in document.entries() {
        if [PLAIN, SECRETS, RECIPIENTS].contains(&&*top.key) {
            let path = |entry: &Entry| format!("{}.{}", top.key, entry.key);
            found.extend(top.value.entries().iter().map(|entry| (path(entry), &entry.value)));
        } else {
            found.push((top.key.to_string(), &top.value));
        }
    }
    found.into_iter().map(|(path, node)| (path, node.to_value("", &mut Report::new()))).collect()
}
