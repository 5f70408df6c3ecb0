"""Threads, forks and Ctrl-C."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import ordfuse

SET_UP = """
import numpy as np, ordfuse
diamonds = ordfuse.datasets.load("diamonds")
formula = "log(price) ~ log(carat) + cut + color + clarity"
"""
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX signals")


def run(code, **environment):
    command = [sys.executable, "-c", SET_UP + code]
    done = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_thread_count_changes_no_bit():
    code = """
fit = ordfuse.fuse(formula, diamonds)
print(fit.groups, fit.coef.tolist(), ordfuse.ols(formula, diamonds).se.tolist())
print(ordfuse.rq(formula, diamonds, se="bootstrap", draws=50).se.tolist())
"""
    outputs = {run(code, RAYON_NUM_THREADS=threads) for threads in "123"}
    assert len(outputs) == 1


def test_fits_from_several_python_threads_equal_fits_from_one():
    diamonds = ordfuse.datasets.load("diamonds")

    def fit(tau):
        return ordfuse.fuse(
            "log(price) ~ log(carat) + cut + color", diamonds, tau=tau
        ).coef.tolist()

    taus = [0.2, 0.4, 0.6, 0.8]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fit, taus)) == [fit(tau) for tau in taus]


def test_threads_may_race_for_the_first_imports():
    code = """
import sys
from concurrent.futures import ThreadPoolExecutor
sys.setswitchinterval(1e-5)
def summary(call): return str(getattr(ordfuse, call)(formula, diamonds.head(2000)))
with ThreadPoolExecutor(6) as pool:
    print(len(set(pool.map(summary, ["fuse", "rq", "ols"] * 2))))
"""
    assert run(code) == "3\n"


@posix
def test_a_forked_child_fits_after_its_parent_has():
    code = """
import multiprocessing
def loss(tau): return ordfuse.rq(formula, diamonds, tau=tau).loss
before = loss(0.5)
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.map(loss, [0.5]) == [before])
"""
    assert run(code) == "True\n"


@posix
def test_ctrl_c_ends_a_computation_that_would_take_many_minutes():
    code = """
fit = ordfuse.rq(formula, diamonds, se="bootstrap", draws=100_000)
print("started", flush=True)
try:
    fit.se
except KeyboardInterrupt:
    print("stopped")
"""
    # A shell starts background jobs with Ctrl-C ignored, and Python inherits that.
    listen = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    command = [sys.executable, "-c", listen + SET_UP + code]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "started\n"
            time.sleep(0.5)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=60)[0] == "stopped\n"
        finally:
            child.kill()
