"""What the benches share: their options, their clock, and their output as Markdown tables."""

import argparse
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

Row = Mapping[str, object]
Line = tuple[Row, bool]  # its cells by heading, and whether it meets its target
Part = Callable[[range, str], Iterator[Line]]


def markdown(rows: Iterable[Row]) -> str:
    """A float gets one decimal, so give any other as text. Numbers stand on the right."""
    rows = list(rows)
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    cells = [[_cell(row.get(heading, "")) for heading in headings] for row in rows]
    rules = ["--:" if _are_numbers(column) else "---" for column in zip(*cells, strict=True)]
    return "".join(f"| {' | '.join(line)} |\n" for line in [headings, rules, *cells])


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "" if value != value else f"{value:,.1f}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def _are_numbers(cells: Sequence[str]) -> bool:
    return all(cell[:1] in "0123456789+-" for cell in cells)


def figure(value: float) -> str:
    """Two significant digits, which is all that a timing has."""
    return f"{float(f'{value:.2g}'):,g}" if value >= 1e-4 else f"{value:.1e}"


def seconds(call: Callable[[], object], runs: int = 7) -> float:
    """The least of several, since other work only ever adds to a time."""
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return min(times)


def race(name: str, own: float, peer: float, target: float) -> Line:
    times = {"ordfuse, s": figure(own), "peer, s": figure(peer), "times faster": figure(peer / own)}
    return {"call": name} | times | {"aim": target}, peer >= target * own


def run(parts: Mapping[str, Part], description: str, draws: int = 1000) -> int:
    """Prints a table for each part that is asked for. The status is 1 if a target is missed."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--draws", type=int, default=draws)
    parser.add_argument("--seed", type=int, default=0, help="that of the first draw")
    parser.add_argument("--only", default="", help="the lines whose name contains this")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no part is called {', '.join(sorted(unknown))}")
    seeds, verdicts = range(options.seed, options.seed + options.draws), []
    for part in options.parts or parts:
        rows = []
        for row, is_met in parts[part](seeds, options.only):
            print(*map(_cell, row.values()), sep="; ", file=sys.stderr)
            rows.append({**row} if is_met else {**row, "target": "missed"})
            verdicts.append(is_met)
        print(markdown(rows) if rows else "", flush=True)
    return 0 if verdicts and all(verdicts) else 1


def by_name(*parts: Part) -> dict[str, Part]:
    return {part.__name__: part for part in parts}
