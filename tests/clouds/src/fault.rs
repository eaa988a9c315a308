//! Switches that make a stand-in misbehave.

use serde_json::Value;

/// What happens to a request that a [`Fault`] matches.
#[derive(Clone, Debug)]
pub enum Effect {
    /// Refused with this status and the vendor's error body.
    Status(u16),
    /// Refused with this status and body, which the contract does not check.
    Json(u16, Value),
    /// Refused with this status and a gateway's HTML page.
    Html(u16),
    /// The connection closes, and the request is not carried out.
    LoseRequest,
    /// Carried out, but the connection closes with no reply.
    LoseReply,
    /// Carried out, but a gateway answers 504 with an HTML page.
    GatewayTimeout,
    /// Carried out, but never answered, so that a test can kill the client meanwhile.
    Stall,
}

/// An effect, and the requests that suffer it.
#[derive(Clone, Debug)]
pub struct Fault {
    method: String,
    path_part: String,
    times: usize,
    effect: Effect,
}

impl Fault {
    /// Hits the next request with this method (`*` for any) whose path contains `path_part`.
    pub fn once(method: &str, path_part: &str, effect: Effect) -> Self {
        Self { method: method.to_owned(), path_part: path_part.to_owned(), times: 1, effect }
    }

    /// Hits every such request until the faults are cleared.
    pub fn always(method: &str, path_part: &str, effect: Effect) -> Self {
        Self { times: usize::MAX, ..Self::once(method, path_part, effect) }
    }

    pub(crate) fn strike(&mut self, method: &str, path: &str) -> Option<Effect> {
        let matches = [method, "*"].contains(&self.method.as_str());
        (self.times > 0 && matches && path.contains(&self.path_part)).then(|| {
            self.times -= 1;
            self.effect.clone()
        })
    }
}
