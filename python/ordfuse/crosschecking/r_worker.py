"""The process in which rpy2 runs R. It answers each pickled problem on stdin with one on stdout.

It is started as a script, and imports neither ordfuse nor pandas: once those have loaded the
system's C++ library, an R from conda can no longer be loaded.
"""

import os
import pickle
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, SupportsFloat


def to_r(r: ModuleType, value: object) -> object:
    """The value in R, where `r` is rpy2's interface. Bytes are doubles, and a dict is a list."""
    match value:
        case None:
            return r.NULL
        case bytes():
            return r.FloatSexpVector.from_memoryview(memoryview(value).cast("d"))
        case bool():
            return r.BoolSexpVector([value])
        case str():
            return r.StrSexpVector([value])
        case dict():
            items = r.ListSexpVector([to_r(r, item) for item in value.values()])
            items.names = r.StrSexpVector(list(value))
            return items
        case list():
            return r.ListSexpVector([to_r(r, item) for item in value])
        case SupportsFloat():
            return r.FloatSexpVector([float(value)])
    raise TypeError(f"R cannot be given {type(value).__name__}")


def from_r(r: ModuleType, value: Any) -> object:
    """R's lists of single numbers and texts, as lists or, if they have names, as dicts."""
    if not isinstance(value, r.ListSexpVector):
        return value[0] if isinstance(value, r.StrSexpVector) else float(value[0])
    items = [from_r(r, item) for item in value]
    return items if value.names is r.NULL else dict(zip(value.names, items, strict=True))


def start_r() -> ModuleType:
    r = import_module("rpy2.rinterface")
    r.initr()
    for script in ("design.R", "survey.R", "peers.R"):
        r.baseenv["source"](str(Path(__file__).with_name(script)))
    return r


def serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what R prints must not mix with the replies

    def reply(**message: object) -> None:
        pickle.dump(message, replies)
        replies.flush()

    try:
        r = start_r()
    except Exception as error:  # rpy2 has no one type for an R that is missing or too old
        reply(error=str(error))
        return
    reply(value=None)
    requests = os.fdopen(0, "rb")
    while requests.peek(1):
        problem = to_r(r, pickle.load(requests))
        try:
            reply(value=from_r(r, r.globalenv["solve_problem"](problem)))
        except r.embedded.RRuntimeError as error:
            reply(error=str(error).strip())


if __name__ == "__main__":
    serve()
