//! Downloads.

use isoform_kube::api;
use isoform_sdk::host::DoorErrorKind;
use isoform_sdk::host::http::{Request, Response};
use isoform_sdk::{Error, Problem, Result};

const LARGEST: usize = 100 << 20;
pub const CHUNK: u32 = 1 << 18;

/// The response, or none for a 404.
pub fn get(url: &str, accept: &str) -> Result<Option<Response>> {
    let request = Request::new("GET", url).header("accept", accept);
    let mut response = request.send().map_err(|error| match error.kind {
        DoorErrorKind::Denied => Problem::new(error.message)
            .help("to let it download from there, add `{url: ADDRESS}` to `repositories`")
            .into(),
        _ => Error::from(error),
    })?;
    if let Some(token) = anonymous_token(&response) {
        response = request.header("authorization", format!("Bearer {token}")).send()?;
    }
    let problem = Problem::new(format!("{url} answered {}", response.status));
    match response.status {
        200 => Ok(Some(response)),
        404 => Ok(None),
        401 | 403 => Err(problem.help("check `username` and `password`").into()),
        _ => Err(problem.into()),
    }
}

pub fn require(url: &str, accept: &str) -> Result<Response> {
    get(url, accept)?.ok_or_else(|| Error::new(format!("{url} was not found (404)")))
}

/// The host signs in to the registries that properties name. A public one that only a dependency
/// names still wants a token, which it gives to anyone.
fn anonymous_token(response: &Response) -> Option<String> {
    let challenge = response.header("www-authenticate").filter(|_| response.status == 401)?;
    let field = |name: &str| challenge.split_once(&format!("{name}=\""))?.1.split('"').next();
    let (realm, scope) = (field("realm")?, api::escape(field("scope")?));
    let service = api::escape(field("service").unwrap_or_default());
    let url = format!("{realm}?scope={scope}&service={service}");
    let reply = Request::new("GET", url).send().ok()?.json().ok()?;
    reply["token"].as_str().or(reply["access_token"].as_str()).map(Into::into)
}

pub fn body(url: &str, mut response: Response) -> Result<Vec<u8>> {
    let promised = response.header("content-length").and_then(|length| length.parse::<u64>().ok());
    let mut bytes = Vec::new();
    while promised.unwrap_or_default().max(bytes.len() as u64) <= LARGEST as u64 {
        match response.chunk(CHUNK)? {
            chunk if chunk.is_empty() => return Ok(bytes),
            chunk => bytes.extend(chunk),
        }
    }
    Err(Error::new(format!("{url} is larger than the limit of {} MiB", LARGEST >> 20)))
}

/// Where `link` leads from the directory `base`, whose query it inherits.
pub fn resolve(base: &str, link: &str) -> String {
    if link.split('?').next().is_some_and(|path| path.contains("://")) {
        return link.into();
    }
    let (base, query) = base.split_at(base.find('?').unwrap_or(base.len()));
    let query = if link.contains('?') { "" } else { query };
    let kept = match link.as_bytes() {
        [b'/', b'/', ..] => 1,
        [b'/', ..] => 3,
        _ => return format!("{}/{link}{query}", base.trim_end_matches('/')),
    };
    format!("{}{link}{query}", base.split('/').take(kept).collect::<Vec<_>>().join("/"))
}

#[cfg(test)]
mod tests {
    use super::resolve;

    #[test]
    fn links_resolve_against_a_directory() {
        assert_eq!(resolve("https://h/a", "x.tgz"), "https://h/a/x.tgz");
        assert_eq!(resolve("https://h/a/?k=v", "b/x.tgz"), "https://h/a/b/x.tgz?k=v");
        assert_eq!(resolve("https://h/a", "/x.tgz"), "https://h/x.tgz");
        assert_eq!(resolve("https://h/a", "//cdn/x.tgz"), "https://cdn/x.tgz");
        assert_eq!(resolve("https://h/a", "oci://r/x:1"), "oci://r/x:1");
    }
}
