//! Which requests a provider may send to its cluster. No I/O.

use isoform_kube::{ClusterRequest, escaped};
use isoform_model::grants::ClusterGrant;
use percent_encoding::percent_decode_str;

use crate::refusal::Refusal;

/// Also keeps a query below the number of parameters at which Go stops reading them.
const LONGEST_PATH: usize = 8 << 10;

/// Subresources that lead out of the API, into a container, a node or a service.
const TUNNELS: [&str; 4] = ["exec", "attach", "portforward", "proxy"];

/// What any provider with a cluster may read.
const OPEN: [&str; 7] = ["api", "apis", "version", "openapi", "healthz", "livez", "readyz"];

/// What a path leads to, as the API server reads it.
enum Target {
    /// The server's version, health, schemas or list of groups.
    Server,
    /// A part of an API group: the segments after the version, less the namespace.
    Group(String, Vec<String>),
}

/// Reads a path without its query. Whatever the server or a proxy could read otherwise is refused.
fn target(path: &str) -> Result<Target, &'static str> {
    let plain = path.bytes().all(|byte| byte.is_ascii_graphic() && !b"#?\\".contains(&byte));
    let rest = path.strip_prefix('/').filter(|_| plain).ok_or("that is not a plain path")?;
    let decode = |segment| {
        let text = percent_decode_str(segment).decode_utf8().ok()?;
        let odd = matches!(&*text, "" | "." | "..") || text.contains(['/', '%', '\\', ';']);
        (!odd).then(|| text.into_owned())
    };
    let segments: Option<Vec<_>> =
        rest.strip_suffix('/').unwrap_or(rest).split('/').map(decode).collect();
    let segments = segments.ok_or("a segment of the path is empty, dotted or hides a slash")?;
    let segments: Vec<_> = segments.iter().map(String::as_str).collect();
    let (group, rest) = match segments[..] {
        ["api", _, ref rest @ ..] => ("", rest),
        ["apis", group, _, ref rest @ ..] => (group, rest),
        ["apis", group] => (group, &[][..]),
        [first, ..] if OPEN.contains(&first) => return Ok(Target::Server),
        _ => return Err("no grant opens paths outside the Kubernetes API"),
    };
    let rest = match rest {
        ["namespaces", _, "status" | "finalize"] => rest,
        ["namespaces", _, inner @ ..] if !inner.is_empty() => inner,
        _ => rest,
    };
    let is_tunnel = |name: &&str| TUNNELS.iter().any(|own| own.eq_ignore_ascii_case(name));
    if rest.len() > 3 || rest.first().into_iter().chain(rest.get(2)).any(is_tunnel) {
        return Err("no grant allows exec, attach, port-forward or proxy");
    }
    if rest.first() == Some(&"watch") {
        return Err("streams go through `cluster.watch`");
    }
    Ok(Target::Group(group.into(), rest.iter().map(|&segment| segment.into()).collect()))
}

/// Refuses a group that the grant does not list.
pub(super) fn check_group(
    grant: &ClusterGrant,
    group: &str,
    action: impl Fn() -> String,
) -> Result<(), Refusal> {
    if grant.groups.iter().any(|own| own == "*" || own == group) {
        return Ok(());
    }
    Err(Refusal::needs(action(), &format!(r#""cluster": {{"groups": ["{group}"]}}"#)))
}

/// The group, if the path is exactly that of a group version.
pub(super) fn group_version(path: &str) -> Option<String> {
    let Ok(Target::Group(group, rest)) = target(path) else { return None };
    (rest.is_empty() && !path.ends_with('/')).then_some(group)
}

/// Decides a wait for one object of a collection.
pub(super) fn check_watch(grant: &ClusterGrant, path: &str, name: &str) -> Result<(), Refusal> {
    let action = || format!("watch {path}/{name}");
    match target(&format!("{path}/{}", escaped(name))) {
        Ok(Target::Group(group, rest)) if rest.len() == 2 && rest[1] == name => {
            check_group(grant, &group, action)
        }
        Ok(_) => Err(Refusal::new(action(), "that is not an object of a collection")),
        Err(reason) => Err(Refusal::new(action(), reason)),
    }
}

/// Decides a request. Unless the call `writes`, it must change nothing.
pub(super) fn check(
    grant: &ClusterGrant,
    request: &ClusterRequest,
    writes: bool,
) -> Result<(), Refusal> {
    let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
    let action = || format!("send {} {path} to the cluster", request.method);
    let refuse = |reason| Err(Refusal::new(action(), reason));
    if !["GET", "POST", "PUT", "PATCH", "DELETE"].contains(&request.method.as_str()) {
        return refuse("the API takes GET, POST, PUT, PATCH and DELETE");
    }
    if request.path.len() > LONGEST_PATH || query.contains('#') {
        return refuse("that is not a plain path");
    }
    let mut parameters = url::form_urlencoded::parse(query.as_bytes());
    let is_set = |value: &str| !matches!(value, "false" | "0");
    if parameters.any(|(key, value)| matches!(&*key, "watch" | "follow") && is_set(&value)) {
        return refuse("streams go through `cluster.watch`");
    }
    let rest = match target(path) {
        Err(reason) => return refuse(reason),
        Ok(Target::Server) if request.method == "GET" => return Ok(()),
        Ok(Target::Server) => return refuse("that path can only be read"),
        Ok(Target::Group(group, rest)) => check_group(grant, &group, action).map(|()| rest)?,
    };
    // Some servers hand out a working token even in a dry run.
    let mints = rest.get(2).is_some_and(|subresource| subresource == "token");
    if writes || request.is_harmless() && !mints {
        return Ok(());
    }
    Err(Refusal::outside_write(action() + if mints { "" } else { " without dryRun=All" }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decide(groups: &[&str], line: &str, body: &str, writes: bool) -> Result<(), Refusal> {
        let grant = ClusterGrant { groups: groups.iter().map(|&group| group.into()).collect() };
        let (method, path) = line.split_once(' ').unwrap();
        let (method, body) = (method.into(), body.into());
        let request = ClusterRequest { method, body, ..ClusterRequest::get(path) };
        check(&grant, &request, writes)
    }

    #[test]
    fn groups_need_their_grant() {
        let deployments = "GET /apis/apps/v1/namespaces/a/deployments";
        assert!(decide(&["apps"], deployments, "", false).is_ok());
        assert!(decide(&["*"], deployments, "", false).is_ok());
        assert!(decide(&[], "GET /version", "", false).is_ok());
        let refusal = decide(&[""], deployments, "", false).unwrap_err();
        assert_eq!(refusal.reason, r#"that needs the grant `"cluster": {"groups": ["apps"]}`"#);
        assert!(decide(&["apps"], "GET /api/v1/secrets", "", false).is_err());
    }

    #[test]
    fn tunnels_and_disguised_paths_are_refused_under_any_grant() {
        for path in [
            "/api/v1/namespaces/a/pods/b/exec?command=sh",
            "/api/v1/namespaces/a/pods/b/%65xec",
            "/api/v1/namespaces/a/pods/b/EXEC/",
            "/api/v1/namespaces/a/pods/b%2Fexec",
            "/api/v1/namespaces/a/pods/b%252Fexec",
            "/api/v1/namespaces/a/pods/b/log/../attach",
            "/api/v1/namespaces/a/pods/b/%2e%2e/c",
            "/api/v1/namespaces/a/pods//b/portforward",
            "/api/v1/namespaces/a/services/b:80/proxy/x",
            "/api/v1/nodes/b/proxy",
            "/api/v1/proxy/nodes/b",
            "/api/v1/watch/pods",
            "/api/v1/pods?w%61tch=1",
            "/openapi/../api/v1/secrets",
            "/debug/pprof",
            "/logs/syslog",
            "//host.example/api",
            "https://host.example/api",
        ] {
            assert!(decide(&["*"], &format!("GET {path}"), "", true).is_err(), "{path}");
        }
    }

    #[test]
    fn objects_may_bear_the_names_of_tunnels() {
        for path in [
            "/api/v1/namespaces/proxy/services/proxy",
            "/api/v1/namespaces/exec",
            "/api/v1/namespaces/watch/pods/exec/log?tailLines=5",
            "/apis/rbac.authorization.k8s.io/v1/clusterroles/system%3Aproxy",
        ] {
            assert_eq!(decide(&["*"], &format!("GET {path}"), "", false), Ok(()), "{path}");
        }
    }

    #[test]
    fn a_preview_sends_only_true_dry_runs() {
        let allowed = |method: &str, tail: &str, body: &str| {
            decide(&["*"], &format!("{method} /api/v1/namespaces/a/pods/b{tail}"), body, false)
                .is_ok()
        };
        assert!(allowed("PATCH", "?fieldManager=x&dryRun=All", "{}"));
        assert!(allowed("DELETE", "?dryRun=All", ""));
        assert!(allowed("DELETE", "", r#"{"dryRun": ["All"]}"#));
        assert!(!allowed("DELETE", "?dryRun=All", "{}"));
        for tail in ["", "?x=dryRun=All", "?x=1;dryRun=All", "?x#&dryRun=All", "?dryRun="] {
            assert!(!allowed("PATCH", tail, "{}"), "{tail}");
        }
        assert!(!allowed("POST", "/token?dryRun=All", "{}"));
    }
}
