//! The NEON kernel.

use std::arch::aarch64::*;

use super::{Block, Logit};

#[target_feature(enable = "neon")]
pub(super) fn apply<T: Logit>(blocks: &mut [Block<T>], mask: &[u32]) {
    let lanes = 16 / size_of::<T>();
    // For each byte of a vector, the mask bit of its lane.
    let lane_bits: [u8; 16] = std::array::from_fn(|byte| 1 << (byte / size_of::<T>()));
    // SAFETY: both arrays hold at least the 16 bytes read.
    let (lane_bits, forbidden) = unsafe { (vld1q_u8(lane_bits.as_ptr()), vld1q_u8([T::FORBIDDEN; 8].as_ptr().cast())) };
    for (block, &word) in blocks.iter_mut().zip(mask) {
        if word == 0 {
            *block = [T::FORBIDDEN; 32];
            continue;
        }
        for (part, vector) in block.chunks_exact_mut(lanes).enumerate() {
            let allowed = vtstq_u8(vdupq_n_u8((word >> (part * lanes)) as u8), lane_bits);
            let vector = vector.as_mut_ptr().cast::<u8>();
            // SAFETY: the chunk is 16 bytes, and any bits are a valid logit.
            unsafe { vst1q_u8(vector, vbslq_u8(allowed, vld1q_u8(vector), forbidden)) };
        }
    }
}
