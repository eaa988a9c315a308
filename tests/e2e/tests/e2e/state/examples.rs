//! The scripts that the example pipelines run.

use super::*;

#[test]
fn each_branch_gets_a_stack_which_goes_when_the_branch_does() {
    let Some(_) = isoform_e2e::program("git") else { return };
    let Some(mut site) = Site::with_s3(Backend::S3) else { return };
    let path = std::env::var("PATH").unwrap();
    site.project.env("PATH", format!("{}:{path}", binary().parent().unwrap().display()));
    let project = site.project.copy_from("examples/ci");
    let shell = |script: &str| project.program("sh", &["-ec", script]).run();
    shell(
        "git init -q -b main . && git remote add origin .
         git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m start
         git branch feature/login && git branch feature/search
         for branch in main feature/login feature/search; do ./deploy.sh $branch; done
         isoform stack init production",
    )
    .succeeds();
    assert_eq!(site.ns.names("configmaps").len(), 3);

    // Not being able to list the branches must not read as having none.
    shell("git remote set-url origin ./absent && ./prune.sh").exits(128);
    shell("git remote set-url origin . && git branch -D feature/login && ./prune.sh").succeeds();
    let stacks = project.isoform("stack ls").succeeds().stdout;
    assert_eq!(stacks, "branch/feature/search\nbranch/main\nproduction\n");
    assert_eq!(site.ns.names("configmaps").len(), 2);
}

#[test]
fn the_jobs_account_can_deploy_and_keep_its_state() {
    let mut site = Site::new(Backend::Kubernetes);
    let account = site.ns.cluster().service_account(site.ns.name(), "isoform").unwrap();
    site.project.copy_from("examples/ci");
    let job = site.project.read("job.yaml");
    site.ns.apply(&job.replace("  backoffLimit", "  suspend: true\n  backoffLimit"));
    site.project.use_kubeconfig(&account.kubeconfig(site.ns.name()));
    eventually("the role", || site.project.preview().status.success());
    site.project.up().succeeds();
    site.project.destroy().succeeds();
}
