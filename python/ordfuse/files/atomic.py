"""Writing a file all at once or not at all."""

import os
import shutil
import uuid
from pathlib import Path

from ordfuse.errors import OrdfuseError


def write_atomically(path: str | os.PathLike[str], content: str | bytes) -> Path:
    """Write `content`, text as UTF-8. If that fails, whatever was at `path` is left as it was."""
    given = Path(path).expanduser()
    data = content.encode() if isinstance(content, str) else content
    try:
        if given.exists() and not given.is_file():
            given.write_bytes(data)  # a pipe or device must be written to, not replaced
        else:
            _replace(given.resolve(), data)
    except OSError as error:
        raise OrdfuseError(f"Cannot write {given}: {error.strerror}.") from error
    return given


def _replace(target: Path, data: bytes) -> None:
    draft = target.with_name(f".ordfuse-{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)  # a private file stays private
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
