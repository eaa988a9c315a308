//! Gives each config key its value: from `--config`, what the state remembers, the stack's config
//! file, the shared one, the environment or the default, in that order.

use isoform_model::config::{
    ConfigRecord, Remembered, RememberedValues, Setting, Source, digest_of_ciphertext,
};
use isoform_model::{Diagnostic, Map, REDACTED, Severity, Span, Value};

use super::declaration::{Declaration, Declarations};
use super::file::{ConfigFile, Stored};
use super::settings::Settings;
use crate::report::{Report, mistake, suggest};

/// `text` as a value of the declared type, marked if it is secret.
pub fn setting(declared: &Declaration, key: &str, text: &str) -> Result<Value, Diagnostic> {
    declared.parse(text).map_err(|why| ill_typed(key, "", &why, &declared.span))
}

pub fn undeclared(declarations: &Declarations, key: &str, origin: &str) -> Diagnostic {
    let known = suggest(key, declarations.keys().map(String::as_str), "declared keys");
    Diagnostic::mistake(format!("the stack file declares no config key `{key}`{origin}"))
        .with_help(known)
}

fn ill_typed(key: &str, origin: &str, why: &str, span: &Span) -> Diagnostic {
    let help = "give it a value that fits its declaration in the stack file";
    mistake(span, format!("config `{key}`{origin} {why}"), help)
}

/// All that values come from.
pub struct Sources<'a> {
    pub settings: &'a Settings<'a>,
    /// None if it cannot be read.
    pub shared: Option<&'a ConfigFile>,
    pub remembered: &'a RememberedValues,
}

/// A key whose value is faulty is reported, and unknown. One that has no value is left out.
pub fn resolve(
    declarations: &Declarations,
    sources: &Sources,
    report: &mut Report,
) -> ConfigRecord {
    let (settings, file) = (sources.settings, sources.settings.config_file);
    let mut config = ConfigRecord::default();
    for (key, _) in settings.overrides {
        if !declarations.contains_key(key) {
            report.push(undeclared(declarations, key, ", which --config sets"));
        }
        config.overridden.insert(key.clone());
    }
    report.extend(strays(declarations, file, ""));
    report.extend(sources.shared.iter().flat_map(|it| strays(declarations, it, " --shared")));
    for (key, declared) in declarations {
        if let Some(node) = sources.shared.and_then(|it| it.plain(key)).filter(|_| declared.secret)
        {
            report.push(ConfigFile::unshareable(key, &format!(" at {:?}", node.span)));
        }
        // A key that was stored as a secret is one, whatever its declaration says.
        let declared =
            &Declaration { secret: declared.secret || file.is_secret(key), ..declared.clone() };
        if declared.remember && declared.secret {
            report.push(declared.unrememberable(key));
        }
        let Some((source, value)) = value(key, declared, sources, report) else { continue };
        let value = value.unwrap_or_else(|problem| {
            report.push(problem);
            Value::Unknown
        });
        let remembered = to_remember(key, declared, source, &value, file);
        config.remembered.extend(remembered.map(|it| (key.clone(), it)));
        let ciphertext_digest = match (source, file.get(key)) {
            (Source::File, Some(Stored::Secret(text))) => Some(digest_of_ciphertext(&text)),
            _ => None,
        };
        let setting = Setting { value, source, ciphertext_digest, former_digests: Vec::new() };
        config.deployed.insert(key.clone(), setting);
    }
    config
}

/// The value of every key. One that has none is unknown, and is reported unless the state may
/// remember a value for it, which only a `blind` run cannot tell.
pub fn values(
    declarations: &Declarations,
    config: &ConfigRecord,
    stack: &str,
    blind: bool,
    report: &mut Report,
) -> Map {
    let values = declarations.iter().map(|(key, declared)| {
        let value = config.value(key).cloned();
        if value.is_none() && !(blind && declared.remember) {
            let other = match &declared.env {
                Some(name) => format!(", or set {name}"),
                None if declared.remember => format!(", or pass `--config {key}=VALUE`"),
                None => String::new(),
            };
            let message = format!("config `{key}` has no value in the stack `{stack}`");
            let help = format!("run {}{other}", set_command(key, declared));
            report.push(mistake(&declared.span, message, help));
        }
        (key.as_str(), value.unwrap_or(Value::Unknown))
    });
    values.collect()
}

/// A problem for each key of `file` that is not declared. `flag` makes `config rm` address the file.
fn strays(declarations: &Declarations, file: &ConfigFile, flag: &str) -> Report {
    let entries = file.written().filter(|entry| !declarations.contains_key(&*entry.key));
    let problems = entries.map(|entry| {
        // No snippet: the line may hold a secret under a misspelt key.
        let origin = format!(", which is set at {:?}", entry.key_span);
        let mut problem = undeclared(declarations, &entry.key, &origin);
        let (known, key) = (problem.help.clone().unwrap_or_default(), &entry.key);
        let mut help = format!("{known}\n`isoform config rm {key}{flag}` removes it");
        // `import` stores secrets before their declarations are pasted in.
        if file.is_secret(key) {
            problem.severity = Severity::Warning;
            help += ", unless `import` stored it for YAML that is still to be added";
        }
        problem.with_help(help)
    });
    problems.collect()
}

fn set_command(key: &str, declared: &Declaration) -> String {
    format!("`isoform config set {key} {}`", if declared.secret { "--secret" } else { "VALUE" })
}

/// The first source that has a value for `key`, and that value.
fn value(
    key: &str,
    declared: &Declaration,
    sources: &Sources,
    report: &mut Report,
) -> Option<(Source, Result<Value, Diagnostic>)> {
    let (settings, file) = (sources.settings, sources.settings.config_file);
    let parse = |text: &str, origin: &str| {
        declared.parse(text).map_err(|why| ill_typed(key, origin, &why, &declared.span))
    };
    if let Some((_, text)) = settings.overrides.iter().rfind(|(name, _)| name == key) {
        let source = if declared.remember { Source::Remembered } else { Source::Flag };
        return Some((source, parse(text, " from --config")));
    }
    let secret = settings.secrets.and_then(|secrets| secrets.get(key)).map(String::as_str);
    if file.is_secret(key) {
        let value = match secret {
            Some(REDACTED) => Ok(Value::redacted()),
            Some(text) => parse(text, ""),
            None => Ok(Value::Unknown.secret()),
        };
        return Some((Source::File, value));
    }
    // CI systems set a variable that they have no value for to the empty string.
    let variable = declared.env.as_ref().and_then(|name| settings.env.get_key_value(name));
    let variable = variable.filter(|(_, text)| !text.is_empty());
    let own = written(key, declared, file, report);
    let holds = |it: &&Remembered| {
        let in_file = own.clone().transpose();
        declared.remember && in_file.is_ok_and(|in_file| it.holds(in_file.as_ref()))
    };
    if let Some(remembered) = sources.remembered.get(key).filter(holds) {
        if remembered.value.has_redacted() {
            return Some((Source::Remembered, Ok(remembered.value.clone())));
        }
        // The state also marks a value that is only used like a secret. Its declaration decides.
        let value = declared.accept(remembered.value.revealed()).map_err(|why| {
            let help = format!("give another with `--config`, or run `isoform config rm {key}`");
            mistake(&declared.span, format!("the remembered value of `{key}` {why}"), help)
        });
        let differs = |text: &str| declared.parse(text).ok().as_ref() != value.as_ref().ok();
        if let Some((name, _)) = variable.filter(|(_, text)| own.is_none() && differs(text)) {
            let message = format!("the remembered value of `{key}` overrules the variable {name}");
            let help = format!("pass the value with `--config`, or run `isoform config rm {key}`");
            report.push(Diagnostic::warning(message).with_help(help));
        }
        return Some((Source::Remembered, value));
    }
    if let Some(value) = own {
        return Some((Source::File, value));
    }
    let shared = sources.shared.filter(|_| !declared.secret);
    if let Some(value) = shared.and_then(|file| written(key, declared, file, report)) {
        return Some((Source::Shared, value));
    }
    if let Some((name, text)) = variable {
        return Some((Source::Env, parse(text, &format!(" from the environment variable {name}"))));
    }
    if secret == Some(REDACTED) {
        return Some((Source::Env, Ok(Value::redacted())));
    }
    Some((Source::Default, Ok(declared.default.clone()?)))
}

/// The value that `file` has in the clear.
fn written(
    key: &str,
    declared: &Declaration,
    file: &ConfigFile,
    report: &mut Report,
) -> Option<Result<Value, Diagnostic>> {
    let node = file.plain(key)?;
    if declared.secret {
        let message = format!("the secret `{key}` is in the clear at {:?}", node.span);
        let help = format!("encrypt it: {}", set_command(key, declared));
        return Some(Err(Diagnostic::mistake(message).with_help(help)));
    }
    let read = declared.read(key, node, report);
    Some(read.map_err(|why| ill_typed(key, "", &why, &node.first_line())))
}

/// A value of the stack's config file is remembered too: a pipeline may have put it there with
/// `config copy`, and the next checkout lacks it.
fn to_remember(
    key: &str,
    declared: &Declaration,
    source: Source,
    value: &Value,
    file: &ConfigFile,
) -> Option<Remembered> {
    let overrules = match source {
        _ if declared.secret => return None,
        Source::Flag | Source::Remembered => written(key, declared, file, &mut Report::new()),
        Source::File if declared.remember => None,
        _ => return None,
    };
    Some(Remembered { value: value.clone(), overrules: overrules.and_then(Result::ok) })
}
