"""Few sets of options that between them hold every valid pair of values."""

import itertools
import random


def covering(choices, valid=lambda options: True, seed=0):
    """`choices` has each option's values, of which the first, None, leaves the option out.

    A pair is valid if `valid` accepts it alone or with one more option, as ridge needs a loss.
    """
    names, draw = list(choices), random.Random(seed).random

    def options(picks):
        values = {name: choices[name][picks[name]] for name in names if name in picks}
        return {name: value for name, value in values.items() if value is not None}

    def completed(pair):
        others = ({name: at} for name, at in singles if name not in dict(pair))
        candidates = (dict(pair) | other for other in itertools.chain([{}], others))
        return next((picks for picks in candidates if valid(options(picks))), None)

    singles = [(name, at) for name in names for at in range(len(choices[name]))]
    pairs = [pair for pair in itertools.combinations(singles, 2) if pair[0][0] != pair[1][0]]
    starts = {frozenset(pair): start for pair in pairs if (start := completed(pair))}
    rows = []
    while starts:
        picks = dict(next(reversed(starts.values())))
        for name in sorted((x for x in names if x not in picks), key=lambda _: draw()):
            gains = {
                at: sum(frozenset([(name, at), pick]) in starts for pick in picks.items()) + draw()
                for at in range(len(choices[name]))
                if valid(options(picks | {name: at}))
            }
            picks[name] = max(gains, key=gains.get)
        for pair in itertools.combinations(picks.items(), 2):
            starts.pop(frozenset(pair), None)
        rows.append(options(picks))
    return rows
