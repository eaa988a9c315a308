//! The host's side of the WIT package.

use isoform_capabilities::CapabilityError;
use wasmtime::component::ResourceTableError;

wasmtime::component::bindgen!({
    path: "../../wit",
    world: "provider",
    imports: { default: async | trappable },
    exports: { default: async },
    trappable_error_type: { "isoform:provider/types.door-error" => ImportError },
    with: {
        "isoform:provider/http.response": isoform_capabilities::HttpResponse,
        "isoform:provider/exec.process": isoform_capabilities::Process,
    },
});

pub use self::isoform::provider::types as wit;

/// How an import fails. The guest is told of a capability's error, and a bad handle traps it.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub enum ImportError {
    Capability(#[from] CapabilityError),
    Handle(#[from] ResourceTableError),
}

/// The interface that a provider exports, and the version of it that this host serves.
pub const LIFECYCLE: &str = "isoform:provider/lifecycle";
pub const VERSION: &str = "0.1.0";
