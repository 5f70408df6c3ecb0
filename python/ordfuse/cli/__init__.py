"""The `ordfuse` command."""

import io
import os
import sys
import warnings
from collections.abc import Sequence

from ordfuse.cli.options import spell
from ordfuse.cli.parser import parse
from ordfuse.errors import OrdfuseError, spelling_options


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            # A file or a pipe gets UTF-8. A terminal gets escapes for what its encoding lacks.
            encoding = None if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    given = parse(sys.argv[1:] if argv is None else argv)

    # Only now: --help should not wait for pandas.
    from ordfuse.cli.commands import COMMANDS
    from ordfuse.presentation import printable

    def tell(message: str) -> None:
        print(f"ordfuse: {printable(message)}", file=sys.stderr)

    try:
        with spelling_options(spell), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: tell(str(message))
            status = COMMANDS[given.pop("command")](given)
        sys.stdout.flush()
    except OrdfuseError as error:
        tell(error.spelled(spell))
        return 1
    except MemoryError:
        tell("There is not enough memory for this table and model.")
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain on flushing again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return status
