use isoform_sdk::Call;
use isoform_sdk::host::{DoorResult, http, mock};
use isoform_sdk::typed::{Credential, Typed};

use crate::Config;
use crate::note::{Inputs, Note};

/// A service with one answer.
struct Always(u16, &'static str);

impl mock::Host for Always {
    fn http(&self, _: &http::Request) -> DoorResult<mock::Reply> {
        Ok(mock::Reply { status: self.0, headers: Vec::new(), body: self.1.into() })
    }
}

fn config() -> Config {
    Config { url: "http://notes.test".into(), token: Credential }
}

#[test]
fn read_reports_the_live_text() {
    mock::install(Always(200, r#"{"id": "1", "name": "a", "text": "edited"}"#));
    let note = Note::read(&Call::default(), &config(), "1").unwrap().unwrap();
    assert_eq!(note.inputs, Inputs { name: "a".into(), text: "edited".into() });
}

#[test]
fn only_a_404_means_missing() {
    mock::install(Always(404, ""));
    assert_eq!(Note::read(&Call::default(), &config(), "1"), Ok(None));
    mock::install(Always(403, ""));
    assert!(Note::read(&Call::default(), &config(), "1").is_err());
}

#[test]
fn a_create_that_the_server_fails_may_have_happened() {
    mock::install(Always(502, ""));
    let inputs = Inputs { name: "a".into(), text: String::new() };
    assert!(Note::create(&Call::default(), &config(), inputs).unwrap_err().indeterminate);
}
