//! Access applications and policies.

use crate::api::{ACCOUNT_ID, ENVELOPED, ID};
use isoform_sdk::Json;
use isoform_sdk::rest::{
    Error, Field, Marker, Resource, Result, Update, any, boolean, items, object, take, text,
};

const DURATION: &str = r"^(\d+(\.\d+)?(ns|us|ms|s|m|h))+$";
const SESSION: Field =
    text("session_duration", "How long a sign-in lasts, like `24h`.").pattern(DURATION);

const MFA: Field = any("mfa_config", "Which second factors it demands, in the API's form.");

pub const APPLICATION: Resource = Resource {
    description: "A site or service that Access guards.",
    path: "/accounts/{account_id}/access/apps/{id}",
    inputs: &[
        ACCOUNT_ID,
        text(
            "domain",
            "The host, and perhaps path, that it guards; by default the first of `destinations`.",
        )
        .any_case(),
        text("type", "What is behind it; by default `self_hosted`.")
            .one_of(&["self_hosted", "ssh", "vnc"])
            .default("\"self_hosted\"")
            .always_sent(),
        text("name", "Its name, as users see it."),
        text("policies", "The ids of its policies, in the order in which they are tried.")
            .list()
            .default("[]"),
        object(
            "destinations",
            "All that it guards, if that is more than `domain`.",
            &[
                text("type", "`public` for a host name, or another kind that the API knows.")
                    .default("\"public\""),
                text("uri", "For `public`: the host, and perhaps path."),
            ],
        )
        .open()
        .set(),
        SESSION.default("\"24h\""),
        text("allowed_idps", "The identity providers on offer; by default all.").set(),
        boolean(
            "auto_redirect_to_identity",
            "Skip the choice when there is one identity provider.",
        ),
        boolean("app_launcher_visible", "Show it in the App Launcher.").default("true"),
        boolean("allow_authenticate_via_warp", "Accept the WARP client's session."),
        boolean("enable_binding_cookie", "Bind the session to the browser."),
        boolean("http_only_cookie_attribute", "Hide the session cookie from scripts.")
            .default("true"),
        text("same_site_cookie_attribute", "The session cookie's SameSite value.")
            .one_of(&["strict", "lax", "none"]),
        boolean("path_cookie_attribute", "Limit the session cookie to its path."),
        boolean("options_preflight_bypass", "Let OPTIONS requests through unchecked."),
        boolean("service_auth_401_redirect", "Answer 401 when a service policy refuses."),
        boolean("skip_interstitial", "Skip the confirmation page for cloudflared."),
        any("cors_headers", "How Access answers CORS requests, in the API's form."),
        text("custom_deny_message", "What a refused user is told."),
        text("custom_deny_url", "Where a refused user is sent."),
        text("logo_url", "Its logo in the App Launcher."),
        text("tags", "Names of existing Access tags.").set(),
        text("custom_pages", "The ids of its own block and sign-in pages.").set(),
        text("custom_non_identity_deny_url", "Where a user whom a service policy refuses is sent."),
        text("read_service_tokens_from_header", "One header that holds both parts of a token."),
        boolean("allow_iframe", "Let other sites frame it."),
        boolean("eager_redirect_cookie_setting", "Set the cookie for all its hosts at sign-in."),
        boolean("use_clientless_isolation_app_launcher_url", "Launch it in an isolated browser."),
        MFA,
        any("oauth_configuration", "How OAuth clients sign in to it, in the API's form."),
        any("scim_config", "How users are provisioned to it, in the API's form.").secret(),
    ],
    outputs: &[ID, text("aud", "The audience in its tokens.").stable()],
    identity: &["domain"],
    filter: "domain={domain}&exact=true",
    update: Update::Put,
    check: default_domain,
    body: |job, body| {
        // Live destinations that only mirror the old domain would undo a new one.
        if job.inputs["destinations"].is_null() && items(&body["destinations"]).len() <= 1 {
            take(body, "destinations");
        }
        Ok(())
    },
    view: |_, app| {
        let mut policies = items(&app["policies"]).to_vec();
        policies.sort_by_key(|policy| policy["precedence"].as_u64());
        app["policies"] = policies.iter().map(|policy| policy["id"].clone()).collect();
        Ok(())
    },
    ..ENVELOPED
};

fn default_domain(app: &mut Json) -> Result<()> {
    if app.get("domain").is_some() {
        return Ok(());
    }
    // What is unknown is null, and makes the domain unknown too.
    let uri = |to: &Json| if to.is_null() { Some(Json::Null) } else { to.get("uri").cloned() };
    let first = match app.get("destinations") {
        Some(Json::Array(all)) => all.iter().find_map(uri),
        other => other.cloned(),
    };
    app["domain"] = first.ok_or_else(|| {
        Error::new("an application needs `domain`, or a destination with a `uri`").at("domain")
    })?;
    Ok(())
}

const fn which(name: &'static str) -> Field {
    text(name, "Which one.").required()
}

/// A rule is one of these keys, with that selector's fields.
const SELECTORS: &[Field] = &[
    any("everyone", "Anyone: `{}`."),
    object("email", "One address.", &[which("email")]),
    object("email_domain", "Addresses in a domain.", &[which("domain")]),
    object("email_list", "Addresses in a list.", &[which("id")]),
    object("ip", "A range.", &[which("ip")]),
    object("ip_list", "Ranges in a list.", &[which("id")]),
    object("geo", "A country.", &[which("country_code")]),
    object("group", "An Access group.", &[which("id")]),
    object("service_token", "One service token.", &[which("token_id")]),
    any("any_valid_service_token", "Any service token: `{}`."),
    any("certificate", "Any valid client certificate: `{}`."),
    object("common_name", "A client certificate's name.", &[which("common_name")]),
    object("auth_method", "A way of signing in.", &[which("auth_method")]),
    object("login_method", "An identity provider.", &[which("id")]),
    object("device_posture", "A device check.", &[which("integration_uid")]),
    any("auth_context", "An Entra authentication context."),
    any("azureAD", "An Entra group."),
    any("github-organization", "A GitHub organisation or team."),
    any("gsuite", "A Google Workspace group."),
    any("okta", "An Okta group."),
    any("saml", "A SAML attribute."),
    any("oidc", "An OIDC claim."),
    any("external_evaluation", "The verdict of a service of yours."),
    any("linked_app_token", "A token of another application."),
    any("user_risk_score", "A level of user risk."),
    any("cloudflare_account_member", "A member of a Cloudflare account."),
];

pub const POLICY: Resource = Resource {
    description: "Who is let in, or kept out. Any application of the account can use it.",
    path: "/accounts/{account_id}/access/policies/{id}",
    inputs: &[
        ACCOUNT_ID,
        text("name", "Its name.").required(),
        text("decision", "What happens to those who match. Service tokens need `non_identity`.")
            .one_of(&["allow", "deny", "non_identity", "bypass"])
            .required(),
        object("include", "A user must match one of these rules.", SELECTORS)
            .open()
            .set()
            .required(),
        object("require", "And all of these.", SELECTORS).open().set().default("[]"),
        object("exclude", "And none of these.", SELECTORS).open().set().default("[]"),
        SESSION,
        boolean("isolation_required", "Serve the application in an isolated browser."),
        boolean("purpose_justification_required", "Ask users why they need access."),
        text("purpose_justification_prompt", "The question that they are asked."),
        boolean("approval_required", "Have someone approve each session."),
        any("approval_groups", "Who approves, in the API's form.").list(),
        MFA,
        any("connection_rules", "What a session may do, in the API's form."),
    ],
    outputs: &[ID],
    identity: &["name"],
    unique: false,
    marker: Marker::Name("name"),
    update: Update::Put,
    timeout_seconds: 120,
    check: |policy| {
        for list in ["include", "require", "exclude"] {
            for (index, rule) in items(&policy[list]).iter().enumerate() {
                let Some(rule) = rule.as_object() else { continue };
                let known = |key: &String| SELECTORS.iter().any(|selector| selector.name == key);
                if rule.len() != 1 || !rule.keys().all(known) {
                    let names: Vec<_> = SELECTORS.iter().map(|selector| selector.name).collect();
                    return Err(Error::new("a rule holds exactly one known selector")
                        .at(format!("{list}[{index}]"))
                        .help(format!("the selectors are {}", names.join(", "))));
                }
            }
        }
        Ok(())
    },
    // An application that has just let go of it can still count.
    busy: |error| error.status() == Some(409),
    ..ENVELOPED
};
