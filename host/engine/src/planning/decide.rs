//! Choosing the step for one resource. Plan and apply both do it here.

use std::collections::BTreeMap;
use std::sync::Arc;

use isoform_model::program::{NodeId, ResourceSpec, Wait};
use isoform_model::provider::{Action, CallOptions, Problem};
use isoform_model::record::{Health, Key, Record, Status};
use isoform_model::{Address, Diagnostic, Value};

use super::resource::{Diffed, Resource};
use super::{Decision, restart};
use crate::diagnostics::{Fallible, with_details};
use crate::plan::names;
use crate::run::ConfiguredProvider;
use crate::values::drop_incomparable_fields;
use crate::walk::NodeContext;
use crate::{Mode, Operation, Planned};

pub(crate) async fn decide(
    node: &NodeContext<'_>,
    spec: &ResourceSpec,
    provider: &Arc<ConfiguredProvider>,
) -> Fallible<Decision> {
    let activity = node.run.calls.prepare_for("planning", node.address());
    let decision = async {
        let decision = Resource::new(node, spec, provider, &activity)?.decide().await;
        if decision.is_ok() || !spec.subject.properties.has_redacted() {
            return decision;
        }
        // A stand-in need not be a valid value, but a provider has to accept an unknown.
        let mut resource = Resource::new(node, spec, provider, &activity)?;
        resource.properties = resource.properties.redacted_as_unknown();
        Box::pin(resource.decide()).await
    };
    let decision = node.run.calls.unless_interrupted(decision).await;
    activity.finish(decision)
}

/// An operation, and the replies that it rests on.
struct Choice {
    operation: Operation,
    diffed: Diffed,
    reasons: Vec<String>,
    uncertain: bool,
}

impl Choice {
    fn new(operation: Operation, diffed: Diffed) -> Self {
        let details = &diffed.difference.details;
        let reasons = details.reasons.iter().map(reason).collect();
        Self { operation, reasons, uncertain: details.uncertain, diffed }
    }

    fn is_withheld(&self, mode: Mode) -> bool {
        let difference = &self.diffed.difference;
        let replaces_member = difference.members.iter().any(|m| m.action == Action::Replace);
        match (mode, self.operation) {
            (Mode::Full, _) | (_, Operation::Same | Operation::Create) => false,
            (Mode::NoDelete, operation) => {
                operation == Operation::DeleteThenCreate || replaces_member
            }
            // Finishing what an interrupted `--only-create` began is still creating it.
            (Mode::OnlyCreate, Operation::Wait) => false,
            (Mode::OnlyCreate, Operation::Import) => difference.action != Action::Same,
            (Mode::OnlyCreate, _) => true,
        }
    }
}

fn reason(problem: &Problem) -> String {
    match &problem.path {
        Some(path) if !problem.message.contains(path) => format!("`{path}`: {}", problem.message),
        _ => problem.message.clone(),
    }
}

impl Resource<'_> {
    async fn decide(self) -> Fallible<Decision> {
        let place = self.placement.place.clone();
        let mut old = self.stored().await?;
        if let Some(stored) = old.take_if(|old| old.status != Status::Gone) {
            let listed = &self.spec.options.restart_on;
            old = Some(restart::start_watching(self.node, listed, stored).await?);
        }
        let to_import = self.spec.options.import.as_deref().filter(|_| old.is_none());
        let readable = place.clone().filter(|_| !self.properties.has_unknown());
        if let (Some(id), Some(place)) = (to_import, readable) {
            old = self.imported(id, place).await?;
        }
        let mut choice = match old.as_deref().filter(|old| old.status != Status::Gone) {
            Some(old) if to_import.is_some() => Ok(self.import(old).await?),
            Some(old) => Ok(self.change(old).await?),
            None => {
                let diffed = self.diff(self.options(None), None, &[]).await;
                diffed.map(|diffed| Choice::new(Operation::Create, diffed))
            }
        };
        // A provider may refuse to create what exists, as with a retained release.
        if choice.as_ref().ok().is_none_or(|choice| choice.operation.creates())
            && let Some(found) = self.forgotten().await
            && let Ok(import) = self.import(&found).await
        {
            (choice, old) = (Ok(import), Some(found));
        }
        let mut choice = choice?;
        if to_import.is_some() && old.is_none() {
            (choice.operation, choice.uncertain) = (Operation::Import, true);
        }
        let (run, address) = (self.node.run, self.node.address());
        let is_unplaced = place.is_none() && run.state.knows(address);
        if is_unplaced && run.is_redacted && !self.placement.moving {
            run.note_unread(address, "what leads to it is secret or not known yet");
        } else if is_unplaced {
            choice.uncertain = true;
            choice.reasons.push("where it lives is not known until apply".into());
            if matches!(choice.operation, Operation::Same | Operation::Wait) {
                choice.operation = Operation::Update;
                choice.diffed.difference.outputs = None;
            }
        }

        let (withheld, (planned, tentative)) =
            (choice.is_withheld(self.node.run.options.mode), self.planned(&choice));
        let Choice { operation, diffed, reasons, uncertain } = choice;
        let key = match old.as_ref().filter(|_| operation != Operation::Replace) {
            Some(old) => old.key.clone(),
            None => Key(diffed.options.token.as_str().into()),
        };
        let mut draft = self.draft(key, place.unwrap_or_default(), &diffed);
        if let Some(old) = old.as_ref().filter(|_| run.is_redacted && !operation.creates()) {
            self.keep_fingerprint(old, &diffed.difference, &mut draft);
        }
        draft.metadata.imported = old.as_ref().and_then(|old| old.public_import_id());
        Ok(Decision {
            operation,
            withheld,
            uncertain,
            tentative,
            planned,
            provider: self.provider.clone(),
            scope: self.placement.scope,
            old,
            draft,
            properties: self.spec.subject.properties.clone(),
            difference: diffed.difference,
            reasons,
            options: diffed.options,
            locator: self.node.locator.clone(),
        })
    }

    /// The values that apply is held to, and whether the outputs that go with them are tentative.
    fn planned(&self, choice: &Choice) -> (Planned, bool) {
        let Diffed { inputs, difference, .. } = &choice.diffed;
        let promised = |value: &Value| {
            let mut value = value.clone();
            self.ephemeral.iter().for_each(|at| value.modify(at, &mut |part| *part = Value::Null));
            self.spec.options.ignore_changes.iter().for_each(|pattern| value.remove(pattern));
            value
        };
        let (offline, follows_tentative) =
            (self.provider.is_offline(), self.node.upstream.tentative);
        let is_guess = offline || follows_tentative || !difference.details.needs.is_empty();
        let members = difference.members.iter().filter(|member| member.action != Action::Same);
        let planned = Planned {
            place: self.placement.place.clone().unwrap_or_default(),
            properties: if follows_tentative { Value::Unknown } else { promised(&self.properties) },
            inputs: promised(inputs),
            members: members.cloned().collect(),
            is_final: !(is_guess || choice.uncertain || inputs.has_unknown())
                && self.ephemeral.is_empty(),
            offline,
            moving: self.placement.moving,
        };
        // An update that waits for an input keeps its known outputs even if it comes to nothing.
        // A possible replacement does not: its generated name is that of the successor.
        let awaits_input = choice.operation == Operation::Update && inputs.has_unknown();
        (planned, is_guess || (choice.uncertain && !awaits_input))
    }

    async fn import(&self, old: &Record) -> Fallible<Choice> {
        let options = CallOptions { import: true, ..self.options(Some(old)) };
        let diffed =
            self.diff(options, Some(&old.object), &self.spec.options.ignore_changes).await?;
        let (choice, address) = (Choice::new(Operation::Import, diffed), self.node.address());
        let difference = &choice.diffed.difference;
        let error = match &difference.details.owned_by {
            Some(owner) if !names(&self.node.run.options.take_over, address) => {
                Diagnostic::error(format!("the object to import belongs to another stack\n{owner}"))
                    .with_help(format!(
                        "give this stack an object of its own; or, to take it from the other, pass \
                         `--take-over '{address}'`"
                    ))
            }
            _ if difference.action == Action::Replace => {
                let message = with_details("importing it would replace it", choice.reasons);
                let help = "declare the object as it is; once it is imported, it can be changed";
                Diagnostic::mistake(message).with_help(help)
            }
            _ => return Ok(choice),
        };
        Err(self.node.locator.at("options.import", error).into())
    }

    async fn change(&self, old: &Record) -> Fallible<Choice> {
        let (options, ignored) = (&self.spec.options, &self.spec.options.ignore_changes);
        let mut call = self.options(Some(old));
        // An import is one until its first write has gone through.
        call.import = old.awaits_declaration()
            || (old.health == Health::Unready
                && options.import.is_some()
                && options.import == old.metadata.imported);
        let kept = [ignored.as_slice(), &self.ephemeral].concat();
        let mut diffed = self.diff(call.clone(), Some(&old.object), &kept).await?;
        // The owner's mark alone is not worth a write, unless it must displace another stack's.
        if old.awaits_declaration() && diffed.difference.details.owned_by.is_none() {
            let plain = CallOptions { import: false, ..call.clone() };
            let unmarked = self.diff(plain, Some(&old.object), &kept).await;
            let same = unmarked.ok().filter(|it| it.difference.action == Action::Same);
            diffed = same.unwrap_or(diffed);
        }
        // A fresh token is no reason to write, but a write that is due anyway carries it.
        let writes = diffed.difference.action != Action::Same || old.health == Health::Unready;
        if writes && !self.ephemeral.is_empty() {
            diffed = self.diff(call, Some(&old.object), ignored).await?;
        }
        let action = diffed.difference.action;
        let mut choice = Choice::new(Operation::Update, diffed);

        let requested = names(&self.node.run.options.replace, self.node.address());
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
        if let Some(revision) = self.node.run.revision.as_ref()
            && self.node.run.state.observed.lock().revived.contains(&old.key)
        {
            let number = revision.number;
            choice
                .reasons
                .push(format!("its object of revision {number} still exists, and is used again"));
            if action == Action::Same {
                choice.diffed.difference.outputs = Some(old.object.outputs.clone());
            }
        } else if action == Action::Same {
            let unready = self.why_unready(old)?;
            choice.operation = if unready.is_some() { Operation::Wait } else { Operation::Same };
            choice.reasons = unready.into_iter().collect();
            // What is unknown cannot be the same, whatever the provider says.
            if choice.diffed.inputs.has_unknown() {
                (choice.operation, choice.uncertain) = (Operation::Update, true);
            }
        } else {
            let restarts = self.changed(&options.restart_on, &old.metadata.restart_on);
            choice.reasons.extend(restarts.iter().map(|trigger| because(trigger, "restartOn")));
        }
        Ok(choice)
    }

    async fn replace(&self, old: &Record, mut choice: Choice) -> Fallible<Choice> {
        let (options, locator) = (&self.spec.options, &self.node.locator);
        let call = CallOptions { replacing: old.object.id.as_str().into(), ..self.options(None) };
        let mut successor = self.diff(call, None, &[]).await?;
        let (first, fresh) = (&mut choice.diffed.difference, &mut successor.difference);
        let clash = fresh.details.claims.iter().find(|claim| old.metadata.claims.contains(claim));
        let must = first.details.delete_first || fresh.details.delete_first || clash.is_some();
        if must && options.delete_before_replace == Some(false) {
            let error = Diagnostic::mistake("its successor cannot stand beside it")
                .with_help("give the successor another name, or allow `deleteBeforeReplace`");
            return Err(locator.at("options.deleteBeforeReplace", error).into());
        }
        let is_due = !choice.uncertain && self.node.run.options.mode == Mode::Full;
        if let Some(name) = clash.filter(|_| is_due && options.retain_on_delete) {
            let headline = format!(
                "it would be replaced, but its old object is retained and keeps the name `{name}`"
            );
            let error = Diagnostic::error(with_details(&headline, choice.reasons))
                .with_help("give the successor another name, or remove `retainOnDelete`");
            return Err(locator.at("options.retainOnDelete", error).into());
        }
        let delete_first = must || options.delete_before_replace == Some(true);
        choice.operation =
            if delete_first { Operation::DeleteThenCreate } else { Operation::Replace };
        // The preview compares the old object with its successor, new name and all.
        (fresh.before, fresh.after) = first.before.take().zip(fresh.after.take()).unzip();
        fresh.action = Action::Replace;
        choice.reasons.extend(fresh.details.reasons.iter().map(reason));
        fresh.details.needs_consent |= first.details.needs_consent;
        fresh.details.losses.append(&mut first.details.losses);
        if self.node.run.is_redacted {
            drop_incomparable_fields(&old.object, &mut successor.inputs, &mut successor.difference);
        }
        Ok(Choice { diffed: successor, ..choice })
    }

    /// Those of `ids` that differ from when they were `stored`, and whether that is certain.
    fn changed(&self, ids: &[NodeId], stored: &BTreeMap<Address, String>) -> Vec<(Address, bool)> {
        let mut now = self.node.fingerprints_since(ids, stored);
        now.retain(|address, now| stored.get(address).is_some_and(|old| Some(old) != now.as_ref()));
        now.into_iter().map(|(address, now)| (address, now.is_some())).collect()
    }

    fn why_unready(&self, old: &Record) -> Fallible<Option<String>> {
        let state = &self.node.run.state;
        let trouble = state.observed.lock().trouble.get(&old.key).cloned();
        Ok(match (&old.health, &self.spec.options.wait) {
            (Health::Unready, _) => Some(match trouble {
                Some(trouble) => format!("it did not become ready last time: {trouble}"),
                None => "its last change was not seen to finish".into(),
            }),
            (Health::Troubled, Wait::Provider) => Some(trouble.unwrap_or("it is not ready".into())),
            // Nobody waited for it until now.
            (_, Wait::Provider) if old.metadata.skip_readiness => trouble,
            (_, Wait::Until(rule)) if !rule.holds(&state.outputs(old))? => {
                Some(format!("`{}` does not hold", rule.text()))
            }
            _ => None,
        })
    }
}

fn because((address, certain): &(Address, bool), option: &str) -> String {
    let changed = if *certain { "changed" } else { "may change" };
    format!("`{address}` {changed}, and `{option}` lists it")
}
