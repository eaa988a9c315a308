//! Reading the outputs of Terraform and OpenTofu.

use isoform_e2e::cluster::minio::{BUCKET, Minio};

use super::*;

const NETWORK: &str = r#"
    resource "terraform_data" "db" { input = "planted-attribute" }
    output "vpc_id" { value = "vpc-${terraform.workspace}" }
    output "mixed" { value = { ports = [80, 0.1, 9007199254740993], gap = null, zones = toset(["é"]) } }
    output "password" {
      value     = "planted-password"
      sensitive = true
    }
    "#;

/// With every check off that would ask a server other than the tests' own.
const BACKEND: &str = r#"
    terraform {
      backend "s3" {
        bucket                      = "BUCKET"
        key                         = "KEY"
        region                      = "us-east-1"
        use_path_style              = true
        skip_credentials_validation = true
        skip_metadata_api_check     = true
        skip_requesting_account_id  = true
      }
    }
    "#;

const ENCRYPTION: &str = r#"
    terraform {
      encryption {
        key_provider "pbkdf2" "own" { passphrase = "made up for this test" }
        method "aes_gcm" "own" { keys = key_provider.pbkdf2.own }
        state { method = method.aes_gcm.own }
      }
    }
    "#;

/// A stack whose output `all` is what the lookup finds, and whose output `vpc` is one part of that.
fn looking_up<'a>(project: &'a Project, properties: &str) -> &'a Project {
    project.stack(&format!(
        "
        name: shop
        lookups:
          network:
            type: terraform:State
            properties: {{{properties}}}
        outputs:
          all: ${{network.outputs}}
          vpc: ${{network.outputs.vpc_id}}
        "
    ))
}

#[test]
fn what_opentofu_writes_is_read_from_a_file_and_from_s3() {
    let (Some(program), Some(_)) = (tools::TOFU.require(), tools::MINIO.require()) else { return };
    let proxy = Minio::shared().unwrap().proxy().unwrap();
    let mut project = Project::with(proxy.env());
    project.env("AWS_EC2_METADATA_DISABLED", "true").env("CHECKPOINT_DISABLE", "1");
    let network = project.dir().join("../network");
    let tofu = |args: &str| project.program(&program, args).dir(&network).run().succeeds().stdout;
    let refusal = |properties: &str| {
        looking_up(&project, properties).isoform("preview --trace").fails().never_says("planted")
    };

    project.write("../network/main.tf", NETWORK);
    tofu("plan -out saved.tfstate");
    tofu("apply saved.tfstate");
    looking_up(&project, "path: ../network/terraform.tfstate");
    project.isoform("up --yes --trace").succeeds().never_says("planted");
    project.assert_no_changes();
    let mixed = json!({"ports": [80, 0.1, 9_007_199_254_740_993_u64], "gap": null, "zones": ["é"]});
    let mut all = json!({"vpc_id": "vpc-default", "mixed": mixed, "password": "planted-password"});
    assert_eq!(project.isoform("output all --show-secrets").succeeds().json(), all);
    all["password"] = "[secret]".into();
    assert_eq!(project.isoform("output all").succeeds().json(), all);
    project.isoform("state export").succeeds().never_says("planted");
    assert!(project.files_with("planted").iter().all(|file| file.iter().any(|it| it == "network")));
    project.edit("vpc_id", "vpcid").preview().does_not_succeed().says("did you mean `vpc_id`?");

    refusal("path: ../network/saved.tfstate").says("a saved plan");
    for (args, phrase) in [
        ("output -json", "what `terraform output -json` prints"),
        ("show -json", "what `terraform show -json` prints"),
        ("show -json saved.tfstate", "it is a plan"),
    ] {
        project.write_bytes("other.json", tofu(args));
        refusal("path: other.json").says(phrase);
    }

    let key = format!("{}/a b+c.tfstate", unique("network"));
    project.write("../network/backend.tf", &BACKEND.replace("BUCKET", BUCKET).replace("KEY", &key));
    tofu("init -force-copy");
    refusal("path: ../network/terraform.tfstate").says("it is empty");
    refusal("path: ../network/.terraform/terraform.tfstate").says("only the backend's settings");
    tofu("workspace new staging");
    tofu("apply -auto-approve");
    let object = format!("bucket: {BUCKET}, key: '{key}'");
    for workspace in ["default", "staging"] {
        looking_up(&project, &format!("{object}, workspace: {workspace}"));
        project.isoform("up --yes --trace").succeeds().never_says("planted");
        assert_eq!(project.output("vpc"), format!("vpc-{workspace}"));
    }
    refusal(&format!("{object}, workspace: prod")).says("workspace `prod` has no state");
    refusal(&format!("bucket: {BUCKET}, key: nope")).says(&format!("no s3://{BUCKET}/nope"));
    refusal("bucket: nope, key: nope").says("there is no bucket `nope`");
    refusal(&format!("{object}, access_key: someone, secret_key: planted-key"))
        .says("403 InvalidAccessKeyId");

    project.write("../network/encryption.tf", ENCRYPTION);
    tofu("workspace new encrypted");
    refusal(&format!("{object}, workspace: encrypted")).says("OpenTofu has encrypted it");
}

#[test]
fn a_missing_file_is_an_error_unless_the_lookup_is_optional() {
    let project = Project::new();
    project.stack(
        "
        name: shop
        lookups:
          network: {type: 'terraform:State', properties: {path: '${stack.name}.tfstate'}, optional: false}
        outputs: {vpc: \"${network == null ? 'none' : network.outputs.vpc_id}\"}
        ",
    );
    project.up().fails().says("there is no state file `dev.tfstate`");
    project.edit("optional: false", "optional: true").up().succeeds();
    assert_eq!(project.output("vpc"), "none");
    project.write_bytes("dev.tfstate", "{");
    project.up().fails().says("cut short");

    let state = "\u{feff}{\"version\": 4,\r\n\"outputs\": {\"vpc_id\": {\"value\": \"é\"}}}\r\n";
    let utf16: Vec<_> = state.encode_utf16().flat_map(u16::to_le_bytes).collect();
    project.write_bytes("dev.tfstate", utf16);
    project.up().succeeds();
    assert_eq!(project.output("vpc"), "é");
}

#[test]
fn a_wrong_region_is_named_and_nothing_is_sent_without_credentials() {
    let moved = || Answer::Reply(301, vec!["x-amz-bucket-region: eu-west-1".into()], Vec::new());
    let mut project = Project::with([("AWS_REGION", "us-west-2".into())]);
    let (decoy, host) = Decoy::start();
    looking_up(&project, &format!("bucket: acme, key: network, endpoint: 'http://{host}'"));
    project.preview().fails().says("there are no credentials");
    decoy.assert_untouched();

    project.env("AWS_ACCESS_KEY_ID", "someone").env("AWS_SECRET_ACCESS_KEY", "made-up");
    project.edit(&host, &serve(move |_| moved()));
    project.preview().fails().says("the bucket `acme` is in `eu-west-1`, not in `us-west-2`");
}
