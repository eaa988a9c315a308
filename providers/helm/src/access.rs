//! A preview with a read-only account, which may read neither Helm's records nor other Secrets.

use std::cell::{Cell, RefCell};

use isoform_kube::api::{self, access};
use isoform_kube::{Inventory, Meta, Reference, Table};
use isoform_sdk::{Error, Json, Options, Result};

/// What a preview says if it may not list a release's Secrets.
pub const NO_RECORDS: &str = "Helm's records may not be read, so the state stands in for them";

/// What one call has been forbidden to read, and what stands in for that.
#[derive(Default)]
pub struct Access {
    /// The last views of the release's Secrets, by id.
    recorded: Table<Json>,
    unchecked: RefCell<Vec<String>>,
    is_guessing: Cell<bool>,
}

impl Access {
    /// Has these members' Secrets stand in for the live ones.
    pub fn remembering(members: &Inventory) -> Self {
        let secrets = members.0.iter().filter(|it| it.group_kind() == ("", "Secret"));
        let views = secrets.filter(|it| it.is_written()).map(|it| (it.id(), it.live.json.clone()));
        Self { recorded: views.collect(), ..Self::default() }
    }

    pub fn note(&self, gap: impl Into<String>) {
        self.unchecked.borrow_mut().push(gap.into());
    }

    /// All that was noted.
    pub fn unchecked(&self) -> Vec<String> {
        self.unchecked.take()
    }

    /// Whether a template was told that there is no object where there may be one.
    pub fn is_guessing(&self) -> bool {
        self.is_guessing.get()
    }

    /// The live object, or else what stands in for it.
    pub fn fetch(&self, options: &Options, reference: &Reference) -> Result<Option<Json>> {
        api::fetch(reference).or_else(|error| self.stand_in(options, reference, error))
    }

    /// What a template's `lookup` gets after a read has failed with `error`.
    pub fn guess(
        &self,
        options: &Options,
        reference: &Reference,
        error: Error,
    ) -> Result<Option<Json>> {
        let recorded = self.stand_in(options, reference, error)?;
        if recorded.is_none() {
            self.is_guessing.set(true);
            self.note(format!(
                "a chart's `lookup` may not read a {}, and finds none",
                reference.kind
            ));
        }
        Ok(recorded)
    }

    fn stand_in(
        &self,
        options: &Options,
        reference: &Reference,
        error: Error,
    ) -> Result<Option<Json>> {
        self.skip(options, reference, error)?;
        Ok(self.recorded.get(&reference.id()).cloned())
    }

    /// Takes an object that a preview may not read for missing. Any other `error` stands.
    pub fn skip(
        &self,
        options: &Options,
        reference: &Reference,
        error: Error,
    ) -> Result<Option<Json>> {
        if !access::is_excused(options, &error) {
            return Err(error);
        }
        self.note(access::unreadable(&reference.kind));
        Ok(None)
    }
}
