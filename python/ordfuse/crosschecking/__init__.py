"""Solving a fit's problem again in R, through rpy2."""

from __future__ import annotations

import pandas as pd

from ordfuse.crosschecking.problems import problems_of
from ordfuse.crosschecking.r_process import solve_in_r
from ordfuse.crosschecking.result import Crosscheck, judge

__all__ = ["Crosscheck", "crosscheck"]


def crosscheck(fit: object) -> Crosscheck:
    """Solve the problem of a fit from `ols`, `rq` or `fuse` with R's own tools, and compare.

    R gets the raw columns and builds its own design. For `fuse` it solves the penalised problem
    at the fit's lambda and weights, and the refit on the fit's groups. Under a design,
    svyglm checks the standard errors of a mean or of log odds. This needs R and rpy2.

    The peers are quantreg, rqPen, `lm`, `glm` and `optim`, on up to 100 million cells. A peer
    agrees if the objectives are within 1e-8, and may do so at another vertex. It disagrees if it
    finds a lower objective, and has failed if it stops above ours. The choices of lambda, cuts and
    corners are not checked, nor a group lasso's penalised problem. A predictive fit is refused.
    """
    problems = problems_of(fit)
    rows = [row for problem in problems for row in judge(problem, solve_in_r(problem.for_r()))]
    return Crosscheck(problems[0].frame.spec.formula, pd.DataFrame(rows))
