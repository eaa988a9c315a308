//! The classes that `\p{..}` names in a regular expression.

/// A division of all characters.
struct Table {
    /// The names of the classes, with spaces between them.
    classes: &'static str,
    /// Each run of characters in one class: its first, and in the low byte the class's number.
    runs: &'static [u32],
}

include!(concat!(env!("OUT_DIR"), "/unicode.rs"));

/// Spells a category, a script or `Any` out as the members of a bracket.
pub fn class(name: &str, negated: bool) -> Option<String> {
    let (name, negated) = name.strip_prefix('^').map_or((name, negated), |name| (name, !negated));
    let table = if name.len() <= 2 && name != "Yi" { CATEGORIES } else { SCRIPTS };
    // `L` is all of `Lu`, `Ll` and so on. Go counts unassigned characters in no category.
    let is_meant = |class: &str| {
        name == class
            || name == "Any"
            || name.len() == 1 && class.starts_with(name) && class != "Cn"
    };
    let meant: Vec<_> = table.classes.split(' ').map(is_meant).collect();
    let (mut members, mut inside) = (String::new(), false);
    for run in table.runs {
        let first = run >> 8;
        if (meant.get(*run as u8 as usize)? != &negated) != inside {
            inside = !inside;
            members += &match first {
                _ if inside => format!("\\x{{{first:x}}}-"),
                // Surrogates are no characters.
                0xe000 => "\\x{d7ff}".into(),
                _ => format!("\\x{{{:x}}}", first - 1),
            };
        }
    }
    meant.contains(&true).then(|| if inside { members + "\\x{10ffff}" } else { members })
}
