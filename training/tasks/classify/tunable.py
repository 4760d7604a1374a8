"""A pretrained network as fine-tuning sees it."""

from __future__ import annotations

from torch import Tensor, nn

from training.engine.frozen import FIRST_TRAINED_STAGE, through_frozen
from training.models.network import Network


class Tunable(nn.Module):
    """Early layers that stay as they are, later ones that give an embedding, and a classifier."""

    def __init__(self, frozen: nn.Module, trained: nn.Module, classifier: nn.Linear) -> None:
        super().__init__()
        self.frozen, self.trained, self.classifier = frozen.requires_grad_(False), trained, classifier
        self.eval()  # A few hundred photos cannot improve on ImageNet's batch norm statistics.

    def embed(self, x: Tensor) -> Tensor:
        return self.trained(through_frozen(self.frozen, x))

    def forward(self, x: Tensor) -> Tensor:
        return self.classifier(self.embed(x))


def tunable(network: Network) -> Tunable:
    """Shares its layers with `network`."""
    late = network.stages[FIRST_TRAINED_STAGE:]
    trained = nn.Sequential(late, network.head, nn.AdaptiveAvgPool2d(1), nn.Flatten())
    return Tunable(network.before(FIRST_TRAINED_STAGE), trained, network.classifier)
