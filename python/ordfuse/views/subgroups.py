"""Effects by subgroup, as the lines that the summary and the forest plot share."""

from collections.abc import Iterator, Mapping

import pandas as pd

from ordfuse.presentation import Document, formats
from ordfuse.results.scales import Scale
from ordfuse.results.subgroups import SubgroupsRecord
from ordfuse.views.fusion_text import notes_on_rows


def summary(result: SubgroupsRecord) -> Document:
    page = Document(result.title_as({}))
    if result.references:
        table = pd.concat(lines(result, name) for name in result.references)
        headings = {"label": "", "count": "n", "cell": result.heading, "test": "p for interaction"}
        shown = table[list(headings)].rename(columns=headings)
        page.table(shown, right=list(headings.values())[1:], missing="")
    return page.bullets(notes(result, {}))


def lines(result: SubgroupsRecord, name: str) -> pd.DataFrame:
    """The predictor with its test; then for each group a heading, the subgroups and the whole."""
    both = pd.concat([result.effects, result.overall.assign(subgroup="All", is_whole=True)])
    reference = result.references[name]
    both = both[(both["predictor"] == name) & (both["group"] != reference)]
    both = both.assign(
        label="    " + both["subgroup"],
        count=both["n"].map(formats.count),
        cell=cells(both, result.scale),
    )
    p_value = result.tests.set_index("predictor")["p_value"][name]
    parts = [pd.DataFrame({"label": [name], "test": formats.p_value(p_value)})]
    for group, own in both.groupby("group", sort=False):
        parts += [pd.DataFrame({"label": [f"  {group} vs {reference}"]}), own]
    return pd.concat(parts)


def cells(effects: pd.DataFrame, scale: Scale, digits: int | None = None) -> list[str]:
    """Each effect with its interval, all with the same decimals."""
    values = scale.shown(effects[["effect", "conf_low", "conf_high"]]).tolist()
    is_ratio, unit = scale.ratio_of is not None, "%" if scale.percent_of else ""
    digits = formats.paper_decimals(values, is_ratio) if digits is None else digits
    return [formats.with_interval(row, digits, is_ratio, unit) for row in values]


def notes(result: SubgroupsRecord, labels: Mapping[str, str]) -> Iterator[str]:
    spec, effects, by = result.spec, result.effects, labels.get(result.column, result.column)
    yield (
        f"{result.title}, {spec.formula.removesuffix('.')}. One model allows for {by}, and lets "
        "the effects shown differ by it. Any other term is the same in all subgroups. Each p for "
        "interaction is from Wald's test that a predictor's effects do not differ."
    )
    if result.is_split:
        yield "Half of the rows chose the groups, and the other half gives these effects."
    elif any(coding.groups for coding in spec.codings):
        yield "The groups were chosen on the whole sample, and the intervals allow for that."
    if gone := [x for x in dict.fromkeys(effects["predictor"]) if x not in result.references]:
        names = formats.some([labels.get(name, name) for name in gone])
        yield f"Dropped out on the whole sample, with no groups to compare: {names}."
    if effects["conf_low"].isna().any():
        yield (
            "Where an effect or its interval is absent, the group or its reference has too few "
            "rows in that subgroup, or no events, or only events. The test leaves such effects out."
        )
    yield " ".join([*result.notes, *spec.design_line(), *notes_on_rows(spec)])
