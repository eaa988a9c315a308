//! The four operations that a backend must offer, and retries on top of them.

pub(crate) mod kubernetes;
pub(crate) mod local;
pub(crate) mod s3;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use isoform_model::Diagnostic;
use tokio::time::{Instant, sleep, timeout};

use crate::error::{ReadError, Result, damaged};
use crate::layout::Listing;

/// How long one request to a remote backend may take.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);

/// How long to keep trying a backend that has never answered: its address is probably wrong.
const FIRST_CONTACT: Duration = Duration::from_secs(2);

/// The area of the log's pages. It grows for ever, so a listing of all areas leaves it out. Its
/// name sorts before that of every other, which lets S3 start a listing after it.
pub(crate) const LOG_AREA: &str = "history";

/// The directory of one stack in a backend.
#[derive(Clone, Debug)]
pub(crate) struct Folder {
    pub project: String,
    pub stack: String,
}

/// Why an operation failed. It may have taken effect all the same.
pub(crate) struct Failure {
    pub message: String,
    pub help: Option<String>,
    /// Whether trying again could help.
    pub transient: bool,
}

impl Failure {
    pub(crate) fn transient(message: impl Into<String>) -> Self {
        Self { message: message.into(), help: None, transient: true }
    }

    pub(crate) fn permanent(message: impl Into<String>) -> Self {
        Self { transient: false, ..Self::transient(message) }
    }

    pub(crate) fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

/// A kind of backend. Keys have the form `area/name`, and reads see every finished write.
#[async_trait]
pub(crate) trait Driver: Send + Sync {
    async fn get(&self, folder: &Folder, key: &str) -> Result<Option<Bytes>, Failure>;

    /// The keys of one area, or else of all but [`LOG_AREA`].
    async fn list(&self, folder: &Folder, area: Option<&str>) -> Result<Vec<String>, Failure>;

    /// Stores all the bytes or none, and returns false if the key is taken.
    async fn create(&self, folder: &Folder, key: &str, bytes: Bytes) -> Result<bool, Failure>;

    /// A key that is not there is no error.
    async fn delete(&self, folder: &Folder, keys: &[String]) -> Result<(), Failure>;

    /// What people would call the object.
    fn describe(&self, folder: &Folder, key: &str) -> String;

    /// The most bytes to put in one object.
    fn part_size(&self) -> usize {
        2 << 20
    }

    /// Where the objects are, if they are files: these can be locked and appended to.
    fn directory(&self, _folder: &Folder) -> Option<PathBuf> {
        None
    }

    /// Whether some servers of this kind overwrite when asked to create.
    fn needs_probe(&self) -> bool {
        false
    }
}

/// One stack's objects.
#[derive(Clone)]
pub(crate) struct Store {
    driver: Arc<dyn Driver>,
    folder: Folder,
    /// How long to keep trying.
    retry_for: Duration,
    answered: Arc<AtomicBool>,
}

impl Store {
    pub(crate) fn new(driver: Arc<dyn Driver>, folder: Folder, retry_for: Duration) -> Self {
        Self { driver, folder, retry_for, answered: Arc::default() }
    }

    pub(crate) async fn get(&self, key: &str) -> Result<Option<Bytes>> {
        self.retry("read", key, || self.driver.get(&self.folder, key)).await
    }

    /// Reads an object that must be there.
    pub(crate) async fn require(&self, key: &str) -> Result<Bytes, ReadError> {
        match self.get(key).await? {
            Some(bytes) => Ok(bytes),
            None => damaged(format!("{} is missing", self.describe(key))),
        }
    }

    pub(crate) async fn keys(&self, area: Option<&str>) -> Result<Vec<String>> {
        self.retry("list", "", || self.driver.list(&self.folder, area)).await
    }

    pub(crate) async fn list(&self) -> Result<Listing> {
        Ok(Listing::new(&self.keys(None).await?))
    }

    pub(crate) async fn list_locks(&self) -> Result<Listing> {
        Ok(Listing::new(&self.keys(Some("lock")).await?))
    }

    /// False if the key is taken, which an earlier try of this very call may have done.
    pub(crate) async fn create(&self, key: &str, bytes: Bytes) -> Result<bool> {
        self.retry("write to", key, || self.driver.create(&self.folder, key, bytes.clone())).await
    }

    /// Creates an object, or returns the different content that it already has.
    pub(crate) async fn claim(&self, key: &str, bytes: Bytes) -> Result<Option<Bytes>> {
        let attempt = || async {
            if self.driver.create(&self.folder, key, bytes.clone()).await? {
                return Ok(None);
            }
            match self.driver.get(&self.folder, key).await? {
                Some(found) => Ok((found != bytes).then_some(found)),
                // S3 also refuses while a rival write is under way, and that may yet fail.
                None => Err(Failure::transient("it is said to exist, but cannot be read")),
            }
        };
        self.retry("write to", key, attempt).await
    }

    pub(crate) async fn delete(&self, keys: impl IntoIterator<Item = String>) -> Result<()> {
        let keys: Vec<_> = keys.into_iter().collect();
        if keys.is_empty() {
            return Ok(());
        }
        self.retry("delete from", "", || self.driver.delete(&self.folder, &keys)).await
    }

    /// Creates an object that exists once more, with the same content. That must be refused.
    pub(crate) async fn probe(&self, key: &str, bytes: Bytes) -> Result<()> {
        if !self.driver.needs_probe() || !self.create(key, bytes).await? {
            return Ok(());
        }
        Err(Diagnostic::error(format!(
            "this store ignores conditional writes, so it cannot hold a lock\n\
             it overwrote {} in spite of `If-None-Match: *`",
            self.describe(key)
        ))
        .with_help(
            "use a store that honours them, such as AWS S3, R2 or a recent MinIO; Google Cloud \
             Storage does not",
        ))
    }

    pub(crate) fn describe(&self, key: &str) -> String {
        self.driver.describe(&self.folder, key)
    }

    pub(crate) fn part_size(&self) -> usize {
        self.driver.part_size()
    }

    pub(crate) fn directory(&self) -> Option<PathBuf> {
        self.driver.directory(&self.folder)
    }

    pub(crate) fn failed(&self, verb: &str, key: &str, failure: impl Into<Failure>) -> Diagnostic {
        let Failure { message, help, .. } = failure.into();
        let message = format!("cannot {verb} the state backend\n{}: {message}", self.describe(key));
        Diagnostic { help, ..Diagnostic::error(message) }
    }

    async fn retry<T, F>(&self, verb: &str, key: &str, attempt: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        // A file operation goes on even if nobody waits for it, so it is never given up on.
        let limit = if self.directory().is_some() { Duration::MAX } else { REQUEST_TIMEOUT };
        let mut deadline = None;
        let mut pause = Duration::from_millis(100);
        loop {
            let failure = match timeout(limit, attempt()).await {
                Ok(Ok(value)) => {
                    self.answered.store(true, Ordering::Relaxed);
                    return Ok(value);
                }
                Ok(Err(failure)) => failure,
                Err(_) => Failure::transient(format!("no answer in {} s", limit.as_secs())),
            };
            let answered = self.answered.load(Ordering::Relaxed);
            let retry_for =
                if answered { self.retry_for } else { self.retry_for.min(FIRST_CONTACT) };
            if !failure.transient
                || Instant::now() >= *deadline.get_or_insert(Instant::now() + retry_for)
            {
                return Err(self.failed(verb, key, failure));
            }
            sleep(pause).await;
            pause = (pause * 2).min(Duration::from_secs(2));
        }
    }
}
