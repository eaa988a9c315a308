//! Asking a resource's provider to `check` and `diff` it.

use std::sync::Arc;

use isoform_model::description::TypeDescription;
use isoform_model::program::{ResourceSpec, Wait};
use isoform_model::provider::{Action, Call, CallOptions, Checked, Details, Difference};
use isoform_model::record::{Key, Metadata, Object, Place, Record};
use isoform_model::{Path, Scrubber, Value};

use super::choices::earlier_choices;
use super::restart;
use crate::calls::Activity;
use crate::diagnostics::Fallible;
use crate::plan::token;
use crate::run::{ConfiguredProvider, to_restore};
use crate::values::{Secrets, drop_incomparable, ephemeral_paths, keep_old};
use crate::walk::{NodeContext, Phase, Placement};

/// One resource of the program, evaluated and valid by its schema.
pub(crate) struct Resource<'a> {
    pub(crate) node: &'a NodeContext<'a>,
    pub(crate) spec: &'a ResourceSpec,
    pub(crate) provider: &'a Arc<ConfiguredProvider>,
    pub(crate) described: &'a TypeDescription,
    pub(crate) placement: Placement,
    /// The properties, with the schema's marks.
    pub(crate) properties: Value,
    /// The parts of them that come from ephemeral outputs.
    pub(super) ephemeral: Vec<Path>,
    activity: &'a Activity,
}

/// The replies to a `check` and a `diff` with the same options.
#[derive(Default)]
pub(super) struct Diffed {
    pub(super) inputs: Value,
    /// With the details of both.
    pub(super) difference: Difference,
    pub(super) options: CallOptions,
}

impl<'a> Resource<'a> {
    pub(crate) fn new(
        node: &'a NodeContext<'a>,
        spec: &'a ResourceSpec,
        provider: &'a Arc<ConfiguredProvider>,
        activity: &'a Activity,
    ) -> Fallible<Self> {
        let (run, kind) = (node.run, &spec.subject.resource_type.kind);
        let mut properties = spec.subject.properties.clone();
        let described = provider.resource(kind).map_err(|error| node.locator.at("type", error))?;
        run.secrets.learn(&properties);
        let (source, role) = (&provider.config.record.source, format!("resource {kind}"));
        let validated = run.providers.validate(source, role, &described.inputs, &mut properties);
        validated.map_err(|problems| node.locator.mistakes(problems))?;
        let ephemeral = ephemeral_paths(&properties, &node.persistent().unwrap_or_default());
        let placement = node.placement(spec, provider);
        Ok(Self { node, spec, provider, described, placement, properties, ephemeral, activity })
    }

    /// The options of calls about the object that bears `old`'s token, or about a new one.
    pub(crate) fn options(&self, old: Option<&Record>) -> CallOptions {
        let (run, options) = (self.node.run, &self.spec.options);
        let seed = run.seed(self.node.address());
        let ignored = options.ignore_changes.iter().filter(|_| old.is_some());
        let restart = restart::digest(self.node, &options.restart_on, old);
        let controlled = run.state.observed.lock().controlled.get(self.node.address()).cloned();
        let restore = self.node.earlier().and_then(|earlier| to_restore(earlier, self.described));
        CallOptions {
            token: old.map_or_else(|| token(&seed, "token"), |old| old.token.clone()),
            seed,
            salt: run.seeds.digest(["salt", &self.spec.subject.resource_type.provider]),
            provisional: run.options.provisional,
            applying: self.node.phase == Phase::Apply,
            restart_unknown: restart.is_none(),
            restart: restart.unwrap_or_default(),
            controlled: controlled.unwrap_or_default(),
            follows_change: self.node.upstream.changing,
            ignore_changes: ignored.map(|path| path.0.clone()).collect(),
            force_conflicts: options.force_conflicts,
            upgrade: run.options.upgrade,
            restore: restore.as_ref().map(Into::into).unwrap_or_default(),
            rerun: run.revision.is_some() && run.options.reruns(self.node.address()),
            skip_hooks: run.revision.is_some() && run.options.skip_hooks,
            checks_members: run.enforcer.is_some(),
            skip_readiness: !matches!(options.wait, Wait::Provider),
            ..self.provider.options.clone()
        }
    }

    pub(crate) fn call(&self, options: CallOptions) -> Call {
        let subject = &self.spec.subject;
        self.activity.call(&subject.resource_type.kind, &subject.directory, options)
    }

    /// Has the provider check the properties, with `old`'s values at the paths `kept`.
    pub(crate) async fn check(
        &self,
        call: &Call,
        old: Option<&Object>,
        kept: &[Path],
    ) -> Fallible<Checked> {
        let (run, provider, locator) = (self.node.run, self.provider, &self.node.locator);
        let mut inputs = self.properties.clone();
        old.iter().for_each(|old| keep_old(&mut inputs, &old.inputs, kept));
        if let Some(old) = old.filter(|old| run.is_redacted && old.inputs.has_redacted()) {
            self.doubt_what_follows_settings(old, &mut inputs);
            // Only the provider knows all that is secret, such as the data of a Secret.
            let marked = run.calls.work(provider.instance.check(call, &inputs, None)).await;
            marked.iter().for_each(|marked| inputs.conceal_like(&marked.inputs));
        }
        let assumed = old.map(|old| self.as_if_unchanged(old, &mut inputs));
        let chosen =
            earlier_choices(self.node, self.described, &self.properties, assumed.as_deref());
        let check = provider.instance.check(call, &inputs, chosen.as_ref());
        let mut checked = run.calls.work(check).await.map_err(|problems| {
            // Without a path, it is as likely a server that did not answer.
            let theirs = provider.is_offline() || problems.iter().any(|p| p.path.is_some());
            if theirs { locator.mistakes(problems) } else { locator.errors(problems) }
        })?;
        if self.node.phase == Phase::Apply && checked.inputs.has_unknown() {
            let breach = provider.breach("left an input unknown that is about to be written");
            return Err(locator.errors(breach));
        }
        Secrets::with_config(&inputs, &provider.config.record.config).conceal(&mut checked.inputs);
        self.described.inputs.conceal(&mut checked.inputs);
        old.iter().for_each(|old| self.keep_what_follows_stand_ins(old, &mut checked.inputs));
        run.engine.scrubber.learn(&checked.inputs);
        Ok(checked)
    }

    /// Has the provider check the properties and compare them with `old`.
    pub(super) async fn diff(
        &self,
        options: CallOptions,
        old: Option<&Object>,
        kept: &[Path],
    ) -> Fallible<Diffed> {
        let (run, call, locator) = (self.node.run, self.call(options), &self.node.locator);
        let Checked { mut inputs, details } = self.check(&call, old, kept).await?;
        let assumed = old.map(|old| self.as_if_unchanged(old, &mut inputs));
        let diff = self.provider.instance.diff(&call, assumed.as_deref(), &inputs);
        let difference = run.calls.work(diff).await.or_else(|problems| {
            assumed.and_then(|old| self.without_provider(&old, &inputs)).ok_or(problems)
        });
        let mut difference = difference.map_err(|problems| {
            // A warning of `check` is often the cause.
            let warnings = details.warnings.iter().map(|warning| locator.warning(warning));
            warnings.chain(locator.errors(problems)).collect::<Vec<_>>()
        })?;
        if old.is_none() {
            difference.action = Action::Create;
        } else if matches!(difference.action, Action::Create | Action::Delete) {
            let breach = self.provider.breach("gave a diff that is not same, update or replace");
            return Err(locator.errors(breach));
        }
        for secrets in [&inputs].into_iter().chain(old.map(|old| &old.inputs)).map(Secrets::of) {
            let own = difference.before.iter_mut().chain(&mut difference.after);
            own.for_each(|side| secrets.conceal(side));
            let members = difference.members.iter_mut();
            let members = members.flat_map(|m| m.before.iter_mut().chain(&mut m.after));
            members.for_each(|side| secrets.conceal_copies(side));
        }
        let sides = difference.members.iter().flat_map(|member| &member.after);
        sides.for_each(|side| run.engine.scrubber.learn(side));
        difference.details = details.merge(difference.details);
        self.conceal_keys(&mut difference.details);
        let gaps = std::mem::take(&mut difference.details.unchecked);
        run.state.observed.lock().unchecked.add(self.node.address(), gaps);
        if let Some(old) = old.filter(|_| run.is_redacted) {
            drop_incomparable(old, &mut inputs, &mut difference);
        }
        Ok(Diffed { inputs, difference, options: call.options })
    }

    /// Keys are stored in the clear, so one that holds a secret of the provider's config, such as
    /// an account's id, becomes a digest. On a shared target they must stay the objects' ids.
    fn conceal_keys(&self, details: &mut Details) {
        let (secrets, seeds) = (Scrubber::default(), &self.node.run.seeds);
        if !self.provider.place.target().is_shared() {
            secrets.learn(&self.provider.config.record.config);
        }
        for key in details.claims.iter_mut().chain(&mut details.locks) {
            if secrets.is_in(key) {
                *key = format!("{} ({})", secrets.scrub(key), seeds.digest([&**key]));
            }
        }
    }

    /// The record that the replies lead to, without its object's id and outputs.
    pub(super) fn draft(&self, key: Key, place: Place, diffed: &Diffed) -> Record {
        let (ResourceSpec { subject, options }, details) = (self.spec, &diffed.difference.details);
        let known = |ids| {
            let watched = self.node.fingerprints(ids).into_iter();
            watched.filter_map(|(address, digest)| Some((address, digest?))).collect()
        };
        let restart_on = known(&options.restart_on);
        let guarded = options.protect || options.retain_on_delete;
        let metadata = Metadata {
            protect: options.protect,
            retain: options.retain_on_delete,
            timeout: options.timeout.map(|timeout| timeout.as_secs().max(1)),
            keep_previous: options.keep_previous,
            deposed_at: 0,
            follows_lookup: self.node.upstream.follows_lookup
                || self.node.earlier().is_some_and(|earlier| earlier.metadata.follows_lookup),
            skip_readiness: diffed.options.skip_readiness,
            ignore_changes: options.ignore_changes.clone(),
            directory: subject.directory.clone(),
            imported: None,
            claims: details.claims.clone(),
            occupies: details.occupies.clone(),
            contains: details.contains.clone(),
            uses: if guarded { details.uses.clone() } else { Vec::new() },
            locks: details.locks.clone(),
            delete_warning: details.delete_warning.clone(),
            fingerprint: self.fingerprint(diffed),
            restart: restart::to_store(&self.node.run.seeds, &diffed.options.restart, &restart_on),
            restart_on,
            replace_on: known(&options.replace_on),
        };
        let object = Object {
            kind: subject.resource_type.kind.clone(),
            inputs: diffed.inputs.clone(),
            schema_version: self.described.schema_version,
            ..Object::default()
        };
        Record {
            key,
            address: self.node.address().clone(),
            package: subject.resource_type.provider.clone(),
            provider: self.provider.id.clone(),
            place,
            token: diffed.options.token.clone(),
            object,
            dependencies: self.node.upstream.keys.clone(),
            metadata,
            ..Record::default()
        }
    }

    /// Empty while it is unknown. What is ignored or ephemeral is no change, so it is left out.
    fn fingerprint(&self, diffed: &Diffed) -> String {
        let mut inputs = diffed.inputs.clone();
        let left_out = self.spec.options.ignore_changes.iter().chain(&self.ephemeral);
        left_out.for_each(|pattern| inputs.remove(pattern));
        if inputs.has_unknown() {
            return String::new();
        }
        self.node.run.seeds.digest([&*diffed.options.token, &*inputs.to_json_text()])
    }
}
