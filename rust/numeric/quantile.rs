//! The weighted quantile, by selection: no values are sorted.

/// The index of a weighted order statistic: the least item at which the cumulative weight reaches
/// `needed`, or the greatest if it never does.
///
/// Takes linear time, and moves the lesser items in front of that index.
pub fn select_by_weight<T>(
    items: &mut [T],
    mut needed: f64,
    value_and_weight: impl Fn(&T) -> (f64, f64),
) -> usize {
    let value = |item: &T| value_and_weight(item).0;
    let weight = |item: &T| value_and_weight(item).1;
    let (mut low, mut high) = (0, items.len());
    while high - low > 1 {
        let half = (high - low) / 2;
        items[low..high].select_nth_unstable_by(half, |a, b| value(a).total_cmp(&value(b)));
        let lesser: f64 = items[low..low + half].iter().map(weight).sum();
        if lesser >= needed {
            high = low + half;
        } else {
            needed -= lesser;
            low += half;
        }
    }
    low
}

/// For each of the ascending cumulative weights `needed`, the item that [`select_by_weight`] finds.
/// The middle one splits `items`, which must not be empty, for the search for the others.
pub fn select_many<T: Copy>(
    items: &mut [T],
    needed: &[f64],
    value_and_weight: &impl Fn(&T) -> (f64, f64),
) -> Vec<T> {
    let Some(&middle) = needed.get(needed.len() / 2) else {
        return Vec::new();
    };
    let index = select_by_weight(items, middle, value_and_weight);
    let item = items[index];
    if needed.len() == 1 {
        return vec![item];
    }
    let (lesser, greater) = items.split_at_mut(index);
    let below: f64 = lesser.iter().map(|item| value_and_weight(item).1).sum();
    let through = below + value_and_weight(&item).1;
    let (earlier, later) = (&needed[..needed.len() / 2], &needed[needed.len() / 2 + 1..]);
    let earlier = &earlier[..earlier.partition_point(|&weight| index > 0 && weight <= below)];
    let falls_on_item = |weight: &f64| greater.len() == 1 || *weight <= through;
    let later = later.iter().copied().skip_while(falls_on_item);
    let later: Vec<f64> = later.map(|weight| weight - through).collect();
    let mut selected = select_many(lesser, earlier, value_and_weight);
    selected.resize(needed.len() - later.len(), item);
    selected.extend(select_many(&mut greater[1..], &later, value_and_weight));
    selected
}

/// The weighted quantiles of `(value, weight)` pairs: for each of the ascending `shares`, the least
/// value at which the empirical distribution function reaches it.
pub fn quantiles(pairs: &mut [(f64, f64)], shares: &[f64]) -> Vec<f64> {
    let total: f64 = pairs.iter().map(|pair| pair.1).sum();
    // The nudge keeps rounding from deciding between two rows when the weights are equal.
    let needed: Vec<f64> = (shares.iter().map(|share| share * total * (1.0 - 1e-10))).collect();
    let selected = select_many(pairs, &needed, &|&pair| pair);
    selected.into_iter().map(|pair| pair.0).collect()
}

/// The order statistics at `positions`, counted from 0, where a weight of `unit` is one
/// observation. A fractional position is interpolated linearly.
pub fn order_statistics(pairs: &mut [(f64, f64)], positions: &[f64], unit: f64) -> Vec<f64> {
    let around = |position: &f64| [0.5, 1.5].map(|half| (position.floor() + half) * unit);
    let mut needed: Vec<f64> = positions.iter().flat_map(around).collect();
    needed.sort_by(f64::total_cmp);
    let selected = select_many(pairs, &needed, &|&pair| pair);
    let value = |position: &f64| {
        let index = |weight: f64| needed.partition_point(|&other| other < weight);
        let [low, high] = around(position).map(|weight| selected[index(weight)].0);
        low + position.fract() * (high - low)
    };
    positions.iter().map(value).collect()
}

#[cfg(test)]
mod tests {
    use crate::numeric::hash::uniform;

    #[test]
    fn quantiles_are_those_of_the_repeated_and_sorted_values() {
        for size in 1..60u64 {
            let draw = |key: u64, top: f64| (top * uniform(100 * size + key)).floor();
            let mut pairs: Vec<_> = (0..size)
                .map(|i| (draw(i, 9.0), 1.0 + draw(!i >> 9, 4.0)))
                .collect();
            let repeats = |&(value, count): &(f64, f64)| vec![value; count as usize];
            let mut sorted: Vec<f64> = pairs.iter().flat_map(repeats).collect();
            sorted.sort_by(f64::total_cmp);
            let shares: Vec<f64> = (1..=sorted.len())
                .map(|k| k as f64 / sorted.len() as f64)
                .collect();
            assert_eq!(super::quantiles(&mut pairs, &shares), sorted);
        }
    }
}
