//! Templates of pods.

use serde_json::{Value, json};

use super::draw::{one, some};

/// A pod template whose `nodeSelector` fits no node.
pub fn template(restart_policy: &Value) -> Value {
    let term = json!({"topologyKey": "zone", "labelSelector": {"matchLabels?": {"app": "x"}}});
    let preferred = json!([{"weight": one(json!([1, 50])), "podAffinityTerm": term}]);
    json!({
        "metadata": {
            "labels": {"app": "$name", "tier?": one(json!(["web", "db"]))},
            "annotations?": {"checksum?": one(json!(["a", "b"])), "example.com/scrape?": "true"},
        },
        "spec": {
            "...restart": restart_policy,
            "nodeSelector": {"pool": "none", "disk?": "ssd"},
            "containers": some(json!([container("app"), container("log")])),
            "initContainers?": [{"name": "init", "image": image()}],
            "volumes": [volume("work")],
            "...account?": one(json!([
                {"serviceAccountName": one(json!(["admin", "viewer"]))},
                {"serviceAccount": one(json!(["admin", "viewer"]))},
            ])),
            "automountServiceAccountToken?": one(json!([true, false])),
            "terminationGracePeriodSeconds?": one(json!([0, 30, 60])),
            "hostPID?": one(json!([true, false])),
            "dnsPolicy?": one(json!(["ClusterFirst", "Default"])),
            "securityContext?": {"runAsUser?": one(json!([0, 1000])), "fsGroup?": 2000},
            "imagePullSecrets?": some(json!([{"name": "first"}, {"name": "second"}])),
            "tolerations?": some(json!([{"operator": "Exists"}, {"key": "spot", "value": "on"}])),
            "affinity?": {
                "podAntiAffinity?": {"preferredDuringSchedulingIgnoredDuringExecution": preferred},
            },
        },
    })
}

fn image() -> Value {
    one(json!(["shop/api:1", "shop/api:2", "shop/api:latest", "registry.test:5000/api"]))
}

fn container(name: &str) -> Value {
    let variable = |name| {
        let from = one(json!([
            {"fieldRef": {"fieldPath": "metadata.name"}},
            {"secretKeyRef": {"name": "login", "key": "user", "optional?": true}},
        ]));
        let source = one(json!([{"value": one(json!(["", "on", "off"]))}, {"valueFrom": from}]));
        json!({"name": name, "...": source})
    };
    let probe = json!({
        "...": handler(),
        "periodSeconds?": one(json!([5, 10])),
        "initialDelaySeconds?": one(json!([0, 3])),
    });
    json!({
        "name": name,
        "image": image(),
        "imagePullPolicy?": one(json!(["Always", "IfNotPresent"])),
        "args?": some(json!(["--verbose", "--port=80", "serve"])),
        "env?": some(json!([variable("MODE"), variable("USER"), variable("DEBUG")])),
        "envFrom?": [{"configMapRef": {"name": "settings"}, "prefix?": "APP_"}],
        "ports?": some(json!([
            {"name": "http", "containerPort": one(json!([80, 8080])), "protocol?": "TCP"},
            {"name?": "dns-tcp", "containerPort": 53},
            {"name?": "dns", "containerPort": 53, "protocol": "UDP"},
        ])),
        "resources?": {
            "requests?": {"cpu?": one(json!([0.25, "250m", "0.5"])), "memory": "0.5Gi"},
            "limits?": {"cpu?": one(json!([1, "1000m", "2"])), "memory?": "1024Mi"},
        },
        "readinessProbe?": probe,
        "livenessProbe?": probe,
        "lifecycle?": {"preStop": handler()},
        "securityContext?": {
            "allowPrivilegeEscalation?": false,
            "capabilities?": {"drop": ["ALL"], "add?": ["CHOWN"]},
        },
        "volumeMounts?": [
            {"name": "work", "mountPath": one(json!(["/a", "/b"])), "readOnly?": one(json!([true, false]))},
        ],
    })
}

fn handler() -> Value {
    one(json!([
        {"httpGet": {"port": one(json!([80, "http"])), "path?": "/ready", "scheme?": "HTTPS"}},
        {"tcpSocket": {"port": 80}},
        {"exec": {"command": ["true"]}},
    ]))
}

fn volume(name: &str) -> Value {
    let source = one(json!([
        {"emptyDir": {"medium?": "Memory", "sizeLimit?": "0.5Gi"}},
        {"configMap": {"name": "settings", "defaultMode?": 256}},
        {"secret": {"secretName": "login", "items?": [{"key": "user", "path": "user"}]}},
        {"hostPath": {"path": "/var/log", "type?": "Directory"}},
        {"projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}},
    ]));
    json!({"name": name, "...": source})
}
