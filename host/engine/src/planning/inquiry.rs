//! The questions that a resource's provider is asked before a step is chosen.

use std::collections::BTreeMap;
use std::sync::Arc;

use isoform_model::description::TypeDescription;
use isoform_model::program::{NodeId, ResourceSpec, Wait};
use isoform_model::provider::{Action, Call, CallOptions, Details, Difference, Problem};
use isoform_model::record::{Health, Key, Metadata, Object, Place, Record, Status};
use isoform_model::{Address, Diagnostic, Path, Scrubber, Value};

use crate::run::{Activity, Blame, Fallible, Run, Session, token};
use crate::values::{Secrets, keep_old};
use crate::walk::{Phase, Site};

/// One resource, ready to be asked about.
pub(crate) struct Inquiry<'a> {
    pub(crate) run: &'a Run,
    pub(crate) site: &'a Site,
    pub(crate) spec: &'a ResourceSpec,
    pub(crate) session: &'a Arc<Session>,
    pub(crate) described: &'a TypeDescription,
    pub(crate) activity: &'a Activity,
    pub(crate) blame: Blame,
    pub(crate) phase: Phase,
    /// The properties, with the schema's marks.
    pub(crate) declared: Value,
    /// The parts of them that come from ephemeral outputs.
    pub(crate) ephemeral: Vec<Path>,
}

/// What the provider said.
pub(crate) struct Answer {
    pub(crate) inputs: Value,
    pub(crate) difference: Difference,
    pub(crate) details: Details,
    pub(crate) options: CallOptions,
}

impl<'a> Inquiry<'a> {
    /// Fails if the properties do not fit the type's schema.
    pub(crate) fn new(
        run: &'a Run,
        site: &'a Site,
        spec: &'a ResourceSpec,
        session: &'a Arc<Session>,
        activity: &'a Activity,
        phase: Phase,
    ) -> Fallible<Self> {
        let (blame, kind) = (site.blame(), &spec.subject.resource_type.kind);
        let described = session.resource(kind).map_err(|error| blame.at("type", error))?;
        run.sources.learn(&spec.subject.properties);
        let mut declared = spec.subject.properties.clone();
        described.inputs.conceal(&mut declared);
        run.engine.scrubber.learn(&declared);
        let (source, role) = (&session.setup.record.source, format!("resource {kind}"));
        let problems = run.validate(source, role, &described.inputs, &declared);
        if !problems.is_empty() {
            return Err(blame.mistakes(problems));
        }
        let mut ephemeral = site.steady().unwrap_or_default().unknown_paths();
        ephemeral.retain(|path| declared.get(path).is_some_and(|part| !part.has_unknown()));
        Ok(Self {
            run,
            site,
            spec,
            session,
            described,
            activity,
            blame,
            phase,
            declared,
            ephemeral,
        })
    }

    /// The options of calls about the object that bears `old`'s token, or about a new one.
    pub(crate) fn options(&self, old: Option<&Record>) -> CallOptions {
        let (run, options) = (self.run, &self.spec.options);
        let seed = run.seed(self.site.address());
        let watched = watched(self.run, self.site, &options.restart_on);
        let known: Option<Vec<&str>> = watched.values().map(Option::as_deref).collect();
        let restart_unknown = known.is_none();
        let restart = known.filter(|all| !all.is_empty()).map(|mut all| {
            all.sort_unstable();
            run.seeds.digest(all)
        });
        CallOptions {
            token: old.map_or_else(|| token(&seed, "token"), |old| old.token.clone()),
            seed,
            salt: run.seeds.digest(["salt", &self.spec.subject.resource_type.provider]),
            provisional: run.options.provisional,
            applying: self.phase == Phase::Apply,
            restart: restart.unwrap_or_default(),
            restart_unknown,
            follows_change: self.site.flow.changing,
            ignore_changes: old
                .iter()
                .flat_map(|_| &options.ignore_changes)
                .map(|path| path.0.clone())
                .collect(),
            force_conflicts: options.force_conflicts,
            upgrade: run.options.upgrade,
            skip_readiness: !matches!(options.wait, Wait::Provider),
            ..run.call_options(Some(self.session))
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
    ) -> Fallible<(Value, Details)> {
        let mut inputs = self.declared.clone();
        old.iter().for_each(|old| keep_old(&mut inputs, &old.inputs, kept));
        let check = self.session.instance.check(call, &inputs, old.map(|old| &old.inputs));
        let mut checked = self.run.work(check).await.map_err(|problems| {
            // Without a path, it is as likely a server that did not answer.
            let theirs = self.session.offline || problems.iter().any(|p| p.path.is_some());
            if theirs { self.blame.mistakes(problems) } else { self.blame.errors(problems) }
        })?;
        if self.phase == Phase::Apply && checked.inputs.has_unknown() {
            let breach = self.session.breach("left an input unknown that is about to be written");
            return Err(self.blame.errors(vec![breach]));
        }
        let config = &self.session.setup.record.config;
        Secrets::with_config(&inputs, config).conceal(&mut checked.inputs);
        self.described.inputs.conceal(&mut checked.inputs);
        self.run.engine.scrubber.learn(&checked.inputs);
        Ok((checked.inputs, checked.details))
    }

    /// Has the provider check the properties and compare them with `old`.
    pub(crate) async fn ask(
        &self,
        options: CallOptions,
        old: Option<&Object>,
        kept: &[Path],
    ) -> Fallible<Answer> {
        let call = self.call(options);
        let (inputs, details) = self.check(&call, old, kept).await?;
        let difference = self.run.work(self.session.instance.diff(&call, old, &inputs)).await;
        let mut difference = difference.map_err(|problems| {
            // A doubt that `check` had is often the cause.
            let doubt =
                |it: &Problem| self.blame.explain("properties", it.clone(), Diagnostic::warning);
            details
                .warnings
                .iter()
                .map(doubt)
                .chain(self.blame.errors(problems))
                .collect::<Vec<_>>()
        })?;
        match (old, difference.action) {
            (None, _) => difference.action = Action::Create,
            (Some(_), Action::Create | Action::Delete) => {
                let breach = self.session.breach("gave a diff that is not same, update or replace");
                return Err(self.blame.errors(vec![breach]));
            }
            (Some(_), _) => {}
        }
        let secrets = [Some(&inputs), old.map(|old| &old.inputs)].map(|side| side.map(Secrets::of));
        for secrets in secrets.iter().flatten() {
            let own = difference.before.iter_mut().chain(&mut difference.after);
            own.for_each(|side| secrets.conceal(side));
            let members = difference.members.iter_mut();
            let members = members.flat_map(|m| m.before.iter_mut().chain(&mut m.after));
            members.for_each(|side| secrets.conceal_copies(side));
        }
        let sides = difference.members.iter().flat_map(|member| &member.after);
        sides.for_each(|side| self.run.engine.scrubber.learn(side));
        let mut details = merged(details, std::mem::take(&mut difference.details));
        self.conceal_keys(&mut details);
        Ok(Answer { inputs, difference, details, options: call.options })
    }

    /// Keys are stored in the clear, so one that holds a secret of the provider's config, such as
    /// an account's id, becomes a digest. On a cluster they must stay the objects' ids.
    fn conceal_keys(&self, details: &mut Details) {
        let secrets = Scrubber::default();
        if self.session.place.cluster.is_none() {
            secrets.learn(&self.session.setup.record.config);
        }
        for key in details.claims.iter_mut().chain(&mut details.locks) {
            if secrets.is_in(key) {
                *key = format!("{} ({})", secrets.scrub(key), self.run.seeds.digest([&**key]));
            }
        }
    }

    /// The record that an answer leads to, without its object's id and outputs.
    pub(crate) fn draft(&self, key: Key, place: Place, answer: &Answer) -> Record {
        let (subject, options) = (&self.spec.subject, &self.spec.options);
        let known = |ids| {
            let watched = watched(self.run, self.site, ids).into_iter();
            watched.filter_map(|(address, digest)| Some((address, digest?))).collect()
        };
        let guarded = options.protect || options.retain_on_delete;
        let metadata = Metadata {
            protect: options.protect,
            retain: options.retain_on_delete,
            timeout: options.timeout.map(|timeout| timeout.as_secs().max(1)),
            skip_readiness: !matches!(options.wait, Wait::Provider),
            directory: subject.directory.clone(),
            imported: None,
            claims: answer.details.claims.clone(),
            occupies: answer.details.occupies.clone(),
            contains: answer.details.contains.clone(),
            uses: if guarded { answer.details.uses.clone() } else { Vec::new() },
            locks: answer.details.locks.clone(),
            delete_warning: answer.details.delete_warning.clone(),
            fingerprint: self.fingerprint(answer),
            restart_on: known(&options.restart_on),
            replace_on: known(&options.replace_on),
        };
        let object = Object {
            kind: subject.resource_type.kind.clone(),
            inputs: answer.inputs.clone(),
            schema_version: self.described.schema_version,
            ..Object::default()
        };
        Record {
            key,
            address: self.site.address().clone(),
            package: subject.resource_type.provider.clone(),
            provider: self.session.id.clone(),
            place,
            token: answer.options.token.clone(),
            object,
            status: Status::Current,
            health: Health::Ready,
            dependencies: self.site.flow.keys.clone(),
            metadata,
        }
    }

    /// Empty while it is unknown. What is ignored or ephemeral is no change, so it is left out.
    fn fingerprint(&self, answer: &Answer) -> String {
        let mut inputs = answer.inputs.clone();
        let left_out = self.spec.options.ignore_changes.iter().chain(&self.ephemeral);
        left_out.for_each(|pattern| inputs.remove(pattern));
        if inputs.has_unknown() {
            return String::new();
        }
        self.run.seeds.digest([&*answer.options.token, &*inputs.to_json_text()])
    }
}

/// The fingerprints of what an option lists; none for one that is unknown.
pub(crate) fn watched(run: &Run, site: &Site, ids: &[NodeId]) -> BTreeMap<Address, Option<String>> {
    ids.iter().map(|id| (id.address.clone(), site.fingerprint(run, id))).collect()
}

fn merged(first: Details, second: Details) -> Details {
    fn union(mut first: Vec<String>, second: Vec<String>) -> Vec<String> {
        first.extend(second);
        first.sort_unstable();
        first.dedup();
        first
    }
    Details {
        claims: union(first.claims, second.claims),
        occupies: union(first.occupies, second.occupies),
        provides: union(first.provides, second.provides),
        contains: union(first.contains, second.contains),
        ensures: union(first.ensures, second.ensures),
        can_ensure: first.can_ensure || second.can_ensure,
        uses: union(first.uses, second.uses),
        locks: union(first.locks, second.locks),
        changed: union(first.changed, second.changed),
        needs: [first.needs, second.needs].concat(),
        warnings: [first.warnings, second.warnings].concat(),
        reasons: [first.reasons, second.reasons].concat(),
        stale: [first.stale, second.stale].concat(),
        delete_warning: second.delete_warning.or(first.delete_warning),
        delete_first: first.delete_first || second.delete_first,
        uncertain: first.uncertain || second.uncertain,
        needs_consent: first.needs_consent || second.needs_consent,
        losses: second.losses,
        in_use: second.in_use,
        owned_by: second.owned_by,
    }
}
