"""How results are shown: documents, numbers and progress."""

from ordfuse.presentation import formats
from ordfuse.presentation.document import Document, Summarized
from ordfuse.presentation.progress import progress
from ordfuse.presentation.terminal import printable

__all__ = ["Document", "Summarized", "formats", "printable", "progress"]
