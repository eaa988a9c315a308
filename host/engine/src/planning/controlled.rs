//! Fields that one resource declares and another controls, as an autoscaler does `replicas`.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use isoform_model::program::{NodeId, NodeKind};
use isoform_model::provider::{Details, KeyedProblem, Problem};
use isoform_model::{Address, Diagnostic, Path};

use super::Decisions;
use crate::diagnostics::Locator;
use crate::state::WorkingState;

/// What the resources of a stack set and control.
#[derive(Default)]
pub(crate) struct Controls(HashMap<Address, Party>);

struct Party {
    scope: Arc<str>,
    kind: Arc<str>,
    locator: Locator,
    /// Less what `ignoreChanges` covers.
    sets: Vec<KeyedProblem>,
    controls: Vec<KeyedProblem>,
}

impl Controls {
    pub(super) fn of(decisions: &Decisions) -> Self {
        let mut all = Self::default();
        for it in decisions.iter() {
            let (kind, ignored) = (&it.draft.object.kind, &it.draft.metadata.ignore_changes);
            all.add(&it.locator, &it.scope, kind, ignored, it.details());
        }
        all
    }

    pub(crate) fn add(
        &mut self,
        locator: &Locator,
        scope: &Arc<str>,
        kind: &Arc<str>,
        ignored: &[Path],
        details: &Details,
    ) {
        let sets = details.sets.iter().filter(|set| !covers(ignored, &path_of(set)));
        let party = Party {
            scope: scope.clone(),
            kind: kind.clone(),
            locator: locator.clone(),
            sets: sets.cloned().collect(),
            controls: details.controls.clone(),
        };
        self.0.insert(locator.address.clone(), party);
    }

    /// A warning for each field that is both set and controlled. `edges` are those of the walk.
    pub(crate) fn warnings(&self, edges: &[(NodeId, NodeId)]) -> Vec<Diagnostic> {
        let mut setters = HashMap::new();
        for party in self.0.values() {
            setters.extend(party.sets.iter().map(|it| ((&party.scope, &it.key), (party, it))));
        }
        let mut referred: HashMap<&Address, Vec<&Party>> = HashMap::new();
        for (from, to) in edges.iter().filter(|(_, to)| to.kind == NodeKind::Resource) {
            referred.entry(&from.address).or_default().extend(self.0.get(&to.address));
        }
        let mut warnings = Vec::new();
        for (address, party) in &self.0 {
            for control in &party.controls {
                let setter = match control.key.ends_with('/') {
                    true => referred.get(address).and_then(|all| only_setter(all, &control.key)),
                    false => setters.get(&(&party.scope, &control.key)).copied(),
                };
                let Some((setter, KeyedProblem { problem, .. })) = setter else { continue };
                let message = format!("{}, but {}", problem.message, control.problem.message);
                warnings.push(setter.locator.warning(&Problem { message, ..problem.clone() }));
            }
        }
        warnings
    }
}

/// What a controller means whose target's name is unknown, since it comes from an output: the
/// field of that sort in what it refers to, unless it refers to several resources of that kind.
fn only_setter<'a>(referred: &[&'a Party], start: &str) -> Option<(&'a Party, &'a KeyedProblem)> {
    referred.iter().find_map(|party| {
        let is_it = |set: &&KeyedProblem| set.key.starts_with(start) && !is_in_member(set);
        let is_alone = referred.iter().filter(|other| other.kind == party.kind).count() == 1;
        Some((*party, party.sets.iter().find(is_it).filter(|_| is_alone)?))
    })
}

fn path_of(set: &KeyedProblem) -> Path {
    set.problem.path.as_ref().and_then(|path| path.parse().ok()).unwrap_or_default()
}

fn is_in_member(set: &KeyedProblem) -> bool {
    path_of(set).to_pointer().starts_with("/objects/")
}

fn covers(patterns: &[Path], path: &Path) -> bool {
    let start = |pattern: &Path| Path(path.0.iter().take(pattern.0.len()).cloned().collect());
    patterns.iter().any(|pattern| pattern.matches(&start(pattern)))
}

/// Notes the fields that a step would reset although another resource controls them. Says whether
/// there are any, in which case the steps must be decided again.
pub(super) fn note_handovers(state: &WorkingState, decisions: &Decisions) -> bool {
    let mut in_control = HashSet::new();
    for it in decisions.taken() {
        in_control.extend(it.details().controls.iter().map(|control| (&it.scope, &control.key)));
    }
    let controlled = &mut state.observed.lock().controlled;
    for decision in decisions.taken() {
        let keys = decision.details().resets.iter();
        for key in keys.filter(|key| in_control.contains(&(&decision.scope, *key))) {
            controlled.entry(decision.draft.address.clone()).or_default().push(key.clone());
        }
    }
    !controlled.is_empty()
}
