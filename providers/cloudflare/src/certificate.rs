//! Origin CA certificates.

use crate::api::{ENVELOPED, ID};
use crate::{names, zone};
use isoform_sdk::Json;
use isoform_sdk::rest::{Error, Field, Job, Resource, Result, encode, integer, str_of, text};

const CSR: Field = text("csr", "The signing request, in PEM. Its key stays with you.")
    .canon(|pem| pem.split_whitespace().collect())
    .required()
    .replaces()
    .unread();

pub const CERTIFICATE: Resource = Resource {
    description: "A certificate that Cloudflare trusts on the way to your \
         servers. Deleting it revokes it.",
    path: "/certificates/{id}",
    inputs: &[
        CSR,
        text("hostnames", "Its names, like `example.com` and `*.example.com`.")
            .canon(names::ascii)
            .set()
            .required()
            .replaces(),
        text("request_type", "The kind of key in the request.")
            .one_of(&["origin-rsa", "origin-ecc"])
            .required()
            .replaces(),
        integer(
            "requested_validity",
            "Its life in days: 7, 30, 90, 365, 730, 1095, or by default 5475.",
        )
        .replaces()
        .unread(),
    ],
    outputs: &[
        ID,
        text("certificate", "The certificate, in PEM.").stable(),
        text("expires_on", "When it expires.").stable(),
    ],
    identity: &["csr"],
    unique: false,
    check: |inputs| {
        if inputs["requested_validity"]
            .as_u64()
            .is_some_and(|days| ![7, 30, 90, 365, 730, 1095, 5475].contains(&days))
        {
            let error =
                Error::new("Cloudflare does not offer this validity").at("requested_validity");
            return Err(error.help("use 7, 30, 90, 365, 730, 1095 or 5475"));
        }
        if inputs["hostnames"].as_array().is_some_and(Vec::is_empty) {
            return Err(Error::new("a certificate needs a name").at("hostnames"));
        }
        match inputs["csr"].as_str() {
            Some(pem)
                if !pem.contains("CERTIFICATE REQUEST-----") || pem.contains("PRIVATE KEY") =>
            {
                Err(Error::new("this must be a certificate request in PEM, and nothing else")
                    .at("csr"))
            }
            _ => Ok(()),
        }
    },
    search: Some(search),
    ..ENVELOPED
};

/// Certificates are listed by zone, which is the longest ending of a name that is one.
fn search(job: &mut Job) -> Result<Vec<Json>> {
    let mut name = str_of(&job.inputs["hostnames"][0]).trim_start_matches("*.");
    while let Some((_, parent)) = name.split_once('.') {
        if let Some(zone) = zone::named(job.client, &name.into(), &Json::Null)?.first() {
            let path = format!("/certificates?zone_id={}", encode(str_of(&zone["id"])));
            let mut found = job.client.list(&path, "/result", 50)?;
            found.retain(|one| CSR.agrees(&job.inputs["csr"], &one["csr"]));
            return Ok(found);
        }
        name = parent;
    }
    Ok(Vec::new())
}
