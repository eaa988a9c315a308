//! Published charts, each with its defaults and with each of its values files.

use std::path::{Path, PathBuf};

use isoform_chart::{Chart, Manifest};

use crate::support::{Helm, chance, first_difference, render_after, render_with};

fn entries(directory: &Path) -> Vec<PathBuf> {
    std::fs::read_dir(directory).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

/// Blanks the value of each line on which two of our renders, with different seeds, disagree.
fn mask(text: &str, first: &str, second: &str) -> String {
    let mut random = first.lines().zip(second.lines()).map(|(a, b)| a != b);
    let masked = |line: &str| match line.split_once(": ") {
        // The lengths of keys and serial numbers vary by a few bytes.
        Some((key, value)) if value.len() > 500 => format!("{key}: long\n"),
        Some((key, value)) => format!("{key}: {} bytes\n", value.len()),
        None => format!("{} bytes\n", line.len()),
    };
    text.split_inclusive('\n')
        .map(|line| if random.next() == Some(true) { masked(line) } else { line.into() })
        .collect()
}

/// Where a render that follows Helm's differs from it, though it should keep all generated values.
fn after_helm(chart: &Chart, values: &str, helms: &str) -> Option<String> {
    let ours = render_after(&serde_json::json!({"manifest": helms}), chart, values, &mut chance(3));
    for Manifest { path, object, secret, .. } in &ours.manifests {
        let is_field = |mark: &String| object.pointer(mark).is_some_and(|part| part.is_string());
        assert!(secret.iter().all(is_field), "{path} masks more than fields: {secret:?}");
    }
    // Helm generates other passwords for a Secret's checksum than for the Secret, and keeps none.
    let kept = |text: &str| -> String {
        text.split_inclusive('\n').filter(|line| !line.contains(" checksum/secret")).collect()
    };
    first_difference(&kept(&ours.template_output()), &kept(helms))
}

#[test]
fn published_charts_render_as_in_helm() {
    let Some(root) = isoform_test_support::shared("data/charts") else { return };
    let Some(helm) = Helm::find() else { return };
    let (mut exact, mut masked, mut failures) = (0, 0, Vec::new());
    for directory in entries(&root).into_iter().filter(|path| path.is_dir()) {
        let archive = directory.join("chart.tgz");
        let chart = Chart::from_archive(&std::fs::read(&archive).unwrap()).unwrap();
        for file in entries(&directory.join("values")).into_iter().map(Some).chain([None]) {
            let case = file.as_ref().unwrap_or(&archive).display();
            let read = |file| std::fs::read_to_string(file).unwrap();
            let values = file.as_ref().map(read).unwrap_or_default();
            let render = |seed| match render_with(&chart, &values, &mut chance(seed)) {
                Ok(rendered) => rendered.template_output(),
                Err(error) => panic!("{case}: {error}"),
            };
            let (ours, helms) = (render(1), helm.template(&archive, &values).unwrap());
            if ours == helms {
                exact += 1;
                continue;
            }
            let other = render(2);
            match first_difference(&mask(&ours, &ours, &other), &mask(&helms, &ours, &other)) {
                Some(difference) => failures.push(format!("{case}: {difference}")),
                None => masked += 1,
            }
            let restored = after_helm(&chart, &values, &helms);
            failures.extend(restored.map(|difference| format!("{case}, restored: {difference}")));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert_eq!((exact, masked), (65, 19));
}
