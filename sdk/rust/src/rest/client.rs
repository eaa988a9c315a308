//! A vendor's protocol, and requests in it.

use super::error::{Cause, Error, Result};
use super::items;
use crate::host::http::Request;
use crate::{Call, Json};

/// What all of a vendor's endpoints have in common. Start from [`Api::DEFAULT`].
pub struct Api {
    /// The vendor's name, for messages.
    pub vendor: &'static str,
    /// What paths are appended to, unless the provider's config has a `url`.
    pub default_url: &'static str,
    /// The response header, in lower case, that the vendor's support asks for.
    pub request_id_header: &'static str,
    /// The query parameters for a page's number, from 1, and its size.
    pub page_parameters: (&'static str, &'static str),
    /// The usual size to ask for.
    pub page_size: u32,
    /// Given a page and the number of objects so far: is there another?
    pub has_more: fn(&Json, usize) -> bool,
    /// The message, if a body is the vendor's own report of an error. Only a 404 with such a body
    /// means that an object is gone.
    pub complaint: fn(&Json) -> Option<String>,
    /// Whether such a 404 is about the address rather than an object.
    pub is_misrouted: fn(&Json) -> bool,
    /// Whether an object that is still shown has been deleted.
    pub is_deleted: fn(&Json) -> bool,
    /// For an API whose paths do not name the account: which one the credential leads to, if that
    /// can be told. An object counts as gone only in the account that it was seen in.
    pub account: fn(&Client) -> Result<Option<String>>,
    /// What lets [`account`](Self::account) tell. If this is not empty, an object that vanishes
    /// while the account is not known is an error.
    pub account_help: &'static str,
    /// Amends one of the vendor's own refusals, given the request's method and path.
    pub explain: fn(&Client, &str, &str, Error) -> Error,
    /// For an API whose tags outlive what bears them: deletes the mark of a deleted object.
    pub delete_tag: fn(&Client, &str) -> Result<()>,
}

impl Api {
    /// Pages by `page` and `per_page` until an empty one, with errors in `message`.
    pub const DEFAULT: Self = Self {
        vendor: "the API",
        default_url: "",
        request_id_header: "x-request-id",
        page_parameters: ("page", "per_page"),
        page_size: 100,
        has_more: |_, _| true,
        complaint: |body| body["message"].as_str().map(str::to_owned),
        is_misrouted: |_| false,
        is_deleted: |_| false,
        account: |_| Ok(None),
        account_help: "",
        explain: |_, _, _, error| error,
        delete_tag: |_, _| Ok(()),
    };
}

/// A successful response.
pub struct Reply {
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    /// The body as it came.
    pub body: Vec<u8>,
    json: Option<Json>,
}

/// Sends requests. Paths are relative to the API's address, and may have a query.
pub struct Client {
    pub(super) api: &'static Api,
    /// The provider's configuration, less its credentials. Null when offline.
    pub config: Json,
    account: std::cell::OnceCell<Option<String>>,
}

impl Client {
    /// The client of a call whose context is the configuration, as a
    /// [`Catalog`](crate::Catalog)'s is by default.
    pub fn new(api: &'static Api, call: &Call) -> Self {
        let config = isoform_protocol::json::parse(&call.context).unwrap_or_default();
        Self { api, config, account: std::cell::OnceCell::new() }
    }

    /// A request to add headers or a body to.
    pub fn request(&self, method: &str, path: &str) -> Request {
        Request::new(method, format!("{}{path}", self.base()))
    }

    fn base(&self) -> &str {
        self.config["url"].as_str().unwrap_or(self.api.default_url).trim_end_matches('/')
    }

    /// Sends a request, and turns any refusal into an error.
    pub fn exchange(&self, request: &Request) -> Result<Reply> {
        let mut response = request.send()?;
        let (status, body) = (response.status, response.bytes()?);
        let json: Option<Json> = serde_json::from_slice(&body).ok();
        let complaint = json.as_ref().and_then(self.api.complaint);
        if (200..300).contains(&status) && complaint.is_none() {
            return Ok(Reply { headers: response.headers, body, json });
        }
        let official = complaint.is_some();
        let said = complaint.unwrap_or_else(|| summary(&body));
        let mut message = format!("{} with {status}: {said}", self.answered(request));
        if let Some(id) = response.header(self.api.request_id_header) {
            message += &format!(" (request id {id})");
        }
        let cause = match status {
            404 if official && !json.as_ref().is_some_and(self.api.is_misrouted) => Cause::Gone,
            408 | 500.. => Cause::Unsure,
            429 => Cause::Unreachable,
            _ => Cause::Refused,
        };
        let error =
            Error { status: official.then_some(status), ..Error::new(message).because(cause) };
        let error = match status {
            401 => error.help("check that the token is right and has not expired"),
            403 => error.help("check that the token has the permissions for this"),
            _ => error,
        };
        Err(match official {
            true => (self.api.explain)(self, &request.method, self.path_of(request), error),
            false => error,
        })
    }

    fn path_of<'a>(&self, request: &'a Request) -> &'a str {
        let target = request.url.strip_prefix(self.base()).unwrap_or(&request.url);
        target.split('?').next().unwrap_or_default()
    }

    fn answered(&self, request: &Request) -> String {
        format!("{} answered {} {}", self.api.vendor, request.method, self.path_of(request))
    }

    fn unexpected(&self, request: &Request, body: &[u8]) -> Error {
        Error::new(format!("{} with {}", self.answered(request), summary(body)))
            .because(Cause::Unsure)
    }

    /// Sends a request whose reply is JSON, or empty if it is not a GET.
    pub fn json(&self, request: &Request) -> Result<Json> {
        match self.exchange(request)? {
            Reply { json: Some(json), .. } => Ok(json),
            Reply { body, .. } if body.is_empty() && request.method != "GET" => Ok(Json::Null),
            Reply { body, .. } => Err(self.unexpected(request, &body)),
        }
    }

    /// Sends a JSON body.
    pub fn send(&self, method: &str, path: &str, body: &Json) -> Result<Json> {
        self.json(&self.request(method, path).json(body))
    }

    /// Sends a DELETE with no body.
    pub fn delete(&self, path: &str) -> Result<()> {
        self.json(&self.request("DELETE", path)).map(drop)
    }

    /// Gets JSON.
    pub fn get(&self, path: &str) -> Result<Json> {
        self.json(&self.request("GET", path))
    }

    /// Gets text that is not HTML.
    pub fn get_text(&self, path: &str) -> Result<String> {
        let request = self.request("GET", path);
        let body = self.exchange(&request)?.body;
        if body.is_empty() || is_html(&body) {
            return Err(self.unexpected(&request, &body));
        }
        Ok(String::from_utf8_lossy(&body).into_owned())
    }

    /// Gets JSON, or none if the API says that there is no such thing.
    pub fn find(&self, path: &str) -> Result<Option<Json>> {
        unless_gone(self.get(path))
    }

    /// Likewise, and takes the object at a JSON pointer out of the reply.
    pub fn find_at(&self, path: &str, pointer: &str) -> Result<Option<Json>> {
        self.find(path)?.map(|reply| object_at(reply, pointer)).transpose()
    }

    /// Gets the list at a JSON pointer from every page. A `page_size` of 0 says that it has none.
    pub fn list(&self, path: &str, pointer: &str, page_size: u32) -> Result<Vec<Json>> {
        let (number, size) = self.api.page_parameters;
        let joint = if path.contains('?') { '&' } else { '?' };
        let mut all = Vec::new();
        for page in 1.. {
            let reply = match page_size {
                0 => self.get(path)?,
                _ => self.get(&format!("{path}{joint}{number}={page}&{size}={page_size}"))?,
            };
            let listed = list_at(&reply, pointer)?;
            // A server that knows no pages gives the same one for ever.
            if page > 1 && listed.first() == all.first() {
                break;
            }
            all.extend(listed.iter().filter(|object| object.is_object()).cloned());
            if page_size == 0 || listed.is_empty() || !(self.api.has_more)(&reply, all.len()) {
                break;
            }
        }
        all.retain(|object| !(self.api.is_deleted)(object));
        Ok(all)
    }

    pub(super) fn account(&self) -> Result<Option<&str>> {
        if self.account.get().is_none() {
            let _ = self.account.set((self.api.account)(self)?);
        }
        Ok(self.account.get().and_then(Option::as_deref))
    }
}

pub(super) fn unless_gone<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.cause == Cause::Gone => Ok(None),
        other => other.map(Some),
    }
}

fn lacks(what: &str, pointer: &str) -> Error {
    Error::new(format!("the API's reply has no {what} at `{pointer}`")).because(Cause::Unsure)
}

pub(super) fn object_at(mut reply: Json, pointer: &str) -> Result<Json> {
    let object = reply.pointer_mut(pointer).filter(|object| object.is_object());
    object.map(Json::take).ok_or_else(|| lacks("object", pointer))
}

/// The list at a JSON pointer. Null is an empty list, but a reply without it is an error.
pub fn list_at<'a>(reply: &'a Json, pointer: &str) -> Result<&'a [Json]> {
    let list = reply.pointer(pointer).filter(|list| list.is_array() || list.is_null());
    list.map(items).ok_or_else(|| lacks("list", pointer))
}

fn is_html(body: &[u8]) -> bool {
    body.trim_ascii_start().starts_with(b"<")
}

/// Says in a line what came in place of the vendor's JSON.
fn summary(body: &[u8]) -> String {
    let text = String::from_utf8_lossy(body);
    let start = |text: &str| text.trim().chars().take(200).collect::<String>();
    let title = text.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>"));
    match title {
        Some((title, _)) => format!("an HTML page, \"{}\"", start(title)),
        None if is_html(body) => "an HTML page".to_owned(),
        None if body.is_empty() => "an empty reply".to_owned(),
        None => format!("an unexpected reply: {}", start(&text)),
    }
}
