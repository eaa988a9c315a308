use crate::support::{Project, project};

fn refused(stack: &Project, wanted: &str) {
    let problems = stack.problems();
    assert!(problems.contains(wanted), "{problems:.600}");
}

fn output(expression: &str) -> Project {
    project(&format!("\noutputs:\n  x: \"${{{expression}}}\""))
}

#[test]
fn files_are_bounded() {
    refused(&project(&"\n#".repeat(9 << 20)), "larger than 16 MiB");
    let nested = "[".repeat(70) + &"]".repeat(70);
    refused(&project(&format!("\nvariables: {nested}")), "more than 64 deep");
    refused(&project("\nvariables: &a {a: *a}"), "inside the value that it names");
    let level = |n: usize, copies| {
        format!("\n  a{}: &a{0} [{}]", n + 1, vec![format!("*a{n}"); copies].join(", "))
    };
    let laughs: String = (0..9).map(|n| level(n, 9)).collect();
    refused(&project(&format!("\nvariables:\n  a0: &a0 x{laughs}")), "with its aliases expanded");
    let tower: String = (0..70).map(|n| level(n, 1)).collect();
    refused(&project(&format!("\nvariables:\n  a0: &a0 x{tower}")), "more than 64 deep");
}

#[test]
fn expressions_are_bounded() {
    refused(&output(&"1 + ".repeat(3000)), "bytes long");
    refused(&output(&format!("{}1{}", "(".repeat(60), ")".repeat(60))), "nests over");
    refused(&output(&format!("{}1", "1 + ".repeat(1000))), "nests over");
    refused(&output(&format!("stack{}", ".a".repeat(1000))), "nests over");
    refused(&output("lists.range(9000000000)"), "steps");
    refused(&output("'a\\\\nb'.indent(9000000000)"), "steps");
    refused(&output("cel.bind(l, lists.range(9000), l.all(a, l.all(b, true))) || true"), "steps");
    refused(&output(&format!("[0]{} == []", ".map(x, [x, x])".repeat(40))), "steps");
    refused(&output(&format!("'aaaaaaaaaa'{}", ".replace('a', 'aaaaaaaaaa')".repeat(12))), "steps");
}

#[test]
fn the_deepest_expression_fits_a_small_stack() {
    let value =
        output(&format!("{}1{}", "[1].map(x, ".repeat(22), ")".repeat(22))).apply().output("x");
    assert_eq!(value.to_json_text(), format!("{}1{}", "[".repeat(22), "]".repeat(22)));
}

#[test]
fn variables_cannot_double_for_ever() {
    for form in ["['${vars.P}', '${vars.P}']", "'${vars.P}${vars.P}'"] {
        let line = |n: usize| format!("\n  v{}: {}", n + 1, form.replace('P', &format!("v{n}")));
        let doublings: String = (0..40).map(line).collect();
        refused(&project(&format!("\nvariables:\n  v0: x{doublings}")), "steps");
    }
}

#[test]
fn the_number_of_resources_is_bounded_in_sum() {
    let ten = |kind: &str| {
        let resources: String = (0..10).map(|n| format!("\n  r{n}: {{type: '{kind}'}}")).collect();
        format!("resources:{resources}")
    };
    let many = "{type: ./ten.yaml, forEach: '${lists.range(6000)}', when: '${each.key < 0}'}";
    let stack = project(&format!("\nresources:\n  a: {many}\n  b: {many}"))
        .with("ten.yaml", ten("cloud:Thing"));
    refused(&stack, "4:25: this makes the stack larger than 100000");
    let mut stack =
        project("\nresources: {a: {type: ./0.yaml}}").with("12.yaml", ten("cloud:Thing"));
    for level in 0..12 {
        stack = stack.with(&format!("{level}.yaml"), ten(&format!("./{}.yaml", level + 1)));
    }
    refused(&stack, "the stack is larger than 100000");
}

#[test]
fn ten_thousand_resources_are_within_the_limits() {
    let stack = project("
resources:
  app: {type: ./app.yaml, forEach: '${lists.range(2500)}', properties: {name: 'app-${each.key}'}}
outputs: {count: '${size(app)}'}")
        .with("app.yaml", "
inputs: {name: {type: string}}
variables: {labels: {app: '${inputs.name}'}}
resources:
  settings: {type: 'kubernetes:v1/ConfigMap', forEach: [a, b, c], properties: {data: '${vars.labels}'}}
  pod:
    type: kubernetes:v1/Pod
    properties: {labels: \"${merge(vars.labels, {'tier': 'web'})}\", from: '${settings.a.id}'}");
    let walk = stack.apply();
    assert_eq!((walk.resources.len(), walk.output("count")), (10_000, 2500.into()));
}
