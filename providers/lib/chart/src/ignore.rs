use isoform_sprig::Glob;

/// The rules of a `.helmignore` file.
pub struct Ignore(Vec<Rule>);

struct Rule {
    glob: Glob,
    negated: bool,
    only_directories: bool,
    whole_path: bool,
}

impl Rule {
    fn parse(line: &str) -> Result<Self, String> {
        let pattern = line.strip_prefix('!').unwrap_or(line);
        let path = pattern.strip_suffix('/').unwrap_or(pattern);
        let glob = Glob::new(&path.strip_prefix('/').unwrap_or(path).replace('{', "\\{"));
        let Some(glob) = glob.filter(|_| !line.contains("**")) else {
            let problem = "is malformed or uses **, which Helm does not support";
            return Err(format!(".helmignore: the pattern {line:?} {problem}"));
        };
        let (negated, only_directories) = (pattern != line, path != pattern);
        Ok(Self { glob, negated, only_directories, whole_path: path.contains('/') })
    }
}

impl Ignore {
    /// Reads the file's text, which may be empty. Hidden files in `templates/` are always ignored.
    pub fn parse(text: &str) -> Result<Self, String> {
        let lines =
            text.trim_start_matches('\u{feff}').lines().map(str::trim).chain(["templates/.?*"]);
        let rules = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
        rules.map(Rule::parse).collect::<Result<_, _>>().map(Self)
    }

    /// Whether this entry is left out. Whatever is inside an ignored directory is left out too.
    pub fn ignores(&self, path: &str, is_directory: bool) -> bool {
        let base = path.rsplit('/').next().unwrap_or(path);
        // Unlike in Git, a negated rule ignores everything that it does not match.
        self.0.iter().any(|rule| {
            let matches = (is_directory || !rule.only_directories)
                && rule.glob.matches(if rule.whole_path { path } else { base });
            matches != rule.negated
        })
    }

    pub(crate) fn keeps_file(&self, path: &str) -> bool {
        !self.ignores(path, false)
            && !path.match_indices('/').any(|(at, _)| self.ignores(&path[..at], true))
    }
}
