//! Checked conversions of C arguments. Each `unsafe` function needs the crate's one pointer contract.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;

use crate::status::{Failure, LogitgateStatus, guard};

pub fn required<T>(argument: Option<T>, name: &str) -> Result<T, Failure> {
    argument.ok_or_else(|| LogitgateStatus::BadArgument.because(format_args!("{name} is NULL")))
}

pub unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<&'a str, Failure> {
    required((!pointer.is_null()).then_some(()), name)?;
    // SAFETY: the pointer is not NULL, so the caller passed a string.
    let text = unsafe { CStr::from_ptr(pointer) }.to_str();
    text.map_err(|error| LogitgateStatus::BadArgument.because(format_args!("{name} is not UTF-8: {error}")))
}

/// An empty array may be NULL.
pub unsafe fn array<'a, T>(pointer: *const T, length: usize, name: &str) -> Result<&'a [T], Failure> {
    if length == 0 {
        return Ok(&[]);
    }
    // SAFETY: the pointer is NULL, or the caller passed `length` values.
    required(unsafe { std::ptr::slice_from_raw_parts(pointer, length).as_ref() }, name)
}

pub unsafe fn array_mut<'a, T>(pointer: *mut T, length: usize, name: &str) -> Result<&'a mut [T], Failure> {
    if length == 0 {
        return Ok(&mut []);
    }
    // SAFETY: the pointer is NULL, or the caller passed `length` writable values.
    required(unsafe { std::ptr::slice_from_raw_parts_mut(pointer, length).as_mut() }, name)
}

/// Runs the body of a function that has one result.
pub fn produce<T>(out: Option<&mut MaybeUninit<T>>, body: impl FnOnce() -> Result<T, Failure>) -> LogitgateStatus {
    guard(|| {
        required(out, "the result pointer")?.write(body()?);
        Ok(())
    })
}
