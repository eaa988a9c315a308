use isoform_protocol::Value;
use serde_json::json;

fn sample() -> Value {
    Value {
        json: json!({"ip": null, "labels": {"a": "1"}, "users": [{"password": "hunter2"}]}),
        unknown: vec!["/ip".into(), "/labels".into()],
        secret: vec!["/users/0/password".into()],
    }
}

#[test]
fn listed_keys_of_an_open_object_are_known() {
    let value = sample();
    assert!(value.is_known("/labels/a") && value.is_known("/users") && value.is_known("/ipv6"));
    for pointer in ["", "/ip", "/ip/x", "/labels", "/labels/b"] {
        assert!(!value.is_known(pointer), "{pointer}");
    }
}

#[test]
fn marks_move_with_a_part() {
    let mut copy = Value::default();
    copy.set("/a~1b/users", sample().part("/users"));
    copy.set("/b", sample().part("/labels/b"));
    assert_eq!(copy.json, json!({"a/b": {"users": [{"password": "hunter2"}]}, "b": null}));
    assert_eq!(copy.secret, ["/a~1b/users/0/password"]);
    assert_eq!(copy.unknown, ["/b"]);
    copy.remove("/a~1b");
    assert!(!copy.has_secret(""));
}

#[test]
fn debug_output_has_no_secret() {
    assert!(!format!("{:?}", sample()).contains("hunter2"));
}
