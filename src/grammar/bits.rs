//! Sets of an object's keys, as slices of words.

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

/// The members of both sets.
pub fn common<'a>(a: &'a [u64], b: &'a [u64]) -> impl Iterator<Item = u32> + 'a {
    a.iter().zip(b).zip((0..).step_by(64)).flat_map(|((a, b), base): (_, u32)| {
        let rests = std::iter::successors(Some(a & b), |rest| Some(rest & rest.wrapping_sub(1)));
        rests.take_while(|&rest| rest != 0).map(move |rest| base + rest.trailing_zeros())
    })
}
