//! Keeping the log whole at a cost that does not grow.
//!
//! Once a commit's entries fill a page, they move to one: `history/EPOCH-FIRST-N`, written once and
//! in force when a commit lists it. Pages are left out of a stack's listing, and only `history`,
//! a rollback, a migration and the search for a new secret in messages read them.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use futures::future::{join_all, try_join_all};
use isoform_model::Diagnostic;

use crate::error::{ReadError, Result, warning};
use crate::format::log::{Log, Page};
use crate::format::revision::Revision;
use crate::store::{LOG_AREA, Store};
use crate::transaction::Transaction;

/// How many bytes of entries make a page. Every run reads up to this much.
const PAGE_SIZE: usize = 32 << 10;

/// How many pages a commit or a page lists, and so how many can be read at once.
const PAGES_LISTED: usize = 32;

/// Entries of a log.
#[derive(Debug, Default)]
pub struct History {
    /// Oldest first.
    pub revisions: Vec<Revision>,
    /// One for each page that is damaged, and whose revisions are therefore missing.
    pub warnings: Vec<Diagnostic>,
}

fn key(Page { epoch, first, .. }: Page, part: u64) -> String {
    format!("{LOG_AREA}/{epoch:06}-{first:06}-{part:04}")
}

/// The epoch and the first revision of the page that `key` is a part of.
fn parse(key: &str) -> Option<(u64, u64)> {
    let mut numbers = key.strip_prefix(LOG_AREA)?.strip_prefix('/')?.split('-');
    let mut next = || numbers.next()?.parse().ok();
    let (epoch, first, part) = (next()?, next()?, next()?);
    (self::key(Page { epoch, first, ..Page::default() }, part) == key).then_some((epoch, first))
}

/// Moves entries to pages, until those that are left do not fill one.
pub(crate) async fn write_pages(log: &mut Log, transaction: &Transaction) -> Result<()> {
    let mut size = 0;
    for entry in std::mem::take(&mut log.entries) {
        size += serde_json::to_vec(&entry).map_or(0, |json| json.len());
        log.entries.push(entry);
        if size < PAGE_SIZE {
            continue;
        }
        let (first, last) = (log.entries[0].number, log.last_number());
        let no_messages =
            !log.has_paged_messages() && log.entries.iter().all(|it| it.message.is_none());
        let mut page = Page { epoch: transaction.epoch, first, last, parts: 0, no_messages };
        let bytes = log.encode()?;
        for part in bytes.chunks(transaction.store.part_size()) {
            transaction.write(&key(page, page.parts), bytes.slice_ref(part)).await?;
            page.parts += 1;
        }
        *log = ending_with(page, std::mem::take(&mut log.pages));
        size = 0;
    }
    Ok(())
}

fn ending_with(page: Page, mut pages: Vec<Page>) -> Log {
    pages.push(page);
    pages.drain(..pages.len().saturating_sub(PAGES_LISTED));
    Log { pages, entries: Vec::new() }
}

/// The entries of the `wanted` revisions. Of the pages after them, one in 32 is read on the way.
pub(crate) async fn read(
    store: &Store,
    log: &Log,
    wanted: RangeInclusive<u64>,
) -> Result<History, ReadError> {
    let mut history = History { revisions: log.entries.clone(), warnings: Vec::new() };
    let (mut pages, mut reached) = (log.pages.clone(), u64::MAX);
    loop {
        pages.retain(|page| page.last >= *wanted.start());
        let Some(oldest) = pages.first() else { break };
        reached = reached.min(oldest.first);
        let later = pages.split_off(pages.partition_point(|it| it.first <= *wanted.end()).max(1));
        let fetched = join_all(pages.iter().map(|page| fetch(store, *page))).await;
        // The oldest page that can be read lists the most that come before.
        let mut earlier = None;
        for (Page { first, last, .. }, fetched) in pages.into_iter().zip(fetched) {
            match fetched {
                Ok(mut log) => {
                    log.pages.retain(|page| page.first < reached);
                    earlier.get_or_insert(log.pages);
                    history.revisions.extend(log.entries);
                }
                Err(ReadError::Damaged(_)) if first > *wanted.end() => {}
                Err(why @ ReadError::Damaged(_)) => {
                    let headline = format!("revisions {first} to {last} are left out");
                    history.warnings.push(warning(&headline, why.explain("their page of the log")));
                }
                Err(why) => return Err(why),
            }
        }
        pages = earlier.unwrap_or(later);
    }
    history.revisions.retain(|revision| wanted.contains(&revision.number));
    history.revisions.sort_by_key(|revision| revision.number);
    Ok(history)
}

async fn fetch(store: &Store, page: Page) -> Result<Log, ReadError> {
    let part = |part| async move { store.require(&key(page, part)).await };
    let parts = try_join_all((0..page.parts).map(part)).await?;
    Log::decode(&parts.concat()).map_err(|why| why.within(&store.describe(&key(page, 0))))
}

/// The keys of the pages that these epochs wrote.
pub(crate) async fn keys_of(store: &Store, epochs: Range<u64>) -> Result<Vec<String>> {
    let mut keys = if epochs.is_empty() { Vec::new() } else { store.keys(Some(LOG_AREA)).await? };
    keys.retain(|key| parse(key).is_some_and(|(epoch, _)| epochs.contains(&epoch)));
    Ok(keys)
}

/// What is left of a log whose commit is lost: all up to the newest page that can be read.
pub(crate) async fn salvage(store: &Store) -> Result<Log> {
    let mut parts = BTreeMap::<_, u64>::new();
    for page in store.keys(Some(LOG_AREA)).await?.iter().filter_map(|key| parse(key)) {
        *parts.entry(page).or_default() += 1;
    }
    while let Some(((epoch, first), parts)) = parts.pop_last() {
        let page = Page { epoch, first, parts, ..Page::default() };
        match fetch(store, page).await {
            Ok(log) => return Ok(ending_with(Page { last: log.last_number(), ..page }, log.pages)),
            Err(ReadError::Damaged(_)) => {}
            Err(why) => return Err(why.explain("the log")),
        }
    }
    Ok(Log::default())
}
