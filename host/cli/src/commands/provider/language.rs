//! The languages that providers can be written in, and the files that a new one starts with.

use clap::ValueEnum;

/// A path in the new project, and its text.
pub type File = (&'static str, &'static str);

/// Embeds files from a directory of `sdk/`, for a directory of the new project.
macro_rules! embed {
    ($from:literal => $to:literal: $($path:literal),+ $(,)?) => {
        &[$((
            concat!($to, $path),
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../../sdk/", $from, $path)),
        )),+]
    };
}

/// The part of the template that all languages share.
pub const COMMON: &[File] = embed!("templates/common/" => "":
    "Isoform.yaml", "README.md", "conformance.yaml", "gitignore", "service.py",
);

#[derive(Clone, Copy, ValueEnum)]
pub enum Language {
    Rust,
    Python,
    Typescript,
    C,
}

impl Language {
    /// The file that marks a project as being in this language, and names it.
    pub fn manifest(self) -> &'static str {
        match self {
            Self::Rust => "Cargo.toml",
            Self::Python => "pyproject.toml",
            Self::Typescript => "package.json",
            Self::C => "Makefile",
        }
    }

    /// The command that runs the template's own tests.
    pub fn unit_tests(self) -> &'static str {
        match self {
            Self::Rust => "cargo test",
            Self::Python => "python3 -m unittest",
            Self::Typescript => "npm test",
            Self::C => "make test",
        }
    }

    pub fn template(self) -> &'static [File] {
        match self {
            Self::Rust => embed!("templates/rust/" => "":
                "Cargo.toml.in", "build.rs", "src/api.rs", "src/lib.rs", "src/note.rs",
                "src/tests.rs",
            ),
            Self::Python => embed!("templates/python/" => "":
                "app.py", "provider.py", "pyproject.toml.in", "test_provider.py",
            ),
            Self::Typescript => embed!("templates/typescript/" => "":
                "package.json", "src/main.ts", "src/provider.test.ts", "src/provider.ts",
                "tsconfig.json",
            ),
            Self::C => embed!("templates/c/" => "": "Makefile", "src/provider.c", "test.c"),
        }
    }

    /// The interface: its JSON as types for Rust, and its WIT for toolchains that read that.
    pub fn wit(self) -> &'static [File] {
        match self {
            Self::Rust => embed!("../lib/protocol/" => "sdk/protocol/":
                "Cargo.toml", "src/defaults.rs", "src/description.rs", "src/details.rs",
                "src/grants.rs", "src/inspection.rs", "src/json.rs", "src/lib.rs", "src/names.rs",
                "src/options.rs", "src/path.rs", "src/subschema.rs", "src/value.rs",
            ),
            _ => embed!("../wit/" => "wit/": "doors.wit", "types.wit", "world.wit"),
        }
    }

    pub fn sdk(self) -> &'static [File] {
        match self {
            Self::Python => embed!("python/isoform_sdk/" => "isoform_sdk/":
                "__init__.py", "component.py", "error.py", "http.py", "omitted.py",
                "provider.py", "py.typed", "schema.py",
            ),
            Self::Typescript => embed!("javascript/src/" => "sdk/":
                "component.ts", "error.ts", "http.ts", "imports.d.ts", "index.ts",
                "provider.ts", "utf8.ts",
            ),
            Self::C => embed!("c/" => "sdk/":
                "call.c", "component.c", "isoform.h", "json.c", "json.h", "wit.c", "wit.h",
            ),
            Self::Rust => embed!("rust/" => "sdk/":
                "Cargo.toml",
                "src/abi.rs", "src/bindings.rs", "src/call.rs", "src/error.rs", "src/export.rs",
                "src/host/mock.rs", "src/host/mod.rs", "src/lib.rs", "src/outcome.rs",
                "src/plan.rs", "src/provider.rs", "src/resource.rs", "src/rest/account.rs",
                "src/rest/check.rs", "src/rest/client.rs", "src/rest/compare.rs",
                "src/rest/create.rs", "src/rest/cursor.rs", "src/rest/diff.rs", "src/rest/error.rs",
                "src/rest/field.rs", "src/rest/job.rs", "src/rest/json.rs", "src/rest/lookup.rs",
                "src/rest/marks.rs", "src/rest/mod.rs", "src/rest/plan.rs", "src/rest/read.rs",
                "src/rest/recovery.rs", "src/rest/reset.rs", "src/rest/resource.rs",
                "src/rest/route.rs", "src/rest/schema.rs", "src/rest/served.rs",
                "src/rest/tests.rs", "src/rest/update.rs", "src/rest/write.rs", "src/schema.rs",
                "src/typed/data.rs", "src/typed/mod.rs",
            ),
        }
    }
}
