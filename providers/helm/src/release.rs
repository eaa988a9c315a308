//! A release's identity, and the options that a call has for it.

use isoform_kube::{
    Context, HELM_MANAGER, Inventory, Object, Owner, RELEASE_NAME, Reference, Scopes, plan, text,
};
use isoform_sdk::{Call, Json, Options, Result, State, Value};

use crate::access::Access;

/// One release, as one call deals with it.
pub struct Release {
    pub name: String,
    /// Empty while there is no cluster to give the default.
    pub namespace: String,
    pub options: Options,
    /// Whether it is being adopted.
    pub importing: bool,
    pub access: Access,
    /// For hooks and definitions, which no release owns and no option is about.
    unowned: Options,
}

impl Release {
    fn new(call: &Call, namespace: &str, name: &str) -> Self {
        // An import adopts the release's own objects, which gives no right to other people's.
        let options = Options { import: false, ..call.options.clone() };
        let unowned =
            Options { force_conflicts: true, ignore_changes: Vec::new(), ..options.clone() };
        let importing = call.options.import;
        let (name, namespace) = (name.into(), namespace.into());
        Self { name, namespace, options, importing, access: Access::default(), unowned }
    }

    pub fn declared(call: &Call, inputs: &Value) -> Self {
        Self::new(call, text(inputs.get("/namespace")), text(inputs.get("/name")))
    }

    pub fn stored(call: &Call, state: &State) -> Self {
        let (namespace, name) = state.id.split_once('/').unwrap_or(("", &state.id));
        Self::new(call, namespace, name)
    }

    pub fn id(&self) -> String {
        format!("{}/{}", self.namespace, self.name)
    }

    pub fn claim(&self) -> String {
        format!("helm.sh/Release/{}", self.id())
    }

    pub fn namespace_key(&self) -> String {
        format!("Namespace/{}", self.namespace)
    }

    /// Helm's own manager and marks, so that either can take over from the other.
    pub fn owner(&self) -> Owner {
        Owner {
            manager: HELM_MANAGER.into(),
            labels: vec![("app.kubernetes.io/managed-by".into(), "Helm".into())],
            annotations: vec![
                (RELEASE_NAME.into(), self.name.clone()),
                ("meta.helm.sh/release-namespace".into(), self.namespace.clone()),
            ],
            drops_unknown_fields: true,
        }
    }

    pub fn context(&self) -> Context<'_> {
        Context::new(self.owner(), &self.options)
    }

    /// A context that marks nothing and may touch anything.
    pub fn unowned_context(&self) -> Context<'_> {
        let owner = Owner { labels: Vec::new(), annotations: Vec::new(), ..self.owner() };
        Context::new(owner, &self.unowned)
    }

    /// A live object. A preview that may not read it gets what the state has, if anything.
    pub fn fetch(&self, reference: &Reference) -> Result<Option<Json>> {
        self.access.fetch(&self.options, reference)
    }

    /// Whether the members are these objects, but for ignored fields. It sends no request.
    pub fn has_members(&self, members: &Inventory, objects: &[Object]) -> Result<bool> {
        let options = Options { offline: true, restore: Value::default(), ..self.options.clone() };
        Ok(plan(&Context::new(self.owner(), &options), members, objects)?.members.is_empty())
    }

    /// Puts the objects that need a namespace and name none in the release's.
    pub fn place(&self, scopes: &mut Scopes, objects: &mut [Object]) -> Result<()> {
        scopes.place(&self.options, objects, &self.namespace)
    }
}
