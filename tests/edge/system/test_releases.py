import os

import pytest

from edge.core.errors import UserError

Releases = pytest.importorskip("edge.system.releases").Releases


@pytest.fixture
def releases(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sync", lambda: None)
    return Releases(tmp_path)


def add(releases, *models):
    for model in models:
        with releases.adding() as folder:
            folder.mkdir()
            (folder / "model").write_text(model)
        # The board's clock runs backwards.
        os.utime(folder, (0, 1000 - ord(model)))


def roll_back(releases):
    assert releases.roll_back() == releases.current.resolve()
    return (releases.current / "model").read_text()


def test_rolling_back_follows_the_order_of_the_installs_as_far_as_they_are_kept(releases):
    add(releases, *"abcde")
    assert [roll_back(releases), roll_back(releases)] == ["d", "c"]
    with pytest.raises(UserError, match="No earlier install"):
        releases.roll_back()
    assert (releases.current / "model").read_text() == "c"


def test_a_model_that_was_rolled_back_is_not_returned_to(releases):
    add(releases, *"ab")
    assert roll_back(releases) == "a"
    add(releases, "c")
    assert roll_back(releases) == "a"


def test_a_pc_is_told_to_name_the_board(cli):
    assert cli("rollback").refused("rollback USER@HOST")
