//! Small sets of indices, as slices of words.

#[inline]
pub fn get(words: &[u64], index: u32) -> bool {
    words[index as usize / 64] >> (index % 64) & 1 == 1
}

#[inline]
pub fn set(words: &mut [u64], index: u32, value: bool) {
    let word = &mut words[index as usize / 64];
    *word = *word & !(1 << (index % 64)) | u64::from(value) << (index % 64);
}

/// The first member that is at least `from`, if it is below `end`.
#[inline]
pub fn next(words: &[u64], mut from: u32, end: u32) -> Option<u32> {
    while from < end {
        let rest = words[from as usize / 64] >> (from % 64);
        if rest != 0 {
            return Some(from + rest.trailing_zeros()).filter(|&found| found < end);
        }
        from = (from | 63) + 1;
    }
    None
}

#[inline]
pub fn members(mut words: impl Iterator<Item = u64>) -> impl Iterator<Item = u32> {
    let (mut rest, mut end) = (0u64, 0);
    std::iter::from_fn(move || {
        while rest == 0 {
            (rest, end) = (words.next()?, end + 64);
        }
        let member = end - 64 + rest.trailing_zeros();
        rest &= rest - 1;
        Some(member)
    })
}

/// The members of both sets.
#[inline]
pub fn common(a: &[u64], b: &[u64]) -> impl Iterator<Item = u32> {
    members(a.iter().zip(b).map(|(a, b)| a & b))
}
