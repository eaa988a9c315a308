//! Checks values against `values.schema.json`, in any draft from 4 to 2020-12.
//!
//! The crates for this are larger than the whole provider may be. Messages never quote a value,
//! which may be secret.

mod collections;
mod scalars;

use std::collections::BTreeSet;

use isoform_sprig::Regexes;
use isoform_template::Value;
use serde_json::Value as Json;

use crate::metadata::{list, text};

const MAX_DEPTH: usize = 200;
const MAX_STEPS: usize = 2_000_000;

pub struct Report {
    pub problems: Vec<String>,
    /// References to other documents, and patterns that could not be compiled.
    pub skipped: BTreeSet<String>,
}

/// `path` leads to the values from the root's, as `.a.b`.
pub fn validate(schema: &[u8], values: &Value, path: &str) -> Result<Report, String> {
    let root: Json = serde_json::from_slice(schema).map_err(|error| error.to_string())?;
    let old_draft = text(&root, "$schema").contains("draft-0");
    let mut validator = Validator {
        root: &root,
        old_draft,
        regexes: Regexes::default(),
        skipped: BTreeSet::new(),
        depth: 0,
        steps: 0,
        broken: None,
    };
    let problems = validator.check(&root, values, path).problems;
    validator.broken.map_or(Ok(Report { problems, skipped: validator.skipped }), Err)
}

struct Validator<'a> {
    root: &'a Json,
    /// Up to draft 7, `format` is enforced and the neighbours of a `$ref` are ignored.
    old_draft: bool,
    regexes: Regexes,
    skipped: BTreeSet<String>,
    depth: usize,
    steps: usize,
    /// A fault of the schema itself.
    broken: Option<String>,
}

/// The result of checking one value against one schema.
#[derive(Default)]
struct Verdict {
    problems: Vec<String>,
    /// The keys or indices that some keyword has dealt with, for the `unevaluated` keywords.
    seen: BTreeSet<String>,
}

impl Verdict {
    fn fail(&mut self, path: &str, problem: &str) {
        self.problems
            .push(format!("{}: {problem}", path.strip_prefix('.').unwrap_or("(top level)")));
    }

    fn absorb(&mut self, other: Self) {
        self.problems.extend(other.problems);
        self.seen.extend(other.seen);
    }

    fn passed(&self) -> bool {
        self.problems.is_empty()
    }
}

/// The schema that has this `$id`, or this anchor.
fn named<'a>(schema: &'a Json, name: &str) -> Option<&'a Json> {
    let anchor = name.strip_prefix('#');
    let is_anchor = |key| anchor.is_some_and(|anchor| schema[key] == anchor);
    match schema {
        _ if schema["$id"] == name
            || schema["id"] == name
            || is_anchor("$anchor")
            || is_anchor("$dynamicAnchor") =>
        {
            Some(schema)
        }
        Json::Object(map) => map.values().find_map(|inner| named(inner, name)),
        Json::Array(items) => items.iter().find_map(|inner| named(inner, name)),
        _ => None,
    }
}

impl<'a> Validator<'a> {
    fn check(&mut self, schema: &'a Json, value: &Value, path: &str) -> Verdict {
        let mut verdict = Verdict::default();
        self.steps += 1;
        if self.depth > MAX_DEPTH || self.steps > MAX_STEPS {
            self.broken = Some("its references go round without end".into());
        }
        if *schema == false {
            verdict.fail(path, "is not allowed");
        }
        if self.broken.is_some() || !schema.is_object() {
            return verdict;
        }
        self.depth += 1;
        let reference =
            ["$ref", "$dynamicRef", "$recursiveRef"].iter().find_map(|key| schema[key].as_str());
        if let Some(target) = reference.and_then(|reference| self.follow(reference)) {
            verdict = self.check(target, value, path);
        }
        if reference.is_none() || !self.old_draft {
            self.scalar(schema, value, path, &mut verdict);
            self.combinations(schema, value, path, &mut verdict);
            match value {
                Value::Map(map, _) => self.object(schema, map, path, &mut verdict),
                Value::List(items, _) => self.array(schema, items, path, &mut verdict),
                _ => {}
            }
        }
        self.depth -= 1;
        verdict
    }

    fn follow(&mut self, reference: &str) -> Option<&'a Json> {
        let (address, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let own = address.is_empty() || address == "values.schema.json";
        let Some(document) = (if own { Some(self.root) } else { named(self.root, address) }) else {
            self.skipped.insert(format!("the parts that refer to {address}"));
            return None;
        };
        let pointer = fragment.replace("%24", "$").replace("%20", " ").replace("%25", "%");
        let target =
            document.pointer(&pointer).or_else(|| named(document, &format!("#{fragment}")));
        if target.is_none() {
            self.broken = Some(format!("the reference {reference:?} leads nowhere"));
        }
        target
    }

    fn combinations(&mut self, schema: &'a Json, value: &Value, path: &str, verdict: &mut Verdict) {
        for part in list(schema, "allOf") {
            verdict.absorb(self.check(part, value, path));
        }
        for keyword in ["anyOf", "oneOf"] {
            let tried = list(schema, keyword).iter().map(|part| self.check(part, value, path));
            let (passed, failed): (Vec<_>, Vec<_>) = tried.partition(Verdict::passed);
            if passed.is_empty() && !failed.is_empty() {
                let reasons: Vec<_> = failed
                    .iter()
                    .filter_map(|one| one.problems.first())
                    .map(|reason| format!("{reason:.300}"))
                    .collect();
                verdict
                    .fail(path, &format!("fits none of the alternatives ({})", reasons.join("; ")));
            } else if keyword == "oneOf" && passed.len() > 1 {
                verdict.fail(path, "fits more than one of the alternatives");
            }
            passed.into_iter().for_each(|one| verdict.absorb(one));
        }
        if schema.get("not").is_some_and(|not| self.check(not, value, path).passed()) {
            verdict.fail(path, "has a form that the chart rules out");
        }
        if let Some(condition) = schema.get("if") {
            let test = self.check(condition, value, path);
            verdict.absorb(self.check(
                &schema[if test.passed() { "then" } else { "else" }],
                value,
                path,
            ));
            if test.passed() {
                verdict.absorb(test);
            }
        }
    }

    fn matches(&mut self, pattern: &str, text: &str) -> Option<bool> {
        let found = self.regexes.is_match(pattern, text).ok();
        self.skipped.extend(found.is_none().then(|| format!("the pattern {pattern:?}")));
        found
    }
}

/// Checks a pair of keywords such as `minItems` and `maxItems`.
fn count(
    schema: &Json,
    keyword: &str,
    noun: &str,
    found: usize,
    path: &str,
    verdict: &mut Verdict,
) {
    let limit = |side: &str| schema[format!("{side}{keyword}")].as_f64();
    if let Some(least) = limit("min").filter(|least| (found as f64) < *least) {
        verdict.fail(path, &format!("must have at least {least} {noun}"));
    }
    if let Some(most) = limit("max").filter(|most| found as f64 > *most) {
        verdict.fail(path, &format!("must have at most {most} {noun}"));
    }
}
