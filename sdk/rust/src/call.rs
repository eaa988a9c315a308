//! What every call carries.

use isoform_protocol::CallOptions as Options;

/// The resource or lookup that a call is about.
#[derive(Clone, Debug, Default)]
pub struct Call {
    /// The type, less the provider's name: `DnsRecord`, `apps/v1/Deployment`.
    pub kind: String,
    /// The name in the stack, like `api` or `shop/cache[eu]`.
    pub address: String,
    /// What `configure` returned; empty when offline.
    pub context: String,
    /// In `create` and `update`, the plan that `diff` returned.
    pub plan: String,
    /// How the run wants it done.
    pub options: Options,
}
