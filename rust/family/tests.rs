//! Each family against its density, its own derivatives, and the closed form of its fit.

use std::sync::Arc;

use serde::Deserialize;
use serde::de::value::{Error, MapDeserializer};
use statrs::distribution::{self as law, Continuous, ContinuousCDF, Discrete};

use super::tweedie::Tweedie;
use super::{Family, sparsity};
use crate::design::{Coding, Design, Term};
use crate::sample::{Sample, Sampling};
use crate::solve::Cost;

/// The median for "quantile", and the power 1.3 for "tweedie".
pub fn family(loss: &str) -> Family {
    let fields = MapDeserializer::<_, Error>::new([("loss", loss)].into_iter());
    Family::deserialize(fields).unwrap_or_else(|_| match loss {
        "quantile" => Family::Quantile { tau: 0.5 },
        "tweedie" => Family::Tweedie(Tweedie { power: 1.3 }),
        _ => panic!("{loss} is no loss"),
    })
}

pub fn assert_near(found: f64, expected: f64, tolerance: f64) {
    let is_near = (found - expected).abs() <= tolerance * (1.0 + expected.abs());
    assert!(is_near, "{found} for {expected}");
}

/// An intercept and a step, for rows in the `groups` 0 and 1.
pub fn two_groups(groups: &[u16], response: &[f64], sampling: Sampling) -> Sample {
    let step = Term::Factor {
        codes: groups.to_vec().into(),
        columns: 1,
        coding: Coding::Steps,
        by: None,
    };
    let design = Design::new(groups.len(), vec![Term::Intercept, step]).unwrap();
    Sample::new(design, response.to_vec(), sampling).unwrap()
}

const RESPONSES: [(&str, &[f64]); 5] = [
    ("squared", &[-1.5, 0.0, 4.0]),
    ("logistic", &[0.0, 0.25, 1.0]),
    ("poisson", &[0.0, 1.0, 7.0]),
    ("gamma", &[0.2, 1.0, 9.0]),
    ("tweedie", &[0.0, 0.4, 9.0]),
];

#[test]
fn the_score_and_the_curvature_are_the_derivatives_of_the_loss() {
    for (name, responses) in RESPONSES {
        let (family, h) = (family(name), 1e-5);
        let family = family.smooth().unwrap();
        for (&y, linear) in responses
            .iter()
            .flat_map(|y| [(y, -2.0), (y, 0.3), (y, 3.0)])
        {
            let [below, at, above] = [-h, 0.0, h].map(|by| family.at(y, linear + by));
            assert_near(at.score, (below.loss - above.loss) / (2.0 * h), 1e-8);
            assert_near(at.curvature, (below.score - above.score) / (2.0 * h), 1e-8);
            // The curvature is linear in the response, so its expectation is that at the mean.
            let at_mean = family.at(family.link().inverse(linear), linear);
            assert_near(at.information, at_mean.curvature, 1e-12);
            assert_near(at_mean.loss, 0.0, 1e-12);
        }
    }
}

#[test]
fn the_loss_and_its_constant_are_minus_the_log_density() {
    let (mean, dispersion) = (0.3f64, 0.5f64);
    let cases = [
        (
            "squared",
            1.7,
            1.0,
            dispersion,
            law::Normal::new(mean, dispersion.sqrt())
                .unwrap()
                .ln_pdf(1.7),
        ),
        (
            "logistic",
            0.25,
            8.0,
            1.0,
            law::Binomial::new(mean, 8).unwrap().ln_pmf(2),
        ),
        (
            "poisson",
            3.0,
            1.0,
            1.0,
            law::Poisson::new(mean).unwrap().ln_pmf(3),
        ),
        (
            "gamma",
            1.7,
            1.0,
            dispersion,
            law::Gamma::new(2.0, 2.0 / mean).unwrap().ln_pdf(1.7),
        ),
    ];
    for (name, y, trials, dispersion, log_density) in cases {
        let family = family(name);
        let family = family.smooth().unwrap();
        let loss = trials * family.at(y, family.link().of(mean)).loss / dispersion;
        assert_near(
            loss + family.saturated(y, trials, dispersion),
            -log_density,
            1e-12,
        );
    }
}

/// There are enough rows for a search to reuse its Hessian, which must not change the least loss.
#[test]
fn each_fit_to_two_groups_gives_their_means() {
    for (name, values) in RESPONSES {
        let groups: Vec<u16> = (0..12_000).map(|row| row % 2).collect();
        let response: Vec<f64> = (0..12_000)
            .map(|row| values[[0, 1, 1, 2][row % 4]])
            .collect();
        let sample = two_groups(&groups, &response, Sampling::simple(12_000));
        let (family, gram) = (family(name), Arc::new(sample.design.gram(None)));
        let loss = family.loss(&sample, &gram, Vec::new()).unwrap();
        let [low, high] = [0, 1].map(|at| family.link().of((values[at] + values[at + 1]) / 2.0));
        let fit = loss.minimize(&[Cost::FREE; 2], None).unwrap();
        assert_near(fit.coef[0], low, 1e-9);
        assert_near(fit.coef[1], high - low, 1e-9);
        let hessian = loss.information(&fit).hessian;
        let near = loss.minimize_near(&[Cost::FREE; 2], &[low + 0.02, high - low], &hessian);
        assert_near(near.unwrap().loss, fit.loss, 1e-11);
    }
}

#[test]
fn the_sparsity_is_the_inverse_of_the_density_at_the_quantile() {
    let (normal, rows) = (law::Normal::standard(), 200_000);
    for tau in [0.1, 0.5, 0.75] {
        let quantile = |row: usize| normal.inverse_cdf((row as f64 + 0.5) / rows as f64);
        let mut residuals: Vec<_> = (0..rows).map(|row| (quantile(row), 1.0)).collect();
        let found = sparsity(&mut residuals, tau, rows as f64).unwrap();
        assert_near(found * normal.pdf(normal.inverse_cdf(tau)), 1.0, 1e-3);
    }
}
