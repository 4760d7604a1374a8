"""Shots reach their own model and its successors, and no other."""

import json
import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from edge.core.errors import UserError
from edge.core.metadata import InputSpec, ModelMetadata
from edge.core.pretrained import PRETRAINED_FOLDER
from edge.data.provenance import with_taught_photos, with_training_photos
from edge.live.model_manager import ModelManager
from edge.runtime.backends import RuntimeSettings
from edge.runtime.backends.cpu import open_file
from edge.runtime.model_file import read_metadata
from edge.tasks.classify.few_shot.store import FewShotStore
from tests.helpers import BLUE, RED, eventually, stripes, write_classes


@pytest.fixture
def photos(tmp_path):
    return sorted(write_classes(tmp_path / "all", {"a": RED, "b": BLUE}, 20).rglob("*.png"))


def model(photos):
    return with_training_photos(
        ModelMetadata(["a", "b"], InputSpec.square(64), "smobilenet", "", "photos", False), photos
    )


def teach(metadata, label, given=None):
    FewShotStore(metadata, given).shots.add(label, stripes(), "step")


def shots(metadata, given=None):
    return sorted(FewShotStore(metadata, given).shots.labels().values())


def test_namesakes_keep_their_own_even_when_they_run_at_once(photos):
    one, other = FewShotStore(model(photos[:20])), FewShotStore(model(photos[20:]))
    one.shots.add("roses", stripes(), "step")
    other.shots.add("rust", stripes(), "step")
    assert shots(model(photos[:20])) == ["roses"] and shots(model(photos[20:])) == ["rust"]
    assert sorted(path.name for path in Path("taught").iterdir()) == ["photos", "photos-2"]


def test_successors_share_a_folder_whatever_their_names(photos):
    teach(model(photos[:20]), "x")
    teach(replace(model(photos[8:28]), trained_on="moved"), "y")
    assert shots(model(photos[16:36])) == ["x", "y"] and len(list(Path("taught").iterdir())) == 1


def test_shots_for_a_taught_file_reach_neither_its_base_nor_its_sibling(photos):
    base = model(photos[:20])
    one, other = (with_taught_photos(base, base, some, "c") for some in (photos[20:30], photos[30:]))
    teach(base, "x")
    teach(one, "y")
    assert shots(one) == ["x", "y"] and shots(base) == shots(other) == ["x"]


def test_a_named_folder_is_lent_and_not_given_away(photos):
    owner, other = model(photos[:20]), model(photos[20:])
    teach(owner, "x")
    teach(other, "y", Path("taught/photos"))
    assert shots(other, Path("taught/photos")) == shots(owner) == ["x", "y"] and shots(other) == []


def test_a_folder_made_by_hand_goes_to_the_first_model_of_its_name(models, photos):
    shutil.copytree("all/a", "taught/colours/pink")
    for name in ("smobilenet.tflite", "smobilenet.onnx"):
        with closing(ModelManager(open_file(Path(name), RuntimeSettings()), None)) as manager:
            assert "pink" in manager.model.metadata.labels
    unrelated = replace(open_file(Path("smobilenet.tflite"), RuntimeSettings()), metadata=model(photos))
    unrelated = replace(unrelated, metadata=replace(unrelated.metadata, trained_on="colours"))
    for _ in ("whole", "with its list of models damaged"):
        manager = ModelManager(unrelated, None)
        assert manager.model is unrelated and "for another model" in manager.notes()[0]
        assert shots(open_file(Path("smobilenet.onnx"), RuntimeSettings()).metadata)
        Path("taught/colours/.models.json").write_text("{")


def test_the_camera_says_what_the_shots_made_of_the_model(cli, photos):
    shutil.copytree("all", "elsewhere/ImageNet")
    words = "camera", "--engine", "pretrained", "--source", photos[0], "--no-log"
    assert "Trained on ImageNet. 1000 classes" in cli(*words).err
    said = cli(*words, "--taught-root", "elsewhere").err
    assert "Trained on your shots. 2 classes: a, b" in said and "replace ImageNet's" in said


def test_a_later_format_asks_for_an_update(photos):
    teach(model(photos), "x")
    Path("taught/photos/.models.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(UserError, match="Update smobilenet"):
        shots(model(photos))


def test_a_correction_of_imagenet_adds_no_class_to_a_model_taught_from_it(photos):
    imagenet = read_metadata(PRETRAINED_FOLDER / "smobilenet.tflite")
    for label in ("goldfish", "my mug"):
        FewShotStore(imagenet).edit("teach", {"label": label}, stripes())
    taught = with_taught_photos(replace(imagenet, labels=["a", "b"]), imagenet, photos, "ab")
    assert shots(imagenet) == ["goldfish", "my mug"] and shots(taught) == ["my mug"]


def test_a_shot_that_the_model_was_trained_on_does_not_count_twice(models, colours):
    shutil.copytree(colours / "red", "taught/colours/Red")
    with closing(ModelManager(open_file(Path("smobilenet.tflite"), RuntimeSettings()), None)) as manager:
        assert manager.model is manager.base and "trained on 20 of the shots" in manager.notes()[0]
    # The class was renamed on the PC, after a fetch.
    Path("taught/colours/Red").rename("taught/colours/scarlet")
    Path("taught/colours/.origin").touch()
    with closing(ModelManager(open_file(Path("smobilenet.tflite"), RuntimeSettings()), None)) as manager:
        assert manager.model is manager.base


def test_the_first_shot_is_used_though_it_comes_while_the_threads_are_chosen(models):
    first, second = (open_file(Path("smobilenet.tflite"), RuntimeSettings()) for _ in range(2))
    with closing(first), closing(ModelManager(first, None)) as manager:
        in_use, adapt = manager._learner, FewShotStore.adapt

        def taught_meanwhile(learner, run):
            patch.undo()
            in_use.edit("teach", {"label": "zebra"}, stripes())
            return adapt(learner, run)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(FewShotStore, "adapt", taught_meanwhile)
            manager.start(second, lambda: second)
        assert eventually(lambda: "zebra" in manager.model.values, 2)


def test_the_first_shot_is_used_though_it_comes_while_a_new_file_is_loaded(models):
    def reopen():
        return open_file(Path("smobilenet.tflite"), RuntimeSettings())

    with closing(ModelManager(reopen(), None)) as manager, pytest.MonkeyPatch.context() as patch:
        manager.start(manager.base, reopen)
        adapt = FewShotStore.adapt

        def taught_meanwhile(learner, run):
            patch.undo()
            adapted = adapt(learner, run)
            manager.edit("teach", {"label": "zebra"}, stripes())
            return adapted

        patch.setattr(FewShotStore, "adapt", taught_meanwhile)
        Path("smobilenet.tflite").touch()
        assert eventually(lambda: "zebra" in manager.model.values, 10)
