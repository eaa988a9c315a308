//! Writes Unicode's general categories and scripts as runs of characters, which take a fraction of
//! the room of the crates' own tables.

use std::path::Path;

use unicode_general_category::get_general_category;
use unicode_script::UnicodeScript;

fn table(name: &str, class_of: fn(char) -> &'static str) -> String {
    let (mut classes, mut runs, mut last) = (Vec::new(), Vec::new(), "");
    for c in '\0'..=char::MAX {
        let class = class_of(c);
        if class != std::mem::replace(&mut last, class) {
            classes.extend((!classes.contains(&class)).then_some(class));
            let number = classes.iter().take_while(|other| **other != class).count();
            runs.push(u32::from(c) << 8 | number as u32);
        }
    }
    format!(
        "const {name}: Table = Table {{ classes: {:?}, runs: &{runs:?} }};\n",
        classes.join(" ")
    )
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let tables = table("CATEGORIES", |c| get_general_category(c).abbreviation())
        + &table("SCRIPTS", |c| c.script().full_name());
    Ok(std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("unicode.rs"), tables)?)
}
