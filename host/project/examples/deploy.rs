//! Previews each project, prints and stores its plan, reads that back and applies it.
//!
//! Usage: `deploy NAME PROVIDER.wasm DIRECTORY...`

use std::path::{self, Path};
use std::process::ExitCode;
use std::sync::Arc;
use std::{env, fs};

use isoform_project::{
    Diagnostic, Error, Frontend, PlanOptions, Project, Result, Scrubber, Settings, printable,
};

struct Log(Scrubber);

impl Frontend for Log {
    fn diagnostics(&self, diagnostics: &[Diagnostic]) {
        for diagnostic in diagnostics {
            eprintln!("{}", printable(&self.0.scrub(&diagnostic.to_string())));
        }
    }
}

#[tokio::main]
async fn main() -> ExitCode {
    let log = Arc::new(Log(Scrubber::default()));
    let Err(error) = deploy(&log).await else { return ExitCode::SUCCESS };
    log.diagnostics(&error.diagnostics);
    ExitCode::FAILURE
}

async fn deploy(log: &Arc<Log>) -> Result {
    let [_, name, provider, directories @ ..] = &env::args().collect::<Vec<_>>()[..] else {
        return Err(Diagnostic::mistake("name a provider, its file and some projects").into());
    };
    let code = fs::read(provider).map_err(|error| Error::io("read", provider.as_ref(), error))?;
    for directory in directories.iter().map(Path::new) {
        let settings = Settings {
            directory: path::absolute(directory).map_err(|e| Error::io("find", directory, e))?,
            variables: env::vars().collect(),
            bundled: [(name.clone(), code.clone().into())].into(),
            scrubber: log.0.clone(),
            auto_approve: true,
            ..Settings::default()
        };
        let project = Project::open(settings, log.clone())?;

        let plan = project.preview(PlanOptions::default()).await?;
        print!("{plan}");
        project.save_plan(&plan, Path::new("release.plan"))?;

        // A later process could start here, once someone has approved the plan.
        let saved = project.load_plan(Path::new("release.plan"))?;
        println!("{}", project.up_saved(&saved, &[]).await?.in_words());
    }
    Ok(())
}
