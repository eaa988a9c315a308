//! Origin CA certificates.

use crate::api::{ENVELOPED, ID};
use crate::{names, zone};
use base64::prelude::{BASE64_STANDARD, Engine};
use isoform_sdk::rest::{Field, Job, Resource, Result, encode, integer, refuse_if, str_of, text};
use isoform_sdk::{Json, json};

const CSR: Field = text(
    "csr",
    "The signing request, in PEM, which a new certificate needs. Its key stays with you.",
)
.canon(|pem| pem.split_whitespace().collect())
.required_to_create()
.replaces()
.unread();

const HOSTNAMES: Field = text("hostnames", "Its names, like `example.com` and `*.example.com`.")
    .canon(names::ascii)
    .set()
    .required()
    .replaces();

pub const CERTIFICATE: Resource = Resource {
    description: "A certificate that Cloudflare trusts on the way to your \
         servers. Deleting it revokes it.",
    path: "/certificates/{id}",
    inputs: &[
        CSR,
        HOSTNAMES,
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
    identity_is_proof: true,
    check,
    plan: |plan| {
        // Neither is shown by the API, so a certificate is imported without them.
        if plan.old["csr"].is_null() && certifies(&plan.outputs["certificate"], &plan.new["csr"]) {
            plan.accept("csr");
            plan.accept("requested_validity");
        }
        Ok(())
    },
    search: Some(search),
    ..ENVELOPED
};

fn check(inputs: &mut Json) -> Result<()> {
    let days = inputs["requested_validity"].as_u64();
    let is_odd = days.is_some_and(|days| ![7, 30, 90, 365, 730, 1095, 5475].contains(&days));
    refuse_if(is_odd, "requested_validity", "Cloudflare does not offer this validity")
        .map_err(|error| error.help("use 7, 30, 90, 365, 730, 1095 or 5475"))?;
    refuse_if(inputs["hostnames"] == json!([]), "hostnames", "a certificate needs a name")?;
    let Some(pem) = inputs["csr"].as_str() else { return Ok(()) };
    let is_other = !pem.contains("CERTIFICATE REQUEST-----") || pem.contains("PRIVATE KEY");
    refuse_if(is_other, "csr", "this must be a certificate request in PEM, and nothing else")
}

/// Certificates are listed by zone, which is the longest ending of a name that is one.
fn search(job: &mut Job) -> Result<Vec<Json>> {
    let mut name = str_of(&job.inputs["hostnames"][0]).trim_start_matches("*.");
    while let Some((_, parent)) = name.split_once('.') {
        if let Some(zone) = zone::named(job.client, &name.into(), &Json::Null)?.first() {
            let path = format!("/certificates?zone_id={}", encode(str_of(&zone["id"])));
            let mut found = job.client.list(&path, "/result", 50)?;
            found.retain(|one| {
                let is_for_key = certifies(&one["certificate"], &job.inputs["csr"]);
                (is_for_key || CSR.agrees(&job.inputs["csr"], &one["csr"]))
                    && HOSTNAMES.agrees(&job.inputs["hostnames"], &one["hostnames"])
            });
            return Ok(found);
        }
        name = parent;
    }
    Ok(Vec::new())
}

/// Whether a certificate is for the public key in a signing request.
fn certifies(certificate: &Json, csr: &Json) -> bool {
    let (certificate, csr) = (decode(certificate), decode(csr));
    public_key(&csr).is_some_and(|key| certificate.windows(key.len()).any(|part| part == key))
}

fn decode(pem: &Json) -> Vec<u8> {
    let text: String =
        str_of(pem).split("-----").nth(2).unwrap_or_default().split_whitespace().collect();
    BASE64_STANDARD.decode(text).unwrap_or_default()
}

/// In DER a request is `{{version, subject, public key, ...}, ...}`.
fn public_key(csr: &[u8]) -> Option<&[u8]> {
    let (request, _) = split_element(csr)?;
    let (info, _) = split_element(request)?;
    let (_version, rest) = split_element(info)?;
    let (_subject, rest) = split_element(rest)?;
    split_element(rest).map(|(key, _)| key).filter(|key| !key.is_empty())
}

/// The content of the first DER element, and what follows it.
fn split_element(der: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = match der {
        [_, short @ 0..=0x7f, rest @ ..] => (u16::from(*short), rest),
        [_, 0x81, low, rest @ ..] => (u16::from(*low), rest),
        [_, 0x82, high, low, rest @ ..] => (u16::from_be_bytes([*high, *low]), rest),
        _ => return None,
    };
    rest.split_at_checked(length.into())
}
