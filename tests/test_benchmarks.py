from benchmarks.commands import ROWS, measure
from smobilenet.cli import COMMANDS


def test_every_command_that_needs_no_board_is_timed():
    timed = {row.line.split()[0] for row in ROWS.values()}
    assert {name for names in COMMANDS.values() for name in names} - timed == {"deploy", "rollback"}


def test_a_row_makes_its_input_and_runs_its_command(tmp_path):
    figures = measure("report", tmp_path)
    assert (figures["command"], figures["input"]) == ("report", "a log of 1 minute")
    assert "<svg" in (tmp_path / "report/report.html").read_text()
