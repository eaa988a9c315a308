//! Which projects and stacks there are, so that listing them never walks their states.

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use isoform_model::Diagnostic;

use crate::error::Result;
use crate::layout::directory_name;
use crate::store::Store;

/// No project or stack has a directory of this name.
pub(crate) const DIRECTORY: &str = "names.index";

const AREA: &str = "name";

/// A set of names. Each is an object that holds the name itself.
#[derive(Clone)]
pub(crate) struct Index(pub Store);

fn key(name: &str) -> String {
    format!("{AREA}/{}", directory_name(name))
}

fn content(name: &str) -> Bytes {
    format!("{name}\n").into()
}

impl Index {
    pub(crate) async fn names(&self) -> Result<Vec<String>> {
        let read = |found: String| async move {
            let short = found.rsplit('/').next().unwrap_or_default();
            if key(short) == found {
                return Ok(Some(short.to_owned()));
            }
            let bytes = self.0.get(&found).await?.unwrap_or_default();
            let name = str::from_utf8(&bytes).ok().and_then(|text| text.strip_suffix('\n'));
            Ok::<_, Diagnostic>(name.filter(|name| key(name) == found).map(String::from))
        };
        let keys = self.0.keys(Some(AREA)).await?;
        let names: Vec<_> = stream::iter(keys).map(read).buffered(16).try_collect().await?;
        let mut names: Vec<_> = names.into_iter().flatten().collect();
        names.sort();
        Ok(names)
    }

    pub(crate) async fn is_empty(&self) -> Result<bool> {
        Ok(self.0.keys(Some(AREA)).await?.is_empty())
    }

    /// By listing, since a get cannot tell a missing bucket from a missing object.
    pub(crate) async fn contains(&self, name: &str) -> Result<bool> {
        Ok(self.0.keys(Some(AREA)).await?.contains(&key(name)))
    }

    pub(crate) async fn add(&self, name: &str) -> Result<()> {
        self.0.create(&key(name), content(name)).await.map(drop)
    }

    pub(crate) async fn remove(&self, name: &str) -> Result<()> {
        self.0.delete([key(name)]).await
    }

    /// Tries the store's conditional writes on a name that has been added.
    pub(crate) async fn probe(&self, name: &str) -> Result<()> {
        self.0.probe(&key(name), content(name)).await
    }
}
