"""Keeps one R running beside this process, so that a crash of a peer cannot take the session."""

from __future__ import annotations

import atexit
import os
import pickle
import shutil
import subprocess
import sys
import threading
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypedDict

from ordfuse.errors import OrdfuseError

_lock = threading.Lock()
_workers: dict[int, subprocess.Popen[bytes]] = {}  # by process, since a fork must not share one


class Answer(TypedDict, total=False):
    """One peer's answer. It has only `peer` if that is not installed."""

    peer: str
    version: str
    failure: str  # the peer's error, in place of the figures below
    objective: float
    difference: float  # the largest between two coefficients, or two standard errors
    shift: float  # the most that one coefficient's difference moves a fitted value


class Reply(TypedDict, total=False):
    ours: float  # the objective at the fit's coefficients, on R's design
    total: float  # of the weights
    answers: list[Answer]
    survey: Answer  # only under a design


def solve_in_r(problem: dict[str, object]) -> Reply:
    """The result of `solve_problem` in peers.R."""
    _require_r()
    with _lock:
        try:
            worker = _workers.get(os.getpid()) or _start()
            assert worker.stdin is not None
            pickle.dump(problem, worker.stdin)
            worker.stdin.flush()
            result: Reply = _reply(worker, "R could not set up the problem")
        except (EOFError, OSError) as error:
            _stop()
            raise OrdfuseError("R crashed during the cross-check.") from error
        except BaseException:  # after Ctrl-C its late reply would be taken for the next one
            _stop()
            raise
    return result


def _require_r() -> None:
    missing = []
    if not (os.environ.get("R_HOME") or shutil.which("R")):
        missing.append("R 4.5 or later, on PATH or named by R_HOME, with its package quantreg")
    if find_spec("rpy2") is None:
        missing.append("the Python package rpy2 (pip install rpy2, once R is installed)")
    if missing:
        raise OrdfuseError(f"The cross-check needs {', and '.join(missing)}.")


def _start() -> subprocess.Popen[bytes]:
    worker = _workers[os.getpid()] = subprocess.Popen(
        [sys.executable, Path(__file__).with_name("r_worker.py")],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # a Ctrl-C at the prompt is not meant for it
    )
    _reply(worker, "rpy2 could not start R, which must be 4.5 or later")
    return worker


def _reply(worker: subprocess.Popen[bytes], failure: str) -> Any:
    assert worker.stdout is not None
    reply = pickle.load(worker.stdout)
    if "error" in reply:
        raise OrdfuseError(f"{failure}: {reply['error']}")
    return reply["value"]


@atexit.register
def _stop() -> None:
    if (worker := _workers.pop(os.getpid(), None)) is not None:
        worker.kill()
        worker.communicate()
