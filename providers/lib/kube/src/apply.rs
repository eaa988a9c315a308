//! Server-side apply of one object, which never takes over someone else's.

use isoform_sdk::path::Step;
use isoform_sdk::{Json, Problem, json};

use crate::api::{self, Reply, Served};
use crate::marks::Marks;
use crate::refusal::Refusal;
use crate::update::Update;
use crate::{Object, Owner, Reference, Session, Tracked, ensure_namespace, fields, text};

/// How often a write is tried anew after losing a race.
const ATTEMPTS: usize = 8;

/// The query that has the server refuse unknown fields.
pub const STRICT: &str = "fieldValidation=Strict";

/// The name under which an object is tried if its own is taken or not known.
pub const STAND_IN: &str = "isoform-dry-run";

/// One write, or its rehearsal.
#[derive(Clone, Copy)]
pub struct Write<'a> {
    pub session: &'a Session<'a>,
    pub object: &'a Object,
    /// What is recorded of the object.
    pub old: Option<&'a Tracked>,
    pub ignored: &'a [&'a [Step]],
    /// Take the object even if it is someone else's.
    pub adopt: bool,
    /// An autoscaler for it is written with it.
    pub autoscaled: bool,
    pub dry_run: bool,
}

impl Write<'_> {
    /// Creates or updates the object.
    pub fn run(&self, served: &Served) -> Result<Reply, Refusal> {
        self.run_over(served, None)
    }

    /// The same, for a caller that may just have read the object.
    pub fn run_over(&self, served: &Served, mut read: Option<Json>) -> Result<Reply, Refusal> {
        let reference = self.object.reference();
        let path = served.path(&reference);
        let mut expected = self.old.is_some_and(|old| !old.uid().is_empty());
        for _ in 0..ATTEMPTS {
            let mut live = match read.take() {
                None if expected => served.get(&reference)?,
                read => read,
            };
            let result = match &mut live {
                Some(live) => self.update(served, live),
                None => self.create(&path),
            };
            match result {
                Err(Refusal::Modified) => expected = true,
                Err(Refusal::Conflicts(_)) if live.is_none() => expected = true,
                Err(Refusal::NoNamespace)
                    if ensure_namespace(self.session.options, &reference.namespace)? => {}
                result => return result,
            }
        }
        Err(Refusal::Modified)
    }

    /// What the server would make of a new object from the manifest. A `homeless` one is tried in
    /// the default namespace.
    pub fn stand_in(&self, served: &Served, homeless: bool) -> Result<Reply, Refusal> {
        let mut copy = Object { manifest: self.object.manifest.json.clone().into(), origin: None };
        let Reference { kind, name, .. } = self.object.reference();
        let mut free = STAND_IN.to_owned();
        // These kinds must be named after their group.
        if matches!(&*kind, "CustomResourceDefinition" | "APIService") {
            let (first, group) = name.split_once('.').unwrap_or_default();
            copy.manifest.set("/spec/group", Json::from(format!("{STAND_IN}.{group}")));
            free = format!("{first}.{STAND_IN}.{group}");
        }
        copy.manifest.set("/metadata/name", Json::from(free));
        if homeless {
            copy.manifest.set("/metadata/namespace", Json::from(api::default_namespace()?));
        }
        Write { object: &copy, dry_run: true, ..*self }.create(&served.path(&copy.reference()))
    }

    fn create(&self, path: &str) -> Result<Reply, Refusal> {
        let mut body = self.marked(self.object);
        // This creates the object if there is none and conflicts otherwise, in one request.
        // Unlike those of a POST, its fields then belong to the applier.
        body["metadata"]["resourceVersion"] = api::NO_VERSION.into();
        self.apply(path, &mut body, false)
    }

    fn update(&self, served: &Served, live: &mut Json) -> Result<Reply, Refusal> {
        let (owner, reference) = (&self.session.owner, self.object.reference());
        if !live["metadata"]["deletionTimestamp"].is_null() {
            return Err(Refusal::Blocked(format!("an earlier {reference} is still being deleted")));
        }
        let is_ours = owner.recognises(live, self.old.map_or("", Tracked::uid));
        if !self.adopt
            && !is_ours
            && !self.came_with_our_namespace(live)?
            && !self.take_from_sibling(&served.path(&reference), live)?
        {
            return Err(Refusal::Fatal(self.foreign(live).into()));
        }
        if let Some(old) = self.old.filter(|old| !self.adopt && !old.uid().is_empty())
            && let Some(owner) = self.session.new_owner(live, &Marks::accepted(old))
        {
            let help = "stop declaring it here, which leaves it in place; or import it again";
            return Err(Refusal::Fatal(
                Problem::new(format!("{reference} now {owner}")).help(help).into(),
            ));
        }
        let has_history = self.old.is_some_and(|old| !old.uid().is_empty());
        if has_history && fields::managers(live).is_empty() {
            // The first apply gives all fields to a predecessor, and so shows how they merge.
            let metadata = json!({"name": reference.name});
            let mut nothing = json!({"apiVersion": live["apiVersion"], "kind": live["kind"], "metadata": metadata});
            let dry_run = Write { dry_run: true, ..*self };
            if let Ok(reply) = dry_run.apply(&served.path(&reference), &mut nothing, false) {
                live["metadata"]["managedFields"] = fields::managers(&reply.body).into();
            }
        }
        Update::new(self, live).send(served)
    }

    fn foreign(&self, live: &Json) -> Problem {
        let reference = self.object.reference();
        let whose = whose(live).unwrap_or_else(|| "was not created by this stack".into());
        // `options.import` adopts a whole resource, and only one that is not in the state yet.
        let adopt = if self.object.origin.is_some() {
            let mark =
                |(field, key, value): (&str, _, _)| format!("\nmetadata.{field}: {key}={value}");
            format!(
                "by giving it these marks{}",
                self.session.owner.marks().map(mark).collect::<String>()
            )
        } else {
            format!("with `options: {{import: {}}}`", reference.qualified_name())
        };
        Problem::new(format!("{reference} already exists and {whose}"))
            .at("metadata.name")
            .help(format!("choose another name, or adopt it {adopt}"))
    }

    /// Whether it is an object that the cluster puts in every namespace, in one of the stack's.
    fn came_with_our_namespace(&self, live: &Json) -> Result<bool, Refusal> {
        let Reference { api_version, kind, namespace, name } = Reference::of(live);
        let is_given = matches!(
            (&*api_version, &*kind, &*name),
            ("v1", "ServiceAccount", "default") | ("v1", "ConfigMap", "kube-root-ca.crt")
        );
        if !is_given || whose(live).is_some() {
            return Ok(false);
        }
        let owners = [&self.session.owner, &Owner::stack(self.session.options)];
        let namespace = api::fetch(&Reference::new("v1", "Namespace", "", &namespace))?;
        Ok(namespace.is_some_and(|namespace| owners.iter().any(|owner| owner.owns(&namespace))))
    }

    pub fn marked(&self, object: &Object) -> Json {
        let mut body = isoform_sdk::Value::from(object.wire());
        for (field, key, value) in self.session.owner.marks() {
            body.set(
                &isoform_sdk::path::pointer(&format!("/metadata/{field}"), key),
                Json::from(value),
            );
        }
        body.json
    }

    pub fn patch(&self, path: &str, sort: &str, body: &Json) -> Result<Reply, Refusal> {
        accepted(self.send("PATCH", path, STRICT, (sort, body))?)
    }

    /// Sends a request as the owner. `body` is a content type and the content.
    pub fn send(
        &self,
        method: &str,
        path: &str,
        query: &str,
        body: (&str, &Json),
    ) -> Result<Reply, Refusal> {
        let manager = api::escape(&self.session.owner.manager);
        let dry_run = if self.dry_run { "&dryRun=All" } else { "" };
        let path = format!("{path}?fieldManager={manager}&{query}{dry_run}");
        Ok(api::send(method, &path, Some(body))?)
    }
}

/// The reply to a write, if it holds the object.
pub fn accepted(reply: Reply) -> Result<Reply, Refusal> {
    let has_object = reply.is_ok() && reply.body["metadata"].is_object();
    if has_object { Ok(reply) } else { Err(Refusal::of(&reply)) }
}

/// Whose the object is, if it bears a mark.
fn whose(live: &Json) -> Option<String> {
    let metadata = &live["metadata"];
    match text(&metadata["annotations"]["meta.helm.sh/release-name"]) {
        "" if metadata["labels"]["isoform/owner"].is_null() => None,
        "" => Some("belongs to another stack".into()),
        release => Some(format!("belongs to the Helm release `{release}`")),
    }
}
