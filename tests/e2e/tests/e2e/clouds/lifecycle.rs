//! One type's life: create, update, drift, import, replace, loss and delete, with an empty preview
//! after each.

use super::*;

/// In all texts `$NAME` stands for a unique name, and `$ZONE` for the name of a Cloudflare zone.
#[derive(Default)]
pub struct Case<'a> {
    /// The resource under test, which is called `it` and has no options, and those before it.
    pub it: String,
    pub beside: &'a [&'a str],
    /// Further top-level sections.
    pub sections: &'a str,
    /// Its API path, with expressions.
    pub path: &'a str,
    /// The id that imports it, if that is not the last expression in the path.
    pub id: Option<&'a str>,
    /// A change to the file that updates it in place.
    pub update: Option<(&'a str, &'a str)>,
    /// A JSON pointer into the API's reply, and the JSON that the update puts there.
    pub updated: (&'a str, &'a str),
    /// A request that changes that value behind the stack's back: method, path suffix and body.
    pub drift: Option<(&'a str, &'a str, &'a str)>,
    /// A change in place that follows the import.
    pub revise: Option<(&'a str, &'a str)>,
    /// A change to the file that replaces it by an object with another path.
    pub replace: Option<(&'a str, &'a str)>,
    /// The API hides a property that it needs, so `isoform import` cannot declare it whole.
    pub cannot_be_written: bool,
    /// Replacing it needs consent.
    pub holds_data: bool,
    /// It has neither name nor tag, so after a lost reply only the user can say that it is ours.
    pub is_anonymous: bool,
    /// It is a setting that outlives its resource: what is at `updated` after the delete.
    pub left_behind: Option<&'a str>,
}

impl Case<'_> {
    pub fn of(kind: &str, properties: &str) -> Self {
        Self { it: it(kind, properties), ..Self::default() }
    }
}

struct Run<'a> {
    case: &'a Case<'a>,
    account: &'a Account,
    project: Project,
    name: String,
}

pub fn run(account: &Account, case: &Case) {
    let project = Project::with(account.env.clone());
    let run = Run { case, account, project, name: unique("isoform") };
    let last_key = &case.path[case.path.rfind("${").unwrap()..=case.path.rfind('}').unwrap()];
    let id = case.id.unwrap_or(last_key);
    let outputs = format!("outputs:\n  path: \"{}\"\n  id: \"{id}\"\n", case.path);
    run.project.declare(&[&run.fill(&(case.beside.concat() + &case.it))]);
    run.project.append(&run.fill(&format!("# options\n{}{outputs}", dedent(case.sections))));

    run.without_writes(|| run.project.assert_changes());
    let path = run.up("");
    if let Some((from, to)) = case.update {
        run.project.edit(&run.fill(from), &run.fill(to));
        assert_eq!(run.up(""), path, "an update keeps the object");
        assert_eq!(run.value(&path), run.expected());
    }
    run.drift(&path);
    if !case.cannot_be_written {
        run.write_declaration();
    }
    run.import();
    if let Some((from, to)) = case.revise {
        run.project.edit(from, to);
        assert_eq!(run.up(""), path);
    }
    let path = run.replace(path);
    match case.left_behind {
        Some(left) => {
            let left: Value = serde_json::from_str(left).unwrap();
            assert_ne!(run.value(&path), left);
            let others = run.project.read("Isoform.yaml");
            run.project.stack(others.split("  it:").next().unwrap());
            run.project.up().succeeds();
            assert_eq!(run.value(&path), left);
            run.project.destroy().succeeds();
        }
        None => {
            let path = run.lose(path);
            run.project.destroy().succeeds();
            eventually("it to be gone", || account.call("GET", &path, "").is_none());
        }
    }
}

impl Run<'_> {
    fn fill(&self, text: &str) -> String {
        text.replace("$NAME", &self.name).replace("$ZONE", &self.account.zone)
    }

    /// Applies, checks that nothing is left to do, and gives the object's path.
    fn up(&self, flags: &str) -> String {
        let deadline =
            Duration::from_secs(if self.account.stand_in().is_some() { 300 } else { 3600 });
        self.project.command(&format!("up --yes {flags}")).deadline(deadline).run().succeeds();
        self.without_writes(|| self.project.assert_no_changes());
        let path = self.project.output("path");
        assert!(self.account.call("GET", &path, "").is_some(), "{path} does not exist");
        path
    }

    fn without_writes<T>(&self, action: impl FnOnce() -> T) {
        let writes = || self.account.stand_in().map(|cloud| cloud.writes());
        let before = writes();
        action();
        assert_eq!(writes(), before);
    }

    fn value(&self, path: &str) -> Value {
        let reply = self.account.call("GET", path, "").unwrap();
        reply.pointer(self.case.updated.0).cloned().unwrap_or_default()
    }

    fn expected(&self) -> Value {
        serde_json::from_str(&self.fill(self.case.updated.1)).unwrap()
    }

    fn drift(&self, path: &str) {
        let Some((method, suffix, body)) = self.case.drift else { return };
        let target = format!("{path}{suffix}");
        self.account.call(method, &target, &self.fill(body)).unwrap();
        eventually("the drift to show", || self.value(path) != self.expected());
        self.without_writes(|| self.project.assert_changes());
        assert_eq!(self.up(""), path, "a repair keeps the object");
        assert_eq!(self.value(path), self.expected());
    }

    /// What `isoform import` prints in place of our declaration previews clean.
    fn write_declaration(&self) {
        let record = self.project.isoform("state show it --json").succeeds().json();
        let [kind, id] =
            ["type", "id"].map(|field| record["resources"][0][field].as_str().unwrap());
        let file = self.project.read("Isoform.yaml");
        let (before, _) = file.split_once("  it:").unwrap();
        let (_, after) = file.split_once("# options\n").unwrap();
        let sections = after.split("outputs:").next().unwrap();
        self.project.stack(&format!("{before}{sections}"));
        self.project.isoform("state rm it").succeeds();
        self.without_writes(|| {
            let printed = self.project.isoform(&["import", kind, "it", id]).succeeds().stdout;
            let printed = printed.replacen("resources:\n", "", 1);
            self.project.stack(&format!("{before}{printed}{after}")).assert_no_changes();
        });
        self.project.stack(&file);
    }

    fn import(&self) {
        let line = format!("    options: {{import: \"{}\"}}", self.project.output("id"));
        self.project.isoform("state rm it").succeeds();
        self.project.edit("# options", &line);
        self.without_writes(|| self.up(""));
        self.project.edit(&line, "");
    }

    fn replace(&self, old: String) -> String {
        let Some((from, to)) = self.case.replace else { return old };
        self.project.edit(&self.fill(from), &self.fill(to));
        if self.case.holds_data {
            self.without_writes(|| self.project.up().says("--replace").does_not_succeed());
        }
        let new = self.up(if self.case.holds_data { "--replace it" } else { "" });
        assert_ne!(new, old);
        eventually("the old one to be gone", || self.account.call("GET", &old, "").is_none());
        new
    }

    /// Deletes the object by hand. On a stand-in, the reply to its new create is then lost.
    fn lose(&self, path: String) -> String {
        let Some(cloud) = self.account.stand_in() else { return path };
        let object = path.trim_end_matches("/settings");
        let collection = object.rsplit_once('/').unwrap().0;
        let count = cloud.objects(collection).len();
        cloud.remove(object);
        cloud.clear_log();
        cloud.inject(Fault::once("POST", collection, Effect::LoseReply));
        cloud.inject(Fault::once("PUT", "/workers/scripts/", Effect::LoseReply));
        if self.case.is_anonymous {
            self.project.up().fails().says("isoform state settle");
            let made = cloud.objects(collection).pop().unwrap();
            let settle = ["state", "settle", "it", "--id", made["ip"].as_str().unwrap()];
            self.project.isoform(&settle).succeeds();
        }
        let path = self.up("");
        assert_eq!(cloud.objects(collection).len(), count);
        let is_lost = cloud.requests().iter().any(|request| request.status.is_none());
        assert!(is_lost, "no reply was lost");
        let posts = cloud.writes().into_iter().filter(|it| *it == format!("POST {collection}"));
        assert!(posts.count() <= 1, "the POST was sent again");
        path
    }
}

/// A failed test must not leave a real account with objects to pay for.
impl Drop for Run<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() && self.account.stand_in().is_none() {
            drop(self.project.destroy());
        }
    }
}
