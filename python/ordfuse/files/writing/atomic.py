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
        refuse_read_only(given)
        if given.exists() and not given.is_file():
            given.write_bytes(data)  # a pipe or device must be written to, not replaced
        else:
            _replace(given.resolve(), data)
    except OSError as error:
        raise OrdfuseError(f"Cannot write {given}: {error.strerror}.") from error
    return given


def refuse_read_only(path: Path) -> None:
    """Replacing a file asks leave of its folder alone, and root may write to any file."""
    if path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
        raise OrdfuseError(f"Cannot write {path}: it is read-only. Choose another name.")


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
