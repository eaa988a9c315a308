use crate::version::Version;

/// Longer operators come before their prefixes.
const OPERATORS: [&str; 11] = ["!=", ">=", "=>", "<=", "=<", "~>", "=", ">", "<", "~", "^"];

/// A version constraint such as `>=1.2, <2 || ^3.1`.
#[derive(Debug, Clone)]
pub struct Range(Vec<Vec<Bound>>);

#[derive(Debug, Clone)]
struct Bound {
    operator: &'static str,
    version: Version,
    /// How many of the three numbers were written out.
    given: usize,
}

impl Range {
    /// Reads alternatives separated by `||`, each of bounds joined by commas or spaces.
    pub fn parse(text: &str) -> Result<Self, String> {
        let alternatives: Option<_> = text.split("||").map(bounds).collect();
        alternatives.map(Self).ok_or_else(|| format!("improper constraint: {text}"))
    }

    /// A prerelease is admitted only by an alternative that itself mentions one.
    pub fn admits(&self, version: &Version) -> bool {
        self.0.iter().any(|bounds| {
            let prereleases = bounds.iter().any(|bound| !bound.version.prerelease.is_empty());
            (prereleases || version.prerelease.is_empty())
                && bounds.iter().all(|bound| bound.admits(version))
        })
    }
}

fn bounds(text: &str) -> Option<Vec<Bound>> {
    let mut bounds: Vec<Bound> = Vec::new();
    let mut rest = text.trim();
    loop {
        let mut operator = OPERATORS.into_iter().find(|op| rest.starts_with(op)).unwrap_or("");
        rest = rest.get(operator.len()..)?.trim_start();
        if let Some(upper) = rest.strip_prefix("- ") {
            bounds.last_mut().filter(|lower| lower.operator.is_empty())?.operator = ">=";
            (operator, rest) = ("<=", upper.trim_start());
        }
        let end = rest.find(|c: char| c == ',' || c.is_whitespace()).unwrap_or(rest.len());
        let (word, after) = rest.split_at(end);
        let (version, given) = Version::read(word, true)?;
        bounds.push(Bound { operator, version, given });
        if after.is_empty() {
            return Some(bounds);
        }
        rest = after.trim_start();
        rest = rest.strip_prefix(',').unwrap_or(rest).trim_start();
    }
}

impl Bound {
    fn admits(&self, found: &Version) -> bool {
        let (own, given) = (&self.version, self.given);
        let order = found.compare(own);
        let prefix = |count: usize| found.numbers[..count].cmp(&own.numbers[..count]);
        let partial = matches!(given, 1 | 2);
        match self.operator {
            "!=" if partial => {
                prefix(given).is_ne() || given == 2 && found.prerelease != own.prerelease
            }
            "!=" => order.is_ne(),
            ">" if partial => prefix(given).is_gt(),
            ">" => order.is_gt(),
            "<" => order.is_lt(),
            ">=" | "=>" => order.is_ge(),
            "<=" | "=<" if given == 3 => order.is_le(),
            "<=" | "=<" => prefix(if given == 1 { 1 } else { 2 }).is_le(),
            "" | "=" if given == 3 => order.is_eq(),
            "^" => {
                let fixed = match own.numbers {
                    [major, ..] if major > 0 || given == 1 => 1,
                    [_, minor, _] if minor > 0 || given == 2 => 2,
                    _ => 3,
                };
                order.is_ge() && prefix(fixed).is_eq()
            }
            _ => {
                order.is_ge() && (own.numbers == [0; 3] && !partial || prefix(given.min(2)).is_eq())
            }
        }
    }
}
