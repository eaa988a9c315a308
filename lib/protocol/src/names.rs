//! The names that the host and the SDK both spell.

/// Starts the id of an object whose real id is not known yet. The call's token follows.
pub const PENDING_ID_PREFIX: &str = "pending:";

/// The key of the outputs under which a `read` returns an [`Inspection`](crate::Inspection).
pub const INSPECTION: &str = "$inspection";

macro_rules! names {
    ($(#[$doc:meta])* $list:ident: $($name:ident = $text:literal),+ $(,)?) => {
        $(
            #[doc = concat!("`", $text, "`")]
            pub const $name: &str = $text;
        )+
        $(#[$doc])*
        pub const $list: &[&str] = &[$($name),+];
    };
}

/// Keys of the reply to `describe`, for a guest that builds it as plain JSON.
pub mod key {
    names! {
        /// The keys that hold the provider's schemas.
        OF_SCHEMAS: CONFIG = "config", RESOURCES = "resources", LOOKUPS = "lookups",
    }
    names! {
        /// Every key of a type.
        OF_TYPE:
        DESCRIPTION = "description",
        SCHEMA_VERSION = "schemaVersion",
        TIMEOUT_SECONDS = "timeoutSeconds",
        HOLDS_DATA = "holdsData",
        GUARD_RENAMES = "guardRenames",
        FOLDS_DRIFT = "foldsDrift",
        RESTORES = "restores",
        RENDERS = "renders",
        MEMBER_PROVIDER = "memberProvider",
        KIND_FIELDS = "kindFields",
        TARGET_DEFAULTS = "targetDefaults",
        BASE64_FIELDS = "base64Fields",
        INPUTS = "inputs",
        OUTPUTS = "outputs",
    }
}

/// The keywords that Isoform adds to JSON Schema.
pub mod keyword {
    names! {
        /// Those that take a boolean.
        FLAGS:
        SECRET = "x-secret",
        REPLACE = "x-replace",
        STABLE = "x-stable",
        EPHEMERAL = "x-ephemeral",
        LITERAL = "x-literal",
        PATH = "x-path",
        URL = "x-url",
        COMMAND = "x-command",
        CREDENTIAL = "x-credential",
        WRITE_ONLY = "x-write-only",
        SERVER_DEFAULT = "x-server-default",
    }

    /// Lists the environment variables that a setting defaults to.
    pub const ENV: &str = "x-env";
}
