//! Rendering a revision.

use isoform_chart::{Capabilities, Chance, Chart, Earlier, Memo, Rendered, Values};
use isoform_kube::{Meta, Object, Scopes, provider, text};
use isoform_sdk::host::report;
use isoform_sdk::{Call, Error, Json, Problem, REDACTED, Result, Value, path};

use crate::cluster::{self, Lookups, Queries};
use crate::digest::Digest;
use crate::hooks::hook;
use crate::release::Release;
use crate::secrets::{self, Secrets};
use crate::{inputs, objects, record, source};

/// What Helm 3.19 assumes without a cluster.
const KUBE_VERSION: &str = "1.34.0";
/// What templates get for a value that is unknown, and for a namespace, in each of two renders.
const STAND_INS: [StandIns; 2] = [
    StandIns { value: "unknown-until-apply", namespace: "default" },
    StandIns { value: "not-known-yet", namespace: "not-known-yet" },
];
/// Moves every field of a date.
const LATER: i64 = 400 * 86_400 + 3_661;

struct StandIns {
    value: &'static str,
    namespace: &'static str,
}

/// What a render is made from.
pub struct Request<'a> {
    pub release: &'a Release,
    pub chart: &'a Chart,
    pub inputs: &'a Value,
    pub revision: u32,
    pub is_upgrade: bool,
    pub memo: Memo,
    /// Reads the revisions whose generated values are to be kept.
    pub earlier: &'a dyn Fn(&Rendered) -> Result<Earlier>,
    /// Takes what the chart asks of the cluster, even if the render then fails.
    pub queries: Option<&'a Queries>,
}

/// A revision that has not been written.
pub struct Draft {
    /// Its release record.
    pub record: Json,
    pub objects: Vec<Object>,
    /// Those of the hooks that a revision or an uninstall runs.
    pub hooks: Vec<Object>,
    /// Those of `crds/`.
    pub definitions: Vec<Object>,
    pub outputs: Value,
    pub memo: Memo,
    pub warnings: Vec<String>,
}

/// What `helm template` prints.
pub fn template(call: &Call, inputs: &Value) -> Result<Value> {
    let (chart, _) = source::load(inputs, &[], true)?;
    let release = &Release::declared(call, inputs);
    let request = Request::first(release, &chart, inputs);
    let (capabilities, values) = (request.offline_capabilities()?, inputs::values(inputs)?);
    let (namespace, mut chance) = (STAND_INS[0].namespace, request.chance(0));
    let mut rendered = request.render(&values, namespace, &capabilities, &mut chance, None)?;
    rendered.warnings.iter().for_each(|warning| report::warn(warning));
    let text = rendered.template_output();
    secrets::mask(&mut rendered);
    Ok(provider::rendered(text, rendered.template_output()))
}

fn explain(error: isoform_chart::Error) -> Error {
    let path = if matches!(error, isoform_chart::Error::Values(_)) { "values" } else { "chart" };
    Problem::new(error.to_string()).at(path).into()
}

impl<'a> Request<'a> {
    /// For an install, with nothing before it.
    pub fn first(release: &'a Release, chart: &'a Chart, inputs: &'a Value) -> Self {
        let (revision, is_upgrade, queries) = (1, false, None);
        let (memo, earlier) = (Memo::default(), &|_: &_| Ok(Earlier::default()));
        Self { release, chart, inputs, revision, is_upgrade, memo, earlier, queries }
    }

    pub fn draft(&self) -> Result<Draft> {
        let (release, options) = (self.release, &self.release.options);
        let [StandIns { value, namespace }, others] = STAND_INS;
        let values = self.values(value)?;
        let definitions = match text(self.inputs.get("/crds")) {
            "skip" => Vec::new(),
            _ => objects::definitions(release, &self.chart.crds(&values).map_err(explain)?)?,
        };
        let capabilities = match options.offline {
            true => self.offline_capabilities()?,
            false => cluster::capabilities(&definitions)?,
        };
        let (mut secrets, mut chance) = (Secrets::of(self.inputs), self.chance(0));
        let mut rendered =
            self.render(&values, namespace, &capabilities, &mut chance, Some(&mut secrets))?;
        secrets.add_generated(chance.memo());
        let record =
            record::new(&self.revision_of(&release.namespace), self.chart, &values, &rendered);
        let mut outputs = record::outputs(&record);
        if rendered.notes_are_secret {
            outputs.conceal("/notes");
        }
        let (mut objects, members) = self.objects(&mut rendered, &definitions)?;
        objects.iter_mut().for_each(|object| secrets.conceal(&mut object.manifest));
        objects.iter().for_each(|object| secrets.add_data(object.json()));
        secrets.conceal_notes(&mut outputs);

        // A second render, with other stand-ins for what is unknown, shows what depends on them.
        // Without the stack's key all that was generated seems new, but the apply will keep it.
        let guessed = options.provisional && options.salt != REDACTED && !chance.fresh().is_empty();
        let is_unplaced = release.namespace.is_empty();
        if guessed || is_unplaced || !self.inputs.is_known("/values") {
            let StandIns { value, namespace } = others;
            let (values, mut chance) = (self.values(value)?, self.chance(guessed.into()));
            let mut second =
                self.render(&values, namespace, &capabilities, &mut chance, Some(&mut secrets))?;
            let (others, _) = self.objects(&mut second, &definitions)?;
            for (own, other) in objects.iter_mut().zip(others) {
                if own.origin == other.origin {
                    objects::mark_unknown(&mut own.manifest, other.json(), "");
                    if is_unplaced {
                        objects::mark_unknown_names(&mut own.manifest, other.json());
                    }
                }
            }
            objects::mark_unknown(&mut outputs, &second.notes.into(), "/notes");
        }
        objects.iter().try_for_each(Object::validate_string_data)?;
        let hooks = objects.split_off(members);
        let objects = objects::finish(objects, &self.inputs.part("/restart"))?;
        let (memo, mut warnings) = (chance.memo().clone(), rendered.warnings);
        warnings.retain(|it| options.salt != REDACTED || !it.ends_with(Earlier::ROTATED));
        Ok(Draft { record, objects, hooks, definitions, outputs, memo, warnings })
    }

    /// The values, with `stand_in` for each that is unknown.
    fn values(&self, stand_in: &str) -> Result<Json> {
        let mut inputs = self.inputs.clone();
        for mark in self.inputs.unknown.iter().filter(|own| path::below(own, "/values").is_some()) {
            if inputs.get(mark).is_null() {
                inputs.set(mark, Json::from(stand_in));
            }
        }
        inputs::values(&inputs)
    }

    fn offline_capabilities(&self) -> Result<Capabilities> {
        let version = match self.release.options.kube_version.as_str() {
            "" => KUBE_VERSION,
            version => version,
        };
        Capabilities::offline(version).map_err(|error| Error::new(error.to_string()))
    }

    /// Variant 0 is the one that is applied.
    fn chance(&self, variant: u8) -> Chance {
        let (options, mut seed) = (&self.release.options, Digest::default());
        seed.add(options.seed.as_bytes());
        seed.add(&[variant]);
        let now = options.time as i64 + LATER * i64::from(variant);
        Chance::new(seed.bytes(), now, self.memo.clone())
    }

    /// What templates and the record know of the revision.
    fn revision_of(&self, namespace: &'a str) -> isoform_chart::Release<'a> {
        let (name, revision, is_upgrade) = (&self.release.name, self.revision, self.is_upgrade);
        isoform_chart::Release { name, namespace, revision, is_upgrade }
    }

    fn render(
        &self,
        values: &Json,
        default_namespace: &'a str,
        capabilities: &Capabilities,
        chance: &mut Chance,
        secrets: Option<&mut Secrets>,
    ) -> Result<Rendered> {
        let Release { namespace, options, .. } = self.release;
        let release =
            self.revision_of(if namespace.is_empty() { default_namespace } else { namespace });
        let mut lookups = secrets.filter(|_| !options.offline).map(|secrets| Lookups {
            release: self.release,
            secrets,
            queries: self.queries,
        });
        let values = Values { json: values, secret: &self.inputs.part("/values").secret };
        Earlier::keep(self.earlier, chance, &mut |chance| {
            let cluster = lookups.as_mut().map(|lookups| lookups as _);
            self.chart.render(&release, values, capabilities, chance, cluster).map_err(explain)
        })
    }

    /// The members followed by the hooks, and how many members there are.
    fn objects(
        &self,
        rendered: &mut Rendered,
        definitions: &[Object],
    ) -> Result<(Vec<Object>, usize)> {
        let mut objects = Vec::new();
        for manifest in &mut rendered.manifests {
            objects::add(&mut objects, secrets::take_document(manifest), &manifest.path)?;
        }
        let members = objects.len();
        for hook in rendered.hooks.iter_mut().filter(|hook| hook.events != ["test"]) {
            let document = secrets::take_document(&mut hook.manifest);
            hook::add(&mut objects, document, &hook.manifest.path, "")?;
        }
        self.release.place(&mut Scopes::of(definitions), &mut objects)?;
        Ok((objects, members))
    }
}
