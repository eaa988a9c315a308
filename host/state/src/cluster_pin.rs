//! Telling a `kubernetes://` backend that is on the wrong cluster, or was wiped, from a new one.
//!
//! The address can pin the cluster. Otherwise a file beside the stack file records where each stack
//! was last written. It is meant to be committed, so that a fresh checkout knows too.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{fs, io};

use isoform_model::Diagnostic;
use isoform_model::host::Identity;

use crate::error::Result;
use crate::{ClusterApi, Environment, Location};

const FILE: &str = "Isoform.backend.lock";

/// By the backend's address, then by `PROJECT/STACK`.
type Clusters = BTreeMap<String, BTreeMap<String, Identity>>;

/// What that file says of one backend. A stack is known to it as `PROJECT/STACK`.
#[derive(Clone)]
pub(crate) struct ClusterPin {
    path: PathBuf,
    address: String,
    /// The cluster that the address leads to now.
    identity: Identity,
    label: String,
}

fn id(identity: &Identity) -> &str {
    identity.best().unwrap_or("unknown")
}

impl ClusterPin {
    /// None if the address pins the cluster, and this is it.
    pub(crate) fn new(
        api: &dyn ClusterApi,
        location: &Location,
        pinned: Option<&str>,
        environment: &Environment,
    ) -> Result<Option<Self>> {
        let (identity, label) = (api.identity(), api.label());
        let Some(pinned) = pinned else {
            let (path, address) = (environment.project_dir.join(FILE), location.to_string());
            let pin = Self { path, address, identity, label };
            return pin.read().map(|_| Some(pin));
        };
        if [&identity.uid, &identity.authority].iter().any(|id| id.as_deref() == Some(pinned)) {
            return Ok(None);
        }
        Err(Diagnostic::error(format!(
            "the state backend is on another cluster\n\
             its address names {pinned}, but the kubeconfig leads to {label}, identity {}",
            id(&identity)
        ))
        .with_help("switch to that cluster's context, or add `context=NAME` to the address"))
    }

    /// The error for not finding the stack here, if it has been written here or somewhere else.
    pub(crate) fn missing_state(&self, key: &str, name: &str) -> Option<Diagnostic> {
        let before = self.recorded(key)?;
        let Self { address, label, identity, .. } = self;
        let (message, help) = if before.matches(identity) {
            let message = format!("is gone\n{FILE} says that it was stored at {address}");
            let help = format!(
                "restore its Secrets; or take `{key}` out of {FILE}, and then start anew or load a \
                 copy with `isoform state import FILE`"
            );
            (message, help)
        } else {
            let (before, now) = (id(&before), id(identity));
            let message = format!(
                "is on another cluster\n\
                 {FILE} says that {address} led to the cluster {before}\n\
                 it now leads to {label}, identity {now}, which has no such stack"
            );
            let help = format!(
                "switch the context back, or add `?context=NAME` to the backend's address; to start \
                 anew on this cluster, take `{key}` out of {FILE}"
            );
            (message, help)
        };
        Some(Diagnostic::error(format!("the state of stack `{name}` {message}")).with_help(help))
    }

    /// The warning for a checkout that will be thrown away, if nothing in it names the cluster.
    pub(crate) fn warning_for_ci(&self) -> Option<Diagnostic> {
        let is_recorded = self.read().is_ok_and(|all| all.contains_key(&self.address));
        (!is_recorded).then(|| {
            let message = format!("nothing says which cluster {} must be on", self.address);
            let help = format!("commit {FILE}, or add `?cluster={}` to it", id(&self.identity));
            Diagnostic::warning(message).with_help(help)
        })
    }

    pub(crate) fn remember(&self, key: &str) {
        if !self.recorded(key).is_some_and(|before| before.matches(&self.identity)) {
            self.edit(|stacks| drop(stacks.insert(key.into(), self.identity.clone())));
        }
    }

    pub(crate) fn forget(&self, key: &str) {
        self.edit(|stacks| drop(stacks.remove(key)));
    }

    fn recorded(&self, key: &str) -> Option<Identity> {
        self.read().ok()?.remove(&self.address)?.remove(key)
    }

    fn read(&self) -> Result<Clusters> {
        let unreadable = |why: String| {
            Diagnostic::error(format!("cannot read {}: {why}", self.path.display()))
                .with_help("restore it; or delete it, once you are sure of the current context")
        };
        match fs::read(&self.path) {
            Ok(bytes) => serde_json::from_slice(&bytes).map_err(|why| unreadable(why.to_string())),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Clusters::new()),
            Err(error) => Err(unreadable(error.to_string())),
        }
    }

    /// A failure is ignored: the project's directory may well be read-only.
    fn edit(&self, change: impl FnOnce(&mut BTreeMap<String, Identity>)) {
        let Ok(mut all) = self.read() else { return };
        change(all.entry(self.address.clone()).or_default());
        all.retain(|_, stacks| !stacks.is_empty());
        let _ = if all.is_empty() { fs::remove_file(&self.path) } else { self.write(&all) };
    }

    /// In one step, since runs of other stacks may be reading the file.
    fn write(&self, all: &Clusters) -> io::Result<()> {
        let draft = self.path.with_extension(format!("lock.{}", std::process::id()));
        fs::write(&draft, serde_json::to_string_pretty(all)? + "\n")?;
        fs::rename(draft, &self.path)
    }
}
