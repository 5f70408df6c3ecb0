"""The commands, their options and their help."""

import argparse
import re
import textwrap
from collections.abc import Sequence
from typing import Any, NoReturn

import ordfuse
from ordfuse.cli.options import Given, flag, of_command
from ordfuse.cli.values import FORMS
from ordfuse.declarations import Declaration

_ARGUMENTS = {
    "file": "a CSV, TSV, Excel, Parquet, SPSS, Stata or SAS file",
    "formula": 'such as "sbp ~ education + age". Here and in the options, a column may be named by '
    'a part that no other name has, or by its number in `ordfuse describe`, as in "9 ~ 2 + age". '
    "To the right of ~, 1 is the intercept",
    "model": "a model written by --save",
    "models": "one or more models written by --save",
}
# Each command's purpose, its arguments and its examples.
_COMMANDS = {
    "demo": (
        "merge education, income, age and BMI levels in a blood-pressure survey",
        "",
        "ordfuse demo",
        "ordfuse demo --report report.html --data survey.csv",
    ),
    "fuse": (
        "merge the neighbouring levels that have the same effect",
        "file formula",
        'ordfuse fuse survey.csv "sbp ~ education + income" --ordinal auto',
        'ordfuse fuse survey.csv "sbp ~ age + bmi + sex" --bins age=30,40,50,60 --bins bmi=who',
        'ordfuse fuse survey.csv "sbp ~ ." --bins auto --pairs auto --select predictive',
        'ordfuse fuse survey.csv "sbp ~ education + age" --report report.html --save model.json '
        '\\\n  --ordinal "education=8th grade or less,some high school,high school,some college,'
        'college or more"',
    ),
    "rq": (
        "fit an exact quantile regression",
        "file formula",
        'ordfuse rq survey.csv "sbp ~ age + log(bmi) + sex" --tau 0.1,0.5,0.9',
    ),
    "ols": (
        "fit least squares and check its assumptions",
        "file formula",
        'ordfuse ols survey.csv "sbp ~ age * sex + bmi" --se HC3',
    ),
    "glm": (
        "fit a logistic, Poisson, gamma or Tweedie regression",
        "file formula",
        'ordfuse glm survey.csv "I(sbp >= 140) ~ age + sex" --subset "age >= 40"',
        'ordfuse glm survey.csv "sbp ~ ns(age, 3) + education" --family gamma --effects',
    ),
    "cox": (
        "fit Cox's model of the time to an event",
        "file formula",
        'ordfuse cox cohort.csv "Surv(days, died) ~ age + sex + strata(centre)"',
    ),
    "compare": (
        "cross-validate a model on all levels and on merged ones",
        "file formula",
        'ordfuse compare survey.csv "sbp ~ age + sex" --bins age=width:10 --contaminate 0.05',
    ),
    "describe": (
        "print table one: counts, means, medians and missing values",
        "file",
        "ordfuse describe survey.csv --by sex --bins bmi=who",
    ),
    "predict": (
        "score a file with a saved model",
        "model file",
        "ordfuse predict model.json survey.csv --interval observation --output scored.xlsx",
    ),
    "validate": (
        "measure how well a saved model predicts the responses in a file",
        "model file",
        "ordfuse validate model.json survey.csv --report validation.html",
    ),
    "scorecard": (
        "print a saved model as a table of groups and their effects",
        "model",
        "ordfuse scorecard model.json --output rating.xlsx",
    ),
    "table": (
        "set saved models side by side, as a table for a paper",
        "models",
        'ordfuse table model.json --labels "age=Age, years" --output table2.docx',
    ),
    "sql": (
        "print a saved model as one SQL expression",
        "model",
        "ordfuse sql model.json --dialect postgres",
    ),
    "crosscheck": (
        "solve the same problem again in R and compare",
        "file formula",
        'ordfuse crosscheck survey.csv "sbp ~ age + sex" --bins age=30,40,50,60 --tau 0.9',
    ),
}


class _Parser(argparse.ArgumentParser):
    """An option that is not given is absent, so that the Python call's default applies."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(
            argument_default=argparse.SUPPRESS,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
            **settings,
        )

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See `{self.prog} --help`.\n")


class _Version(argparse.Action):
    """Looks the version up only when it is asked for, which argparse's own action does not."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        print(f"ordfuse {ordfuse.__version__}")
        parser.exit()


def parse(words: Sequence[str]) -> Given:
    """The command and the options that were given."""
    joined: list[str] = []
    for word in words:
        # argparse would take a list such as -9,-8 for an option.
        if joined[-1:] == ["--missing"] and re.match(r"-\d", word):
            word = f"{joined.pop()}={word}"
        joined.append(word)
    return vars(_build_parser().parse_args(joined or ["--help"]))


def _build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="ordfuse",
        description="Find the levels of ordered predictors that have the same effect.",
        epilog=_examples(
            "ordfuse demo --data survey.csv",
            "ordfuse describe survey.csv",
            'ordfuse fuse survey.csv "sbp ~ education + income" --ordinal auto',
            'ordfuse fuse survey.csv "sbp ~ age + sex" --bins age=30,40,50,60 --report report.html',
        ),
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    for name, (purpose, arguments, *examples) in _COMMANDS.items():
        command = commands.add_parser(
            name,
            help=purpose,
            description=f"{purpose[0].upper()}{purpose[1:]}.",
            usage=f"ordfuse {' '.join([name, *arguments.upper().split()])} [options]",
            prog=f"ordfuse {name}",
            epilog=_examples(*examples),
        )
        for argument in arguments.split():
            count = "+" if argument == "models" else None
            command.add_argument(
                argument, nargs=count, metavar=argument.upper(), help=_ARGUMENTS[argument]
            )
        for title, members in of_command(name).items():
            group = command.add_argument_group(title)
            for keyword, declaration in members.items():
                _add_option(group, flag(keyword), declaration)
    return parser


def _add_option(group: argparse._ArgumentGroup, name: str, declaration: Declaration) -> None:
    help = declaration.help.replace("%", "%%")
    if declaration.default is False:
        group.add_argument(name, action="store_true", help=help)
        return
    if declaration.default not in (None, ()):
        help += f" Default: {declaration.default}."
    if declaration.form is None:
        group.add_argument(name, choices=declaration.choices, help=help)
    else:
        read, action = FORMS.get(declaration.form, (str, "store"))
        group.add_argument(name, type=read, action=action, metavar=declaration.form, help=help)


def _examples(*commands: str) -> str:
    return "examples:\n" + textwrap.indent("\n".join(commands), "  ")
