//! Whether a Dockerfile writes a build argument's value into its image. No I/O.

/// The words of one instruction, its keyword first.
struct Instruction<'a>(Vec<&'a str>);

impl Instruction<'_> {
    fn is(&self, keyword: &str) -> bool {
        self.0.first().is_some_and(|first| first.eq_ignore_ascii_case(keyword))
    }
}

/// The instructions that make the image: those of its stage and of the stages under it, last first.
pub struct Shipped<'a>(Vec<Instruction<'a>>);

impl<'a> Shipped<'a> {
    pub fn of(dockerfile: &'a str, target: Option<&'a str>) -> Self {
        let (mut shipped, mut settled, mut wanted) = (Vec::new(), 0, target);
        for instruction in instructions(dockerfile).into_iter().rev() {
            if !instruction.is("FROM") {
                shipped.push(instruction);
                continue;
            }
            let mut words = instruction.0.iter().copied().filter(|word| !word.starts_with("--"));
            let (base, name) = (words.nth(1).unwrap_or_default(), words.nth(1));
            if wanted.is_none_or(|wanted| name.is_some_and(|own| own.eq_ignore_ascii_case(wanted)))
            {
                (settled, wanted) = (shipped.len(), Some(base));
            }
            shipped.truncate(settled);
        }
        shipped.truncate(settled);
        Self(shipped)
    }

    /// BuildKit writes the value into the image's history at the `ARG` itself.
    pub fn declares(&self, argument: &str) -> bool {
        self.after_declaration(argument).is_some()
    }

    /// Every builder writes it into the history of each later `RUN`, and an `ENV` keeps it for good.
    pub fn records(&self, argument: &str) -> bool {
        let forms = [format!("${argument}"), format!("${{{argument}}}")];
        let expands = |word: &&str| forms.iter().any(|form| word.contains(form.as_str()));
        let later = self.after_declaration(argument).unwrap_or_default();
        later.iter().any(|own| own.is("RUN") || own.is("ENV") && own.0.iter().any(expands))
    }

    fn after_declaration(&self, argument: &str) -> Option<&[Instruction<'a>]> {
        let names = |word: &&str| word.split('=').next() == Some(argument);
        let declares = |own: &Instruction<'_>| own.is("ARG") && own.0.iter().any(names);
        Some(&self.0[..self.0.iter().rposition(declares)?])
    }
}

fn instructions(dockerfile: &str) -> Vec<Instruction<'_>> {
    let lines = dockerfile.trim_start_matches('\u{feff}').lines().map(str::trim);
    let mut lines = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    let (mut found, mut words) = (Vec::new(), Vec::new());
    while let Some(line) = lines.next() {
        words.extend(line.strip_suffix('\\').unwrap_or(line).split_ascii_whitespace());
        if line.ends_with('\\') {
            continue;
        }
        // The lines of a here-document are no instructions, though they may start with `from`.
        let ends = words.iter().filter_map(|word| word.strip_prefix("<<"));
        for end in ends.map(|end| end.trim_matches(['-', '"', '\''])) {
            if end.starts_with(|c: char| c.is_ascii_alphabetic()) {
                lines.find(|line| *line == end);
            }
        }
        found.push(Instruction(std::mem::take(&mut words)));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_stages_in_the_image_record_an_argument() {
        let tools = "FROM --platform=x debian AS tools\nARG A=1 \\\n# why\n TOKEN\nrun fetch\n";
        for (dockerfile, target, declares, records) in [
            (tools.to_owned(), None, true, true),
            (format!("{tools}FROM scratch\nCOPY --from=tools /a /"), None, false, false),
            (format!("{tools}FROM scratch"), Some("tools"), true, true),
            (format!("{tools}FROM scratch AS other\nFROM Tools"), None, true, true),
            (format!("{tools}RUN python <<'END'\nfrom a import b\nEND"), None, true, true),
            ("ARG TOKEN\nFROM a\nRUN b".into(), None, false, false),
            ("FROM a\nRUN b\nARG TOKEN\nCOPY c /".into(), None, true, false),
            ("FROM a\nARG TOKEN\nENV KEPT=${TOKEN}".into(), None, true, true),
            ("FROM a\nARG TOKENS\nRUN b".into(), None, false, false),
        ] {
            let shipped = Shipped::of(&dockerfile, target);
            let found = (shipped.declares("TOKEN"), shipped.records("TOKEN"));
            assert_eq!(found, (declares, records), "{dockerfile}");
        }
    }
}
