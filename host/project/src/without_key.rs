//! Looking at a stack without its key. Each secret is then a stand-in, and nothing can be written.

use std::collections::{BTreeMap, HashSet};

use isoform_engine::{Operation, Plan, uncompared_secrets};
use isoform_model::config::{ConfigRecord, Setting, Source};
use isoform_model::state::State;
use isoform_model::{Diagnostic, REDACTED, Value};
use isoform_stack::{ConfigFile, StackFile, Stored};
use isoform_state::{Redact, Stack, Touched};

use crate::{Project, Result};

impl Project {
    /// The current stack's [`state`](Self::state) or, if there is no key to it, that state with a
    /// [stand-in](crate::Value::redacted) for each secret.
    pub async fn state_to_show(&self) -> Result<State> {
        self.read_to_show(self.stack().await?).await
    }

    pub(crate) async fn read_to_show(&self, stack: Stack) -> Result<State> {
        self.wait("reading the state", stack.redacting(Redact::WithoutKey).read()).await
    }

    /// Whether a program for `state` has to do without the config's secrets.
    pub(crate) fn lacks_key(&self, state: &State) -> bool {
        state.is_redacted() || self.read_config().is_ok_and(|config| config.is_locked())
    }

    /// What a `plan` without the key can say about secrets. It was made from `state`, for the
    /// `wanted` config.
    pub(crate) fn secrets_in_plan(
        &self,
        plan: &Plan,
        state: &State,
        wanted: &ConfigRecord,
    ) -> Vec<Diagnostic> {
        let stored = &state.config;
        let is_changed = |(key, now): &(&String, &Setting)| {
            let has_moved = stored.deployed.get(*key).is_some_and(|it| it.source != now.source);
            now.value.is_secret()
                && (now.value.is_unknown() || has_moved && now.source != Source::Flag)
        };
        let changed = changed_secrets(wanted.deployed.iter().filter(is_changed).map(|it| it.0));

        let staying = plan.steps.iter().filter(|step| {
            step.planned.is_some()
                && !matches!(step.operation, Operation::Create | Operation::Delete)
        });
        let staying: HashSet<_> = staying.map(|step| &step.address).collect();
        let mut lines = uncompared_secrets(state, |record| staying.contains(&record.address));
        // The state encrypts a plain setting that reaches only secret fields.
        let hidden = wanted.deployed.iter().filter(|(key, now)| {
            !now.value.has_secret() && stored.value(key).is_some_and(Value::has_redacted)
        });
        lines.extend(hidden.map(|(key, _)| format!("the setting `{key}`, which only secrets use")));
        changed.into_iter().chain(self.uncompared(lines)).collect()
    }

    /// The same for the revision that `touched` some resources, and led from `before` to `after`.
    pub(crate) fn secrets_in_revision(
        &self,
        before: &State,
        after: &State,
        touched: &[Touched],
    ) -> Vec<Diagnostic> {
        let digests = [before, after].map(|state| {
            let settings = state.config.deployed.iter();
            settings.map(|(key, it)| (key, &it.ciphertext_digest)).collect::<BTreeMap<_, _>>()
        });
        let is_new = |(key, now): &(&&String, &&Option<_>)| {
            now.is_some() && digests[0].get(*key).is_some_and(|then| then != *now)
        };
        let changed = digests[1].iter().filter(is_new).map(|(key, _)| *key);
        let changed = changed_secrets(changed.filter(|_| !touched.is_empty()));
        let touched: HashSet<_> = touched.iter().map(|it| &it.address).collect();
        let lines = uncompared_secrets(before, |record| touched.contains(&record.address));
        changed.into_iter().chain(self.uncompared(lines)).collect()
    }

    /// The warning about the secrets that `lines` list; none if there are none.
    pub(crate) fn uncompared(&self, lines: Vec<String>) -> Option<Diagnostic> {
        let (stack, list) = (&self.stack_name, lines.join("\n"));
        let message = format!(
            "without a key to stack `{stack}`, these secrets could not be compared\n{list}"
        );
        let warning = (!lines.is_empty()).then(|| Diagnostic::warning(message))?;
        Some(match self.store.keyring.has_age_key() {
            true => warning.with_help("the age key that is set is not among `isoform key ls`"),
            false => warning,
        })
    }
}

/// The settings that are seen to differ from the `deployed` ones: by their values if those are
/// plain, and else by where they come from.
pub fn changed_settings<'a>(deployed: &ConfigRecord, wanted: &'a ConfigRecord) -> Vec<&'a String> {
    let differs = |(key, now): &(&String, &Setting)| match deployed.deployed.get(*key) {
        None => !deployed.deployed.is_empty(),
        Some(then) if then.value.has_redacted() => {
            now.source != then.source || wanted.overridden.contains(*key)
        }
        Some(then) => deployed.unfinished.contains(*key) || !then.value.same_data(&now.value),
    };
    wanted.deployed.iter().filter(differs).map(|(key, _)| key).collect()
}

fn changed_secrets<'a>(keys: impl Iterator<Item = &'a String>) -> Option<Diagnostic> {
    let list = keys.map(quoted).collect::<Vec<_>>().join(", ");
    let warning = || Diagnostic::warning(format!("secrets that changed in the config: {list}"));
    (!list.is_empty()).then(warning)
}

fn quoted(key: &String) -> String {
    format!("`{key}`")
}

/// A stand-in for each secret setting that, for all one can tell, is as it was `deployed`. One whose
/// ciphertext has changed since is left out, and so is unknown.
pub fn stand_ins(
    stack: &StackFile,
    file: &ConfigFile,
    deployed: &ConfigRecord,
) -> BTreeMap<String, String> {
    let is_as_deployed = |key: &str| {
        let source = deployed.deployed.get(key).map(|setting| setting.source);
        match file.get(key) {
            // A state of an earlier release does not say what it was deployed with.
            Some(Stored::Secret(_)) if deployed.deployed.is_empty() => true,
            Some(Stored::Secret(sealed)) => deployed.has_ciphertext(key, &sealed),
            _ => source.is_none_or(|source| source == Source::Env),
        }
    };
    let secret = stack.declarations().iter().filter(|(key, it)| match file.get(key) {
        Some(stored) => matches!(stored, Stored::Secret(_)),
        None => {
            it.secret && it.env.is_some() && (it.default.is_none() || deployed.value(key).is_some())
        }
    });
    secret
        .filter(|(key, _)| is_as_deployed(key))
        .map(|it| (it.0.clone(), REDACTED.into()))
        .collect()
}
