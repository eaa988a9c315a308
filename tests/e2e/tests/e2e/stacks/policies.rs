//! Policies, on resources and on the members and hooks of releases.

use super::*;

pub const PINNED: &str = r#"
    policies:
      pinned-images:
        for: ["kubernetes:apps/v1/*", "kubernetes:batch/v1/Job"]
        require: ${self.spec.template.spec.containers.all(c, !c.image.endsWith(':latest'))}
        message: Pin the image.
"#;

pub const NO_DELETES: &str = "policies: {no-deletes: {require: \"${action != 'delete'}\"}}";

/// Each finding of a run with `--json`, as `SEVERITY VERDICT ACTION ADDRESS MEMBER`, sorted.
#[track_caller]
pub fn findings(output: &Output) -> Vec<String> {
    let words = |event: &Value| {
        let policy = &event["policy"];
        let words = [&event["severity"], &policy["verdict"], &policy["action"], &event["address"]];
        let words = words.into_iter().chain([&policy["member"]]).filter_map(Value::as_str);
        words.collect::<Vec<_>>().join(" ")
    };
    let events = output.events();
    let mut found: Vec<_> =
        events.iter().filter(|it| it["policy"].is_object()).map(words).collect();
    found.sort();
    found
}

/// Where the members of `address` that have findings are written, sorted.
pub fn origins_of(output: &Output, address: &str) -> Vec<String> {
    let events = output.events();
    let own = events.iter().filter(|it| it["policy"].is_object() && it["address"] == address);
    let mut found: Vec<_> = own.map(|it| text(&it["policy"]["origin"]).to_owned()).collect();
    found.sort();
    found
}

pub fn workload(kind: &str, metadata: &str, image: &str) -> String {
    let container = format!("name: a, image: '{image}'");
    let spec = match kind {
        "batch/v1/Job" => {
            format!("template: {{spec: {{restartPolicy: Never, containers: [{{{container}}}]}}}}")
        }
        _ => format!("replicas: 0,\n{}", workload_spec("a", &container)),
    };
    manifest(kind, metadata, &format!("spec: {{{spec}}}"))
}

#[test]
fn violations_are_listed_together_and_stop_the_run_before_any_write() {
    let (ns, project) = declared(&[
        &deployment("api", "image: 'shop/api:latest'", ""),
        &manifests("k8s.yaml", ""),
        &resource("shop", "helm:Release", "chart: ./chart"),
    ]);
    let hook = |name: &str| {
        let metadata = format!("name: {name}, annotations: {{helm.sh/hook: {name}}}");
        workload("batch/v1/Job", &metadata, "db:latest")
    };
    let web = workload("apps/v1/Deployment", "name: web", "web:latest");
    project.template("all.yaml", &[web, hook("pre-install"), hook("pre-delete")].concat());
    project.write("k8s.yaml", &workload("apps/v1/Deployment", "name: worker", "worker:latest"));
    project.write("org/images.yaml", PINNED);
    let expected = [
        "error violated create api",
        "error violated create app Deployment/worker",
        "error violated create shop Deployment/web",
        "error violated create shop pre-install hook Job/pre-install",
        "error violated same shop hook Job/pre-delete",
    ];
    for command in ["validate", "preview --out plan", "up --yes"] {
        ns.assert_no_writes(|| {
            let output = project.isoform(&format!("{command} --policy org --json")).fails();
            assert_eq!(findings(&output), expected);
        });
    }
    assert!(!project.has("plan"));
    project.isoform("preview --policy org --markdown").fails().says_each([
        "create api",
        "Refused by policy: 5 violations.",
        "api: it violates the policy `pinned-images`: Pin the image.",
        "Isoform.yaml:15",
        "`spec.template.spec.containers[name=app].image` is \"shop/api:latest\"",
        "it is written in k8s.yaml:3",
        "the policy is in org/images.yaml:2",
    ]);

    // A new rule flags what is deployed, and does not keep that from being deleted.
    project.up().succeeds();
    project.append(PINNED);
    let found = findings(&project.isoform("preview --json").fails());
    assert!(found.len() == 5 && found.iter().all(|it| it.contains("violated same")), "{found:?}");
    let origins = ["demo/templates/all.yaml"; 3];
    assert_eq!(origins_of(&project.isoform("preview --json").fails(), "shop"), origins);
    assert_destroy_removes(&ns, &project, "deployments");
}

#[test]
fn a_stack_cannot_get_round_a_policy_file() {
    let mut project = Project::new();
    let rule =
        |require: &str| format!("policies: {{small: {{for: 'local:File', require: {require}}}}}\n");
    project.write("org.yaml", &rule("'${size(self.content) < 3}'"));
    project.write("other.yaml", &rule("true"));
    let file = resource("a", "mine:File", "path: a.txt, content: \"${secret('hun' + 'ter2')}\"");
    project.declare_with(&(rule("true") + "providers: {mine: {source: local}}"), &[&file]);
    project.env("ISOFORM_POLICY", "org.yaml");
    let refused = project.isoform("up --yes --policy other.yaml").fails();
    refused.says("its value is secret").never_says("hunter2");

    project.write("empty/README.md", "");
    for (path, cause) in [("empty", "holds no policy files"), ("absent", "no such file")] {
        project.isoform(&format!("up --yes --policy {path}")).exits(2).says(cause);
    }
    project.edit("local:File", "local:Flie").up().exits(2).says("did you mean `File`?");
    assert!(!project.has("a.txt"));
}

#[test]
fn what_rests_on_an_unknown_is_checked_before_the_write_of_a_saved_plan_too() {
    let tag = resource("tag", "local:Command", "create: 'echo latest'");
    let (ns, project) = declared(&[&tag, &deployment("api", "image: 'api:${tag.stdout}'", "")]);
    project.write("org.yaml", PINNED);
    project.isoform("validate --policy org.yaml").succeeds().has_line(&["pending: api"]);
    let preview = project.isoform("preview --policy org.yaml --out plan --json").succeeds();
    assert_eq!(findings(&preview), ["warning pending create api"]);
    let applied = project.isoform("up --plan plan --yes --json").fails();
    assert_eq!(findings(&applied), ["error violated create api", "warning pending create api"]);
    ns.assert_none("deployments");
}

#[test]
fn no_deletes_covers_replacements_members_and_destroy_but_not_old_generations() {
    let named = config_map("named", "a: '1'", "");
    let (ns, project) = declared_with(
        NO_DELETES,
        &[&generated("rolled", "b: '1'", ""), &named, &manifests("k8s", "")],
    );
    for name in ["kept", "dropped"] {
        project.write(
            format!("k8s/{name}.yaml"),
            &manifest("v1/Secret", &format!("name: {name}"), ""),
        );
    }
    project.up().succeeds();
    project.edit("b: '1'", "b: '2'").isoform("up --yes --no-delete").succeeds();
    project.edit("b: '2'", "b: '3'").converge();
    assert_eq!(ns.names("configmaps").len(), 2);

    project.edit("{name: named}", "{name: renamed}").remove("k8s/dropped.yaml");
    let expected = ["error violated delete app Secret/dropped", "error violated delete named"];
    let refused = || project.isoform("up --yes --json").fails();
    ns.assert_no_writes(|| assert_eq!(findings(&refused()), expected));
    // Putting the deletes off is no way round.
    project.isoform("up --yes --no-delete").succeeds();
    assert_eq!(findings(&refused()), expected);

    project.isoform("preview --destroy").fails().says("deleting Secret/kept violates");
    // With a broken stack file, or none, the policies of the last `up` count.
    project.edit("policies:", "polices:");
    ns.assert_no_writes(|| project.destroy().fails().says("(policies of the last up)"));
    project.remove("Isoform.yaml");
    ns.assert_no_writes(|| project.destroy().fails().says("`no-deletes`"));
    project.stack("name: shop");
    assert_destroy_removes(&ns, &project, "configmaps secrets");
}

#[test]
fn destroy_holds_the_live_objects_to_a_rule_that_reads_them() {
    let rule = "
        policies:
          keep: {for: '*/ConfigMap', require: \"${action != 'delete' || old.data.keep != 'always'}\"}";
    let (ns, project) =
        declared_with(rule, &[&config_map("own", "keep: never", ""), &manifests("k8s.yaml", "")]);
    project.write("k8s.yaml", &manifest("v1/ConfigMap", "name: member", "data: {keep: never}"));
    project.up().succeeds();
    for name in ["own", "member"] {
        ns.patch("configmaps", name, "kubectl-edit", json!({"data": {"keep": "always"}}));
    }
    let expected = ["error violated delete app ConfigMap/member", "error violated delete own"];
    for command in ["preview --destroy --json", "destroy --yes --json"] {
        ns.assert_no_writes(|| assert_eq!(findings(&project.isoform(command).fails()), expected));
    }
    ns.kubectl("delete configmap own");
    ns.patch("configmaps", "member", "kubectl-edit", json!({"data": {"keep": "never"}}));
    assert_destroy_removes(&ns, &project, "configmaps");
}

#[test]
fn string_data_is_no_way_round_a_rule_on_data() {
    let rule = "policies: {keys: {for: '*/Secret', require: \"${!has(self.data.AWS_KEY)}\"}}";
    let data = "stringData: {AWS_KEY: marker-52e9}";
    let (_ns, project) = declared_with(
        rule,
        &[
            &object("own", "v1/Secret", data, ""),
            &manifests("k8s.yaml", ""),
            &resource("shop", "helm:Release", "chart: ./chart"),
        ],
    );
    project.write("k8s.yaml", &manifest("v1/Secret", "name: member", data));
    project.template("all.yaml", &manifest("v1/Secret", "name: charted", data));
    let expected = [
        "error violated create app Secret/member",
        "error violated create own",
        "error violated create shop Secret/charted",
    ];
    for command in ["validate --json", "up --yes --json"] {
        let refused = project.isoform(command).fails().never_says("marker");
        assert_eq!(
            findings(&refused.never_says(BASE64_STANDARD.encode("marker").as_str())),
            expected
        );
    }
}

#[test]
fn a_name_that_only_looks_generated_is_no_old_generation() {
    let secret = resource("tls", "kubernetes:v1/Secret", "metadata: {name: tls-20240101}");
    let (ns, project) = declared_with(NO_DELETES, &[&secret]);
    project.up().succeeds();
    let refused = || findings(&project.isoform("up --yes --json").fails());
    project.edit("20240101", "20250101");
    assert_eq!(refused(), ["error violated delete tls"]);
    // The old object's own declaration counts, also once its delete has been put off.
    project.edit("metadata: {name: tls-20250101}", "stringData: {a: b}");
    project.isoform("up --yes --no-delete").succeeds();
    assert_eq!(refused(), ["error violated delete tls"]);
    assert!(ns.has("secrets", "tls-20240101"));
}

#[test]
fn a_renamed_job_that_still_runs_is_one_delete() {
    let (_ns, project) = declared_with(NO_DELETES, &[&manifests("job.yaml", "wait: false")]);
    // No controller of the cluster ever finishes it.
    let unattended = "spec: {managedBy: example.com/nobody, ";
    let job = |name| workload("batch/v1/Job", name, "db:1").replacen("spec: {", unattended, 1);
    project.write("job.yaml", &job("name: old"));
    project.up().succeeds();
    project.write("job.yaml", &job("name: new"));
    let refused = project.isoform("preview --json").fails();
    assert_eq!(findings(&refused.says("goes first")), ["error violated delete app Job/old"]);
}

#[test]
fn an_item_of_a_list_has_the_line_of_its_own_field() {
    let project = Project::new();
    let item = |name| {
        format!(
            "- apiVersion: v1\n  kind: ConfigMap\n  metadata: {{name: {name}}}\n  data: {{a: b}}\n"
        )
    };
    project.write("k8s.yaml", &format!("---\nkind: List\nitems:\n{}{}", item("a"), item("b")));
    let rule = "policies: {c: {for: '*/ConfigMap', require: \"${self.data.a == 'c'}\"}}";
    project.declare_with(rule, &[&manifests("k8s.yaml", "")]);
    let refused = project.isoform("validate --json").fails();
    assert_eq!(origins_of(&refused, "app"), ["k8s.yaml:11", "k8s.yaml:7"]);
}

#[test]
fn a_step_that_may_turn_out_less_is_judged_by_what_it_does() {
    let project = Project::new();
    let source = resource("source", "local:Command", "create: 'echo a', update: 'echo a'");
    let id = resource("id", "local:RandomId", "keepers: '${source.stdout}'");
    project.declare_with(NO_DELETES, &[&source, &id]).up().succeeds();
    let output = project.edit("update: 'echo a'", "update: 'echo  a'").isoform("up --yes --json");
    assert_eq!(findings(&output.succeeds()), ["warning pending delete id"]);
    let output = project.edit("echo  a", "echo b").isoform("up --yes --json").fails();
    assert_eq!(findings(&output), ["error violated delete id", "warning pending delete id"]);
}

#[test]
fn validate_leaves_to_a_preview_what_only_that_can_know() {
    let policies = "
        policies:
          placed: {require: \"${self.kind == 'ConfigMap' && self.metadata.namespace != 'default'}\"}
          frozen: {require: \"${action == 'same'}\", severity: warning}";
    let (_ns, project) = declared_with(policies, &[&config_map("a", "a: '1'", "")]);
    assert_eq!(
        findings(&project.isoform("validate --json").succeeds()),
        ["warning pending create a"]
    );
    assert_eq!(
        findings(&project.isoform("up --yes --json").succeeds()),
        ["warning violated create a"]
    );
    assert_eq!(findings(&project.isoform("preview --json").succeeds()), [""; 0]);
}

#[test]
fn the_example_pack_passes_its_tests_and_a_wrong_case_fails() {
    let project = Project::new();
    project.copy_from("examples/policies");
    project.isoform("policy test").succeeds().says("15 passed, 0 failed.").never_says("warning");
    project.edit_file("pods_test.yaml", "image: busybox", "image: 'busybox:1'");
    project.edit_file("pods_test.yaml", "- spec.template.spec.hostNetwork", "- spec.hostNetwork");
    project.isoform("policy test pods.yaml").fails().says_each([
        "9 passed, 2 failed.",
        "expects `fail`, but the object passes",
        "expects other fields",
    ]);
}
