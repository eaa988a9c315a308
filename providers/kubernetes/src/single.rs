//! A resource that is one object. Its inputs are the manifest, less `apiVersion` and `kind`.

use isoform_kube::api::Served;
use isoform_kube::{
    Inventory, Object, Reference, Rollout, Seen, Tracked, expected, kinds, plan_object, refresh,
    relate, why_delete_first,
};
use isoform_sdk::{
    Action, Call, Checked, Difference, Error, Finding, Json, Options, Outcome, Problem, Reading,
    Result, State, Value, json,
};

use crate::{import, naming, session, work};

/// The `apiVersion` and `kind` in a type like `apps/v1/Deployment`.
pub fn parse_type(kind: &str) -> Result<Reference> {
    let is_version = |text: &str| {
        let version = text.split_once('/').map_or(text, |(_, version)| version);
        !version.is_empty() && !version.contains('/') && (text.contains('/') || text == "v1")
    };
    let is_kind = |name: &str| name.starts_with(|c: char| c.is_ascii_uppercase());
    match kind.rsplit_once('/') {
        Some((version, name)) if is_version(version) && is_kind(name) => {
            Ok(Reference::new(version, name, "", ""))
        }
        _ => Err(Problem::new(format!("`{kind}` is not a Kubernetes type"))
            .help("write `apiVersion/Kind`, like `apps/v1/Deployment`, or `Manifests`")
            .into()),
    }
}

pub fn object(kind: &str, mut inputs: Value) -> Result<Object> {
    let Reference { api_version, kind, .. } = parse_type(kind)?;
    for (field, own) in [("apiVersion", api_version), ("kind", kind)] {
        if inputs.json.get(field).is_some_and(|stated| *stated != *own) {
            let problem =
                Problem::new(format!("`{field}` contradicts the type, which says `{own}`"));
            return Err(problem.at(field).help("leave it out").into());
        }
        inputs.set(&format!("/{field}"), Json::from(own));
    }
    Ok(Object::new(inputs, None))
}

fn inputs(object: Object) -> Value {
    let mut inputs = object.manifest;
    inputs.remove("/apiVersion");
    inputs.remove("/kind");
    inputs
}

pub fn tracked(state: State) -> Result<Tracked> {
    Ok(Tracked {
        name: String::new(),
        object: object(&state.kind, state.inputs)?,
        live: state.outputs,
    })
}

pub fn state(tracked: Tracked) -> State {
    let reference = tracked.object.reference();
    State {
        kind: format!("{}/{}", reference.api_version, reference.kind),
        id: reference.id(),
        inputs: inputs(tracked.object),
        outputs: if tracked.live.json.is_null() { json!({}).into() } else { tracked.live },
        ..State::default()
    }
}

/// The digest of `restartOn`, if there is one.
pub fn restart(options: &Options) -> Option<Value> {
    match options.restart.as_str() {
        _ if options.restart_unknown => Some(Value::unknown()),
        "" => None,
        digest => Some(Json::from(digest).into()),
    }
}

/// Whether the kind lives in namespaces, if that can be told.
pub fn is_namespaced(call: &Call, reference: &Reference) -> Result<Option<bool>> {
    let served = match &call.options {
        options if options.offline => None,
        options if options.applying => Served::find_current(reference)?,
        _ => Served::find(reference, false)?,
    };
    Ok(served.map(|served| served.namespaced).or(kinds::is_namespaced(reference.group_kind())))
}

pub fn check(call: &Call, declared: Value, old: Option<Value>) -> Result<Checked> {
    let mut warnings = Vec::new();
    if !declared.get("/status").is_null() {
        warnings.push(
            Problem::new("`status` is ignored, since only controllers write it").at("status"),
        );
    }
    let mut new = object(&call.kind, declared)?;
    let old = old.map(|old| object(&call.kind, old)).transpose()?;
    let reference = new.reference();
    naming::name(call, &mut new, old.as_ref());

    let earlier = old.map(|old| old.reference().namespace);
    let namespaced =
        is_namespaced(call, &reference)?.or(earlier.as_ref().map(|name| !name.is_empty()));
    let unplaced = reference.namespace.is_empty() && new.manifest.is_known("/metadata/namespace");
    match namespaced {
        Some(false) => new.place(false, ""),
        // The kind's definition is still to come; `diff` says so.
        None if !call.options.applying => {}
        _ if unplaced => {
            new.place(true, &naming::namespace(call, &earlier.unwrap_or_default(), &mut warnings)?)
        }
        _ => {}
    }
    let restarts =
        kinds::rolls_out(reference.group_kind()) || reference.group_kind() == ("batch", "Job");
    if let Some(digest) = restart(&call.options).filter(|_| restarts) {
        new.restart_on(digest);
    }
    new.validate()?;
    let details = isoform_sdk::Details { warnings, ..relate([&new]) };
    Ok(Checked { inputs: inputs(new), details })
}

pub fn diff(call: &Call, old: Option<State>, inputs: Value) -> Result<Difference> {
    let (new, old) = (object(&call.kind, inputs)?, old.map(tracked).transpose()?);
    let mut difference = match old.as_ref().and_then(|old| succession(call, &old.object, &new)) {
        Some(difference) => difference,
        None => {
            let (action, details, sides) = plan_object(&session(call), old.as_ref(), &new)?;
            let sides = sides.map(|it| (self::inputs(it.before), self::inputs(it.after)));
            let (before, after) = sides.unzip();
            Difference { details, before, after, ..action.into() }
        }
    };
    // Whatever the action: the user may ask for a replacement.
    let obstacle = |old| why_delete_first(&session(call), old, &new.manifest.json);
    if let Some(reason) = old.as_ref().and_then(obstacle) {
        difference.details.delete_first = true;
        difference.details.reasons.extend((difference.action == Action::Replace).then_some(reason));
    }
    match (difference.action, old) {
        (Action::Same | Action::Replace, _) => {}
        (_, old) => {
            let old = old.filter(|old| !old.is_going());
            difference.outputs = Some(expected(&new, old.as_ref(), &call.options));
        }
    }
    if !call.options.replacing.is_empty() && call.options.replacing == new.reference().id() {
        difference.details.delete_first = true;
        // Its users keep the name, and so will not notice.
        difference.details.changed.push(call.options.replacing.clone());
    }
    Ok(difference)
}

/// The replacement that follows if `new` is another object than `old`.
fn succession(call: &Call, old: &Object, new: &Object) -> Option<Difference> {
    let (before, after) = (old.reference(), new.reference());
    let generated = after.name.is_empty() || after.name.ends_with(naming::suffix(call));
    let known = |pointer| new.manifest.is_known(pointer);
    let (reason, certain) = if before.group_kind() != after.group_kind() {
        (Problem::new(format!("it is no longer a {}", before.kind)), true)
    } else if before.namespace != after.namespace {
        (
            Problem::new("metadata.namespace cannot be changed in place").at("metadata.namespace"),
            known("/metadata/namespace"),
        )
    } else if before.name == after.name {
        return None;
    } else if generated && kinds::holds_config(after.group_kind()) && !new.has_content_of(old) {
        let reason =
            "its content changes and its name is generated, so its users roll over to a successor";
        (Problem::new(reason), ["/data", "/stringData", "/binaryData"].into_iter().all(known))
    } else {
        (
            Problem::new("metadata.name cannot be changed in place").at("metadata.name"),
            known("/metadata/name"),
        )
    };
    let mut difference = Difference::from(Action::Replace);
    difference.details.reasons.push(reason);
    difference.details.uncertain = !certain;
    Some(difference)
}

pub fn write(call: &Call, old: Option<State>, inputs: Value) -> Result<Outcome> {
    let mut inventory = Inventory(old.map(tracked).transpose()?.into_iter().collect());
    let rollout =
        Rollout::start(&session(call), &mut inventory, vec![object(&call.kind, inputs)?], &[]);
    work::roll(call, State::default(), rollout, inventory)
}

pub fn read(call: &Call, batch: Vec<State>) -> Result<Vec<Reading>> {
    let mut objects = Vec::with_capacity(batch.len());
    for state in batch {
        let typed = call.options.import && state.outputs.json.is_null();
        objects.push(if typed { import::named(call, state)? } else { tracked(state)? });
    }
    let seen = refresh(&session(call), &mut objects);
    let reading = |(tracked, seen)| match seen {
        Ok(Seen::Found(trouble)) => Reading::Found { state: state(tracked), trouble },
        Ok(Seen::Missing) => Reading::Missing,
        Err(error) => Reading::Failed(error),
    };
    Ok(objects.into_iter().zip(seen).map(reading).collect())
}

/// The name was chosen before the create, so the owner's mark settles it.
pub fn find(call: &Call, inputs: Value) -> Result<Finding, Error> {
    let mut objects = Inventory::of(vec![object(&call.kind, inputs)?]);
    objects.refresh(&session(call))?;
    Ok(objects.0.pop().map_or(Finding::Absent, |found| Finding::Found(state(found))))
}
