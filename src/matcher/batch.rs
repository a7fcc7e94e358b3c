//! Masks for a batch of sequences.

use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::{Matcher, MatcherError};

/// Waking the pool takes some tens of microseconds, so less work than this stays on the calling thread.
const WORTH_SHARING: Duration = Duration::from_micros(150);

/// The rows that are timed to tell how much work a batch is.
const SAMPLED_ROWS: usize = 8;

/// Fills each row for its matcher, on rayon's pool when there is enough work. On an error, no row is written.
pub fn fill_bitmasks(rows: &mut [(&mut Matcher, &mut [u32])]) -> Result<(), MatcherError> {
    rows.iter().try_for_each(|(matcher, row)| matcher.check_row(row))?;
    let fill = |(matcher, row): &mut (&mut Matcher, &mut [u32])| matcher.fill_bitmask(row);
    if rows.len() <= 2 * SAMPLED_ROWS {
        return rows.iter_mut().try_for_each(fill);
    }
    let (sample, rest) = rows.split_at_mut(SAMPLED_ROWS);
    let started = Instant::now();
    sample.iter_mut().try_for_each(fill)?;
    if started.elapsed().mul_f64(rest.len() as f64 / SAMPLED_ROWS as f64) < WORTH_SHARING
        || rayon::current_num_threads() == 1
    {
        return rest.iter_mut().try_for_each(fill);
    }
    rest.par_iter_mut().with_min_len(4).try_for_each(fill)
}
