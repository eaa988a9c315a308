//! The exports' types as the canonical ABI lays them out in memory, which is as C does.
//!
//! The generated bindings spell out every field again in each of the twelve exports. Converting
//! each type once makes every provider some 30 KB smaller. `wit/types.wit` is frozen, and the
//! fields and cases here are in its order.

#![allow(missing_docs, reason = "wit/types.wit describes each type")]
#![allow(unsafe_code, reason = "the canonical ABI")]

use std::ptr;

use crate::{Action, Existence};

/// An owned slice, allocated at its exact size. One that is dropped is leaked, which is harmless:
/// an instance serves one call.
#[repr(C)]
pub struct List<T>(*mut T, usize);

impl<T> List<T> {
    pub fn of<U>(items: Vec<U>, lower: fn(U) -> T) -> Self {
        items.into_iter().map(lower).collect::<Vec<T>>().into()
    }

    pub fn into_vec(self) -> Vec<T> {
        // SAFETY: it came from a box, or from `cabi_realloc` with the same size and alignment.
        unsafe { Box::from_raw(ptr::slice_from_raw_parts_mut(self.0, self.1)) }.into_vec()
    }
}

impl<T> From<Vec<T>> for List<T> {
    fn from(items: Vec<T>) -> Self {
        let items = Box::into_raw(items.into_boxed_slice());
        Self(items.cast(), items.len())
    }
}

#[repr(C)]
pub struct Text(List<u8>);

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self(text.into_bytes().into())
    }
}

impl From<Text> for String {
    fn from(text: Text) -> Self {
        // SAFETY: the canonical ABI passes only valid UTF-8.
        unsafe { Self::from_utf8_unchecked(text.0.into_vec()) }
    }
}

#[repr(C, u8)]
pub enum Optional<T> {
    None,
    Some(T),
}

impl<T> Optional<T> {
    pub fn of<U>(value: Option<U>, lower: fn(U) -> T) -> Self {
        value.map_or(Self::None, |value| Self::Some(lower(value)))
    }

    pub fn lift<U>(self, lift: fn(T) -> crate::Result<U>) -> crate::Result<Option<U>> {
        if let Self::Some(value) = self { lift(value).map(Some) } else { Ok(None) }
    }
}

/// `result<T, list<problem>>`
#[repr(C, u8)]
pub enum Reply<T> {
    Ok(T),
    Err(List<Problem>),
}

/// The parameters of an export.
#[repr(C)]
pub struct Parameters<A, B = (), C = (), D = ()>(pub A, pub B, pub C, pub D);

macro_rules! records {
    ($($name:ident { $($field:ident: $type:ty),* })*) => {
        $(#[repr(C)] pub struct $name { $(pub $field: $type),* })*
    };
}

records! {
    Value { json: Text, unknown: List<Text>, secret: List<Text> }
    Problem { message: Text, path: Optional<Text>, help: Optional<Text> }
    Call { kind: Text, address: Text, context: Text, options: Text }
    Member { id: Text, name: Text, inputs: Value }
    State {
        kind: Text, id: Text, inputs: Value, outputs: Value, schema_version: u32, private: Text,
        members: List<Member>
    }
    Target { identity: Text, context: Text }
    Checked { inputs: Value, details: Text }
    MemberChange {
        id: Text, name: Text, action: Action, before: Optional<Value>, after: Optional<Value>
    }
    Difference {
        action: Action, before: Optional<Value>, after: Optional<Value>,
        members: List<MemberChange>, outputs: Optional<Value>, plan: Text, details: Text
    }
    Outcome { progress: Progress, existence: Existence, state: Optional<State> }
}

#[repr(C, u8)]
pub enum Progress {
    Done,
    Working { message: Text, cursor: Text },
    Waiting { message: Text, cursor: Text },
    Failed(List<Problem>),
}

#[repr(C, u8)]
pub enum Reading {
    Found { state: State, trouble: Optional<Text> },
    Missing,
    Failed(List<Problem>),
}

#[repr(C, u8)]
pub enum Finding {
    Found(State),
    Absent,
    Undecided(Text),
}

/// Calls an export, and returns the address of its result.
///
/// # Safety
///
/// `parameters` must point to an `A` that the host has lowered, and that nothing else reads.
pub unsafe fn invoke<A, R>(export: fn(A) -> R, parameters: *const u8) -> *mut u8 {
    #[cfg(target_arch = "wasm32")]
    wit_bindgen::rt::run_ctors_once();
    // SAFETY: as the caller promises.
    Box::into_raw(Box::new(export(unsafe { parameters.cast::<A>().read() }))).cast()
}

/// Defines the exports. Up to 16 words of parameters arrive one by one, in the order that they
/// would have in memory; more arrive as an address.
#[doc(hidden)]
#[macro_export]
macro_rules! export_lifecycle {
    ($type:ident with_types_in $($path:tt)*) => {
        $crate::export_lifecycle!($type describe());
        $crate::export_lifecycle!($type configure(a b c d e f g h));
        $crate::export_lifecycle!($type check);
        $crate::export_lifecycle!($type diff);
        $crate::export_lifecycle!($type create(a b c d e f g h i j k l m n o p));
        $crate::export_lifecycle!($type update);
        $crate::export_lifecycle!($type delete);
        $crate::export_lifecycle!($type advance);
        $crate::export_lifecycle!($type read(a b c d e f g h i j));
        $crate::export_lifecycle!($type find(a b c d e f g h i j k l m n));
        $crate::export_lifecycle!($type upgrade);
        $crate::export_lifecycle!($type lookup(a b c d e f g h i j k l m n));
    };
    ($type:ident $name:ident) => {
        #[unsafe(export_name = concat!("isoform:provider/lifecycle@0.1.0#", stringify!($name)))]
        unsafe extern "C" fn $name(parameters: *const u8) -> *mut u8 {
            unsafe { $crate::abi::invoke($type::$name, parameters) }
        }
    };
    ($type:ident $name:ident($($word:ident)*)) => {
        #[unsafe(export_name = concat!("isoform:provider/lifecycle@0.1.0#", stringify!($name)))]
        unsafe extern "C" fn $name($($word: *const u8),*) -> *mut u8 {
            let words: &[*const u8] = &[$($word),*];
            unsafe { $crate::abi::invoke($type::$name, words.as_ptr().cast()) }
        }
    };
}

/// Where the generated `export_world!`, which embeds the component's type, looks for the exports.
pub mod exports {
    pub mod isoform {
        pub mod provider {
            pub mod lifecycle {
                pub use crate::export_lifecycle as __export_isoform_provider_lifecycle_0_1_0_cabi;
            }
        }
    }
}
