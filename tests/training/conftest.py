import pytest

from edge.errors import UserError
from training.baseline import pretrained_mobilenetv2


@pytest.fixture(scope="session")
def teacher():
    try:
        return pretrained_mobilenetv2()
    except UserError:
        pytest.skip("needs MobileNetV2's weights from huggingface.co")
