//! Applying A and then B must leave what `kubectl create` makes of B, and an empty preview.
//!
//! A round deploys one random pair of each kind in one stack. `ISOFORM_TEST_ROUNDS` sets how many
//! rounds each test plays, and `ISOFORM_TEST_SEED` the seed of the first.

mod draw;
mod kinds;
mod live;
mod pods;

use serde_json::Map;

use super::*;

/// Who deploys A.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Maker {
    Isoform,
    Kubectl,
    KubectlServerSide,
    Helm,
}

/// How the stack declares the objects.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    Resources,
    Manifests,
    Release,
}

cases! {
    resources => play(Maker::Isoform, Form::Resources, true),
    manifests => play(Maker::Isoform, Form::Manifests, true),
    a_release => play(Maker::Isoform, Form::Release, true),
    imported_from_kubectl_and_then_changed => play(Maker::Kubectl, Form::Manifests, true),
    imported_from_kubectl_with_the_change => play(Maker::Kubectl, Form::Resources, false),
    imported_from_a_server_side_apply_with_the_change =>
        play(Maker::KubectlServerSide, Form::Manifests, false),
    imported_from_helm_and_then_changed => play(Maker::Helm, Form::Release, true),
    imported_from_helm_with_the_change => play(Maker::Helm, Form::Release, false),
}

/// Without `declares_a`, the first stack that Isoform sees has B already.
fn play(maker: Maker, form: Form, declares_a: bool) {
    for seed in seeds(setting("ISOFORM_TEST_ROUNDS", 1)) {
        let ns = Namespace::new("pairs");
        let mut round = Round::new(&ns, maker, form);
        // An import never replaces.
        round.draw(seed, &format!("{maker:?} {form:?} {declares_a}"), declares_a);
        if round.make().is_none() {
            return;
        }
        if declares_a {
            round.deploy(A);
        }
        round.deploy(B);
        let findings: Vec<_> = round.pairs.iter().filter_map(|pair| round.finding(pair)).collect();
        assert!(findings.is_empty(), "ISOFORM_TEST_SEED={seed}\n{}", findings.join("\n"));
    }
}

const A: usize = 0;
const B: usize = 1;

struct Pair {
    objects: [Value; 2],
    /// Where the live object is.
    path: String,
    /// What the server makes of B alone.
    expected: Value,
}

struct Round<'a> {
    ns: &'a Namespace<'a>,
    project: Project,
    maker: Maker,
    form: Form,
    /// The API group of its custom resources.
    group: String,
    pairs: Vec<Pair>,
}

impl<'a> Round<'a> {
    fn new(ns: &'a Namespace<'a>, maker: Maker, form: Form) -> Self {
        let (api, group) = (ns.cluster().api(), format!("{}.test", ns.name()));
        let gadgets = definition(&group, "Gadget", json!({"spec": kinds::gadget_schema()}));
        api.create(DEFINITIONS, &gadgets).unwrap();
        eventually("the kind", || api.get(&format!("/apis/{group}/v1")).unwrap().is_some());
        Self { ns, project: ns.project(), maker, form, group, pairs: Vec::new() }
    }

    fn draw(&mut self, seed: u64, test: &str, may_replace: bool) {
        let namespace = self.ns.name();
        let namespaced = kinds::namespaced().into_iter().map(|kind| (kind, true));
        let all = namespaced.chain(kinds::cluster_wide().into_iter().map(|kind| (kind, false)));
        for (index, ((kind, plural, mut template), namespaced)) in all.enumerate() {
            let kind = kind.replace("$group", &self.group);
            let (api_version, kind) = kind.rsplit_once('/').unwrap();
            let name = match kind {
                "CustomResourceDefinition" => format!("widgets.{}", self.group),
                _ if namespaced => format!("{}-{index}", kind.to_lowercase()),
                _ => namespace.to_owned(),
            };
            (template["apiVersion"], template["kind"]) = (json!(api_version), json!(kind));
            template["metadata"] = kinds::metadata();
            template["metadata"]["name"] = json!(name);
            if kind == "Job" {
                // One without labels gets its pods' labels, but none is without an owner's mark.
                template["metadata"] =
                    json!({"name": name, "labels": {"app": name, "team?": "red"}});
            }
            let template =
                template.to_string().replace("$name", &name).replace("$group", &self.group);
            let template = serde_json::from_str(&template).unwrap();
            let mut objects = draw::pair(&template, seed, &format!("{test} {index}"), may_replace);
            if kind == "Gadget" && self.maker != Maker::Isoform {
                // Not all of these tools accept every null, or record that they sent an empty list.
                drop_unset(&mut objects[A]);
            }

            let root = if api_version == "v1" { "api" } else { "apis" };
            let scope = if namespaced { format!("/namespaces/{namespace}") } else { String::new() };
            let collection = format!("/{root}/{api_version}{scope}/{plural}");
            let dry_run = format!("{collection}?dryRun=All&fieldValidation=Strict");
            let expected = self.ns.cluster().api().create(&dry_run, &objects[B]).unwrap();
            self.pairs.push(Pair { objects, path: format!("{collection}/{name}"), expected });
        }
    }

    /// Has another tool deploy A, if it is to. None if the test is skipped for want of it.
    fn make(&self) -> Option<()> {
        let objects = self.write_objects(A);
        match self.maker {
            Maker::Isoform => {}
            Maker::Kubectl => self.ns.apply(&objects),
            Maker::KubectlServerSide => {
                self.ns.send("apply --validate=false --server-side", &objects)
            }
            Maker::Helm => {
                let install = ["install", "app", "./chart", "--disable-openapi-validation"];
                self.project.program(tools::HELM.require()?, &install).run().succeeds();
            }
        }
        Some(())
    }

    /// Writes one side of each pair as the only template of a chart, and returns its text.
    fn write_objects(&self, side: usize) -> String {
        let documents = self.pairs.iter().map(|pair| format!("# YAML\n{}\n", pair.objects[side]));
        let stream = documents.collect::<Vec<_>>().join("---\n");
        self.project.template("all.yaml", &stream);
        stream
    }

    fn deploy(&self, side: usize) {
        self.write_objects(side);
        let resource = |kind: &str, properties: Value, id: &Value| {
            let mut options = json!({"wait": false});
            if self.maker != Maker::Isoform {
                options["import"] = id.clone();
            }
            json!({"type": kind, "properties": properties, "options": options})
        };
        let single = |(index, pair): (usize, &Pair)| {
            let object = &pair.objects[side];
            let [version, kind] = ["apiVersion", "kind"].map(|key| object[key].as_str().unwrap());
            let (kind, name) = (format!("kubernetes:{version}/{kind}"), format!("{kind}{index}"));
            (name, resource(&kind, object.clone(), &object["metadata"]["name"]))
        };
        let set = |kind, properties| json!({"app": resource(kind, properties, &json!("app"))});
        let resources = match self.form {
            Form::Resources => {
                self.pairs.iter().enumerate().map(single).collect::<Map<_, _>>().into()
            }
            Form::Manifests => set("kubernetes:Manifests", json!({"files": ["chart/templates"]})),
            Form::Release => set("helm:Release", json!({"chart": "./chart"})),
        };
        self.project.stack(&format!("{:#}", json!({"name": "pairs", "resources": resources})));
        self.project.up().succeeds();
        self.project.assert_no_changes().never_says("undeclared fields");
    }

    fn finding(&self, Pair { objects: [a, b], path, expected }: &Pair) -> Option<String> {
        let found = self.ns.cluster().api().get(path).unwrap().unwrap_or_default();
        let lines = live::differences(&found, expected).join("\n  ");
        (!lines.is_empty()).then(|| format!("{path}\n  {lines}\n  A: {a}\n  B: {b}"))
    }
}

impl Drop for Round<'_> {
    /// Deletes what does not go with the namespace.
    fn drop(&mut self) {
        let paths = self.pairs.iter().map(|pair| pair.path.clone());
        let definition = format!("{DEFINITIONS}/gadgets.{}", self.group);
        for path in paths.filter(|path| !path.contains("/namespaces/")).chain([definition]) {
            let _ = self.ns.cluster().api().delete(&path);
        }
    }
}

fn drop_unset(json: &mut Value) {
    if let Value::Object(map) = json {
        map.retain(|_, value| !value.is_null() && *value != json!([]));
        map.values_mut().for_each(drop_unset);
    }
}
