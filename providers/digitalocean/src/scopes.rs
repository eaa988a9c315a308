//! The token scopes that DigitalOcean's API description asks for.

use isoform_sdk::rest::Result;

/// None if the token lacks the scope.
pub fn unless_forbidden<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.status() == Some(403) => Ok(None),
        other => other.map(Some),
    }
}

/// The scope that a request needs.
pub fn needed(method: &str, path: &str) -> Option<String> {
    let segments: Vec<_> = path.strip_prefix("/v2/")?.split('/').collect();
    let usual = match method {
        "GET" => "read",
        "POST" => "create",
        "DELETE" => "delete",
        _ => "update",
    };
    let (subject, verb) = match (segments.as_slice(), method) {
        (["account"], _) => ("account", usual),
        (["account", "keys", ..], _) => ("ssh_key", usual),
        (["actions", ..], _) => ("actions", usual),
        (["kubernetes", _, _, "kubeconfig"], _) => ("kubernetes", "access_cluster"),
        (["kubernetes", _, _, "node_pools" | "upgrade", ..], "POST" | "DELETE") => {
            ("kubernetes", "update")
        }
        (["kubernetes", ..], _) => ("kubernetes", usual),
        (["projects", _, "resources"], "POST") => ("project", "assign_resource"),
        (["registries", _, "docker-credentials"], _) | (["registries", "subscription"], "POST") => {
            ("registry", "update")
        }
        (["registries", ..], _) => ("registry", usual),
        (["volumes", _, "actions"], _) => ("block_storage_action", usual),
        (["volumes", ..], _) => ("block_storage", usual),
        ([plural, .., "actions" | "reset_auth"], "POST") => (plural.strip_suffix('s')?, "update"),
        ([plural, ..], _) => (plural.strip_suffix('s')?, usual),
        ([], _) => return None,
    };
    Some(format!("{subject}:{verb}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scope_follows_from_the_method_and_path() {
        for (method, path, scope) in [
            ("POST", "/v2/droplets", "droplet:create"),
            ("POST", "/v2/droplets/1/actions", "droplet:update"),
            ("PUT", "/v2/databases/a/resize", "database:update"),
            ("DELETE", "/v2/account/keys/1", "ssh_key:delete"),
            ("DELETE", "/v2/kubernetes/clusters/a/node_pools/b", "kubernetes:update"),
            ("POST", "/v2/volumes/a/actions", "block_storage_action:create"),
            ("GET", "/v2/load_balancers/a", "load_balancer:read"),
        ] {
            assert_eq!(needed(method, path).as_deref(), Some(scope));
        }
    }
}
