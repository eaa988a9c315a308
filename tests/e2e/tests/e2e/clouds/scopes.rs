//! DigitalOcean tokens that lack some scopes.

use isoform_test_clouds::has_contracts;

use super::*;

const DROPLETS: &str = "
    web:
      type: digitalocean:Droplet
      forEach: [a, b]
      properties: {name: '${each.key}', region: nyc1, size: s-1vcpu-1gb, image: 102}
";

#[test]
fn objects_that_vanish_are_not_made_again_unless_the_team_is_known() {
    if !has_contracts() {
        return;
    }
    let without_account: fn(&str) -> bool = |scope| scope != "account:read";
    let without_either: fn(&str) -> bool =
        |scope| !["account:read", "project:read"].contains(&scope);
    for (scopes, complaint) in
        [(without_account, "the token is for another-team"), (without_either, "`account:read`")]
    {
        let (cloud, mut project) = on_digitalocean(DROPLETS);
        let other = DigitalOcean::start("");
        let default = other.objects("/v2/projects")[0]["id"].as_str().unwrap().to_owned();
        other.edit(&format!("/v2/projects/{default}"), json!({"owner_uuid": "another-team"}));
        cloud.limit_scopes(scopes);
        other.limit_scopes(scopes);
        project.up().succeeds();

        project.env("DIGITALOCEAN_API_URL", other.url());
        project.up().fails().says(complaint);
        project.isoform("destroy --yes --no-refresh").fails().says(complaint);
        assert!(other.objects("/v2/droplets").is_empty());

        // The droplet that is still there vouches for the team.
        project.env("DIGITALOCEAN_API_URL", cloud.url());
        cloud.remove(&format!("/v2/droplets/{}", cloud.objects("/v2/droplets")[0]["id"]));
        project.up().succeeds();
        assert_eq!(cloud.objects("/v2/droplets").len(), 2);
    }
}

#[test]
fn a_token_that_only_reads_can_preview_and_is_told_what_it_lacks() {
    if !has_contracts() {
        return;
    }
    let (cloud, project) = up_on_digitalocean(&it("digitalocean:KubernetesCluster", CLUSTER));
    cloud.limit_scopes(|scope| scope.ends_with(":read"));
    project.assert_no_changes();
    project.edit("count: 1", "count: 2").up().fails().says("`kubernetes:update`");
    cloud.limit_scopes(|_| true);
    project.up().succeeds();
    cloud.limit_scopes(|scope| scope.ends_with(":read"));

    project.add_resource(&resource("settings", "kubernetes:v1/ConfigMap", "data: {a: one}"));
    project.append("clusters: {main: {kubeconfig: '${it.kubeconfig}'}}");
    project.preview().succeeds().says("`kubernetes:access_cluster`").says("settings");
    let lookup = "{type: 'digitalocean:KubernetesCluster', properties: {name: main}}";
    project.append(&format!("lookups: {{found: {lookup}}}"));
    project.edit("it.kubeconfig", "found.kubeconfig").preview().succeeds().says("settings");
}
