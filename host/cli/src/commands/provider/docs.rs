//! A provider's reference as Markdown, made from its schemas.

use isoform_model::description::Description;
use isoform_protocol::json::items;
use serde_json::Value as Json;

/// Bounds a table, since `$ref`s can make a small schema unfold without end.
const MOST_ROWS: usize = 2000;
const DEEPEST: usize = 8;

const HOLDS_DATA: &str = "It holds data, so `up` deletes or replaces one only if it is named.";

const MARKS: [(&str, &str); 9] = [
    ("x-secret", "Secret."),
    ("x-credential", "A credential: the provider never sees it."),
    ("x-replace", "A change replaces the resource."),
    ("x-stable", "Stays the same in an update."),
    ("x-ephemeral", "Secret, and never stored."),
    ("x-literal", "Not interpolated."),
    ("x-path", "A path that the provider may reach."),
    ("x-url", "An address that the provider may reach."),
    ("x-command", "A command that the provider may run."),
];

pub fn page(provider: &Description) -> String {
    let grants: Vec<_> = provider.grants_in_words().iter().map(|one| format!("- {one}")).collect();
    let mut blocks = vec![
        format!("# {} {}", provider.name, provider.version),
        provider.description.clone(),
        "## Grants".into(),
        if grants.is_empty() { "None: it can only compute.".into() } else { grants.join("\n") },
    ];
    blocks.extend(table("## Configuration", provider.config.json()));
    for (noun, types) in [("Resource", &provider.resources), ("Lookup", &provider.lookups)] {
        for (kind, described) in types {
            blocks.push(format!("## {noun} `{}:{kind}`", provider.name));
            blocks.push(described.description.clone());
            blocks.extend(described.holds_data.then(|| HOLDS_DATA.into()));
            blocks.extend(table("### Inputs", described.inputs.json()));
            blocks.extend(table("### Outputs", described.outputs.json()));
        }
    }
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}

fn table(heading: &str, schema: &Json) -> Option<String> {
    let mut table = Table { root: schema, rows: Vec::new(), open: Vec::new(), visits: 0 };
    table.descend("", schema);
    let head = "| Property | Type | Description |\n|---|---|---|";
    (!table.rows.is_empty()).then(|| format!("{heading}\n\n{head}\n{}", table.rows.join("\n")))
}

struct Table<'a> {
    root: &'a Json,
    rows: Vec<String>,
    /// The schemas that are being listed, outermost first.
    open: Vec<&'a Json>,
    visits: usize,
}

impl<'a> Table<'a> {
    /// Adds a row for each property at or below `schema`.
    fn descend(&mut self, path: &str, schema: &'a Json) {
        let recurs = self.open.iter().any(|open| std::ptr::eq(*open, schema));
        self.visits += 1;
        if recurs || self.open.len() > 2 * DEEPEST || self.visits > 10 * MOST_ROWS {
            return;
        }
        self.open.push(schema);
        let joined = |key: &str| if path.is_empty() { key.into() } else { format!("{path}.{key}") };
        for (key, property) in schema["properties"].as_object().into_iter().flatten() {
            if self.rows.len() < MOST_ROWS {
                let required = items(&schema["required"]).iter().any(|name| name == key);
                self.rows.push(self.row(&joined(key), property, required));
                self.descend(&joined(key), property);
            }
        }
        if let Some(item) = schema.get("items") {
            self.descend(&format!("{path}[]"), item);
        }
        if let Some(values) = schema.get("additionalProperties") {
            self.descend(&joined("*"), values);
        }
        for form in self.forms(schema) {
            self.descend(path, form);
        }
        self.open.pop();
    }

    /// What a schema refers to, or is a choice or a sum of.
    fn forms(&self, schema: &'a Json) -> Vec<&'a Json> {
        let target =
            schema["$ref"].as_str().and_then(|to| self.root.pointer(to.strip_prefix('#')?));
        let branches = ["allOf", "anyOf", "oneOf"].into_iter().flat_map(|key| items(&schema[key]));
        target.into_iter().chain(branches).collect()
    }

    fn row(&self, path: &str, schema: &'a Json, required: bool) -> String {
        let said: Vec<_> = [schema].into_iter().chain(self.forms(schema)).collect();
        let keyword = |key: &str| said.iter().find_map(|form| form.get(key));
        let mut notes = Vec::new();
        notes.extend(required.then(|| "**Required.**".to_owned()));
        notes.extend(keyword("description").and_then(Json::as_str).map(str::to_owned));
        notes.extend(keyword("x-env").map(|names| format!("Read from {}.", choices(items(names)))));
        let default = keyword("default").filter(|value| !value.is_null());
        notes.extend(default.map(|value| format!("Default: `{value}`.")));
        let marks = MARKS.iter().filter(|(mark, _)| keyword(mark).is_some_and(|set| set == true));
        notes.extend(marks.map(|(_, words)| (*words).to_owned()));
        let cells = [format!("`{path}`"), self.type_of(schema, 0), notes.join(" ")];
        format!("| {} |", cells.map(|cell| cell.replace('|', "\\|").replace('\n', " ")).join(" | "))
    }

    fn type_of(&self, schema: &'a Json, depth: usize) -> String {
        if let Some(options) = schema["enum"].as_array() {
            return choices(options);
        }
        if let Some(only) = schema.get("const") {
            return choices(std::slice::from_ref(only));
        }
        let inner = |schema: &'a Json| match depth < 4 {
            true => self.type_of(schema, depth + 1),
            false => "any".to_owned(),
        };
        let word = |name: &str| match name {
            "array" => format!("list of {}", inner(&schema["items"])),
            "object" if schema["additionalProperties"].is_object() => {
                format!("map of {}", inner(&schema["additionalProperties"]))
            }
            other => other.to_owned(),
        };
        let named = [&schema["type"]].into_iter().chain(items(&schema["type"]));
        let mut words: Vec<_> = named.filter_map(Json::as_str).map(word).collect();
        if words.is_empty() {
            words.extend(self.forms(schema).into_iter().take(DEEPEST).map(inner));
        }
        words.retain(|word| word != "null");
        words.dedup();
        if words.is_empty() { "any".into() } else { words.join(" or ") }
    }
}

fn choices(options: &[Json]) -> String {
    let word = |one: &Json| one.as_str().map_or_else(|| format!("`{one}`"), |s| format!("`{s}`"));
    options.iter().map(word).collect::<Vec<_>>().join(" or ")
}
