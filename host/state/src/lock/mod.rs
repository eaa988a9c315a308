//! The right to change a stack.

mod file;
mod holder;
pub(crate) mod lease;
mod status;
mod wait;

use self::file::FileLock;
pub use self::holder::Holder;
use self::lease::Lease;
pub(crate) use self::status::{LockStatus, lost};
pub use self::wait::LockRequest;
use self::wait::Wait;
use crate::error::Result;
use crate::layout::Listing;
use crate::store::Store;

/// A lock that is held. Dropped, a local one ends at once and a remote one lapses.
pub(crate) enum Lock {
    File(FileLock),
    Lease(Lease),
}

impl Lock {
    /// Waits for the lock and shuts out earlier holders. Returns it with its epoch and with the
    /// objects, which nobody else can change by then.
    pub(crate) async fn acquire(
        store: &Store,
        stack: &str,
        holder: &Holder,
        request: &LockRequest,
        status: &LockStatus,
    ) -> Result<(Self, u64, Listing)> {
        let mut wait = Wait::new(stack, request);
        if let Some(directory) = store.directory() {
            let lock = FileLock::acquire(store, &directory, holder, &mut wait).await?;
            let listing = store.list().await?;
            return Ok((Self::File(lock), listing.last_epoch() + 1, listing));
        }
        let (lease, listing) = Lease::acquire(store, holder, &mut wait, status).await?;
        let epoch = lease.epoch;
        Ok((Self::Lease(lease), epoch, listing))
    }

    /// Who has the lock, dead or alive. The inner none is a holder whose name cannot be read.
    pub(crate) async fn holder(store: &Store) -> Result<Option<Option<Holder>>> {
        match store.directory() {
            Some(directory) => {
                file::holder(&directory).map_err(|error| store.failed("read", file::NAME, error))
            }
            None => match store.list_locks().await?.held() {
                Some((epoch, _)) => Ok(Some(lease::holder(store, epoch).await?)),
                None => Ok(None),
            },
        }
    }

    /// Who has the lock and, as far as can be told without waiting, is alive.
    pub(crate) async fn living_holder(store: &Store) -> Result<Option<Holder>> {
        match store.directory() {
            Some(_) => Ok(Self::holder(store).await?.flatten()),
            None => lease::living_holder(store).await,
        }
    }

    /// `settled` says that no write of this holder can still be on its way.
    pub(crate) async fn release(self, settled: bool) -> Result<()> {
        match self {
            Self::File(_) => Ok(()),
            Self::Lease(lease) => lease.release(settled).await,
        }
    }

    /// Releases the lock of a stack that is no more, leaving no trace of it.
    pub(crate) async fn erase(self) -> Result<()> {
        match self {
            Self::File(lock) => lock.erase(),
            Self::Lease(lease) => lease.erase().await?,
        }
        Ok(())
    }
}
