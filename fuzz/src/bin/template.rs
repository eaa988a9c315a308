//! A Go template, rendered with Sprig's and Helm's functions.
#![no_main]

use isoform_sprig::{Chance, Library, Memo};
use isoform_template::{Templates, Value};

const VALUES: &str = include_str!("../../../providers/lib/chart/tests/helm/cases/values.yaml");

/// Slow by design: these make keys and password hashes.
const SLOW: [&str; 6] = ["genCA", "genPrivate", "SignedCert", "bcrypt", "htpasswd", "derivePass"];

libfuzzer_sys::fuzz_target!(|text: &str| {
    if SLOW.iter().any(|name| text.contains(name)) {
        return;
    }
    let data = serde_json::json!({"Values": isoform_yaml::parse(VALUES).unwrap()});
    let mut chance = Chance::new([0; 32], 0, Memo::default());
    let mut library = Library::new(&mut chance, None);
    let mut templates = Templates::default();
    let rendered = templates
        .add("fuzz", text.into(), &library)
        .and_then(|()| templates.render("fuzz", &Value::from_json(&data), &mut library));
    match rendered {
        Ok(out) if !text.contains("{{") && !text.contains("<no value>") => {
            assert_eq!(out.str(), text)
        }
        Ok(_) => {}
        Err(error) => assert!(!error.to_string().is_empty()),
    }
});
