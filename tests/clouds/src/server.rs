//! The path of one request: token, rate limit, faults, contract, handler, log.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::extract::State;
use axum::http::{HeaderMap, Method, Uri};
use axum::response::Response;

use crate::contract::Contract;
use crate::fault::{Effect, Fault};
use crate::limit::Limit;
use crate::message::{Answer, Exchange, Reply, Request, plain};
use crate::store::Store;

/// What sets one vendor's API apart.
pub(crate) struct Vendor {
    /// What precedes the paths of the OpenAPI file.
    pub prefix: &'static str,
    pub token: &'static str,
    pub limit: (usize, Duration),
    pub contract: fn() -> Option<&'static Contract>,
    pub handle: fn(&mut Store, &Request) -> Answer,
    pub refusal: fn(u16, &str) -> Reply,
    /// Adds the request id and the rate-limit headers.
    pub stamp: fn(&mut Reply, usize, &Limit),
}

pub(crate) struct Server {
    pub vendor: &'static Vendor,
    contract: Option<&'static Contract>,
    pub store: Store,
    pub limit: Limit,
    pub faults: Vec<Fault>,
    /// Whether the token has a scope.
    pub has_scope: fn(&str) -> bool,
    pub log: Vec<Exchange>,
    pub breaches: Vec<String>,
    served: usize,
}

enum Delivery {
    Send(Reply),
    Close,
    Stall,
}

pub(crate) fn lock(server: &Mutex<Server>) -> MutexGuard<'_, Server> {
    server.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Server {
    pub fn new(vendor: &'static Vendor) -> Self {
        Self {
            vendor,
            contract: (vendor.contract)(),
            store: Store::default(),
            limit: Limit::new(vendor.limit.0, vendor.limit.1),
            faults: Vec::new(),
            has_scope: |_| true,
            log: Vec::new(),
            breaches: Vec::new(),
            served: 0,
        }
    }

    /// Carries a request out, holding both it and its reply to the contract.
    pub fn carry_out(&mut self, request: &Request) -> Reply {
        let contract = self.contract;
        if let Some(Err(breach)) = contract.map(|contract| contract.check_request(request)) {
            return self.breach(request, &breach);
        }
        let (Ok(reply) | Err(reply)) = (self.vendor.handle)(&mut self.store, request);
        if let Some(Err(breach)) = contract.map(|contract| contract.check_reply(request, &reply)) {
            self.breach(request, &format!("the stand-in's {} reply: {breach}", reply.status));
        }
        reply
    }

    fn breach(&mut self, request: &Request, what: &str) -> Reply {
        self.breaches.push(format!("{} {}: {what}", request.method, request.path));
        (self.vendor.refusal)(400, what)
    }

    fn decide(&mut self, request: &mut Request, body: &str) -> Delivery {
        let is_admitted = self.limit.admit();
        let refusal = self.vendor.refusal;
        if request.header("authorization") != Some(&format!("Bearer {}", self.vendor.token)) {
            return Delivery::Send(refusal(401, "Unable to authenticate you"));
        }
        let scopes = self.contract.map(|contract| contract.scopes(request));
        if !scopes.into_iter().flatten().all(self.has_scope) {
            let message = "You are not authorized to perform this operation";
            return Delivery::Send(refusal(403, message));
        }
        if !is_admitted {
            let mut reply = refusal(429, "API rate limit exceeded");
            reply.headers.push(("retry-after", self.limit.reset_seconds().to_string()));
            return Delivery::Send(reply);
        }
        if let Err(breach) = request.read_body(body) {
            return Delivery::Send(self.breach(request, &breach));
        }
        self.store.tick();
        let effect = self.faults.iter_mut().find_map(|f| f.strike(&request.method, &request.path));
        if matches!(effect, Some(Effect::LoseReply | Effect::GatewayTimeout | Effect::Stall)) {
            self.carry_out(request);
        }
        Delivery::Send(match effect {
            None => self.carry_out(request),
            Some(Effect::Status(status)) => refusal(status, "The test asked for this failure"),
            Some(Effect::Json(status, body)) => Reply::json(status, body),
            Some(Effect::Html(status)) => gateway_page(status),
            Some(Effect::GatewayTimeout) => gateway_page(504),
            Some(Effect::LoseRequest | Effect::LoseReply) => return Delivery::Close,
            Some(Effect::Stall) => return Delivery::Stall,
        })
    }

    fn receive(&mut self, method: &Method, uri: &Uri, headers: &HeaderMap, body: &str) -> Delivery {
        let target = uri.path_and_query().map_or("/", |target| target.as_str());
        let Some(target) = target.strip_prefix(self.vendor.prefix) else {
            let request = Request::new(method.as_str(), target);
            return Delivery::Send(self.breach(&request, "outside the API's base address"));
        };
        let mut request = Request::new(method.as_str(), target);
        for (name, value) in headers {
            request.headers.insert(name.to_string(), value.to_str().unwrap_or_default().into());
        }
        self.served += 1;
        let mut delivery = self.decide(&mut request, body);
        let mut status = None;
        if let Delivery::Send(reply) = &mut delivery {
            (self.vendor.stamp)(reply, self.served, &self.limit);
            status = Some(reply.status);
        }
        self.log.push(Exchange { method: request.method, path: request.path, status });
        delivery
    }
}

fn gateway_page(status: u16) -> Reply {
    let page = format!("<html><head><title>Error {status}</title></head><body>…</body></html>");
    Reply::of_type(status, "text/html", page)
}

pub(crate) async fn serve(
    State(server): State<Arc<Mutex<Server>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> Response {
    let delivery = lock(&server).receive(&method, &uri, &headers, &body);
    let reply = match delivery {
        Delivery::Send(reply) => reply,
        Delivery::Stall => std::future::pending().await,
        // Unwinding ends the connection's task, the one way to close it before any byte is sent.
        Delivery::Close => std::panic::resume_unwind(Box::new(())),
    };
    let mut response = Response::builder().status(reply.status);
    for (name, value) in reply.headers {
        response = response.header(name, value);
    }
    let body = if reply.body.is_null() { String::new() } else { plain(&reply.body) };
    response.body(body.into()).expect("a reply has a valid status and headers")
}
