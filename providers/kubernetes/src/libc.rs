//! The functions of the C library that Rust's panic handler calls.
//!
//! The provider has no other use for an environment, a working directory or a standard error.
//! Those of wasi-libc would bring in a dozen WASI interfaces, and add 15 KB to the component.

#![allow(unsafe_code, reason = "the C ABI")]

use std::ffi::{c_char, c_int};
use std::{ptr, slice};

use isoform_sdk::host::report;

/// No variable is set.
#[unsafe(no_mangle)]
extern "C" fn getenv(_name: *const c_char) -> *mut c_char {
    ptr::null_mut()
}

/// There is no working directory.
#[unsafe(no_mangle)]
extern "C" fn getcwd(_buffer: *mut c_char, _size: usize) -> *mut c_char {
    ptr::null_mut()
}

/// No error has a text. The caller's buffer starts out empty.
#[unsafe(no_mangle)]
extern "C" fn strerror_r(_error: c_int, _buffer: *mut c_char, _size: usize) -> c_int {
    0
}

/// Sends the text to the trace; the SDK reports a panic itself. It must not allocate, since it may
/// be telling that memory has run out.
///
/// # Safety
///
/// `bytes` must point to `length` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn write(_descriptor: c_int, bytes: *const u8, length: usize) -> isize {
    // SAFETY: as the caller promises.
    let bytes = unsafe { slice::from_raw_parts(bytes, length) };
    report::debug(str::from_utf8(bytes).unwrap_or_default());
    length.cast_signed()
}
