//! The declaration of one type, and the job that its hooks are given.

use super::route::{is_valid_key, names};
use super::{Client, Error, Field, Plan, Result, plain};
use crate::{Call, Json};

/// The result of a step: none once there is nothing left to do, else what is being waited for.
pub type Step = Result<Option<String>>;

/// A hook that is given the job and a JSON object to change.
type Edit = fn(&mut Job, &mut Json) -> Result<()>;
/// A hook that stands in for one of the usual requests.
type Custom<T> = Option<fn(&mut Job) -> Result<T>>;

/// How changed fields are sent.
#[derive(Clone, Copy, PartialEq)]
pub enum Update {
    /// They are not: each field replaces the resource or is left to [`Resource::steps`].
    None,
    /// All fields are sent. Those that the user has never declared keep their live values.
    Put,
    /// Only the changed ones are.
    Patch,
}

/// How the collection is listed.
#[derive(Clone, Copy)]
pub enum Paging {
    /// In pages of the API's usual size.
    Usual,
    /// In pages of this size.
    Size(u32),
    /// At once.
    Whole,
}

/// Where a new object carries `isoform:TOKEN:OWNER`. By the token it is known if the reply is
/// lost, and by the owner other stacks know to leave it alone.
#[derive(Clone, Copy)]
pub enum Marker {
    /// Nowhere. The engine first records what matches [`Resource::identity`]. What matches later
    /// and did not before is adopted if no other object can have that identity; otherwise the user
    /// is asked.
    None,
    /// In this list of tags.
    Tag(&'static str),
    /// In this text field, unless the user declares it.
    Note(&'static str),
    /// At the end of this name, which is part of the identity, and only until the id is recorded.
    /// An update then gives it the declared name.
    Name(&'static str),
}

/// A type of resource. Start from [`Resource::DEFAULT`]; most types need none of the hooks.
///
/// Expressions see the inputs, the live values of the inputs that are not declared, and the
/// outputs. The id is the values in [`path`](Self::path), joined by `/`; an import may leave out
/// the leading ones that the inputs give.
pub struct Resource {
    /// What it is, for users.
    pub description: &'static str,
    /// The object's path. `{id}` is what the API assigns, and any other name in braces an input.
    /// Without its last segment it is the collection. What follows a `#` counts only for the id.
    pub path: &'static str,
    /// The JSON pointer to the object in a reply.
    pub one: &'static str,
    /// The JSON pointer to the list in the collection's reply.
    pub many: &'static str,
    /// The object's field that gives `{id}`.
    pub id_field: &'static str,
    /// Request headers, each with the input that gives its value.
    pub headers: &'static [(&'static str, &'static str)],
    /// What users declare.
    pub inputs: &'static [Field],
    /// What the API adds.
    pub outputs: &'static [Field],
    /// How changes are sent.
    pub update: Update,

    /// The inputs by which an object is recognised in its collection.
    pub identity: &'static [&'static str],
    /// Two objects cannot share an identity: one that exists must be imported.
    pub unique: bool,
    /// Objects can share an identity, but nobody else can make one with ours: it holds a key, say.
    pub identity_is_proof: bool,
    /// Whether the API refuses a second object like these inputs. That spares a marked object a
    /// search, and makes it safe to repeat a POST whose reply was lost.
    pub refuses_twins: fn(&Json) -> bool,
    /// Where the token goes.
    pub marker: Marker,
    /// A query that narrows the collection in a search, like `name={name}`.
    pub filter: &'static str,
    /// How the collection is listed.
    pub paging: Paging,
    /// The collection shows objects in full, so one list can serve many reads.
    pub read_by_listing: bool,
    /// It is a setting of its parent: there without a POST, and written as by an update.
    pub part_of_parent: bool,

    /// How long a write may take.
    pub timeout_seconds: u32,
    /// After a DELETE it is shown for a while, and has gone only when it no longer is.
    pub lingers: bool,
    /// Whether a refused delete is worth repeating.
    pub busy: fn(&Error) -> bool,
    /// Deleting or replacing it loses data, so the user must name it.
    pub holds_data: bool,
    /// What the preview says of its deletion.
    pub delete_warning: &'static str,

    /// Checks the inputs against each other, with no request. An unknown one is there, and null,
    /// and one that it adds as null is unknown too.
    pub check: fn(&mut Json) -> Result<()>,
    /// Amends or refuses a planned change.
    pub plan: fn(&mut Plan) -> Result<()>,
    /// Says what a delete entails, in a provider that `plansDeletes`.
    pub plan_delete: fn(&mut Plan),
    /// Amends a request's body. [`Job::live`] is null at creation.
    pub body: Edit,
    /// Turns an object as the API shows it into the shape of the inputs and outputs.
    pub view: Edit,
    /// Takes the next step towards the inputs, given the object as the API shows it. It is called
    /// until it has none left, and must be safe to start over.
    pub steps: Option<fn(&mut Job, &Json) -> Step>,
    /// Judges the viewed object. An error says that it will not get ready.
    pub ready: Option<fn(&Json) -> Step>,
    /// Adds outputs that take more requests to the viewed object, on a read or at a write's end.
    pub complete: Option<Edit>,
    /// In place of the GET.
    pub fetch: Custom<Option<Json>>,
    /// In place of the search by identity.
    pub search: Custom<Vec<Json>>,
    /// In place of both the POST and the update.
    pub write: Custom<()>,
    /// In place of the DELETE. It is called until it has nothing left to wait for.
    pub remove: Custom<Option<String>>,
}

impl Resource {
    /// Created by POST, read by GET, deleted by DELETE, ready at once and never updated.
    pub const DEFAULT: Self = Self {
        description: "",
        path: "",
        one: "",
        many: "",
        id_field: "id",
        headers: &[],
        inputs: &[],
        outputs: &[],
        update: Update::None,
        identity: &[],
        unique: true,
        identity_is_proof: false,
        refuses_twins: |_| false,
        marker: Marker::None,
        filter: "",
        paging: Paging::Usual,
        read_by_listing: false,
        part_of_parent: false,
        timeout_seconds: 600,
        lingers: false,
        busy: |_| false,
        holds_data: false,
        delete_warning: "",
        check: |_| Ok(()),
        plan: |_| Ok(()),
        plan_delete: |_| {},
        body: |_, _| Ok(()),
        view: |_, _| Ok(()),
        steps: None,
        ready: None,
        complete: None,
        fetch: None,
        search: None,
        write: None,
        remove: None,
    };

    /// The inputs, with what their place in the path implies.
    pub(super) fn fields(&self) -> impl Iterator<Item = Field> {
        self.inputs.iter().map(|field| match self.is_key(field.name) {
            true => field.required().replaces(),
            false => *field,
        })
    }

    pub(super) fn field(&self, name: &str) -> Option<Field> {
        self.fields().find(|field| field.name == name)
    }

    /// Whether the reply to a write says all that there is to know.
    pub(super) fn is_done_at_once(&self) -> bool {
        self.steps.is_none()
            && self.ready.is_none()
            && self.complete.is_none()
            && self.fetch.is_none()
            && !matches!(self.marker, Marker::Name(_))
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &'static str> {
        names(self.path)
    }

    pub(super) fn is_key(&self, name: &str) -> bool {
        self.keys().any(|key| key == name)
    }

    pub(super) fn collection(&self) -> &'static str {
        self.path.rsplit_once('/').map_or("", |(collection, _)| collection)
    }

    /// Whether the path alone carries this input.
    pub(super) fn is_parent(&self, name: &str) -> bool {
        names(if self.part_of_parent { self.path } else { self.collection() })
            .any(|key| key == name)
    }

    pub(super) fn id_of(&self, keys: &Json) -> String {
        self.keys().map(|key| plain(&keys[key])).collect::<Vec<_>>().join("/")
    }

    /// Overwrites the last of `keys` with the parts of an id.
    pub(super) fn parse_id(&self, id: &str, keys: &mut Json) -> Result<()> {
        let (names, parts): (Vec<_>, Vec<_>) = (self.keys().collect(), id.split('/').collect());
        for (name, part) in names.iter().rev().zip(parts.iter().rev()) {
            keys[name] = (*part).into();
        }
        if parts.len() <= names.len() && names.iter().all(|name| is_valid_key(&plain(&keys[name])))
        {
            return Ok(());
        }
        let form = names.join("/").to_ascii_uppercase();
        Err(Error::new(format!("`{id}` is not an id of this type"))
            .help(format!("write it as {form}")))
    }
}

/// What a hook works with.
pub struct Job<'a> {
    /// Sends requests.
    pub client: &'a Client,
    /// What the user declares; empty in an import that asks for the inputs to be written.
    pub inputs: Json,
    /// During an update, what the user declared before it.
    pub previous: Json,
    /// During an update's first write, the object as the API showed it just before.
    pub live: Json,
    /// The outputs so far. A secret one stays until a read shows another value.
    pub outputs: Json,
    /// Notes that are stored with the resource, encrypted.
    pub private: Json,
    /// Notes that last until the write ends.
    pub memo: Json,
    pub(super) resource: &'static Resource,
    pub(super) call: &'a Call,
    /// The values in the path.
    pub(super) keys: Json,
    /// Pointers to the secret inputs.
    pub(super) secret: Vec<String>,
}
