//! Applies a token mask to a row of logits, with the widest SIMD that the processor has.

#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(target_arch = "x86_64")]
mod x86;

use half::{bf16, f16};

/// The logits that one mask word covers.
type Block<T> = [T; 32];

/// A floating-point type that logits are stored in: `f64`, `f32`, [`f16`](struct@f16) or [`bf16`].
pub trait Logit: sealed::Sealed {}

mod sealed {
    /// The kernels treat implementors as plain lanes, in which any bits are valid.
    pub trait Sealed: Copy {
        const FORBIDDEN: Self;
    }
}

macro_rules! logits {
    ($($float:ty),*) => {$(
        impl Logit for $float {}
        impl sealed::Sealed for $float {
            const FORBIDDEN: Self = <$float>::NEG_INFINITY;
        }
    )*};
}
logits!(f64, f32, f16, bf16);

/// Sets each logit whose bit in `mask` is 0 to negative infinity, as well as every logit past the mask's end.
///
/// An allowed logit keeps its bits, even a NaN.
///
/// ```
/// let mut logits = [0.5_f32, 1.5, 2.5];
/// logitgate::apply_bitmask(&mut logits, &[0b101]);
/// assert_eq!(logits, [0.5, f32::NEG_INFINITY, 2.5]);
/// ```
pub fn apply_bitmask<T: Logit>(logits: &mut [T], mask: &[u32]) {
    if size_of::<T>() == 8 {
        // No model computes logits this wide, so they have no kernel.
        return apply_scalar(logits, mask);
    }
    let words = mask.len().min(logits.len() / 32);
    let (whole, rest) = logits.split_at_mut(words * 32);
    apply_blocks(whole.as_chunks_mut().0, &mask[..words]);
    apply_scalar(rest, &mask[words..]);
}

fn apply_blocks<T: Logit>(blocks: &mut [Block<T>], mask: &[u32]) {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512bw") {
        // SAFETY: the processor has the feature that the kernel needs.
        return unsafe { x86::apply_avx512(blocks, mask) };
    } else if is_x86_feature_detected!("avx2") {
        // SAFETY: as above.
        return unsafe { x86::apply_avx2(blocks, mask) };
    }
    #[cfg(target_arch = "aarch64")]
    if std::arch::is_aarch64_feature_detected!("neon") {
        // SAFETY: the processor has the feature that the kernel needs.
        return unsafe { neon::apply(blocks, mask) };
    }
    apply_scalar(blocks.as_flattened_mut(), mask);
}

/// The definition that every kernel must equal.
fn apply_scalar<T: Logit>(logits: &mut [T], mask: &[u32]) {
    let (masked, beyond) = logits.split_at_mut(logits.len().min(mask.len().saturating_mul(32)));
    for (token, logit) in masked.iter_mut().enumerate() {
        if mask[token / 32] >> (token % 32) & 1 == 0 {
            *logit = T::FORBIDDEN;
        }
    }
    beyond.fill(T::FORBIDDEN);
}

#[cfg(test)]
mod tests;
