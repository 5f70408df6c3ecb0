"""Runs the cases. As a program, writes what they give to golden.json.xz."""

import json
import lzma
from pathlib import Path

from golden import members, tables
from golden.cases import CASES
from ordfuse import OrdfuseError

FILE = Path(__file__).with_name("golden.json.xz")


def observe(case):
    try:
        result = case.run()
    except OrdfuseError:
        return {"call": members.REFUSED}
    tau = case.options.get("tau")
    taus = tau if isinstance(tau, list) else None
    getters = members.of_any(result, case.call, tables.new_rows(case.data), taus)
    return {"call": "answered", **members.flatten(getters)}


def recorded():
    return json.loads(lzma.decompress(FILE.read_bytes()))


if __name__ == "__main__":
    answers = {name: observe(case) for name, case in CASES.items()}
    FILE.write_bytes(lzma.compress(json.dumps(answers, separators=(",", ":")).encode(), preset=9))
    print(f"{len(answers)} cases, {FILE.stat().st_size:,} bytes")
