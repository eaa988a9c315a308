//! Each fault gives a clear message, and loses or overwrites nothing.

use super::*;

/// Asserts that `up` and `destroy` say `phrase`, and change neither the state nor the cluster.
#[track_caller]
fn assert_refused(site: &Site, passphrase: &str, phrase: &str) {
    let stored = || {
        let files = site.files("").into_iter().filter(|path| !path.ends_with("lock"));
        files.map(|path| (fs::read(&path).unwrap(), path)).collect::<Vec<_>>()
    };
    let before = stored();
    site.ns.assert_no_writes(|| {
        for command in ["up", "destroy"] {
            let run = site.project.command(&[command, "--yes"]);
            run.env("ISOFORM_PASSPHRASE", passphrase).run().fails().says(phrase);
        }
    });
    assert!(stored() == before);
}

fn deployed() -> Site {
    let site = Site::deployed(&[("first", "")]);
    site.declare(&[("first", ""), ("second", "")]);
    site
}

#[test]
fn a_wrong_passphrase() {
    let site = deployed();
    assert_refused(&site, "wrong", "wrong passphrase");
    assert_refused(&site, "", "ISOFORM_PASSPHRASE is not set");
}

#[test]
fn a_state_from_a_newer_version() {
    let site = deployed();
    let commit = &site.files("journal")[0];
    fs::write(commit, fs::read_to_string(commit).unwrap().replacen(" 4\n", " 5\n", 1)).unwrap();
    assert_refused(&site, PASSPHRASE, "written by a newer version");
}

#[test]
fn a_damaged_snapshot() {
    let site = deployed();
    site.project.up().succeeds();
    let snapshot = &site.files("snapshot")[1];
    fs::write(snapshot, fs::read_to_string(snapshot).unwrap().replace("live", "evil")).unwrap();
    assert_refused(&site, PASSPHRASE, "is damaged");

    site.isoform("history --restore 1").exits(2).says("--yes");
    site.isoform("history --restore 1 --yes").succeeds();
    assert_eq!(site.statuses(), ["first ready"]);
}

#[test]
fn a_torn_last_entry() {
    let site = Site::new(Backend::Local);
    site.start_gated(&[]).kill();
    let (journal, uid) = (&site.files("journal")[0], site.ns.uid("configmaps", "gate"));
    // Torn within the first entry that has the object's record, which leaves only the intent.
    let whole = fs::read_to_string(journal).unwrap();
    fs::write(journal, &whole[..whole.find("putRecord").unwrap()]).unwrap();
    assert_eq!(site.statuses(), ["gate creating"]);

    site.open_gate();
    site.project.up().succeeds();
    assert_eq!(site.statuses(), ["after ready", "gate ready"]);
    assert_eq!(site.ns.uid("configmaps", "gate"), uid);
}

#[test]
fn a_damaged_entry_before_the_last() {
    let site = Site::new(Backend::Local);
    site.start_gated(&[]).kill();
    let journal = &site.files("journal")[0];
    fs::write(journal, fs::read_to_string(journal).unwrap().replacen("live", "evil", 1)).unwrap();
    assert_refused(&site, PASSPHRASE, "does not match its checksum");
}

#[test]
fn a_backend_that_goes_away() {
    let Some(site) = Site::with_s3(Backend::S3) else { return };
    let up = site.start_gated(&[("ISOFORM_LOCK_LEASE", "9")]);
    site.s3().set(Fault::Down);
    site.open_gate();
    up.wait().fails().says("cannot write to the state backend");
    assert_eq!(site.ns.names("configmaps"), ["gate"]);
    site.project.preview().fails().says("no answer from 127.0.0.1");

    site.s3().set(Fault::None);
    site.project.up().succeeds();
    assert_eq!(site.statuses(), ["after ready", "gate ready"]);
}

/// The state is on a small file system that only this one run sees, and is copied off it after.
#[test]
fn a_full_disk() {
    const SCRIPT: &str = r#"
        mkdir .isoform && mount -t tmpfs -o size=96k none .isoform || exit 99
        "$0" up --yes; code=$?
        cp -a .isoform kept; exit $code"#;
    let site = Site::new(Backend::Local);
    let project = &site.project;
    let probe = project.program("unshare", "-Urm mount -t tmpfs none .");
    let Some(()) = probe.or_skip("no mount namespace can be made") else { return };
    let keys: Vec<_> = (0..30).map(|key| format!("k{key}")).collect();
    let each = format!("forEach: {keys:?}, properties: {{data: {{text: {}}}}}", "x".repeat(1000));
    project.declare(&[&format!("maps: {{type: kubernetes:v1/ConfigMap, {each}}}")]);
    let up = project.program("unshare", &["-Urm", "sh", "-c", SCRIPT]).arg(binary()).run();
    let up = up.fails().says("No space left on device").says("is saved in");
    assert!(!site.ns.names("configmaps").is_empty(), "the disk should fill in mid-run");
    let copy = up.text.split_whitespace().find(|word| word.contains("recovery-dev")).unwrap();

    fs::rename(project.dir().join("kept"), project.dir().join(".isoform")).unwrap();
    let import = project.command(&["state", "import", copy]).env("ISOFORM_BACKEND", "./elsewhere");
    import.run().succeeds();
    project.converge();
    assert_eq!(site.ns.names("configmaps").len(), keys.len());
}
