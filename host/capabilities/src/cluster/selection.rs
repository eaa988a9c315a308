//! The one context of a kubeconfig that is in use, made independent of the files around it.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use isoform_model::Diagnostic;
use serde_json::{Value as Json, json};

use super::kubeconfig::{Server, User, Variable};

/// Variables through which a kubeconfig could turn an allowed program into any other.
const STEERING: [&str; 12] = [
    "PATH",
    "HOME",
    "ENV",
    "BASH_",
    "SHELLOPTS",
    "LD_",
    "DYLD_",
    "PYTHON",
    "NODE_",
    "PERL",
    "RUBY",
    "XDG_",
];

/// One context with its cluster and user.
#[derive(Clone)]
pub(super) struct Selection {
    pub context: String,
    pub namespace: String,
    pub server: Server,
    pub user: User,
    /// The kubeconfig files that it is from.
    pub files: Vec<PathBuf>,
}

impl Selection {
    /// Refuses whatever would let the provider that wrote it read a file or run a program.
    pub fn require_embedded(&self, allowed: &[String], directory: &Path) -> Result<(), Diagnostic> {
        let refuse = |what: String| {
            Diagnostic::error(format!("a kubeconfig that a provider computed may not {what}"))
        };
        let user = &self.user;
        let oidc =
            user.auth_provider.iter().flat_map(|own| own.config.get("idp-certificate-authority"));
        let files = [
            ("certificate-authority", self.server.certificate_authority.as_ref()),
            ("client-certificate", user.client_certificate.as_ref()),
            ("client-key", user.client_key.as_ref()),
            ("tokenFile", user.token_file.as_ref()),
            ("idp-certificate-authority", oidc.last()),
        ];
        if let Some((key, _)) = files.iter().find(|(_, path)| path.is_some()) {
            let help =
                "it may hold embedded data only; to use a kubeconfig of your own, set `path`";
            return Err(refuse(format!("name a file, as its `{key}` does")).with_help(help));
        }
        let exec = user.exec.iter().map(|plugin| ("exec", &plugin.command));
        for (key, name) in
            exec.chain(user.auth_provider.iter().map(|own| ("auth-provider", &own.name)))
        {
            let same = |own: &String| {
                own == name || own.contains('/') && directory.join(own) == Path::new(name)
            };
            if !allowed.iter().any(same) {
                let help = format!("if you trust it, add `allowExec: [{name}]` to the cluster");
                return Err(refuse(format!("run `{name}`, as its `{key}` does")).with_help(help));
            }
        }
        let steers = |own: &&Variable| STEERING.iter().any(|start| own.name.starts_with(start));
        match user.exec.iter().flat_map(|plugin| &plugin.env).find(steers) {
            Some(variable) => Err(refuse(format!("set `{}` for its `exec`", variable.name))),
            None => Ok(()),
        }
    }

    /// Reads in the files that it names. A token file stays named too, since tokens rotate.
    pub fn embed_files(&mut self) -> Result<(), Diagnostic> {
        let read = |key: &str, path: &str| {
            let failed = |error| format!("cannot read the kubeconfig's `{key}`, {path}: {error}");
            std::fs::read(path).map_err(|error| Diagnostic::error(failed(error)))
        };
        let (server, user) = (&mut self.server, &mut self.user);
        if user.client_certificate.is_none() && user.client_certificate_data.is_none() {
            user.client_key = None;
        }
        let authority = (&mut server.certificate_authority, &mut server.certificate_authority_data);
        for (key, (path, data)) in [
            ("certificate-authority", authority),
            (
                "client-certificate",
                (&mut user.client_certificate, &mut user.client_certificate_data),
            ),
            ("client-key", (&mut user.client_key, &mut user.client_key_data)),
        ] {
            if let Some(path) = path.take().filter(|_| data.is_none()) {
                *data = Some(BASE64_STANDARD.encode(read(key, &path)?));
            }
            data.iter_mut().for_each(|data| data.retain(|c| !c.is_whitespace()));
        }
        match user.token_file.as_ref().map(|path| read("tokenFile", path)) {
            Some(Ok(token)) => user.token = Some(String::from_utf8_lossy(&token).trim().to_owned()),
            Some(Err(error)) if user.token.is_none() => return Err(error),
            _ => {}
        }
        Ok(())
    }

    /// A kubeconfig with this context alone, on one line.
    pub fn to_text(&self) -> String {
        let set = |mut part: Json| {
            part.as_object_mut().into_iter().for_each(|map| map.retain(|_, own| !own.is_null()));
            part
        };
        let context = json!({"cluster": "cluster", "user": "user", "namespace": self.namespace});
        json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": self.context,
            "contexts": [{"name": self.context, "context": context}],
            "clusters": [{"name": "cluster", "cluster": set(json!(self.server))}],
            "users": [{"name": "user", "user": set(json!(self.user))}],
        })
        .to_string()
    }
}
