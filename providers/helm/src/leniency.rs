//! What Helm 3 sends and the server only warns of, but a server-side apply refuses.

use isoform_sdk::{Json, Problem};

/// Takes out what the server rejected, if it would have had no effect. Returns whether it did.
pub fn drop_rejected(body: &mut Json, problem: &Problem) -> bool {
    let Some(path) = &problem.path else { return false };
    if problem.message.ends_with(": unknown field") {
        let (parent, field) = path.rsplit_once('.').unwrap_or(("", path));
        return part(body, parent).and_then(|map| map.as_object_mut()?.remove(field)).is_some();
    }
    // Of two variables with one name, the container sees the last.
    let repeated = problem.message.contains("duplicate entries") && path.ends_with(".env");
    let Some(Json::Array(list)) = part(body, path).filter(|_| repeated) else { return false };
    let is_repeated = |at: &usize| list[at + 1..].iter().any(|it| it["name"] == list[*at]["name"]);
    (0..list.len()).find(is_repeated).map(|at| list.remove(at)).is_some()
}

/// The part at a path like `spec.containers[name=api].ports[0]`.
fn part<'a>(mut json: &'a mut Json, path: &str) -> Option<&'a mut Json> {
    for step in path.split_terminator(['.', '[']) {
        json = match step.strip_suffix(']').map(|item| item.split_once('=').ok_or(item)) {
            None => json.get_mut(step)?,
            Some(Err(index)) => json.get_mut(index.parse::<usize>().ok()?)?,
            Some(Ok((key, value))) => {
                let number = value.parse::<i64>().ok();
                let fits =
                    |own: &Json| own == value || (number.is_some() && own.as_i64() == number);
                json.as_array_mut()?.iter_mut().find(|item| fits(&item[key]))?
            }
        };
    }
    Some(json)
}

#[cfg(test)]
mod tests {
    use isoform_sdk::json;

    use super::*;

    #[test]
    fn only_what_has_no_effect_is_dropped() {
        let env = [json!({"name": "A", "value": "1"}), json!({"name": "A", "value": "2"})];
        let mut body =
            json!({"x": 1, "c": [{"name": "a", "env": env, "ports": [{"p": 1, "x": 1}]}]});
        for (path, fault, dropped) in [
            ("x", "unknown field", true),
            ("c[name=a].ports[p=1].x", "unknown field", true),
            ("c[name=b].x", "unknown field", false),
            ("c[0].env", "duplicate entries for key [name=\"A\"]", true),
            ("c[0].ports", "duplicate entries for key [p=1]", false),
            ("c[0].name", "expected number", false),
        ] {
            let problem = Problem::new(format!("the cluster rejects {path}: {fault}")).at(path);
            assert_eq!(drop_rejected(&mut body, &problem), dropped, "{path}");
        }
        assert_eq!(body, json!({"c": [{"name": "a", "env": [env[1]], "ports": [{"p": 1}]}]}));
    }
}
