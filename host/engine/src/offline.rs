//! Validating and rendering, with no cluster or account.

use std::collections::HashMap;

use isoform_model::program::{NodeId, NodeKind, Program, ResourceSpec};
use isoform_model::provider::Purpose;
use isoform_model::record::Status;
use isoform_model::state::State;
use isoform_model::{Address, Diagnostic, MASK, Map, Value, closest};

use crate::planning::{Inquiry, sole_heir};
use crate::run::{Fallible, Run, Shared, distinct};
use crate::walk::{Done, Flow, Phase, Site, Visitor, walk};
use crate::{Engine, PlanOptions, TaskKind};

/// What a resource would apply, as YAML.
pub struct Manifests {
    /// With its secrets.
    pub text: String,
    /// With a mask for each secret.
    pub masked: String,
}

struct Offline<'a> {
    run: &'a Run,
    /// The resource to render, and for which version of Kubernetes.
    subject: Option<(&'a Address, Option<&'a str>)>,
    rendered: Shared<Option<Manifests>>,
    warnings: Shared<Vec<Diagnostic>>,
    /// Who claims each name, on the provider and cluster that the program names.
    claims: Shared<HashMap<(String, String), Address>>,
    /// By each former address that `movedFrom` lists: who lists it.
    former: Shared<HashMap<Address, Address>>,
}

impl Visitor for Offline<'_> {
    const PHASE: Phase = Phase::Offline;

    fn run(&self) -> &Run {
        self.run
    }

    async fn resource(&self, site: &Site, spec: ResourceSpec) -> Fallible<Done> {
        let (run, address) = (self.run, site.address());
        for former in spec.options.moved_from.iter().filter(|former| *former != address) {
            let rival = self.former.lock().insert(former.clone(), address.clone());
            sole_heir(site, former, rival)?;
        }
        let Some(session) = site.session(run, &spec.subject, true).await? else {
            return Ok(Done::unknown(Flow::default()));
        };
        let activity = run.start(address, TaskKind::Preparing(format!("checking {address}")));
        let checked = async {
            let inquiry = Inquiry::new(run, site, &spec, &session, &activity, Phase::Offline)?;
            self.check(&inquiry).await
        };
        let checked = run.unless_interrupted(checked).await;
        activity.finish(checked)
    }
}

impl Offline<'_> {
    async fn check(&self, inquiry: &Inquiry<'_>) -> Fallible<Done> {
        let (run, address, blame) = (self.run, inquiry.site.address(), &inquiry.blame);
        let subject = &inquiry.spec.subject;
        let old = run.ledger.current(address).filter(|old| {
            old.status == Status::Current && old.resource_type() == subject.resource_type
        });
        let call = inquiry.call(inquiry.options(old.as_deref()));
        let ignored = &inquiry.spec.options.ignore_changes;
        let (inputs, details) =
            inquiry.check(&call, old.as_ref().map(|old| &old.object), ignored).await?;
        let warn = |problem| blame.explain("properties", problem, Diagnostic::warning);
        self.warnings.lock().extend(details.warnings.into_iter().map(warn));
        // Without a cluster there is no telling what its default namespace is, so this finds
        // only the names that are the same as written.
        let scope = subject.cluster.as_deref().unwrap_or(&subject.provider);
        for name in details.claims {
            let rival = self.claims.lock().insert((scope.into(), name.clone()), address.clone());
            if let Some(rival) = rival.filter(|rival| rival != address) {
                let message = format!("`{name}` is declared twice: by `{rival}` too");
                return Err(blame.at("", Diagnostic::mistake(message)).into());
            }
        }
        let Some((wanted, kube_version)) = self.subject else {
            let outputs = Map::default().opened().excluding(inquiry.described.input_only());
            return Ok(Done { value: outputs.into(), ..Done::default() });
        };
        if wanted == address {
            *self.rendered.lock() =
                Some(render_checked(inquiry, call, &inputs, kube_version).await?);
        }
        let fingerprint = old
            .as_ref()
            .map_or_else(|| address.to_string(), |old| old.metadata.fingerprint.clone());
        let value = overlaid(old.map(|old| old.object.outputs.clone()), &inputs);
        Ok(Done { value, fingerprint: Some(fingerprint), ..Done::default() })
    }
}

async fn render_checked(
    inquiry: &Inquiry<'_>,
    mut call: isoform_model::provider::Call,
    inputs: &Value,
    kube_version: Option<&str>,
) -> Fallible<Manifests> {
    let blame = &inquiry.blame;
    if let Some(path) = inquiry.declared.unknown_paths().first() {
        let error =
            Diagnostic::error(format!("`{path}` is not known without a cluster or account"))
                .with_help("rendering knows what other resources declare, and what the state has");
        return Err(blame.at(&format!("properties.{path}"), error).into());
    }
    call.options.purpose = Purpose::Render;
    call.options.kube_version = kube_version.unwrap_or_default().to_owned();
    let reply = inquiry.session.instance.lookup(&call, inputs).await;
    let reply = reply.map_err(|problems| blame.errors(problems))?;
    let form = |key| reply.field(key).unwrap_or(&reply);
    let (Some(text), Some(masked)) = (form("text").as_str(), form("masked").as_str()) else {
        let unfit = format!("a {} has no manifests", inquiry.spec.subject.resource_type);
        return Err(blame.at("type", Diagnostic::mistake(unfit)).into());
    };
    let masked = match reply.is_secret() || form("masked").is_secret() {
        true => format!("{MASK}\n"),
        false => inquiry.run.engine.scrubber.scrub(masked).into(),
    };
    Ok(Manifests { text: text.into(), masked })
}

/// The best guess at outputs: what is declared, over what was last seen.
fn overlaid(seen: Option<Value>, declared: &Value) -> Value {
    let Value::Map(entries) = declared else { return declared.clone() };
    let under = |key: &str| {
        seen.as_ref().and_then(|seen| {
            seen.get(&isoform_model::Path(vec![isoform_model::Step::Key(key.into())]))
        })
    };
    let old = seen
        .iter()
        .filter_map(Value::as_map)
        .flat_map(Map::iter)
        .filter_map(|(key, _)| Some((key, under(key)?)));
    let new = entries.iter().map(|(key, value)| (key, overlaid(under(key), value)));
    let merged: Map = old.chain(new).collect();
    if seen.is_some() { merged } else { merged.opened() }.into()
}

fn offline<'a>(run: &'a Run, subject: Option<(&'a Address, Option<&'a str>)>) -> Offline<'a> {
    Offline {
        run,
        subject,
        rendered: <_>::default(),
        warnings: <_>::default(),
        claims: <_>::default(),
        former: <_>::default(),
    }
}

pub(crate) async fn validate(engine: &Engine, program: &Program) -> Vec<Diagnostic> {
    let options = PlanOptions { provisional: true, ..PlanOptions::default() };
    let run = match Run::new(engine, State::default(), options, None, true) {
        Ok(run) => run,
        Err(errors) => return errors,
    };
    let visitor = offline(&run, None);
    let walked = walk(&visitor, program, |_| true, &HashMap::new()).await;
    distinct([walked.errors, visitor.warnings.into_inner()].concat())
}

pub(crate) async fn render(
    engine: &Engine,
    program: &Program,
    state: State,
    address: &Address,
    kube_version: Option<&str>,
) -> Fallible<Manifests> {
    let run = Run::new(engine, state, PlanOptions::default(), None, true)?;
    let visitor = offline(&run, Some((address, kube_version)));
    let holds_it = |id: &NodeId| id.kind == NodeKind::Resource && id.address.contains(address);
    let walked = walk(&visitor, program, holds_it, &HashMap::new()).await;
    if !walked.errors.is_empty() {
        return Err(distinct(walked.errors));
    }
    visitor.rendered.into_inner().ok_or_else(|| {
        let known = program.nodes.iter().map(|node| &node.id).chain(walked.done.keys());
        let known = known.filter(|id| id.kind == NodeKind::Resource && id.address != *address);
        let near = closest(address.as_str(), known.map(|id| id.address.as_str()));
        let help = near.map(|near| format!("did you mean `{near}`?"));
        Diagnostic {
            help,
            ..Diagnostic::mistake(format!("`{address}` is not a resource of this stack"))
        }
        .into()
    })
}
