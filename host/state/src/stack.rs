//! One stack in a backend: reading it, and starting to change it.

use std::io::Write;

use isoform_model::Diagnostic;
use isoform_model::state::State;

use crate::backend::Backend;
use crate::error::{ReadError, Result};
use crate::format::export;
use crate::format::pack::Packs;
use crate::format::revision::Revision;
use crate::index::Index;
use crate::keys::Redact;
use crate::layout::{Listing, Object, directory_name};
use crate::load::{self, Head, Loaded};
use crate::lock::{Holder, Lock, LockRequest, lease};
use crate::store::Store;
use crate::transaction::Transaction;

/// A stack's place in a backend.
#[derive(Clone)]
pub struct Stack {
    pub(crate) backend: Backend,
    pub(crate) project: String,
    pub(crate) name: String,
    pub(crate) store: Store,
    pub(crate) index: Index,
}

impl Backend {
    /// A stack, which need not exist. Both names may be any text.
    pub fn stack(&self, project: &str, name: &str) -> Stack {
        Stack {
            backend: self.clone(),
            project: project.into(),
            name: name.into(),
            store: self.store(directory_name(project), directory_name(name)),
            index: self.index(Some(project)),
        }
    }
}

impl Stack {
    /// Whether it has been created, and not removed since.
    pub async fn exists(&self) -> Result<bool> {
        let exists = self.index.contains(&self.name).await?;
        if exists { Ok(true) } else { self.missing_state().map_or(Ok(false), Err) }
    }

    /// Creates it, with an empty state. False if it was there already.
    pub async fn create(&self) -> Result<bool> {
        if self.exists().await? {
            return Ok(false);
        }
        self.register().await?;
        let probed = self.index.probe(&self.name).await;
        if probed.is_err() {
            let _ = self.index.remove(&self.name).await;
        }
        probed.map(|()| true)
    }

    /// The state, empty if there is none. It takes no lock and writes nothing; while another run
    /// is at work, it gives what that run has stored so far.
    pub async fn read(&self) -> Result<State> {
        Ok(self.read_latest().await.map_err(|why| self.explain(why))?.state)
    }

    /// The same stack, to be read with [stand-ins](isoform_model::Value::redacted) for its secrets
    /// where `redact` allows that. Nothing can be written through it.
    #[must_use]
    pub fn redacting(mut self, redact: Redact) -> Self {
        self.backend.keyring = self.backend.keyring.redacting(redact);
        self
    }

    /// [`Self::read`], and the wrapped key that names its [`Recipients`](crate::Recipients) if
    /// anything is stored.
    pub async fn read_with_wrapped_key(&self) -> Result<(State, Option<String>)> {
        let loaded = self.read_latest().await.map_err(|why| self.explain(why))?;
        Ok((loaded.state, loaded.wrapped))
    }

    /// That wrapped key alone. It takes no key, and asks for no PIN.
    pub async fn wrapped_key(&self) -> Result<Option<String>> {
        Ok(self.clone().redacting(Redact::Always).read_with_wrapped_key().await?.1)
    }

    /// Writes the state as one JSON document, with its secrets encrypted unless `reveal` is set.
    pub async fn export(&self, reveal: bool, out: impl Write) -> Result<()> {
        let loaded = self.clone().redacting(Redact::Never).read_latest().await;
        let Loaded { state, key, .. } = loaded.map_err(|why| self.explain(why))?;
        export::write(state, key.as_ref().filter(|_| !reveal), out)
    }

    /// Reads what [`Self::export`] wrote, a recovery copy, or a snapshot's packs and parts.
    pub fn parse_export(&self, bytes: &[u8]) -> Result<State> {
        let (state, skipped) = self.salvage_export(bytes)?;
        if skipped.is_empty() {
            return Ok(state);
        }
        Err(ReadError::Damaged(skipped.join("\n")).explain("the file").with_help(
            "put the snapshot's packs before it, or pass --force to import it without these",
        ))
    }

    /// [`Self::parse_export`], which leaves out what lies in packs that cannot be read, and names it.
    pub fn salvage_export(&self, bytes: &[u8]) -> Result<(State, Vec<String>)> {
        export::read(bytes, &self.backend.keyring).map_err(|why| why.explain("the file"))
    }

    /// Who holds the lock. For a remote stack that may be a run that has died.
    pub async fn holder(&self) -> Result<Option<Holder>> {
        match Lock::holder(&self.store).await? {
            Some(None) => Err(Diagnostic::error("the lock does not say who holds it")
                .with_help("unless its holder is alive, the next run takes it over unasked")),
            holder => Ok(holder.flatten()),
        }
    }

    /// Takes the lock from the holder with this id, which can write no more from then on.
    pub async fn force_unlock(&self, id: &str) -> Result<()> {
        let local = self.backend.location.is_local();
        if !local && lease::force(&self.store, id).await? {
            return Ok(());
        }
        Err(match self.holder().await? {
            None => Diagnostic::error(format!("stack `{}` is not locked", self.name)),
            Some(holder) if holder.id == id => Diagnostic::error(format!(
                "a local lock cannot be taken from a process that is alive\nheld for {holder}"
            ))
            .with_help(format!("end process {}, and the lock ends with it", holder.pid)),
            Some(holder) => {
                Diagnostic::error(format!("the lock's id is not `{id}`\nheld for {holder}"))
            }
        })
    }

    /// Takes the lock for writing. What can be checked without a write is checked before.
    pub(crate) async fn lock(&self, request: &LockRequest) -> Result<Transaction> {
        self.backend.keyring.require()?;
        self.check_cluster().await?;
        Transaction::begin(&self.store, &self.name, &self.backend.environment, request).await
    }

    pub(crate) async fn load(&self, listing: &Listing) -> Result<(Head, Loaded)> {
        let (head, loaded) = self.try_load(listing).await;
        Ok((head, loaded.map_err(|why| self.explain(why))?))
    }

    /// As much as can be learned of a state that may be unreadable.
    pub(crate) async fn try_load(&self, listing: &Listing) -> (Head, Result<Loaded, ReadError>) {
        let head = match Head::find(&self.store, listing).await {
            Ok(head) => head,
            Err(why) => return (Head::default(), Err(why)),
        };
        let loaded = head.load(&self.store, &self.backend.keyring).await;
        (head, loaded)
    }

    pub(crate) async fn load_revision(&self, revision: &Revision) -> Result<Loaded, ReadError> {
        load::snapshot(&self.store, &self.backend.keyring, revision, &Packs::default()).await
    }

    /// Loads one of several revisions in a row, which hand their `packs` on from one to the next.
    pub(crate) async fn load_next(
        &self,
        revision: &Revision,
        packs: &mut Packs,
    ) -> Result<State, ReadError> {
        let loaded = load::snapshot(&self.store, &self.backend.keyring, revision, packs).await?;
        *packs = loaded.packs;
        Ok(loaded.state)
    }

    pub(crate) async fn read_latest(&self) -> Result<Loaded, ReadError> {
        let read = |head: Head| async move { head.load(&self.store, &self.backend.keyring).await };
        self.read_unlocked(read).await
    }

    /// Runs a read that holds no lock. A writer may delete objects under it, which looks like
    /// damage, so damage counts only if the objects are still the same afterwards.
    pub(crate) async fn read_unlocked<T, F>(&self, read: impl Fn(Head) -> F) -> Result<T, ReadError>
    where
        F: Future<Output = Result<T, ReadError>>,
    {
        let mut listing = self.store.list().await?;
        // A snapshot shows that the stack is on this cluster, with no request to the index.
        if !listing.data().any(|object| matches!(object, Object::Snapshot { .. })) {
            self.check_cluster().await?;
        }
        let mut tries_left = 20;
        loop {
            let result = async { read(Head::find(&self.store, &listing).await?).await }.await;
            tries_left -= 1;
            if tries_left == 0 || !matches!(result, Err(ReadError::Damaged(_))) {
                return result;
            }
            let before = std::mem::replace(&mut listing, self.store.list().await?);
            if before.data().eq(listing.data()) {
                return result;
            }
        }
    }

    /// Enters the stack in the project's index.
    pub(crate) async fn register(&self) -> Result<()> {
        let projects = self.backend.index(None);
        // An account may be confined to its own project's prefix.
        tokio::join!(self.index.add(&self.name), projects.add(&self.project)).0?;
        self.backend.pin.iter().for_each(|pin| pin.remember(&self.full_name()));
        Ok(())
    }

    pub(crate) fn explain(&self, why: ReadError) -> Diagnostic {
        let is_damage = matches!(why, ReadError::Damaged(_));
        let error = why.explain(&format!("the state of stack `{}`", self.name));
        if !is_damage {
            return error;
        }
        error.with_help(
            "nothing was changed. Put the object back from a backup, go back to a revision that \
             `isoform history` lists with `isoform history --restore N`, or load a copy with \
             `isoform state import FILE`",
        )
    }

    /// Fails if the stack was written to a cluster before, and the present one lacks it. A wiped
    /// or wrong cluster must not pass for an empty state.
    pub(crate) async fn check_cluster(&self) -> Result<()> {
        match self.missing_state() {
            Some(error) if !self.index.contains(&self.name).await? => Err(error),
            _ => Ok(()),
        }
    }

    fn missing_state(&self) -> Option<Diagnostic> {
        self.backend.pin.as_ref()?.missing_state(&self.full_name(), &self.name)
    }

    pub(crate) fn full_name(&self) -> String {
        format!("{}/{}", self.project, self.name)
    }
}
