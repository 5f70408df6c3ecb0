//! A group's norm in the interior point method, as a second-order cone with Nesterov and Todd's scaling.
//!
//! The primal point is `x = (t, u)`, where `u` is the group's weighted coefficients and `t ≥ ‖u‖` their
//! cost. The dual point is `z = (1, −s)`, where `‖s‖ ≤ 1` and the weighted `s` must equal the group's
//! score. The central path has `x∘z = (μ·weight, 0)`, for the product `a∘b = (a'b, a₀b₁ + b₀a₁)`.

use faer::Mat;

use crate::numeric::linalg::{add_scaled, dot};

/// A step goes at most this share of the way to the boundary, which is curved.
const STEP_SHARE: f64 = 0.9;

pub struct Cone {
    /// Its columns, each with its `group_weight`.
    members: Vec<(usize, f64)>,
    /// The width of its duals' range, as `upper − lower` is a row's.
    pub width: f64,
    x: Vec<f64>,
    z: Vec<f64>,
    /// The scaling `W = η·B(w)`, for which `Wz = W⁻¹x`. `B` is the hyperbolic rotation [`rotated`].
    eta: f64,
    w: Vec<f64>,
    /// The step in `z`, if `x` stayed: `dz = aim − W⁻²dx`.
    aim: Vec<f64>,
    dx: Vec<f64>,
    dz: Vec<f64>,
}

impl Cone {
    /// On the central path, at these coefficients.
    pub fn centred_at(members: &[(usize, f64)], coef: &[f64], mu: f64) -> Self {
        let width = 2.0 * members.iter().map(|member| member.1).fold(0.0, f64::max);
        let mut x = weighted(members, coef);
        x[0] = mu * width + (mu * width).hypot(dot(&x, &x).sqrt());
        let mut z = times(&x, -1.0 / x[0]);
        z[0] = 1.0;
        let zeros = vec![0.0; x.len()];
        Self {
            members: members.to_vec(),
            width,
            x,
            z,
            eta: 1.0,
            w: zeros.clone(),
            aim: zeros.clone(),
            dx: zeros.clone(),
            dz: zeros,
        }
    }

    /// The duality gap after these shares of the last step.
    pub fn gap(&self, dual_step: f64, primal_step: f64) -> f64 {
        let of = |k: usize| {
            (self.x[k] + primal_step * self.dx[k]) * (self.z[k] + dual_step * self.dz[k])
        };
        (0..self.x.len()).map(of).sum()
    }

    /// Takes the last step, and aims the next at `μ = 0`.
    pub fn advance(&mut self, dual_step: f64, primal_step: f64) {
        add_scaled(&mut self.x, primal_step, &self.dx);
        add_scaled(&mut self.z, dual_step, &self.dz);
        let (of_x, of_z) = (length(&self.x), length(&self.z));
        let (mut w, mut mirrored) = (times(&self.x, 1.0 / of_x), times(&self.z, -1.0 / of_z));
        mirrored[0] *= -1.0;
        add_scaled(&mut w, 1.0, &mirrored);
        let size = (2.0 + 2.0 * dot(&self.x, &self.z) / (of_x * of_z)).sqrt();
        (self.eta, self.w) = ((of_x / of_z).sqrt(), times(&w, 1.0 / size));
        self.aim = times(&self.z, -1.0);
    }

    /// Aims at `mu`, allowing for the second-order error of the last step.
    pub fn aim_at(&mut self, mu: f64) {
        let up = |v: &[f64]| times(&rotated(&self.w, v, 1.0), self.eta);
        let down = |v: &[f64]| times(&rotated(&self.w, v, -1.0), 1.0 / self.eta);
        let (point, dx, dz) = (up(&self.z), down(&self.dx), up(&self.dz));
        let mut wanted = times(&dx, -dz[0]);
        add_scaled(&mut wanted, -dx[0], &dz);
        wanted[0] = 2.0 * self.width * mu - dot(&dx, &dz);
        // The solution of `point∘quotient = wanted`.
        let determinant = length(&self.x) * length(&self.z);
        let first = (point[0] * wanted[0] - dot(&point[1..], &wanted[1..])) / determinant;
        let mut quotient = times(&wanted, 1.0 / point[0]);
        add_scaled(&mut quotient, -first / point[0], &point);
        quotient[0] = first;
        self.aim = down(&quotient);
        add_scaled(&mut self.aim, -1.0, &self.z);
    }

    /// `2w₀² − 1`, which is η² times the first entry of `W⁻²`.
    fn pivot(&self) -> f64 {
        2.0 * self.w[0] * self.w[0] - 1.0
    }

    /// Adds the Schur complement of `W⁻²` on `u`, since `z₀` stays 1.
    pub fn add_to_normal(&self, normal: &mut Mat<f64>) {
        let pivot = self.pivot();
        for (&(i, left), a) in self.members.iter().zip(&self.w[1..]) {
            for (&(j, right), b) in self.members.iter().zip(&self.w[1..]) {
                let entry = f64::from(i == j) - 2.0 * a * b / pivot;
                normal[(i, j)] += left * right * entry / self.eta.powi(2);
            }
        }
    }

    /// Adds `−s`, weighted, which cancels the group's score at a feasible point.
    pub fn add_duals(&self, score: &mut [f64]) {
        for (&(j, weight), z) in self.members.iter().zip(&self.z[1..]) {
            score[j] += weight * z;
        }
    }

    pub fn add_to_right_side(&self, right_side: &mut [f64]) {
        let pull = 2.0 * self.w[0] * self.aim[0] / self.pivot();
        for (&(j, weight), k) in self.members.iter().zip(1..) {
            right_side[j] += weight * (self.z[k] + self.aim[k] + pull * self.w[k]);
        }
    }

    /// Sets the step from the `change` in the coefficients. Returns the shares of the way to the dual
    /// and the primal boundary that it would go.
    pub fn step(&mut self, change: &[f64]) -> [f64; 2] {
        let (squared, pivot) = (self.eta.powi(2), self.pivot());
        self.dx = weighted(&self.members, change);
        let along = dot(&self.w, &self.dx);
        self.dz = self.aim.clone();
        add_scaled(&mut self.dz, -1.0 / squared, &self.dx);
        let pull = 2.0 * (self.w[0] * self.aim[0] + along / squared) / pivot;
        add_scaled(&mut self.dz, pull, &self.w);
        self.dz[0] = 0.0;
        self.dx[0] = (squared * self.aim[0] + 2.0 * self.w[0] * along) / pivot;
        [(&self.z, &self.dz), (&self.x, &self.dx)].map(|(point, step)| {
            let length = length(point);
            let seen = rotated(&times(point, 1.0 / length), step, -1.0);
            (norm(&seen[1..]) - seen[0]).max(0.0) / length / STEP_SHARE
        })
    }
}

/// `(0, u)` for these coefficients.
fn weighted(members: &[(usize, f64)], coef: &[f64]) -> Vec<f64> {
    let entries = members.iter().map(|&(j, weight)| weight * coef[j]);
    std::iter::once(0.0).chain(entries).collect()
}

fn times(v: &[f64], factor: f64) -> Vec<f64> {
    v.iter().map(|x| x * factor).collect()
}

fn norm(v: &[f64]) -> f64 {
    dot(v, v).sqrt()
}

/// `√(v₀² − ‖v₁‖²)`.
fn length(v: &[f64]) -> f64 {
    let rest = norm(&v[1..]);
    ((v[0] - rest) * (v[0] + rest)).sqrt()
}

/// `v` under the hyperbolic rotation that takes `(1, 0)` to `w`, or with a `sign` of -1 its inverse.
fn rotated(w: &[f64], v: &[f64], sign: f64) -> Vec<f64> {
    let (along, mut out) = (dot(&w[1..], &v[1..]), v.to_vec());
    add_scaled(&mut out, sign * v[0] + along / (1.0 + w[0]), w);
    out[0] = w[0] * v[0] + sign * along;
    out
}
