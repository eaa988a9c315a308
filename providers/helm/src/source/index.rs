//! A repository's index, which may be tens of megabytes. It is scanned as it arrives, and only
//! the wanted chart's versions are kept and parsed.

use isoform_kube::{items, text};
use isoform_sdk::{Error, Json, Result};

use super::versions::{Archive, Constraint, MOST_LISTED, listing};
use super::web;

const FIELDS: [&[u8]; 3] = [b"version:", b"digest:", b"urls:"];

pub fn find(repo: &str, name: &str, constraint: Constraint) -> Result<Archive> {
    let url = web::resolve(repo, "index.yaml");
    let mut response = web::require(&url, "*/*")?;
    let mut scan = Scan { wanted: name, ..Scan::default() };
    loop {
        match response.chunk(web::CHUNK)? {
            chunk if chunk.is_empty() => break,
            chunk => scan.feed(&chunk),
        }
    }
    let entries = scan.finish(&url)?;
    let entries: Vec<_> = items(&entries).iter().filter(|own| own["urls"][0].is_string()).collect();
    let version = |entry: &Json| match &entry["version"] {
        Json::Number(number) => number.to_string(),
        other => text(other).into(),
    };
    let versions: Vec<_> = entries.iter().map(|entry| version(entry)).collect();
    let chosen =
        constraint.choose(name, &versions.iter().map(String::as_str).collect::<Vec<_>>())?;
    let entry = entries.into_iter().find(|entry| version(entry) == chosen).unwrap_or(&Json::Null);
    Ok(Archive {
        version: chosen.into(),
        digest: text(&entry["digest"]).trim_start_matches("sha256:").to_ascii_lowercase(),
        url: web::resolve(repo, text(&entry["urls"][0])),
    })
}

#[derive(Default)]
struct Scan<'a> {
    wanted: &'a str,
    /// The names of all the charts.
    names: Vec<String>,
    /// The text of the wanted chart's versions.
    kept: Vec<u8>,
    /// Known from the first byte that is not blank.
    is_json: Option<bool>,
    /// The unfinished line, or in JSON the last string.
    pending: Vec<u8>,
    has_entries: bool,
    in_entries: bool,
    in_chart: bool,
    yaml: Columns,
    json: Nesting,
}

/// Where the parts of a YAML index start; zero until one has been seen.
#[derive(Default)]
struct Columns {
    name: usize,
    dash: usize,
    field: usize,
    in_wanted_field: bool,
}

#[derive(Default)]
struct Nesting {
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Scan<'_> {
    fn feed(&mut self, chunk: &[u8]) {
        let chunk =
            chunk.strip_prefix(b"\xef\xbb\xbf").filter(|_| self.is_json.is_none()).unwrap_or(chunk);
        let first = chunk.trim_ascii_start().first();
        self.is_json = self.is_json.or(first.map(|byte| *byte == b'{'));
        if self.is_json == Some(true) {
            return chunk.iter().for_each(|byte| self.json_byte(*byte));
        }
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            if !piece.ends_with(b"\n") {
                self.pending.extend(piece);
            } else if self.pending.is_empty() {
                self.yaml_line(piece);
            } else {
                let line = [&std::mem::take(&mut self.pending), piece].concat();
                self.yaml_line(&line);
            }
        }
    }

    fn enter(&mut self, name: &[u8]) {
        let name = String::from_utf8_lossy(name).trim().trim_matches(['"', '\'']).to_owned();
        self.in_chart = name == self.wanted;
        self.names.push(name);
    }

    fn yaml_line(&mut self, line: &[u8]) {
        let content = line.trim_ascii_start();
        let column = line.len() - content.len();
        if content.is_empty() || content.starts_with(b"#") {
            return;
        }
        let is_item = matches!(content, [b'-', next, ..] if next.is_ascii_whitespace());
        if column == 0 {
            (self.in_entries, self.in_chart) = (content.starts_with(b"entries:"), false);
            self.has_entries |= self.in_entries;
        } else if self.in_entries && !is_item && (column <= self.yaml.name || self.yaml.name == 0) {
            self.yaml = Columns { name: column, ..Columns::default() };
            let mut parts = content.splitn(2, |byte| *byte == b':');
            self.enter(parts.next().unwrap_or_default());
            if self.in_chart {
                self.kept = parts.next().unwrap_or_default().into();
            }
        } else if self.in_chart {
            let (columns, mut content, mut column) = (&mut self.yaml, content, column);
            if is_item && (column == columns.dash || columns.dash == 0) {
                (columns.dash, columns.field) = (column, 0);
                self.kept.extend(b"-\n");
                content = content[1..].trim_ascii_start();
                column = line.len() - content.len();
            } else if is_item {
                content = &content[..0];
            }
            if !content.is_empty() && (column == columns.field || columns.field == 0) {
                columns.field = column;
                columns.in_wanted_field =
                    content.starts_with(b"{") || FIELDS.iter().any(|own| content.starts_with(own));
            }
            if columns.in_wanted_field && columns.field > 0 {
                self.kept.extend(std::iter::repeat_n(b' ', column));
                self.kept.extend(&line[column..]);
            }
        }
    }

    fn json_byte(&mut self, byte: u8) {
        if self.in_chart {
            self.kept.push(byte);
        }
        let nesting = &mut self.json;
        if nesting.in_string {
            nesting.in_string = nesting.escaped || byte != b'"';
            nesting.escaped = !nesting.escaped && byte == b'\\';
            if nesting.in_string && nesting.depth <= 2 {
                self.pending.push(byte);
            }
            return;
        }
        match (byte, nesting.depth) {
            (b'"', _) => {
                nesting.in_string = true;
                self.pending.clear();
            }
            (b'{' | b'[', depth) => {
                nesting.depth += 1;
                if depth == 1 {
                    self.in_entries = self.pending == b"entries";
                    self.has_entries |= self.in_entries;
                } else if depth == 2 && self.in_entries {
                    self.enter(&self.pending.clone());
                    if self.in_chart {
                        self.kept = vec![byte];
                    }
                }
            }
            (b'}' | b']', depth) => {
                nesting.depth = depth.saturating_sub(1);
                self.in_chart &= depth > 3;
            }
            _ => {}
        }
    }

    /// The wanted chart's versions.
    fn finish(mut self, url: &str) -> Result<Json> {
        self.feed(b"\n");
        let unreadable = |why: String| Error::new(format!("{url} is no chart index: {why}"));
        if !self.has_entries {
            return Err(unreadable("it has no `entries`".into()));
        }
        if !self.names.iter().any(|name| name == self.wanted) {
            let start: String = self.wanted.chars().take(3).collect();
            let all = || self.names.iter().map(String::as_str);
            let is_near = |name: &&str| name.contains(&start);
            let names: Vec<_> =
                all().filter(is_near).chain(all().filter(|n| !is_near(n))).collect();
            let (wanted, names) = (self.wanted, listing(&names, MOST_LISTED));
            return Err(Error::new(format!("{url} has no chart `{wanted}`; it has {names}")));
        }
        match self.is_json {
            Some(true) => serde_json::from_slice(&self.kept).map_err(|e| unreadable(e.to_string())),
            _ => isoform_yaml::parse(&String::from_utf8_lossy(&self.kept))
                .map_err(|error| unreadable(error.message)),
        }
    }
}

#[cfg(test)]
mod tests {
    use isoform_sdk::json;

    use super::*;

    fn scan(index: &str, wanted: &str, chunk: usize) -> Result<Json> {
        let mut scan = Scan { wanted, ..Scan::default() };
        index.as_bytes().chunks(chunk).for_each(|chunk| scan.feed(chunk));
        scan.finish("index")
    }

    const YAML: &str = "apiVersion: v1
entries:
  other:
  - version: 9.0.0
  \"web\":
  - annotations:
      changes: |
        - version: 7.0.0
        web:
    dependencies:
    - name: db
      version: 8.0.0
    digest: abc
    urls:
    - web-2.tgz
    version: 2.0.0
  - urls: [web-1.tgz]
    # A comment.
    version: 1.0.0
  zed:
    -
      version: 3.0.0
      name: zed";

    #[test]
    fn yaml_gives_the_same_however_it_is_cut() {
        let web = json!([
            {"digest": "abc", "urls": ["web-2.tgz"], "version": "2.0.0"},
            {"urls": ["web-1.tgz"], "version": "1.0.0"},
        ]);
        for chunk in [1, 7, 4096] {
            assert_eq!(scan(YAML, "web", chunk), Ok(web.clone()));
            assert_eq!(scan(&YAML.replace('\n', "\r\n"), "web", chunk), Ok(web.clone()));
            assert_eq!(scan(YAML, "zed", chunk), Ok(json!([{"version": "3.0.0"}])));
        }
    }

    #[test]
    fn json_is_scanned_too() {
        let web = json!([{"description": "a \"]\" \\", "urls": ["web.tgz"], "version": "1.0.0"}]);
        let index =
            json!({"a": {"web": []}, "entries": {"db": [{"web": []}], "web": web, "z": []}});
        for chunk in [1, 4096] {
            assert_eq!(scan(&index.to_string(), "web", chunk), Ok(web.clone()));
        }
    }

    #[test]
    fn what_is_missing_is_told_apart_from_what_is_no_index() {
        let error = |index| scan(index, "webb", 9).map_err(|error| error.to_string());
        assert_eq!(error(YAML), Err("index has no chart `webb`; it has web, other, zed".into()));
        assert_eq!(error("<html>"), Err("index is no chart index: it has no `entries`".into()));
    }
}
