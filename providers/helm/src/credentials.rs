//! Telling the credentials among an imported release's values, which nobody has marked as secret.

use isoform_kube::{Meta, Object, Table, entries, items};
use isoform_sdk::{Json, Value, path};

/// How the names of credentials end, in lower case and without separators.
const ENDINGS: [&str; 12] = [
    "accesskey",
    "accountkey",
    "apikey",
    "credential",
    "credentials",
    "passphrase",
    "passwd",
    "password",
    "privatekey",
    "secret",
    "secretkey",
    "token",
];

/// The values, secret wherever a key or the text itself suggests a credential. `objects` are the
/// release's.
pub fn marked(values: Json, objects: &[Object]) -> Value {
    let mut search = Search::default();
    objects.iter().for_each(|object| search.note_references(object.json()));
    search.visit(&values, "", "");
    Value { secret: search.found, ..values.into() }
}

#[derive(Default)]
struct Search {
    /// The names and keys by which objects refer to others. `tlsSecret: web` holds only a name.
    references: Table,
    found: Vec<String>,
}

impl Search {
    fn note_references(&mut self, json: &Json) {
        for (key, entry) in entries(json) {
            if let ("name" | "secretName" | "key", Some(name)) = (key.as_str(), entry.as_str()) {
                self.references.add(name);
            }
            self.note_references(entry);
        }
        items(json).iter().for_each(|item| self.note_references(item));
    }

    /// `name` is what the value at `pointer` is called.
    fn visit(&mut self, json: &Json, pointer: &str, name: &str) {
        let is_credential = match json {
            Json::String(value) if value.is_empty() || self.references.contains(value) => false,
            Json::String(value) => names_credential(name) || holds_credential(value),
            Json::Number(_) => names_credential(name),
            _ => false,
        };
        self.found.extend(is_credential.then(|| pointer.to_owned()));
        for (key, entry) in entries(json) {
            // As in a container's `env`, or in `password: {value: ...}`.
            let name = if key == "value" { json["name"].as_str().unwrap_or(name) } else { key };
            self.visit(entry, &path::pointer(pointer, key), name);
        }
        for (index, item) in items(json).iter().enumerate() {
            self.visit(item, &format!("{pointer}/{index}"), "");
        }
    }
}

fn names_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase().replace(['_', '-', '.'], "");
    !name.starts_with("existing") && ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// Whether the text has a private key, an address with a password, or a credential as a setting:
/// `postgres://app:PASSWORD@db`, `app:PASSWORD@tcp(db)/shop`, `Server=db;Password=PASSWORD`.
fn holds_credential(text: &str) -> bool {
    let has_password = |word: &str| {
        let (scheme, rest) = word.split_once("://").unwrap_or(("", word));
        let Some((user_info, host)) = rest.rsplit_once('@') else { return false };
        // An image's `name:tag@sha256:...` has the same form, but for the scheme.
        (!scheme.is_empty() || host.contains("tcp("))
            && !host.starts_with("sha256:")
            && user_info.split_once(':').is_some_and(|(_, password)| !password.is_empty())
    };
    let is_setting = |setting: &str| {
        let (name, value) = setting.split_once(['=', ':']).unwrap_or_default();
        let name = name.trim().trim_matches(['"', '\'']);
        !value.trim().is_empty() && (names_credential(name) || name.eq_ignore_ascii_case("pwd"))
    };
    text.contains("PRIVATE KEY-----")
        || text.split_whitespace().any(|word| has_password(word) || is_setting(word))
        || text.split(['\n', ';', '&', '?', ',', '{']).any(is_setting)
}

#[cfg(test)]
mod tests {
    use isoform_sdk::json;

    use super::*;

    #[test]
    fn credentials_are_told_by_their_form() {
        for text in [
            "postgres://app:p%40ss@db/app",
            "redis://:p/ss@cache:6379",
            "app:pass@tcp(db:3306)/shop",
            "jdbc:postgresql://db/app?user=a&password=b",
            "host=db password=b",
            "Server=db;Pwd=b",
            "[smtp]\npassword = b\n",
            "--api-key=b",
        ] {
            assert!(holds_credential(text), "{text}");
        }
        for text in [
            "https://db:5432/app",
            "ssh://git@example.com/app",
            "oci://example.com/app:1@sha256:00",
            "app:1@sha256:00",
            "password=",
        ] {
            assert!(!holds_credential(text), "{text}");
        }
    }

    #[test]
    fn a_name_of_a_secret_is_no_credential() {
        let values = json!({
            "adminPassword": 4711, "existingSecret": "a", "tlsSecret": "web", "token": "",
            "env": [{"name": "API_TOKEN", "value": "b"}, {"name": "MODE", "value": "c"}],
        });
        let ingress = Object::new(json!({"spec": {"tls": [{"secretName": "web"}]}}), None);
        assert_eq!(marked(values, &[ingress]).secret, ["/adminPassword", "/env/0/value"]);
    }
}
