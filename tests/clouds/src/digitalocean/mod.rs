//! The DigitalOcean stand-in.

mod account;
mod compute;
mod databases;
mod dns;
mod kubernetes;
mod network;
mod protocol;

use std::ops::Deref;
use std::time::Duration;

use serde_json::json;

use crate::message::{Answer, Request};
use crate::server::Vendor;
use crate::stand_in::StandIn;
use crate::store::Store;

static VENDOR: Vendor = Vendor {
    prefix: "",
    token: "stand-in-digitalocean-token",
    limit: (250, Duration::from_secs(60)),
    contract: crate::contract::digitalocean,
    handle,
    refusal: protocol::refusal,
    stamp: protocol::stamp,
};

/// A DigitalOcean account that holds only its default project.
pub struct DigitalOcean(StandIn);

impl DigitalOcean {
    /// Starts on a free loopback port. Every cluster made here hands out `kubeconfig`.
    pub fn start(kubeconfig: &str) -> Self {
        let this = Self(StandIn::start(&VENDOR));
        account::open(&mut this.server().store);
        this.set_kubeconfig(kubeconfig);
        this
    }

    /// Changes the kubeconfig that clusters hand out from now on.
    pub fn set_kubeconfig(&self, kubeconfig: &str) {
        self.server().store.put(kubernetes::KUBECONFIG, json!(kubeconfig));
    }

    /// Leaves the token only these of the scopes that the OpenAPI file asks for.
    pub fn limit_scopes(&self, has_scope: fn(&str) -> bool) {
        self.server().has_scope = has_scope;
    }

    /// The variables that point a client here.
    pub fn env(&self) -> Vec<(&'static str, String)> {
        vec![
            ("DIGITALOCEAN_API_URL", self.url()),
            ("DIGITALOCEAN_REVOCATION_URL", self.url() + account::REVOCATION),
            ("DIGITALOCEAN_TOKEN", self.token().into()),
        ]
    }
}

impl Deref for DigitalOcean {
    type Target = StandIn;

    fn deref(&self) -> &StandIn {
        &self.0
    }
}

fn handle(store: &mut Store, request: &Request) -> Answer {
    if request.path == account::REVOCATION {
        return account::revoke(store, request);
    }
    let segments = request.segments();
    let Some((&"v2", route)) = segments.split_first() else { return protocol::unsupported() };
    let handler = match route.first().copied().unwrap_or_default() {
        "kubernetes" => kubernetes::handle,
        "droplets" | "actions" | "images" | "volumes" | "reserved_ips" | "tags" => compute::handle,
        "vpcs" | "firewalls" | "load_balancers" | "certificates" => network::handle,
        "domains" => dns::handle,
        "databases" => databases::handle,
        "account" | "projects" | "registries" => account::handle,
        _ => return protocol::unsupported(),
    };
    handler(store, request, route)
}
