//! Gives each config key its value: from `--config`, the stack's config file, the environment or
//! the default, in that order.

use isoform_model::{Diagnostic, Map, Severity, Span, Value};

use super::declaration::{Declaration, Declarations};
use super::settings::Settings;
use crate::report::{Report, mistake, suggest};

/// `text` as a value of the declared type, marked if it is secret.
pub fn setting(declarations: &Declarations, key: &str, text: &str) -> Result<Value, Diagnostic> {
    let declared = declarations.get(key).ok_or_else(|| undeclared(declarations, key, ""))?;
    declared.parse(text).map_err(|why| ill_typed(key, "", &why, &declared.span))
}

fn undeclared(declarations: &Declarations, key: &str, origin: &str) -> Diagnostic {
    let known = suggest(key, declarations.keys().map(String::as_str), "declared keys");
    Diagnostic::mistake(format!("the stack file declares no config key `{key}`{origin}"))
        .with_help(known)
}

fn ill_typed(key: &str, origin: &str, why: &str, span: &Span) -> Diagnostic {
    let help = "give it a value that fits its declaration in the stack file";
    mistake(span, format!("config `{key}`{origin} {why}"), help)
}

/// A key that cannot be resolved is reported, and unknown.
pub fn resolve(declarations: &Declarations, settings: &Settings, report: &mut Report) -> Map {
    let file = settings.config_file;
    for (key, _) in settings.overrides.iter().filter(|(key, _)| !declarations.contains_key(key)) {
        report.push(undeclared(declarations, key, ", which --config sets"));
    }
    for entry in file.written().filter(|entry| !declarations.contains_key(&*entry.key)) {
        // No snippet: the line may hold a secret under a misspelt key.
        let origin = format!(", which is set at {:?}", entry.key_span);
        let mut problem = undeclared(declarations, &entry.key, &origin);
        let (known, key) = (problem.help.clone().unwrap_or_default(), &entry.key);
        let mut help = format!("{known}\n`isoform config rm {key}` removes it");
        // `import` stores secrets before their declarations are pasted in.
        if file.is_secret(key) {
            problem.severity = Severity::Warning;
            help += ", unless `import` stored it for YAML that is still to be added";
        }
        report.push(problem.with_help(help));
    }
    let values = declarations.iter().map(|(key, declared)| {
        let value = value(key, declared, settings, report).unwrap_or_else(|problem| {
            report.push(problem);
            Value::Unknown
        });
        (key.as_str(), value)
    });
    values.collect()
}

fn value(
    key: &str,
    declared: &Declaration,
    settings: &Settings,
    report: &mut Report,
) -> Result<Value, Diagnostic> {
    let file = settings.config_file;
    // A key that was stored as a secret is one, whatever its declaration says.
    let declared =
        &Declaration { secret: declared.secret || file.is_secret(key), ..declared.clone() };
    let parse = |text: &str, origin: &str| {
        declared.parse(text).map_err(|why| ill_typed(key, origin, &why, &declared.span))
    };
    let flag = if declared.secret { "--secret" } else { "VALUE" };
    let command = format!("`isoform config set {key} {flag}`");
    if let Some((_, text)) = settings.overrides.iter().rfind(|(name, _)| name == key) {
        return parse(text, " from --config");
    }
    if let Some(node) = file.plain(key) {
        if declared.secret {
            let message = format!("the secret `{key}` is in the clear at {:?}", node.span);
            return Err(Diagnostic::mistake(message).with_help(format!("encrypt it: {command}")));
        }
        let read = declared.read(key, node, report);
        return read.map_err(|why| ill_typed(key, "", &why, &node.first_line()));
    }
    if file.is_secret(key) {
        return match settings.secrets.map(|secrets| secrets.get(key)) {
            Some(Some(text)) => parse(text, ""),
            Some(None) => Err(Diagnostic::error(format!("the secret `{key}` was not decrypted"))),
            None => Ok(Value::Unknown.secret()),
        };
    }
    // CI systems set a variable that they have no value for to the empty string.
    let variable = declared.env.as_ref().and_then(|name| settings.env.get_key_value(name));
    if let Some((name, text)) = variable.filter(|(_, text)| !text.is_empty()) {
        return parse(text, &format!(" from the environment variable {name}"));
    }
    declared.default.clone().ok_or_else(|| {
        let other = declared.env.as_ref().map(|name| format!(", or set {name}"));
        let message = format!("config `{key}` has no value in the stack `{}`", settings.stack);
        mistake(&declared.span, message, format!("run {command}{}", other.unwrap_or_default()))
    })
}
