//! Templates of the common kinds. No object of theirs starts a pod or affects another test.

use serde_json::{Value, json};

use super::draw::{one, some};
use super::pods;

/// `apiVersion/Kind`, the plural, and the template less its metadata.
pub type Kind = (&'static str, &'static str, Value);

/// `$name` stands for the object's name, and `$group` for an API group of the test's own.
pub fn namespaced() -> Vec<Kind> {
    [workloads(), network(), settings()].concat()
}

pub fn metadata() -> Value {
    json!({
        "labels?": {"team?": one(json!(["red", "blue"])), "example.com/tier?": ""},
        "annotations?": {"note?": one(json!(["a", "b"])), "example.com/owner?": "shop"},
    })
}

fn flag() -> Value {
    one(json!([true, false]))
}

fn selector() -> Value {
    json!({
        "matchLabels?": {"app": one(json!(["a", "b"])), "tier?": "web"},
        "matchExpressions?": [{"key": "zone", "operator": "Exists"}],
    })
}

fn workloads() -> Vec<Kind> {
    let spec = |more: Value| {
        let mut selector = json!({"matchLabels": {"app": "$name"}});
        selector["matchExpressions?"] = json!([{"key": "app", "operator": "Exists"}]);
        json!({"spec": {
            "selector!": selector,
            "template": pods::template(&json!({"restartPolicy?": "Always"})),
            "minReadySeconds?": one(json!([0, 5])),
            "...": more,
        }})
    };
    let strategy = |other: &str, rolling: Value| {
        one(json!([{"type": other}, {"type?": "RollingUpdate", "rollingUpdate?": rolling}]))
    };
    let surge = json!({"maxSurge?": one(json!([1, "50%"])), "maxUnavailable?": 1});
    let deployment = spec(json!({
        "paused": true,
        "replicas?": one(json!([0, 1, 3])),
        "revisionHistoryLimit?": one(json!([2, 10])),
        "strategy?": strategy("Recreate", surge),
    }));
    let stateful_set = spec(json!({
        "replicas": 0,
        "serviceName!": one(json!(["a", "b"])),
        "podManagementPolicy?!": one(json!(["Parallel", "OrderedReady"])),
        "updateStrategy?": strategy("OnDelete", json!({"partition": one(json!([0, 2]))})),
        "persistentVolumeClaimRetentionPolicy?": {"whenScaled?": "Delete"},
    }));
    let daemon_set =
        spec(json!({"updateStrategy?": strategy("OnDelete", json!({"maxUnavailable?": 2}))}));
    let pod = pods::template(&json!({"restartPolicy": one(json!(["Never", "OnFailure"]))}));
    let job = json!({"spec": {
        "suspend": true,
        "template!": pod,
        "...count?!": {"completions": one(json!([1, 2])), "parallelism?": 2},
        "backoffLimit?": one(json!([0, 6])),
        "ttlSecondsAfterFinished?": 600,
    }});
    let cron_job = json!({"spec": {
        "suspend": true,
        "schedule": one(json!(["0 0 1 1 *", "@yearly"])),
        "concurrencyPolicy?": one(json!(["Allow", "Forbid"])),
        "successfulJobsHistoryLimit?": one(json!([0, 3])),
        "jobTemplate": {"spec": {"template": pod, "backoffLimit?": 1}},
    }});
    let metric = |name| {
        let target = one(json!([
            {"type": "Utilization", "averageUtilization": 60},
            {"type": "AverageValue", "averageValue": "0.5"},
        ]));
        json!({"type": "Resource", "resource": {"name": name, "target": target}})
    };
    let rules = json!({
        "stabilizationWindowSeconds?": one(json!([0, 60])),
        "policies?": [{"type": "Pods", "value": 2, "periodSeconds": 30}],
    });
    let autoscaler = json!({"spec": {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "absent"},
        "minReplicas?": one(json!([1, 2])),
        "maxReplicas": one(json!([3, 5])),
        "metrics?": some(json!([metric("cpu"), metric("memory")])),
        "behavior?": {"scaleUp?": rules, "scaleDown?": rules},
    }});
    let budget = json!({"spec": {
        "selector?": selector(),
        "...": one(json!([{"minAvailable": one(json!([1, "50%"]))}, {"maxUnavailable": 0}])),
    }});
    vec![
        ("apps/v1/Deployment", "deployments", deployment),
        ("apps/v1/StatefulSet", "statefulsets", stateful_set),
        ("apps/v1/DaemonSet", "daemonsets", daemon_set),
        ("apps/v1/ReplicaSet", "replicasets", spec(json!({"replicas": 0}))),
        ("batch/v1/Job", "jobs", job),
        ("batch/v1/CronJob", "cronjobs", cron_job),
        ("autoscaling/v2/HorizontalPodAutoscaler", "horizontalpodautoscalers", autoscaler),
        ("policy/v1/PodDisruptionBudget", "poddisruptionbudgets", budget),
    ]
}

fn network() -> Vec<Kind> {
    let inside = json!({
        "selector": {"app": one(json!(["a", "b"])), "tier?": "web"},
        "ipFamilyPolicy?": one(json!(["SingleStack", "PreferDualStack"])),
        "internalTrafficPolicy?": one(json!(["Cluster", "Local"])),
        "...affinity?": one(json!([
            {"sessionAffinity": "None"},
            {"sessionAffinity": "ClientIP", "sessionAffinityConfig?": {"clientIP": {"timeoutSeconds": 60}}},
        ])),
    });
    let policy = one(json!(["Cluster", "Local"]));
    let addressed = one(json!([
        {"...": inside, "type?": "ClusterIP"},
        {"...": inside, "type": "NodePort", "externalTrafficPolicy?": policy},
        {"...": inside, "type": "LoadBalancer", "externalTrafficPolicy?": policy,
         "loadBalancerSourceRanges?": ["10.0.0.0/8"]},
        {"type": "ExternalName", "externalName": "db.example.com"},
    ]));
    let service = |sort: Value| {
        let target = one(json!([8080, "http"]));
        let ports = some(json!([
            {"name": "http", "port": one(json!([80, 81])), "targetPort?": target},
            {"name": "dns-tcp", "port": 53, "protocol?": "TCP"},
            {"name": "dns", "port": 53, "protocol": "UDP"},
        ]));
        json!({"spec": {"ports": ports, "...": sort}})
    };
    let headless = json!({"clusterIP?!": "None", "...": inside});

    let port = one(json!([{"number": 80}, {"name": "http"}]));
    let backend = json!({"service": {"name": one(json!(["a", "b"])), "port": port}});
    let path = |path| json!({"path": path, "pathType": "Prefix", "backend": backend});
    let ingress = json!({"spec": {
        "ingressClassName?": one(json!(["inner", "outer"])),
        "defaultBackend?": one(json!([backend, {"resource": {"kind": "Bucket", "name": "a"}}])),
        "tls?": [{"hosts": ["shop.test"], "secretName?": "tls"}],
        "rules": [{"host?": "shop.test", "http": {"paths": some(json!([path("/"), path("/a")]))}}],
    }});
    let peers = some(json!([
        {"podSelector": selector(), "namespaceSelector?": {}},
        {"ipBlock": {"cidr": "10.0.0.0/8"}},
    ]));
    let ports = json!([{"port": one(json!([80, "http"])), "protocol?": "UDP"}]);
    let network_policy = json!({"spec": {
        "podSelector": selector(),
        "policyTypes?": some(json!(["Ingress", "Egress"])),
        "ingress?": one(json!([[], [{"from?": peers, "ports?": ports}]])),
        "egress?": one(json!([[], [{"to?": peers, "ports?": ports}]])),
    }});
    vec![
        ("v1/Service", "services", service(headless)),
        ("v1/Service", "services", service(addressed)),
        ("networking.k8s.io/v1/Ingress", "ingresses", ingress),
        ("networking.k8s.io/v1/NetworkPolicy", "networkpolicies", network_policy),
    ]
}

fn rules() -> Value {
    some(json!([
        {"apiGroups": [""], "resources": ["pods"], "verbs": some(json!(["get", "list"]))},
        {"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["get"], "resourceNames?": ["a"]},
    ]))
}

fn settings() -> Vec<Kind> {
    let text = one(json!(["", "1000", "1k", "two\nlines"]));
    let config_map = json!({
        "data": {"a": text, "app.ini?": text},
        "binaryData?": {"logo": one(json!(["AAEC", "/w=="]))},
    });
    let secret = json!({
        "type?!": one(json!(["Opaque", "example.com/token"])),
        "data?": {"a?": one(json!(["Zmlyc3Qtc2VjcmV0", ""])), "b?": "b3RoZXItc2VjcmV0"},
        "stringData": {"b?": "plain-secret", "c": one(json!(["third-secret", "last-secret"]))},
    });
    let account = json!({
        "automountServiceAccountToken?": flag(),
        "imagePullSecrets?": some(json!([{"name": "first"}, {"name": "second"}])),
        "secrets?": some(json!([{"name": "first"}, {"name": "second"}])),
    });
    let binding = json!({
        "roleRef!": {"apiGroup?": "rbac.authorization.k8s.io", "kind": "Role", "name": one(json!(["a", "b"]))},
        "subjects?": some(json!([{"kind": "User", "name": "ada"}, {"kind": "ServiceAccount", "name": "a"}])),
    });
    let claim = json!({"spec=": {
        "storageClassName": "absent",
        "accessModes": ["ReadWriteOnce"],
        "volumeMode?": "Filesystem",
        "resources": {"requests": {"storage": one(json!(["1Gi", "1024Mi", "0.5Gi"]))}},
    }});
    let quota = json!({"spec": {
        "hard": {"pods": one(json!([1000, "1k", 5])), "requests.cpu?": "0.5"},
        "scopes?!": ["NotTerminating"],
    }});
    let limits = json!({"spec": {"limits": [{
        "type": "Container",
        "max?": {"cpu": one(json!([2, "4000m"]))},
        "default?": {"cpu": "1.0"},
        "min?": {"cpu": 0.1},
    }]}});
    let item = |name| json!({"name": name, "size?": one(json!([1, 2]))});
    let gadget = json!({"spec": {
        "size?": one(json!([null, 1, 3])),
        "expiry?": one(json!([null, 7, 30])),
        "options?": {"a?": one(json!(["x", "y"])), "b?": "z"},
        "tags?": one(json!([[], some(json!(["a", "b"]))])),
        "parts?": some(json!([item("a"), item("b")])),
        "free?": {"a?": one(json!([null, 1, "text", [1]])), "nested?": {"b?": flag()}},
    }});
    vec![
        ("v1/ConfigMap", "configmaps", config_map),
        ("v1/Secret", "secrets", secret),
        ("v1/ServiceAccount", "serviceaccounts", account),
        ("rbac.authorization.k8s.io/v1/Role", "roles", json!({"rules?": rules()})),
        ("rbac.authorization.k8s.io/v1/RoleBinding", "rolebindings", binding),
        ("v1/PersistentVolumeClaim", "persistentvolumeclaims", claim),
        ("v1/ResourceQuota", "resourcequotas", quota),
        ("v1/LimitRange", "limitranges", limits),
        ("$group/v1/Gadget", "gadgets", gadget),
    ]
}

/// The schema of a Gadget's `spec`.
pub fn gadget_schema() -> Value {
    let size = json!({"type": "integer", "default": 3});
    json!({"type": "object", "properties": {
        "size": size,
        "expiry": {"type": "integer", "nullable": true, "default": 7},
        "options": {"type": "object", "additionalProperties": {"type": "string"}},
        "tags": {"type": "array", "x-kubernetes-list-type": "set", "items": {"type": "string"}},
        "parts": {
            "type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"],
            "items": {
                "type": "object", "required": ["name"],
                "properties": {"name": {"type": "string"}, "size": size},
            },
        },
        "free": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
    }})
}

pub fn cluster_wide() -> Vec<Kind> {
    let storage_class = json!({
        "provisioner": "example.com/none",
        "parameters?!": {"type": one(json!(["fast", "slow"]))},
        "reclaimPolicy?!": one(json!(["Delete", "Retain"])),
        "allowVolumeExpansion?": flag(),
        "mountOptions?": ["noatime"],
    });
    let priority_class = json!({
        "value!": one(json!([0, 10])),
        "preemptionPolicy?!": "Never",
        "description?": one(json!(["", "batch"])),
    });
    let client = one(json!([
        {"url": "https://hooks.test/check"},
        {"service": {"name": "absent", "namespace": "absent", "port?": 8443, "path?": "/check"}},
    ]));
    let hook = |name| {
        json!({
            "name": name, "clientConfig": client,
            "admissionReviewVersions": ["v1"], "sideEffects": "None",
            "failurePolicy?": one(json!(["Fail", "Ignore"])),
            "timeoutSeconds?": one(json!([5, 10])),
            "namespaceSelector?": selector(),
            "rules?": [{
                "apiGroups": ["absent.test"], "apiVersions": ["*"], "resources": ["*"],
                "operations": some(json!(["CREATE", "UPDATE"])),
            }],
        })
    };
    let hooks = json!({"webhooks": some(json!([hook("a.hooks.test"), hook("b.hooks.test")]))});
    let schema = json!({"type": "object", "properties?": {"spec": {"type": "object"}}});
    let definition = json!({"spec": {
        "group": "$group",
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets", "singular?": "widget", "categories?": ["toys"]},
        "versions": [{
            "name": "v1", "served": true, "storage": true,
            "schema": {"openAPIV3Schema": schema}, "subresources?": {"status": {}},
        }],
        "conversion?": one(json!([
            {"strategy": "None"},
            {"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": client}},
        ])),
    }});
    vec![
        ("rbac.authorization.k8s.io/v1/ClusterRole", "clusterroles", json!({"rules?": rules()})),
        ("storage.k8s.io/v1/StorageClass", "storageclasses", storage_class),
        ("scheduling.k8s.io/v1/PriorityClass", "priorityclasses", priority_class),
        (
            "admissionregistration.k8s.io/v1/ValidatingWebhookConfiguration",
            "validatingwebhookconfigurations",
            hooks,
        ),
        (
            "apiextensions.k8s.io/v1/CustomResourceDefinition",
            "customresourcedefinitions",
            definition,
        ),
    ]
}
