//! Each line of the case files is a template. It must give Helm's text, or fail as Helm does.

use base64::Engine as _;
use isoform_chart::{Chart, File, Values};
use isoform_sprig::Library;

use crate::support::{
    Helm, RELEASE, capabilities, chance, files, first_difference, render, with_large_stack,
};

const FUNCTIONS: &str = include_str!("cases/functions.txt");
const VALUES: &str = include_str!("cases/values.yaml");

fn chart(cases: &[&str]) -> Vec<File> {
    let mut chart = files(&[
        ("values.yaml", VALUES),
        ("conf/a.ini", "x=1\ny=2\n"),
        ("conf/deep/b.txt", "b"),
        ("templates/_h.tpl", r#"{{define "show"}}<{{.}}>{{end}}"#),
    ]);
    chart.push(File::new("blob.bin", *b"\xff\x00\xf4\x8f\xbf\xbf\xc3"));
    let mut calls = String::new();
    for (index, case) in cases.iter().enumerate() {
        chart.push(File::new(format!("templates/_{index}"), case.replace('⏎', "\n")));
        calls += &format!("#={{{{ include \"c/templates/_{index}\" . | b64enc }}}}\n");
    }
    chart.push(File::new("templates/all.yaml", calls));
    chart
}

fn results(output: &str) -> Vec<String> {
    let decode = |text| base64::engine::general_purpose::STANDARD.decode(text).unwrap();
    let lines = output.lines().filter_map(|line| line.strip_prefix("#="));
    lines.map(|text| isoform_template::text::from_bytes(&decode(text)).into()).collect()
}

/// Lines that start with `!` must fail, and so each takes a run of Helm; the rest share one.
fn compare(cases: &str) {
    let Some(helm) = Helm::find() else { return };
    let (failing, working): (Vec<_>, Vec<_>) =
        cases.lines().filter(|line| !line.is_empty()).partition(|line| line.starts_with('!'));
    let ours =
        |cases: &[&str]| render(&chart(cases), "").map(|rendered| results(&rendered.manifest()));
    let helms =
        |cases: &[&str]| helm.template_files(&chart(cases), "").map(|output| results(&output));
    let mut faults = Vec::new();
    let batch = helms(&working);
    for (index, case) in working.iter().enumerate() {
        let expected =
            batch.as_ref().map(|all| vec![all[index].clone()]).or_else(|_| helms(&[case]));
        let fault = match (ours(&[case]), expected) {
            (Ok(ours), Ok(helms)) => first_difference(&ours.concat(), &helms.concat()),
            (ours, helms) => Some(format!("  ours: {ours:?}\n  helm: {helms:?}")),
        };
        faults.extend(fault.map(|fault| format!("{case:.300}\n{fault}")));
    }
    for case in failing {
        let (ours, helms) = (ours(&[case]), helms(&[case]));
        if ours.is_ok() || helms.is_ok() {
            faults.push(format!("{case}\n  ours: {ours:?}\n  helm: {helms:?}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_language() {
    compare(include_str!("cases/language.txt"));
}

#[test]
fn the_functions() {
    compare(FUNCTIONS);
}

#[test]
fn reading_and_writing_yaml() {
    let cases = include_str!("cases/yaml.txt").lines().map(|text| {
        format!("{{{{ $v := fromYaml `{text}` }}}}{{{{ toYaml $v }}}} {{{{ toJson $v }}}}\n")
    });
    compare(&cases.collect::<String>());
}

/// A secret must behave as its value does, wherever it goes.
#[test]
fn secret_values_give_the_same_text() {
    let json = isoform_yaml::parse(VALUES).unwrap();
    let cases = [FUNCTIONS, include_str!("cases/language.txt")].into_iter().flat_map(str::lines);
    for case in cases.filter(|case| !case.starts_with('!')) {
        let chart = Chart::from_directory(chart(&[&with_secret_literals(case)])).unwrap();
        let render = |secret: &[String]| {
            let mut json = json.clone();
            json["blank"] = "-".into();
            let values = Values { json: &json, secret };
            let rendered = chart.render(&RELEASE, values, &capabilities(), &mut chance(0), None);
            rendered.map(|rendered| results(&rendered.manifest())).ok()
        };
        let (secret, plain) = with_large_stack(|| (render(&["".into()]), render(&[])));
        assert_eq!(secret, plain, "{case:.300}");
    }
}

/// Makes each plain string among a function's arguments depend on `.Values.blank`.
fn with_secret_literals(case: &str) -> String {
    if ["define", "template", "block", "`", "\\\""].iter().any(|word| case.contains(word)) {
        return case.into();
    }
    let wrap = |(index, part): (usize, &str)| match index % 2 {
        0 => part.into(),
        _ => format!("(trimPrefix $.Values.blank (print $.Values.blank \"{part}\"))"),
    };
    case.split('"').enumerate().map(wrap).collect()
}

#[test]
fn every_function_has_a_case() {
    let words: Vec<_> = FUNCTIONS.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    let is_untested = |name: &&str| !words.contains(&name.rsplit('.').next().unwrap());
    let untested: Vec<_> = Library::names().filter(is_untested).collect();
    assert_eq!(untested, [""; 0]);
}
