"""Times one contender in a process of its own, which may hang or crash without harm.

The worker loads its input and prints "@ready VERSION", or "@absent". For each "run" on its stdin
it fits once, writes its fitted values (for a bootstrap, its standard errors) to the file "answer",
and prints "@seconds TIME". Other output is ignored.
"""

import os
import queue
import re
import statistics
import subprocess
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

PYTHON_PACKAGES = ("ordfuse", "statsmodels", "sklearn", "pyqreg")
SECONDS_TO_LOAD = 300
SECONDS_TO_ANSWER = 0.5  # allowed on top of a limit, for writing the answer


@dataclass
class Timing:
    name: str
    version: str = ""
    runs: list[float] = field(default_factory=list)
    cut_off_at: float | None = None
    failure: str = ""
    megabytes: float = float("nan")  # the peak beyond the loaded input
    answer: np.ndarray | None = None

    @property
    def seconds(self) -> float | None:
        """The median, or for a contender that was cut off the time that it exceeded."""
        return statistics.median(self.runs) if self.runs else self.cut_off_at


def measure(
    name: str, folder: Path, tau: float, limit: float, again: Callable[[Timing], bool]
) -> Timing:
    """Runs `name` on the input in `folder`, at most `limit` seconds a run, while `again` holds."""
    timing = Timing(name)
    in_python = name.split()[0] in PYTHON_PACKAGES
    program, script = (sys.executable, ".py") if in_python else ("Rscript", ".R")
    worker = Path(__file__).with_name("speed_worker" + script)
    # A pinned BLAS kernel would hold the peers below what this processor can do.
    pinned = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
    try:
        process = subprocess.Popen(
            [program, worker, folder, name, repr(tau)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            env={key: value for key, value in os.environ.items() if key not in pinned},
        )
    except FileNotFoundError:
        timing.failure = "R is not installed"
        return timing
    try:
        _converse(process, timing, folder, limit, again)
    finally:
        process.kill()
        process.wait()
    return timing


def _converse(process, timing, folder, limit, again) -> None:
    replies = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(process, replies), daemon=True).start()
    word, rest = replies.get(timeout=SECONDS_TO_LOAD)
    if word != "@ready":
        timing.failure = "not installed" if word == "@absent" else rest
        return
    timing.version = rest
    loaded = _reset_peak(process.pid)
    while not timing.runs or again(timing):
        print("run", file=process.stdin, flush=True)
        try:
            word, rest = replies.get(timeout=limit + SECONDS_TO_ANSWER)
        except queue.Empty:
            timing.cut_off_at = limit
            return
        if word != "@seconds":
            timing.failure = rest
            return
        timing.runs.append(float(rest))
        timing.answer = np.fromfile(folder / "answer")
        timing.megabytes = _peak(process.pid) - loaded


def _listen(process, replies) -> None:
    errors = []
    for line in process.stdout:
        if line.startswith("@"):
            word, _, rest = line.strip().partition(" ")
            replies.put((word, rest))
        elif re.search("Error|caught", line):
            errors.append(line.strip())
    replies.put(("@ended", "failed: " + (errors[-1][:100] if errors else "the process died")))


def _reset_peak(pid: int) -> float:
    if sys.platform == "linux":
        Path(f"/proc/{pid}/clear_refs").write_text("5")
    return _peak(pid)


def _peak(pid: int) -> float:
    """Peak resident megabytes, where the system tells."""
    if sys.platform != "linux":
        return float("nan")
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6
