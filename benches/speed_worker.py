"""One Python contender of speed.py: python speed_worker.py FOLDER NAME TAU.

See speed_timing.py for the exchange on stdin and stdout. A contender is a function that prepares
its input and returns two calls: the timed one, and one that reads the answer off its result.
"""

import gc
import pickle
import sys
import time
import warnings
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np


def ours(task, folder, tau):
    import ordfuse

    def with_table(call, formula, frame):
        fit = call(formula, frame)
        fit.tidy()
        return fit

    def bootstrap(formula, frame):
        return ordfuse.rq(formula, frame, tau=tau, se="bootstrap", draws=500).se

    run = {
        "rq": partial(ordfuse.rq, tau=tau),
        "fuse": partial(ordfuse.fuse, tau=tau),
        "errors": partial(with_table, partial(ordfuse.rq, tau=tau)),
        "ols": partial(with_table, ordfuse.ols),
        "bootstrap": bootstrap,
    }[task]
    # ordfuse loads its modules on first use; the peers' are loaded before the clock too.
    run("sbp ~ education", ordfuse.datasets.load("nhefs"))
    problem = pickle.loads((folder / "table").read_bytes())
    return partial(run, *problem), lambda result: result if task == "bootstrap" else result.fitted


def read_matrix(folder):
    y = np.fromfile(folder / "y")
    return np.fromfile(folder / "x").reshape((len(y), -1), order="F"), y


def statsmodels(folder, tau):
    from statsmodels.regression.quantile_regression import QuantReg

    x, y = read_matrix(folder)
    return lambda: QuantReg(y, x, hasconst=True).fit(tau), lambda fit: x @ fit.params


def sklearn(folder, tau):
    from scipy.sparse import csc_matrix
    from sklearn.linear_model import QuantileRegressor

    x, y = read_matrix(folder)
    sparse = csc_matrix(x)
    model = QuantileRegressor(quantile=tau, alpha=0, fit_intercept=False, solver="highs-ipm")
    return lambda: model.fit(sparse, y), lambda fit: x @ fit.coef_


def pyqreg(method, folder, tau):
    from pyqreg import QuantReg

    x, y = read_matrix(folder)
    # The solvers alone: `fit` would add a covariance that the others do not compute.
    model, rng = QuantReg(y, x), np.random.default_rng(1)
    solvers = {
        "ipm": lambda: model.fit_ipm(tau),
        "preproc": lambda: model.fit_preproc_ipm(tau, rng),
    }
    return solvers[method], lambda coef: x @ coef


def main():
    folder, name, tau = Path(sys.argv[1]), sys.argv[2], float(sys.argv[3])
    package, _, task = name.partition(" ")
    contenders = {
        "ordfuse": partial(ours, task),
        "statsmodels": statsmodels,
        "sklearn": sklearn,
        "pyqreg": partial(pyqreg, task),
    }
    if find_spec(package) is None:
        print("@absent")
        return
    version = "" if package == "ordfuse" else getattr(import_module(package), "__version__", "")
    run, answer = contenders[package](folder, tau)
    warnings.simplefilter("ignore")
    gc.collect()
    print("@ready", version, flush=True)
    while sys.stdin.readline().strip() == "run":
        start = time.perf_counter()
        result = run()
        seconds = time.perf_counter() - start
        np.asarray(answer(result), dtype=float).tofile(folder / "answer")
        del result
        gc.collect()
        print("@seconds", seconds, flush=True)


if __name__ == "__main__":
    main()
