//! One property: its type, its documentation, and how it is sent and compared.

use isoform_protocol::json::parse;

use crate::Json;

/// A property of a resource or lookup. Start with [`text`], [`integer`] or the like.
#[derive(Clone, Copy)]
pub struct Field {
    /// The name in stack files, which is also the API's.
    pub name: &'static str,
    pub(super) description: &'static str,
    pub(super) shape: Shape,
    pub(super) limit: Limit,
    /// JSON text, or empty.
    pub(super) default: &'static str,
    pub(super) canon: Option<fn(&str) -> String>,
    flags: u32,
}

#[derive(Clone, Copy)]
pub(super) enum Shape {
    Scalar(&'static str),
    Any,
    Map,
    Object(&'static [Field]),
}

#[derive(Clone, Copy)]
pub(super) enum Limit {
    None,
    OneOf(&'static [&'static str]),
    Pattern(&'static str),
    Between(u32, u32),
}

pub(super) const ANY: Field = any("", "");

const fn field(name: &'static str, description: &'static str, shape: Shape) -> Field {
    Field { name, description, shape, limit: Limit::None, default: "", canon: None, flags: 0 }
}

/// A string.
pub const fn text(name: &'static str, description: &'static str) -> Field {
    field(name, description, Shape::Scalar("string"))
}

/// A whole number.
pub const fn integer(name: &'static str, description: &'static str) -> Field {
    field(name, description, Shape::Scalar("integer"))
}

/// Any number.
pub const fn number(name: &'static str, description: &'static str) -> Field {
    field(name, description, Shape::Scalar("number"))
}

/// True or false.
pub const fn boolean(name: &'static str, description: &'static str) -> Field {
    field(name, description, Shape::Scalar("boolean"))
}

/// Any JSON, passed on as it is. Keys that the API adds are not drift.
pub const fn any(name: &'static str, description: &'static str) -> Field {
    field(name, description, Shape::Any)
}

/// Strings under keys of the user's choice. A key that is added is drift.
pub const fn map(name: &'static str, description: &'static str) -> Field {
    field(name, description, Shape::Map)
}

/// An object. Only its declared fields are compared, unless it lies in a list: there all are.
pub const fn object(
    name: &'static str,
    description: &'static str,
    fields: &'static [Field],
) -> Field {
    field(name, description, Shape::Object(fields))
}

macro_rules! flags {
    ($($(#[$doc:meta])* $method:ident: $flag:ident,)*) => {
        #[derive(Clone, Copy)]
        pub(super) enum Flag {
            $($flag,)*
        }

        impl Field {
            $(
                $(#[$doc])*
                #[must_use]
                pub const fn $method(self) -> Self {
                    Self { flags: self.flags | 1 << Flag::$flag as u32, ..self }
                }
            )*
        }
    };
}

flags! {
    /// It must be given. A field in the resource's path always must.
    required: Required,
    /// A list of these, whose order matters.
    list: List,
    /// A list of these, whose order does not matter.
    set: Set,
    /// Text that may be written as a whole number too.
    or_integer: OrInteger,
    /// Text that is compared without regard to case.
    any_case: AnyCase,
    /// An object that may have more fields than are listed.
    open: Open,
    /// Masked, and stored encrypted.
    secret: Secret,
    /// Text that is never interpolated.
    literal: Literal,
    /// The path of a file that the provider may read.
    file: File,
    /// A change replaces the resource, as one to a field in its path always does.
    replaces: Replaces,
    /// It must be given for a new object. One that exists, or is imported, can do without.
    required_to_create: RequiredToCreate,
    /// It keeps its live value when it is no longer declared, since no request resets it.
    sticky: Sticky,
    /// The API does not show it, so the saved input is trusted.
    unread: Unread,
    /// Sent at creation; later changes are left to [`Resource::steps`](super::Resource::steps).
    by_steps: BySteps,
    /// Left out of the body of a create, since a header or a step carries it.
    not_at_creation: NotAtCreation,
    /// In the body of every write, changed or not, with its default if need be.
    always_sent: AlwaysSent,
    /// For the hooks alone: neither sent nor read.
    local: Local,
    /// Filled in by [`Resource::check`](super::Resource::check), read, and never sent. Null
    /// stands for unknown.
    derived: Derived,
    /// If it is not given, the provider's setting of the same name is used.
    configured: Configured,
    /// An output that no update changes.
    stable: Stable,
    /// An output that is secret, never stored, and fetched anew in each run.
    ephemeral: Ephemeral,
}

impl Field {
    /// Only these words are allowed.
    #[must_use]
    pub const fn one_of(self, choices: &'static [&'static str]) -> Self {
        Self { limit: Limit::OneOf(choices), ..self }
    }

    /// Text must match this regular expression.
    #[must_use]
    pub const fn pattern(self, pattern: &'static str) -> Self {
        Self { limit: Limit::Pattern(pattern), ..self }
    }

    /// A number must lie within these bounds.
    #[must_use]
    pub const fn between(self, least: u32, most: u32) -> Self {
        Self { limit: Limit::Between(least, most), ..self }
    }

    /// The API's default, as JSON text. It is sent when the user stops declaring the field.
    #[must_use]
    pub const fn default(self, json: &'static str) -> Self {
        Self { default: json, ..self }
    }

    /// Two texts mean the same if this maps them to the same.
    #[must_use]
    pub const fn canon(self, canon: fn(&str) -> String) -> Self {
        Self { canon: Some(canon), ..self }
    }

    /// The same field in other words.
    #[must_use]
    pub const fn described(self, description: &'static str) -> Self {
        Self { description, ..self }
    }

    /// `value`, or the default if it is null.
    pub fn or_default(&self, value: &Json) -> Option<Json> {
        match value {
            Json::Null if self.default.is_empty() => None,
            Json::Null => parse(self.default).ok(),
            value => Some(value.clone()),
        }
    }

    pub(super) fn is(&self, flag: Flag) -> bool {
        self.flags & 1 << flag as u32 != 0
    }

    pub(super) fn is_any(&self, flags: &[Flag]) -> bool {
        flags.iter().any(|flag| self.is(*flag))
    }

    pub(super) fn is_many(&self) -> bool {
        self.is_any(&[Flag::List, Flag::Set])
    }

    pub(super) fn is_readable(&self) -> bool {
        !self.is_any(&[Flag::Unread, Flag::Local])
    }

    /// The fields that it lists, if it is an object.
    pub(super) fn parts(&self) -> &'static [Field] {
        if let Shape::Object(fields) = self.shape { fields } else { &[] }
    }

    /// The field that describes one of its keys; [`ANY`] for a key that it does not list.
    pub(super) fn part(&self, key: &str) -> &'static Field {
        self.parts().iter().find(|field| field.name == key).unwrap_or(&ANY)
    }

    pub(super) fn has_unread_part(&self) -> bool {
        self.parts().iter().any(|part| part.is(Flag::Unread) || part.has_unread_part())
    }

    /// Whether a value of it is an object whose keys are declared, and watched, one by one.
    pub(super) fn is_divisible(&self, value: &Json) -> bool {
        value.is_object() && matches!(self.shape, Shape::Object(_) | Shape::Any)
    }
}
