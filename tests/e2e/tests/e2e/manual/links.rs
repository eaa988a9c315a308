//! Relative links lead somewhere.

use super::Page;

/// The anchors that GitHub makes of a page's headings.
fn anchors(page: &Page) -> Vec<String> {
    let anchor = |heading: &String| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|c| c.is_alphanumeric() || "-_".contains(*c)).collect()
    };
    page.prose.iter().filter(|line| line.starts_with('#')).map(anchor).collect()
}

fn resolves(page: &Page, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let path = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
    path.exists() && (anchor.is_empty() || anchors(&Page::read(&path)).contains(&anchor.into()))
}

#[test]
fn every_file_and_heading_exists() {
    let (mut checked, mut broken) = (0, Vec::new());
    for page in Page::all() {
        for line in &page.prose {
            let outside_code: String = line.split('`').step_by(2).collect();
            let links = outside_code.split("](").skip(1).filter_map(|rest| rest.split(')').next());
            for link in links.filter(|link| !link.contains("://")) {
                checked += 1;
                if !resolves(&page, link) {
                    broken.push(format!("{}: {link}", page.path.display()));
                }
            }
        }
    }
    assert!(checked > 50 && broken.is_empty(), "of {checked} links, these are broken: {broken:#?}");
}
