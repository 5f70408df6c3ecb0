import json
import warnings

import pytest

import ordfuse
from ordfuse.cli import main


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def read(tmp_path):
    """Reads this content as a CSV file. `read.said` is then the text of the warning."""

    def read(content, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            table = ordfuse.read(path, **options)
        read.said = " ".join(str(each.message) for each in caught)
        return table

    return read


@pytest.fixture
def command(capsys):
    """What a command prints, or its JSON. `command.err` is then its standard error."""

    def command(*words, status=0):
        found = main(words)
        printed = capsys.readouterr()
        command.err = printed.err
        assert found == status, printed.err
        return json.loads(printed.out) if "--json" in words else printed.out

    return command
