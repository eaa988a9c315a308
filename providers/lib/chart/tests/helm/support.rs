use std::path::{Path, PathBuf};
use std::process::Command;

use isoform_chart::{Capabilities, Chance, Chart, Earlier, Error, File, Memo, Release, Rendered};
use isoform_test_support::{program, skip};
use serde_json::Value as Json;

pub const RELEASE: Release<'_> =
    Release { name: "rel", namespace: "default", revision: 1, is_upgrade: false };
pub const NOW: i64 = 1_700_000_000;

pub struct Helm(PathBuf);

impl Helm {
    pub fn find() -> Option<Self> {
        let path = program("helm")?;
        let version = Command::new(&path).args(["version", "--short"]).output().unwrap();
        let is_wanted = version.stdout.starts_with(b"v3.19.");
        if is_wanted { Some(Self(path)) } else { skip("Helm 3.19 is not installed") }
    }

    pub fn template(&self, chart: &Path, values: &str) -> Result<String, String> {
        let home = tempfile::tempdir().unwrap();
        let file = home.path().join("values.yaml");
        std::fs::write(&file, values).unwrap();
        let mut command = Command::new(&self.0);
        command.env_clear().env("HOME", home.path()).env("TZ", "UTC");
        command.args(["template", "rel", "--kube-version", "1.34.3", "-f"]).arg(file).arg(chart);
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }

    pub fn template_files(&self, files: &[File], values: &str) -> Result<String, String> {
        let directory = tempfile::tempdir().unwrap();
        for file in files {
            let path = directory.path().join(&file.name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, &file.data).unwrap();
        }
        self.template(directory.path(), values)
    }
}

/// The files of a chart named `c`, with a `Chart.yaml` unless one is given.
pub fn files(given: &[(&str, &str)]) -> Vec<File> {
    let default = ("Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}");
    let default = given.iter().all(|file| file.0 != default.0).then_some(&default);
    given.iter().chain(default).map(|&(name, text)| File::new(name, text)).collect()
}

/// The same from one text, in which each file starts with `=== NAME`. A file's content follows on
/// that line or the next ones.
pub fn tree(text: &str) -> Vec<File> {
    let given = text.split("\n=== ").skip(1);
    files(&Vec::from_iter(given.map(|file| file.split_once([' ', '\n']).unwrap_or((file, "")))))
}

pub fn load(given: &[(&str, &str)]) -> Chart {
    Chart::from_directory(files(given)).unwrap()
}

pub fn capabilities() -> Capabilities {
    Capabilities::offline("1.34.3").unwrap()
}

pub fn chance(seed: u8) -> Chance {
    Chance::new([seed; 32], NOW + i64::from(seed), Memo::default())
}

pub fn render_with(chart: &Chart, values: &str, chance: &mut Chance) -> Result<Rendered, Error> {
    let values: Json = isoform_yaml::parse(values).unwrap();
    chart.render(&RELEASE, &values, &capabilities(), chance, None)
}

/// Renders after a revision with this release record, whose generated values are to be kept.
pub fn render_after(record: &Json, chart: &Chart, values: &str, chance: &mut Chance) -> Rendered {
    let earlier = |_: &_| {
        let mut earlier = Earlier::default();
        earlier.add(record);
        Ok(earlier)
    };
    Earlier::keep(&earlier, chance, &mut |chance| render_with(chart, values, chance)).unwrap()
}

/// The memo as a later run reads it from the state.
pub fn stored(memo: &Memo) -> Memo {
    serde_json::from_str(&serde_json::to_string(memo).unwrap()).unwrap()
}

pub fn render(files: &[File], values: &str) -> Result<Rendered, Error> {
    let chart = Chart::from_directory(files.to_vec()).map_err(Error::Chart)?;
    with_large_stack(|| render_with(&chart, values, &mut chance(0)))
}

/// Frames are several times larger without optimisation.
pub fn with_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let thread = std::thread::Builder::new().stack_size(16 << 20);
    std::thread::scope(|scope| thread.spawn_scoped(scope, work).unwrap().join().unwrap())
}

pub fn first_difference(ours: &str, helms: &str) -> Option<String> {
    let pair = ours.lines().zip(helms.lines()).enumerate().find(|(_, (a, b))| a != b);
    let shown =
        pair.map(|(at, (a, b))| format!("line {}:\n  ours: {a:.900}\n  helm: {b:.900}", at + 1));
    (ours != helms).then(|| {
        shown.unwrap_or_else(|| format!("{} bytes against Helm's {}", ours.len(), helms.len()))
    })
}
