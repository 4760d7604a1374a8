import json

from smobilenet.deploy.ssh import Remote


def test_a_greeting_from_the_boards_shell_is_passed_over(cli, monkeypatch):
    result = {"release": "20260131-081502", "trained_on": "photos", "checkpoint_hash": "3fa9c1"}
    monkeypatch.setattr(Remote, "smobilenet", lambda *_: f"Welcome!\n{json.dumps(result)}\n".encode())
    assert cli("rollback", "pi@127.0.0.1", "--json").json == result


def test_a_copy_that_was_not_deployed_asks_for_the_board(cli):
    assert cli("rollback").refused("USER@HOST")
