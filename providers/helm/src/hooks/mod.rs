//! Turning a release record's hooks into steps.

pub mod guards;
mod preview;
mod started;

use isoform_kube::kinds::CRD;
use isoform_kube::{Inventory, Object, Removal, Tracked, items, text};
use isoform_sdk::host::system;
use isoform_sdk::{Error, Json, Result, Value};
pub use preview::{LastHook, announce, preview, uses};
pub use started::Started;

use crate::digest::hex;
use crate::objects::{self, Scopes};
use crate::release::{Memory, Release};
use crate::steps::{Put, Step};

/// The hooks of one event with their places in the record, in the order in which they run.
fn of<'a>(record: &'a Json, event: &str) -> Vec<(usize, &'a Json)> {
    let key = |hook: &'a Json| (hook["weight"].as_i64().unwrap_or_default(), text(&hook["name"]));
    let mut hooks: Vec<(usize, &Json)> = Vec::new();
    for (index, hook) in items(&record["hooks"]).iter().enumerate() {
        if items(&hook["events"]).iter().any(|own| own == event) {
            hooks
                .insert(hooks.partition_point(|(_, other)| key(other) <= key(hook)), (index, hook));
        }
    }
    hooks
}

/// Adds a hook's objects. One that has only a `generateName` is named by that and `suffix`.
pub fn add(
    objects: &mut Vec<Object>,
    mut document: Value,
    origin: &str,
    suffix: &str,
) -> Result<()> {
    let metadata = &document.json["metadata"];
    if let (Json::Null, Some(prefix)) = (&metadata["name"], metadata["generateName"].as_str()) {
        let prefix: String = prefix.chars().take(57).collect();
        document.json["metadata"]["name"] = format!("{prefix}{suffix}").into();
    }
    objects::add(objects, document, origin)
}

/// One object that an event creates.
struct Hook<'a> {
    event: &'a str,
    /// Its place in the record.
    index: usize,
    policies: &'a [Json],
    tracked: Tracked,
}

impl<'a> Hook<'a> {
    fn all(
        release: &Release,
        record: &'a Json,
        event: &'a str,
        scopes: &mut Scopes,
    ) -> Result<Vec<Self>> {
        let mut hooks = Vec::new();
        for (index, hook) in of(record, event) {
            let origin = format!("the {event} hook {}", text(&hook["path"]));
            let document = isoform_chart::parse_document(text(&hook["manifest"]));
            let document = document.map_err(|error| Error::new(format!("{origin}: {error}")))?;
            let mut objects = Vec::new();
            add(&mut objects, document.into(), &origin, &hex(&system::random(3)))?;
            scopes.learn(&objects);
            scopes.place(release, &mut objects)?;
            let policies = items(&hook["delete_policies"]);
            let tracked = Inventory::of(objects).0.into_iter();
            hooks.extend(tracked.map(|tracked| Self { event, index, policies, tracked }));
        }
        Ok(hooks)
    }

    fn runs(&self) -> bool {
        matches!(self.tracked.object.reference().group_kind(), ("batch", "Job") | ("", "Pod"))
    }

    fn is_list_item(&self) -> bool {
        self.tracked.object.manifest.json["metadata"]["annotations"]["helm.sh/hook"].is_null()
    }

    fn is_deletable(&self) -> bool {
        self.tracked.object.reference().group_kind() != CRD
    }

    fn has(&self, policy: &str) -> bool {
        self.is_deletable() && self.policies.iter().any(|own| own == policy)
    }

    /// Whether an object of its name is deleted first. An old Job would never run again.
    fn replaces(&self) -> bool {
        self.runs()
            || self.has("before-hook-creation")
            || (self.is_deletable() && self.policies.is_empty())
    }
}

/// For the events before and after the members, the steps that run their hooks, one at a time, and
/// clean up after them.
///
/// If the last run ended during a hook and nothing has changed since, they go on from that hook.
/// If something has, that hook gets to finish before anything else happens.
pub fn steps(
    release: &Release,
    record: &Json,
    events: [&str; 2],
    memory: &Memory,
    scopes: &mut Scopes,
) -> Result<[Vec<Step>; 2]> {
    let [before, after] = events.map(|event| Hook::all(release, record, event, scopes));
    let (before, after) = (before?, after?);
    let mut steps = Vec::new();
    if let Some(started) = &memory.started
        && let Some(left) = started.left()?
    {
        let place = |hooks: &[Hook]| hooks.iter().position(|it| started.can_stand_for(it, memory));
        if let Some(place) = place(&before) {
            return Ok([
                run(release, before, Some((place, left)), memory),
                run(release, after, None, memory),
            ]);
        } else if let Some(place) = place(&after) {
            return Ok([steps, run(release, after, Some((place, left)), memory)]);
        } else if !started::has_succeeded(&left.live.json) {
            steps.push(Step::Clear(Removal::before_successors([&left])));
        }
    }
    steps.extend(run(release, before, None, memory));
    Ok([steps, run(release, after, None, memory)])
}

/// The steps of one event. `resumed` is the place of a hook that is under way, and its object.
fn run(
    release: &Release,
    hooks: Vec<Hook>,
    mut resumed: Option<(usize, Tracked)>,
    memory: &Memory,
) -> Vec<Step> {
    let (mut steps, mut passed) = (Vec::new(), Vec::<Tracked>::new());
    for (place, mut hook) in hooks.into_iter().enumerate() {
        let put =
            Put::new(release, hook.tracked.object.clone(), hook.runs() || !hook.is_deletable());
        let put = if let Some((_, left)) = resumed.take_if(|(own, _)| *own == place) {
            hook.tracked = left.clone();
            Some(Put::resume(left))
        } else if resumed.is_some() {
            // The earlier Jobs have run. The other objects are in use, so they are not made anew.
            (!hook.runs()).then_some(put)
        } else {
            let admit = Step::Admit(hook.tracked.object.reference(), hook.is_list_item());
            steps.extend(hook.is_deletable().then_some(admit));
            steps.extend(
                hook.replaces().then(|| Step::Clear(Removal::before_successors([&hook.tracked]))),
            );
            steps.extend(hook.runs().then(|| Step::Start(Started::new(&hook, memory))));
            Some(put)
        };
        let doomed = passed.iter().chain(hook.has("hook-failed").then_some(&hook.tracked));
        steps.extend(put.map(|put| Step::Hook(hook.index, put, Removal::new(doomed))));
        passed.extend(hook.has("hook-succeeded").then_some(hook.tracked));
    }
    let discard = |hook: &Tracked| Step::Discard(hook.object.reference(), Removal::new([hook]));
    steps.extend(passed.iter().rev().map(discard));
    steps
}
