//! Reading policies, and finding the field that makes one false.

use std::collections::BTreeSet;
use std::sync::Arc;

use isoform_model::policy::{Finding, Policies, PolicyFile, PolicyRequest, Subject, Verdict};
use isoform_model::provider::Action;
use isoform_model::{Address, Diagnostic, Value};
use isoform_stack::PolicySet;
use serde_json::json;

fn compile(rule: &str) -> Result<Arc<dyn Policies>, Vec<Diagnostic>> {
    let file = PolicyFile { name: "p.yaml".into(), text: format!("policies:\n  rule: {rule}") };
    let request = PolicyRequest { stack: "dev", stored: "", lacks_program: true, files: &[] };
    PolicySet::compile(None, "shop", vec![file], &request).map(Option::unwrap)
}

fn check(rule: &str, object: &Value) -> Vec<Finding> {
    let (types, address) = (&["cloud:Thing".to_owned()], &Address::new("a"));
    let subject = Subject { types, address, action: Action::Create, object, old: &Value::Null };
    compile(rule).unwrap().check(&subject)
}

fn requiring(condition: &str) -> String {
    format!("{{require: \"${{{condition}}}\"}}")
}

fn blamed(findings: &[Finding]) -> String {
    let names: Vec<_> = findings.iter().flat_map(|it| &it.field).map(|it| &*it.name).collect();
    names.join(" ")
}

fn pod() -> Value {
    let containers = json!([{"name": "a", "port": 1}, {"name": "b", "port": 2}, {"port": 3}]);
    json!({"team": "x", "labels": {"a.b/c": "", "d": "e"}, "spec": {"containers": containers}})
        .into()
}

#[test]
fn the_fields_that_make_a_rule_false_are_blamed() {
    let (b, third) = ("spec.containers[name=b].port", "spec.containers[2].port");
    let both = &format!("{b} {third}");
    for (condition, expected) in [
        ("self.team == 'y'", "team"),
        ("self.team.split('-')[0] == 'y' && has(self.spec.size)", "team spec.size"),
        ("has(self.limits) && has(self.limits.cpu)", "limits.cpu"),
        ("self.spec.containers.all(c, c.port < 2)", both),
        ("self.spec.containers.all(i, c, i != 1 || c.port < 2)", b),
        ("!self.spec.containers.exists(c, c.port == 3)", third),
        ("self.spec.containers.exists(c, c.port == 4)", "spec.containers"),
        ("self.spec.containers.map(c, c.port).all(port, port < 2)", both),
        ("self.spec.containers.filter(c, has(c.name)).all(c, c.port < 2)", b),
        ("size(self.spec.containers.filter(c, c.port > 2)) == 0", "spec.containers[2]"),
        ("flatten([self.?more.or([]), self.spec.containers]).all(c, c.port < 3)", third),
        ("self.spec.containers.all(c, c.port < 3) || self.team == 'root'", third),
        ("self.team == 'x' ? self.spec.?size.orValue(0) > 1 : true", "spec.size"),
        ("self.labels.all(key, self.labels[key] != '')", "labels['a.b/c']"),
        ("stack.name == 'production'", ""),
    ] {
        let findings = check(&requiring(condition), &pod());
        assert!(findings.iter().all(|it| it.verdict == Verdict::Violated), "{condition}");
        assert_eq!((findings.is_empty(), &*blamed(&findings)), (false, expected), "{condition}");
    }
}

#[test]
fn what_cannot_be_evaluated_fails_and_says_how_to_mend_the_rule() {
    for (condition, field, advice) in [
        ("self.spec.containers.all(c, c.name != '')", "spec.containers[2].name", "has(a.b)"),
        ("self.taem == 'x'", "taem", "did you mean `team`?"),
        ("old.team == 'x'", "", "old == null ||"),
        ("self.team", "team", "compare it"),
    ] {
        let findings = check(&requiring(condition), &pod());
        assert_eq!((findings[0].verdict, &*blamed(&findings)), (Verdict::Unevaluable, field));
        assert!(findings[0].help.as_ref().unwrap().contains(advice), "{condition}");
    }
}

#[test]
fn an_unknown_puts_off_only_what_rests_on_it() {
    let mut object = pod();
    object.set(&"spec.containers[0].port".parse().unwrap(), Value::Unknown);
    for (most, verdict, field) in [
        (3, Verdict::Pending, "spec.containers[name=a].port"),
        (2, Verdict::Violated, "spec.containers[2].port"),
    ] {
        let condition = format!("self.spec.containers.all(c, c.port <= {most})");
        let findings = check(&requiring(&condition), &object);
        assert_eq!((findings[0].verdict, &*blamed(&findings)), (verdict, field));
    }
}

#[test]
fn neither_a_field_nor_a_message_gives_a_secret_away() {
    let mut object = pod();
    for path in ["labels", "team", "spec.containers[1].name"] {
        object.conceal(&path.parse().unwrap());
    }
    let rule = r#"
    require: ${self.labels.all(k, v, v != '') && self.spec.containers.all(c, c.port != 2)}
    message: ${self.team.upperAscii()} has ${self.labels} and ${self.spec.containers[1]}"#;
    let findings = check(rule, &object);
    assert_eq!(blamed(&findings), "labels spec.containers[1].port");
    assert_eq!(findings[0].message, r#"[secret] has [secret] and {"name": [secret], "port": 2}"#);
}

#[test]
fn a_rule_that_would_check_nothing_is_a_mistake() {
    for (rule, expected) in [
        (&*requiring("action != 'deleted'"), "did you mean `delete`?"),
        (&requiring("action in ['create', 'destroy']"), "never \"destroy\""),
        (&requiring("stack != 'production'"), "write `stack.name`"),
        (&requiring("stack.nmae == 'dev'"), "did you mean `name`?"),
        (&requiring("config.strict"), "unknown name `config`"),
        (&requiring("file('a') == ''"), "cannot read files"),
        ("{require: self.team == 'x'}", "one whole expression"),
        ("{requires: true}", "did you mean `require`?"),
        ("{require: true, severity: warn}", "`error` or `warning`"),
        ("{require: true, for: []}", "would check nothing"),
        ("{require: true, for: apps/v1/*}", "did you mean `kubernetes:apps/v1/*`?"),
        ("{require: true, for: 'a:B, a:C'}", "as a list"),
    ] {
        let errors = compile(rule).err().unwrap();
        assert!(errors.len() == 1 && errors[0].to_string().contains(expected), "{errors:?}");
    }
}

#[test]
fn only_a_rule_that_looks_at_what_is_deleted_needs_it_read() {
    for (condition, provider, expected) in [
        ("action != 'delete' || !old.keep", "a", true),
        ("action != 'delete' || !self.keep", "a", true),
        ("action != 'delete' || !old.keep", "b", false),
        ("action != 'delete'", "a", false),
        ("self.keep", "a", false),
    ] {
        let policies = compile(&format!("{{for: 'a:*', require: \"${{{condition}}}\"}}")).unwrap();
        assert_eq!(policies.reads_deleted(provider), expected, "{condition}");
    }
}

#[test]
fn a_pattern_that_nearly_matches_gets_a_warning() {
    let types = ["kubernetes:apps/v1/Deployment", "kubernetes:autoscaling/v2/Scaler", "a:v1/Node"];
    let types = BTreeSet::from(types.map(str::to_owned));
    for (pattern, is_slip) in [
        ("kubernetes:apps/v1/Deploymnet", true),
        ("kubernetes:apps/v1/deployment", true),
        ("kubernetes:app/v1/*", true),
        ("kubernets:*", true),
        ("k8s:*", true),
        ("kafka:*", false),
        ("kubernetes:v1/Deployment", true),
        ("helm:apps/v1/Deployment", true),
        ("kubernetes:*/Deployment", false),
        ("kubernetes:apps/v1/DaemonSet", false),
        ("kubernetes:autoscaling/v1/Scaler", true),
        ("kubernetes:autoscaling/v1/*", false),
        ("kubernetes:extensions/v1/Deployment", true),
        ("a:core/v1/Node", true),
        ("cloud:Node", false),
        ("a:v1/Pod", false),
    ] {
        let policies = compile(&format!("{{require: true, for: '{pattern}'}}")).unwrap();
        assert_eq!(policies.review_patterns(&types).len(), usize::from(is_slip), "{pattern}");
    }
}
