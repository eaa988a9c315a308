//! Finding the settings that a connection names. Nothing here falls back from a broken setting.

use std::io;
use std::path::{Path, PathBuf};

use isoform_model::host::{Connection, ConnectionSource};
use isoform_model::{Diagnostic, Value};
use isoform_system::Settings;
use kube::config::{AuthInfo, Cluster, Kubeconfig};

use crate::kubeconfig::{parse, select};
use crate::selection::Selection;

const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// The context to use, with its files read in, and a connection that leads to it for good.
pub(crate) fn resolve(
    settings: &Settings,
    connection: &Connection,
) -> Result<(Selection, Connection), Diagnostic> {
    let context = connection.context.as_deref();
    let project = std::path::absolute(Path::new(".").join(&settings.project)).unwrap_or_default();
    let (mut computed, mut allow_exec) = (false, Vec::new());
    let selection = match &connection.source {
        ConnectionSource::Text { kubeconfig, computed: by_provider, allow_exec: allowed } => {
            let name = "the cluster's `kubeconfig`";
            let wrong = || Diagnostic::error(format!("{name} is {}, not text", kubeconfig.kind()));
            let text = kubeconfig.as_str().ok_or_else(wrong)?;
            let selection = select(parse(text.as_bytes(), name, &project)?, context, name)?;
            if *by_provider {
                selection.require_embedded(allowed, &project)?;
            }
            (computed, allow_exec) = (*by_provider, allowed.clone());
            Some(selection)
        }
        ConnectionSource::Path(path) => {
            Some(from_files(&[locate(settings, &project, path)?], context)?)
        }
        ConnectionSource::Ambient => ambient(settings, context)?,
        ConnectionSource::InCluster => None,
    };
    let in_pod = selection.is_none();
    let mut selection =
        selection.map_or_else(|| in_cluster(settings, SERVICE_ACCOUNT.as_ref()), Ok)?;
    selection.embed_files()?;
    let source = if in_pod {
        ConnectionSource::InCluster
    } else {
        let kubeconfig = Value::from(selection.to_text()).secret();
        ConnectionSource::Text { kubeconfig, computed, allow_exec }
    };
    Ok((selection, Connection { source, context: None, id: connection.id.clone() }))
}

fn locate(settings: &Settings, project: &Path, path: &str) -> Result<PathBuf, Diagnostic> {
    if path.trim().is_empty() {
        return Err(Diagnostic::error("the cluster's `path` is empty"));
    }
    let Some(rest) = path.strip_prefix("~/") else { return Ok(project.join(path)) };
    let homeless = || Diagnostic::error(format!("cannot find {path}: there is no home directory"));
    Ok(settings.home.as_ref().ok_or_else(homeless)?.join(rest))
}

/// None means the pod's service account.
fn ambient(settings: &Settings, context: Option<&str>) -> Result<Option<Selection>, Diagnostic> {
    if let Some(list) = settings.variable("KUBECONFIG") {
        let paths = std::env::split_paths(list).filter_map(|path| std::path::absolute(path).ok());
        return from_files(&paths.collect::<Vec<_>>(), context).map(Some);
    }
    let usual = settings.home.as_ref().map(|home| home.join(".kube/config"));
    if let Some(path) = usual.filter(|path| path.symlink_metadata().is_ok()) {
        return from_files(&[path], context).map(Some);
    }
    if context.is_none() && settings.variable("KUBERNETES_SERVICE_HOST").is_some() {
        return Ok(None);
    }
    let message = "there is no kubeconfig: KUBECONFIG is not set and ~/.kube/config does not exist";
    let help = "set KUBECONFIG, or say under `clusters` in the stack file how to reach the cluster";
    Err(Diagnostic::error(message).with_help(help))
}

/// Merges the files that exist, as `kubectl` does; at least one must.
fn from_files(paths: &[PathBuf], context: Option<&str>) -> Result<Selection, Diagnostic> {
    let mut merged: Option<Kubeconfig> = None;
    for path in paths {
        let name = format!("the kubeconfig {}", path.display());
        match std::fs::read(path) {
            Ok(bytes) => {
                let file = parse(&bytes, &name, path.parent().unwrap_or(path))?;
                let clash = |error| Diagnostic::error(format!("cannot merge {name}: {error}"));
                merged = Some(merged.unwrap_or_default().merge(file).map_err(clash)?);
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(Diagnostic::error(format!("cannot read {name}: {error}"))),
        }
    }
    let shown: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
    let name = format!("the kubeconfig {}", shown.join(":"));
    let merged = merged.ok_or_else(|| Diagnostic::error(format!("{name} does not exist")))?;
    Ok(Selection { files: paths.to_vec(), ..select(merged, context, &name)? })
}

fn in_cluster(settings: &Settings, account: &Path) -> Result<Selection, Diagnostic> {
    let outside =
        |why: &str| Diagnostic::error(format!("cannot use a pod's service account: {why}"));
    let no_pod = || outside("KUBERNETES_SERVICE_HOST is not set, so this is not a pod");
    let host = settings.variable("KUBERNETES_SERVICE_HOST").ok_or_else(no_pod)?;
    let port = settings.variable("KUBERNETES_SERVICE_PORT").unwrap_or("443");
    let host = if host.contains(':') { format!("[{host}]") } else { host.to_owned() };
    let file = |name: &str| account.join(name).to_string_lossy().into_owned();
    let namespace = std::fs::read_to_string(file("namespace")).map_err(|error| {
        outside(&format!("{}: {error}", file("namespace")))
            .with_help("the pod needs `automountServiceAccountToken: true`")
    })?;
    Ok(Selection {
        context: "in-cluster".into(),
        namespace: settings.variable("POD_NAMESPACE").unwrap_or(namespace.trim()).into(),
        cluster: Cluster {
            server: Some(format!("https://{host}:{port}")),
            certificate_authority: Some(file("ca.crt")),
            ..Cluster::default()
        },
        user: AuthInfo { token_file: Some(file("token")), ..AuthInfo::default() },
        files: Vec::new(),
    })
}

#[cfg(test)]
mod tests {
    use secrecy::ExposeSecret;

    use super::*;

    #[test]
    fn a_pod_uses_its_mounted_account() {
        let account = tempfile::tempdir().unwrap();
        for (name, text) in [("namespace", "shop\n"), ("token", "abc\n"), ("ca.crt", "pem")] {
            std::fs::write(account.path().join(name), text).unwrap();
        }
        let environment = [("KUBERNETES_SERVICE_HOST".to_owned(), "::1".to_owned())].into();
        let settings = Settings { environment, ..Settings::default() };
        let mut selection = in_cluster(&settings, account.path()).unwrap();
        selection.embed_files().unwrap();
        assert_eq!(selection.cluster.server.unwrap(), "https://[::1]:443");
        assert_eq!(selection.cluster.certificate_authority_data.unwrap(), "cGVt");
        let token = selection.user.token.unwrap();
        assert_eq!((&*selection.namespace, token.expose_secret()), ("shop", "abc"));
        assert!(selection.user.token_file.is_some());
    }
}
