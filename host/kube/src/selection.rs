//! The one context of a kubeconfig that is in use, made independent of the files around it.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use isoform_model::Diagnostic;
use kube::config::{AuthInfo, Cluster, ExecConfig};
use secrecy::ExposeSecret;
use serde_json::json;

use crate::plugin;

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
pub(crate) struct Selection {
    pub context: String,
    pub namespace: String,
    pub cluster: Cluster,
    pub user: AuthInfo,
    /// The kubeconfig files that it is from.
    pub files: Vec<PathBuf>,
}

impl Selection {
    pub fn has_credentials(&self) -> bool {
        self.has_own_credentials() || self.user.exec.is_some() || self.user.auth_provider.is_some()
    }

    /// The plugin to run. kubectl runs none for a user who has credentials without it.
    pub fn plugin(&self) -> Option<&ExecConfig> {
        self.user.exec.as_ref().filter(|_| !self.has_own_credentials())
    }

    fn has_own_credentials(&self) -> bool {
        let AuthInfo { token, username, client_certificate_data, .. } = &self.user;
        token.is_some() || username.is_some() || client_certificate_data.is_some()
    }

    /// Refuses whatever would let the provider that wrote it read a file or run a program.
    pub fn require_embedded(&self, allowed: &[String], directory: &Path) -> Result<(), Diagnostic> {
        let refuse = |what: String| {
            Diagnostic::error(format!("a kubeconfig that a provider computed may not {what}"))
        };
        let user = &self.user;
        let oidc =
            user.auth_provider.iter().flat_map(|own| own.config.get("idp-certificate-authority"));
        let files = [
            ("certificate-authority", self.cluster.certificate_authority.as_ref()),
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
        let exec = user.exec.iter().filter_map(|plugin| Some(("exec", plugin.command.as_ref()?)));
        let provider = user.auth_provider.iter().map(|own| ("auth-provider", &own.name));
        for (key, name) in exec.chain(provider) {
            let same = |own: &String| {
                own == name || own.contains('/') && directory.join(own) == Path::new(name)
            };
            if !allowed.iter().any(same) {
                let help = format!("if you trust it, add `allowExec: [{name}]` to the cluster");
                return Err(refuse(format!("run `{name}`, as its `{key}` does")).with_help(help));
            }
        }
        let steers = |name: &str| STEERING.iter().any(|start| name.starts_with(start));
        match user.exec.iter().flat_map(plugin::variables).find(|(name, _)| steers(name)) {
            Some((name, _)) => Err(refuse(format!("set `{name}` for its `exec`"))),
            None => Ok(()),
        }
    }

    /// Reads in the files that it names. A token file stays named too, since tokens rotate.
    pub fn embed_files(&mut self) -> Result<(), Diagnostic> {
        let read = |key: &str, path: &str| {
            let failed = |error| format!("cannot read the kubeconfig's `{key}`, {path}: {error}");
            std::fs::read(path).map_err(|error| Diagnostic::error(failed(error)))
        };
        let embed = |key, path: &mut Option<String>, data: &mut Option<String>| {
            if let Some(path) = path.take().filter(|_| data.is_none()) {
                *data = Some(BASE64_STANDARD.encode(read(key, &path)?));
            }
            data.iter_mut().for_each(|data| data.retain(|c| !c.is_whitespace()));
            Ok::<_, Diagnostic>(())
        };
        let Cluster { certificate_authority, certificate_authority_data, .. } = &mut self.cluster;
        embed("certificate-authority", certificate_authority, certificate_authority_data)?;
        let AuthInfo { client_certificate, client_certificate_data, .. } = &mut self.user;
        embed("client-certificate", client_certificate, client_certificate_data)?;
        let user = &mut self.user;
        // kubectl does not read a key that has no certificate.
        let mut path = user.client_key.take().filter(|_| user.client_certificate_data.is_some());
        let mut key = user.client_key_data.as_ref().map(|key| key.expose_secret().to_owned());
        embed("client-key", &mut path, &mut key)?;
        user.client_key_data = key.map(Into::into);
        match user.token_file.as_ref().map(|path| read("tokenFile", path)) {
            Some(Ok(token)) => user.token = Some(String::from_utf8_lossy(&token).trim().into()),
            Some(Err(error)) if user.token.is_none() => return Err(error),
            _ => {}
        }
        Ok(())
    }

    /// A kubeconfig with this context alone, on one line.
    pub fn to_text(&self) -> String {
        let context = json!({"cluster": "cluster", "user": "user", "namespace": self.namespace});
        json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": self.context,
            "contexts": [{"name": self.context, "context": context}],
            "clusters": [{"name": "cluster", "cluster": self.cluster}],
            "users": [{"name": "user", "user": self.user}],
        })
        .to_string()
    }
}
