//! The lock of a remote stack. Its holder renews it by creating objects; whoever sees no new one
//! for a whole lease, by its own clock, takes over. That compares no two clocks.
//!
//! Time decides only when to take over. Safety comes from the seal on the old holder's journal.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use bytes::Bytes;
use isoform_model::Diagnostic;
use jiff::Timestamp;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

use super::holder::Holder;
use super::status::{LockStatus, lost};
use super::wait::Wait;
use crate::error::Result;
use crate::format::commit::JournalEnd;
use crate::layout::{Listing, LockState, Object};
use crate::store::Store;

const RENEWALS_PER_LEASE: u32 = 6;
const POLL: Duration = Duration::from_millis(500);

/// Some stores and proxies mishandle an empty body.
const NO_CONTENT: Bytes = Bytes::from_static(b"{}");

pub(crate) struct Lease {
    pub(super) epoch: u64,
    store: Store,
    /// The lock objects of earlier epochs. They go only once those epochs are sealed.
    outdated: Vec<Object>,
    renewals: Arc<AtomicU64>,
    renewer: JoinHandle<()>,
}

fn key(epoch: u64, state: LockState) -> String {
    Object::Lock { epoch, state }.key()
}

impl Lease {
    pub(super) async fn acquire(
        store: &Store,
        holder: &Holder,
        wait: &mut Wait<'_>,
        status: &LockStatus,
    ) -> Result<(Self, Listing)> {
        let length = Duration::from_secs(holder.lease);
        loop {
            let epoch = wait_until_free(store, length, wait).await? + 1;
            let (first, name) = (key(epoch, LockState::Held(0)), Bytes::from(holder.encode()));
            status.renewed(Instant::now() + length);
            if store.claim(&first, name.clone()).await?.is_some() {
                continue;
            }
            let renewals = Arc::<AtomicU64>::default();
            let renewer = renew(store.clone(), epoch, length, renewals.clone(), status.clone());
            let (store, renewer) = (store.clone(), tokio::spawn(renewer));
            let mut lease = Self { epoch, store, outdated: Vec::new(), renewals, renewer };
            match lease.take_over(&first, name.clone()).await {
                Ok(Some(listing)) => return Ok((lease, listing)),
                Ok(None) => lease.release(true).await?,
                Err(error) => {
                    let _ = lease.release(true).await;
                    return Err(error);
                }
            }
        }
    }

    /// None if the epoch turns out to be an old one, whose lock objects had been cleared away.
    async fn take_over(&mut self, first: &str, name: Bytes) -> Result<Option<Listing>> {
        let (store, own) = (&self.store, self.epoch);
        let (mut listing, ()) = tokio::try_join!(store.list(), store.probe(first, name))?;
        let locks = listing.locks();
        if listing.held().is_none_or(|(epoch, _)| epoch != own)
            || listing.data().any(|object| object.epoch() >= own)
        {
            return Ok(None);
        }
        let open: Vec<_> =
            locks.range(..own).filter(|(_, state)| **state != LockState::Free).collect();
        for (epoch, _) in &open {
            seal(store, **epoch, &listing).await?;
        }
        let is_outdated = |it: &&Object| matches!(it, Object::Lock { epoch, .. } if *epoch < own);
        self.outdated = listing.0.iter().filter(is_outdated).copied().collect();
        if !open.is_empty() {
            listing = store.list().await?;
        }
        Ok(Some(listing))
    }

    /// The epoch's first object and its end stay, so that the next epoch is a later one.
    pub(super) async fn release(self, settled: bool) -> Result<()> {
        self.renewer.abort();
        let end = key(self.epoch, if settled { LockState::Free } else { LockState::Broken });
        let renewals = self.renewals.load(Ordering::Relaxed);
        let renewal = (renewals > 0).then(|| key(self.epoch, LockState::Held(renewals)));
        let garbage: Vec<_> = self.outdated.iter().map(|it| it.key()).chain(renewal).collect();
        // What is not cleared away now is cleared by the next holder.
        let (ended, _) =
            tokio::join!(self.store.create(&end, NO_CONTENT), self.store.delete(garbage));
        ended.map(drop)
    }

    pub(super) async fn erase(self) -> Result<()> {
        self.renewer.abort();
        let locks = self.store.list_locks().await?.0;
        let own = locks.into_iter().filter(|lock| lock.epoch() <= self.epoch).map(Object::key);
        self.store.delete(own.collect::<Vec<_>>()).await
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.renewer.abort();
    }
}

/// Waits until the lock is free or has lapsed, and returns the latest epoch.
async fn wait_until_free(store: &Store, own_lease: Duration, wait: &mut Wait<'_>) -> Result<u64> {
    let mut listing = store.list().await?;
    let mut last_epoch = listing.last_epoch();
    let mut watched: Option<((u64, u64), Instant)> = None;
    let mut named = None;
    while let Some(now) = listing.held() {
        if watched.is_none_or(|(before, _)| before.0 != now.0) {
            named = holder(store, now.0).await?;
        }
        let lease = named.as_ref().map_or(own_lease, |it| Duration::from_secs(it.lease.min(3600)));
        match watched {
            Some((before, since)) if before == now => match lease.checked_sub(since.elapsed()) {
                Some(left) => wait.go_on(named.as_ref(), Some(left))?,
                None => break,
            },
            _ => {
                // Any change is a sign of life.
                wait.go_on(named.as_ref(), watched.is_none().then_some(lease))?;
                watched = Some((now, Instant::now()));
            }
        }
        sleep(POLL.min(lease / RENEWALS_PER_LEASE)).await;
        listing = store.list_locks().await?;
        last_epoch = last_epoch.max(listing.last_epoch());
    }
    Ok(last_epoch)
}

/// Renews the lock until it is lost.
async fn renew(
    store: Store,
    epoch: u64,
    lease: Duration,
    count: Arc<AtomicU64>,
    status: LockStatus,
) {
    let mut renewed = Instant::now();
    let reason = loop {
        sleep(lease / RENEWALS_PER_LEASE).await;
        let next = count.fetch_add(1, Ordering::Relaxed) + 1;
        let began = Instant::now();
        match renew_once(&store, epoch, next).await {
            Ok(true) => {
                renewed = Instant::now();
                status.renewed(began + lease);
            }
            Ok(false) => break lost(),
            Err(_) if renewed.elapsed() < lease => {}
            Err(error) => {
                let message = format!("the lock could not be renewed: {}", error.message);
                break Diagnostic { message, ..error };
            }
        }
    };
    status.fail(reason);
}

/// False if the lock is no longer this epoch's.
async fn renew_once(store: &Store, epoch: u64, renewals: u64) -> Result<bool> {
    store
        .create(&key(epoch, LockState::Held(renewals)), Timestamp::now().to_string().into())
        .await?;
    let locks = store.list_locks().await?;
    let object = |renewals| Object::Lock { epoch, state: LockState::Held(renewals) };
    if locks.held().is_none_or(|(held, _)| held != epoch) || !locks.0.contains(&object(0)) {
        return Ok(false);
    }
    let earlier: Vec<_> = locks.0.range(object(1)..object(renewals)).map(|it| it.key()).collect();
    let _ = store.delete(earlier).await;
    Ok(true)
}

/// Ends an epoch's journal by taking its next number, unless it has ended already.
async fn seal(store: &Store, epoch: u64, listing: &Listing) -> Result<()> {
    let is_end = |bytes: &Bytes| JournalEnd::decode(bytes).is_some();
    let mut piece = 0;
    if let Some(&last) = listing.journals().get(&epoch) {
        let found = store.get(&Object::Journal { epoch, piece: last }.key()).await?;
        // Pieces are deleted only after a commit, so one that has vanished says the same.
        if found.as_ref().is_none_or(is_end) {
            return Ok(());
        }
        piece = last + 1;
    }
    let seal = JournalEnd::Seal {}.encode()?;
    loop {
        let rival = store.claim(&Object::Journal { epoch, piece }.key(), seal.clone()).await?;
        if rival.as_ref().is_none_or(is_end) {
            return Ok(());
        }
        piece += 1;
    }
}

pub(super) async fn holder(store: &Store, epoch: u64) -> Result<Option<Holder>> {
    Ok(store.get(&key(epoch, LockState::Held(0))).await?.and_then(|bytes| Holder::decode(&bytes)))
}

/// The holder, unless it seems to have died. This goes by two clocks, so it is only for showing.
pub(super) async fn living_holder(store: &Store) -> Result<Option<Holder>> {
    let Some((epoch, renewals)) = store.list_locks().await?.held() else { return Ok(None) };
    let Some(holder) = holder(store, epoch).await?.filter(|holder| !holder.has_ended()) else {
        return Ok(None);
    };
    let renewed: Option<Timestamp> = match renewals {
        0 => Some(holder.started),
        _ => {
            let renewal = store.get(&key(epoch, LockState::Held(renewals))).await?;
            renewal.and_then(|time| str::from_utf8(&time).ok()?.parse().ok())
        }
    };
    let silence = renewed.map_or(0, |time| Timestamp::now().duration_since(time).as_secs());
    Ok((u64::try_from(silence).unwrap_or(0) <= holder.lease).then_some(holder))
}

/// Takes the lock from the holder with this id. False if that is not who has it.
pub(crate) async fn force(store: &Store, id: &str) -> Result<bool> {
    let listing = store.list().await?;
    let Some((epoch, _)) = listing.held() else { return Ok(false) };
    if holder(store, epoch).await?.is_none_or(|holder| holder.id != id) {
        return Ok(false);
    }
    store.create(&key(epoch, LockState::Broken), NO_CONTENT).await?;
    seal(store, epoch, &listing).await.map(|()| true)
}
