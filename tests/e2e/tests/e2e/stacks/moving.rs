//! A team replaces its cluster, with no downtime and a way back. The stack file is the one in
//! `docs/guides/move-clusters.md`.

use super::*;

struct Team {
    project: Project,
    cloudflare: Cloudflare,
    zone: String,
}

impl Team {
    /// With everything running on `blue`.
    fn new(blue: &Namespace, green: &Namespace) -> Self {
        let cloudflare = Cloudflare::start();
        let (project, zone) = (Project::with(cloudflare.env()), cloudflare.add_zone("example.com"));
        let page = fs::read_to_string(checkout().join("docs/guides/move-clusters.md")).unwrap();
        project.stack(page.split("```yaml").nth(1).unwrap().split("```").next().unwrap());
        project.template("map.yaml", &manifest("v1/ConfigMap", "name: {{ .Release.Name }} ", ""));
        for (name, ns) in [("blue", blue), ("green", green)] {
            project.write_bytes(format!("{name}.kubeconfig"), fs::read(ns.kubeconfig()).unwrap());
        }
        let team = Self { project, cloudflare, zone };
        team.point_at("blue").up().succeeds();
        team
    }

    fn point_at(&self, cluster: &str) -> &Project {
        self.project.isoform(&["config", "set", "cluster", cluster]).succeeds();
        &self.project
    }

    /// The tunnels that are not deleted.
    fn tunnels(&self) -> Vec<Value> {
        self.cloudflare.objects(&format!("/accounts/{}/cfd_tunnel", Cloudflare::ACCOUNT))
    }

    /// The name of the tunnel that the one DNS record leads into.
    fn serving(&self) -> String {
        let records = self.cloudflare.objects(&format!("/zones/{}/dns_records", self.zone));
        assert_eq!(records.len(), 1);
        let id = records[0]["content"].as_str().unwrap().trim_end_matches(".cfargotunnel.com");
        let tunnel = self.tunnels().into_iter().find(|tunnel| tunnel["id"] == id).unwrap();
        tunnel["name"].as_str().unwrap().to_owned()
    }
}

/// The uid and generation of every object that the stack has on a cluster.
fn objects(ns: &Namespace) -> Vec<(Value, Value)> {
    let all =
        ["deployments", "services", "configmaps", "secrets"].map(|kind| ns.list(kind)).concat();
    let metadata = all.iter().map(|object| &object["metadata"]);
    metadata.map(|own| (own["uid"].clone(), own["generation"].clone())).collect()
}

#[test]
fn there_and_back_and_there_again() {
    let (name, other) = (unique("move"), Cluster::start(Parts::All).unwrap());
    let blue = Namespace::named(Cluster::shared().unwrap(), &name);
    let green = Namespace::named(&other, &name);
    let team = Team::new(&blue, &green);
    let on_blue = objects(&blue);
    // Two Deployments, a Service, the token, and the release's ConfigMap and record.
    assert_eq!(on_blue.len(), 6);

    // 1. A plain `up` stops.
    let project = team.point_at("green");
    green.assert_no_writes(|| {
        project.up().fails().says(blue.cluster().server()).says(other.server()).says("--move")
    });

    // 2. Green comes up beside blue.
    blue.assert_no_writes(|| project.isoform("up --yes --only-create").succeeds());
    let (on_green, tunnels) = (objects(&green), team.tunnels());
    assert_eq!((on_green.len(), tunnels.len(), &*team.serving()), (6, 2, "shop-blue"));
    assert_ne!(blue.get("secrets", "tunnel")["data"], green.get("secrets", "tunnel")["data"]);

    // 3 and 4. Traffic follows the name, and nothing is made anew on either side.
    for cluster in ["blue", "green", "blue", "green"] {
        team.point_at(cluster).isoform("up --yes --move --no-delete").succeeds();
        assert_eq!(team.serving(), format!("shop-{cluster}"));
        assert_eq!((&objects(&blue), &objects(&green)), (&on_blue, &on_green));
        assert_eq!(team.tunnels(), tunnels);
    }

    // The state knows the way to blue, even with its kubeconfig gone.
    project.remove("blue.kubeconfig");
    green.assert_no_writes(|| project.up().succeeds().says("Former cluster"));
    assert_eq!((objects(&blue), objects(&green)), (vec![], on_green));
    assert_eq!((team.tunnels().len(), &*team.serving()), (1, "shop-green"));
    project.assert_no_changes();
    assert_eq!(team.cloudflare.take_breaches(), [] as [String; 0]);
}

#[test]
fn a_cluster_that_no_longer_exists_is_forgotten_by_its_id() {
    let (name, old) = (unique("dead"), Cluster::start(Parts::All).unwrap());
    let blue = Namespace::named(&old, &name);
    let green = Namespace::named(Cluster::shared().unwrap(), &name);
    let team = Team::new(&blue, &green);
    let project = team.point_at("green");
    project.isoform("up --yes --move --no-delete").succeeds();

    let plan = project.isoform("preview --json").succeeds().events().pop().unwrap();
    let former = plan["clusters"].as_array().unwrap().iter().find(|one| one["name"].is_null());
    let id = former.unwrap()["id"].as_str().unwrap();
    drop(blue);
    drop(old);

    // 5.
    project.up().fails().says(&format!("state rm --cluster {id}"));
    project.isoform(&["state", "rm", "--cluster", id, "--yes"]).succeeds();
    green.assert_no_writes(|| project.up().succeeds());
    assert_eq!((team.tunnels().len(), &*team.serving()), (1, "shop-green"));
    project.assert_no_changes();
}

#[test]
fn a_new_token_for_the_same_cluster_replaces_nothing() {
    let ns = Namespace::new("token");
    let team = Team::new(&ns, &ns);
    let successor = ns.cluster().user("successor").unwrap().kubeconfig(ns.name());
    team.project.write("blue.kubeconfig", &successor.to_string());
    team.project.assert_no_changes();
}

#[test]
fn a_components_cluster_reaches_its_children() {
    let (one, two) = (Namespace::new("one"), Namespace::on(Cluster::second().unwrap(), "two"));
    let project = Project::new();
    write_part(&project, &config_map("data", "", ""));
    let (first, second) = (one.kubeconfig(), two.kubeconfig());
    let clusters = format!("clusters: {{one: {{path: {first:?}}}, two: {{path: {second:?}}}}}");
    project.declare_with(&clusters, &["part: {type: ./part.yaml, options: {cluster: two}}"]);
    project.up().succeeds();
    assert_eq!((one.names("configmaps").len(), two.names("configmaps").len()), (0, 1));
}
