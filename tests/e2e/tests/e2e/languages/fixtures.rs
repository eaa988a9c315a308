use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;
use std::{env, fs};

use isoform_e2e::{Invocation, Output, Project, Running, checkout, python, skip};
use serde_json::Value;

/// Enough for a build from clean on a busy machine.
const BUILD_TIME: Duration = Duration::from_secs(1200);

pub struct Language {
    pub name: &'static str,
    most_bytes: usize,
    /// Readies a new project and runs its own tests. None means that a tool is missing.
    prepare: fn(&Project) -> Option<()>,
    built: OnceLock<Option<Vec<u8>>>,
}

pub static RUST: Language = Language::new("rust", 200_000, |project| {
    with_toolchains(project.program("cargo", &["test"])).succeeds().says("3 passed");
    // The template is whole only here, so `cargo xtask lint` cannot check it.
    with_toolchains(project.program("cargo", &["clippy", "--all-targets", "--", "-Dwarnings"]))
        .succeeds();
    Some(())
});

pub static PYTHON: Language = Language::new("python", 25_000_000, |project| {
    project.program(python()?, &["-m", "unittest"]).run().succeeds().says("Ran 3 tests");
    copy_sdk_test(project, "python/test_sdk.py", "test_sdk.py");
    project.program(python()?, &["-m", "unittest", "test_sdk"]).run().succeeds().says("Ran 3");
    Some(())
});

pub static TYPESCRIPT: Language = Language::new("typescript", 2_000_000, |project| {
    installed("npm")?;
    let install = ["install", "--prefer-offline", "--no-audit", "--no-fund"];
    with_toolchains(project.program("npm", &install)).succeeds();
    copy_sdk_test(project, "javascript/src/sdk.test.ts", "sdk/sdk.test.ts");
    with_toolchains(project.program("npm", &["test"])).succeeds().says("pass 3");
    project.program("node", &["--test", "build/sdk/sdk.test.js"]).run().succeeds().says("pass 2");
    Some(())
});

pub static C: Language = Language::new("c", 100_000, |project| {
    python().and(installed("make"))?;
    project.program("make", &["test"]).run().succeeds().says("passed").never_says("warning");
    copy_sdk_test(project, "c/test.c", "sdk-test.c");
    let script = "cc -Isdk sdk-test.c sdk/call.c sdk/json.c && ./a.out";
    project.program("sh", &["-c", script]).run().succeeds();
    Some(())
});

impl Language {
    const fn new(
        name: &'static str,
        most_bytes: usize,
        prepare: fn(&Project) -> Option<()>,
    ) -> Self {
        Self { name, most_bytes, prepare, built: OnceLock::new() }
    }

    /// The template's component, built once for all tests.
    pub fn component(&self) -> Option<&[u8]> {
        let build = || {
            let (project, file) = (new_provider(self.name), format!("notes-{}.wasm", self.name));
            (self.prepare)(&project)?;
            let built = with_toolchains(project.command(&["provider", "build"]));
            built.succeeds().says(&file).never_says("warning");
            let bytes = fs::read(project.dir().join(file)).unwrap();
            assert!(bytes.len() <= self.most_bytes, "the component has {} bytes", bytes.len());
            Some(bytes)
        };
        self.built.get_or_init(build).as_deref()
    }
}

/// An SDK's own tests run against the copy of it that users get.
fn copy_sdk_test(project: &Project, from: &str, to: &str) {
    project.write_bytes(to, fs::read(checkout().join("sdk").join(from)).unwrap());
}

fn installed(program: &str) -> Option<()> {
    let found = Command::new(program).arg("--version").output().ok();
    found.map(drop).or_else(|| skip(&format!("{program} is not installed")))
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
pub fn with_toolchains(mut invocation: Invocation) -> Output {
    for (name, value) in env::vars().filter(|(name, _)| name != "CARGO_TARGET_DIR") {
        invocation = invocation.env(&name, value);
    }
    let own = python().and_then(|python| Some(python.parent()?.to_owned()));
    let inherited = env::var_os("PATH").unwrap();
    let path = env::join_paths(own.into_iter().chain(env::split_paths(&inherited))).unwrap();
    invocation.env("PATH", path).deadline(BUILD_TIME).run()
}

/// The first use compiles the component, which takes a debug build long for Python's.
pub fn accept(project: &Project, file: &str) {
    project.command(&["provider", "add", file, "--yes"]).deadline(BUILD_TIME).run().succeeds();
}

/// The service that the templates are written for.
pub struct Service {
    pub url: String,
    process: Option<Running>,
}

impl Service {
    pub const TOKEN: &str = "example-token";

    pub fn start(project: &Project) -> Self {
        let script = checkout().join("sdk/templates/common/service.py");
        let mut process = project.program("python3", &[]).arg(script).arg("0").quiet().spawn();
        process.until_it_says("http://");
        Self { url: process.text().trim().to_owned(), process: Some(process) }
    }

    pub fn notes(&self) -> Vec<Value> {
        let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
        let request = agent.get(format!("{}/notes", self.url));
        let reply = request.header("authorization", format!("Bearer {}", Self::TOKEN)).call();
        serde_json::from_str(&reply.unwrap().body_mut().read_to_string().unwrap()).unwrap()
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.process.take().map(Running::kill);
    }
}
