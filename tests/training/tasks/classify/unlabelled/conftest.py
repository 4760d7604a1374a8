import pytest
import torch

TINY = "test_vit.r160_in1k"


@pytest.fixture
def loads(monkeypatch):
    """Every teacher is a tiny untrained transformer, which tells colours apart. Gives the names loaded."""
    timm, names = pytest.importorskip("timm"), []

    def load(name, classes):
        names.append(name)
        with torch.random.fork_rng():
            torch.manual_seed(0)
            return timm.create_model(
                TINY, num_classes=classes, dynamic_img_size=True, dynamic_img_pad=True
            ).eval()

    monkeypatch.setattr("training.tasks.classify.unlabelled.teacher.hub_model", load)
    return names
