//! What a walk of the plan has found.

use std::collections::HashMap;
use std::sync::Arc;

use isoform_model::record::{Record, Status};
use isoform_model::{Address, Diagnostic};

use super::Decision;
use crate::diagnostics::Fallible;
use crate::walk::NodeContext;

#[derive(Default)]
pub(crate) struct Decisions {
    pub(super) by_address: HashMap<Address, Arc<Decision>>,
    /// The resources in the order in which they were visited, unselected ones too.
    pub(super) order: Vec<Address>,
    /// Resources and groups, each with what it follows that the run leaves missing or unready.
    pub(super) blocked: Vec<(Address, Address)>,
    pub(super) former: FormerAddresses,
    /// By new address: the former one, for the renames of this run.
    pub(super) renamed: HashMap<Address, Address>,
    /// Where there is no telling which resources are wanted.
    pub(super) incomplete: Vec<Address>,
}

impl Decisions {
    pub(crate) fn get(&self, address: &Address) -> Option<&Arc<Decision>> {
        self.by_address.get(address)
    }

    pub(crate) fn has(&self, address: &Address) -> bool {
        self.by_address.contains_key(address)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Decision> {
        self.by_address.values().map(|decision| &**decision)
    }

    /// Those that the mode does not leave for a later run.
    pub(super) fn taken(&self) -> impl Iterator<Item = &Decision> {
        self.iter().filter(|decision| !decision.withheld)
    }

    /// The decision on this very object. That of its address may be about one on another target.
    pub(crate) fn on(&self, record: &Record) -> Option<&Decision> {
        let decision = self.get(&record.address)?;
        (decision.live()?.key == record.key).then_some(decision)
    }

    /// Whether the record is an import that has yet to be added to the program. Unlike one that
    /// was removed from it, such a record is no order to delete.
    pub(super) fn lack_import(&self, record: &Record) -> bool {
        record.awaits_declaration()
            && record.status == Status::Current
            && !self.has(&record.address)
    }

    /// The resources and groups that the walk did not look into.
    pub(super) fn unclear(&self) -> impl Iterator<Item = &Address> {
        self.incomplete.iter().chain(self.blocked.iter().map(|(address, _)| address))
    }
}

/// By each address that a `movedFrom` lists: the resource that lists it.
#[derive(Default)]
pub(crate) struct FormerAddresses(pub(super) HashMap<Address, Address>);

impl FormerAddresses {
    /// Fails if another resource has listed one of them.
    pub(crate) fn add(&mut self, node: &NodeContext, moved_from: &[Address]) -> Fallible<()> {
        let address = node.address();
        for former in moved_from.iter().filter(|former| *former != address) {
            let rival = self.0.insert(former.clone(), address.clone());
            if let Some(rival) = rival.filter(|rival| rival != address) {
                let message =
                    format!("`{rival}` and `{address}` both claim to have been `{former}`");
                let error = Diagnostic::mistake(message);
                return Err(node.locator.at("options.movedFrom", error).into());
            }
        }
        Ok(())
    }
}
