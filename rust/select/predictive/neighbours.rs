//! The first merging: within one factor, with the other terms held.
//!
//! Were they free to make up for a merge, it could only cost less. So this merges nothing that the
//! second merging would keep, and it spares that one a matrix of all levels.

/// Neighbouring levels that have merged.
#[derive(Clone, Copy)]
pub struct Run {
    pub levels: usize,
    pub effect: f64,
    pub weight: f64,
    pub rows: f64,
    /// The user keeps the boundary below it.
    pub is_kept_apart: bool,
}

pub struct Rules {
    /// A merge may raise twice the loss by this much.
    pub price: f64,
    pub sign: f64,
    pub min_rows: f64,
}

impl Run {
    fn with(self, above: Self) -> Self {
        let weight = self.weight + above.weight;
        Self {
            levels: self.levels + above.levels,
            effect: self.effect + (above.effect - self.effect) * above.weight / weight,
            weight,
            rows: self.rows + above.rows,
            ..self
        }
    }
}

/// Merges the cheapest neighbours first, and any that break a rule.
pub fn merged(mut runs: Vec<Run>, rules: &Rules) -> Vec<Run> {
    loop {
        let cost = |pair: &[Run]| {
            let step = pair[1].effect - pair[0].effect;
            let cost = step * step / (1.0 / pair[0].weight + 1.0 / pair[1].weight);
            let is_small = pair[0].rows.min(pair[1].rows) < rules.min_rows;
            let may_merge = cost <= rules.price || is_small || step * rules.sign < 0.0;
            match may_merge && !pair[1].is_kept_apart {
                true => cost,
                false => f64::INFINITY,
            }
        };
        let costs: Vec<f64> = runs.windows(2).map(cost).collect();
        if !costs.iter().any(|cost| cost.is_finite()) {
            return runs;
        }
        // All merges that are cheaper than both beside them can be made in one pass.
        let (mut fewer, mut at) = (Vec::new(), 0);
        while at < runs.len() {
            let cost = |at: usize| costs.get(at).copied().unwrap_or(f64::INFINITY);
            let merges =
                cost(at).is_finite() && cost(at) <= cost(at + 1).min(cost(at.wrapping_sub(1)));
            fewer.push(if merges {
                runs[at].with(runs[at + 1])
            } else {
                runs[at]
            });
            at += 1 + usize::from(merges);
        }
        runs = fewer;
    }
}
