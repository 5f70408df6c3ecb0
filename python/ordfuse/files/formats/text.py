"""From a file's bytes to its text, as UTF-8.

Beyond UTF-8 and marked UTF-16, chardet chooses among Windows-1252, GBK, Big5, Shift JIS and CP949.
It can be wrong on two or three East Asian words, so a note names its choice.
"""

from __future__ import annotations

import codecs
import gzip
import mmap
import re
import zlib
from pathlib import Path
from typing import TypeAlias

import numpy as np

from ordfuse.errors import Mention, OrdfuseError
from ordfuse.model.data.provenance import Remark
from ordfuse.model.limits import MAX_FILE_BYTES

Text: TypeAlias = bytes | mmap.mmap  # a large file is mapped, which spares a copy

_UNICODE = ["utf-8", "utf-16"]
_EAST_ASIAN = ["gb18030", "big5", "cp932", "cp949"]
# A word that could be double-byte characters, which "Größe", "süß" and "°C" could not.
_DOUBLE_BYTE = re.compile(rb"^[A-Z]?(?=[\x81-\xfe].?[\x80-\xff])(?:[\x81-\xfe].)+$|[\x80-\xff]{4}")
_BLOCK, _MOST_BLOCKS = 1 << 16, 4  # chardet sees the words of so many blocks of so many bytes
_MAPPED_FROM = 1 << 22  # bytes
_ADVICE = ("Save it as UTF-8 CSV, or name its encoding with the option ", Mention("encoding"), ".")


def utf8_text(path: Path, encoding: str | None, fitted: str | None) -> tuple[Text, list[Remark]]:
    """The text, and a remark if an encoding other than Unicode's was assumed.

    `fitted` is the encoding that was named for a model's own file.
    """
    content = _unpacked(path)
    if not encoding and np.frombuffer(content, np.int8).min(initial=1) > 0:  # ASCII, with no NUL
        return content, []
    name = encoding or _detect(content, fitted)
    if name is None:
        raise OrdfuseError(f"{path} is not text in a known encoding. ", *_ADVICE)
    try:
        name = codecs.lookup(name).name
        text = str(content, name)
        if name != "utf-8" or text.startswith("\ufeff"):
            content = text.removeprefix("\ufeff").encode()
    except (UnicodeError, LookupError) as error:
        raise OrdfuseError(f"{path} cannot be read as {name!r}. ", *_ADVICE) from error
    if (nul := content.find(b"\0")) >= 0:
        line = content[:nul].count(b"\n") + 1
        raise OrdfuseError(f"{path} is not plain text: line {line} has a NUL character. ", *_ADVICE)
    return content, [] if encoding or name.startswith("utf") else [Remark("encoding", "", (name,))]


def _unpacked(path: Path) -> Text:
    content: Text
    try:
        if path.suffix.lower() == ".gz":
            with gzip.open(path) as file:
                content = file.read(MAX_FILE_BYTES + 1)
        elif path.stat().st_size > _MAPPED_FROM:
            with path.open("rb") as plain:
                content = mmap.mmap(plain.fileno(), 0, access=mmap.ACCESS_READ)
        else:
            content = path.read_bytes()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise OrdfuseError(f"{path} cannot be read as gzip: {error}.") from error
    if len(content) > MAX_FILE_BYTES:
        raise OrdfuseError(f"{path} is past the limit of {MAX_FILE_BYTES:,} bytes. Use Parquet.")
    return content


def _detect(content: Text, fitted: str | None) -> str | None:
    import chardet

    words = _vocabulary(content)
    # An accent and the next letter pass for an East Asian character, so those must be plausible.
    legacy = ["cp1252", *(_EAST_ASIAN if any(map(_DOUBLE_BYTE.search, words)) else ())]
    guess = chardet.detect(
        b"".join(word + b" " for word in words),
        include_encodings=_UNICODE if fitted else _UNICODE + legacy,
        max_bytes=8 * _BLOCK,
        no_match_encoding=None,
        compat_names=False,
    )
    return guess["encoding"] or fitted


def _vocabulary(content: Text) -> list[bytes]:
    """The distinct words from the parts of the file that are not ASCII.

    chardet's models are of prose. Numbers and endless repeats of a label only mislead them.
    """
    # An empty first word keeps chardet from taking "BZh" or the like for a file's signature.
    words: dict[bytes, None] = {b"": None} if content[:1].isascii() else {}
    start = blocks = 0
    while start < len(content) and blocks < _MOST_BLOCKS:
        end = content.find(b"\n", start + _BLOCK) + 1 or len(content)
        if not (block := content[start:end]).isascii():
            # From @ on, a byte may be the second half of a character.
            words |= dict.fromkeys(re.split(rb"[\x00-\x3f\x7f]+", block))
            blocks += 1
        start = end
    return list(words)
