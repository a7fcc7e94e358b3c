//! Applying a mask to 128,256 logits, beside a plain fill of the same logits.

use std::hint::black_box;

use criterion::{Criterion, criterion_group, criterion_main};
use half::{bf16, f16};
use logitgate::{Logit, apply_bitmask};

const TOKENS: usize = 128_256;

fn random_mask(allowed: f64) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..TOKENS / 32).map(|_| (0..32).fold(0, |word, bit| word | u32::from(random.f64() < allowed) << bit)).collect()
}

fn apply<T: Logit>(criterion: &mut Criterion, name: &str, value: T) {
    let mut group = criterion.benchmark_group(format!("apply/{name}"));
    let mut logits = vec![value; TOKENS];
    group.bench_function("plain fill", |b| b.iter(|| black_box(&mut logits).fill(black_box(value))));
    for (kind, allowed) in [("sparse", 0.001), ("string", 0.96), ("mixed", 0.5)] {
        let mask = random_mask(allowed);
        group.bench_function(kind, |b| b.iter(|| apply_bitmask(black_box(&mut logits), &mask)));
    }
}

fn each_type(criterion: &mut Criterion) {
    apply(criterion, "f32", 1.0_f32);
    apply(criterion, "f16", f16::ONE);
    apply(criterion, "bf16", bf16::ONE);
}

criterion_group!(benches, each_type);
criterion_main!(benches);
