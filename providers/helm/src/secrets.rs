//! Marking the secrets in what a chart renders. The render follows them; a search for their text
//! is a last net, for a revision that Helm wrote and for what `lookup` finds in other objects.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use isoform_chart::{Manifest, Memo, Rendered};
use isoform_kube::{Meta, Object, api, at, entries, json, provider, text, with_secrets_of};
use isoform_sdk::{Json, Value, path};

/// A shorter secret counts only where it is the whole text, since it turns up by chance.
const SHORTEST_INSIDE: usize = 6;
/// Secrets also hold user names and ports, which are no reason to mask half a release.
const SHORTEST_DATA: usize = 10;
/// The lines of a key or certificate are found however they are indented.
const SHORTEST_LINE: usize = 32;
/// A shorter run of letters and digits is as likely a name, such as `postgres16`.
const SHORTEST_DIGEST: usize = 16;
/// Charts cut digests short, as in `sha256sum | trunc 8`. Ports have five digits.
const SHORTEST_HEX: usize = 6;

/// What names an object is always shown.
pub const NAMES: [&str; 4] = ["/apiVersion", "/kind", "/metadata/name", "/metadata/namespace"];

/// Takes a document's content, with its marks.
pub fn take_document(manifest: &mut Manifest) -> Value {
    Value { secret: manifest.secret.clone(), ..manifest.object.take().into() }
}

/// Moves the marks that cover an object's names to the parts beside them.
pub fn show_names(object: &mut Value) {
    for outer in ["", "/metadata"] {
        if object.secret.iter().any(|mark| mark == outer) {
            object.secret.retain(|mark| mark != outer);
            let keys = entries(at(&object.json, outer)).map(|(key, _)| key);
            object.secret.extend(keys.map(|key| path::pointer(outer, key)));
        }
    }
    object.secret.retain(|mark| !NAMES.contains(&mark.as_str()));
}

/// Makes an object secret wherever its namesake among `marked` is. False if it has none.
pub fn copy_marks(marked: &[Object], object: &mut Object) -> bool {
    let id = object.id();
    let Some(namesake) = marked.iter().find(|other| other.id() == id) else { return false };
    let copy = with_secrets_of(&namesake.manifest, object.manifest.json.clone());
    copy.secret.iter().for_each(|mark| object.manifest.conceal(mark));
    true
}

/// Finds what was computed from secret values in an object that cannot be rendered again, such as
/// a subchart's in a release record.
pub struct Derived {
    lower_case: Secrets,
    /// The release's values, as text.
    given: String,
}

impl Derived {
    pub fn new(inputs: &Value, record: &Json) -> Self {
        let secrets = Secrets::of(inputs).0.into_iter().map(|secret| secret.to_lowercase());
        let given = [&record["config"], &record["chart"]["values"]].map(Json::to_string).concat();
        Self { lower_case: Secrets(secrets.collect()), given }
    }

    /// Marks the secrets in any case, and what looks like a digest that the values do not hold.
    pub fn conceal(&self, object: &mut Value) {
        let is_new_digest = |word: &str| is_digest(word) && !self.given.contains(word);
        if !self.lower_case.0.is_empty() {
            conceal_leaves(object, &|leaf| {
                self.lower_case.is_in(&leaf.to_lowercase())
                    || leaf.split(|c: char| !c.is_ascii_alphanumeric()).any(is_new_digest)
            });
        }
    }
}

fn is_digest(word: &str) -> bool {
    let is_mixed =
        word.contains(|c: char| c.is_ascii_digit()) && word.contains(char::is_alphabetic);
    let is_hex = word.bytes().all(|byte| byte.is_ascii_hexdigit());
    (is_mixed && word.len() >= SHORTEST_DIGEST) || (is_hex && word.len() >= SHORTEST_HEX)
}

fn conceal_leaves(value: &mut Value, is_secret: &dyn Fn(&str) -> bool) {
    let mut marks = Vec::new();
    leaves(&value.json, "", &mut |pointer, leaf| {
        if is_secret(leaf) && !NAMES.contains(&pointer) {
            marks.push(pointer.to_owned());
        }
    });
    marks.iter().for_each(|mark| value.conceal(mark));
}

/// Puts a mask in the text of each document for each secret, and for each value of a Secret.
pub fn mask(rendered: &mut Rendered) {
    let hooks = rendered.hooks.iter_mut().map(|hook| &mut hook.manifest);
    for manifest in rendered.manifests.iter_mut().chain(hooks) {
        let mut document = Value::from(manifest.object.take());
        if provider::masked(&document) != document.json {
            document.secret = manifest.secret.clone();
            manifest.masked =
                Some(isoform_yaml::to_string(&provider::masked(&document)).trim_end().into());
        }
        if let Some(text) = manifest.masked.take() {
            manifest.text = text;
        }
    }
}

/// Texts that must not be shown.
#[derive(Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// Those in the user's values.
    pub fn of(inputs: &Value) -> Self {
        let (mut secrets, values) = (Self::default(), inputs.part("/values"));
        for mark in &values.secret {
            leaves(values.get(mark), "", &mut |_, leaf| secrets.add(leaf));
        }
        secrets
    }

    pub fn add_generated(&mut self, memo: &Memo) {
        memo.secrets().for_each(|secret| self.add(secret));
    }

    /// Adds the data of `object`, if it is a Secret.
    pub fn add_data(&mut self, object: &Json) {
        if object["kind"] != "Secret" || object["type"] == "helm.sh/release.v1" {
            return;
        }
        let encoded = entries(&object["data"]).filter_map(|(_, value)| decode(text(value)));
        let plain = entries(&object["stringData"]).map(|(_, value)| text(value).to_owned());
        for data in encoded.chain(plain) {
            if data.len() >= SHORTEST_DATA && !object.name().contains(&data) {
                self.0.push(data);
            }
        }
    }

    fn add(&mut self, secret: &str) {
        let secret = secret.trim();
        let lines = secret.lines().map(str::trim);
        let lines = lines.filter(|line| line.len() >= SHORTEST_LINE && !line.starts_with("-----"));
        let quoted = Json::from(secret).to_string();
        let (json, url) = (&quoted[1..quoted.len() - 1], api::escape(secret));
        // Go's `toJson` and `urlquery` have spellings of their own.
        let go_json = json.replace('&', "\\u0026").replace('<', "\\u003c").replace('>', "\\u003e");
        let forms = [secret, json, &go_json, &url, &url.replace("%20", "+")];
        for form in forms.into_iter().chain(lines.take(2)) {
            if !form.is_empty() && self.0.last().is_none_or(|last| last != form) {
                self.0.push(form.into());
            }
        }
        if secret.len() >= SHORTEST_INSIDE {
            self.0.push(STANDARD.encode(secret));
        }
    }

    fn is_in(&self, text: &str) -> bool {
        let holds = |secret: &String| match secret.len() {
            ..SHORTEST_INSIDE => text == secret,
            _ => text.contains(secret.as_str()),
        };
        self.0.iter().any(holds)
    }

    /// Marks each string and number that holds a secret, as it is or in base64.
    pub fn conceal(&self, value: &mut Value) {
        if !self.0.is_empty() {
            conceal_leaves(value, &|leaf| {
                self.is_in(leaf) || decode(leaf).is_some_and(|plain| self.is_in(&plain))
            });
        }
    }

    /// The same for a release's notes.
    pub fn conceal_notes(&self, outputs: &mut Value) {
        let mut notes = outputs.part("/notes");
        self.conceal(&mut notes);
        outputs.set("/notes", notes);
    }
}

fn decode(encoded: &str) -> Option<String> {
    String::from_utf8(STANDARD.decode(encoded).ok()?).ok()
}

/// Visits the strings and numbers, with their pointers.
fn leaves(json: &Json, pointer: &str, visit: &mut dyn FnMut(&str, &str)) {
    match json {
        Json::String(leaf) => visit(pointer, leaf),
        Json::Number(number) => visit(pointer, &number.to_string()),
        _ => json::parts(json, pointer).iter().for_each(|(at, part)| leaves(part, at, visit)),
    }
}

#[cfg(test)]
mod tests {
    use isoform_sdk::json;

    use super::*;

    #[test]
    fn a_digest_is_found_however_short_it_is_cut() {
        let mut inputs = Value::default();
        inputs.set("/values/password", Value::secret("hunter22"));
        let record = json!({"config": {"commit": "3fa9c1d"}});
        let mut value =
            Value::from(json!(["v-20d2fe", "272105245", "HUNTER22", "3fa9c1d", "pg16", 30080]));
        Derived::new(&inputs, &record).conceal(&mut value);
        assert_eq!(value.secret, ["/0", "/1", "/2"]);
    }

    #[test]
    fn copies_are_found_in_their_usual_forms() {
        let mut inputs = Value::default();
        inputs.set("/values/db", Value::secret(json!({"password": "p@ss\"word", "pin": 4711})));
        let mut value = Value::from(json!({
            "a": "pg://u:p%40ss%22word@h",
            "b": STANDARD.encode("u:p@ss\"word"),
            "c": ["{\"p\": \"p@ss\\\"word\"}", 4711],
            "d": "port 47110",
        }));
        Secrets::of(&inputs).conceal(&mut value);
        assert_eq!(value.secret, ["/a", "/b", "/c/0", "/c/1"]);

        inputs.set("/values/db", Value::secret("a&b <c> d+e"));
        let mut value =
            Value::from(json!(["a\\u0026b \\u003cc\\u003e d+e", "a%26b+%3Cc%3E+d%2Be"]));
        Secrets::of(&inputs).conceal(&mut value);
        assert_eq!(value.secret, ["/0", "/1"]);
    }
}
