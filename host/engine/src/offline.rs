//! Validating and rendering, with no connection to anything.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use isoform_model::program::{NodeId, NodeKind, Program, ResourceSpec};
use isoform_model::provider::{Call, Checked, Manifests};
use isoform_model::record::Status;
use isoform_model::state::State;
use isoform_model::{Address, Diagnostic, Map, Path, Step, Value};
use parking_lot::Mutex;

use crate::diagnostics::{Fallible, distinct, none};
use crate::plan::{Kind, Seeds};
use crate::planning::{Controls, FormerAddresses, Resource};
use crate::policy::Enforcer;
use crate::run::Run;
use crate::walk::{NodeContext, NodeResult, Phase, Visitor, walk};
use crate::{Engine, PlanOptions};

/// The manifests of all of a stack's resources that have any.
pub struct RenderedStack {
    /// By address.
    pub resources: BTreeMap<Address, RenderedResource>,
    /// Where there is no telling which resources are wanted.
    pub incomplete: Vec<Address>,
}

/// One resource of a [`RenderedStack`].
pub struct RenderedResource {
    /// As its provider gave them: a secret that it did not know of is not masked.
    pub manifests: Manifests,
    /// The inputs for which its provider has chosen stand-ins.
    pub unknown: Vec<Path>,
}

impl Engine {
    /// Evaluates the program and has providers check it, with no state and no target.
    pub async fn validate(&self, program: &Program) -> Vec<Diagnostic> {
        let options = PlanOptions { provisional: true, ..PlanOptions::default() };
        let run = async {
            let run = Run::new(self, State::default(), options, None, true)?;
            // What a mistake has left unknown would only bury that mistake in pending checks.
            if program.partial {
                Ok(run)
            } else {
                run.under_policies(Kind::Up, Some(program)).await
            }
        };
        let run = match run.await {
            Ok(run) => run,
            Err(errors) => return errors,
        };
        let visitor = Offline::default();
        let walked = walk(&run, &visitor, program, |_| true, &HashMap::new()).await;
        let patterns = run.enforcer.as_ref().map(Enforcer::review_patterns).unwrap_or_default();
        let contested = visitor.controls.into_inner().warnings(&walked.edges);
        distinct([walked.errors, visitor.findings.into_inner(), contested, patterns].concat())
    }

    /// A resource's manifests, made with no target.
    pub async fn render(
        &self,
        program: &Program,
        state: State,
        address: &Address,
        kube_version: Option<&str>,
    ) -> Result<Manifests, Vec<Diagnostic>> {
        let run = Run::new(self, state, PlanOptions::default(), None, true)?;
        let visitor =
            Offline { to_render: ToRender::One(address), kube_version, ..Offline::default() };
        let holds_it = |id: &NodeId| id.kind == NodeKind::Resource && id.address.contains(address);
        let walked = walk(&run, &visitor, program, holds_it, &HashMap::new()).await;
        none(distinct(walked.errors))?;
        let rendered = visitor.rendered.into_inner().remove(address);
        let Some(Manifests { text, masked }) = rendered.map(|it| it.manifests) else {
            let known = program.nodes.iter().map(|node| &node.id).chain(walked.results.keys());
            let known = known.filter(|id| id.kind == NodeKind::Resource && id.address != *address);
            let error = Diagnostic::mistake(format!("`{address}` is not a resource of this stack"));
            let known = known.map(|id| id.address.as_str());
            return Err(error.suggesting(address.as_str(), known).into());
        };
        Ok(Manifests { text, masked: self.scrubber.scrub(&masked).into() })
    }

    /// The same for every resource, with stand-ins for unknowns. If it is `repeatable`, generated
    /// names and values are the same every time, and so must not be used as secrets.
    pub async fn render_stack(
        &self,
        program: &Program,
        state: State,
        kube_version: Option<&str>,
        repeatable: bool,
    ) -> Result<RenderedStack, Vec<Diagnostic>> {
        let seeds = Seeds::new(state.lineage.as_ref())?;
        let seeds = if repeatable { seeds.repeatable() } else { seeds };
        let run = Run::new(self, state, PlanOptions::default(), Some(seeds), true)?;
        let visitor = Offline { to_render: ToRender::All, kube_version, ..Offline::default() };
        let is_resource = |id: &NodeId| id.kind == NodeKind::Resource;
        let walked = walk(&run, &visitor, program, is_resource, &HashMap::new()).await;
        none(distinct(walked.errors))?;
        let mut incomplete = walked.incomplete;
        incomplete.sort();
        Ok(RenderedStack { resources: visitor.rendered.into_inner(), incomplete })
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum ToRender<'a> {
    #[default]
    Nothing,
    One(&'a Address),
    All,
}

#[derive(Default)]
struct Offline<'a> {
    to_render: ToRender<'a>,
    kube_version: Option<&'a str>,
    rendered: Mutex<BTreeMap<Address, RenderedResource>>,
    /// Warnings and violations, neither of which holds up what follows a resource.
    findings: Mutex<Vec<Diagnostic>>,
    /// Who claims each name, in each scope.
    claims: Mutex<HashMap<(Arc<str>, String), Address>>,
    former: Mutex<FormerAddresses>,
    controls: Mutex<Controls>,
}

impl Visitor for Offline<'_> {
    const PHASE: Phase = Phase::Offline;

    async fn resource(&self, node: &NodeContext<'_>, spec: ResourceSpec) -> Fallible<NodeResult> {
        self.former.lock().add(node, &spec.options.moved_from)?;
        let Some(provider) = node.provider(&spec.subject).await? else {
            return Ok(NodeResult::unknown(<_>::default()));
        };
        let activity = node.run.calls.prepare_for("checking", node.address());
        let checked = async {
            let mut resource = Resource::new(node, &spec, &provider, &activity)?;
            // A stand-in need not be valid where it is. One resource is only shown masked.
            if !matches!(self.to_render, ToRender::One(_)) {
                resource.properties = resource.properties.redacted_as_unknown();
            }
            self.check(&resource).await
        };
        let checked = node.run.calls.unless_interrupted(checked).await;
        activity.finish(checked)
    }
}

impl Offline<'_> {
    async fn check(&self, resource: &Resource<'_>) -> Fallible<NodeResult> {
        let Resource { node, spec, .. } = *resource;
        let (address, locator) = (node.address(), &node.locator);
        let old = node.run.state.current(address).filter(|old| {
            old.status == Status::Current && old.resource_type() == spec.subject.resource_type
        });
        let call = resource.call(resource.options(old.as_deref()));
        let (old_object, ignored) =
            (old.as_ref().map(|old| &old.object), &spec.options.ignore_changes);
        let Checked { inputs, details } = resource.check(&call, old_object, ignored).await?;
        let violations = resource.check_policies(&inputs).await;
        let warnings = details.warnings.iter().map(|it| locator.warning(it));
        self.findings.lock().extend(warnings.chain(violations));
        let (scope, kind) = (&resource.placement.scope, &spec.subject.resource_type.kind);
        self.controls.lock().add(locator, scope, kind, ignored, &details);
        // Offline there is no telling what the default namespace is, so this finds only the names
        // that are the same as written.
        for name in details.claims {
            let claim = (resource.placement.scope.clone(), name.clone());
            let rival = self.claims.lock().insert(claim, address.clone());
            if let Some(rival) = rival.filter(|rival| rival != address) {
                let message = format!("`{name}` is declared twice: by `{rival}` too");
                return Err(locator.at("", Diagnostic::mistake(message)).into());
            }
        }
        let is_wanted = match self.to_render {
            ToRender::Nothing => {
                let outputs = Map::default().opened().excluding(resource.described.input_only());
                return Ok(NodeResult { value: outputs.into(), ..NodeResult::default() });
            }
            ToRender::One(wanted) => wanted == address,
            ToRender::All => resource.described.renders,
        };
        if is_wanted {
            let rendered = self.render(resource, call, &inputs).await?;
            self.rendered.lock().insert(address.clone(), rendered);
        }
        let fingerprint = old
            .as_ref()
            .map_or_else(|| address.to_string(), |old| old.metadata.fingerprint.clone());
        let value = overlaid(old.map(|old| old.object.outputs.clone()), &inputs);
        Ok(NodeResult { value, fingerprint: Some(fingerprint), ..NodeResult::default() })
    }

    async fn render(
        &self,
        resource: &Resource<'_>,
        mut call: Call,
        inputs: &Value,
    ) -> Fallible<RenderedResource> {
        let locator = &resource.node.locator;
        call.options.stand_ins = self.to_render == ToRender::All;
        call.options.kube_version = self.kube_version.unwrap_or_default().into();
        let unknown = resource.properties.unknown_paths();
        if let Some(path) = unknown.first().filter(|_| !call.options.stand_ins) {
            let message = format!("`{path}` is not known without a cluster or account");
            let help = "rendering knows what other resources declare, and what the state has; \
                        with no address, `isoform render` has stand-ins for the rest";
            let error = Diagnostic::error(message).with_help(help);
            return Err(locator.at(&format!("properties.{path}"), error).into());
        }
        let mut unknown = inputs.unknown_paths();
        unknown.retain(|path| inputs.get(path).is_some_and(|part| part.is_unknown()));
        let rendered = resource.provider.instance.render(call, inputs).await;
        let rendered = rendered.map_err(|mut problems| {
            for (problem, path) in problems.iter_mut().zip(unknown.first()) {
                problem.message += &format!("\n`{path}` is not known without a cluster or account");
            }
            locator.errors(problems)
        })?;
        let manifests = rendered.ok_or_else(|| {
            let unfit = format!("a {} has no manifests", resource.spec.subject.resource_type);
            locator.at("type", Diagnostic::mistake(unfit))
        })?;
        Ok(RenderedResource { manifests, unknown })
    }
}

/// The best guess at outputs: what is declared, over what was last seen.
fn overlaid(seen: Option<Value>, declared: &Value) -> Value {
    let Value::Map(entries) = declared else { return declared.clone() };
    let under = |key: &str| seen.as_ref()?.get(&Path(vec![Step::Key(key.into())]));
    let old = seen.iter().filter_map(Value::as_map).flat_map(Map::iter);
    let old = old.filter_map(|(key, _)| Some((key, under(key)?)));
    let new = entries.iter().map(|(key, value)| (key, overlaid(under(key), value)));
    let merged: Map = old.chain(new).collect();
    if seen.is_some() { merged } else { merged.opened() }.into()
}
