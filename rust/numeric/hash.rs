//! Stateless scrambling, for choices that must look random and never depend on a seed.

/// Spreads every bit of `value` over the result (the SplitMix64 finaliser).
#[inline(always)]
pub fn mix(value: u64) -> u64 {
    let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

/// A number in `[0, 1)` fixed by `key`.
#[inline(always)]
pub fn uniform(key: u64) -> f64 {
    f64::from_bits(1f64.to_bits() | mix(key) >> 12) - 1.0
}

/// The bits of a number as a key for hashing, in which -0.0 is the same as 0.0.
#[inline(always)]
pub fn bits(value: f64) -> u64 {
    (value + 0.0).to_bits()
}

/// A stratified sample of about `count` of `0..rows`, ascending: one from each of equal stretches.
pub fn scattered(rows: usize, count: usize) -> Vec<usize> {
    let stretch = (rows / count).max(1);
    (0..rows / stretch)
        .map(|index| index * stretch + mix(index as u64) as usize % stretch)
        .collect()
}
