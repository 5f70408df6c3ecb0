//! `fuse` against every grouping, against folds made by hand, and against closed forms.

use std::sync::Arc;

use faer::Mat;
use faer::linalg::solvers::SolveLstsq;
use rand::{Rng, SeedableRng};
use rand_distr::{Poisson, StandardNormal};
use rand_pcg::Pcg64Mcg;
use statrs::distribution::Discrete;

use super::{Fused, Rows, fuse};
use crate::design::{Column, Table, TermPlan};
use crate::family::Family;
use crate::family::tests::family;
use crate::note::Se;
use crate::sample::{Frame, Sample, Sampling, Tables};
use crate::settings::{PenaltyName, Role, Select, Settings, TermRules};

/// Ordinals with these numbers of levels, whose steps are absent, faint or clear.
struct Study {
    codes: Vec<Vec<u16>>,
    levels: Vec<usize>,
    response: Vec<f64>,
}

impl Study {
    fn draw(seed: u64, rows: usize, levels: &[usize]) -> Self {
        let mut rng = Pcg64Mcg::seed_from_u64(seed);
        let mut response: Vec<f64> = (0..rows).map(|_| rng.sample(StandardNormal)).collect();
        let mut codes = Vec::new();
        for &count in levels {
            let sizes = [0.0, 0.0, 0.6, -2.0];
            let steps: Vec<f64> = (1..count).map(|_| sizes[rng.random_range(0..4)]).collect();
            // The first rows hold every level twice, so that none is empty without one row.
            let code = |row: usize| match row < 2 * count {
                true => row % count,
                false => rng.random_range(0..count),
            };
            let own: Vec<usize> = (0..rows).map(code).collect();
            (response.iter_mut().zip(&own))
                .for_each(|(y, &at)| *y += steps[..at].iter().sum::<f64>());
            codes.push(own.into_iter().map(|code| code as u16).collect());
        }
        Self {
            codes,
            levels: levels.to_vec(),
            response,
        }
    }

    fn frame(&self) -> Frame {
        let rows = self.response.len();
        let columns = self.codes.iter().zip(&self.levels);
        let ordinal = |at| TermPlan {
            predictors: vec![at],
            steps: true,
            ..TermPlan::default()
        };
        let table = Table {
            rows,
            columns: columns
                .map(|(codes, &levels)| Column::Levels(codes.clone().into(), levels))
                .collect(),
            terms: [TermPlan::default()]
                .into_iter()
                .chain((0..self.levels.len()).map(ordinal))
                .collect(),
        };
        let response = Arc::new(self.response.clone());
        let sample =
            Sample::new(table.design().unwrap(), response, Sampling::simple(rows)).unwrap();
        Frame {
            table,
            sample,
            has_intercept: true,
            noise: None,
        }
    }

    fn settings(&self, loss: &str) -> Settings {
        let ordinal = TermRules {
            role: Role::Ordinal,
            ..TermRules::default()
        };
        Settings {
            family: family(loss),
            terms: [vec![TermRules::default()], vec![ordinal; self.levels.len()]].concat(),
            select: Select::Ebic,
            ..Settings::default()
        }
    }

    /// Each step, as its ordinal and the first level above it.
    fn steps(&self) -> Vec<(usize, u16)> {
        let own = |(at, &levels): (usize, &usize)| (1..levels as u16).map(move |level| (at, level));
        self.levels.iter().enumerate().flat_map(own).collect()
    }

    fn subsets(&self) -> impl Iterator<Item = Vec<(usize, u16)>> {
        let steps = self.steps();
        (0..1u32 << steps.len()).map(move |mask| {
            let chosen = (0..steps.len()).filter(|at| mask >> at & 1 == 1);
            chosen.map(|at| steps[at]).collect()
        })
    }

    fn kept(&self, fit: &Fused) -> Vec<(usize, u16)> {
        let is_kept = |&(at, level): &(usize, u16)| {
            let groups = fit.refit.tables.first().table.terms[at + 1]
                .groups
                .as_ref()
                .unwrap();
            groups[level as usize] != groups[level as usize - 1]
        };
        self.steps().into_iter().filter(is_kept).collect()
    }

    fn matrix(&self, steps: &[(usize, u16)]) -> Mat<f64> {
        Mat::from_fn(self.response.len(), steps.len() + 1, |row, column| {
            f64::from(column == 0 || self.codes[steps[column - 1].0][row] >= steps[column - 1].1)
        })
    }

    fn squared_error(&self, steps: &[(usize, u16)]) -> f64 {
        let x = self.matrix(steps);
        let y = Mat::from_fn(x.nrows(), 1, |row, _| self.response[row]);
        (&y - &x * x.qr().solve_lstsq(&y)).squared_norm_l2()
    }

    /// The responses in each group of the first ordinal.
    fn groups(&self, steps: &[(usize, u16)]) -> Vec<Vec<f64>> {
        let mut groups = vec![Vec::new(); steps.len() + 1];
        for (code, &y) in self.codes[0].iter().zip(&self.response) {
            groups[steps.iter().filter(|step| step.1 <= *code).count()].push(y);
        }
        groups
    }

    /// With one ordinal, each group's best quantile is one of its responses.
    fn check_loss(&self, steps: &[(usize, u16)], tau: f64) -> f64 {
        let least = |group: Vec<f64>| {
            let around = |at: &f64| {
                group
                    .iter()
                    .map(|y| (y - at) * (tau - f64::from(y < at)))
                    .sum()
            };
            group.iter().map(around).fold(f64::INFINITY, f64::min)
        };
        self.groups(steps).into_iter().map(least).sum()
    }
}

fn fused(frame: &Frame, settings: Settings) -> Fused {
    let rows = Rows {
        all: Tables::one(frame.clone()),
        halves: None,
    };
    fuse(&rows, &[settings]).unwrap().remove(0)
}

fn assert_close(found: f64, expected: f64) {
    assert!(
        (found - expected).abs() <= 1e-9 * (1.0 + expected.abs()),
        "{found} for {expected}"
    );
}

#[test]
fn least_squares_finds_the_grouping_with_the_least_criterion() {
    let mut default_hits = 0;
    for seed in 0..40 {
        let study = Study::draw(seed, 90, &[4, 5]);
        let score = |steps: &[(usize, u16)]| {
            90.0 * (study.squared_error(steps) / 90.0).ln()
                + steps.len() as f64 * (90.0f64 * 7.0).ln()
        };
        let best = study
            .subsets()
            .min_by(|a, b| score(a).total_cmp(&score(b)))
            .unwrap();
        let settings = study.settings("squared");
        let proved = fused(
            &study.frame(),
            Settings {
                penalty: PenaltyName::Subset,
                ..settings.clone()
            },
        );
        assert_eq!(study.kept(&proved), best, "seed {seed}");
        assert_close(proved.selection.score.unwrap(), score(&best));
        assert_close(proved.refit.estimate.loss, study.squared_error(&best));
        default_hits += usize::from(study.kept(&fused(&study.frame(), settings)) == best);
    }
    assert!(
        default_hits >= 36,
        "the default search found {default_hits} of 40"
    );
}

#[test]
fn no_grouping_of_its_size_has_a_lower_check_loss() {
    for seed in 0..30 {
        let study = Study::draw(seed, 140, &[7]);
        let tau = [0.5, 0.25, 0.8][seed as usize % 3];
        let settings = Settings {
            family: Family::Quantile { tau },
            ..study.settings("quantile")
        };
        let default = fused(&study.frame(), settings.clone());
        assert_close(
            default.refit.estimate.loss,
            study.check_loss(&study.kept(&default), tau),
        );
        let best = fused(
            &study.frame(),
            Settings {
                penalty: PenaltyName::Subset,
                ..settings
            },
        );
        let rivals = study
            .subsets()
            .filter(|steps| steps.len() == best.selection.steps);
        let least = rivals
            .map(|steps| study.check_loss(&steps, tau))
            .fold(f64::INFINITY, f64::min);
        assert_close(best.refit.estimate.loss, least);
    }
}

/// With as many folds as rows, there is only one way to deal them.
#[test]
fn cross_validation_equals_leaving_out_each_row_by_hand() {
    for (seed, loss) in [
        (0, "squared"),
        (1, "quantile"),
        (2, "squared"),
        (3, "quantile"),
    ] {
        let study = Study::draw(seed, 45, &[4, 3]);
        let (frame, mut settings) = (study.frame(), study.settings(loss));
        let held_out_loss = |row: usize, lam: f64| {
            let rest: Vec<usize> = (0..45).filter(|&other| other != row).collect();
            let settings = Settings {
                lam: Some(lam),
                ..study.settings(loss)
            };
            let fit = fused(&frame.take(&rest), settings);
            let x = study.matrix(&study.kept(&fit));
            let terms = x.row(row).iter().zip(&fit.refit.estimate.coef);
            let error = study.response[row] - terms.map(|(x, coef)| x * coef).sum::<f64>();
            if loss == "squared" {
                error * error / 2.0
            } else {
                error.abs() / 2.0
            }
        };
        (settings.select, settings.tuning.folds) = (Select::Cv, 45);
        let fit = fused(&frame, settings);
        let path = fit.path().unwrap();
        let mut least = (f64::INFINITY, f64::NAN);
        for (&lam, &score) in path.lam.iter().zip(&path.score) {
            let by_hand = (0..45).map(|row| held_out_loss(row, lam)).sum::<f64>() / 45.0;
            assert_close(score, by_hand);
            if by_hand < least.0 - 1e-12 {
                least = (by_hand, lam);
            }
        }
        assert!(path.lam.len() > 20 && path.score[0] > least.0);
        assert_close(fit.selection.score.unwrap(), least.0);
    }
}

#[test]
fn counts_are_selected_refitted_and_given_errors_by_their_own_loss() {
    let (mut study, mut rng) = (Study::draw(0, 900, &[6]), Pcg64Mcg::seed_from_u64(0));
    let count = |code: &u16| rng.sample(Poisson::new(if *code < 2 { 2.0 } else { 5.0 }).unwrap());
    study.response = study.codes[0].iter().map(count).collect();
    let fit = fused(
        &study.frame(),
        Settings {
            se: Some(Se::Classical),
            ..study.settings("poisson")
        },
    );
    assert_eq!(study.kept(&fit), [(0, 2)]);
    let groups = study.groups(&[(0, 2)]);
    let [low, high] = [0, 1].map(|at| groups[at].iter().sum::<f64>());
    let ratio = (high / groups[1].len() as f64) / (low / groups[0].len() as f64);
    assert_close(fit.refit.estimate.coef[1], ratio.ln());
    let variance = fit
        .refit
        .covariance()
        .unwrap()
        .root()
        .row(1)
        .squared_norm_l2();
    assert_close(variance, 1.0 / low + 1.0 / high);
    let log_likelihood = |group: &Vec<f64>| -> f64 {
        let mean = group.iter().sum::<f64>() / group.len() as f64;
        let law = statrs::distribution::Poisson::new(mean).unwrap();
        group.iter().map(|&y| law.ln_pmf(y as u64)).sum()
    };
    let aic = fit
        .refit
        .figures()
        .unwrap()
        .into_iter()
        .find(|x| x.0 == "aic");
    assert_close(
        aic.unwrap().1,
        4.0 - 2.0 * groups.iter().map(log_likelihood).sum::<f64>(),
    );
}
