//! What a plan may and may not do.

use isoform_model::Address;
use isoform_model::policy::PolicyFile;
use serde::{Deserialize, Serialize};

/// Which steps a run may take.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    /// All.
    #[default]
    Full,
    /// None that deletes.
    NoDelete,
    /// Only creates. Implies [`PlanOptions::allow_move`].
    OnlyCreate,
}

/// How to plan.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PlanOptions {
    /// The plan will be neither applied nor saved, so new generated names show as unknown.
    pub provisional: bool,
    /// Go by the state where the account may not read, with a warning. Such a plan can be saved,
    /// since taking it up reads everything again, but cannot be applied as it is.
    pub allow_unreadable: bool,
    /// The program's secrets are [stand-ins](isoform_model::Value::redacted), since there is no key.
    /// That makes the plan provisional, as does a state that was read without its key.
    pub redacted: bool,
    /// Trust the state instead of reading live objects.
    pub skip_refresh: bool,
    /// In a preview, also find out which resources are unhealthy, be they waited for or not.
    pub check_health: bool,
    /// Resolve pinned versions anew.
    pub upgrade: bool,
    /// If not empty, only these and what lies inside them.
    pub targets: Vec<Address>,
    /// Not these, nor what lies inside them.
    pub excludes: Vec<Address>,
    /// Replace these.
    pub replace: Vec<Address>,
    /// In a rollback, these may run their commands, Jobs and hooks again.
    pub rerun: Vec<Address>,
    /// In a rollback, run no hooks.
    pub skip_hooks: bool,
    /// These, and what lies inside them, may lose data.
    pub allow_data_loss: Vec<Address>,
    /// These may import objects that bear another stack's mark.
    pub take_over: Vec<Address>,
    /// Which steps may be taken.
    pub mode: Mode,
    /// Go on when a name leads to another target than last time.
    pub allow_move: bool,
    /// After a step fails, go on with those that do not depend on it.
    pub continue_on_error: bool,
    /// Policies besides the host's. A stored plan keeps here the files that it was checked against.
    pub policy_files: Vec<PolicyFile>,
}

impl PlanOptions {
    /// Whether `--target` and `--exclude` leave this address in.
    pub fn selects(&self, address: &Address) -> bool {
        (self.targets.is_empty() || names(&self.targets, address))
            && !names(&self.excludes, address)
    }

    pub(crate) fn allows_loss_of(&self, address: &Address) -> bool {
        names(&self.allow_data_loss, address) || names(&self.replace, address)
    }

    pub(crate) fn reruns(&self, address: &Address) -> bool {
        names(&self.rerun, address) || names(&self.replace, address)
    }

    pub(crate) fn allows_move(&self) -> bool {
        self.allow_move || self.mode == Mode::OnlyCreate
    }
}

/// Whether `address` is one of `selectors`, or lies inside one.
pub(crate) fn names(selectors: &[Address], address: &Address) -> bool {
    selectors.iter().any(|selector| selector.contains(address))
}
