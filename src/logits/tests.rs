use super::*;

/// Checks `apply` against the rule itself on arbitrary bits, NaNs included, at every alignment.
fn check<T: Logit>(from_bits: fn(u32) -> T, to_bits: fn(T) -> u32, apply: impl Fn(&mut [T], &[u32]), ragged: bool) {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..500 {
        let words = random.usize(0..12);
        let length = if ragged { random.usize(0..400) } else { words * 32 };
        let mask: Vec<u32> =
            (0..words).map(|_| [0, !0, random.u32(..), 1 << random.u32(0..32)][random.usize(0..4)]).collect();
        let start = random.usize(0..32);
        let before: Vec<T> = (0..start + length + 32).map(|_| from_bits(random.u32(..))).collect();
        let mut after = before.clone();
        apply(&mut after[start..start + length], &mask);
        for (index, (&before, &after)) in before.iter().zip(&after).enumerate() {
            let token = index.checked_sub(start).filter(|&token| token < length);
            let forbidden = token.is_some_and(|t| mask.get(t / 32).is_none_or(|word| word & 1 << (t % 32) == 0));
            assert_eq!(to_bits(after), to_bits(if forbidden { T::FORBIDDEN } else { before }), "token {token:?}");
        }
    }
}

macro_rules! check_each_type {
    ($apply:expr, $ragged:expr) => {
        check(f32::from_bits, f32::to_bits, $apply, $ragged);
        check(|bits| f16::from_bits(bits as u16), |logit| logit.to_bits().into(), $apply, $ragged);
        check(|bits| bf16::from_bits(bits as u16), |logit| logit.to_bits().into(), $apply, $ragged);
    };
}

#[test]
fn scalar_form_follows_the_rule() {
    check_each_type!(apply_scalar, true);
}

#[test]
fn dispatched_kernel_follows_the_rule() {
    check_each_type!(apply_bitmask, true);
    check(f64::from, |logit| (logit.to_bits() >> 32) as u32, apply_bitmask, true);
}

/// Dispatch passes over this kernel on a processor with AVX-512.
#[cfg(target_arch = "x86_64")]
#[test]
fn avx2_kernel_follows_the_rule() {
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has AVX2.
        check_each_type!(|logits, mask| unsafe { x86::apply_avx2(logits.as_chunks_mut().0, mask) }, false);
    }
}
