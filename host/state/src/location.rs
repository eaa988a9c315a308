//! A backend's address, and what the caller knows of the machine.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use isoform_model::Diagnostic;

use crate::error::Result;

const DEFAULT_LEASE: Duration = Duration::from_secs(30);

/// What this library may know of the machine.
#[derive(Clone, Default)]
pub struct Environment {
    /// The environment variables.
    pub variables: BTreeMap<String, String>,
    /// The stack file's directory.
    pub project_dir: PathBuf,
    /// Isoform's directory among the user's settings, where the default key file is.
    pub config_dir: Option<PathBuf>,
}

impl Environment {
    /// An empty variable counts as unset: that is what CI systems make of a withheld one.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub(crate) fn is_ci(&self) -> bool {
        self.get("CI").is_some_and(|value| value == "1" || value.eq_ignore_ascii_case("true"))
    }

    /// Isoform's own directory in the project.
    pub(crate) fn work_dir(&self) -> PathBuf {
        self.project_dir.join(".isoform")
    }

    /// How long a remote lock outlasts its last renewal.
    pub(crate) fn lease(&self) -> Result<Duration> {
        let Some(text) = self.get("ISOFORM_LOCK_LEASE") else { return Ok(DEFAULT_LEASE) };
        match text.trim_end_matches('s').parse() {
            Ok(seconds @ 1..=3600) => Ok(Duration::from_secs(seconds)),
            _ => Err(Diagnostic::mistake(format!(
                "ISOFORM_LOCK_LEASE is `{text}`, not a number of seconds from 1 to 3600"
            ))),
        }
    }
}

/// Where a backend is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    /// A directory on this machine.
    Local(PathBuf),
    /// A bucket of an S3-compatible store.
    S3 {
        /// The bucket's name.
        bucket: String,
        /// What every key starts with, without slashes at its ends.
        prefix: String,
        /// The server, in the place of `AWS_ENDPOINT_URL`.
        endpoint: Option<String>,
        /// The region, in the place of `AWS_REGION`.
        region: Option<String>,
    },
    /// Secrets in a namespace.
    Kubernetes {
        /// The namespace.
        namespace: String,
        /// The kubeconfig's context, in the place of the current one.
        context: Option<String>,
        /// The identity that the cluster must have.
        cluster: Option<String>,
    },
}

impl Location {
    /// Reads an address. None, or `local`, is `.isoform` in the project; a relative path starts
    /// from the project too.
    pub fn parse(address: Option<&str>, project_dir: &Path) -> Result<Self> {
        let address = address.map(str::trim).filter(|text| !["", "local"].contains(text));
        let Some(address) = address else { return Ok(Self::Local(project_dir.join(".isoform"))) };
        Self::parse_given(address, project_dir).map_err(|why| {
            // What comes before an `@` may be a password.
            let shown = if address.contains('@') { String::new() } else { format!(" `{address}`") };
            Diagnostic::mistake(format!("invalid backend address{shown}: {why}")).with_help(
                "use `local`, a directory such as `./state`, `s3://bucket/prefix` or \
                 `kubernetes://namespace`",
            )
        })
    }

    /// Whether the state is on this machine.
    pub fn is_local(&self) -> bool {
        matches!(self, Self::Local(_))
    }

    fn parse_given(address: &str, project_dir: &Path) -> Result<Self, String> {
        let local = |path: &str| Self::Local(project_dir.join(path).components().collect());
        let Some((scheme, rest)) = address.split_once("://") else {
            // A mistyped address must not become a new, empty state in a directory of that name.
            let is_path = address.starts_with(['.', '/']) || Path::new(address).is_absolute();
            return is_path.then(|| local(address)).ok_or("it is neither a URL nor a path".into());
        };
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let mut options: BTreeMap<_, _> =
            url::form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        let location = match scheme {
            "file" if !rest.is_empty() => local(rest),
            "file" => return Err("it names no directory".into()),
            "s3" => {
                let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
                let allowed = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
                if bucket.is_empty() || !bucket.chars().all(allowed) {
                    return Err("it does not start with a bucket's name".into());
                }
                let prefix = object_store::path::Path::parse(prefix)
                    .map_err(|_| "its prefix has an empty, `.` or `..` part")?;
                Self::S3 {
                    bucket: bucket.into(),
                    prefix: prefix.into(),
                    endpoint: options.remove("endpoint"),
                    region: options.remove("region"),
                }
            }
            "kubernetes" => {
                let namespace = rest.trim_end_matches('/');
                if namespace.len() > 63 || !crate::layout::is_label(namespace) {
                    return Err("it does not name a namespace".into());
                }
                Self::Kubernetes {
                    namespace: namespace.into(),
                    context: options.remove("context"),
                    cluster: options.remove("cluster"),
                }
            }
            _ => return Err(format!("there is no `{scheme}` backend")),
        };
        match options.keys().next() {
            Some(name) => Err(format!("`{name}` is not an option of this backend")),
            None => Ok(location),
        }
    }
}

/// An address that [`Location::parse`] reads back.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let options = match self {
            Self::Local(path) => return path.display().fmt(f),
            Self::S3 { bucket, prefix, endpoint, region } => {
                write!(f, "s3://{bucket}{}{prefix}", if prefix.is_empty() { "" } else { "/" })?;
                [("endpoint", endpoint), ("region", region)]
            }
            Self::Kubernetes { namespace, context, cluster } => {
                write!(f, "kubernetes://{namespace}")?;
                [("context", context), ("cluster", cluster)]
            }
        };
        let given = options.into_iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
        for (position, (name, value)) in given.enumerate() {
            let value = value.replace('%', "%25").replace('&', "%26").replace('+', "%2B");
            write!(f, "{}{name}={value}", if position == 0 { '?' } else { '&' })?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(address: &str) -> Result<Location> {
        Location::parse(Some(address), Path::new("/project"))
    }

    #[test]
    fn addresses_have_one_printed_form() {
        for (given, printed) in [
            ("", "/project/.isoform"),
            ("local", "/project/.isoform"),
            ("./state/", "/project/state"),
            ("file:///var/state", "/var/state"),
            ("s3://bucket/", "s3://bucket"),
            (
                "s3://b/x/y/?region=auto&endpoint=https://h",
                "s3://b/x/y?endpoint=https://h&region=auto",
            ),
            ("kubernetes://ci/?context=a%26b@c", "kubernetes://ci?context=a%26b@c"),
        ] {
            assert_eq!(parse(given).unwrap().to_string(), printed);
            assert_eq!(parse(printed), parse(given));
        }
    }

    #[test]
    fn mistyped_addresses_are_refused() {
        for address in [
            "s3:/bucket",
            "bucket",
            "gs://bucket",
            "s3://",
            "s3://b/a//c",
            "s3://b?regoin=x",
            "kubernetes://",
            "kubernetes://A/b",
        ] {
            assert!(parse(address).unwrap_err().mistake, "{address}");
        }
        assert!(!parse("s3://id:hunter2@bucket").unwrap_err().message.contains("hunter2"));
    }
}
