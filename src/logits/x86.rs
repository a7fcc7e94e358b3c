//! AVX2 and AVX-512 kernels.

use std::arch::x86_64::*;

use super::{Block, Logit};

#[repr(align(32))]
struct Lanes([u32; 8]);

/// For each byte of a mask, all ones in the lanes that it allows.
///
/// Lanes computed by a comparison would let the compiler use a masked store, which is several times slower on AMD.
static ALLOWED: [Lanes; 256] = {
    let mut table = [const { Lanes([0; 8]) }; 256];
    let mut index = 0;
    while index < 256 * 8 {
        let (byte, lane) = (index / 8, index % 8);
        table[byte].0[lane] = if byte >> lane & 1 == 1 { u32::MAX } else { 0 };
        index += 1;
    }
    table
};

#[target_feature(enable = "avx2")]
pub(super) fn apply_avx2<T: Logit>(blocks: &mut [Block<T>], mask: &[u32]) {
    // SAFETY: 16 logits hold at least the 32 bytes read.
    let forbidden = unsafe { _mm256_loadu_si256([T::FORBIDDEN; 16].as_ptr().cast()) };
    let lane_bits = _mm256_setr_epi16(1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, i16::MIN);
    for (block, word) in blocks.iter_mut().zip(mask) {
        if *word == 0 {
            *block = [T::FORBIDDEN; 32];
            continue;
        }
        // A block of 32 lanes is as many 32-byte vectors as a lane has bytes.
        for part in 0..size_of::<T>() {
            let allowed = if size_of::<T>() == 4 {
                // SAFETY: a table entry is 32 bytes, aligned to 32.
                unsafe { _mm256_load_si256(ALLOWED[word.to_le_bytes()[part] as usize].0.as_ptr().cast()) }
            } else {
                let bits = _mm256_set1_epi16((word >> (16 * part)) as i16);
                _mm256_cmpeq_epi16(_mm256_and_si256(bits, lane_bits), lane_bits)
            };
            // SAFETY: vector `part` lies inside the block, and any bits are a valid logit.
            unsafe {
                let vector = block.as_mut_ptr().cast::<__m256i>().add(part);
                _mm256_storeu_si256(vector, _mm256_blendv_epi8(forbidden, _mm256_loadu_si256(vector), allowed));
            }
        }
    }
}

#[target_feature(enable = "avx512bw")]
pub(super) fn apply_avx512<T: Logit>(blocks: &mut [Block<T>], mask: &[u32]) {
    // SAFETY: 32 logits hold at least the 64 bytes read.
    let forbidden = unsafe { _mm512_loadu_si512([T::FORBIDDEN; 32].as_ptr().cast()) };
    for (block, word) in blocks.iter_mut().zip(mask) {
        let block = block.as_mut_ptr();
        // SAFETY: the stores cover exactly the block's 32 lanes.
        unsafe {
            if size_of::<T>() == 4 {
                _mm512_mask_storeu_epi32(block.cast(), !word as u16, forbidden);
                _mm512_mask_storeu_epi32(block.add(16).cast(), (!word >> 16) as u16, forbidden);
            } else {
                _mm512_mask_storeu_epi16(block.cast(), !word, forbidden);
            }
        }
    }
}
