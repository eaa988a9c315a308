//! Taint tracking: which results of a function are secret, given that some arguments are.
//!
//! What a function computes from a secret is secret as a whole, unless the function is listed here.
//! Those that lay text out run a second time, on the masked arguments: `toYaml .Values | indent 2`
//! thus keeps all but the password readable. Masked text is never computed from a secret, so no
//! function can put one in it.

use isoform_template::{Result, Value, Walk};

use crate::function::{Body, Context, Function};
use crate::functions::deep_equal;
use crate::secrets::{Origin, Piece, Secrets, has_placeholder, pieces};
use crate::{Chance, signature};

/// How data flows from a function's arguments to its result.
#[derive(Clone, Copy, PartialEq)]
enum Flow {
    /// Takes secrets as they are: it only moves values, tells their type or whether they are
    /// empty, or marks its result itself. Its errors show no secret.
    Move,
    /// Reads its arguments, but not what is inside a list or a map.
    Select,
    /// Copies text into its result.
    Copy,
    /// The same, but may change the text on the way.
    Edit,
    /// Anything else, such as a hash.
    Compute,
}

impl Flow {
    fn of(name: &str) -> Self {
        match name {
            "dict" | "set" | "unset" | "hasKey" | "pluck" | "keys" | "values" | "pick" | "omit"
            | "dig" | "merge" | "mustMerge" | "mergeOverwrite" | "mustMergeOverwrite"
            | "deepCopy" | "mustDeepCopy" | "Values.AsMap" | "Values.Table"
            | "Values.PathValue" => Self::Move,
            "list" | "tuple" | "append" | "push" | "mustAppend" | "mustPush" | "prepend"
            | "mustPrepend" | "first" | "mustFirst" | "last" | "mustLast" | "rest" | "mustRest"
            | "initial" | "mustInitial" | "reverse" | "mustReverse" | "compact" | "mustCompact"
            | "uniq" | "mustUniq" | "without" | "mustWithout" | "concat" | "slice"
            | "mustSlice" | "chunk" | "mustChunk" => Self::Move,
            "default" | "coalesce" | "ternary" | "required" | "fail" | "not" | "empty" | "all"
            | "any" | "typeOf" | "typeIs" | "typeIsLike" | "kindOf" | "kindIs" => Self::Move,
            "randAlphaNum" | "randAlpha" | "randNumeric" | "randAscii" | "randBytes"
            | "randInt" | "shuffle" | "bcrypt" | "htpasswd" | "encryptAES" => Self::Move,
            _ if name.starts_with("gen") => Self::Move,
            "index" | "get" | "len" | "eq" | "ne" | "lookup" => Self::Select,
            "print" | "println" | "printf" | "toString" | "toStrings" | "join" | "cat"
            | "quote" | "squote" | "indent" | "nindent" | "splitList" | "toYaml"
            | "toYamlPretty" | "Values.YAML" | "toJson" | "mustToJson" | "toRawJson"
            | "mustToRawJson" | "toPrettyJson" | "mustToPrettyJson" | "toToml" | "fromYaml"
            | "fromYamlArray" | "fromJson" | "fromJsonArray" | "mustFromJson" | "fromToml" => {
                Self::Copy
            }
            "trim" | "trimAll" | "trimall" | "trimPrefix" | "trimSuffix" | "replace" => Self::Edit,
            _ if name.contains("egexReplaceAll") => Self::Edit,
            _ => Self::Compute,
        }
    }
}

/// Calls a function whose arguments may hold secrets.
pub fn call(context: &mut Context<'_>, name: &str, function: &Function, args: &[Value]) -> Result {
    let flow = if context.chance.secrets.is_empty() { Flow::Move } else { Flow::of(name) };
    if flow == Flow::Move {
        return function.run(context, args);
    }
    let (mut real, mut masked, mut any) = (args.to_vec(), args.to_vec(), false);
    for (index, arg) in args.iter().enumerate() {
        if (flow != Flow::Select || arg.is_secret())
            && let Some(shown) = context.chance.secrets.masked(arg)?
        {
            (real[index], masked[index], any) = (arg.revealed()?, shown, true);
        }
    }
    if !any {
        return function.run(context, args);
    }
    let result = function.run(context, &real);
    let runs_masked = match result {
        Ok(_) => matches!(flow, Flow::Copy | Flow::Edit),
        Err(_) => matches!(function.body, Body::Pure(_)),
    };
    let shown = runs_masked.then(|| {
        signature::check(function.signature, &masked).and_then(|()| function.run(context, &masked))
    });
    let secrets = &mut context.chance.secrets;
    Ok(match (result, shown) {
        (Err(message), Some(Err(shown))) if message == shown => return Err(message),
        (Err(_), _) => return Err("it fails on a secret, so the cause is not shown".into()),
        // The maps of the arguments must stay shared.
        (Ok(part @ (Value::Map(..) | Value::List(..))), _) if flow == Flow::Select => part,
        (Ok(scalar), _) if flow == Flow::Select => secrets.conceal(&scalar),
        (Ok(result), Some(Ok(shown))) if is_copy(secrets, flow, &result, &shown) => {
            pair(secrets, &result, &shown)
        }
        (Ok(result), _) => computed(context.chance, name, args, &masked, &result)?,
    })
}

/// Whether `shown`, the result for the masked arguments, is the masked form of `result`.
fn is_copy(secrets: &Secrets, flow: Flow, result: &Value, shown: &Value) -> bool {
    let Value::Str(masked) = shown else { return true };
    // `printf "%d"` takes a number, but not its placeholder.
    if !has_placeholder(masked) || masked.contains("%!") && !result.str().contains("%!") {
        return false;
    }
    // `uuidv4 | replace "-" ""` leaves the placeholder, but is another value.
    let text = |piece| match piece {
        Piece::Placeholder(number) => secrets.parts().get(number).map(|part| &*part.text),
        Piece::Public(_) => None,
    };
    let unmasked = || pieces(masked).map(text).collect::<Option<String>>();
    flow == Flow::Copy
        || secrets.sources(masked).is_none()
        || unmasked().is_none_or(|text| text == result.str())
}

/// `real` with the parts made secret in which it differs from `masked`.
fn pair(secrets: &mut Secrets, real: &Value, masked: &Value) -> Value {
    match (real, masked) {
        (Value::List(own, kind), Value::List(other, _)) if own.len() == other.len() => {
            Value::list(*kind, own.iter().zip(other.iter()).map(|(a, b)| pair(secrets, a, b)))
        }
        (Value::Map(own, kind), Value::Map(other, _)) => {
            let entries = own.entries().into_iter().map(|(key, value)| match other.get(&key) {
                Some(masked) => (key, pair(secrets, &value, &masked)),
                None => (secrets.conceal_key(&key), secrets.conceal(&value)),
            });
            Value::Map(entries.collect(), *kind)
        }
        (Value::Nil | Value::List(..) | Value::Map(..), _) => secrets.conceal(real),
        _ if deep_equal(real, masked, &mut Walk::default()) == Ok(true) => real.clone(),
        (Value::Str(text), _) if text.is_empty() => real.clone(),
        (_, Value::Str(text)) if has_placeholder(text) => Value::secret(real, text.clone()),
        _ => secrets.conceal(real),
    }
}

/// Makes a result secret as a whole, and notes how to get back from it to a generated value.
fn computed(
    chance: &mut Chance,
    name: &str,
    args: &[Value],
    masked: &[Value],
    result: &Value,
) -> Result {
    let secrets = &mut chance.secrets;
    let (Value::Str(text), Some(last)) = (result, args.last()) else {
        return Ok(secrets.conceal(result));
    };
    let only = secrets.only(last.masked_str());
    match (name, only.map(|part| (&part.text, &part.origin))) {
        ("b64enc", _) => {
            return Ok(secrets.add(result, Origin::Base64(last.masked_str().into())));
        }
        ("b64dec", Some((encoded, Origin::Base64(inner)))) if **encoded == *last.str() => {
            return Ok(Value::secret(result, inner.clone()));
        }
        (_, Some((unchanged, _))) if unchanged == text => {
            return Ok(Value::secret(result, last.masked_str()));
        }
        _ => {}
    }
    let masked = masked.iter().map(Value::print).collect::<Result<String>>()?;
    // The checksum of a file must follow the file's other lines.
    match secrets.sources(&masked).filter(|_| !masked.contains('\n')) {
        Some(sources) => chance.derived(name, args, sources, text),
        None => Ok(secrets.add(result, Origin::Other)),
    }
}
