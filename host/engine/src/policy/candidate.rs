//! A resource or a member, in the shape in which rules see it.

use std::collections::HashMap;

use isoform_model::description::{Description, TypeDescription};
use isoform_model::provider::Action;
use isoform_model::record::Object;
use isoform_model::{Path, ResourceType, Step, Value};

use super::encoding::merge_in_base64;
use crate::diagnostics::Locator;

/// How much a check can know.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    /// There is no state, so every object is taken to be new, though it may not be.
    Validate,
    /// What is unknown can wait.
    Plan,
    /// The write follows at once.
    Write,
}

/// The resource that some objects belong to.
pub(crate) struct Owner<'a> {
    pub(crate) locator: &'a Locator,
    /// The id of its own object, if that is an old one whose place a successor takes.
    pub(crate) replaced_id: Option<String>,
    pub(crate) resource_type: ResourceType,
    pub(crate) provider: &'a Description,
    /// What the run does to the resource itself.
    pub(crate) action: Action,
    /// What the paths in `origins` are relative to.
    pub(crate) directory: &'a str,
    /// Where its members are written, by their ids.
    pub(crate) origins: HashMap<&'a str, &'a str>,
    /// Its provider has yet to fill in what only the target can tell.
    pub(crate) lacks_target: bool,
    /// Its step may turn out to do less.
    pub(crate) uncertain: bool,
}

/// One object to check, and what the run does to it.
pub(crate) struct Candidate<'a> {
    pub(super) owner: &'a Owner<'a>,
    /// The member's id and name, unless it is the resource itself.
    pub(super) member: Option<(&'a str, &'a str)>,
    /// By its provider's own name, and by the stack's name for the provider if that differs.
    pub(super) types: Vec<String>,
    pub(super) action: Action,
    pub(super) object: Value,
    pub(super) old: Value,
    /// The resource has it already, just as it is to be.
    pub(super) is_unchanged: bool,
}

impl Owner<'_> {
    fn described(&self) -> Option<&TypeDescription> {
        self.provider.resource(&self.resource_type.kind)
    }

    /// The provider whose types its members have, if its description names one.
    pub(crate) fn member_provider(&self) -> Option<&str> {
        self.described().map(|it| &*it.member_provider).filter(|name| !name.is_empty())
    }

    /// The resource itself.
    pub(crate) fn own(&self, inputs: &Value, old: Option<&Object>) -> Candidate<'_> {
        let (kind, action) = (&*self.resource_type.kind, self.action);
        let mut object = self.with_kind(kind, inputs);
        self.await_defaults(&mut object, |steps| (!is_of_members(steps)).then_some(steps));
        let old = old.map(|old| self.with_kind(&old.kind, &old.inputs)).unwrap_or_default();
        let (types, is_unchanged) = (self.types(kind), action == Action::Same);
        Candidate { owner: self, member: None, types, action, object, old, is_unchanged }
    }

    /// One of its members.
    pub(crate) fn member<'a>(
        &'a self,
        (id, name): (&'a str, &'a str),
        action: Action,
        object: &Value,
        old: Option<&Value>,
    ) -> Candidate<'a> {
        let fields = self.described().map_or(&[][..], |it| &it.kind_fields);
        let kind: Option<Vec<&str>> = fields.iter().map(|it| object.field(it)?.as_str()).collect();
        let kind = kind.map(|parts| parts.join("/"));
        let types = match self.member_provider().zip(kind.as_ref()) {
            Some((provider, kind)) => vec![format!("{provider}:{kind}")],
            None => self.types(&format!("{}/member", self.resource_type.kind)),
        };
        let as_sent = |object: &Value| self.as_sent(kind.as_deref().unwrap_or_default(), object);
        let (mut object, old) = (as_sent(object), old.map(as_sent).unwrap_or_default());
        self.await_defaults(&mut object, |steps| is_of_members(steps).then(|| &steps[2..]));
        let (member, is_unchanged) = (Some((id, name)), action == Action::Same);
        Candidate { owner: self, member, types, action, object, old, is_unchanged }
    }

    /// A member that this run brings in and only a later one writes, such as a `pre-delete` hook.
    pub(crate) fn member_for_later<'a>(
        &'a self,
        member: (&'a str, &'a str),
        object: &Value,
    ) -> Candidate<'a> {
        Candidate { is_unchanged: false, ..self.member(member, Action::Same, object, Some(object)) }
    }

    /// Calling a provider by another name must not take its resources out of a rule's reach.
    fn types(&self, kind: &str) -> Vec<String> {
        let mut providers = vec![&*self.provider.name, &*self.resource_type.provider];
        providers.dedup();
        providers.into_iter().map(|provider| format!("{provider}:{kind}")).collect()
    }

    /// A rule on a Secret's `data` must also see the keys that are written under `stringData`.
    fn as_sent(&self, kind: &str, object: &Value) -> Value {
        let mut object = object.clone();
        let fields = self.described().and_then(|it| it.base64_fields.get(kind));
        for (from, into) in fields.into_iter().flatten() {
            merge_in_base64(&mut object, from, into);
        }
        object
    }

    /// Gives the inputs the fields that their type stands for, so that one rule can read the `kind`
    /// of resources and of members alike.
    fn with_kind(&self, kind: &str, inputs: &Value) -> Value {
        let mut inputs = self.as_sent(kind, inputs);
        let described = self.provider.resource(kind).filter(|it| it.member_provider.is_empty());
        let fields = described.map_or(&[][..], |it| &it.kind_fields);
        for (field, part) in fields.iter().rev().zip(kind.rsplitn(fields.len(), '/')) {
            inputs.set(&Path(vec![Step::Key(field.clone())]), part.into());
        }
        inputs
    }

    /// A default that is still to come, such as a namespace, is unknown rather than missing.
    fn await_defaults(&self, object: &mut Value, own: impl Fn(&[Step]) -> Option<&[Step]>) {
        let Some(described) = self.described().filter(|_| self.lacks_target) else { return };
        for path in described.target_defaults.iter().filter_map(|path| path.parse::<Path>().ok()) {
            let path = own(&path.0).map(|steps| Path(steps.to_vec()));
            if let Some(path) = path.filter(|it| object.get(it).is_none_or(|it| is_blank(&it))) {
                object.set(&path, Value::Unknown);
            }
        }
    }
}

/// Whether a path starts with `objects[*]`.
fn is_of_members(steps: &[Step]) -> bool {
    matches!(steps, [Step::Key(first), Step::Any, _, ..] if first == "objects")
}

pub(crate) fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_str() == Some("")
}
