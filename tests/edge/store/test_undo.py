import errno
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.core.errors import UserError
from edge.store import pictures, undo
from edge.store.pictures import PictureStore
from edge.util.scratch import scratch_folder


def held(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@given(st.lists(st.lists(st.tuples(st.sampled_from(["a/1", "a/2", "b/1"]), st.booleans()), max_size=4)))
def test_undo_and_redo_go_through_every_earlier_state(steps):
    with scratch_folder(parent=Path()) as folder:
        store, states = PictureStore(), [{}]
        store.use(folder)
        for number, changes in enumerate(steps[:5]):
            with store.history.step() as step:
                for name, adds in changes:
                    store.add(folder / name, bytes([number])) if adds else store.delete(folder / name)
            states += [held(folder)] * bool(step.reversals)
        for move, wanted in ((store.history.undo, states[-2::-1]), (store.history.redo, states[1:])):
            for state in wanted:
                move()
                assert held(folder) == state
            with pytest.raises(UserError, match="nothing"):
                move()


def test_an_undo_that_fails_deletes_nothing_and_can_be_tried_again(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    store, frame, shot = PictureStore(), Path("all/frames/1"), Path("all/shots/1")
    store.add(frame, b"picture")
    with store.history.step():
        store.add(shot, b"picture")
        store.delete(frame)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(pictures, "write_whole", full)
        store.history.undo()
    assert held(Path("all")) == {shot: b"picture"}
    store.history.undo()
    assert held(Path("all")) == {frame: b"picture"}


def test_it_undoes_only_the_step_that_is_named_and_holds_a_limited_number_of_bytes(monkeypatch):
    monkeypatch.setattr(undo, "MOST_HELD_BYTES", 15)
    store = PictureStore()
    for name in "abc":
        store.add(Path("all", name), bytes(7))
        with store.history.step(name):
            store.delete(Path("all", name))
    with pytest.raises(UserError, match="Something else has changed"):
        store.history.undo("b")
    for name in "cb":
        store.history.undo(name)
    assert not store.history.state()["undo"] and len(held(Path("all"))) == 2


def test_only_a_deletion_that_can_be_undone_keeps_its_name():
    """A camera's cap deletes pictures for months on end."""
    store, final, undoable = PictureStore(), Path("frames/1"), Path("frames/2")
    store.add(final, b"1")
    store.add(undoable, b"2")
    store.delete(final)
    with store.history.step():
        store.delete(undoable)
    assert store.names(Path("frames")) == {"2"}
