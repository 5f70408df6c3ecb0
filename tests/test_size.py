"""Large and oversized input, in a process whose memory is capped."""

import os
import subprocess
import sys

import pytest

import ordfuse

linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_DATA")

CAP = """
import resource
held = next(line for line in open("/proc/self/status") if line.startswith("VmData"))
cap = int(held.split()[1]) * 1024 + {megabytes} * 2**20
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
"""
# A first small fit loads the libraries and starts the threads, which the cap is not about.
SET_UP = """
import numpy as np, pandas as pd, pytest, ordfuse
rng = np.random.default_rng(0)
def table(rows, levels):
    codes = rng.integers(0, levels, (4, rows))
    data = pd.DataFrame({n: pd.Categorical(c, ordered=True) for n, c in zip("abcd", codes)})
    return data.assign(y=(codes[0] >= 10) + rng.normal(size=rows))
for call in (ordfuse.ols, ordfuse.fuse):
    str(call("y ~ a + b", table(5000, 5)))
"""


def run_capped(before, megabytes, code):
    script = SET_UP + before + CAP.format(megabytes=megabytes) + code
    environment = os.environ | {"RAYON_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr


@linux
def test_a_million_rows_need_less_than_half_of_their_dense_design():
    code = """
with pytest.raises(MemoryError):
    np.ones((1_000_000, 97))
formula = "y ~ a + b + c + d"
assert ordfuse.fuse(formula, data).groups["a"] == [list(range(10)), list(range(10, 25))]
assert abs(ordfuse.rq(formula, data).coef["a[10 vs 9]"] - 1) < 0.05
rows = ordfuse.ols(formula, data).diagnostics().rows
assert rows["leverage"].sum() == pytest.approx(97)
assert rows["cooks_distance"].mean() == pytest.approx(1e-6, rel=0.02)
"""
    run_capped("data = table(1_000_000, 25)", 350, code)


@linux
def test_input_past_a_limit_is_refused_before_any_large_allocation():
    before = """
data = table(200_000, 900).assign(id=[f"p{row}" for row in range(200_000)])
data = data.assign(e=data.a, f=data.b, **{f"x{j}": 1.0 * j for j in range(20)})
"""
    code = """
for formula, bins, limit in [
    ("y ~ a + id", None, "1,000"),
    ("y ~ a + C(y2)", None, "1,000"),
    ("y ~ a + y2", {"y2": "width:1e-9"}, "1,000"),
    ("y ~ a + b + c + d + e + f", None, "5,000"),
    ("y ~ a + b:c:d", None, "5,000"),
    ("y ~ a + " + "*".join(f"x{j}" for j in range(20)), None, "2,000"),
    ("y ~ " + "(" * 10_000 + "a" + ")" * 10_000, None, "32"),
]:
    for call in (ordfuse.fuse, ordfuse.rq, ordfuse.ols):
        with pytest.raises(ordfuse.OrdfuseError, match=limit):
            call(formula, data, bins=bins)
"""
    run_capped(before + "data['y2'] = data.y", 100, code)


def test_67_ordinals_on_420_rows_are_not_interpolated(workloads):
    data = workloads.real("icf_cwp")
    fit = ordfuse.fuse("phcs ~ .", data)
    assert len(fit.groups) == 67
    assert 1 < len(fit.coef) < 30
    assert (fit.residuals.abs() < 1e-8).mean() < 0.1
    assert fit.loss < ordfuse.rq("phcs ~ 1", data).loss
