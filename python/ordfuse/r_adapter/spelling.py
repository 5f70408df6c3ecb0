"""R's spelling of the options that an error names."""

import json
import math
import re
from collections.abc import Mapping

from ordfuse.errors import FUSE_MODEL, Mention


def spell(mention: Mention) -> str:
    """As it would be typed in a call."""
    if mention.option == "missing" and isinstance(mention.value, Mapping):  # R reads its own files
        columns = ((_name(name), _typed(codes)) for name, codes in mention.value.items())
        return "; ".join(f"{name}[{name} %in% {codes}] <- NA" for name, codes in columns)
    if mention.option == "subset" and isinstance(mention.value, str):  # code in R, and no text
        return "subset = " + re.sub(r"^_\w+", r"`\g<0>`", mention.value.strip("`"))
    if mention == FUSE_MODEL:
        return "ordfuse(model)"
    if mention.value is None:
        return f"`{mention.option}`"
    return f"{mention.option} = {_typed(mention.value)}"


def _typed(value: object) -> str:
    match value:
        case bool():
            return str(value).upper()
        case str():
            return json.dumps(value, ensure_ascii=False)  # JSON's escapes are R's too
        case Mapping():
            pairs = (f"{_name(str(key))} = {_typed(each)}" for key, each in value.items())
            return f"list({', '.join(pairs)})"
        case list() | tuple():
            return f"c({', '.join('NA' if each is None else _typed(each) for each in value)})"
        case float() if math.isinf(value):
            return str(value).title()
    return "NULL" if value is None else str(value)


def _name(name: str) -> str:
    reserved = r"if|else|in|for|while|repeat|next|break|function|TRUE|FALSE|NULL|Inf|NaN|NA(_.*)?"
    is_plain = re.fullmatch(r"[^\W\d_][\w.]*", name) and not re.fullmatch(reserved, name)
    return name if is_plain else "`" + _typed(name)[1:-1].replace("`", r"\`") + "`"
