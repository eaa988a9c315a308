//! Whose a live object is, by the marks that stacks and Helm releases leave on it.

use isoform_sdk::Json;

use crate::stored::stored;
use crate::{Reference, Session, Tracked, text};

/// The label that holds the id of a stack's state.
pub const STACK_LABEL: &str = "isoform/owner";

/// The stack and the release that an object names; either may be empty.
#[derive(Clone, Debug, Default)]
pub struct Marks {
    stack: String,
    /// `NAMESPACE/NAME`.
    release: String,
}

stored!(Marks: stack, release);

impl Marks {
    pub fn of(object: &Json) -> Self {
        let metadata = &object["metadata"];
        let helm = |key| text(&metadata["annotations"][format!("meta.helm.sh/release-{key}")]);
        let release = match helm("name") {
            "" => String::new(),
            name => format!("{}/{name}", helm("namespace")),
        };
        Self { stack: text(&metadata["labels"][STACK_LABEL]).into(), release }
    }

    /// Those that the object bore when it was last written or imported. An object that was adopted
    /// from a release keeps Helm's annotations, which then say nothing of who owns it.
    pub fn accepted(tracked: &Tracked) -> Self {
        match tracked.uid() {
            "" => Self::of(&tracked.object.manifest.json),
            _ => Self::of(&tracked.live.json),
        }
    }
}

impl Session<'_> {
    /// The mark of another stack, if the object bears one.
    pub(crate) fn other_stack(&self, live: &Json) -> Option<String> {
        Some(Marks::of(live).stack).filter(|id| !id.is_empty() && *id != self.options.owner)
    }

    /// Who has taken the object over since it bore the `accepted` marks, as "belongs to ...".
    pub(crate) fn new_owner(&self, live: &Json, accepted: &Marks) -> Option<String> {
        self.owner.marks().next()?;
        let release = Marks::of(live).release;
        let is_other_release = match self.owner.annotations.as_slice() {
            [] => release != accepted.release,
            own => own.iter().any(|(key, value)| live["metadata"]["annotations"][key] != **value),
        };
        if !release.is_empty() && is_other_release {
            return Some(format!("belongs to the Helm release `{release}`"));
        }
        let stack = self.other_stack(live).filter(|stack| *stack != accepted.stack);
        stack.map(|_| "belongs to another stack".into())
    }

    /// Says that the live object is left in place and why, if it is not this owner's to delete.
    pub(crate) fn why_left(&self, live: &Json, uid: &str, accepted: &Marks) -> Option<String> {
        let unmarked = || "was not created by this stack".into();
        let why = self.new_owner(live, accepted);
        let why = why.or_else(|| (!self.owner.recognises(live, uid)).then(unmarked))?;
        Some(format!("{} is left in place: it {why}", Reference::of(live)))
    }
}
