//! Following redirects.

use bytes::Bytes;
use http::Method;
use http::header::{AUTHORIZATION, CONTENT_TYPE, COOKIE};
use isoform_system::{CapabilityError, Result};

use crate::address::Reach;
use crate::hop::Hop;
use crate::response::HttpResponse;

const MOST_REDIRECTS: usize = 10;

/// Decides each hop afresh, so that a credential goes only to its own origin.
pub trait Router {
    /// Signs and sends one hop, or refuses it. A credential must not stay in `hop`.
    fn send_hop(&self, hop: &mut Hop) -> impl Future<Output = Result<HttpResponse>> + Send;
}

/// Sends a request and follows its redirects.
pub async fn follow(router: &impl Router, mut hop: Hop) -> Result<HttpResponse> {
    let mut effective = false;
    for _ in 0..=MOST_REDIRECTS {
        let sent = router.send_hop(&mut hop).await;
        let mut response = sent.map_err(|error| error.effective(effective))?;
        if hop.onward == Some(Reach::Any) {
            hop.onward = Some(response.reach);
        }
        let (status, from) = (response.status, response.inner.url());
        let location = response.header("location").and_then(|own| from.join(own).ok());
        let location = location.filter(|url| matches!(url.scheme(), "http" | "https"));
        // Browsers turn a write that meets 301 or 302 into a GET, which would pass for success.
        let follows =
            matches!(status, 303 | 307 | 308) || matches!(status, 301 | 302) && hop.is_read();
        let Some(next) = location.clone().filter(|_| follows) else {
            response.upload = location.filter(|_| status == 202 && !hop.harmless).zip(hop.onward);
            response.effective = effective || !hop.harmless;
            return Ok(response);
        };
        effective |= status == 303 && !hop.harmless;
        if from.scheme() == "https" && next.scheme() == "http" {
            let message = format!("{} was redirected from HTTPS to plain HTTP", hop.shown());
            return Err(CapabilityError::failed(message).effective(effective));
        }
        if status == 303 && !hop.is_read() {
            (hop.method, hop.body, hop.harmless) = (Method::GET, Bytes::new(), true);
            hop.spool = None;
            hop.headers.remove(CONTENT_TYPE);
        }
        if next.origin() != hop.url.origin() {
            hop.headers.remove(AUTHORIZATION);
            hop.headers.remove(COOKIE);
        }
        (hop.url, hop.redirected) = (next, true);
    }
    let message = format!("{} was redirected too often", hop.shown());
    Err(CapabilityError::failed(message).effective(effective))
}
