//! The jobs of the example pipelines, run with the variables that their branch would get.

use std::collections::BTreeMap;

use super::*;

cases! {
    gitlab => merge_requests_preview_and_only_the_protected_branch_deploys("gitlab-ci.yml"),
    github => merge_requests_preview_and_only_the_protected_branch_deploys("github-actions.yml"),
}

struct Pipeline<'a> {
    project: &'a Project,
    /// By name.
    jobs: Value,
    /// What the CI system has stored, by name.
    variables: BTreeMap<String, String>,
}

impl Pipeline<'_> {
    #[track_caller]
    fn run(&self, job: &str, is_protected: bool) -> Output {
        let job = &self.jobs[job];
        let steps = job["steps"].as_array().into_iter().flatten().filter_map(|it| it.get("run"));
        let lines = job["script"].as_array().into_iter().flatten().chain(steps).map(text);
        let mut shell = self.project.program("sh", &["-ec", &Vec::from_iter(lines).join("\n")]);
        for (name, value) in job.get("variables").unwrap_or(&job["env"]).as_object().unwrap() {
            let Some(stored) = text(value).strip_prefix('$') else {
                shell = shell.env(name, text(value));
                continue;
            };
            let stored = stored.trim_start_matches("{{ secrets.").trim_end_matches(" }}");
            let is_given = is_protected || !stored.starts_with("PRODUCTION_");
            let mut value = if is_given { self.variables[stored].clone() } else { String::new() };
            // GitLab's variables of the type File.
            if name == "KUBECONFIG" {
                let file = self.project.write_bytes(self.project.home().join("file"), value);
                value = file.display().to_string();
            }
            shell = shell.env(name, value);
        }
        shell.run()
    }
}

fn merge_requests_preview_and_only_the_protected_branch_deploys(file: &str) {
    let Some((key, _)) = AgeKey::new().zip(program("git")) else { return };
    let Some(site) = Site::with_s3(Backend::S3) else { return };
    let (ns, backend) = (&site.ns, site.address(Backend::S3));
    let reader = ns.cluster().service_account(ns.name(), "reader").unwrap();
    ns.kubectl(&format!("create rolebinding reader --clusterrole=view --user={}", reader.name));
    until_kubectl_can(ns, &format!("auth can-i list configmaps --as {}", reader.name));

    let mut variables = BTreeMap::from([
        ("READER_KUBECONFIG".into(), reader.kubeconfig(ns.name()).to_string()),
        ("BRANCH_KUBECONFIG".into(), ns.kubeconfig_json().to_string()),
        ("BRANCH_PASSPHRASE".into(), PASSPHRASE.into()),
        ("PRODUCTION_KUBECONFIG".into(), ns.kubeconfig_json().to_string()),
        ("PRODUCTION_AGE_KEY".into(), key.private.lines().last().unwrap().into()),
    ]);
    let (mut project, home) = (Project::new(), |name| site.project.home().join(name));
    for (name, value) in site.s3().env() {
        if name.contains("ACCESS_KEY") {
            let roles = ["READER", "BRANCH", "PRODUCTION"];
            variables.extend(roles.map(|role| (format!("{role}_{name}"), value.clone())));
        } else {
            project.env(name, value);
        }
    }
    let path =
        format!("{}:{}", binary().parent().unwrap().display(), std::env::var("PATH").unwrap());
    project.env("PATH", path).env("CI", "true").env("KUBECONFIG", home("kubeconfig"));
    let (summary, workspace) = (project.dir().join("preview.md"), project.dir());
    project.env("GITHUB_STEP_SUMMARY", summary).env("GITHUB_WORKSPACE", workspace);
    project.env("GITHUB_REF_NAME", "topic").env("CI_COMMIT_BRANCH", "topic");
    let text = project.copy_from("examples/ci").read(file).replace("s3://example-state", &backend);
    let document: Value = serde_saphyr::from_str(&text).unwrap();
    let jobs = document.get("jobs").unwrap_or(&document).clone();
    let pipeline = Pipeline { project: &project, jobs, variables };

    // As docs/guides/deploy-from-ci.md sets it up, with no private key.
    let admin = |script: &str| {
        let shell = project.program("sh", &["-ec", script]).envs(site.s3().env());
        shell.env("ISOFORM_BACKEND", format!("{backend}/production")).run().succeeds()
    };
    admin(&format!("isoform stack init production; isoform key add ci {}", key.public));
    admin("printf %s planted-live | isoform config set paymentKey");
    pipeline.run("plan", true).succeeds();
    pipeline.run("production", true).succeeds();
    pipeline.run("drift", false).succeeds();

    project.edit("{STACK: ", "{MODE: fast, STACK: ");
    admin("printf %s planted-next | isoform config set paymentKey");
    let writes = site.s3().writes();
    pipeline.run("preview", false).succeeds();
    assert_eq!(site.s3().writes(), writes);
    let comment = project.read("preview.md");
    for expected in ["MODE", "payments", "secrets that changed in the config", "paymentKey"] {
        assert!(comment.contains(expected), "{comment}");
    }
    pipeline.run("drift", false).exits(3);
    ns.assert_no_writes(|| pipeline.run("production", false).does_not_succeed());

    pipeline.run("plan", true).succeeds();
    pipeline.run("production", true).succeeds();
    let secret = ns.get("secrets", "payments-production");
    assert_eq!(secret["data"]["KEY"], BASE64_STANDARD.encode("planted-next"));
    pipeline.run("drift", false).succeeds();
    pipeline.run("branch", false).succeeds();
    assert_eq!(ns.names("configmaps").len(), 2);
    project.assert_not_stored("planted");
}
