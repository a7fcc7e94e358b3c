//! Summarises timings.

use std::fmt;
use std::time::Duration;

use serde::Serialize;

/// Nearest-rank percentiles, in microseconds.
#[derive(Serialize)]
pub(super) struct Percentiles {
    count: usize,
    mean: f64,
    p50: f64,
    p90: f64,
    p99: f64,
    p99_9: f64,
    max: f64,
}

impl Percentiles {
    pub(super) fn of(mut samples: Vec<Duration>) -> Option<Self> {
        samples.sort_unstable();
        let micros = |duration: &Duration| duration.as_nanos() as f64 / 1e3;
        let (count, max) = (samples.len(), micros(samples.last()?));
        let [p50, p90, p99, p99_9] =
            [500, 900, 990, 999].map(|rank| micros(&samples[(count * rank).div_ceil(1000) - 1]));
        Some(Self { count, mean: micros(&samples.iter().sum()) / count as f64, p50, p90, p99, p99_9, max })
    }

    pub(super) fn heading() -> String {
        ["count", "mean", "p50", "p90", "p99", "p99.9", "max"].map(|name| format!("{name:>11}")).concat()
    }
}

impl fmt::Display for Percentiles {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:>11}", self.count)?;
        [self.mean, self.p50, self.p90, self.p99, self.p99_9, self.max]
            .iter()
            .try_for_each(|us| write!(f, "{us:>11.2}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_are_nearest() {
        let of = |count| Percentiles::of((1..=count).rev().map(Duration::from_micros).collect());
        let row = of(2000).unwrap();
        assert_eq!([row.mean, row.p50, row.p90, row.p99, row.p99_9], [1000.5, 1000.0, 1800.0, 1980.0, 1998.0]);
        assert_eq!(of(1).unwrap().p50, 1.0);
        assert!(of(0).is_none());
    }
}
