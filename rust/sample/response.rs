//! A response, with what one pass over it has shown.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use crate::numeric::hash::{bits, mix};

/// Cloning shares the values.
#[derive(Debug, Clone)]
pub struct Response {
    values: Arc<Vec<f64>>,
    least_distinct: Arc<OnceLock<usize>>,
}

impl<T: Into<Arc<Vec<f64>>>> From<T> for Response {
    fn from(values: T) -> Self {
        Self {
            values: values.into(),
            least_distinct: Arc::default(),
        }
    }
}

impl Deref for Response {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        &self.values
    }
}

impl Response {
    /// A lower bound on the number of distinct values, within a few percent of it.
    pub fn least_distinct(&self) -> usize {
        *self.least_distinct.get_or_init(|| {
            // Hashes that land on different bits are different values.
            let mut seen = vec![0u64; (self.len() / 4).next_power_of_two()];
            let mask = 64 * seen.len() - 1;
            for &y in self.iter() {
                let bit = mix(bits(y)) as usize & mask;
                seen[bit / 64] |= 1 << (bit % 64);
            }
            seen.iter().map(|word| word.count_ones() as usize).sum()
        })
    }
}
