//! Built providers read and write these very keys.

use isoform_protocol::json::{FromJson, ToJson};
use isoform_protocol::{CallOptions, Purpose};
use serde_json::json;

#[test]
fn every_option_makes_the_round_trip() {
    let all = json!({
        "stack": "dev", "owner": "o", "offline": true, "time": 1, "token": "t", "seed": "s",
        "salt": "p", "provisional": true, "applying": true, "restart": "r", "restartUnknown": true,
        "followsChange": true, "ensure": ["k"], "ignoreChanges": [["a", 0, {"name": "x"}, null]],
        "forceConflicts": true, "upgrade": true, "import": true, "replacing": "id",
        "skipReadiness": true, "budgetMs": 2, "remainingMs": 3, "lastChance": true,
        "deleting": true, "membersOnly": true, "purpose": "discover", "kubeVersion": "1.34",
        "inspect": true,
    });
    let options = CallOptions::from_json(&all);
    assert_eq!((options.budget_ms, options.purpose), (2, Purpose::Discover));
    assert_eq!(options.to_json(), all);
}

#[test]
fn only_the_options_of_every_call_are_sent_empty() {
    assert_eq!(CallOptions::default().to_json(), json!({"stack": "", "owner": "", "time": 0}));
    assert_eq!(CallOptions::from_json(&json!({"new": 1})), CallOptions::default());
}

#[cfg(feature = "host")]
#[test]
fn every_detail_makes_the_round_trip() {
    let note = json!([{"key": "k", "message": "m"}]);
    let all = json!({
        "claims": ["a"], "occupies": ["b"], "provides": ["c"], "contains": ["d"], "ensures": ["e"],
        "canEnsure": true, "uses": ["f"], "locks": ["g"], "deleteWarning": "w", "ownedBy": "o",
        "needs": [{"key": "k", "message": "m", "path": "p", "help": "h"}],
        "warnings": [{"message": "m"}], "reasons": [{"message": "m", "path": "p"}],
        "deleteFirst": true, "uncertain": true, "needsConsent": true, "changed": ["h"],
        "stale": note, "inUse": note, "losses": [{"message": "m", "contents": ["i"]}],
    });
    let details: isoform_protocol::Details = serde_json::from_value(all.clone()).unwrap();
    assert_eq!(json!(details), all);

    let twice = details.clone().merge(details);
    assert_eq!((twice.claims.len(), twice.warnings.len(), twice.losses.len()), (1, 2, 1));
}
