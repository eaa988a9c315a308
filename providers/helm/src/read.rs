//! Reading a release: its own revisions, those of the helm CLI, and imports.

use isoform_chart::Chart;
use isoform_kube::{Context, Inspector, Inventory, Meta, Object, Table, Tracked, api, text};
use isoform_sdk::host::report;
use isoform_sdk::{Call, Finding, Inspection, Json, Reading, Result, State, Value, json};

use crate::access::NO_RECORDS;
use crate::draft::Request;
use crate::history::History;
use crate::objects::{self, is_kept};
use crate::private::Private;
use crate::release::Release;
use crate::secrets::{self, Derived, Secrets};
use crate::source::{self, Pin};
use crate::{credentials, inspection, record};

pub fn read(call: &Call, inspector: &mut Inspector, mut state: State) -> Result<Reading> {
    let importing = call.options.import && state.outputs.json.is_null();
    if importing && !state.id.contains('/') {
        let declared = state.inputs.str("/namespace").map(Into::into);
        state.id = format!("{}/{}", declared.map_or_else(api::default_namespace, Ok)?, state.id);
    }
    let release = &Release::stored(call, &state);
    let history = match History::read(release) {
        Err(error) if call.options.inspect => {
            return without_history(release, inspector, state, error.to_string());
        }
        history => history?,
    };
    if history.is_hidden {
        return without_history(release, inspector, state, NO_RECORDS.into());
    }
    let mut private = Private::of(&state)?;
    let latest = history.latest();
    private.claimed |= latest.is_some_and(|last| importing || history.is_ours(last));
    if !private.claimed {
        return Ok(Reading::Missing);
    }
    if importing {
        private.former_stack = history.other_stack().map(Into::into);
    } else if history.is_foreign(&private) {
        // What its new owner does to it is no drift.
        let taken = format!("the release {} now belongs to another stack", release.id());
        if call.options.inspect {
            return Ok(lost_to_another(state, taken));
        }
        report::warn(&taken);
        return Ok(Reading::Found { state, trouble: None });
    }

    let mut inventory = Inventory::take_from(&mut state);
    let deployed = history.deployed();
    let current = deployed.or(latest.filter(|_| importing));
    let is_known = |number, is_ours| {
        number < private.revision
            || (number == private.revision && (is_ours || private.may_be_foreign()))
    };
    if let Some(new) = current.filter(|own| !is_known(own.number, history.is_ours(own))) {
        let record = history.record(new.number)?;
        adopt(release, &record, &mut state, &private, &mut inventory)?;
        (private.revision, private.installed) = (new.number, true);
        (private.content, private.members, private.hooks) = Default::default();
        private.summary = record::summary(&record)?;
        // The installed version stays for as long as the declared range admits it.
        let version = text(state.outputs.get("/version")).to_owned();
        private.pins.retain(|pin| !pin.place.is_empty() || pin.version == version);
        private.pins.push(Pin { version, ..Pin::default() });
    }
    private.deployed = deployed.is_some_and(|own| own.number == private.revision);
    private.installed |= deployed.is_some();
    private.installed &= latest.is_none_or(|last| last.status != "uninstalling");

    let trouble = inventory.refresh(&Context::new(release.owner(), &call.options), inspector)?;
    if call.options.inspect {
        inspection::inspect(release, inspector, &history, &private).add_to(&mut state.outputs);
    } else {
        inventory.forget_unstored_fields(&release.context());
    }
    // Without records, objects that still stand are installed over, with the same passwords.
    if latest.is_none() && inventory.0.iter().all(|tracked| is_kept(&tracked.live.json)) {
        return Ok(Reading::Missing);
    }
    inventory.store_in(&mut state);
    private.store_in(&mut state)?;
    Ok(Reading::Found { state, trouble })
}

/// What `status` tells of a release that is no longer the stack's, and of each of its members.
fn lost_to_another(mut state: State, taken: String) -> Reading {
    let mut inventory = Inventory::take_from(&mut state);
    let of_member = Inspection::fatal("it belongs to another stack".into());
    inventory.0.iter_mut().for_each(|tracked| of_member.add_to(&mut tracked.live));
    inventory.store_in(&mut state);
    Inspection::fatal(taken).add_to(&mut state.outputs);
    Reading::Found { state, trouble: None }
}

/// What `status` or a preview can tell with an account that may not read Secrets, and so no revision.
fn without_history(
    release: &Release,
    inspector: &mut Inspector,
    mut state: State,
    why: String,
) -> Result<Reading> {
    let mut inventory = Inventory::take_from(&mut state);
    let trouble = inventory.refresh(&release.context(), inspector)?;
    inventory.store_in(&mut state);
    api::access::mark_unreadable(&mut state.outputs, why);
    Ok(Reading::Found { state, trouble })
}

/// `create` writes nothing until the release is on record, so all that there is to find is a release
/// which the stack has retained, and which a rollback takes back.
pub fn find(call: &Call, inputs: Value) -> Result<Finding> {
    let release = Release::declared(call, &inputs);
    let history = History::read(&release)?;
    if !history.is_marked() || history.deployed().is_none() {
        return Ok(Finding::Absent);
    }
    let mut call = call.clone();
    call.options.import = true;
    Ok(
        match read(
            &call,
            &mut Inspector::default(),
            State::new(&call, release.id(), inputs, Json::Null),
        )? {
            Reading::Found { state, .. } => Finding::Found(state),
            _ => Finding::Absent,
        },
    )
}

/// The declared chart in the version of a record. If it cannot be had, the next upgrade says why.
fn declared_chart(record: &Json, inputs: &Value) -> Option<Chart> {
    let version = text(&record["chart"]["metadata"]["version"]).into();
    let pins = [Pin { version, ..Pin::default() }];
    source::load(inputs, &pins, true).ok().map(|(chart, _)| chart)
}

/// Takes in a revision that someone else wrote.
fn adopt(
    release: &Release,
    record: &Json,
    state: &mut State,
    private: &Private,
    inventory: &mut Inventory,
) -> Result<()> {
    let mut objects = objects::recorded(release, record, &state.inputs.part("/restart"))?;
    let is_undeclared = state.inputs.json.is_null();
    if is_undeclared {
        state.inputs = properties(record, &objects);
    }
    let mut secrets = Secrets::of(&state.inputs);
    secrets.add_generated(&private.memo);
    objects.iter().for_each(|object| secrets.add_data(object.json()));
    if is_undeclared && !state.inputs.get("/values").is_null() {
        let mut values = state.inputs.part("/values");
        secrets.conceal(&mut values);
        state.inputs.set("/values", values);
    }

    state.outputs = record::outputs(record);
    secrets.conceal_notes(&mut state.outputs);
    objects.iter_mut().for_each(|object| secrets.conceal(&mut object.manifest));

    let inputs = &state.inputs;
    let declared = (!is_undeclared).then(|| declared_chart(record, inputs)).flatten();
    let chart = &declared.unwrap_or_else(|| Chart::from_record(&record["chart"]));
    let request = Request { memo: private.memo.clone(), ..Request::first(release, chart, inputs) };
    conceal_computed(request, record, &mut objects, &mut state.outputs);

    // Earlier members stay until they are seen to be gone.
    let listed: Table = objects.iter().map(Object::id).collect();
    let (stayed, left): (Vec<Tracked>, _) =
        inventory.0.drain(..).partition(|tracked| listed.contains(&tracked.id()));
    objects.extend(left.into_iter().map(|tracked| tracked.object));
    *inventory = Inventory::of(objects);
    // Every other view is read anew, but only its view tells that a Job which is gone has run.
    for job in stayed.into_iter().filter(Tracked::may_expire) {
        if let Some(tracked) = inventory.0.iter_mut().find(|tracked| tracked.id() == job.id()) {
            tracked.live = job.live;
        }
    }
    state.inputs.set("/name", Json::from(release.name.as_str()));
    state.inputs.set("/namespace", Json::from(release.namespace.as_str()));
    Ok(())
}

/// Marks what the chart computes from secrets, which only a render tells.
fn conceal_computed(request: Request, record: &Json, objects: &mut [Object], outputs: &mut Value) {
    let (inputs, draft) = (request.inputs, request.draft().ok());
    let drafted = draft.as_ref().map_or(&[][..], |draft| &draft.objects);
    let derived = Derived::new(inputs, record);
    for object in objects {
        if !secrets::copy_marks(drafted, object) {
            derived.conceal(&mut object.manifest);
        }
    }
    if draft.map_or(inputs.has_secret("/values"), |it| it.outputs.has_secret("/notes")) {
        outputs.conceal("/notes");
    }
}

/// The properties that would install what Helm has recorded.
fn properties(record: &Json, objects: &[Object]) -> Value {
    report::warn("Helm does not record where a chart came from: add `repo`, or set `chart`");
    let chart = &record["chart"]["metadata"];
    let mut inputs = Value::from(json!({"chart": chart["name"], "version": chart["version"]}));
    if record["config"].as_object().is_some_and(|values| !values.is_empty()) {
        inputs.set("/values", credentials::marked(record["config"].clone(), objects));
    }
    inputs
}
