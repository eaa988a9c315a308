//! What a provider asks to reach. Whatever is not listed is refused.

use serde::{Deserialize, Serialize};

use crate::path::Path;

/// All that a provider may do beyond computing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Grants {
    /// Services that it calls.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub http: Vec<HttpGrant>,
    /// Anonymous GETs to any public address.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub download: bool,
    /// Requests to the resource's cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<ClusterGrant>,
    /// What its path properties name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files: Option<Access>,
    /// Patterns of file names, such as `*.tfstate`. With `files`, a lookup may read such a file
    /// outside the project's root too, if a path property names that very file.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files_outside_root: Vec<String>,
    /// Blobs of its own, kept between runs.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cache: bool,
    /// Running programs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exec: Option<ExecGrant>,
}

impl Grants {
    /// Whether a service takes its address from this property.
    pub fn names(&self, property: &Path) -> bool {
        self.http.iter().any(|grant| grant.property_path().as_ref() == Some(property))
    }
}

/// One service.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct HttpGrant {
    /// Its address, unless `property` gives another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The path of a URL property, in the config or the inputs, that names or moves the address.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub property: Option<String>,
    /// How the host signs requests to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auth: Option<Auth>,
    /// Only GET and HEAD, in writes too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub read_only: bool,
    /// Ends of paths where a POST changes nothing, so that a preview may send one. `*` stands for
    /// one segment.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub read_only_posts: Vec<String>,
}

impl HttpGrant {
    /// Its `property`, if it has one that is a path.
    pub fn property_path(&self) -> Option<Path> {
        self.property.as_ref()?.parse().ok()
    }

    /// Its `auth`, if that is AWS's.
    pub fn sigv4(&self) -> Option<&Sigv4> {
        if let Some(Auth::Sigv4(own)) = &self.auth { Some(own) } else { None }
    }
}

/// A way to sign requests. Each field is the path of a property in the config or the inputs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "scheme", rename_all = "camelCase", deny_unknown_fields)]
pub enum Auth {
    /// `Authorization: Bearer TOKEN`.
    Bearer {
        /// The credential.
        token: String,
    },
    /// A header of the service's own.
    Header {
        /// The header's name, as it is.
        name: String,
        /// The credential.
        token: String,
    },
    /// Basic authentication, if the properties are set.
    Basic {
        /// The user's name.
        username: String,
        /// The credential.
        password: String,
    },
    /// An OCI registry's sign-in, with these properties or else Docker's config and helpers.
    /// The address may be a reference without a scheme, or start with `oci://`.
    Registry {
        /// The user's name.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        username: Option<String>,
        /// The credential.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        password: Option<String>,
    },
    /// AWS Signature Version 4.
    Sigv4(Sigv4),
}

/// How requests to an AWS service are signed. Each field but `service` is the path of a property.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Sigv4 {
    /// The service's signing name, such as `s3`.
    pub service: String,
    /// The region, which also takes the place of `{region}` in the grant's `url`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
    /// If it is not set, the host signs with the user's AWS credentials.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub access_key_id: Option<String>,
    /// The secret of that key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub secret_access_key: Option<String>,
    /// The token of that key, if the key is temporary.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session_token: Option<String>,
}

impl Auth {
    /// The properties that it signs with.
    pub fn properties(&self) -> Vec<&str> {
        match self {
            Self::Bearer { token } | Self::Header { token, .. } => vec![token],
            Self::Basic { username, password } => vec![username, password],
            Self::Registry { username, password } => {
                username.iter().chain(password).map(String::as_str).collect()
            }
            Self::Sigv4(own) => {
                let all =
                    [&own.region, &own.access_key_id, &own.secret_access_key, &own.session_token];
                all.into_iter().flatten().map(String::as_str).collect()
            }
        }
    }
}

/// The parts of a cluster's API.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClusterGrant {
    /// API groups: `""` is the core group and `*` is all.
    pub groups: Vec<String>,
}

/// How files may be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Access {
    /// Read, list and digest.
    Read,
    /// Write and remove as well.
    Write,
}

/// Programs to run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct ExecGrant {
    /// The commands that the stack file spells out in command properties.
    pub commands: bool,
    /// Programs that it may run with any arguments.
    pub programs: Vec<String>,
}
