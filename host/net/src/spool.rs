//! A request's body that comes from another URL, so that it need not fit in a provider's memory.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use isoform_system::{CapabilityError, Result};
use tokio::io::AsyncWriteExt;

use crate::response::HttpResponse;

const PART: usize = 256 << 10;

/// A download in a file that has no name. Unlike a pipe, it can be sent again after a sign-in, a
/// redirect or a 502.
#[derive(Clone)]
pub struct Spool {
    file: Arc<File>,
    pub(crate) length: u64,
}

impl Spool {
    /// Stores the whole body of `response`.
    pub async fn download(mut response: HttpResponse) -> Result<Self> {
        let failed =
            |error| CapabilityError::failed(format!("cannot write a temporary file: {error}"));
        let mut file = tokio::fs::File::from_std(tempfile::tempfile().map_err(failed)?);
        let mut length = 0;
        loop {
            let part = response.read(PART).await?;
            if part.is_empty() {
                file.flush().await.map_err(failed)?;
                return Ok(Self { file: Arc::new(file.into_std().await), length });
            }
            file.write_all(&part).await.map_err(failed)?;
            length += part.len() as u64;
        }
    }

    /// The content, from its start.
    pub(crate) fn body(&self) -> reqwest::Body {
        let next = |(file, offset): (Arc<File>, u64)| async move {
            let read = move || -> io::Result<_> {
                let mut part = vec![0; PART];
                let length = file.read_at(&mut part, offset)?;
                part.truncate(length);
                Ok((length > 0).then_some((part, (file, offset + length as u64))))
            };
            tokio::task::spawn_blocking(read).await.map_err(io::Error::other)?
        };
        reqwest::Body::wrap_stream(futures::stream::try_unfold((self.file.clone(), 0), next))
    }
}
