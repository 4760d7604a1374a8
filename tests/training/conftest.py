import pytest
from huggingface_hub import hf_hub_download

from edge.core.errors import UserError
from training.engine import loop
from training.engine.optimise import ScheduledOptimiser
from training.models.baseline import pretrained_mobilenetv2
from training.models.hub import hub_model, timm_name
from training.models.pretrained import pretrained_network
from training.tasks.classify.dataset import read_dataset
from training.tasks.classify.trainer import Recipe, Trainer
from training.tasks.classify.tunable import tunable


@pytest.fixture(scope="session")
def teacher():
    try:
        return pretrained_mobilenetv2()
    except UserError:
        pytest.skip("needs MobileNetV2's weights from huggingface.co")


@pytest.fixture(scope="session")
def small_set(colours):
    return read_dataset(colours, 32, seed=0)


@pytest.fixture
def fine_tune(small_set):
    """The first stage alone, with all of its change kept. Gives the model."""

    def fit(epochs):
        model = tunable(pretrained_network("smobilenet", 2))
        Trainer(model, small_set, Recipe(epochs), seed=0, wise_ft=False).fit()
        return model

    return fit


@pytest.fixture
def interrupt(monkeypatch):
    """Saves after every step, and presses Ctrl-C once at `at_step`. Gives the steps taken from then on."""
    step = ScheduledOptimiser.step
    monkeypatch.setattr(loop, "SAVE_EVERY_S", -1)

    def arm(at_step):
        steps = []

        def watched(optimiser):
            steps.append(optimiser.done)
            if optimiser.done == at_step and steps.count(at_step) == 1:
                raise KeyboardInterrupt
            step(optimiser)

        monkeypatch.setattr(ScheduledOptimiser, "step", watched)
        return steps

    return arm


@pytest.fixture(scope="session")
def hub():
    """Loads a timm model, or skips."""
    pytest.importorskip("timm")

    def load(name, classes=0):
        try:
            hf_hub_download(f"timm/{timm_name(name)}", "model.safetensors")
        except OSError:
            pytest.skip(f"needs {name} from huggingface.co")
        return hub_model(name, classes)

    return load
