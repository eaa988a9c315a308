//! Choosing the step for one resource. Plan and apply both do it here.

use std::sync::Arc;

use isoform_model::program::{ResourceSpec, Wait};
use isoform_model::provider::{Action, CallOptions, Problem};
use isoform_model::record::{Health, Key, Record, Status};
use isoform_model::{Address, Diagnostic};

use super::Decision;
use super::inquiry::{Answer, Inquiry, watched};
use crate::run::{Fallible, Run, Session};
use crate::walk::{Phase, Site};
use crate::{Mode, Operation, TaskKind};

pub(crate) async fn decide(
    run: &Run,
    site: &Site,
    spec: &ResourceSpec,
    session: &Arc<Session>,
    phase: Phase,
) -> Fallible<Decision> {
    let address = site.address();
    let activity = run.start(address, TaskKind::Preparing(format!("planning {address}")));
    let decision =
        async { Inquiry::new(run, site, spec, session, &activity, phase)?.decide().await };
    let decision = run.unless_interrupted(decision).await;
    activity.finish(decision)
}

/// A step, before it is written down.
struct Choice {
    operation: Operation,
    answer: Answer,
    reasons: Vec<String>,
    uncertain: bool,
}

impl Choice {
    fn new(operation: Operation, answer: Answer) -> Self {
        let reasons = answer.details.reasons.iter().map(reason).collect();
        Self { operation, reasons, uncertain: answer.details.uncertain, answer }
    }
}

fn reason(problem: &Problem) -> String {
    match &problem.path {
        Some(path) if !problem.message.contains(path) => format!("`{path}`: {}", problem.message),
        _ => problem.message.clone(),
    }
}

impl Inquiry<'_> {
    async fn decide(self) -> Fallible<Decision> {
        let place = self.place();
        let mut old = self.stored(place.as_ref()).await?;
        let to_import = self.spec.options.import.as_deref().filter(|_| old.is_none());
        let readable = place.clone().filter(|_| !self.declared.has_unknown());
        if let (Some(id), Some(place)) = (to_import, readable) {
            old = Some(self.imported(id, place).await?);
        }
        let mut choice = match old.as_deref().filter(|old| old.status != Status::Gone) {
            Some(old) if to_import.is_some() => self.import(old).await?,
            Some(old) => self.change(old).await?,
            None => Choice::new(Operation::Create, self.ask(self.options(None), None, &[]).await?),
        };
        if to_import.is_some() && old.is_none() {
            (choice.operation, choice.uncertain) = (Operation::Import, true);
        }
        if place.is_none() && self.run.ledger.knows(self.site.address()) {
            choice.uncertain = true;
            choice.reasons.push("where it lives is not known until apply".into());
            if matches!(choice.operation, Operation::Same | Operation::Wait) {
                choice.operation = Operation::Update;
                choice.answer.difference.outputs = None;
            }
        }

        let Choice { operation, answer, reasons, uncertain } = choice;
        let key = match old.as_ref().filter(|_| operation != Operation::Replace) {
            Some(old) => old.key.clone(),
            None => Key(answer.options.token.as_str().into()),
        };
        let mut draft = self.draft(key, place.unwrap_or_default(), &answer);
        draft.metadata.imported = old.as_ref().and_then(|old| old.public_import_id());
        let mut decision = Decision {
            operation,
            withheld: false,
            uncertain,
            session: self.session.clone(),
            scope: self.scope(),
            old,
            draft,
            declared: self.spec.subject.properties.clone(),
            difference: answer.difference,
            details: answer.details,
            reasons,
            options: answer.options,
            moving: self.is_moving(),
            blame: self.blame.clone(),
        };
        decision.withheld = is_withheld(&decision, self.run.options.mode);
        Ok(decision)
    }

    async fn import(&self, old: &Record) -> Fallible<Choice> {
        let mut options = self.options(Some(old));
        options.import = true;
        let answer =
            self.ask(options, Some(&old.object), &self.spec.options.ignore_changes).await?;
        let choice = Choice::new(Operation::Import, answer);
        let address = self.site.address();
        let named = self.run.options.take_over.iter().any(|name| name.contains(address));
        if let Some(owner) = choice.answer.details.owned_by.as_ref().filter(|_| !named) {
            let message = format!("the object to import belongs to another stack\n{owner}");
            let help = format!(
                "give this stack an object of its own; or, to take it from the other, pass \
                 `--take-over '{address}'`"
            );
            let error = Diagnostic::error(message).with_help(help);
            return Err(self.blame.at("options.import", error).into());
        }
        if choice.answer.difference.action != Action::Replace {
            return Ok(choice);
        }
        let lines = ["importing it would replace it".to_owned()].into_iter().chain(choice.reasons);
        let error = Diagnostic::mistake(lines.collect::<Vec<_>>().join("\n"))
            .with_help("declare the object as it is; once it is imported, it can be changed");
        Err(self.blame.at("options.import", error).into())
    }

    async fn change(&self, old: &Record) -> Fallible<Choice> {
        let (options, ignored) = (&self.spec.options, &self.spec.options.ignore_changes);
        let mut call = self.options(Some(old));
        // An import is one until its first write has gone through.
        call.import = old.awaits_declaration()
            || (old.health == Health::Unready
                && options.import.is_some()
                && options.import == old.metadata.imported);
        let steady = [ignored.as_slice(), &self.ephemeral].concat();
        let mut answer = self.ask(call.clone(), Some(&old.object), &steady).await?;
        // A mark alone is not worth a write, unless it must displace another stack's.
        if old.awaits_declaration() && answer.details.owned_by.is_none() {
            let plain = CallOptions { import: false, ..call.clone() };
            let unmarked = self.ask(plain, Some(&old.object), &steady).await;
            let same = unmarked.ok().filter(|it| it.difference.action == Action::Same);
            answer = same.unwrap_or(answer);
        }
        let writes = answer.difference.action != Action::Same || old.health == Health::Unready;
        if writes && !self.ephemeral.is_empty() {
            answer = self.ask(call, Some(&old.object), ignored).await?;
        }
        let action = answer.difference.action;
        let mut choice = Choice::new(Operation::Update, answer);

        let requested = self.run.options.replace.iter().any(|r| r.contains(self.site.address()));
        let triggers = self.changed(&options.replace_on, &old.metadata.replace_on);
        if requested || action == Action::Replace || !triggers.is_empty() {
            let certain = requested
                || triggers.iter().any(|(_, known)| *known)
                || (action == Action::Replace && !choice.uncertain);
            choice.uncertain = !certain;
            choice.reasons.extend(requested.then(|| "`--replace` names it".to_owned()));
            choice.reasons.extend(triggers.iter().map(|trigger| because(trigger, "replaceOn")));
            return self.replace(old, choice).await;
        }
        if action == Action::Same {
            let unready = self.why_unready(old)?;
            choice.operation = if unready.is_some() { Operation::Wait } else { Operation::Same };
            choice.reasons = unready.into_iter().collect();
            // What is unknown cannot be the same, whatever the provider says.
            if choice.answer.inputs.has_unknown() {
                (choice.operation, choice.uncertain) = (Operation::Update, true);
            }
        } else {
            let restarts = self.changed(&options.restart_on, &old.metadata.restart_on);
            choice.reasons.extend(restarts.iter().map(|trigger| because(trigger, "restartOn")));
        }
        Ok(choice)
    }

    async fn replace(&self, old: &Record, mut choice: Choice) -> Fallible<Choice> {
        let mut options = self.options(None);
        options.replacing = old.object.id.as_str().into();
        let mut fresh = self.ask(options, None, &[]).await?;
        let first = &mut choice.answer;
        let clash = fresh.details.claims.iter().find(|claim| old.metadata.claims.contains(claim));
        let must = first.details.delete_first || fresh.details.delete_first || clash.is_some();
        let delete_first = self.spec.options.delete_before_replace.unwrap_or(false) || must;
        if must && self.spec.options.delete_before_replace == Some(false) {
            let error = Diagnostic::mistake("its successor cannot stand beside it")
                .with_help("give the successor another name, or allow `deleteBeforeReplace`");
            return Err(self.blame.at("options.deleteBeforeReplace", error).into());
        }
        let is_due = !choice.uncertain && self.run.options.mode == Mode::Full;
        if let Some(name) = clash.filter(|_| is_due && self.spec.options.retain_on_delete) {
            let message = "it would be replaced, but its old object is retained and keeps the name";
            let lines = [format!("{message} `{name}`")].into_iter().chain(choice.reasons);
            let error = Diagnostic::error(lines.collect::<Vec<_>>().join("\n"))
                .with_help("give the successor another name, or remove `retainOnDelete`");
            return Err(self.blame.at("options.retainOnDelete", error).into());
        }
        choice.operation = match delete_first {
            true => Operation::DeleteThenCreate,
            false => Operation::Replace,
        };
        // The preview compares the old object with its successor, new name and all.
        fresh.difference.before = first.difference.before.take();
        fresh.difference.action = Action::Replace;
        if fresh.difference.before.is_some() != fresh.difference.after.is_some() {
            (fresh.difference.before, fresh.difference.after) = (None, None);
        }
        choice.reasons.extend(fresh.details.reasons.iter().map(reason));
        fresh.details.needs_consent |= first.details.needs_consent;
        fresh.details.losses.append(&mut first.details.losses);
        Ok(Choice { answer: fresh, ..choice })
    }

    /// Those of `ids` that differ from when they were `stored`, and whether that is certain.
    fn changed(
        &self,
        ids: &[isoform_model::program::NodeId],
        stored: &std::collections::BTreeMap<Address, String>,
    ) -> Vec<(Address, bool)> {
        let now = watched(self.run, self.site, ids).into_iter();
        now.filter(|(address, now)| {
            stored.get(address).is_some_and(|old| Some(old) != now.as_ref())
        })
        .map(|(address, now)| (address, now.is_some()))
        .collect()
    }

    fn why_unready(&self, old: &Record) -> Fallible<Option<String>> {
        let trouble = self.run.learned.lock().trouble.get(&old.key).cloned();
        Ok(match (&old.health, &self.spec.options.wait) {
            (Health::Unready, _) => Some(match trouble {
                Some(trouble) => format!("it did not become ready last time: {trouble}"),
                None => "its last change was not seen to finish".into(),
            }),
            (Health::Troubled, Wait::Provider) => Some(trouble.unwrap_or("it is not ready".into())),
            // Nobody waited for it until now.
            (_, Wait::Provider) if old.metadata.skip_readiness => trouble,
            (_, Wait::Until(rule)) if !rule.holds(&self.run.outputs(old))? => {
                Some(format!("`{}` does not hold", rule.text()))
            }
            _ => None,
        })
    }

    fn scope(&self) -> Arc<str> {
        let (subject, place) = (&self.spec.subject, &self.session.place);
        match (&subject.cluster, &place.cluster) {
            (_, Some(id)) => format!("cluster {id}"),
            (Some(name), None) => format!("the cluster called {name}"),
            (None, None) if self.session.offline => format!("the provider {}", subject.provider),
            (None, None) => format!("{} {}", subject.resource_type.provider, place.target),
        }
        .into()
    }
}

fn because((address, certain): &(Address, bool), option: &str) -> String {
    format!(
        "`{address}` {}, and `{option}` lists it",
        if *certain { "changed" } else { "may change" }
    )
}

fn is_withheld(decision: &Decision, mode: Mode) -> bool {
    let replaces_member = decision.difference.members.iter().any(|m| m.action == Action::Replace);
    match (mode, decision.operation) {
        (Mode::Full, _) | (_, Operation::Same | Operation::Create) => false,
        (Mode::NoDelete, operation) => operation == Operation::DeleteThenCreate || replaces_member,
        // Finishing what an interrupted `--only-create` began is still creating it.
        (Mode::OnlyCreate, Operation::Wait) => false,
        (Mode::OnlyCreate, Operation::Import) => decision.difference.action != Action::Same,
        (Mode::OnlyCreate, _) => true,
    }
}
