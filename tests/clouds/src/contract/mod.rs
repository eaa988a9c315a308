//! Holds requests and replies to a vendor's OpenAPI file.

mod defects;
mod schema;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use jsonschema::Validator;
use serde_json::Value;

use self::schema::Direction;
use crate::message::{Reply, Request, items, text};

/// An error says how the contract was breached.
type Verdict = Result<(), String>;

pub(crate) struct Contract {
    document: Value,
    /// The schema of every error reply.
    error_schema: &'static str,
    validators: Mutex<HashMap<String, Arc<Validator>>>,
}

pub(crate) fn digitalocean() -> Option<&'static Contract> {
    static CONTRACT: OnceLock<Contract> = OnceLock::new();
    Contract::load(&CONTRACT, "digitalocean", defects::DIGITALOCEAN, "error")
}

pub(crate) fn cloudflare() -> Option<&'static Contract> {
    static CONTRACT: OnceLock<Contract> = OnceLock::new();
    Contract::load(&CONTRACT, "cloudflare", defects::CLOUDFLARE, defects::CLOUDFLARE_ERROR_SCHEMA)
}

/// Whether the vendors' OpenAPI files are there. If not, the running test is skipped.
pub fn has_contracts() -> bool {
    digitalocean().is_some() && cloudflare().is_some()
}

impl Contract {
    /// Without the vendor's file a stand-in runs unchecked, and its test counts as skipped.
    fn load(
        cell: &'static OnceLock<Self>,
        vendor: &str,
        known_defects: &[defects::Defect],
        error_schema: &'static str,
    ) -> Option<&'static Self> {
        let path = isoform_test_support::shared(&format!("data/apis/{vendor}.openapi.json"))?;
        Some(cell.get_or_init(|| {
            let bytes = std::fs::read(path).expect("an OpenAPI file can be read");
            let mut document = serde_json::from_slice(&bytes).expect("an OpenAPI file is JSON");
            defects::mend(known_defects, &mut document);
            Self { document, error_schema, validators: Mutex::default() }
        }))
    }

    /// The operation that serves a request, with its name. Literal segments beat parameters.
    fn operation(&self, request: &Request) -> Result<(String, &Value), String> {
        let segments = request.segments();
        let fits = |template: &str| {
            let parts = template.split('/').skip(1);
            parts.clone().count() == segments.len()
                && parts.zip(&segments).all(|(part, segment)| {
                    part == *segment || part.starts_with('{') && !segment.is_empty()
                })
        };
        let paths = self.document["paths"].as_object().into_iter().flatten();
        paths
            .filter(|(template, _)| fits(template))
            .min_by_key(|(template, _)| template.matches('{').count())
            .and_then(|(template, item)| {
                let operation = item.get(request.method.to_lowercase())?;
                Some((format!("{} {template}", request.method), operation))
            })
            .ok_or_else(|| "the API has no such operation".to_owned())
    }

    /// The token scopes that DigitalOcean asks for, less the aliases for all of them.
    pub fn scopes(&self, request: &Request) -> Vec<&str> {
        let listed =
            self.operation(request).map(|(_, op)| items(&op["security"][0]["bearer_auth"]));
        listed.unwrap_or_default().iter().map(text).filter(|it| !it.starts_with("api:")).collect()
    }

    pub fn check_request(&self, request: &Request) -> Verdict {
        let (name, operation) = self.operation(request)?;
        self.check_parameters(&name, operation, request)?;
        let declared = self.resolve(&operation["requestBody"]);
        let kind =
            if request.parts.is_empty() { "application/json" } else { "multipart/form-data" };
        match (declared["content"].get(kind), &request.body) {
            (_, Value::Null) if declared["required"] == true => Err("a body is required".into()),
            (_, Value::Null) => Ok(()),
            (None, _) => Err(format!("the operation takes no {kind} body")),
            (Some(content), body) => self.check(name, &content["schema"], Direction::Request, body),
        }
    }

    fn check_parameters(&self, name: &str, op: &Value, request: &Request) -> Verdict {
        let declared: Vec<_> = items(&op["parameters"]).iter().map(|p| self.resolve(p)).collect();
        let known = |key: &str| declared.iter().any(|p| p["in"] == "query" && p["name"] == key);
        if let Some(key) = request.query.keys().find(|key| !known(key)) {
            return Err(format!("unknown query parameter `{key}`"));
        }
        for parameter in declared {
            let key = text(&parameter["name"]);
            let given = match text(&parameter["in"]) {
                "query" => request.param(key),
                "header" => request.header(&key.to_lowercase()),
                _ => continue,
            };
            let schema = self.resolve(&parameter["schema"]);
            let value = match given {
                None if parameter["required"] == true => return Err(format!("`{key}` is missing")),
                None => continue,
                Some(given) if schema["type"] == "string" => given.into(),
                Some(given) => serde_json::from_str(given).unwrap_or_else(|_| given.into()),
            };
            self.check(format!("{name}?{key}"), schema, Direction::Request, &value)
                .map_err(|breach| format!("parameter `{key}`: {breach}"))?;
        }
        Ok(())
    }

    pub fn check_reply(&self, request: &Request, reply: &Reply) -> Verdict {
        let body = &reply.body;
        if reply.status >= 400 && body.is_object() {
            let schema = &self.document["components"]["schemas"][self.error_schema];
            return self.check("error".to_owned(), schema, Direction::Reply, body);
        }
        let (name, operation) = self.operation(request)?;
        let declared = operation["responses"].get(reply.status.to_string());
        let content = &self.resolve(declared.ok_or("the status is not declared")?)["content"];
        match (body, content.get("application/json")) {
            (Value::Object(_), Some(json)) => {
                let key = format!("{name} {}", reply.status);
                self.check(key, &json["schema"], Direction::Reply, body)
            }
            (Value::Object(_), None) => Err("no JSON body is declared".into()),
            (_, Some(_)) => Err("a JSON body is declared".into()),
            (_, None) => Ok(()),
        }
    }

    fn check(&self, key: String, schema: &Value, to: Direction, value: &Value) -> Verdict {
        let mut validators = self.validators.lock().unwrap_or_else(PoisonError::into_inner);
        let validator = Arc::clone(validators.entry(key).or_insert_with_key(|key| {
            let compiled = jsonschema::draft201909::options()
                .should_validate_formats(false)
                .build(&schema::convert(&self.document, schema, to));
            Arc::new(compiled.unwrap_or_else(|error| panic!("the schema of {key}: {error}")))
        }));
        drop(validators);
        if validator.is_valid(value) {
            return Ok(());
        }
        let errors = validator.iter_errors(value).take(3);
        let errors: Vec<_> = errors.map(|e| format!("at `{}`: {e}", e.instance_path())).collect();
        Err(errors.join("; "))
    }

    fn resolve<'a>(&'a self, node: &'a Value) -> &'a Value {
        schema::resolve(&self.document, node)
    }
}
