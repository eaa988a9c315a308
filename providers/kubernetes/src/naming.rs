//! Names and namespaces for objects that state none.

use isoform_kube::kinds::{self, CRD};
use isoform_kube::{Meta, Object, api, text};
use isoform_sdk::{Call, Json, Problem, Result, Value};

const SUFFIX: usize = 8;
/// Names end up in labels and host names, even where the kind allows longer ones.
const LONGEST: usize = 63;

/// The end of the names that this run generates for the resource.
pub fn suffix(call: &Call) -> &str {
    call.options.seed.get(..SUFFIX).unwrap_or_default()
}

/// Names an object that has no name. It keeps `old`'s, unless it is a ConfigMap or Secret with
/// other content: that gets a successor, so that its users roll over to it.
pub fn name(call: &Call, object: &mut Object, old: Option<&Object>) {
    let pointer = "/metadata/name";
    if !object.manifest.is_known(pointer) || !object.name().is_empty() {
        return;
    }
    let (kind, manifest) = (object.group_kind(), &object.manifest);
    let renewed = kinds::holds_config(kind) && !call.options.import;
    let kept = old.filter(|old| !renewed || object.has_content_of(old)).map_or("", Object::name);
    let in_group = |first: &str| {
        let is_known = manifest.is_known(first) && manifest.is_known("/spec/group");
        let [first, group] = [first, "/spec/group"].map(|pointer| text(manifest.get(pointer)));
        is_known.then(|| format!("{first}.{group}"))
    };
    let name = match kind {
        CRD => in_group("/spec/names/plural"),
        ("apiregistration.k8s.io", _) => in_group("/spec/version"),
        _ if !kept.is_empty() => Some(kept.into()),
        ("", "Namespace") => Some(slug(&call.address, LONGEST)),
        // Content that is unknown may yet turn out to be the old one.
        _ if call.options.provisional || (old.is_some() && !manifest.unknown.is_empty()) => None,
        _ => {
            let prefix = "/metadata/generateName";
            let prefix = manifest.str(prefix).filter(|_| !manifest.has_secret(prefix));
            let room = kinds::longest_name(kind).min(LONGEST) - SUFFIX - 1;
            Some(format!("{}-{}", slug(prefix.unwrap_or(&call.address), room), suffix(call)))
        }
    };
    object.manifest.set(pointer, name.map_or_else(Value::unknown, |name| Json::from(name).into()));
}

/// Whether it is a ConfigMap or Secret whose name ends as a generated one does. So does
/// `tls-20240101`: only the engine knows whether the user wrote the name.
pub fn looks_generated(object: &Object) -> bool {
    let ending = object.name().as_bytes().last_chunk::<{ SUFFIX + 1 }>();
    kinds::holds_config(object.group_kind())
        && matches!(ending, Some([b'-', suffix @ ..]) if suffix.iter().all(u8::is_ascii_hexdigit))
}

/// A DNS label that starts with a letter.
pub fn slug(text: &str, longest: usize) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = words.collect::<Vec<_>>().join("-").to_ascii_lowercase();
    if !slug.starts_with(|c: char| c.is_ascii_lowercase()) {
        slug.insert(0, 'x');
    }
    slug.truncate(longest);
    slug.trim_end_matches('-').to_owned()
}

/// The namespace for what names none; empty offline. One that was chosen `earlier` stays, or a
/// colleague's kubeconfig would move everything.
pub fn namespace(call: &Call, earlier: &str, warnings: &mut Vec<Problem>) -> Result<String> {
    if call.options.offline {
        return Ok(earlier.into());
    }
    let default = api::default_namespace()?;
    if earlier.is_empty() || earlier == default {
        return Ok(default);
    }
    let message = format!(
        "it names no namespace and stays in `{earlier}`, though the default is `{default}`"
    );
    warnings.push(Problem::new(message).help("name the namespace that it should be in"));
    Ok(earlier.into())
}

#[cfg(test)]
mod tests {
    use isoform_sdk::json;

    use super::*;

    fn named(kind: &str, address: &str, data: &str, old: Option<&Object>) -> Object {
        let mut call = Call { address: address.into(), ..Call::default() };
        call.options.seed = if old.is_some() { "b" } else { "a" }.repeat(64);
        let mut object =
            Object::new(json!({"apiVersion": "v1", "kind": kind, "data": {"a": data}}), None);
        name(&call, &mut object, old);
        object
    }

    #[test]
    fn the_prefix_is_shortened_and_never_the_suffix() {
        assert_eq!(named("Service", "shop/My_api[eu]", "", None).name(), "shop-my-api-eu-aaaaaaaa");
        assert_eq!(named("Namespace", "shop", "", None).name(), "shop");
        let long = named("Service", &"9".repeat(99), "", None);
        assert!(long.validate().is_ok() && long.name().ends_with("-aaaaaaaa"));
    }

    #[test]
    fn a_config_map_gets_a_new_name_with_new_content() {
        let old = named("ConfigMap", "c", "1", None);
        assert_eq!(named("ConfigMap", "c", "1", Some(&old)).name(), "c-aaaaaaaa");
        assert_eq!(named("ConfigMap", "c", "2", Some(&old)).name(), "c-bbbbbbbb");
    }
}
