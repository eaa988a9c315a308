//! Building each language's template, and the service that the templates are written for.

use std::env;
use std::sync::OnceLock;

use crate::fixtures::*;

/// Enough for a build from clean on a busy machine.
const BUILD_TIME: Duration = Duration::from_secs(1200);

pub struct Language {
    pub name: &'static str,
    most_bytes: usize,
    /// Checks for the tools that it needs besides Python.
    needs: fn() -> Option<()>,
    /// Readies a new project and runs its own tests.
    prepare: fn(&Project),
    built: OnceLock<Vec<u8>>,
}

pub static RUST: Language = Language {
    name: "rust",
    most_bytes: 200_000,
    needs: || {
        let clippy = Invocation::new("cargo", "clippy --version").envs(env::vars_os());
        clippy.or_skip("clippy is not installed")
    },
    prepare: |project| {
        with_toolchains(project.program("cargo", "test")).succeeds().says("3 passed");
        // The template is whole only here, so `cargo xtask lint` cannot check it.
        with_toolchains(project.program("cargo", "clippy --all-targets -- -Dwarnings")).succeeds();
    },
    built: OnceLock::new(),
};

pub static PYTHON: Language = Language {
    name: "python",
    most_bytes: 25_000_000,
    needs: || Some(()),
    prepare: |project| {
        let run = |args: &str| project.program(python().unwrap(), args).run().succeeds();
        run("-m unittest").says("Ran 3 tests");
        copy_sdk_test(project, "python/test_sdk.py", "test_sdk.py");
        run("-m unittest test_sdk").says("Ran 3");
    },
    built: OnceLock::new(),
};

pub static TYPESCRIPT: Language = Language {
    name: "typescript",
    most_bytes: 2_000_000,
    needs: || program("npm").map(drop),
    prepare: |project| {
        let npm = |args: &str| with_toolchains(project.program("npm", args)).succeeds();
        npm("install --prefer-offline --no-audit --no-fund");
        copy_sdk_test(project, "javascript/src/sdk.test.ts", "sdk/sdk.test.ts");
        npm("test").says("pass 3");
        project.program("node", "--test build/sdk/sdk.test.js").run().succeeds().says("pass 2");
    },
    built: OnceLock::new(),
};

pub static C: Language = Language {
    name: "c",
    most_bytes: 100_000,
    needs: || program("make").and(program("cc")).map(drop),
    prepare: |project| {
        project.program("make", "test").run().succeeds().says("passed").never_says("warning");
        copy_sdk_test(project, "c/test.c", "sdk-test.c");
        let script = "cc -Isdk sdk-test.c sdk/call.c sdk/json.c && ./a.out";
        project.program("sh", &["-c", script]).run().succeeds();
    },
    built: OnceLock::new(),
};

impl Language {
    /// The template's component, built once for all tests. `None` if the test is skipped.
    pub fn component(&self) -> Option<&[u8]> {
        python().and((self.needs)())?;
        let build = || {
            let (project, file) = (new_provider(self.name), format!("notes-{}.wasm", self.name));
            (self.prepare)(&project);
            let built = with_toolchains(project.command("provider build"));
            built.succeeds().says(&file).never_says("warning");
            let bytes = fs::read(project.dir().join(file)).unwrap();
            assert!(bytes.len() <= self.most_bytes, "the component has {} bytes", bytes.len());
            bytes
        };
        Some(self.built.get_or_init(build))
    }
}

/// An SDK's own tests run against the copy of it that users get.
fn copy_sdk_test(project: &Project, from: &str, to: &str) {
    project.write_bytes(to, fs::read(checkout().join("sdk").join(from)).unwrap());
}

/// A project that is a new provider. Its name has a dash, which variables and crates cannot have.
pub fn new_provider(language: &str) -> Project {
    let (project, name) = (Project::new(), format!("notes-{language}"));
    project.isoform(&["provider", "new", &name, "--lang", language]).succeeds();
    for entry in fs::read_dir(project.dir().join(name)).unwrap().map(Result::unwrap) {
        fs::rename(entry.path(), project.dir().join(entry.file_name())).unwrap();
    }
    project
}

/// Runs with the toolchains and package settings of whoever runs the tests.
pub fn with_toolchains(invocation: Invocation) -> Output {
    let own = python().unwrap().with_file_name("");
    let path = format!("{}:{}", own.display(), env::var("PATH").unwrap());
    let invocation = invocation.envs(env::vars_os()).without_env("CARGO_TARGET_DIR");
    invocation.env("PATH", path).deadline(BUILD_TIME).run()
}

/// The first use compiles the component, which takes a debug build long for Python's.
pub fn accept(project: &Project, file: &str) {
    project.command(&["provider", "add", file, "--yes"]).deadline(BUILD_TIME).run().succeeds();
}

/// The service that the templates are written for.
pub struct Service {
    pub url: String,
    /// Ends when it is dropped.
    _process: Running,
}

impl Service {
    pub const TOKEN: &str = "example-token";

    pub fn start(project: &Project) -> Self {
        let script = checkout().join("sdk/templates/common/service.py");
        let service = project.program(python().unwrap(), &[]).arg(script).arg("0");
        let process = service.quiet().spawn().until_it_says("http://");
        Self { url: process.text().trim().to_owned(), _process: process }
    }

    pub fn notes(&self) -> Vec<Value> {
        let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
        let request = agent.get(format!("{}/notes", self.url));
        let reply = request.header("authorization", format!("Bearer {}", Self::TOKEN)).call();
        serde_json::from_str(&reply.unwrap().body_mut().read_to_string().unwrap()).unwrap()
    }
}
