//! A primal-dual interior point method with Mehrotra's predictor and corrector, which Portnoy and
//! Koenker call Frisch-Newton.
//!
//! A row's dual `d` lies `a` above its lower bound and `s` below its upper one, and its residual is
//! `w − z`, with all four positive. The central path has `a·z = s·w = μ·(a + s)`, so a weight acts
//! as repeated rows. Each step solves normal equations in `X'ΘX`, where `θ = 1 / (z/a + w/s)`.

use faer::Mat;

use super::cone::Cone;
use super::program::{Point, Program};
use crate::design::Predictor;
use crate::numeric::factor::{damped_cholesky, solved};
use crate::numeric::linalg::{LANES, add_scaled, add_up, gather, scatter, sum};
use crate::numeric::wide::Wide;
use crate::numeric::{hash, threads};
use crate::{Result, vectorized};

/// It gives up after this many iterations and one for each column. A flat loss makes it crawl, and
/// with few columns the simplex then finishes sooner.
const BASE_ITERATIONS: usize = 30;
const MAX_ITERATIONS: usize = 100;
/// With cones there is no simplex to hand over to.
const CONE_ITERATIONS: usize = 1_000;
/// The share of the way to the boundary that a step goes.
const STEP_SHARE: f64 = 0.9995;
/// Responses, which are of size 1, are clipped here. The simplex sees them as they are.
const CLIP: f64 = 1e6;
const SLAB_ROWS: usize = 2048;

/// The variables of eight rows, as vectors.
#[derive(Clone, Copy, Default)]
struct Rows {
    lower: Wide,
    a: Wide,
    s: Wide,
    z: Wide,
    w: Wide,
    theta: Wide,
    /// The step in the dual, and so in `a` and `−s`; and those in `z` and `w`.
    dd: Wide,
    dz: Wide,
    dw: Wide,
}

/// The rows that one thread handles at a time: some of the design's, or all unit rows.
struct Slab {
    start: usize,
    len: usize,
    rows: Vec<Rows>,
    /// Values on their way to or from a product with the design, padded to whole vectors.
    buffer: Vec<f64>,
}

struct Iterate<'a> {
    program: &'a Program,
    coef: Vec<f64>,
    slabs: Vec<Slab>,
    cones: Vec<Cone>,
    thetas: Vec<f64>,
}

pub enum Ending {
    Converged(Point),
    /// Out of iterations.
    Stalled(Point),
    /// The gap grew, or the normal equations were singular, as when the program is unbounded.
    Diverged,
}

/// Follows the central path from near `start` until the gap is `tolerance` times the loss.
pub fn solve(program: &Program, start: &[f64], tolerance: f64) -> Result<Ending> {
    let mut iterate = Iterate::centred_at(program, start);
    let of_cones: f64 = iterate.cones.iter().map(|cone| cone.width).sum();
    let total_width = sum(&program.upper) - sum(&program.lower) + of_cones;
    let (mut dual_step, mut primal_step) = (0.0, 0.0);
    let mut infeasibility = 1.0;
    let mut first_gap = None;
    let iterations = match program.groups.is_empty() {
        true => MAX_ITERATIONS.min(BASE_ITERATIONS + program.columns()),
        false => CONE_ITERATIONS,
    };
    for _ in 0..iterations {
        threads::checkpoint()?;
        let (gap, loss, right_side) = iterate.advance(dual_step, primal_step);
        let first_gap = *first_gap.get_or_insert(gap);
        if gap <= tolerance * loss + 1e-13 * total_width && infeasibility <= tolerance {
            return Ok(Ending::Converged(iterate.into_point()));
        }
        if gap.is_nan() || gap > 1e4 * first_gap {
            return Ok(Ending::Diverged);
        }
        let Ok(normal) = damped_cholesky(iterate.normal()) else {
            return Ok(Ending::Diverged);
        };
        let predicted_gap = iterate.predict(&solved(&normal, right_side), gap);
        let mu = gap * (predicted_gap / gap).clamp(0.0, 1.0).powi(3) / (2.0 * total_width);
        let change = solved(&normal, iterate.corrected_right_side(mu));
        (dual_step, primal_step) = iterate.correct(&change);
        add_scaled(&mut iterate.coef, primal_step, &change);
        infeasibility *= 1.0 - dual_step;
    }
    iterate.advance(dual_step, primal_step);
    Ok(Ending::Stalled(iterate.into_point()))
}

impl<'a> Iterate<'a> {
    /// The starting point: it has the residuals of `coef` and lies on the central path, but does
    /// not yet meet the constraint on `X'd`.
    fn centred_at(program: &'a Program, coef: &[f64]) -> Self {
        let mut residuals = vec![0.0; program.rows()];
        program.times_into(coef, &mut residuals);
        for (fitted, y) in residuals.iter_mut().zip(&program.response) {
            *fitted = y.clamp(-CLIP, CLIP) - *fitted;
        }
        let data_rows = program.design.rows();
        let mut sizes: Vec<f64> = (hash::scattered(data_rows, 200).into_iter())
            .map(|row| residuals[row].abs())
            .collect();
        sizes.sort_unstable_by(f64::total_cmp);
        let usual = sizes.get(sizes.len() * 3 / 4).copied().unwrap_or(0.0);
        let mut mu = 0.4 * if usual > 1e-9 { usual } else { 1.0 };
        if !program.groups.is_empty() {
            // A start near a cone's curved boundary could creep along it.
            let largest = |values: &[f64]| values.iter().fold(0.0, |most, x| x.abs().max(most));
            mu = mu.max(0.1 * largest(&residuals)).max(largest(coef));
        }

        let units = (data_rows < program.rows()).then_some(data_rows..program.rows());
        let ranges = threads::pieces(data_rows, SLAB_ROWS).chain(units);
        let slabs = threads::map(ranges, 20 * program.rows(), |range| {
            let mut rows = vec![Rows::default(); range.len().div_ceil(LANES)];
            for index in 0..rows.len() * LANES {
                let row = range.start + index;
                // Padding is a row of zeros with next to no weight.
                let (r, lower, upper) = match row < range.end {
                    true => (residuals[row], program.lower[row], program.upper[row]),
                    false => (0.0, -1e-50, 1e-50),
                };
                // The roots of `w − z = r` and `μ/z + μ/w = 1`, in a form that does not cancel.
                let far = (r.abs() + (r * r + 4.0 * mu * mu).sqrt()) / 2.0;
                let (near, far) = (mu + mu * mu / far, mu + far);
                let (z, w) = if r > 0.0 { (near, far) } else { (far, near) };
                let (rows, lane) = (&mut rows[index / LANES], index % LANES);
                (rows.z.0[lane], rows.w.0[lane], rows.lower.0[lane]) = (z, w, lower);
                rows.a.0[lane] = (upper - lower) * mu / z;
                rows.s.0[lane] = (upper - lower) * mu / w;
            }
            Slab {
                start: range.start,
                len: range.len(),
                buffer: vec![0.0; rows.len() * LANES],
                rows,
            }
        });
        Self {
            program,
            coef: coef.to_vec(),
            slabs,
            cones: (program.groups.iter().map(|x| Cone::centred_at(x, coef, mu))).collect(),
            thetas: residuals,
        }
    }

    fn each_slab<T: Send>(&mut self, pass: impl Fn(&mut Slab) -> T + Sync + Send) -> Vec<T> {
        let work = self.program.rows() * (8 + self.program.design.work_per_row());
        threads::map(&mut self.slabs, work, pass)
    }

    /// The right side of the normal equations: the slabs' `parts`, and the program's linear term.
    fn right_side(&self, parts: impl IntoIterator<Item = Vec<f64>>) -> Vec<f64> {
        let mut total = add_up(self.program.columns(), parts);
        add_scaled(&mut total, 1.0, &self.program.linear_term);
        (self.cones.iter()).for_each(|cone| cone.add_to_right_side(&mut total));
        total
    }

    fn normal(&self) -> Mat<f64> {
        let mut normal = self.program.gram(&self.thetas);
        (self.cones.iter()).for_each(|cone| cone.add_to_normal(&mut normal));
        normal
    }

    fn gap_of_cones(&self, dual_step: f64, primal_step: f64) -> f64 {
        (self.cones.iter().map(|x| x.gap(dual_step, primal_step))).sum()
    }

    /// Takes the step that was computed last. Returns the duality gap `Σ a·z + s·w`, a loss that
    /// outliers cannot inflate, and the right side of the predictor's normal equations.
    fn advance(&mut self, dual_step: f64, primal_step: f64) -> (f64, f64, Vec<f64>) {
        let program = self.program;
        let parts = self.each_slab(|slab| {
            let (dual_step, primal_step) = (Wide::splat(dual_step), Wide::splat(primal_step));
            let (mut gap, mut loss) = (Wide::default(), Wide::default());
            vectorized!(for (x, out) in slab.pairs() {
                x.a += dual_step * x.dd;
                x.s += -dual_step * x.dd;
                x.z += primal_step * x.dz;
                x.w += primal_step * x.dw;
                x.theta = x.a * x.s / (x.w * x.a + x.z * x.s);
                gap += x.a * x.z + x.s * x.w;
                loss += (x.a + x.s) * (x.z + x.w).min(Wide::splat(1.0));
                *out = (x.theta * (x.w - x.z) + x.lower + x.a).0;
            });
            (gap.total(), loss.total(), slab.column_sums(program))
        });
        for slab in &self.slabs {
            let (whole, rest) = self.thetas[slab.start..][..slab.len].as_chunks_mut::<LANES>();
            for (out, rows) in whole.iter_mut().zip(&slab.rows) {
                *out = rows.theta.0;
            }
            rest.copy_from_slice(&slab.rows[slab.rows.len() - 1].theta.0[..rest.len()]);
        }
        (self.cones.iter_mut()).for_each(|cone| cone.advance(dual_step, primal_step));
        let gap = parts.iter().map(|part| part.0).sum::<f64>() + self.gap_of_cones(0.0, 0.0);
        let loss = parts.iter().map(|part| part.1).sum();
        (gap, loss, self.right_side(parts.into_iter().map(|p| p.2)))
    }

    /// The predictor: the affine-scaling step, which aims at `μ = 0`, given its `change` in the
    /// coefficients. Returns the gap that it would leave, if taken as far as the bounds allow.
    fn predict(&mut self, change: &[f64], gap: f64) -> f64 {
        let (program, predictor) = (self.program, self.program.design.predictor(change));
        let parts = self.each_slab(|slab| {
            slab.fill(program, &predictor, change);
            let one = Wide::splat(1.0);
            let [mut dual, mut primal, mut linear, mut cross] = [Wide::default(); 4];
            vectorized!(for (x, moved) in slab.pairs() {
                x.dd = x.theta * (x.w - x.z - Wide(*moved));
                let share = x.dd / (x.a * x.s);
                let (over_a, over_s) = (share * x.s, share * x.a);
                x.dz = -x.z * (one + over_a);
                x.dw = -x.w * (one - over_s);
                dual = dual.max((-over_a).max(over_s));
                primal = primal.max(over_a.max(-over_s));
                linear += x.dd * (x.z - x.w);
                cross += x.dd * (x.dz - x.dw);
            });
            let limits = [dual.largest(), 1.0 + primal.largest()];
            (limits, linear.total(), cross.total())
        });
        let of_cones = self.cones.iter_mut().map(|cone| cone.step(change));
        let (dual, primal) = step_lengths(parts.iter().map(|part| part.0).chain(of_cones));
        let gap = gap - self.gap_of_cones(0.0, 0.0);
        let linear: f64 = parts.iter().map(|part| part.1).sum();
        let cross: f64 = parts.iter().map(|part| part.2).sum();
        gap + dual * linear - primal * (gap + linear)
            + dual * primal * cross
            + self.gap_of_cones(dual, primal)
    }

    /// The right side of the corrector's normal equations, which aim at `mu` and allow for the
    /// predictor's second-order error. Leaves in `dz` and `dw` their parts that do not depend on
    /// `dd`.
    fn corrected_right_side(&mut self, mu: f64) -> Vec<f64> {
        let program = self.program;
        let parts = self.each_slab(|slab| {
            vectorized!(for (x, out) in slab.pairs() {
                let target = Wide::splat(mu) * (x.a + x.s);
                let inverse = Wide::splat(1.0) / (x.a * x.s);
                x.dz = (target - x.dd * x.dz) * inverse * x.s - x.z;
                x.dw = (target + x.dd * x.dw) * inverse * x.a - x.w;
                *out = (x.theta * (x.dz - x.dw) + x.lower + x.a).0;
            });
            slab.column_sums(program)
        });
        self.cones.iter_mut().for_each(|cone| cone.aim_at(mu));
        self.right_side(parts)
    }

    /// The corrector, given its `change` in the coefficients. Returns the two step lengths.
    fn correct(&mut self, change: &[f64]) -> (f64, f64) {
        let (program, predictor) = (self.program, self.program.design.predictor(change));
        let of_rows = self.each_slab(|slab| {
            slab.fill(program, &predictor, change);
            let [mut dual, mut primal] = [Wide::default(); 2];
            vectorized!(for (x, moved) in slab.pairs() {
                x.dd = x.theta * (x.dz - x.dw - Wide(*moved));
                let share = x.dd / (x.a * x.s);
                let (over_a, over_s) = (share * x.s, share * x.a);
                x.dz += -x.z * over_a;
                x.dw += x.w * over_s;
                dual = dual.max((-over_a).max(over_s));
                primal = primal.max((-x.dz * x.w).max(-x.dw * x.z) / (x.z * x.w));
            });
            [dual.largest(), primal.largest()]
        });
        let of_cones = self.cones.iter_mut().map(|cone| cone.step(change));
        step_lengths(of_rows.into_iter().chain(of_cones))
    }

    fn into_point(self) -> Point {
        let duals = self.slabs.iter().flat_map(|slab| {
            let lanes = slab.rows.iter().flat_map(|x| (x.lower + x.a).0);
            lanes.take(slab.len)
        });
        let mut duals: Vec<f64> = duals.collect();
        if !self.cones.is_empty() {
            self.rebalance(&mut duals);
        }
        Point {
            duals,
            coef: self.coef,
        }
    }

    /// The last steps are ill-conditioned, and their rounding leaves `X'd` off its constraint. No
    /// crossover follows a cone, so one step of iterative refinement mends that.
    fn rebalance(&self, duals: &mut [f64]) {
        let mut excess = self.program.transpose_times(duals);
        add_scaled(&mut excess, 1.0, &self.program.linear_term);
        (self.cones.iter()).for_each(|cone| cone.add_duals(&mut excess));
        if let Ok(normal) = damped_cholesky(self.normal()) {
            let mut moves = vec![0.0; duals.len()];
            (self.program).times_into(&solved(&normal, excess), &mut moves);
            for ((dual, theta), moved) in duals.iter_mut().zip(&self.thetas).zip(moves) {
                *dual -= theta * moved;
            }
        }
    }
}

/// The dual and primal step lengths, from each slab's largest shares of the way to a bound that a
/// full step would go.
fn step_lengths(limits: impl IntoIterator<Item = [f64; 2]>) -> (f64, f64) {
    let length = |limit: f64| (STEP_SHARE / limit).min(1.0);
    (limits.into_iter()).fold((1.0, 1.0), |(dual, primal), limit| {
        (length(limit[0]).min(dual), length(limit[1]).min(primal))
    })
}

impl Slab {
    #[inline(always)]
    fn pairs(&mut self) -> impl Iterator<Item = (&mut Rows, &mut [f64; LANES])> {
        self.rows.iter_mut().zip(self.buffer.as_chunks_mut().0)
    }

    /// Puts `Xβ` in the buffer.
    fn fill(&mut self, program: &Program, predictor: &Predictor, coef: &[f64]) {
        let (values, padding) = self.buffer.split_at_mut(self.len);
        padding.fill(0.0);
        if self.start < program.design.rows() {
            predictor.fill(self.start, values);
        } else {
            values.copy_from_slice(&gather(coef, &program.unit_columns));
        }
    }

    /// `X'v` of the buffer.
    fn column_sums(&self, program: &Program) -> Vec<f64> {
        let values = &self.buffer[..self.len];
        if self.start < program.design.rows() {
            let mut sums = program.design.column_sums();
            sums.add(self.start, values);
            sums.finish()
        } else {
            scatter(values, &program.unit_columns, program.columns())
        }
    }
}
