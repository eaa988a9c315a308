//! Go checks arguments against a function's parameter types, and charts rely on the errors.
//!
//! A signature has one letter for each parameter, and a final `*` repeats the last any number of
//! times: `a`nything, `b`ool, `f`loat, `i`nt, `l`ist, `L`ist or nil, `m`ap, `s`tring, `t`ime,
//! `d`uration, `c`ertificate, `v`ersion.

use isoform_template::{MapType, Result, Value};

pub fn check(signature: &str, args: &[Value]) -> Result<()> {
    let (fixed, repeated) = match signature.as_bytes() {
        [fixed @ .., last, b'*'] => (fixed, Some(last)),
        fixed => (fixed, None),
    };
    if args.len() < fixed.len() || repeated.is_none() && args.len() > fixed.len() {
        let bound = if repeated.is_some() { "at least " } else { "" };
        let (want, got) = (fixed.len(), args.len());
        return Err(format!("wrong number of args: want {bound}{want} got {got}"));
    }
    for (letter, arg) in fixed.iter().chain(repeated.into_iter().cycle()).zip(args) {
        let wanted = match (letter, arg.bare()) {
            (b'a', _)
            | (b's', Value::Str(_))
            | (b'i' | b'f' | b'd', Value::Int(_))
            | (b'l' | b'L', Value::List(..))
            | (b'm', Value::Map(_, MapType::Any | MapType::Values))
            | (b'm' | b'L', Value::Nil) => continue,
            (b'b', _) => "bool",
            (b'f', _) => "float64",
            (b'i', _) => "int",
            (b's', _) => "string",
            (b'm', _) => "map[string]interface {}",
            (b't', _) => "time.Time",
            (b'd', _) => "time.Duration",
            (b'c', _) => "sprig.certificate",
            (b'v', _) => "*semver.Version",
            _ => "a list",
        };
        let found = arg.type_name();
        if found != wanted {
            return Err(format!("wrong type for value; expected {wanted}; got {found}"));
        }
    }
    Ok(())
}
