//! One stack in a backend: reading it, and starting to change it.

use std::io::Write;

use isoform_model::Diagnostic;
use isoform_model::state::State;

use crate::error::{Result, Unreadable};
use crate::format::export;
use crate::index::Index;
use crate::layout::Listing;
use crate::load::{self, Loaded, Survey};
use crate::lock::{Lock, lease};
use crate::store::Store;
use crate::tenure::Tenure;
use crate::{Backend, Holder, LockRequest, Revision, Session};

/// A stack's place in a backend.
#[derive(Clone)]
pub struct Stack {
    pub(crate) backend: Backend,
    pub(crate) project: String,
    pub(crate) name: String,
    pub(crate) store: Store,
    pub(crate) index: Index,
}

impl Stack {
    /// Whether it has been created, and not removed since.
    pub async fn exists(&self) -> Result<bool> {
        let exists = self.index.contains(&self.name).await?;
        match self.objection() {
            Some(objection) if !exists => Err(objection),
            _ => Ok(exists),
        }
    }

    /// Creates it, with an empty state. False if it was there already.
    pub async fn create(&self) -> Result<bool> {
        if self.exists().await? {
            return Ok(false);
        }
        self.backend.keyring.require()?;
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
        Ok(self.read_loaded().await?.state)
    }

    /// Locks the stack, creating it if need be, and then loads its state.
    pub async fn begin(&self, request: &LockRequest) -> Result<(Session, State)> {
        Session::begin(self, request).await
    }

    /// The revisions that are kept, oldest first. It needs no key.
    pub async fn history(&self) -> Result<Vec<Revision>> {
        self.check_cluster().await?;
        let read = |listing| async move { Survey::take(&self.store, &listing).await };
        let survey = load::unlocked(&self.store, read).await;
        Ok(survey.map_err(|why| self.explain(why))?.commit.history)
    }

    /// The state as it was at one revision.
    pub async fn revision(&self, number: u64) -> Result<State> {
        let read = |listing| async move {
            let history = Survey::take(&self.store, &listing).await?.commit.history;
            let Some(revision) = history.iter().find(|it| it.number == number) else {
                let message = format!("stack `{}` has no revision {number}", self.name);
                let error = Diagnostic::mistake(message).with_help("`isoform history` lists them");
                return Err(error.into());
            };
            load::snapshot(&self.store, &self.backend.keyring, revision).await
        };
        let loaded = load::unlocked(&self.store, read).await;
        Ok(loaded.map_err(|why| why.explain(&format!("revision {number}")))?.state)
    }

    /// Writes the state as one JSON document, with its secrets encrypted unless `reveal` is set.
    pub async fn export(&self, reveal: bool, out: impl Write) -> Result<()> {
        let Loaded { state, key, .. } = self.read_loaded().await?;
        export::write(state, key.as_ref().filter(|_| !reveal), out)
    }

    /// Reads what [`Self::export`] wrote, a recovery copy, or a snapshot's parts joined together.
    pub fn parse_export(&self, bytes: &[u8]) -> Result<State> {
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
    pub(crate) async fn lock(&self, request: &LockRequest) -> Result<Tenure> {
        self.backend.keyring.require()?;
        self.check_cluster().await?;
        Tenure::begin(self, request).await
    }

    pub(crate) async fn load(&self, listing: &Listing) -> Result<(Survey, Loaded)> {
        self.try_load(listing).await.map_err(|why| self.explain(why))
    }

    /// Enters it in the project's index.
    pub(crate) async fn register(&self) -> Result<()> {
        let projects = self.backend.index(None);
        // An account may be confined to its own project's prefix.
        tokio::join!(self.index.add(&self.name), projects.add(&self.project)).0?;
        self.backend.witness.iter().for_each(|witness| witness.remember(self));
        Ok(())
    }

    pub(crate) fn explain(&self, why: Unreadable) -> Diagnostic {
        let is_damage = matches!(why, Unreadable::Damaged(_));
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

    pub(crate) async fn check_cluster(&self) -> Result<()> {
        if self.objection().is_some() { self.exists().await.map(drop) } else { Ok(()) }
    }

    fn objection(&self) -> Option<Diagnostic> {
        self.backend.witness.as_ref()?.objection(self)
    }

    async fn try_load(&self, listing: &Listing) -> Result<(Survey, Loaded), Unreadable> {
        let survey = Survey::take(&self.store, listing).await?;
        let loaded = survey.load(&self.store, &self.backend.keyring).await?;
        Ok((survey, loaded))
    }

    async fn read_loaded(&self) -> Result<Loaded> {
        self.check_cluster().await?;
        let read = |listing| async move { self.try_load(&listing).await };
        Ok(load::unlocked(&self.store, read).await.map_err(|why| self.explain(why))?.1)
    }
}
