//! The lowest point of the loss along a line: a weighted quantile of the places where rows cross it.

/// A row whose residual reaches zero along the line.
#[derive(Debug, Clone, Copy)]
pub struct Crossing {
    pub distance: f64,
    /// How much the slope of the loss rises there.
    pub gain: f64,
    pub row: usize,
}

pub fn total_gain(crossings: &[Crossing]) -> f64 {
    crossings.iter().map(|crossing| crossing.gain).sum()
}

/// Finds the nearest crossing by which the gains add up to `needed`, or else the last.
///
/// Returns its index, having moved the nearer crossings in front of it. Takes linear time.
pub fn stop(crossings: &mut [Crossing], mut needed: f64) -> usize {
    let (mut low, mut high) = (0, crossings.len());
    while high - low > 1 {
        let half = (high - low) / 2;
        crossings[low..high].select_nth_unstable_by(half, |a, b| a.distance.total_cmp(&b.distance));
        let nearer = total_gain(&crossings[low..low + half]);
        if nearer >= needed {
            high = low + half;
        } else {
            needed -= nearer;
            low += half;
        }
    }
    low
}
