//! Recording the config that a run deploys. A value counts as deployed only once a run has
//! succeeded and left nothing out.

use std::collections::BTreeSet;

use isoform_model::config::{ConfigRecord, Source};
use isoform_model::state::{Change, State};
use isoform_model::{Scrubber, Value};

use super::applier::Applier;
use crate::diagnostics::Fallible;

impl Applier<'_> {
    /// Before the first write, so that it holds if the run fails or is killed.
    pub(super) async fn begin_config(&self, wanted: &ConfigRecord) -> Fallible<()> {
        let config = self.run.state.view(|state| {
            let mut config = begun(&state.config, wanted);
            // After a rollback that fails, the next `up` must not go on with the bad release.
            if self.plan.revision().is_some() {
                config.remembered.clone_from(&wanted.remembered);
                config.conceal_like(wanted);
            }
            config
        });
        self.run.state.commit(vec![Change::SetConfig(config.into())]).await
    }

    /// After the run has succeeded.
    pub(super) async fn finish_config(&self, wanted: &ConfigRecord) -> Fallible<()> {
        let (options, steps) = (&self.run.options, &self.plan.steps);
        let is_whole = options.targets.is_empty()
            && options.excludes.is_empty()
            && !steps.iter().any(|step| step.withheld);
        let config = self.run.state.view(|state| {
            let (base, remembered) =
                (if is_whole { wanted } else { &state.config }, wanted.remembered.clone());
            let mut config = ConfigRecord { remembered, ..base.clone() };
            config.overridden.retain(|key| !remembers_flag(wanted, key));
            conceal_used_as_secrets(&mut config, state, &self.run.engine.scrubber);
            config
        });
        self.run.state.commit(vec![Change::SetConfig(config.into())]).await
    }

    /// After a `destroy`. Remembered values stay, as the config file does.
    pub(super) async fn clear_config(&self) -> Fallible<()> {
        let remembered = self.run.state.view(|state| state.config.remembered.clone());
        let config = ConfigRecord { remembered, ..ConfigRecord::default() };
        self.run.state.commit(vec![Change::SetConfig(config.into())]).await
    }
}

fn remembers_flag(config: &ConfigRecord, key: &str) -> bool {
    config.overridden.contains(key)
        && config.deployed.get(key).is_some_and(|setting| setting.source == Source::Remembered)
}

/// `stored`, with the keys that `wanted` changes. It gets none of the new values: which of them end
/// up in secret fields is not known yet.
fn begun(stored: &ConfigRecord, wanted: &ConfigRecord) -> ConfigRecord {
    let differs = |key: &&String| {
        !stored.value(key).zip(wanted.value(key)).is_some_and(|(old, new)| old.same_data(new))
    };
    let mut config = stored.clone();
    let keys = stored.deployed.keys().chain(wanted.deployed.keys());
    config.unfinished.extend(keys.filter(differs).chain(&wanted.unfinished).cloned());
    config.overridden.extend(wanted.overridden.iter().filter(differs).cloned());
    config.conceal_like(wanted);
    config
}

/// Marks the texts that the stack uses in secret fields alone, such as a password whose declaration
/// lacks `secret: true`. The rest of the state has them only encrypted.
fn conceal_used_as_secrets(config: &mut ConfigRecord, state: &State, secrets: &Scrubber) {
    let objects = state.records.values().map(|record| &record.object);
    let inputs = objects.flat_map(|it| it.members.iter().map(|it| &it.inputs).chain([&it.inputs]));
    let providers = state.providers.values().map(|provider| &provider.config);
    let values: Vec<&Value> = inputs.chain(providers).chain([&state.outputs]).collect();
    let mut texts = BTreeSet::new();
    for (_, value) in config.values_mut() {
        value.visit_strings(&mut |text, secret| texts.extend((!secret).then(|| text.to_owned())));
    }
    texts.remove("");
    // One pass for all, since few stacks have any such text.
    if texts.iter().any(|text| secrets.is_in(text)) || occurs(&texts, &values, true) {
        let is_secret = |text: &str| {
            let own = BTreeSet::from([text.to_owned()]);
            texts.contains(text)
                && (secrets.is_in(text) || occurs(&own, &values, true))
                && !occurs(&own, &values, false)
        };
        config.values_mut().for_each(|(_, value)| value.conceal_strings(&is_secret));
    }
}

/// Whether one of the `texts` is, in any encoding, in a secret string of `values` or else in a plain one.
fn occurs(texts: &BTreeSet<String>, values: &[&Value], in_secret: bool) -> bool {
    let (forms, mut found) = (Scrubber::default(), false);
    texts.iter().for_each(|text| forms.add(text));
    for value in values.iter().filter(|_| !texts.is_empty()) {
        value.visit_strings(&mut |own, secret| {
            found = found || (secret == in_secret && (texts.contains(own) || forms.is_in(own)));
        });
    }
    found
}
