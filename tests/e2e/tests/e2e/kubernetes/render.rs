//! `render` of a whole stack.

use super::*;

const STACK: &str = r#"
    name: shop
    config:
      token: {type: string, secret: true}
      grace: {type: integer, secret: true}
    lookups:
      other: {type: "kubernetes:v1/Service", properties: {name: other}}
    resources:
      note: {type: "local:File", properties: {path: note.txt, content: left out}}
      pages:
        type: kubernetes:v1/ConfigMap
        forEach: [us, eu]
        properties: {data: {port: "${other.spec.clusterIP}", url: "https://${config.token}@host"}}
      later:
        type: kubernetes:v1/ConfigMap
        forEach: ${other.spec.externalIPs}
      login:
        type: kubernetes:v1/Secret
        properties:
          metadata: {name: login, labels: "${other.metadata.labels}"}
          stringData: {token: "${config.token}", host: "${other.spec.clusterIP}"}
      api:
        type: kubernetes:apps/v1/Deployment
        properties:
          spec:
            selector: {matchLabels: {app: api}}
            template:
              metadata: {labels: {app: api}}
              spec:
                terminationGracePeriodSeconds: ${config.grace}
                containers:
                  - name: api
                    image: ${other.metadata.annotations.image}
                    ports: [{containerPort: "${other.spec.ports[0].port}"}]
                    envFrom: [{configMapRef: {name: "${pages['eu'].metadata.name}"}}]
      files:
        type: kubernetes:Manifests
        properties: {files: [pod.yaml], images: {job: "${other.metadata.annotations.image}"}}
      app:
        type: helm:Release
        properties:
          chart: ./chart
          namespace: NAMESPACE
          values: {size: "${other.spec.ports[0].port}", token: "${config.token}"}
"#;

const TEMPLATE: &str = r#"
    apiVersion: v1
    kind: Secret
    metadata: {name: chart}
    data:
      token: {{ .Values.token | b64enc }}
      made: {{ randAlphaNum 20 | b64enc }}
    ---
    apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: chart}
    spec:
      minAvailable: {{ .Values.size }}
"#;

#[test]
fn the_server_accepts_the_stream_with_its_stand_ins() {
    let (ns, project) = (Namespace::new("render"), Project::new());
    project.stack(&STACK.replace("NAMESPACE", ns.name())).template("objects.yaml", TEMPLATE);
    project.write("chart/values.yaml", "size: 3");
    let pod = "spec: {automountServiceAccountToken: false, containers: [{name: a, image: job}]}";
    project.write(
        "pod.yaml",
        &manifest("v1/PodTemplate", "name: job", &format!("template: {{{pod}}}")),
    );
    project.set_secret("token", "planted-token");
    project.set_secret("grace", "73914");

    let rendered = project.isoform("render").succeeds().never_says("planted").never_says("73914");
    let rendered = rendered.says_each([
        "terminationGracePeriodSeconds: 1",
        "containerPort: 1",
        "image: notknown",
        "minAvailable: 3",
        "token: redacted",
    ]);
    let sources = rendered.stdout.lines().filter_map(|line| line.strip_prefix("# Resource: "));
    let expected = ["api", "app", "app", "files", "login", "pages[eu]", "pages[us]"];
    assert_eq!(sources.collect::<Vec<_>>(), expected);
    for told in ["app: values.size", "app: data.made, data.token", "until apply", "later"] {
        assert!(rendered.stderr.contains(told), "{told}");
    }
    ns.send("create --dry-run=server --validate=strict", &rendered.stdout);
    assert_eq!(project.isoform("render").succeeds().stdout, rendered.stdout);

    let shown = || project.isoform("render --show-secrets").succeeds().says("planted-token").stdout;
    assert_ne!(shown(), shown(), "a generated password must not be predictable");
}
