//! The config that a rollback returns to.

use isoform_model::Diagnostic;
use isoform_model::config::{ConfigRecord, Source};
use isoform_model::record::Record;
use isoform_model::state::State;

use crate::PlanOptions;
use crate::run::Revision;

/// The `earlier` config, and any warning. Remembered values go back too, or the next `up` would
/// deploy the newer release again. They stay only if `--target` leaves part of that release in
/// place, which the next `up` would otherwise undo.
pub(super) fn restored(
    earlier: &ConfigRecord,
    revision: &Revision,
    present: &State,
    options: &PlanOptions,
) -> (ConfigRecord, Option<Diagnostic>) {
    let mut config = earlier.clone();
    config.conceal_like(&present.config);
    let is_newer = |record: &Record| {
        let then = revision.records.get(&record.address).map(|it| it.as_declared().inputs);
        !then.is_some_and(|then| then.same_data(&record.as_declared().inputs))
    };
    let mut current = present.records.values().filter(|record| record.status.is_current());
    if options.targets.is_empty()
        || !current.any(|it| !options.selects(&it.address) && is_newer(it))
    {
        return (config, None);
    }
    let ConfigRecord { deployed, remembered, .. } = &present.config;
    config.remembered.clone_from(remembered);
    let staying = remembered.iter().filter(|(key, now)| {
        deployed.get(*key).is_none_or(|it| it.source != Source::Flag)
            && !earlier.value(key).is_some_and(|then| then.same_data(&now.value))
    });
    let staying: Vec<_> = staying.map(|(key, it)| format!("`{key}` is {}", it.value)).collect();
    let warning = (!staying.is_empty()).then(|| {
        let headline = "remembered values stay, since --target leaves newer resources in place";
        Diagnostic::warning(format!("{headline}\n{}", staying.join("\n")))
            .with_help("the next `up` deploys them again, unless `--config` gives others")
    });
    (config, warning)
}
