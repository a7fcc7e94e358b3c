use half::{bf16, f16};
use logitgate::Logit;

use crate::arguments::{array, array_mut};
use crate::status::{LogitgateStatus, guard};

unsafe fn apply<T: Logit>(logits: *mut T, count: usize, mask: *const u32, words: usize) -> LogitgateStatus {
    guard(|| {
        // SAFETY: the caller keeps the pointer contract.
        let (logits, mask) = unsafe { (array_mut(logits, count, "logits")?, array(mask, words, "mask")?) };
        logitgate::apply_bitmask(logits, mask);
        Ok(())
    })
}

/// Sets forbidden logits to negative infinity, along with any past the mask's end.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn logitgate_apply_bitmask_f32(
    logits: *mut f32,
    count: usize,
    mask: *const u32,
    words: usize,
) -> LogitgateStatus {
    // SAFETY: the caller keeps the pointer contract.
    unsafe { apply(logits, count, mask, words) }
}

/// The same for the bits of IEEE half-precision logits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn logitgate_apply_bitmask_f16(
    logits: *mut u16,
    count: usize,
    mask: *const u32,
    words: usize,
) -> LogitgateStatus {
    // SAFETY: the caller keeps the pointer contract, and `f16` is a transparent `u16`.
    unsafe { apply(logits.cast::<f16>(), count, mask, words) }
}

/// The same for the bits of bfloat16 logits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn logitgate_apply_bitmask_bf16(
    logits: *mut u16,
    count: usize,
    mask: *const u32,
    words: usize,
) -> LogitgateStatus {
    // SAFETY: the caller keeps the pointer contract, and `bf16` is a transparent `u16`.
    unsafe { apply(logits.cast::<bf16>(), count, mask, words) }
}
