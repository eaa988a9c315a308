//! Misspelt keywords in a provider's description. JSON Schema ignores a keyword that it does not
//! know, so `x-secrets` would leave a password in the clear without a word.

use isoform_model::description::Description;
use isoform_model::{Diagnostic, closest};
use isoform_protocol::json::items;
use isoform_protocol::names::key;
use isoform_protocol::names::keyword::{ENV, FLAGS};
use serde_json::Value as Json;

/// Keywords that hold a schema or a list of them.
const APPLICATORS: &str = "items prefixItems additionalItems unevaluatedItems contains \
    additionalProperties unevaluatedProperties propertyNames allOf anyOf oneOf not if then else \
    contentSchema";

/// Keywords that hold schemas by name.
const MAPS: &str = "properties patternProperties dependentSchemas $defs definitions";

/// The rest of JSON Schema, and what OpenAPI adds.
const OTHERS: &str = "$schema $id $ref $anchor $dynamicRef $dynamicAnchor $vocabulary \
    $comment type enum const multipleOf maximum exclusiveMaximum minimum exclusiveMinimum \
    maxLength minLength pattern maxItems minItems uniqueItems maxContains minContains \
    maxProperties minProperties required dependentRequired dependencies format contentEncoding \
    contentMediaType title description default deprecated readOnly writeOnly examples example \
    nullable discriminator xml externalDocs";

/// An error for each keyword that looks like a slip, and a warning for any other unknown one.
pub fn check_keywords(description: &Description) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    if description.host_plans && description.plans_deletes {
        let warning = Diagnostic::warning("`plansDeletes` has no effect beside `hostPlans`");
        found.push(warning.with_help("the host's `diff` knows only `holdsData` about a delete"));
    }
    check_schema(description.config.json(), "config", &mut found);
    for (kind, described) in description.resources.iter().chain(&description.lookups) {
        let keys = described.unknown_keys.keys();
        found.extend(keys.map(|own| unknown(own, kind, key::OF_TYPE.iter().copied())));
        check_schema(described.inputs.json(), &format!("{kind}.inputs"), &mut found);
        check_schema(described.outputs.json(), &format!("{kind}.outputs"), &mut found);
    }
    found
}

fn check_schema(schema: &Json, place: &str, found: &mut Vec<Diagnostic>) {
    for (index, item) in items(schema).iter().enumerate() {
        check_schema(item, &format!("{place}[{index}]"), found);
    }
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        let among = |words: &str| words.split(' ').any(|word| word == keyword);
        let is_flag = FLAGS.contains(&keyword.as_str());
        if among(APPLICATORS) {
            check_schema(value, &format!("{place}.{keyword}"), found);
        } else if among(MAPS) {
            for (name, inner) in value.as_object().into_iter().flatten() {
                check_schema(inner, &format!("{place}.{name}"), found);
            }
        } else if is_flag && !value.is_boolean() {
            let message = format!("`{keyword}` in `{place}` must be true or false, not {value}");
            found.push(Diagnostic::mistake(message));
        } else if !is_flag && keyword != ENV && !among(OTHERS) {
            let known = [ENV, APPLICATORS, MAPS, OTHERS].into_iter().flat_map(|it| it.split(' '));
            found.push(unknown(keyword, place, FLAGS.iter().copied().chain(known)));
        }
    }
}

fn unknown<'a>(keyword: &str, place: &str, known: impl Iterator<Item = &'a str>) -> Diagnostic {
    let message = format!("unknown keyword `{keyword}` in `{place}`");
    match closest(keyword, known) {
        Some(near) => Diagnostic::mistake(message).with_help(format!("did you mean `{near}`?")),
        None => Diagnostic::warning(message).with_help("it has no effect"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn findings(note: &Json) -> Vec<(bool, String)> {
        let description = json!({"name": "a", "version": "1", "resources": {"Note": note}});
        let found = check_keywords(&serde_json::from_value(description).unwrap());
        found.into_iter().map(|one| (one.is_error(), one.message)).collect()
    }

    #[test]
    fn a_slip_is_an_error_wherever_it_is() {
        for (note, message) in [
            (json!({"holdData": true}), "`holdData` in `Note`"),
            (json!({"inputs": {"requierd": []}}), "`requierd` in `Note.inputs`"),
            (json!({"inputs": {"$defs": {"a": {"x_replace": true}}}}), "in `Note.inputs.a`"),
            (json!({"outputs": {"items": {"anyOf": [{"secret": true}]}}}), "items.anyOf[0]`"),
            (json!({"inputs": {"x-secret": "true"}}), "must be true or false"),
        ] {
            let found = findings(&note);
            assert!(matches!(&found[..], [(true, own)] if own.contains(message)), "{found:?}");
        }
    }

    #[test]
    fn a_provider_that_leaves_diff_to_the_host_cannot_plan_deletes() {
        for deletes in [false, true] {
            let all =
                json!({"name": "a", "version": "1", "hostPlans": true, "plansDeletes": deletes});
            let found = check_keywords(&serde_json::from_value(all).unwrap());
            assert_eq!(found.len(), usize::from(deletes));
        }
    }

    #[test]
    fn names_and_values_are_no_keywords_and_a_vendors_keyword_is_allowed() {
        let inputs =
            json!({"properties": {"x-secrets": {"default": {"typ": 1}, "x-go-name": "A"}}});
        let warning = "unknown keyword `x-go-name` in `Note.inputs.x-secrets`".to_owned();
        assert_eq!(findings(&json!({"inputs": inputs})), [(false, warning)]);
    }
}
