//! Pairing the fields of a render with those of an earlier revision, so that generated values stay.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use isoform_sprig::{Chance, MASK, SecretField, has_placeholder, show};
use serde_json::Value as Json;

use crate::document::{parse_document, split};
use crate::json::{as_text, list, text};
use crate::manifests::{NOTES, Rendered, notes_object};

/// One render to see where the values land and one to restore them. An authority that turns out
/// to need its lost key takes two more.
const MAX_RENDERS: usize = 4;

/// What earlier revisions of a release held.
#[derive(Default)]
pub struct Earlier {
    /// Those that count most come first.
    objects: Vec<Json>,
    /// The texts among their values, which were therefore not generated.
    given: Vec<String>,
}

fn items_or_self(document: &Json) -> &[Json] {
    match text(document, "kind").ends_with("List") && document["items"].is_array() {
        true => list(document, "items"),
        false => std::slice::from_ref(document),
    }
}

/// Each object that holds a secret, and the same with placeholders.
fn masked_objects(rendered: &Rendered) -> impl Iterator<Item = (&Json, &Json)> {
    let documents = rendered.masked.iter();
    documents.flat_map(|(real, masked)| items_or_self(real).iter().zip(items_or_self(masked)))
}

impl Earlier {
    /// How the warning about a field ends whose generated value is not kept.
    pub const ROTATED: &str = "gets a new generated value: the chart would not make the one it has";

    /// Takes in a release record. It counts for less than those before it.
    pub fn add(&mut self, record: &Json) {
        let hooks = list(record, "hooks").iter().map(|hook| text(hook, "manifest"));
        for document in split(text(record, "manifest")).into_iter().chain(hooks) {
            let document = parse_document(document).unwrap_or_default();
            self.objects.extend(items_or_self(&document).iter().cloned().map(with_both_spellings));
        }
        self.objects.push(notes_object(text(&record["info"], "notes")));
        let mut values = vec![&record["config"], &record["chart"]["values"]];
        while let Some(value) = values.pop() {
            match value {
                Json::Object(map) => values.extend(map.values()),
                Json::Array(items) => values.extend(items),
                // A short one may have been generated all the same.
                Json::String(text) if text.len() > 3 => self.given.push(text.clone()),
                _ => {}
            }
        }
    }

    /// Takes in what `fetch` finds for each object that holds a secret and that no record has.
    pub fn add_live<E>(
        &mut self,
        rendered: &Rendered,
        fetch: impl Fn(&Json) -> Result<Option<Json>, E>,
    ) -> Result<(), E> {
        for (real, masked) in masked_objects(rendered) {
            if real["kind"] != NOTES && self.counterpart(real, masked, rendered).is_none() {
                self.objects.extend(fetch(real)?.map(with_both_spellings));
            }
        }
        Ok(())
    }

    /// Renders until each generated value is the one that its field had. A warning names each
    /// field that cannot keep its own. `earlier` is called only if the chart generates anything.
    pub fn keep<E>(
        earlier: &dyn Fn(&Rendered) -> Result<Self, E>,
        chance: &mut Chance,
        render: &mut dyn FnMut(&mut Chance) -> Result<Rendered, E>,
    ) -> Result<Rendered, E> {
        let mut rendered = render(chance)?;
        if !chance.has_generated() {
            return Ok(rendered);
        }
        let earlier = earlier(&rendered)?;
        let mut fields = earlier.secret_fields(&rendered);
        for _ in 1..MAX_RENDERS {
            if !chance.restore(&fields, &|text| earlier.given.iter().any(|own| own == text)) {
                break;
            }
            rendered = render(chance)?;
            fields = earlier.secret_fields(&rendered);
        }
        let rotated = chance.rotated(&fields);
        rendered.warnings.extend(rotated.iter().map(|place| format!("{place} {}", Self::ROTATED)));
        Ok(rendered)
    }

    fn secret_fields(&self, rendered: &Rendered) -> Vec<SecretField> {
        let mut objects: Vec<_> = masked_objects(rendered).collect();
        // Where the copies of a value disagree, that in a Secret counts.
        let others: Vec<_> = objects.extract_if(.., |(real, _)| real["kind"] != "Secret").collect();
        let mut found = Vec::new();
        for (real, masked) in objects.into_iter().chain(others) {
            let label = [text(real, "kind"), &show(text(&masked["metadata"], "name"))].join("/");
            let earlier = self.counterpart(real, masked, rendered).unwrap_or(&Json::Null);
            pair(real, masked, earlier, &format!("{}: ", label.trim_end_matches('/')), &mut found);
        }
        found
    }

    /// The earlier object of the same name, or of a name that differs only in its generated part.
    fn counterpart(&self, real: &Json, masked: &Json, rendered: &Rendered) -> Option<&Json> {
        let field = |object: &Json, key| text(&object["metadata"], key).to_owned();
        let (name, namespace) = (field(real, "name"), field(real, "namespace"));
        let same_kind = || self.objects.iter().filter(|own| own["kind"] == real["kind"]);
        let same_name = || same_kind().filter(|own| field(own, "name") == name);
        let in_namespace = same_name().find(|own| field(own, "namespace") == namespace);
        // A template may come to spell out the release's namespace, or cease to.
        let unplaced = |own: &&Json| namespace.is_empty() || field(own, "namespace").is_empty();
        in_namespace.or_else(|| same_name().find(unplaced)).or_else(|| {
            let shown = show(text(&masked["metadata"], "name"));
            let (start, end) = (shown.split_once(MASK)?.0, shown.rsplit_once(MASK)?.1);
            let hooks = rendered.hooks.iter().map(|hook| &hook.manifest);
            let taken: Vec<_> = rendered.manifests.iter().chain(hooks).map(|m| m.name()).collect();
            same_kind().find(|own| {
                let own = field(own, "name");
                own.len() == name.len()
                    && own.starts_with(start)
                    && own.ends_with(end)
                    && !taken.contains(&own.as_str())
            })
        })
    }
}

/// A Secret's entry may move between `data` and `stringData`.
fn with_both_spellings(mut object: Json) -> Json {
    if object["kind"] == "Secret" {
        let entries = |key| object[key].as_object().cloned().unwrap_or_default();
        let (mut encoded, mut plain) = (entries("data"), entries("stringData"));
        for (key, value) in &plain {
            encoded.insert(key.clone(), STANDARD.encode(as_text(value).unwrap_or_default()).into());
        }
        for (key, value) in &encoded {
            let bytes = value.as_str().and_then(|value| STANDARD.decode(value).ok());
            plain.extend(bytes.map(|b| (key.clone(), String::from_utf8_lossy(&b).into())));
        }
        (object["data"], object["stringData"]) = (encoded.into(), plain.into());
    }
    object
}

/// The text of a scalar, or the lines of a list of them, such as a command's arguments.
fn flat(json: &Json) -> Option<String> {
    match json {
        Json::Null | Json::Object(_) => None,
        Json::Array(items) => Some(items.iter().map(flat).collect::<Option<Vec<_>>>()?.join("\n")),
        scalar => as_text(scalar),
    }
}

fn pair(real: &Json, masked: &Json, earlier: &Json, place: &str, found: &mut Vec<SecretField>) {
    match (real, flat(real).zip(flat(masked))) {
        _ if real == masked => {}
        (_, Some((text, masked))) if has_placeholder(&masked) => {
            let place = place.trim_end_matches('.').into();
            found.push(SecretField { place, text, masked, earlier: flat(earlier) });
        }
        (Json::Object(map), _) => {
            for (key, value) in map {
                pair(value, &masked[key], &earlier[key], &format!("{place}{key}."), found);
            }
        }
        (Json::Array(items), _) => {
            let [shown, earlier] =
                [masked, earlier].map(|l| l.as_array().map_or(&[][..], Vec::as_slice));
            let counterparts = counterparts(shown, earlier);
            for (index, (item, earlier)) in items.iter().zip(counterparts).enumerate() {
                let place = format!("{}[{index}].", place.trim_end_matches('.'));
                pair(item, &masked[index], earlier.unwrap_or(&Json::Null), &place, found);
            }
        }
        _ => {}
    }
}

/// How many scalars are the same and in the same place.
fn shared(one: &Json, other: &Json) -> usize {
    match one {
        Json::Object(map) => map.iter().map(|(key, value)| shared(value, &other[key])).sum(),
        Json::Array(items) => items.iter().enumerate().map(|(at, v)| shared(v, &other[at])).sum(),
        scalar => usize::from(scalar == other),
    }
}

/// For each masked item, the earlier one that has its name and most else in common with it; of
/// equals, the first that is left.
fn counterparts<'a>(items: &[Json], earlier: &'a [Json]) -> Vec<Option<&'a Json>> {
    let mut pairs_by_score = Vec::<Vec<(usize, usize)>>::new();
    for (index, item) in items.iter().enumerate() {
        for (other, old) in earlier.iter().enumerate() {
            if old["name"] == item["name"] || has_placeholder(text(item, "name")) {
                let score = shared(item, old);
                pairs_by_score.resize(pairs_by_score.len().max(score + 1), Vec::new());
                pairs_by_score[score].push((index, other));
            }
        }
    }
    let (mut found, mut left) = (vec![None; items.len()], Vec::from_iter(earlier.iter().map(Some)));
    for &(index, other) in pairs_by_score.iter().rev().flatten() {
        if found[index].is_none() {
            found[index] = left[other].take();
        }
    }
    found
}
