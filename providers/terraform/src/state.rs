//! The state's format, and the files that are mistaken for a state.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use isoform_sdk::{Json, Problem, Value, json, path};

use crate::json::{self as stream, Reader};

/// The root module's outputs, with the sensitive ones marked secret.
pub fn outputs(source: &mut dyn Read) -> Result<Value, Problem> {
    let empty = || {
        Problem::new("it is empty").help(
            "Terraform empties terraform.tfstate when the state moves to a backend; for S3, set \
             `bucket` and `key`",
        )
    };
    stream::document(source, Document::read)?.ok_or_else(empty)?.into_outputs()
}

pub fn not_a_state(what: &str) -> Problem {
    Problem::new(format!("it is {what}, not a state")).help(
        "name the state itself, or a copy that `terraform state pull > NAME.tfstate` has made",
    )
}

/// All that is kept of a file.
#[derive(Default)]
struct Document {
    keys: BTreeSet<String>,
    version: Json,
    /// Where format 4 has them.
    outputs: Outputs,
    /// Where formats 2 and 3 have them: in the module whose path is `root`.
    root_module: Outputs,
    /// A member has the form that `terraform output -json` gives each output.
    lists_outputs: bool,
}

impl Document {
    /// The keys may come in any order, so nothing is judged before the end.
    fn read(reader: &mut Reader<'_>) -> stream::Result<Self> {
        let mut document = Self::default();
        reader.members(&mut |key, member| {
            match key.as_str() {
                "version" => document.version = member.value()?,
                "outputs" => document.outputs = Outputs::read(member)?,
                "modules" => member.items(&mut |module| document.read_module(module))?,
                _ => {
                    member.members(&mut |key, part| {
                        document.lists_outputs |= key == "sensitive";
                        part.skip()
                    })?;
                }
            }
            document.keys.insert(key);
            Ok(())
        })?;
        Ok(document)
    }

    fn read_module(&mut self, reader: &mut Reader<'_>) -> stream::Result<()> {
        let (mut path, mut outputs) = (Json::Null, Outputs::default());
        reader.members(&mut |key, member| match key.as_str() {
            "path" => member.value().map(|own| path = own),
            "outputs" => Outputs::read(member).map(|own| outputs = own),
            _ => member.skip(),
        })?;
        if path == json!(["root"]) {
            self.root_module = outputs;
        }
        Ok(())
    }

    fn into_outputs(self) -> Result<Value, Problem> {
        let has = |key: &str| self.keys.contains(key);
        match self.version.as_u64() {
            None if self.lists_outputs => Err(not_a_state("what `terraform output -json` prints")),
            _ if has("encrypted_data") => Err(Problem::new("OpenTofu has encrypted it")
                .help("`tofu state pull > NAME.tfstate` makes a plain copy; do not commit that")),
            _ if has("sops") => Err(Problem::new("SOPS has encrypted it")
                .help("`sops decrypt` makes a plain copy; do not commit that")),
            None if has("planned_values") => Err(not_a_state("a plan")),
            None if has("format_version") => Err(not_a_state("what `terraform show -json` prints")),
            None if has("version") => Err(Problem::new("its `version` is not an integer")),
            None => Err(not_a_state("JSON without a format `version`")),
            // A state of Terraform 0.11 may have a `backend` beside its outputs.
            Some(3) if has("backend") && self.root_module.by_name.is_empty() => Err(Problem::new(
                "it holds only the backend's settings, for `terraform init`",
            )
            .help(
                "the state is in that backend: for S3, set `bucket` and `key`; for another, \
                     `terraform state pull > NAME.tfstate` makes a copy",
            )),
            Some(2 | 3) if has("modules") => self.root_module.into_value(),
            Some(4) if has("outputs") || has("lineage") => self.outputs.into_value(),
            Some(2..=4) => Err(not_a_state("JSON of another kind")),
            // A later format might mark its secrets in another way.
            Some(version) => {
                Err(Problem::new(format!("its format is version {version}, not 2, 3 or 4")))
            }
        }
    }
}

#[derive(Default)]
struct Outputs {
    by_name: BTreeMap<String, Output>,
    is_malformed: bool,
}

#[derive(Default)]
struct Output {
    value: Option<Json>,
    is_sensitive: bool,
}

impl Outputs {
    fn read(reader: &mut Reader<'_>) -> stream::Result<Self> {
        let mut by_name = BTreeMap::new();
        let is_map = reader.members(&mut |name, member| {
            let mut output = Output::default();
            member.members(&mut |key, part| match key.as_str() {
                "value" => part.value().map(|value| output.value = Some(value)),
                "sensitive" => part.value().map(|flag| output.is_sensitive |= flag != false),
                _ => part.skip(),
            })?;
            by_name.insert(name, output);
            Ok(())
        })?;
        Ok(Self { by_name, is_malformed: !is_map })
    }

    fn into_value(self) -> Result<Value, Problem> {
        if self.is_malformed {
            return Err(Problem::new("its `outputs` are not a map"));
        }
        let mut outputs = Value::from(json!({}));
        for (name, Output { value, is_sensitive }) in self.by_name {
            let missing = || Problem::new(format!("its output `{name}` has no `value`"));
            outputs.json[&name] = value.ok_or_else(missing)?;
            if is_sensitive {
                outputs.secret.push(path::pointer("", &name));
            }
        }
        Ok(outputs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Value, Problem> {
        outputs(&mut text.as_bytes())
    }

    fn with_value(value: &str) -> String {
        format!(r#"{{"outputs": {{"it": {{"value": {value}}}}}, "version": 4}}"#)
    }

    #[test]
    fn values_keep_their_meaning() {
        for (written, meant) in [
            ("null", json!(null)),
            (r#""007""#, json!("007")),
            ("-9007199254740993", json!(-9_007_199_254_740_993_i64)),
            ("18446744073709551615", json!(u64::MAX)),
            ("18446744073709551616", json!("18446744073709551616")),
            ("0.333333333333333333333333333333333335", json!(1.0 / 3.0)),
            ("1e400", json!("1e400")),
            (r#"{"a/b": [null, true, {"": "\u003c"}]}"#, json!({"a/b": [null, true, {"": "<"}]})),
        ] {
            assert_eq!(read(&with_value(written)).unwrap().json, json!({"it": meant}));
        }
    }

    #[test]
    fn format_3_has_its_outputs_in_the_root_module() {
        let state = r#"{"version": 3, "backend": {}, "modules": [
            {"outputs": {"a/b": {"sensitive": true, "value": "x"},
                         "zones": {"sensitive": false, "value": ["1"]}}, "path": ["root"]},
            {"path": ["root", "vpc"], "outputs": {"inner": {"value": "y"}}}]}"#;
        let outputs = read(state).unwrap();
        assert_eq!(outputs.json, json!({"a/b": "x", "zones": ["1"]}));
        assert_eq!(outputs.secret, ["/a~1b"]);
    }

    #[test]
    fn only_what_is_kept_is_limited_in_depth() {
        let deep = "[".repeat(500) + &"]".repeat(500);
        let state = format!(r#"{{"version": 4, "outputs": {{}}, "resources": {deep}}}"#);
        assert_eq!(read(&state).unwrap().json, json!({}));
        assert!(read(&with_value(&deep)).unwrap_err().message.contains("100 levels"));
    }

    #[test]
    fn what_is_no_state_is_named_and_never_quoted() {
        for (text, phrase) in [
            (" \r\n", "it is empty"),
            ("planted", "not valid JSON at line 1, column 1"),
            (r#"["planted"]"#, "without a format `version`"),
            (r#"{"version": "planted"}"#, "not an integer"),
            (r#"{"version": 3, "packages": "planted"}"#, "JSON of another kind"),
            (r#"{"version": 5, "outputs": ["planted"]}"#, "version 5, not 2, 3 or 4"),
            (r#"{"version": 4, "outputs": "planted"}"#, "`outputs` are not a map"),
            (r#"{"version": 4, "outputs": {"a": "planted"}}"#, "output `a` has no `value`"),
            (r#"{"version": 4, "outputs": {}, "resources": ["planted"#, "cut short"),
            (r#"{"version": 4, "outputs": {}} {"planted": 1}"#, "more text follows"),
            (r#"{"version": 4, "outputs": {}, "sops": {"mac": "planted"}}"#, "SOPS"),
        ] {
            let problem = read(text).unwrap_err();
            assert!(problem.message.contains(phrase), "{text}: {problem:?}");
            assert!(!format!("{problem:?}").contains("planted"), "{problem:?}");
        }
    }
}
