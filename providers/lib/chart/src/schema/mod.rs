//! Checks values against `values.schema.json`, in any draft from 4 to 2020-12.
//!
//! Messages never quote a value, which may be secret. The `jsonschema` and `boon` crates need
//! `regex`, whose engine alone would add 500 KB to the component.

mod collections;
mod scalars;

use std::collections::BTreeSet;

use isoform_sprig::Regexes;
use isoform_template::Value;
use serde_json::Value as Json;

use crate::json::{list, text};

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
    let mut validator = Validator { root: &root, old_draft, ..Validator::default() };
    let problems = validator.check(&root, values, path).problems;
    validator.broken.map_or(Ok(Report { problems, skipped: validator.skipped }), Err)
}

#[derive(Default)]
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
struct Evaluation<'p> {
    /// Where the value is, as `.a.b[0]`.
    path: &'p str,
    problems: Vec<String>,
    /// The keys or indices that some keyword has dealt with, for the `unevaluated` keywords.
    evaluated: BTreeSet<String>,
}

impl Evaluation<'_> {
    fn fail(&mut self, problem: &str) {
        self.fail_at(self.path, problem);
    }

    fn fail_at(&mut self, path: &str, problem: &str) {
        let place = path.strip_prefix('.').unwrap_or("(top level)");
        self.problems.push(format!("{place}: {problem}"));
    }

    fn absorb(&mut self, other: Evaluation) {
        self.problems.extend(other.problems);
        self.evaluated.extend(other.evaluated);
    }

    fn passed(&self) -> bool {
        self.problems.is_empty()
    }
}

/// The schema that has this `$id`, or this anchor.
fn named<'a>(schema: &'a Json, name: &str) -> Option<&'a Json> {
    let anchor = name.strip_prefix('#');
    let has_anchor = |key| anchor.is_some_and(|anchor| schema[key] == anchor);
    let has_id = schema["$id"] == name || schema["id"] == name;
    match schema {
        _ if has_id || has_anchor("$anchor") || has_anchor("$dynamicAnchor") => Some(schema),
        Json::Object(map) => map.values().find_map(|inner| named(inner, name)),
        Json::Array(items) => items.iter().find_map(|inner| named(inner, name)),
        _ => None,
    }
}

impl<'a> Validator<'a> {
    fn check<'p>(&mut self, schema: &'a Json, value: &Value, path: &'p str) -> Evaluation<'p> {
        let mut result = Evaluation { path, problems: Vec::new(), evaluated: BTreeSet::new() };
        self.steps += 1;
        if self.depth > MAX_DEPTH || self.steps > MAX_STEPS {
            self.broken = Some("its references go round without end".into());
        }
        if *schema == false {
            result.fail("is not allowed");
        }
        if self.broken.is_some() || !schema.is_object() {
            return result;
        }
        self.depth += 1;
        let reference =
            ["$ref", "$dynamicRef", "$recursiveRef"].iter().find_map(|key| schema[key].as_str());
        if let Some(target) = reference.and_then(|reference| self.follow(reference)) {
            result = self.check(target, value, path);
        }
        if reference.is_none() || !self.old_draft {
            self.scalar(schema, value, &mut result);
            self.combinations(schema, value, &mut result);
            match value {
                Value::Map(map, _) => self.object(schema, map, &mut result),
                Value::List(items, _) => self.array(schema, items, &mut result),
                _ => {}
            }
        }
        self.depth -= 1;
        result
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

    fn combinations(&mut self, schema: &'a Json, value: &Value, result: &mut Evaluation) {
        let path = result.path;
        for part in list(schema, "allOf") {
            result.absorb(self.check(part, value, path));
        }
        for keyword in ["anyOf", "oneOf"] {
            let tried = list(schema, keyword).iter().map(|part| self.check(part, value, path));
            let (passed, failed): (Vec<_>, Vec<_>) = tried.partition(Evaluation::passed);
            if passed.is_empty() && !failed.is_empty() {
                let reasons = failed.iter().filter_map(|one| one.problems.first());
                let reasons: Vec<_> = reasons.map(|reason| format!("{reason:.300}")).collect();
                result.fail(&format!("fits none of the alternatives ({})", reasons.join("; ")));
            } else if keyword == "oneOf" && passed.len() > 1 {
                result.fail("fits more than one of the alternatives");
            }
            passed.into_iter().for_each(|one| result.absorb(one));
        }
        if schema.get("not").is_some_and(|not| self.check(not, value, path).passed()) {
            result.fail("has a form that the chart rules out");
        }
        if let Some(condition) = schema.get("if") {
            let test = self.check(condition, value, path);
            let branch = if test.passed() { "then" } else { "else" };
            result.absorb(self.check(&schema[branch], value, path));
            if test.passed() {
                result.absorb(test);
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
fn count(schema: &Json, keyword: &str, noun: &str, found: usize, result: &mut Evaluation) {
    let limit = |side: &str| schema[format!("{side}{keyword}")].as_f64();
    if let Some(least) = limit("min").filter(|least| (found as f64) < *least) {
        result.fail(&format!("must have at least {least} {noun}"));
    }
    if let Some(most) = limit("max").filter(|most| found as f64 > *most) {
        result.fail(&format!("must have at most {most} {noun}"));
    }
}
