//! The host's side of the WIT package.

wasmtime::component::bindgen!({
    path: "../../wit",
    world: "provider",
    imports: { default: async | trappable },
    exports: { default: async },
    with: {
        "isoform:provider/http.response": isoform_capabilities::HttpResponse,
        "isoform:provider/exec.process": isoform_capabilities::Process,
    },
});

pub use self::isoform::provider::types as wit;

/// The interface that a provider exports, and the version of it that this host serves.
pub const LIFECYCLE: &str = "isoform:provider/lifecycle";
pub const VERSION: &str = "0.1.0";
