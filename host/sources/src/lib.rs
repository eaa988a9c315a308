//! Providers from files and OCI registries.
//!
//! [`Sources::fetch`] gets a component for a person to look at, and [`Sources::accept`] records
//! their consent in `Isoform.lock`. A run uses [`Sources::declared`] and [`Sources::recorded`],
//! which give out nothing that was not accepted.

mod artifact;
mod cache;
mod digest;
mod lock;
mod registry;
mod source;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use isoform_model::Diagnostic;
use isoform_model::provider::Provider;
use isoform_runtime::Runtime;

use crate::cache::Cache;
pub use crate::digest::Digest;
use crate::lock::Lock;
pub use crate::lock::{LOCK_FILE, Pin};
use crate::registry::Repository;
pub use crate::source::{Reference, Source};

/// The most bytes that a component may have.
const LARGEST: usize = 256 << 20;

type Result<T> = std::result::Result<T, Diagnostic>;

/// The outside providers of one project.
pub struct Sources {
    runtime: Runtime,
    project: PathBuf,
    cache: Cache,
}

/// A component that has described itself.
pub struct Component {
    /// Its calls get all the grants that it asks for.
    pub provider: Arc<dyn Provider>,
    /// Its code.
    pub bytes: Vec<u8>,
    /// The digest of its code.
    pub digest: Digest,
}

impl Sources {
    /// For the project in the absolute directory `project`, with the user's cache directory.
    pub fn new(runtime: Runtime, project: PathBuf, cache: Option<&Path>) -> Self {
        Self { runtime, project, cache: Cache::new(cache) }
    }

    /// Lets a component describe itself, with every door shut. `name` is for messages.
    pub async fn describe(&self, name: &str, bytes: Vec<u8>) -> Result<Component> {
        let provider = self.runtime.load(name, bytes.clone()).await?;
        Ok(Component { provider, digest: Digest::of(&bytes), bytes })
    }

    /// What `source` holds now, accepted or not.
    pub async fn fetch(&self, source: &Source) -> Result<Component> {
        let bytes = match source {
            Source::File { path, .. } => read(source, path)?,
            Source::Registry(reference) => {
                let digest = Repository::new(&self.runtime, reference)?.resolve().await?;
                self.download(reference, &digest).await?
            }
        };
        self.describe(&source.to_string(), bytes).await
    }

    /// The component that a run would use if `source` is in a registry and pinned, and else what
    /// it holds now.
    pub async fn pinned_or_current(&self, source: &Source) -> Result<Component> {
        match (source, self.pin(source)?) {
            (Source::Registry(reference), Some(pin)) => {
                let bytes = self.download(reference, &pin.digest).await?;
                self.describe(&source.to_string(), bytes).await
            }
            _ => self.fetch(source).await,
        }
    }

    /// What the lock file says of `source`.
    pub fn pin(&self, source: &Source) -> Result<Option<Pin>> {
        Ok(Lock::read(&self.project)?.and_then(|lock| lock.get(source).cloned()))
    }

    /// Records the user's consent to `component`, and to all that it asks for.
    pub fn accept(&self, source: &Source, component: &Component) -> Result<()> {
        Lock::insert(&self.project, source, Pin::of(component))?;
        self.cache.remember(source, component);
        Ok(())
    }

    /// The provider that the stack file names. Fails unless the lock file admits it as it is now;
    /// a registry is asked only if the cache lacks the pinned component.
    pub async fn declared(&self, source: &Source) -> Result<Arc<dyn Provider>> {
        let pin = self.pin(source)?.ok_or_else(|| not_accepted(source))?;
        let bytes = match source {
            Source::File { path, .. } => read(source, path)?,
            Source::Registry(reference) => match self.cache.component(&pin.digest) {
                Some(bytes) => bytes,
                None => {
                    let current = Repository::new(&self.runtime, reference)?.resolve().await?;
                    if current != pin.digest {
                        return Err(moved(source, &pin, &current));
                    }
                    self.download(reference, &current).await?
                }
            },
        };
        self.admit(source, &pin, bytes).await
    }

    /// The provider that resources in the state were made with. They must stay deletable, so where
    /// the file or the tag has changed or gone this falls back to the accepted build, and where
    /// the whole lock file has gone, to the cache's note of what was accepted. `warn` hears of it.
    pub async fn recorded(
        &self,
        source: &Source,
        warn: impl Fn(Diagnostic),
    ) -> Result<Arc<dyn Provider>> {
        let last = self.cache.last_used(source);
        let fell_back = |cause: &str| {
            let message = format!("using the build of `{source}` that was last accepted here");
            warn(Diagnostic::warning(format!("{message}\n{cause}")));
        };
        let Some(lock) = Lock::read(&self.project)? else {
            let kept = last.and_then(|pin| Some((self.cache.component(&pin.digest)?, pin)));
            let (bytes, pin) = kept.ok_or_else(|| not_accepted(source))?;
            fell_back(&format!("there is no {LOCK_FILE}"));
            return self.admit(source, &pin, bytes).await;
        };
        let pin = lock.get(source).ok_or_else(|| not_accepted(source))?;
        if let Source::Registry(reference) = source {
            return self.admit(source, pin, self.download(reference, &pin.digest).await?).await;
        }
        let error = match self.declared(source).await {
            Ok(provider) => return Ok(provider),
            Err(error) => error,
        };
        for kept in last.iter().chain([pin]) {
            if let Some(bytes) = self.cache.component(&kept.digest)
                && let Ok(provider) = self.admit(source, pin, bytes).await
            {
                fell_back(error.message.lines().next().unwrap_or_default());
                return Ok(provider);
            }
        }
        Err(error)
    }

    /// Publishes a component, and returns the digest of its manifest. A tag that holds another
    /// component is moved only with `force`.
    pub async fn push(&self, component: &Component, to: &Reference, force: bool) -> Result<Digest> {
        let repository = Repository::new(&self.runtime, to)?;
        if !force && repository.holds_other_than(&component.digest).await? {
            let help = "users have pinned what it holds; choose a new tag, or pass --force";
            let message = format!("`{to}` exists already, with other content");
            return Err(Diagnostic::error(message).with_help(help));
        }
        let config = artifact::config(component)?;
        let manifest = artifact::manifest(component, &config);
        repository.upload(&component.bytes).await?;
        repository.upload(&config).await?;
        repository.publish(&manifest).await?;
        Ok(Digest::of(&manifest))
    }

    async fn download(&self, reference: &Reference, digest: &Digest) -> Result<Vec<u8>> {
        match self.cache.component(digest) {
            Some(bytes) => Ok(bytes),
            None => Repository::new(&self.runtime, reference)?.download(digest).await,
        }
    }

    async fn admit(&self, source: &Source, pin: &Pin, bytes: Vec<u8>) -> Result<Arc<dyn Provider>> {
        let component = self.describe(&source.to_string(), bytes).await?;
        let wider = component.provider.description().authority().wider_than(&pin.accepted);
        if !wider.is_empty() {
            let list: String = wider.iter().map(|line| format!("\n+ {line}")).collect();
            let message = format!("provider `{source}` asks for more than {LOCK_FILE} grants");
            return Err(Diagnostic::error(message + &list).with_help(how_to_accept(source)));
        }
        self.cache.remember(source, &component);
        Ok(component.provider)
    }
}

fn read(source: &Source, path: &Path) -> Result<Vec<u8>> {
    let read = || {
        let metadata = path.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a file"));
        }
        if metadata.len() > LARGEST as u64 {
            return Err(io::Error::other(format!("it is larger than {} MiB", LARGEST >> 20)));
        }
        let mut bytes = Vec::new();
        File::open(path)?.read_to_end(&mut bytes).map(|_| bytes)
    };
    read().map_err(|error| {
        Diagnostic::mistake(format!("cannot read provider `{source}`: {error}")).with_help(
            "a source is a .wasm file, which `isoform provider build` makes, or \
             oci://HOST/REPOSITORY:TAG",
        )
    })
}

fn how_to_accept(source: &Source) -> String {
    format!("review and accept it with `isoform provider add {source}`, and commit {LOCK_FILE}")
}

fn not_accepted(source: &Source) -> Diagnostic {
    Diagnostic::error(format!(
        "provider `{source}` has not been accepted: it is not in {LOCK_FILE}"
    ))
    .with_help(how_to_accept(source))
}

fn moved(source: &Source, pin: &Pin, current: &Digest) -> Diagnostic {
    let message = format!(
        "provider `{source}` has changed in its registry: its digest is not the pinned one\n\
         - {} in {LOCK_FILE}\n+ {current} in the registry",
        pin.digest
    );
    Diagnostic::error(message).with_help(format!("if you expected that, {}", how_to_accept(source)))
}
