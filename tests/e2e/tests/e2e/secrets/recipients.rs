//! A key for each person and pipeline.

use super::*;

const CONFIG: &str = "Isoform.dev.yaml";

fn shop() -> Project {
    let project = Project::new();
    // Large enough for a pack.
    let filler = "x".repeat(20_000);
    project.declare_with(
        "config: {password: {type: string, secret: true}}\noutputs: {password: '${config.password}'}",
        &[
            &resource("login", "local:File", "path: login.txt, content: '${sha256(config.password)}'"),
            &resource("large", "local:File", &format!("path: large.txt, content: {filler}")),
        ],
    );
    project
}

/// A stack that `alice` and `bob` can open, set up with their public keys alone.
fn team() -> Option<(Project, AgeKey, AgeKey)> {
    let (project, alice, bob) = (shop(), AgeKey::new()?, AgeKey::new()?);
    project
        .isoform(&["key", "add", "alice", &alice.public])
        .succeeds()
        .says("Commit Isoform.dev.yaml");
    project.isoform(&["key", "add", "bob", &bob.public]).succeeds();
    project.set_secret("password", "planted-one");
    alice.runs(&project, "up --yes").succeeds();
    Some((project, alice, bob))
}

#[track_caller]
fn assert_opens(project: &Project, key: &AgeKey, password: &str) {
    assert_eq!(
        key.runs(project, "output password --show-secrets").succeeds().stdout.trim(),
        password
    );
    key.runs(project, "up --yes").succeeds().says("No changes");
}

#[test]
fn a_secret_is_set_with_public_keys_and_opens_for_each_recipient_alone() {
    let Some((project, alice, bob)) = team() else { return };
    assert_opens(&project, &bob, "planted-one");
    project.assert_not_stored("planted");
    assert!(!project.home().join(".config/isoform/key").exists());
    project.isoform("key ls").succeeds().has_line(&["alice", &alice.public]);

    let stranger = AgeKey::new().unwrap();
    for command in ["up --yes", "destroy --yes", "config get password --show-secrets", "key rm bob"]
    {
        project.isoform(command).fails().says("ISOFORM_AGE_KEY is not set").says("alice, bob");
        stranger.runs(&project, command).fails().says("not one of its recipients");
    }
    stranger.runs(&project, &["key", "add", "me", &stranger.public]).fails();
    stranger.runs(&project, "preview").succeeds().says("not among `isoform key ls`");

    // Adding someone changes no secret, so it does not clash with another branch.
    let secret = |text: String| text.lines().find(|it| it.contains("password")).unwrap().to_owned();
    let before = secret(project.read(CONFIG));
    bob.runs(&project, &["key", "add", "carol", &stranger.public]).succeeds();
    assert_eq!(secret(project.read(CONFIG)), before);
    assert_opens(&project, &stranger, "planted-one");
}

#[test]
fn a_removed_key_opens_nothing_and_an_old_checkout_does_not_bring_it_back() {
    let Some((project, alice, bob)) = team() else { return };
    project.set_secret("password", "planted-two");
    bob.runs(&project, "up --yes").succeeds();
    let old_checkout = project.read(CONFIG);
    bob.runs(&project, "key rm alice").succeeds().says("git history");
    // As if it had been killed between the state and the config file.
    project.write_bytes(CONFIG, &old_checkout);
    bob.runs(&project, "key rm alice").succeeds();
    project.preview().succeeds().says("No changes").never_says("changed in the config");

    let strict = ["output --show-secrets", "config get password --show-secrets", "rollback --yes"];
    for command in strict.into_iter().chain(["history --restore 1 --yes", "state export"]) {
        alice.runs(&project, command).fails().says("not one of its recipients");
    }
    assert_opens(&project, &bob, "planted-two");
    bob.runs(&project, "history").succeeds().says("removed the key `alice`");
    bob.runs(&project, "key rm bob").exits(2).says("the last key");

    project.write_bytes(CONFIG, old_checkout);
    alice.runs(&project, "up --yes").fails();
    project.preview().succeeds().says("other keys than the state");
    project.isoform("config set password next").fails().says("whoever was removed");
    bob.runs(&project, "up --yes").succeeds().says("other keys than the state");
    bob.runs(&project, &["key", "add", "carol", &AgeKey::new().unwrap().public]).succeeds();
    project.isoform("key ls").succeeds().never_says("alice");
    alice.runs(&project, "config get password --show-secrets").fails();
    bob.runs(&project, "rollback --to 1 --yes").succeeds();
    bob.runs(&project, "output password --show-secrets").succeeds().says("planted-one");
}

#[test]
fn a_stack_moves_from_a_passphrase_to_recipients() {
    let Some((alice, bob)) = AgeKey::new().zip(AgeKey::new()) else { return };
    let mut project = shop();
    project.env("ISOFORM_PASSPHRASE", "the team's").set_secret("password", "planted-one");
    project.up().succeeds();
    project.isoform(&["key", "add", "alice", &alice.public]).succeeds().says("key rm passphrase");
    project.isoform(&["key", "add", "bob", &bob.public]).succeeds();

    // Removing someone takes no passphrase, and leaves the passphrase working.
    assert_opens(project.env("ISOFORM_PASSPHRASE", ""), &alice, "planted-one");
    alice.runs(&project, "key rm bob").succeeds();
    project.env("ISOFORM_PASSPHRASE", "a guess").preview().fails().says("wrong passphrase");
    project.env("ISOFORM_PASSPHRASE", "the team's").up().succeeds().says("No changes");

    project.isoform("key rm passphrase").succeeds();
    project.up().fails().says("encrypted to recipients");
    alice.runs(&project, "state migrate ../elsewhere").succeeds();
    project.env("ISOFORM_BACKEND", "../elsewhere").isoform("output --show-secrets").fails();
    assert_opens(&project, &alice, "planted-one");
}

#[test]
fn recipients_are_changed_only_by_whoever_holds_a_key() {
    let Some((project, alice, _)) = team() else { return };
    let (config, other) = (project.read(CONFIG), AgeKey::new().unwrap());
    project.edit_file(CONFIG, &alice.public, &other.public);
    project.preview().exits(2).says("edited by hand");
    alice.runs(&project, "state rotate-key").exits(2).says("edited by hand");
    project.write_bytes(CONFIG, config);

    // A state under another key pair, which its maker has also encrypted to alice.
    let forged = shop();
    forged.isoform(&["key", "add", "alice", &alice.public]).succeeds();
    forged.isoform(&["key", "add", "other", &other.public]).succeeds();
    forged.set_secret("password", "theirs");
    other.runs(&forged, "up --yes").succeeds();
    let redirected = project.command("up --yes").env("ISOFORM_AGE_KEY", &alice.private);
    let redirected = redirected.env("ISOFORM_BACKEND", forged.dir().join(".isoform"));
    redirected.run().fails().says("not that of the config file");
    other.runs(&forged, "output --show-secrets").succeeds().never_says("planted");
}

#[test]
fn what_is_no_public_key_is_refused_and_not_repeated() {
    let Some(key) = AgeKey::new() else { return };
    let (project, private) = (shop(), key.private.lines().last().unwrap());
    let add = |name: &str, text: &str| project.isoform(&["key", "add", name, text]);
    add("alice", private).exits(2).says("it is a private key").never_says(private);
    add(private, &key.public).exits(2).never_says(private);
    add("alice", &key.public[..40]).exits(2).says("not a public key");
    add("alice", "ssh-ed25519 AAAA").exits(2).says("not a public key");
    assert!(!project.has(CONFIG));
    add("alice", &key.public).succeeds();
    add("alice", &key.public).succeeds();
    add("twin", &key.public).exits(2).says("as `alice`");
    project.isoform("key rm alise").exits(2).says("alice");
}

#[test]
fn ssh_and_post_quantum_keys_open_a_stack_and_commands_do_not_get_them() {
    let Some((quantum, _)) = AgeKey::with("-pq").zip(program("ssh-keygen")) else { return };
    let project = shop();
    project.add_resource(&resource("peek", "local:Command", "create: 'env > seen.txt'"));
    project.isoform(&["key", "add", "quantum", &quantum.public]).succeeds();
    project.set_secret("password", "planted-one");
    quantum.runs(&project, "up --yes").succeeds();
    assert!(!project.read("seen.txt").contains("AGE-SECRET-KEY"));

    for kind in ["ed25519", "rsa"] {
        let file = project.home().join(kind);
        project
            .program("ssh-keygen", &["-q", "-N", "", "-t", kind, "-f"])
            .arg(&file)
            .run()
            .succeeds();
        let public = fs::read_to_string(file.with_extension("pub")).unwrap();
        quantum.runs(&project, &["key", "add", kind, &public]).succeeds();
        // As an editor on Windows saves it.
        let text = fs::read_to_string(&file).unwrap().replace('\n', "\r\n");
        fs::write(&file, format!("\u{feff}{text}")).unwrap();
        let get = project.command("config get password --show-secrets");
        get.env("ISOFORM_AGE_KEY_FILE", file).run().succeeds().says("planted-one");
    }
}

/// It stands in for a hardware token, and hands the file key back as it got it.
const PLUGIN: &str = r#"
    while read -r line && [ "$line" != "-> done" ]; do
      case $line in "-> wrap-file-key" | "-> recipient-stanza 0 token") read -r key;; esac
    done
    read -r line
    case $1 in
      *recipient*) printf -- '-> recipient-stanza 0 token\n%s\n' "$key"; read -r ok; read -r ok;;
      *) [ -z "$key" ] || { printf -- '-> file-key 0\n%s\n' "$key"; read -r ok; read -r ok; };;
    esac
    printf -- '-> done\n\n'
"#;

#[test]
fn a_plugin_opens_a_stack_and_the_age_tool_its_secrets() {
    let Some(age) = tools::AGE.require() else { return };
    let (mut project, public) = (shop(), "age1token1ppppppppttklew");
    let token =
        AgeKey { public: public.into(), private: "AGE-PLUGIN-TOKEN-1PPPPPPPP7NJ6PV".into() };
    project.isoform(&["key", "add", "token", public]).fails().says("age-plugin-token");
    let plugin = project.script("bin/age-plugin-token", PLUGIN);
    let path = format!("{}:{}", plugin.parent().unwrap().display(), std::env::var("PATH").unwrap());
    project.env("PATH", path).isoform(&["key", "add", "token", public]).succeeds();
    project.set_secret("password", "planted-one");
    token.runs(&project, "up --yes").succeeds();
    assert_opens(&project, &token, "planted-one");

    let config = project.read(CONFIG);
    let decoded = |field: &str| {
        let line = config.lines().find(|line| line.trim_start().starts_with(field)).unwrap();
        let text = line.rsplit([' ', ':']).next().unwrap().trim_matches('"');
        BASE64_STANDARD.decode(text).unwrap()
    };
    let key: Value = serde_json::from_slice(&decoded("key:")).unwrap();
    let decrypt = |identity: &str, file: Vec<u8>| {
        let identity = project.write_bytes(project.home().join("identity"), identity);
        project.program(&age, "-d -i").arg(identity).stdin(file).run().succeeds().stdout
    };
    let wrapped = BASE64_STANDARD.decode(text(&key["members"]["token"]["key"])).unwrap();
    let secret = decrypt(&decrypt(&token.private, wrapped), decoded("password:"));
    assert_eq!(secret.trim_end(), r#""planted-one""#);
}

#[test]
fn an_old_checkout_copies_no_secret_for_someone_who_was_removed() {
    let Some((project, alice, _)) = team() else { return };
    project.isoform("stack init staging --copy-config-from dev").succeeds();
    alice.runs(&project, "up --yes --stack staging").succeeds();
    let (old, copy) = (project.read(CONFIG), "config copy password --from staging --stack dev");
    alice.runs(&project, "key rm bob --stack dev").succeeds();
    alice.runs(&project, copy).succeeds();

    project.write(CONFIG, &old);
    alice.runs(&project, copy).fails().says("whoever was removed");
    project.isoform("stack init qa --copy-config-from dev").fails().says("whoever was removed");
    assert_eq!(project.read(CONFIG), old);
}
