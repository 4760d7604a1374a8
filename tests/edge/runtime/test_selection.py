import os
import shutil
import sys

import pytest

from edge.core.errors import UserError
from edge.runtime.backends import RuntimeSettings
from edge.runtime.selection import open_model, stale_warning


def opened(name):
    return open_model(name, RuntimeSettings(), [])


@pytest.mark.parametrize("winner", ["smobilenet.tflite", "smobilenet.onnx"])
def test_folder_selects_its_quickest_variant(models, monkeypatch, winner):
    monkeypatch.setattr(
        "edge.runtime.variants.time_in_turn",
        lambda found, rounds: [1 + (m.path.name != winner) for m in found],
    )
    assert opened(".").path.name == winner


def test_a_runtime_can_be_chosen(models):
    def chosen(name, runtime):
        return open_model(name, RuntimeSettings(name=runtime), []).path.suffix

    assert chosen(".", "onnxruntime") == chosen("smobilenet.tflite", "onnxruntime") == ".onnx"
    assert chosen(".", "litert") == ".tflite"


def test_the_choice_is_remembered_until_a_file_or_a_setting_changes(models, monkeypatch):
    def choice(quickest, threads=1):
        times = lambda found, rounds: [1 + (m.path.name != quickest) for m in found]  # noqa: E731
        monkeypatch.setattr("edge.runtime.variants.time_in_turn", times)
        return open_model(".", RuntimeSettings(threads), []).path.name

    assert choice("smobilenet.fp32.tflite") == choice("smobilenet.tflite") == "smobilenet.fp32.tflite"
    assert choice("smobilenet.onnx", threads=3) == "smobilenet.onnx"
    os.utime(models / "smobilenet.fp16.tflite", (0, 0))
    assert choice("smobilenet.tflite") == "smobilenet.tflite"


def test_a_file_that_lost_to_a_burst_of_other_work_gets_a_rematch(models, monkeypatch):
    upset = iter([{"smobilenet.tflite": 1.6, None: 1.5}])

    def times(found, rounds):
        names, usual = [m.path.name for m in found], {"smobilenet.tflite": 1, None: 2}
        its = next(upset, usual) if "smobilenet.tflite" in names else usual
        return [its.get(name, its[None]) for name in names]

    monkeypatch.setattr("edge.runtime.variants.time_in_turn", times)
    assert opened(".").path.name == "smobilenet.tflite"


def test_an_engine_that_failed_once_is_tried_again(models, jetson, monkeypatch):
    monkeypatch.setattr(
        "edge.runtime.variants.time_in_turn", lambda found, rounds: [not m.on_gpu for m in found]
    )
    jetson.behaviour.faults.add("context")
    assert not opened(".").on_gpu
    jetson.behaviour.faults.clear()
    assert opened(".").on_gpu


def test_several_models_are_listed_not_guessed_between(models, retrained):
    shutil.copy(retrained / "smobilenet.onnx", models / "other.onnx")
    with pytest.raises(UserError, match=r"(?s)several models.*other\.onnx.*smobilenet\.tflite"):
        opened(".")


def test_only_the_same_model_stands_in_for_an_engine(models, retrained, monkeypatch):
    shutil.copy(retrained / "smobilenet.tflite", models / "other.tflite")
    monkeypatch.setattr(
        "edge.runtime.variants.time_in_turn", lambda found, rounds: [m.path.stem != "other" for m in found]
    )
    assert opened("smobilenet.trt").path.name.startswith("smobilenet.")


def test_a_missing_runtime_leaves_the_other_files(models, monkeypatch):
    for package in ("ai_edge_litert", "tflite_runtime"):
        monkeypatch.setitem(sys.modules, f"{package}.interpreter", None)
    assert opened(".").path.suffix == ".onnx"
    with pytest.raises(UserError, match="pip install ai-edge-litert"):
        opened("smobilenet.tflite")


def test_a_damaged_file_in_a_folder_is_named(models):
    (models / "smobilenet.tflite").write_bytes(b"")
    notes = []
    open_model(".", RuntimeSettings(), notes)
    assert "smobilenet.tflite is damaged" in notes[0]


def test_warns_only_when_the_checkpoint_has_changed(models, retrained):
    model = opened("smobilenet.fp32.tflite")
    (models / "smobilenet.pt").touch()
    assert stale_warning(model.path, model.metadata) is None
    shutil.copy(retrained / "smobilenet.pt", models)
    assert "newer" in stale_warning(model.path, model.metadata)


@pytest.mark.parametrize("name", ["smobilenet.fp32.tflite", "smobilenet.tflite", "smobilenet.onnx"])
def test_damaged_files_are_refused(models, name):
    whole = (models / name).read_bytes()
    middle, span = len(whole) // 2, len(whole) // 8
    for damaged in (b"", whole[:middle], whole[:middle] + bytes(span) + whole[middle + span :]):
        (models / name).write_bytes(damaged)
        with pytest.raises(UserError, match="Copy it again"):
            opened(name)


def test_overwriting_a_file_does_not_disturb_the_running_model(models):
    model = opened("smobilenet.tflite")
    (models / "smobilenet.tflite").write_bytes(b"")
    assert model.verified() is model


@pytest.mark.parametrize("name", [".", "smobilenet.trt", "smobilenet.tflite"])
def test_no_model_says_how_to_get_one(name):
    with pytest.raises(UserError, match="make train convert"):
        opened(name)
