//! What a build reads, and its hash.

use isoform_process::{hex, text};
use isoform_sdk::host::DoorErrorKind;
use isoform_sdk::host::files::{self, EntryKind};
use isoform_sdk::{Error, Problem, Result, Value, path, serde_json};
use sha2::{Digest, Sha256};

use crate::dockerfile::Shipped;
use crate::ignore::{LastMatch, Rules};

/// Changing what is hashed, or how, makes everyone rebuild; this names the present way.
const SCHEME: &str = "isoform image 1";

/// How many files the host digests in one request.
const BATCH: usize = 512;

/// What no provider sees, so that no hash covers it: the state, its key, and config with secrets.
const RESERVED: [&str; 2] = [".isoform", "Isoform.*"];
const RESERVED_ENDINGS: [&str; 4] = ["yaml", "yml", "json", "lock"];

/// The inputs that are part of the hash, beside the files.
pub const HASHED: [&str; 3] = ["args", "target", "platforms"];

pub fn hashes_secret(inputs: &Value) -> bool {
    HASHED.iter().any(|key| inputs.has_secret(&format!("/{key}")))
}

/// Paths start with `.` or `/`, so that no builder takes one for an option or a URL.
pub struct Context {
    pub directory: String,
    pub dockerfile: String,
    /// An ignore file that a builder would obey if it exists, but that the hash does not.
    pub unhashed_ignore_file: Option<String>,
    ignore_text: String,
    rules: Rules,
}

impl Context {
    pub fn open(inputs: &Value) -> Result<Self> {
        let written = inputs.str("/context").unwrap_or_default();
        let directory = explicit(written);
        if written.contains("://") || kind(&directory, "context")? != Some(EntryKind::Directory) {
            let problem = Problem::new(format!("the context `{written}` is not a directory"));
            return Err(problem.at("context").into());
        }
        let inside = |name: &str| format!("{directory}/{name}");
        let (blamed, places) = match inputs.str("/dockerfile") {
            Some(path) if path.contains("..") => ("dockerfile", vec![explicit(path)]),
            Some(path) => ("dockerfile", vec![explicit(path), inside(path)]),
            None => ("context", vec![inside("Dockerfile"), inside("Containerfile")]),
        };
        let Some(dockerfile) = first_file(&places, blamed)? else {
            let problem = Problem::new(format!("there is no Dockerfile at `{}`", places[0]));
            return Err(problem.at(blamed).help("add it, or name another in `dockerfile`").into());
        };
        // Only what is in the context can be read, beside the Dockerfile itself.
        let reachable = dockerfile.strip_prefix(&inside("")).is_some_and(|own| !own.contains(".."));
        let own = reachable.then(|| format!("{dockerfile}.dockerignore"));
        let places: Vec<_> = own.into_iter().chain([inside(".dockerignore")]).collect();
        let ignore_file = first_file(&places, "context")?;
        let bytes = ignore_file.as_deref().map(files::read).transpose()?.unwrap_or_default();
        let ignore_text = String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned();
        let unhashed_ignore_file = match reachable {
            true => ignore_file.is_none().then(|| inside(".containerignore")),
            false => Some(format!("{dockerfile}.dockerignore")),
        };
        let rules = Rules::parse(&ignore_text);
        Ok(Self { directory, dockerfile, unhashed_ignore_file, ignore_text, rules })
    }

    /// The identity of the image. It depends on no time, owner or location.
    pub fn hash(&self, inputs: &Value, salt: &str) -> Result<String> {
        let mut hasher = Hasher::default();
        hasher.record(&[SCHEME]);
        // The hash becomes a tag, against which whoever has the sources could try guesses.
        if hashes_secret(inputs) {
            hasher.record(&[salt]);
        }
        for key in HASHED {
            let value = &inputs.json[key];
            for (name, value) in value.as_object().into_iter().flatten() {
                hasher.record(&[key, name, &text(value)]);
            }
            if value.is_string() || value.is_array() {
                hasher.record(&[key, &serde_json::to_string(value)?]);
            }
        }
        hasher.record(&["dockerfile"]);
        hasher.file(self.dockerfile.clone())?;
        self.walk(&mut hasher).and_then(|()| hasher.finish()).map_err(|error| error.at("context"))
    }

    fn walk(&self, hasher: &mut Hasher) -> Result<()> {
        let mut pending = vec![(String::new(), LastMatch::default())];
        while let Some((prefix, above)) = pending.pop() {
            for entry in files::entries(&format!("{}/{prefix}", self.directory))? {
                let path = format!("{prefix}{}", entry.name);
                let matched = self.rules.last_match(&path, above);
                let (kept, mode) = (!self.rules.ignores(matched), format!("{:o}", entry.mode));
                match entry.kind {
                    EntryKind::Directory => {
                        if kept {
                            hasher.record(&["directory", &path, &mode]);
                        }
                        let prefix = path + "/";
                        if kept || self.rules.may_keep_below(&prefix, matched) {
                            pending.push((prefix, matched));
                        }
                    }
                    EntryKind::Link if kept => {
                        hasher.record(&["link", &path, &entry.target.unwrap_or_default()]);
                    }
                    EntryKind::File if kept => {
                        hasher.record(&["file", &path, &mode]);
                        hasher.file(format!("{}/{path}", self.directory))?;
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// The builder's ignore file: the user's, and what the hash cannot cover. The last rule that
    /// matches decides, so `!.git` brings that one back.
    pub fn ignored(&self) -> String {
        let mut text = format!("**/.git\n{}\n", self.ignore_text);
        text.extend(RESERVED.map(|name| format!("**/{name}\n")));
        text.extend(RESERVED_ENDINGS.map(|end| format!("**/isoform.{end}\n**/isoform.*.{end}\n")));
        text
    }

    /// Fails if the image would show a secret build argument to all who can pull it.
    pub fn check_secret_args(&self, inputs: &Value, uses_buildkit: bool) -> Result<()> {
        let names = inputs.get("/args").as_object().into_iter().flat_map(|args| args.keys());
        for name in names.filter(|name| inputs.has_secret(&path::pointer("/args", name))) {
            let dockerfile = files::read(&self.dockerfile)?;
            let dockerfile = String::from_utf8_lossy(&dockerfile);
            let shipped = Shipped::of(&dockerfile, inputs.str("/target"));
            if shipped.records(name) || uses_buildkit && shipped.declares(name) {
                let message = format!("the secret argument `{name}` would be stored in the image");
                let help = format!(
                    "move it to `secrets`, and read it with `RUN --mount=type=secret,id={name}`"
                );
                return Err(Problem::new(message).at(path::field("args", name)).help(help).into());
            }
        }
        Ok(())
    }
}

fn explicit(path: &str) -> String {
    match path.trim_end_matches('/') {
        "." => ".".into(),
        path if path.starts_with('/') || path.starts_with("./") => path.into(),
        path => format!("./{path}"),
    }
}

fn kind(path: &str, blamed: &str) -> Result<Option<EntryKind>> {
    match files::stat(path) {
        Ok(entry) => Ok(Some(entry.kind)),
        Err(error) if error.kind == DoorErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::from(error).at(blamed)),
    }
}

fn first_file(places: &[String], blamed: &str) -> Result<Option<String>> {
    for place in places {
        if kind(place, blamed)? == Some(EntryKind::File) {
            return Ok(Some(place.clone()));
        }
    }
    Ok(None)
}

/// Hashes records and the files' digests apart, so that the files can go to the host in batches.
#[derive(Default)]
struct Hasher {
    records: Sha256,
    contents: Sha256,
    waiting: Vec<String>,
}

impl Hasher {
    fn record(&mut self, fields: &[&str]) {
        for field in fields {
            self.records.update((field.len() as u32).to_le_bytes());
            self.records.update(field);
        }
    }

    fn file(&mut self, path: String) -> Result<()> {
        self.waiting.push(path);
        if self.waiting.len() == BATCH { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        files::digest(&self.waiting)?.iter().for_each(|digest| self.contents.update(digest));
        self.waiting.clear();
        Ok(())
    }

    fn finish(mut self) -> Result<String> {
        self.flush()?;
        self.records.update(self.contents.finalize());
        Ok(hex(&self.records.finalize()[..20]))
    }
}
