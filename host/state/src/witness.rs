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
use crate::{ClusterApi, Environment, Location, Stack};

const FILE: &str = "Isoform.backend.lock";

/// By the backend's address, then by `PROJECT/STACK`.
type Clusters = BTreeMap<String, BTreeMap<String, Identity>>;

#[derive(Clone)]
pub(crate) struct Witness {
    path: PathBuf,
    address: String,
    /// The cluster that the address leads to now.
    identity: Identity,
    label: String,
}

fn id(identity: &Identity) -> &str {
    identity.best().unwrap_or("unknown")
}

fn key(stack: &Stack) -> String {
    format!("{}/{}", stack.project, stack.name)
}

impl Witness {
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
            let witness = Self { path, address, identity, label };
            return witness.read().map(|_| Some(witness));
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

    /// The error for not finding `stack` here, if it has been written here or somewhere else.
    pub(crate) fn objection(&self, stack: &Stack) -> Option<Diagnostic> {
        let before = self.recall(stack)?;
        if before.matches(&self.identity) {
            let error = Diagnostic::error(format!(
                "the state of stack `{}` is gone\n{FILE} says that it was stored at {}",
                stack.name, self.address,
            ));
            return Some(error.with_help(format!(
                "restore its Secrets; or take `{}` out of {FILE}, and then start anew or load a \
                 copy with `isoform state import FILE`",
                key(stack)
            )));
        }
        let error = Diagnostic::error(format!(
            "the state of stack `{}` is on another cluster\n\
             {FILE} says that {} led to the cluster {}\n\
             it now leads to {}, identity {}, which has no such stack",
            stack.name,
            self.address,
            id(&before),
            self.label,
            id(&self.identity),
        ));
        Some(error.with_help(format!(
            "switch the context back, or add `?context=NAME` to the backend's address; to start \
             anew on this cluster, take `{}` out of {FILE}",
            key(stack)
        )))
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

    pub(crate) fn remember(&self, stack: &Stack) {
        if !self.recall(stack).is_some_and(|before| before.matches(&self.identity)) {
            self.edit(|stacks| drop(stacks.insert(key(stack), self.identity.clone())));
        }
    }

    pub(crate) fn forget(&self, stack: &Stack) {
        self.edit(|stacks| drop(stacks.remove(&key(stack))));
    }

    fn recall(&self, stack: &Stack) -> Option<Identity> {
        self.read().ok()?.remove(&self.address)?.remove(&key(stack))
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

    /// Failing to is no error: the project's directory may well be read-only.
    fn edit(&self, change: impl FnOnce(&mut BTreeMap<String, Identity>)) {
        let Ok(mut all) = self.read() else { return };
        change(all.entry(self.address.clone()).or_default());
        all.retain(|_, stacks| !stacks.is_empty());
        let _ = if all.is_empty() { fs::remove_file(&self.path) } else { self.write(&all) };
    }

    /// Runs of other stacks may be reading it.
    fn write(&self, all: &Clusters) -> io::Result<()> {
        let draft = self.path.with_extension(format!("lock.{}", std::process::id()));
        fs::write(&draft, serde_json::to_string_pretty(all)? + "\n")?;
        fs::rename(draft, &self.path)
    }
}
