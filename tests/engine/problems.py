"""Random quantile problems made to be awkward, and their optimum according to HiGHS."""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
from scipy import optimize, sparse

from ordfuse import _core
from ordfuse.results.fields import field_of

INTERCEPT = ([], False)


def numeric(values):
    return [(values, values.min(), values.max())], False


def factor(codes, levels, steps, by=None):
    return [(codes, levels), *([] if by is None else numeric(by)[0])], steps


def frame_of(terms, y, weights=None):
    """A term is the columns that it multiplies, and whether its factor is coded by steps."""
    columns, plans = [], []
    for own, steps in terms:
        places = list(range(len(columns), len(columns) + len(own)))
        plans.append({"predictors": places, "steps": steps})
        columns += own
    sampling = _core.Sampling(len(y), weights)
    return _core.Frame(_core.Design(len(y), columns, plans), np.array(y, float), sampling)


def solve(frame, tau, method="auto", **options):
    found = _core.solve_quantile(frame, tau, method, **options)
    route = [name for name, taken in found["route"].items() if taken]
    return SimpleNamespace(**{**found, "coef": field_of(found["coef"]), "route": route})


@dataclass
class Problem:
    terms: list
    matrix: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    tau: float
    penalty: np.ndarray
    signs: np.ndarray

    @property
    def shares(self):
        weights = np.ones(len(self.y)) if self.weights is None else self.weights
        return weights / weights.sum()

    def fit(self, method="auto", **options):
        return solve(
            frame_of(self.terms, self.y, self.weights),
            self.tau,
            method,
            penalty=self.penalty,
            signs=self.signs.tolist(),
            **options,
        )

    def objective(self, coef):
        residuals = self.y - self.matrix @ coef
        return self.shares @ (residuals * (self.tau - (residuals < 0))) + self.penalty @ abs(coef)

    def highs(self):
        """The least objective, from the textbook linear program."""
        rows, columns = self.matrix.shape
        x, identity = sparse.csr_array(self.matrix), sparse.eye_array(rows)
        losses = [self.tau * self.shares, (1 - self.tau) * self.shares]
        tops = np.where(np.r_[self.signs < 0, self.signs > 0], 0, np.inf)
        result = optimize.linprog(
            rows * np.concatenate([self.penalty, self.penalty, *losses]),
            A_eq=sparse.hstack([x, -x, identity, -identity]),
            b_eq=self.y,
            bounds=[(0, top) for top in tops] + [(0, None)] * (2 * rows),
            options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
        )
        assert result.success, result.message
        return self.objective(result.x[:columns] - result.x[columns : 2 * columns])


def _term(rng, rows):
    numbers = rng.integers(-2, 3, rows) * 1.0 if rng.random() < 0.5 else rng.normal(size=rows)
    if rng.random() < 0.3:
        return numeric(numbers), numbers[:, None]
    levels, steps = int(rng.integers(2, 8)), bool(rng.random() < 0.7)
    chances = rng.dirichlet(np.full(levels, rng.choice([0.3, 5.0])))
    codes = rng.choice(levels, rows, p=chances).astype(np.uint16)
    block = (np.greater_equal if steps else np.equal)(codes[:, None], np.arange(1, levels)) * 1.0
    by = numbers if rng.random() < 0.1 else None
    block = block if by is None else block * by[:, None]
    return factor(codes, levels, steps, by), block


def random_problem(seed, rows=None):
    """Ties, empty levels, repeated terms, weights, penalties, signs and extreme quantiles."""
    rng = np.random.default_rng(seed)
    rows = rows or int(rng.choice([1, 2, 5, 12, 30, 80, 300]))
    parts = [(INTERCEPT, np.ones((rows, 1)))] if rng.random() < 0.9 else []
    first_penalized = len(parts)
    parts += [_term(rng, rows) for _ in range(rng.integers(0 if parts else 1, 7))]
    if len(parts) > 1 and rng.random() < 0.1:
        parts.append(parts[-1])
    matrix = np.hstack([block for _, block in parts])
    columns = matrix.shape[1]
    signal = matrix @ rng.choice([0.0, 0.0, 1.0, -1.0], columns)
    noise = rng.standard_t(2, rows)
    y = [
        signal + noise,
        np.round(signal + noise),
        np.round(signal + noise, 1),
        np.maximum(signal + noise - 1, 0),
        rng.integers(0, 2, rows) * 1.0,
        signal + noise * (rng.random(rows) < 0.1),
    ][rng.integers(6)]
    weights = [None, rng.integers(0, 4, rows) * 1.0, rng.lognormal(0, 2, rows)][rng.integers(3)]
    if weights is not None:
        weights[0] += 1
    penalty, signs = np.zeros(columns), np.zeros(columns, int)
    if rng.random() < 0.5:
        penalty = rng.choice([0.0, 0.5, 1.0, 2.0], columns) * rng.choice([1e-3, 1 / rows, 0.1])
    if rng.random() < 0.2:
        signs = rng.integers(-1, 2, columns)
    penalty[:first_penalized] = signs[:first_penalized] = 0
    tau = float(rng.choice([0.5, 0.5, 0.25, 0.1, 0.9, 0.02, 0.98, 0.001, rng.uniform(0.01, 0.99)]))
    return Problem([term for term, _ in parts], matrix, y, weights, tau, penalty, signs)
