//! Records the fixtures of the version that is being released.

use std::env;
use std::process::Command;

use super::*;

const STACK: &str = "
    name: compatibility
    config:
      colour: {type: string}
      pin: {type: string, secret: true}
    providers:
      keepsake: {source: ./keepsake.wasm}
    clusters:
      main: {ambient: true, id: any-test-cluster}
    outputs:
      receipt: ${first.receipt}
    resources:
      app:
        type: helm:Release
        properties:
          chart: ./chart
          values: {colour: '${config.colour}', pin: '${config.pin}'}
      plain:
        type: kubernetes:v1/ConfigMap
        properties: {data: {mode: live}}
      first:
        type: keepsake:Note
        properties:
          path: notes/first.json
          text: written in ${config.colour}
          pin: ${config.pin}
";

const SECOND: &str = "  second:
    type: keepsake:Note
    properties:
      path: notes/second.json
      text: cut off
      pin: ${config.pin}
      hold: hold
    options: {dependsOn: [first]}
";

const TEMPLATE: &str = "
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings}
    data:
      colour: {{ .Values.colour }}
      pin: {{ .Values.pin }}
";

/// Runs once for a release, and writes to the checkout.
pub fn record() {
    let release = env!("CARGO_PKG_VERSION");
    let target = checkout().join(FIXTURES).join(release);
    assert!(!target.exists(), "a release's fixtures never change");
    let namespace = namespace(release);
    let mut project = Project::new();
    let kubeconfig = limited(&namespace, &project);
    project.env("ISOFORM_PASSPHRASE", PASSPHRASE).env("KUBECONFIG", kubeconfig);
    project.stack(STACK).write_bytes("keepsake.wasm", provider());
    project.template("settings.yaml", TEMPLATE);
    project.add_provider("./keepsake.wasm");
    project.isoform("config set colour red").succeeds();
    project.set_secret("pin", PIN);
    project.up().succeeds();

    // The second run updates one note, and dies while it creates another.
    let hold = project.write("hold", "");
    project.stack(&(project.edit("written in", "edited in").read("Isoform.yaml") + SECOND));
    project.up_until("the second note", || project.has("notes/second.json")).kill();
    fs::remove_file(hold).unwrap();

    project.write("export.json", &project.isoform("state export").succeeds().stdout);
    project.write("cluster.json", &format!("{:#}", objects(&namespace)));
    // Git must see the state, and nothing in it may be secret or of this machine.
    project.remove(".isoform/.gitignore");
    fs::rename(project.dir().join(".isoform"), project.dir().join("state")).unwrap();
    assert_eq!(project.files_with(PIN), [project.dir().join("cluster.json")]);
    project.assert_not_stored(RECEIPT);
    for path in [checkout(), &project.dir(), &cargo_home()] {
        project.assert_not_stored(path.to_str().unwrap());
    }
    project.program("cp", "-R .").arg(target).run().succeeds();
}

/// A kubeconfig that may not read `kube-system`, so that the state knows the cluster by its `id`.
fn limited(namespace: &Namespace, project: &Project) -> PathBuf {
    let user = namespace.cluster().service_account(namespace.name(), "deployer").unwrap();
    let subject = format!("--user={}", user.name);
    namespace.kubectl(&["create", "rolebinding", "all", "--clusterrole=cluster-admin", &subject]);
    project.write(project.home().join("kubeconfig"), &user.kubeconfig(namespace.name()).to_string())
}

fn objects(namespace: &Namespace) -> Value {
    let mut objects = json!({});
    for resource in ["configmaps", "secrets"] {
        let mut list = namespace.list(resource);
        for metadata in list.iter_mut().filter_map(|object| object["metadata"].as_object_mut()) {
            metadata.retain(|key, _| !matches!(&**key, "uid" | "resourceVersion"));
        }
        objects[resource] = list.into();
    }
    objects
}

fn cargo_home() -> PathBuf {
    let default = || env::home_dir().unwrap().join(".cargo");
    env::var_os("CARGO_HOME").map_or_else(default, PathBuf::from)
}

/// Builds `providers/testing/keepsake` with none of this machine's paths in it.
fn provider() -> Vec<u8> {
    let registries = fs::read_dir(cargo_home().join("registry/src")).unwrap();
    let roots = [env::home_dir().unwrap(), checkout().into()].into_iter();
    let roots = roots.chain(registries.map(|entry| entry.unwrap().path()));
    let flags: Vec<_> =
        roots.map(|root| format!("--remap-path-prefix={}=", root.display())).collect();
    let (guests, built) = (checkout().join("providers"), Path::new("target/keepsake"));
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(&guests).env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
    cargo.args("build --release --target=wasm32-wasip2 -pisoform-keepsake --target-dir".split(' '));
    assert!(cargo.arg(built).status().unwrap().success(), "cannot build the provider");
    fs::read(guests.join(built).join("wasm32-wasip2/release/isoform_keepsake.wasm")).unwrap()
}
