//! Finding, fetching and pinning a chart and its dependencies.

mod index;
mod local;
mod registry;
mod versions;
mod web;

use isoform_chart::{Chart, Dependency};
use isoform_kube::{documents, items, text};
use isoform_sdk::host::{cache, files, report};
use isoform_sdk::{Error, Problem, Result, Value};
use isoform_semver::{Range, select};
use serde::{Deserialize, Serialize};

pub use self::versions::listing;
use self::versions::{Archive, Constraint};
use crate::digest::{self, Digest};

/// How long a chain of unvendored dependencies may be.
const DEEPEST: usize = 8;

/// Where a chart comes from.
pub enum Origin {
    /// A directory or an archive.
    Local(String),
    /// An archive's address.
    Url(String),
    /// A repository's address, and a name in it.
    Repository(String, String),
    /// A reference, less `oci://`.
    Registry(String),
}

impl Origin {
    pub fn of(inputs: &Value) -> Result<Self> {
        let [chart, repo, version] = ["/chart", "/repo", "/version"].map(|at| text(inputs.get(at)));
        if !version.is_empty() && Range::parse(version).is_err() {
            let problem = Problem::new(format!("`{version}` is neither a version nor a range"));
            return Err(problem.at("version").help("write it like 1.2.3, ^1.2 or 1.x").into());
        }
        let problem = match chart.split_once("://") {
            None if repo.is_empty() => return Ok(Self::Local(chart.into())),
            None => match Self::in_repository(repo, chart) {
                Some(origin) => return Ok(origin),
                None => Problem::new("the address must start with https://, http:// or oci://")
                    .at("repo"),
            },
            Some(_) if !repo.is_empty() => {
                Problem::new("`chart` is a whole address, so `repo` has no use").at("repo")
            }
            Some(("oci", reference)) => return Ok(Self::Registry(reference.into())),
            Some(("http" | "https", _)) => return Ok(Self::Url(chart.into())),
            Some((scheme, _)) => {
                Problem::new(format!("charts cannot be fetched from {scheme}://")).at("chart")
            }
        };
        Err(problem.into())
    }

    fn in_repository(repo: &str, name: &str) -> Option<Self> {
        match repo.trim_end_matches('/').split_once("://")? {
            ("oci", prefix) => Some(Self::Registry(format!("{prefix}/{name}"))),
            ("http" | "https", _) => Some(Self::Repository(repo.into(), name.into())),
            _ => None,
        }
    }

    fn address(&self) -> String {
        match self {
            Self::Local(address) | Self::Url(address) => address.clone(),
            Self::Repository(repo, name) => format!("{}/{name}", repo.trim_end_matches('/')),
            Self::Registry(reference) => format!("oci://{reference}"),
        }
    }
}

/// The version that a range led to.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Pin {
    /// The names of the dependencies that lead to the chart; empty for the release's own.
    pub place: String,
    pub address: String,
    pub version: String,
    /// The archive's.
    pub digest: String,
}

/// Where the chart's YAML may not mean what its writer did, if it is the user's own to correct.
pub fn doubts(inputs: &Value) -> Vec<Problem> {
    let Ok(Origin::Local(directory)) = Origin::of(inputs) else { return Vec::new() };
    let doubts = |name| {
        let path = local::join(&directory, name);
        documents::doubts(&path, &files::read(&path).unwrap_or_default(), "chart")
    };
    ["Chart.yaml", "values.yaml"].map(doubts).concat()
}

/// Adds all that is local of a chart to a digest.
pub fn digest(origin: &Origin, inputs: &Value, digest: &mut Digest) -> Result<()> {
    if let Origin::Local(path) = origin {
        local::digest(path, digest).map_err(|error| at("chart", error))?;
    }
    for (index, entry) in items(inputs.get("/repositories")).iter().enumerate() {
        if let Some(path) = entry["path"].as_str() {
            local::digest(path, digest)
                .map_err(|error| at(&format!("repositories[{index}].path"), error))?;
        }
    }
    Ok(())
}

fn at(path: &str, mut error: Error) -> Error {
    for problem in &mut error.problems {
        problem.path.get_or_insert_with(|| path.into());
    }
    // Nothing was written, whatever became of a download.
    error.problems.into()
}

/// Loads a chart with its dependencies, and pins each. It keeps to the `old` pins where it can.
/// If `trusts_cache`, an exact version that was once downloaded is taken to be unchanged.
pub fn load(inputs: &Value, old: &[Pin], trusts_cache: bool) -> Result<(Chart, Vec<Pin>)> {
    let mut loader = Loader { old, new: Vec::new(), trusts_cache };
    let chart = loader.load(&Origin::of(inputs)?, text(inputs.get("/version")), "");
    Ok((chart.map_err(|error| at("chart", error))?, loader.new))
}

struct Loader<'a> {
    old: &'a [Pin],
    new: Vec<Pin>,
    trusts_cache: bool,
}

impl Loader<'_> {
    fn load(&mut self, origin: &Origin, range: &str, place: &str) -> Result<Chart> {
        let mut chart = match origin {
            Origin::Local(path) => local::load(path)?,
            _ => self.fetch(origin, range, place)?,
        };
        if matches!(origin, Origin::Local(_) | Origin::Url(_)) && !range.is_empty() {
            Constraint { range, pinned: "" }.choose(&origin.address(), &[chart.version()])?;
        }
        for dependency in chart.missing_dependencies() {
            let place = format!("{place}/{}", dependency.name);
            if place.matches('/').count() > DEEPEST {
                return Err(Error::new("dependencies are nested too deeply"));
            }
            let range = dependency.locked.as_ref().unwrap_or(&dependency.version);
            let loaded = Self::origin_of(&dependency, origin)
                .and_then(|origin| self.load(&origin, range, &place));
            chart.add_dependency(loaded.map_err(|mut error| {
                for problem in &mut error.problems {
                    problem.path = None;
                    problem.help.get_or_insert_with(|| {
                        "put it in charts/, or name its `url` or `path` in `repositories`".into()
                    });
                }
                error.context(&format!("the dependency `{}`", dependency.name))
            })?);
        }
        Ok(chart)
    }

    fn origin_of(dependency: &Dependency, parent: &Origin) -> Result<Origin> {
        let repository = dependency.repository.as_str();
        match (repository.strip_prefix("file://"), parent) {
            (Some(path), Origin::Local(base)) => Ok(Origin::Local(local::join(base, path))),
            _ => Origin::in_repository(repository, &dependency.name).ok_or_else(|| {
                Error::new(format!("it is not in charts/, and `{repository}` is no address"))
            }),
        }
    }

    fn fetch(&mut self, origin: &Origin, range: &str, place: &str) -> Result<Chart> {
        let address = origin.address();
        let admitted = |pin: &&Pin| {
            range.is_empty() || matches!(select(range, [pin.version.as_str()]), Ok(Some(_)))
        };
        let pin = self.old.iter().find(|pin| pin.place == place).filter(admitted);
        let pinned = pin.map_or("", |pin| pin.version.as_str());
        let alias = |version: &str| digest::of(format!("{address} {version}").as_bytes());
        let remembered = |version| String::from_utf8(cache::get(&alias(version)).ok()??).ok();
        let exact = pin.filter(|pin| pin.address == address);
        let known = match (exact, pin) {
            (Some(pin), _) => Some((pinned, pin.digest.clone())),
            (None, Some(_)) => remembered(pinned).map(|digest| (pinned, digest)),
            (None, None) if self.trusts_cache => remembered(range).map(|digest| (range, digest)),
            (None, None) => None,
        };
        let known = known.and_then(|(version, digest)| Some((version, cached(&digest)?, digest)));
        let (version, bytes, digest) = match known {
            Some((version, bytes, digest)) => (version.to_owned(), bytes, digest),
            None => {
                let archive = find(origin, Constraint { range, pinned })?;
                let (bytes, digest) = download(&archive)?;
                if exact.is_some_and(|pin| pin.version == archive.version && pin.digest != digest) {
                    report::warn(&format!("{address} has new content under the same version"));
                }
                if !archive.version.is_empty() {
                    remember(&alias(&archive.version), digest.as_bytes());
                }
                (archive.version, bytes, digest)
            }
        };
        let chart =
            Chart::from_archive(&bytes).map_err(|e| Error::new(format!("{address}: {e}")))?;
        let version = if version.is_empty() { chart.version().into() } else { version };
        self.new.push(Pin { place: place.into(), address, version, digest });
        Ok(chart)
    }
}

fn find(origin: &Origin, constraint: Constraint) -> Result<Archive> {
    match origin {
        Origin::Registry(reference) => registry::find(reference, constraint),
        Origin::Repository(repo, name) => {
            let archive = index::find(repo, name, constraint)?;
            let Some(reference) = archive.url.strip_prefix("oci://") else { return Ok(archive) };
            let constraint = Constraint { range: &archive.version, pinned: "" };
            Ok(Archive {
                version: archive.version.clone(),
                ..registry::find(reference, constraint)?
            })
        }
        Origin::Local(url) | Origin::Url(url) => {
            Ok(Archive { url: url.clone(), ..Archive::default() })
        }
    }
}

/// The archive's bytes and their digest.
fn download(archive: &Archive) -> Result<(Vec<u8>, String)> {
    if let Some(bytes) = cached(&archive.digest) {
        return Ok((bytes, archive.digest.clone()));
    }
    let bytes = web::body(&archive.url, web::require(&archive.url, "*/*")?)?;
    let digest = digest::of(&bytes);
    if !archive.digest.is_empty() && archive.digest != digest {
        return Err(Error::new(format!(
            "{} does not match its digest: its SHA-256 is {digest}, but {} was promised",
            archive.url, archive.digest
        )));
    }
    remember(&digest, &bytes);
    Ok((bytes, digest))
}

fn cached(digest: &str) -> Option<Vec<u8>> {
    let bytes = (digest.len() == 64).then(|| cache::get(digest).ok()?)??;
    (digest::of(&bytes) == digest).then_some(bytes)
}

/// A cache that cannot be written only costs another download.
fn remember(key: &str, content: &[u8]) {
    if let Err(error) = cache::put(key, content) {
        report::debug(&error.message);
    }
}
