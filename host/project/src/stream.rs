//! The manifests of a whole stack, as one YAML stream that a validator accepts.

use std::collections::BTreeSet;

use isoform_engine::{RenderedResource, RenderedStack};
use isoform_model::{Address, Diagnostic, MASK, Path, Scrubber, Step, printable};
use serde_json::{Value as Json, json};

/// Stands for secret text. Unlike the usual mask, it is valid as a name, a label and base64.
const REDACTED: &str = "redacted";

/// How many fields of a resource a warning names.
const MOST_NAMED: usize = 8;

pub(crate) struct Stream {
    pub(crate) text: String,
    /// What stood in, and what is missing.
    pub(crate) warnings: Vec<Diagnostic>,
}

impl Stream {
    /// Without a `scrubber`, the secrets are shown.
    pub(crate) fn of(
        stack: &RenderedStack,
        scrubber: Option<&Scrubber>,
    ) -> Result<Self, Diagnostic> {
        let (mut text, mut unknowns, mut secrets) = (String::new(), Vec::new(), Vec::new());
        for (address, RenderedResource { manifests, unknown }) in &stack.resources {
            let mut documents = parse(address, &manifests.text)?;
            if let Some(scrubber) = scrubber {
                let mut redactor = Redactor { scrubber, places: BTreeSet::new() };
                let masked = parse(address, &manifests.masked)?.into_iter().enumerate();
                let real = |at: usize| documents.get(at).unwrap_or(&Json::Null);
                documents =
                    masked.map(|(at, it)| redactor.redact(it, real(at), &mut Vec::new())).collect();
                secrets.extend(listed(address, redactor.places.iter()));
            }
            unknowns.extend(listed(address, unknown.iter()));
            // A line break in an address must not end the comment.
            let address = printable(address.as_str()).replace('\n', "\\n");
            for document in documents.iter().filter(|document| !document.is_null()) {
                text +=
                    &format!("---\n# Resource: {address}\n{}", isoform_yaml::to_string(document));
            }
        }
        let warning = |headline: &str, lines: Vec<String>| {
            let message = format!("{headline}\n{}", lines.join("\n"));
            (!lines.is_empty()).then(|| Diagnostic::warning(message))
        };
        let incomplete = stack.incomplete.iter().map(Address::to_string).collect();
        let warnings = [
            warning("stand-ins take the place of these secrets", secrets)
                .map(|warning| warning.with_help("pass --show-secrets to see them")),
            warning("stand-ins take the place of these unknown values", unknowns),
            warning(
                "these are left out, since what they hold is not known until apply",
                incomplete,
            ),
            text.is_empty().then(|| Diagnostic::warning("no resource of the stack has manifests")),
        ];
        Ok(Self { text, warnings: warnings.into_iter().flatten().collect() })
    }
}

fn parse(address: &Address, text: &str) -> Result<Vec<Json>, Diagnostic> {
    // The parser's own message could quote a secret.
    let error = |_| Diagnostic::error("its provider rendered invalid YAML").about(address);
    let documents = isoform_yaml::parse_stream(text).map_err(error)?;
    Ok(documents.into_iter().map(|document| document.value).collect())
}

/// "api: spec.replicas, data.url"; none if there is no path.
fn listed<'a>(address: &Address, paths: impl ExactSizeIterator<Item = &'a Path>) -> Option<String> {
    let more = paths.len().saturating_sub(MOST_NAMED);
    let mut names: Vec<_> = paths.take(MOST_NAMED).map(Path::to_string).collect();
    names.extend((more > 0).then(|| format!("and {more} more")));
    (!names.is_empty()).then(|| format!("{address}: {}", names.join(", ")))
}

/// Turns masks into values of the type that they hide.
struct Redactor<'a> {
    /// For the secrets that the provider did not know of.
    scrubber: &'a Scrubber,
    places: BTreeSet<Path>,
}

impl Redactor<'_> {
    /// Of `real`, only the types reach the result.
    fn redact(&mut self, masked: Json, real: &Json, path: &mut Vec<Step>) -> Json {
        let mut part = |own: &mut Self, step: Step, masked: Json, real: &Json| {
            path.push(step);
            let part = own.redact(masked, real, path);
            path.pop();
            part
        };
        let stand_in = match masked {
            Json::Array(items) => {
                let item = |(at, item)| part(self, Step::Index(at), item, &real[at]);
                return items.into_iter().enumerate().map(item).collect();
            }
            Json::Object(entries) => {
                let entry = |(key, value): (String, Json)| {
                    let shown = self.scrubbed(&key).unwrap_or_else(|| key.clone());
                    (shown.clone(), part(self, Step::Key(shown), value, &real[&key]))
                };
                return Json::Object(entries.into_iter().map(entry).collect());
            }
            Json::String(text) if text == MASK => match real {
                Json::Null => Json::Null,
                Json::Bool(_) => json!(false),
                Json::Number(_) => json!(1),
                Json::String(_) => json!(REDACTED),
                Json::Array(_) => json!([]),
                Json::Object(_) => json!({}),
            },
            Json::String(text) => match self.scrubbed(&text) {
                Some(scrubbed) => scrubbed.into(),
                None => return text.into(),
            },
            Json::Number(number) if self.scrubber.is_in(&number.to_string()) => json!(1),
            other => return other,
        };
        self.places.insert(Path(path.clone()));
        stand_in
    }

    /// None if it holds no secret.
    fn scrubbed(&self, text: &str) -> Option<String> {
        self.scrubber.is_in(text).then(|| self.scrubber.scrub(text).replace(MASK, REDACTED))
    }
}
