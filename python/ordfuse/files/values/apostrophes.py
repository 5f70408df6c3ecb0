"""The apostrophe that keeps a spreadsheet from taking a label for a formula."""

import re

from ordfuse.files.values.numbers import is_number

_FORMULA_START = re.compile(r"\s*[=+\-@\t\r\uff1d\uff0b\uff0d\uff20]")


def guarded(label: str) -> str:
    """The label as it is written to CSV, with an apostrophe in front if it needs one."""
    text = re.sub("\r\n?", "\n", label)  # older Pythons leave a lone CR unquoted, ending the row
    return "'" + text if _FORMULA_START.match(text) and not is_number(text) else text


def unguarded(text: str) -> str:
    """The label that `guarded` was given."""
    return text[1:] if text.startswith("'") and _FORMULA_START.match(text, 1) else text
