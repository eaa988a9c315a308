//! Access service tokens.

use isoform_sdk::host::system;
use isoform_sdk::rest::{Job, Marker, Resource, Step, Update, str_of, text};
use isoform_sdk::{Json, json};

use crate::api::{ACCOUNT_ID, ENVELOPED, ID};

pub const SERVICE_TOKEN: Resource = Resource {
    description: "Credentials with which a program passes Access. Once two thirds of their life \
         have passed, the next `up` extends it.",
    path: "/accounts/{account_id}/access/service_tokens/{id}",
    inputs: &[
        ACCOUNT_ID,
        text("name", "Its name.").required(),
        text("duration", "How long it lasts, like `8760h`, the default, or `forever`.")
            .pattern(r"^(forever|(\d+(\.\d+)?(ns|us|ms|s|m|h))+)$")
            .default("\"8760h\""),
    ],
    outputs: &[
        ID,
        text("client_id", "The value of the CF-Access-Client-Id header.").stable(),
        text(
            "client_secret",
            "The value of the CF-Access-Client-Secret header. An imported token has none.",
        )
        .secret()
        .stable(),
        text("expires_at", "When it expires."),
    ],
    identity: &["name"],
    unique: false,
    marker: Marker::Name("name"),
    filter: "name={name}",
    update: Update::Put,
    plan: |plan| {
        if is_due(plan.outputs) {
            let expiry = str_of(&plan.outputs["expires_at"]);
            plan.update("expires_at", &format!("its life ends at {expiry}, and is extended"));
        }
        Ok(())
    },
    steps: Some(steps),
    ..ENVELOPED
};

fn steps(job: &mut Job, token: &Json) -> Step {
    // The secret is shown once. If that reply was lost, nobody can be using the token yet.
    if job.was_recovered() && job.outputs["client_secret"].is_null() {
        let reply = job.send("POST", "/rotate", &json!({}))?;
        job.outputs["client_secret"] = reply["result"]["client_secret"].clone();
    }
    if !is_due(token) || !job.first_time("refresh") {
        return Ok(None);
    }
    job.client.json(&job.request("POST", &job.path("/refresh")))?;
    Ok(Some("extending its life".into()))
}

fn is_due(token: &Json) -> bool {
    let life = duration(token["duration"].as_str().unwrap_or("8760h"));
    let expiry = timestamp(str_of(&token["expires_at"]));
    life.zip(expiry).is_some_and(|(life, expiry)| system::now() / 1000 + life / 3 >= expiry)
}

/// The whole seconds in a duration like `2h45m`, less any fractions; none for `forever`.
fn duration(text: &str) -> Option<u64> {
    let (mut rest, mut seconds) = (text, 0_u64);
    while !rest.is_empty() {
        let (number, tail) = rest.split_at(rest.find(char::is_alphabetic)?);
        let (unit, tail) = tail.split_at(tail.find(char::is_numeric).unwrap_or(tail.len()));
        let count: u32 = number.split('.').next()?.parse().ok()?;
        let length = match unit {
            "h" => 3600,
            "m" => 60,
            "s" => 1,
            _ => 0,
        };
        (rest, seconds) = (tail, seconds.checked_add(u64::from(count) * length)?);
    }
    Some(seconds)
}

/// The seconds since 1970 of a time in UTC like `2027-01-31T12:00:00Z`. A date library would add
/// more to the component than the rest of this type.
fn timestamp(text: &str) -> Option<u64> {
    let mut numbers = text.split(|c: char| !c.is_ascii_digit()).map(str::parse::<u16>);
    let mut next = || numbers.next()?.ok().map(u64::from);
    let (year, month, day) = (next()?, next()?, next()?);
    // In years that start with March, the leap day comes last.
    let (year, month) =
        if month < 3 { (year.checked_sub(1)?, month + 9) } else { (year, month - 3) };
    let days = 365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day;
    Some(days.checked_sub(719_469)? * 86_400 + next()? * 3600 + next()? * 60 + next()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_and_times_are_read_as_seconds() {
        assert_eq!(["2h45m", "1.5h300ms", "forever"].map(duration), [Some(9900), Some(3600), None]);
        assert_eq!(
            ["1970-01-01T00:00:01Z", "2024-02-29T12:30:00.123Z", "0001-01-01T00:00:00Z", ""]
                .map(timestamp),
            [Some(1), Some(1_709_209_800), None, None]
        );
    }
}
