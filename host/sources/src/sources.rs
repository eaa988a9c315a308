//! Fetching providers, and giving a run only those that were accepted.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use isoform_model::Diagnostic;
use isoform_model::provider::Provider;
use isoform_oci::{Digest, Reference, Repository};
use isoform_runtime::Runtime;

use crate::artifact;
use crate::cache::Cache;
use crate::component::{Component, Pin};
use crate::lock::{LOCK_FILE, Lock};
use crate::source::Source;

/// The most bytes that a component may have.
const LARGEST: usize = 256 << 20;

type Result<T> = std::result::Result<T, Diagnostic>;

/// The outside providers of one project.
pub struct Sources {
    runtime: Runtime,
    project: PathBuf,
    cache: Cache,
}

impl Sources {
    /// For the project in the absolute directory `project`, with the user's cache directory.
    pub fn new(runtime: Runtime, project: PathBuf, cache: Option<&Path>) -> Self {
        Self { runtime, project, cache: Cache::new(cache) }
    }

    /// What `source` holds now, accepted or not.
    pub async fn fetch(&self, source: &Source) -> Result<Component> {
        let bytes = match source {
            Source::File { path, .. } => read(source, path)?,
            Source::Registry(reference) => {
                self.download(reference, &self.resolve(reference).await?).await?
            }
        };
        self.describe(source, bytes).await
    }

    /// The component that a run would use if `source` is in a registry and pinned, and else what
    /// it holds now.
    pub async fn pinned_or_current(&self, source: &Source) -> Result<Component> {
        match (source, self.pin(source)?) {
            (Source::Registry(reference), Some(pin)) => {
                self.describe(source, self.download(reference, &pin.digest).await?).await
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
                    let current = self.resolve(reference).await?;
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
        let repository = self.repository(to)?;
        if !force
            && let Some(present) = repository.manifest_before_push().await?
            && artifact::component_of(&present).as_ref() != Ok(&component.digest)
        {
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

    fn repository<'a>(&self, reference: &'a Reference) -> Result<Repository<'a>> {
        let registry = self.runtime.registry(&reference.to_string());
        let registry = registry.map_err(|error| Diagnostic::mistake(error.message))?;
        Ok(Repository { registry, reference })
    }

    /// The digest of the component that the reference names now.
    async fn resolve(&self, reference: &Reference) -> Result<Digest> {
        let manifest = self.repository(reference)?.manifest().await?.ok_or_else(|| {
            Diagnostic::error(format!("the registry has no `{reference}`"))
                .with_help("check the repository and the tag")
        })?;
        artifact::component_of(&manifest)
            .map_err(|why| Diagnostic::error(format!("`{reference}` is not a provider: {why}")))
    }

    async fn download(&self, reference: &Reference, digest: &Digest) -> Result<Vec<u8>> {
        match self.cache.component(digest) {
            Some(bytes) => Ok(bytes),
            None => self.repository(reference)?.download(digest, LARGEST).await,
        }
    }

    /// Lets a component describe itself, with no grants.
    async fn describe(&self, source: &Source, bytes: Vec<u8>) -> Result<Component> {
        let provider = self.runtime.load(&source.to_string(), bytes.clone()).await?;
        Ok(Component { provider, digest: Digest::of(&bytes), bytes })
    }

    async fn admit(&self, source: &Source, pin: &Pin, bytes: Vec<u8>) -> Result<Arc<dyn Provider>> {
        let component = self.describe(source, bytes).await?;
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
        std::fs::read(path)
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
    let message = format!("provider `{source}` has not been accepted: it is not in {LOCK_FILE}");
    Diagnostic::error(message).with_help(how_to_accept(source))
}

fn moved(source: &Source, pin: &Pin, current: &Digest) -> Diagnostic {
    let message = format!(
        "provider `{source}` has changed in its registry: its digest is not the pinned one\n\
         - {} in {LOCK_FILE}\n+ {current} in the registry",
        pin.digest
    );
    Diagnostic::error(message).with_help(format!("if you expected that, {}", how_to_accept(source)))
}
