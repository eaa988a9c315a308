//! The Cloudflare stand-in.

mod access;
mod certificates;
mod dns;
mod protocol;
mod rulesets;
mod tunnels;
mod workers;
mod zones;

use std::ops::Deref;
use std::time::Duration;

use serde_json::json;

use self::protocol::{error, fetch, unsupported};
use crate::message::{Answer, Request, text};
use crate::server::Vendor;
use crate::stand_in::StandIn;
use crate::store::Store;

static VENDOR: Vendor = Vendor {
    prefix: "/client/v4",
    token: "stand-in-cloudflare-token",
    limit: (1200, Duration::from_secs(300)),
    contract: crate::contract::cloudflare,
    handle,
    refusal: protocol::refusal,
    stamp: protocol::stamp,
};

/// A Cloudflare user with one empty account, named `Example`.
pub struct Cloudflare(StandIn);

impl Cloudflare {
    /// The account's id.
    pub const ACCOUNT: &str = protocol::ACCOUNT;

    /// Starts on a free loopback port.
    pub fn start() -> Self {
        let this = Self(StandIn::start(&VENDOR));
        let account = json!({"id": Self::ACCOUNT, "name": "Example", "type": "standard"});
        this.server().store.save("/accounts", account);
        this
    }

    /// The variables that point a client here.
    pub fn env(&self) -> Vec<(&'static str, String)> {
        vec![
            ("CLOUDFLARE_BASE_URL", self.url()),
            ("CLOUDFLARE_API_TOKEN", self.token().into()),
            ("CLOUDFLARE_ACCOUNT_ID", Self::ACCOUNT.into()),
        ]
    }

    /// Adds a zone to the account and returns its id.
    pub fn add_zone(&self, name: &str) -> String {
        let zone = json!({"name": name, "account": {"id": Self::ACCOUNT}});
        text(&self.by_hand("POST", "/zones", zone)["result"]["id"]).to_owned()
    }

    /// Gives a tunnel a live connection, which blocks its deletion until it is cleared.
    pub fn connect_tunnel(&self, id: &str) {
        let path = format!("/accounts/{}/cfd_tunnel/{id}", Self::ACCOUNT);
        self.edit(&path, json!({"status": "healthy"}));
    }
}

impl Deref for Cloudflare {
    type Target = StandIn;

    fn deref(&self) -> &StandIn {
        &self.0
    }
}

fn handle(store: &mut Store, request: &Request) -> Answer {
    if let ["zones", id, ..] = request.segments().as_slice() {
        zones::ensure_exists(store, id)?;
    }
    match request.segments().as_slice() {
        ["certificates", rest @ ..] => certificates::handle(store, request, rest),
        route @ ([_] | [_, _]) => zones::handle(store, request, route),
        ["accounts", id, ..] if *id != Cloudflare::ACCOUNT => {
            Err(error(403, 10000, "Authentication error"))
        }
        [scope, id, area, rest @ ..] => {
            let base = format!("/{scope}/{id}");
            let parent = fetch(store, &base, 7003)?;
            match *area {
                "settings" => zones::setting(store, request, rest),
                "dns_records" => dns::handle(store, request, &parent, rest),
                "cfd_tunnel" => tunnels::tunnels(store, request, &base, rest),
                "teamnet" => tunnels::routes(store, request, &base, rest),
                "access" => access::handle(store, request, &base, rest),
                "rulesets" => rulesets::handle(store, request, &base, rest),
                "workers" => workers::workers(store, request, rest),
                "storage" => workers::namespaces(store, request, rest),
                "r2" => workers::buckets(store, request, &base, rest),
                _ => unsupported(),
            }
        }
        [] => unsupported(),
    }
}
