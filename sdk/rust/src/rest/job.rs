//! One resource in the course of one call.

use isoform_protocol::json::parse;
use isoform_protocol::names::PENDING_ID_PREFIX;

use super::client::{object_at, unless_gone};
use super::field::{Field, Flag, Shape};
use super::marks::is_mark;
use super::route::{self, ID};
use super::{Client, Job, Marker, Paging, Resource, Result, Step, plain, str_of, take};
use crate::host::http::Request;
use crate::host::system;
use crate::{Call, Json, State, Value, json};

const APPEARS_WITHIN_MS: u64 = 30_000;
/// Keys of `private` that this module keeps.
pub(super) const OBJECTS: &str = "objects";
pub(super) const PREVIOUS: &str = "previous";
pub(super) const UNSEEN_SINCE: &str = "unseen since";
pub(super) const RECOVERED: &str = "recovered";
/// The ids of the objects like it that were there before its POST.
pub(super) const PREEXISTING: &str = "bystanders";
pub(super) const ADDRESS: &str = "address";

fn object(json: Json) -> Json {
    if json.is_object() { json } else { json!({}) }
}

impl<'a> Job<'a> {
    /// Whether it is a read for `status`, which needs no ephemeral output.
    pub fn is_inspection(&self) -> bool {
        self.call.options.inspect
    }

    pub(super) fn new(
        resource: &'static Resource,
        client: &'a Client,
        call: &'a Call,
        inputs: Value,
    ) -> Self {
        let key = |name| match &inputs.json[name] {
            Json::Null if resource.field(name).is_some_and(|field| field.is(Flag::Configured)) => {
                &client.config[name]
            }
            value => value,
        };
        let keys = resource.keys().map(|name| (name, key(name).clone())).collect();
        Self {
            client,
            inputs: object(inputs.json),
            previous: Json::Null,
            live: Json::Null,
            outputs: json!({}),
            private: json!({}),
            memo: json!({}),
            resource,
            call,
            keys,
            secret: inputs.secret,
        }
    }

    pub(super) fn resume(
        resource: &'static Resource,
        client: &'a Client,
        call: &'a Call,
        state: State,
    ) -> Result<Self> {
        let mut job = Self::new(resource, client, call, state.inputs);
        job.outputs = object(state.outputs.json);
        job.private = object(parse(&state.private).unwrap_or_default());
        job.previous = job.private[PREVIOUS].clone();
        if job.private.get(PREEXISTING).is_none() {
            resource.parse_id(&state.id, &mut job.keys)?;
        }
        Ok(job)
    }

    pub(super) fn state(&self) -> State {
        let id = match self.lacks_id() {
            true => format!("{PENDING_ID_PREFIX}{}", self.call.options.token),
            false => self.resource.id_of(&self.keys),
        };
        let mut outputs = self.outputs.clone();
        for (name, value) in self.inputs.as_object().into_iter().flatten() {
            outputs[name] = value.clone();
        }
        let marked = |json: Json| {
            let secret =
                self.secret.iter().filter(|mark| json.pointer(mark).is_some()).cloned().collect();
            Value { json, unknown: Vec::new(), secret }
        };
        let state = State::new(self.call, id, marked(self.inputs.clone()), marked(outputs));
        State { private: self.private.to_string(), ..state }
    }

    /// Takes new inputs and returns the old. They are kept until the update has ended, so that a
    /// field that was dropped is still reset after an interruption.
    pub(super) fn redeclare(&mut self, inputs: Value) -> Json {
        let before = std::mem::replace(&mut self.inputs, object(inputs.json));
        self.secret = inputs.secret;
        self.previous = object(self.previous.take());
        for (name, value) in before.as_object().into_iter().flatten() {
            self.previous[name] = value.clone();
        }
        self.private[PREVIOUS] = self.previous.clone();
        before
    }

    /// Whether the API has yet to assign its id.
    pub(super) fn lacks_id(&self) -> bool {
        self.resource.is_key(ID) && self.keys[ID].is_null()
    }

    /// The object's path, with `suffix` appended.
    pub fn path(&self, suffix: &str) -> String {
        route::fill(self.resource.path.split('#').next().unwrap_or_default(), &self.keys) + suffix
    }

    /// The path of its collection.
    pub fn collection(&self) -> String {
        route::fill(self.resource.collection(), &self.keys)
    }

    /// The last value in its path: its own id or name.
    pub fn key(&self) -> String {
        self.resource.keys().last().map(|key| plain(&self.keys[key])).unwrap_or_default()
    }

    /// Whether the write under way is the one that made it.
    pub fn is_creating(&self) -> bool {
        self.memo["creating"] == true
    }

    /// Whether the reply to its creation was lost, and with it whatever is shown only once.
    pub fn was_recovered(&self) -> bool {
        self.private[RECOVERED] == true
    }

    /// True the first time that it is asked with this name in a write, so that a step does not
    /// repeat a request whose effect is slow to show. It is forgotten if the step fails.
    pub fn first_time(&mut self, name: &str) -> bool {
        std::mem::replace(&mut self.memo[name], true.into()).is_null()
    }

    /// What a field is to be: as declared, or its default if it was declared until now. Null if
    /// it is not ours to set.
    pub fn wanted(&self, name: &str) -> Json {
        let merge =
            |field: Field| field.merge(&self.previous[name], &self.inputs[name], &Json::Null);
        self.resource.field(name).map(merge).unwrap_or_default()
    }

    /// Whether a field of the object, as the API shows it, is not as [wanted](Self::wanted).
    pub fn differs(&mut self, name: &str, live: &Json) -> Result<bool> {
        let (wanted, shown) = (self.wanted(name), self.view(live)?);
        let field = self.resource.field(name).filter(|_| !wanted.is_null());
        Ok(field.is_some_and(|field| !field.agrees(&wanted, &shown[name])))
    }

    /// The object in the shape of the inputs and outputs, without any marker.
    pub fn view(&mut self, live: &Json) -> Result<Json> {
        let mut shown = object(live.clone());
        match self.resource.marker {
            Marker::Tag(field) => {
                if let Some(tags) = shown[field].as_array_mut() {
                    tags.retain(|tag| !is_mark(tag));
                }
            }
            Marker::Note(field) if is_mark(&shown[field]) => shown[field] = Json::Null,
            _ => {}
        }
        for field in self.resource.fields().filter(|field| self.resource.is_key(field.name)) {
            let key = plain(&self.keys[field.name]);
            let number =
                key.parse::<u64>().ok().filter(|_| matches!(field.shape, Shape::Scalar("integer")));
            if self.resource.is_parent(field.name) || shown[field.name].is_null() {
                shown[field.name] = number.map_or_else(|| key.into(), Json::from);
            }
        }
        (self.resource.view)(self, &mut shown)?;
        Ok(shown)
    }

    /// Views its own object, and notes whose it is.
    pub(super) fn observe(&mut self, live: &Json) -> Result<Json> {
        self.note_marks(live);
        self.view(live)
    }

    /// Takes all outputs from its own object, those that need more requests too. Returns its view.
    pub(super) fn refresh(&mut self, live: &Json) -> Result<Json> {
        let mut shown = self.observe(live)?;
        if let Some(complete) = self.resource.complete {
            complete(self, &mut shown)?;
        }
        self.absorb(&shown);
        Ok(shown)
    }

    /// A request with the type's headers.
    pub fn request(&self, method: &str, path: &str) -> Request {
        let given = self.resource.headers.iter().filter(|(_, input)| !self.inputs[input].is_null());
        given.fold(self.client.request(method, path), |request, (name, input)| {
            request.header(name, plain(&self.inputs[input]))
        })
    }

    /// Sends a JSON body to the object's path, with `suffix` appended.
    pub fn send(&self, method: &str, suffix: &str, body: &Json) -> Result<Json> {
        self.client.json(&self.request(method, &self.path(suffix)).json(body))
    }

    /// The usual GET: the object, or none if the API says that there is none.
    pub fn get(&self) -> Result<Option<Json>> {
        let reply = unless_gone(self.client.json(&self.request("GET", &self.path(""))))?;
        reply.map(|reply| object_at(reply, self.resource.one)).transpose()
    }

    /// The usual DELETE, as the last step of a [`Resource::remove`].
    pub fn delete(&self) -> Step {
        self.client.json(&self.request("DELETE", &self.path(""))).map(|_| None)
    }

    /// The object as the API shows it, or none if it says that there is none.
    pub(super) fn fetch(&mut self) -> Result<Option<Json>> {
        let fetch = self.resource.fetch.unwrap_or(|job| job.get());
        let found = unless_gone(fetch(self))?.flatten();
        if found.is_some() {
            take(&mut self.private, UNSEEN_SINCE);
        }
        Ok(found.filter(|object| !(self.client.api.is_deleted)(object)))
    }

    /// Like [`fetch`](Self::fetch), but an object that was created moments ago and has never been
    /// read is given time to appear.
    pub(super) fn fetch_patiently(&mut self) -> Result<Option<Json>> {
        let deadline =
            self.private[UNSEEN_SINCE].as_u64().map_or(0, |since| since + APPEARS_WITHIN_MS);
        loop {
            match self.fetch()? {
                None if system::now() < deadline => system::sleep(2000),
                found => return Ok(found),
            }
        }
    }

    pub(super) fn list(&self, query: &str) -> Result<Vec<Json>> {
        let size = match self.resource.paging {
            Paging::Usual => self.client.api.page_size,
            Paging::Size(size) => size,
            Paging::Whole => 0,
        };
        let joint = if query.is_empty() { "" } else { "?" };
        self.client.list(&format!("{}{joint}{query}", self.collection()), self.resource.many, size)
    }

    /// The objects with the inputs' identity.
    pub(super) fn search(&mut self) -> Result<Vec<Json>> {
        if let Some(search) = self.resource.search {
            return search(self);
        }
        if !self.resource.is_key(ID) {
            return Ok(self.fetch()?.into_iter().collect());
        }
        let identity: Vec<_> =
            self.resource.identity.iter().filter_map(|name| self.resource.field(name)).collect();
        let mut found = Vec::new();
        for object in self.list(&route::fill(self.resource.filter, &self.inputs))? {
            let shown = self.view(&object)?;
            let agrees = |f: &Field| {
                self.inputs[f.name].is_null() || f.agrees(&self.inputs[f.name], &shown[f.name])
            };
            if identity.iter().all(agrees) {
                found.push(object);
            }
        }
        Ok(found)
    }

    /// Takes the outputs, and the inputs that are not declared, from a viewed object.
    pub(super) fn absorb(&mut self, shown: &Json) {
        let inputs = self.resource.inputs.iter().filter(|field| field.is_readable());
        let outputs = inputs.map(|field| (field.name, field.project(&shown[field.name])));
        let own = self.resource.outputs.iter();
        let own = own.map(|f| (f.name, output(f, &shown[f.name], &self.outputs[f.name])));
        self.outputs = outputs.chain(own).filter(|(_, value)| !value.is_null()).collect();

        // In the outputs a declared object hides the live one, whose other keys `diff` needs.
        take(&mut self.private, OBJECTS);
        for field in self.resource.inputs {
            let (declared, live) = (&self.inputs[field.name], &shown[field.name]);
            if field.is_divisible(declared) && declared != live {
                self.private[OBJECTS][field.name] = live.clone();
            }
        }
    }
}

/// An output as it is now. A secret that a read leaves out is unchanged.
fn output(field: &Field, live: &Json, known: &Json) -> Json {
    match field.shape {
        _ if field.is(Flag::Secret) && str_of(live).is_empty() => known.clone(),
        Shape::Object(fields) if live.is_object() => {
            let inner = fields.iter().map(|f| (f.name, output(f, &live[f.name], &known[f.name])));
            inner.filter(|(_, value)| !value.is_null()).collect()
        }
        _ => field.project(live),
    }
}
