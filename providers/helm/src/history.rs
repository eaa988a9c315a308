//! A release's revisions: one Secret each, as Helm keeps them.

use isoform_chart::{Earlier, Rendered};
use isoform_kube::api::records::{self, HOLDER, Revision};
use isoform_kube::{ApiResource, Meta, STACK_LABEL, api, take, text};
use isoform_sdk::host::system;
use isoform_sdk::{Error, Json, Problem, Result, json};

use crate::access::NO_RECORDS;
use crate::objects::is_kept;
use crate::private::Private;
use crate::record;
use crate::release::Release;

/// The revisions of one release.
pub struct History<'a> {
    release: &'a Release,
    /// The oldest first.
    revisions: Vec<Revision>,
    /// A preview may not list them, so there seem to be none.
    pub is_hidden: bool,
}

impl<'a> History<'a> {
    pub fn empty(release: &'a Release) -> Self {
        Self { release, revisions: Vec::new(), is_hidden: false }
    }

    pub fn read(release: &'a Release) -> Result<Self> {
        match records::revisions(&release.namespace, &release.name) {
            Ok(revisions) => Ok(Self { revisions, ..Self::empty(release) }),
            Err(error) if api::access::is_excused(&release.options, &error) => {
                release.access.note(NO_RECORDS);
                Ok(Self { is_hidden: true, ..Self::empty(release) })
            }
            Err(error) => Err(error.context("cannot list the release's records")),
        }
    }

    /// Whether this stack wrote the revision.
    pub fn is_ours(&self, revision: &Revision) -> bool {
        revision.holder == self.release.options.owner
    }

    /// Whether the release bears this stack's mark.
    pub fn is_marked(&self) -> bool {
        records::stack_of(&self.revisions) == Some(&self.release.options.owner)
    }

    /// The stack whose mark the release bears, if that is not this one.
    pub fn other_stack(&self) -> Option<&str> {
        records::stack_of(&self.revisions).filter(|_| !self.is_marked())
    }

    /// Whether it is another stack's, and was not imported from that one.
    pub fn is_foreign(&self, private: &Private) -> bool {
        self.other_stack().is_some_and(|stack| private.former_stack.as_deref() != Some(stack))
    }

    /// The last revision, unless all that is left is the history of an uninstalled release.
    pub fn latest(&self) -> Option<&Revision> {
        self.revisions.last().filter(|last| last.status != "uninstalled")
    }

    pub fn deployed(&self) -> Option<&Revision> {
        self.latest().and(self.revisions.iter().rfind(|own| own.status == "deployed"))
    }

    /// The revision to write. One that this stack left pending is taken up again.
    pub fn next(&self) -> u32 {
        match self.revisions.last() {
            Some(last) if last.is_pending() && self.is_ours(last) => last.number,
            last => last.map_or(0, |last| last.number).saturating_add(1),
        }
    }

    /// Says so if someone else is in the middle of changing the release.
    pub fn held(&self) -> Option<Problem> {
        let last = self.latest().filter(|last| last.is_pending() && !self.is_ours(last))?;
        let Release { name, namespace, .. } = self.release;
        let problem = Problem::new(format!(
            "someone else holds the release {namespace}/{name}: its revision {} is {}",
            last.number, last.status
        ));
        Some(problem.help(format!(
            "let that operation end; if it has died, run `helm rollback -n {namespace} {name}` \
             or delete the Secret {}",
            self.name(last.number)
        )))
    }

    /// Fails if another stack has taken the release from this resource.
    pub fn check_owner(&self, private: &Private) -> Result<()> {
        if private.claimed && self.is_foreign(private) {
            let id = self.release.id();
            let problem = Problem::new(format!("the release {id} now belongs to another stack"));
            let help = "stop declaring it here, which leaves it in place; or import it again";
            return Err(problem.help(help).into());
        }
        Ok(())
    }

    /// Fails unless this resource may write the release.
    pub fn check_writable(&self, private: &Private) -> Result<()> {
        self.check_owner(private)?;
        if let Some(problem) = self.held() {
            return Err(problem.into());
        }
        let is_unfinished = |last: &Revision| self.is_ours(last) && last.status != "deployed";
        if private.claimed || self.latest().is_none_or(is_unfinished) {
            return Ok(());
        }
        let id = self.release.id();
        let whose = if self.other_stack().is_some() { " and belongs to another stack" } else { "" };
        let help = match self.is_marked() {
            true => "if the resource was renamed, give its old name in `options.movedFrom`".into(),
            false => format!("choose another name, or adopt it with `options: {{import: {id}}}`"),
        };
        Err(Problem::new(format!("the release {id} already exists{whose}")).help(help).into())
    }

    /// The same, for the very revision that was planned.
    pub fn check_revision(&self, private: &Private) -> Result<()> {
        self.check_writable(private)?;
        if self.next() == private.revision { Ok(()) } else { Err(self.overtaken()) }
    }

    /// Gives the release this stack's mark. No revision keeps another's, since `helm rollback`
    /// copies the labels of the one that it returns to.
    pub fn take_over(&self) -> Result<()> {
        let (stack, latest) = (&self.release.options.owner, self.latest().map(|it| it.number));
        let patch = json!({"metadata": {"labels": {STACK_LABEL: stack}}});
        for revision in &self.revisions {
            if revision.stack().map_or(Some(revision.number) == latest, |other| other != stack) {
                let path = format!("{}?fieldManager=helm", self.path(revision.number));
                let reply = api::send_idempotent("PATCH", &path, &patch)?.into_body();
                reply.map_err(|error| error.context("cannot mark the release's record"))?;
            }
        }
        Ok(())
    }

    fn overtaken(&self) -> Error {
        let message = format!("someone else has changed the release {}", self.release.id());
        Problem::new(message).help("run again to see the new plan").into()
    }

    fn collection(&self) -> String {
        ApiResource::built_in("v1", "Secret").collection(&self.release.namespace)
    }

    fn name(&self, number: u32) -> String {
        format!("sh.helm.release.v1.{}.v{number}", self.release.name)
    }

    fn path(&self, number: u32) -> String {
        format!("{}/{}", self.collection(), api::escape(&self.name(number)))
    }

    /// A revision's Secret, and the record in it.
    fn open(&self, number: u32) -> Result<(Json, Json)> {
        let secret = api::get(&self.path(number))?.into_body()?;
        let record = record::decode(text(&secret["data"]["release"])).ok_or_else(|| {
            Error::new(format!("the Secret {} holds no release record", self.name(number)))
        })?;
        Ok((secret, record))
    }

    pub fn record(&self, number: u32) -> Result<Json> {
        Ok(self.open(number)?.1)
    }

    /// The revisions whose generated values the next must keep: the deployed one, and before it
    /// the one `on_record` in the state, if that came later and failed. Objects that the release is
    /// about to take over, such as a Secret that an uninstall has kept, count too.
    pub fn earlier(&self, on_record: u32, rendered: &Rendered) -> Result<Earlier> {
        let failed = self.latest().filter(|it| it.number == on_record && it.status != "deployed");
        let mut earlier = Earlier::default();
        for revision in failed.into_iter().chain(self.deployed()) {
            earlier.add(&self.record(revision.number)?);
        }
        if !self.release.options.offline {
            earlier.add_live(rendered, |manifest| self.survivor(manifest))?;
        }
        Ok(earlier)
    }

    /// The live object that a manifest names, unless it goes with the release that this replaces.
    fn survivor(&self, manifest: &Json) -> Result<Option<Json>> {
        let mut reference = manifest.reference();
        if reference.namespace.is_empty() {
            reference.namespace = self.release.namespace.clone();
        }
        let is_reinstalled = self.release.options.replacing == self.release.id();
        Ok(self.release.fetch(&reference)?.filter(|live| !is_reinstalled || is_kept(live)))
    }

    /// Stores a pending revision, which is what keeps others out.
    pub fn begin(&self, number: u32, record: &mut Json) -> Result<()> {
        let last = self.latest().and_then(|last| self.open(last.number).ok());
        let (before, earlier) = last.unwrap_or_default();
        let first = Some(&earlier["info"]["first_deployed"]).filter(|time| !text(time).is_empty());
        record["info"]["first_deployed"] = first.cloned().unwrap_or_else(record::now);
        record["info"]["last_deployed"] = record::now();
        let mut secret = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "type": "helm.sh/release.v1",
            "metadata": {
                "name": self.name(number),
                "labels": before["metadata"]["labels"],
                "annotations": {HOLDER: self.release.options.owner},
            },
        });
        // Helm copies the label to its own revisions, so the release stays this stack's.
        secret["metadata"]["labels"][STACK_LABEL] = self.release.options.owner.as_str().into();
        take(&mut secret, "/metadata/labels/modifiedAt");
        if before["metadata"]["name"] == secret["metadata"]["name"] {
            secret["metadata"]["resourceVersion"] = before.meta("resourceVersion").clone();
        }
        self.store(number, secret, record)
    }

    /// Gives a revision another status, and whatever else `edit` changes.
    pub fn mark(&self, number: u32, status: &str, edit: &dyn Fn(&mut Json)) -> Result<()> {
        let (secret, mut record) = self.open(number)?;
        record["info"]["status"] = status.into();
        edit(&mut record);
        self.store(number, secret, &mut record)
    }

    fn store(&self, number: u32, mut secret: Json, record: &mut Json) -> Result<()> {
        let (method, path, time) = match secret["metadata"]["resourceVersion"] {
            Json::Null => ("POST", self.collection(), "createdAt"),
            _ => ("PUT", self.path(number), "modifiedAt"),
        };
        let labels = &mut secret["metadata"]["labels"];
        labels["owner"] = "helm".into();
        labels["name"] = self.release.name.as_str().into();
        labels["version"] = number.to_string().into();
        labels["status"] = record["info"]["status"].clone();
        labels[time] = (system::now() / 1_000).to_string().into();
        secret["data"]["release"] = record::encode(record)?.into();
        let path = format!("{path}?fieldManager=helm");
        // A request that is sent again conflicts with itself if it had arrived the first time.
        let is_stored = || self.open(number).is_ok_and(|(now, _)| now["data"] == secret["data"]);
        match api::send_idempotent(method, &path, &secret)? {
            reply if reply.is_ok() || (reply.status == 409 && is_stored()) => Ok(()),
            reply if reply.status == 409 => Err(self.overtaken()),
            reply => {
                let message = format!("cannot store the release's record: {}", reply.message());
                Err(Error { indeterminate: reply.status >= 500, ..Error::new(message) })
            }
        }
    }

    /// Supersedes what came before the deployed revision, an uninstall that was given up too,
    /// and keeps the `most` latest, or all.
    pub fn prune(&self, most: usize) -> Result<()> {
        let Some(current) = self.deployed() else { return Ok(()) };
        let surplus = if most == 0 { 0 } else { self.revisions.len().saturating_sub(most) };
        let older = self.revisions.iter().take_while(|own| own.number < current.number);
        for (index, revision) in older.enumerate() {
            if index < surplus {
                self.remove(revision.number)?;
            } else if matches!(&*revision.status, "deployed" | "uninstalling") {
                self.mark(revision.number, "superseded", &|_| ())?;
            }
        }
        Ok(())
    }

    /// Removes every record, the latest last.
    pub fn purge(&self) -> Result<()> {
        self.revisions.iter().try_for_each(|revision| self.remove(revision.number))
    }

    fn remove(&self, number: u32) -> Result<()> {
        match api::send_idempotent("DELETE", &self.path(number), &Json::Null)? {
            reply if reply.is_not_found() => Ok(()),
            reply => reply.into_body().map(drop),
        }
    }
}
