"""Whatever release 0.1.0 saved, as JSON, as a pickle or in R, opens and answers as it did then."""

import json
from pathlib import Path

import pytest

from fixtures import opening
from fixtures.v1.catalogue import CATALOGUE
from fixtures.v1.changed import CHANGES
from golden.cases import Case
from golden.differences import differences

FILES = opening.unpack("v1")
RECORDED = json.loads(FILES[opening.RECORDED])
R_FILES = {name: Case("R", Path(name).stem) for name in RECORDED if name.endswith(".rds")}


def check(case, name, found):
    changed = [member for each in CHANGES if each.cases(case) for member in each.members]
    if lines := differences(RECORDED[name], found, changed):
        pytest.fail("\n".join([name, *lines]), pytrace=False)


@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator", "ignore:.*no levels to merge")
@pytest.mark.parametrize("name", [name for name in RECORDED if name not in R_FILES])
def test_python_opens(name, tmp_path):
    (tmp_path / name).write_bytes(FILES[name])
    found = opening.describe_python("v1", tmp_path / name)
    check(CATALOGUE[name.split(".")[0]].case, name, found)


@pytest.fixture(scope="module")
def described_by_r(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rds")
    opening.install_r_package(Path(__file__).parents[1] / "r-bridge", folder)
    for name in R_FILES:
        (folder / name).write_bytes(FILES[name])
    return opening.describe_r(folder)


@pytest.mark.r("generics", "haven", "jsonlite", "reticulate")
@pytest.mark.parametrize("name", list(R_FILES))
def test_r_opens(name, described_by_r):
    check(R_FILES[name], name, described_by_r[name])


def test_the_archive_holds_the_whole_catalogue():
    assert {name.split(".")[0] for name in RECORDED if name not in R_FILES} == set(CATALOGUE)


def test_every_listed_change_has_a_saved_result():
    cases = [*R_FILES.values(), *(saved.case for saved in CATALOGUE.values())]
    assert [each.reason for each in CHANGES if not any(map(each.cases, cases))] == []
