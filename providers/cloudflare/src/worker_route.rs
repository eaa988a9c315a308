//! The routes of Workers.

use isoform_sdk::rest::{Paging, Resource, Update, text};

use crate::api::{ENVELOPED, ID, ZONE_ID};

pub const ROUTE: Resource = Resource {
    description: "The addresses in a zone that a Worker answers.",
    path: "/zones/{zone_id}/workers/routes/{id}",
    inputs: &[
        ZONE_ID,
        text("pattern", "The addresses, like `example.com/api/*`.").required(),
        text("script", "The Worker's name. Without one, no Worker runs there."),
    ],
    outputs: &[ID],
    identity: &["pattern"],
    paging: Paging::Whole,
    update: Update::Put,
    ..ENVELOPED
};
