//! `oci:Image`
//!
//! One tag finds the image: that of its `hash`, which `check` adds to the inputs, or else the
//! hand-picked `tag`. The plan is the digest, or empty if the image is to be built.

use isoform_process::{Deadline, check_names};
use isoform_sdk::host::report;
use isoform_sdk::{
    Action, Call, Checked, Difference, Error, Finding, Json, Outcome, Problem, REDACTED, Reading,
    Resource, Result, State, Value, json, schema,
};

use crate::builder::Builder;
use crate::context::{Context, HASHED, hashes_secret};
use crate::description::{self, described, nothing_to_import};
use crate::reference::{self, Repository, hash_tag};
use crate::removal::{self, Ownership};

/// A stack gets its salt with its first `up`, so a preview cannot tell the hash of a new image.
fn lacks_salt(call: &Call, is_new: bool, inputs: &Value) -> bool {
    call.options.provisional && is_new && hashes_secret(inputs)
}

pub struct Image;

impl Resource for Image {
    fn describe(&self) -> Json {
        let mut description = description::describe("Image");
        description["outputs"]["properties"]["hash"] = json!({
            "description": "What it was built from. The tag `isoform-HASH` points at it.",
            "type": ["string", "null"],
        });
        description
    }

    fn check(&self, call: &Call, inputs: Value, old: Option<Value>) -> Result<Checked> {
        let mut inputs = schema::with_defaults(&described("Image")["inputs"], inputs);
        validate(&inputs)?;
        let waits = ["/build", "/context", "/dockerfile", "/after"].map(|at| !inputs.is_known(at));
        if let Some(target) = State::to_restore(call) {
            if target.inputs.json.get("hash").is_some() {
                inputs.set("/hash", target.inputs.part("/hash"));
            }
        } else if inputs.get("/build") == "ifChanged" || !inputs.is_known("/build") {
            let context = (!waits.contains(&true)).then(|| Context::open(&inputs)).transpose()?;
            let known = HASHED.iter().all(|key| inputs.is_known(&format!("/{key}")));
            let known = known && !lacks_salt(call, old.is_none(), &inputs);
            let hash = match context.filter(|_| known && !call.options.offline) {
                Some(_) if call.options.salt == REDACTED && hashes_secret(&inputs) => {
                    Value::secret(REDACTED)
                }
                Some(context) => json!(context.hash(&inputs, &call.options.salt)?).into(),
                None => Value::unknown(),
            };
            inputs.set("/hash", hash);
        }
        let mut checked = Checked::from(inputs);
        // Of two resources with the same image, the second then finds what the first built.
        if let Some(repository) = checked.inputs.str("/repository") {
            checked.details.locks.push(format!("{repository}:{}", key_tag(&checked.inputs)));
        }
        if checked.inputs.get("/deleteOnDestroy") == true {
            checked.details.delete_warning =
                Some("its image is deleted from the registry, unless others have tagged it".into());
        }
        Ok(checked)
    }

    fn diff(&self, call: &Call, old: Option<State>, inputs: Value) -> Result<Difference> {
        if let Some(target) = State::to_restore(call) {
            return plan_restore(call, old, &inputs, &target);
        }
        let before = old.as_ref().map(|old| &old.inputs);
        let mut difference = schema::diff(&Json::Null, before, &inputs);
        if difference.action == Action::Same {
            return Ok(difference);
        }
        let key = if inputs.json.get("hash").is_some() { "/hash" } else { "/tag" };
        let known = ["/repository", "/after", key].iter().all(|at| inputs.is_known(at));
        let reason = if call.options.offline || !known {
            if !call.options.offline && lacks_salt(call, old.is_none(), &inputs) {
                check_build(&inputs)?;
            }
            difference.details.uncertain = true;
            "whether it must be built is not known until apply".to_owned()
        } else if let Some(digest) = existing(old.as_ref(), &inputs)? {
            difference.plan = digest;
            "nothing is built: the registry has this image".to_owned()
        } else {
            check_build(&inputs)?;
            format!("it will be built: {}", cause(old.as_ref(), &inputs))
        };
        difference.details.reasons.push(Problem::new(reason));
        let digest = Some(&*difference.plan).filter(|plan| !plan.is_empty());
        difference.outputs = Some(outputs(&inputs, digest));
        Ok(difference)
    }

    fn create(&self, call: &Call, inputs: Value) -> Result<Outcome> {
        provide(call, None, inputs)
    }

    /// Creating it again finds what was pushed.
    fn find(&self, _: &Call, _: Value) -> Result<Finding> {
        Ok(Finding::Absent)
    }

    /// The outputs say what the tags should be, and the inputs get what they are.
    fn read(&self, _: &Call, mut state: State) -> Result<Reading> {
        let digest = state.outputs.str("/digest").ok_or_else(nothing_to_import)?;
        let repository = Repository::of(&state.inputs)?;
        let mut tagged = false;
        for (input, tag) in [
            ("hash", state.outputs.str("/hash").map(hash_tag)),
            ("tag", state.outputs.str("/tag").map(str::to_owned)),
        ] {
            let (Some(tag), Some(shown)) = (tag, state.outputs.json[input].as_str()) else {
                continue;
            };
            state.inputs.json[input] = repository.observe(&tag, digest, shown)?;
            tagged |= state.inputs.json[input] == shown;
        }
        let exists = tagged || repository.resolve(digest)?.is_some();
        Ok(exists.then_some(state).into())
    }

    fn update(&self, call: &Call, old: State, inputs: Value) -> Result<Outcome> {
        provide(call, Some(&old), inputs)
    }

    fn delete(&self, _: &Call, old: State) -> Result<Outcome> {
        let asked = old.inputs.get("/deleteOnDestroy") == true;
        if let Some(digest) = old.outputs.str("/digest").filter(|_| asked) {
            removal::delete(&old, digest)?;
        }
        Ok(Outcome::deleted())
    }
}

/// Plans the return to the image of `target`, which is built only if it is lost and the user asks.
fn plan_restore(
    call: &Call,
    mut old: Option<State>,
    inputs: &Value,
    target: &State,
) -> Result<Difference> {
    let digest = target.outputs.str("/digest").unwrap_or_default();
    let is_hand_picked = inputs.str("/hash").is_none();
    // Such a tag is never moved, so where it points is nothing to repair.
    if let Some(old) = old.as_mut().filter(|_| is_hand_picked) {
        old.inputs.set("/tag", old.outputs.part("/tag"));
    }
    let mut difference = schema::diff(&Json::Null, old.as_ref().map(|old| &old.inputs), inputs);
    if old.is_some_and(|old| old.outputs.get("/digest") != digest) {
        difference.action = Action::Update;
    } else if difference.action == Action::Same {
        return Ok(difference);
    }
    (difference.plan, difference.outputs) = (digest.into(), Some(outputs(inputs, Some(digest))));
    let details = &mut difference.details;
    if call.options.offline || !inputs.is_known("/repository") {
        details.uncertain = true;
        return Ok(difference);
    }
    let (repository, tag) = (Repository::of(inputs)?, key_tag(inputs));
    if repository.resolve_before_push(digest)?.is_none() {
        check_rebuild(call, inputs, repository.lacks(digest))?;
        details.reasons.push(Problem::new("it is built again: the registry has lost its image"));
        return Ok(Difference {
            plan: String::new(),
            outputs: Some(outputs(inputs, None)),
            ..difference
        });
    }
    details.reasons.push(Problem::new(format!("nothing is built: it returns to {digest}")));
    if is_hand_picked && repository.resolve(&tag)?.as_deref() != Some(digest) {
        let message = format!(
            "the tag `{tag}` does not point at that image, and the next `up` follows the tag"
        );
        details
            .warnings
            .push(Problem::new(message).at("tag").help("move the tag back, or name another"));
    }
    Ok(difference)
}

/// Fails, starting with `lost`, unless a rollback may build the image from the very same sources.
fn check_rebuild(call: &Call, inputs: &Value, lost: Problem) -> Result<()> {
    if inputs.get("/build") == "never" {
        return Err(lost.help("push it again, or roll back to another revision").into());
    }
    let has_sources = || {
        let hash = Context::open(inputs).and_then(|it| it.hash(inputs, &call.options.salt));
        hash.is_ok_and(|hash| inputs.str("/hash").is_none_or(|wanted| wanted == hash))
    };
    if call.options.rerun && has_sources() {
        return check_build(inputs);
    }
    let help = format!(
        "push it again; or, in a checkout that has the sources of that revision, pass `--rerun '{}'` to build it",
        call.address
    );
    Err(lost.help(help).into())
}

/// Fails now for what the build would refuse.
fn check_build(inputs: &Value) -> Result<()> {
    let builder = Builder::named(inputs)?;
    if ["/context", "/dockerfile", "/target", "/after"].iter().all(|at| inputs.is_known(at)) {
        Context::open(inputs)?.check_secret_args(inputs, builder == Some(Builder::DOCKER))?;
    }
    Ok(())
}

/// Builds the image unless the registry has it, and tags it.
fn provide(call: &Call, old: Option<&State>, inputs: Value) -> Result<Outcome> {
    let (repository, key) = (Repository::of(&inputs)?, key_tag(&inputs));
    let planned = Some(call.plan.clone()).filter(|plan| !plan.is_empty());
    let found = planned.map_or_else(|| existing(None, &inputs), |own| Ok(Some(own)))?;
    let old = old.filter(|_| found.is_some());
    let digest = found.map_or_else(|| build(call, &inputs, &repository, &key), Ok)?;
    // A hand-picked tag is followed, never moved.
    if inputs.str("/hash").is_some() {
        repository.tag(&key, &digest)?;
        inputs.str("/tag").map(|tag| repository.tag(tag, &digest)).transpose()?;
    }
    let outputs = outputs(&inputs, Some(&digest));
    let is_another = old.is_none_or(|old| old.outputs.get("/ref") != outputs.get("/ref"));
    // An image that a rollback returns to is as much the resource's own as it was then.
    let target = State::to_restore(call).filter(|_| is_another && !call.plan.is_empty());
    let old = target.as_ref().or(old);
    let private = old.map(|old| Ownership::after(old, &outputs)).unwrap_or_default().to_private();
    let state = State::new(call, format!("{repository}@{digest}"), inputs, outputs);
    Ok(Outcome::done(State { private, ..state }))
}

fn validate(inputs: &Value) -> Result<()> {
    reference::check(inputs)?;
    let lacks = |at: &str| inputs.get(at).is_null() && inputs.is_known(at);
    let problem = match inputs.str("/build") {
        Some("ifChanged" | "ifTagMissing") if lacks("/context") => {
            Problem::new("there is no `context` to build from")
                .at("context")
                .help("name a directory, or use an existing `tag` with `build: never`")
        }
        Some(build @ ("ifTagMissing" | "never")) if lacks("/tag") => {
            Problem::new(format!("`build: {build}` needs a `tag`")).at("build")
        }
        _ => return check_names(inputs, "args", "an argument"),
    };
    Err(problem.into())
}

/// The tag that finds the image.
fn key_tag(inputs: &Value) -> String {
    inputs.str("/hash").map_or_else(|| inputs.str("/tag").unwrap_or_default().to_owned(), hash_tag)
}

/// The digest to use, or none if the image is to be built.
fn existing(old: Option<&State>, inputs: &Value) -> Result<Option<String>> {
    // What is deployed stays for as long as its sources do, wherever its tags have gone.
    let kept = old.map(|old| &old.outputs).filter(|old| {
        inputs.str("/hash").is_some()
            && ["/hash", "/repository"].iter().all(|at| old.get(at) == inputs.get(at))
    });
    if let Some(digest) = kept.and_then(|old| old.str("/digest")) {
        return Ok(Some(digest.to_owned()));
    }
    let (repository, tag) = (Repository::of(inputs)?, key_tag(inputs));
    if inputs.get("/build") != "never" {
        return repository.resolve_before_push(&tag);
    }
    let lacks = || repository.lacks(&tag).at("tag").help("push it, or allow `build`");
    Ok(Some(repository.resolve(&tag)?.ok_or_else(lacks)?))
}

/// Why the registry does not have the image.
fn cause(old: Option<&State>, inputs: &Value) -> String {
    let Some(old) = old.filter(|old| old.outputs.str("/hash").and(inputs.str("/hash")).is_some())
    else {
        return format!("the registry has no tag `{}`", key_tag(inputs));
    };
    let mut keys = ["repository"].into_iter().chain(HASHED);
    match keys.find(|key| old.inputs.json[key] != inputs.json[key]) {
        Some(key) => format!("`{key}` changed"),
        None => "the context or the Dockerfile changed".into(),
    }
}

fn build(call: &Call, inputs: &Value, repository: &Repository, tag: &str) -> Result<String> {
    let deadline = Deadline::of(call);
    let builder = Builder::choose(inputs, deadline)?;
    let context = Context::open(inputs)?;
    context.check_secret_args(inputs, builder == Builder::DOCKER)?;
    // Everyone who has these sources will trust what is pushed under their hash.
    if let Some(planned) = inputs.str("/hash")
        && context.hash(inputs, &call.options.salt)? != planned
    {
        let problem = Problem::new("the context has changed since the plan was made");
        let help = "run again; if another resource writes to it, put one of its outputs in `after`";
        return Err(problem.at("context").help(help).into());
    }
    report::progress("building");
    builder.build_and_push(call, inputs, &context, tag, deadline)?;
    let lost = || Error::new(format!("the builder succeeded, but did not push {repository}:{tag}"));
    repository.resolve(tag)?.ok_or_else(lost)
}

fn outputs(inputs: &Value, digest: Option<&str>) -> Value {
    let mut outputs = description::outputs(inputs, digest);
    outputs.set("/hash", inputs.part("/hash"));
    outputs
}
