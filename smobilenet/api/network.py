"""The network as a torch module."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from edge.core.errors import UserError
from smobilenet.models import ARCHITECTURES, require_stem, require_training_packages

if TYPE_CHECKING:
    from torch.nn import Module


def create_model(
    arch: str = "smobilenet",
    pretrained: bool = False,
    num_classes: int = 1000,
    width: float = 1.0,
    features_only: bool = False,
    out_indices: Sequence[int] = (0, 1, 2, 3, 4),
    stem: str = "paper",
) -> Module:
    """A torch module that takes (N, 3, H, W) pictures, normalised by ImageNet's mean and deviation.

    It gives logits, or with `features_only` a list of maps: `out_indices` 0 to 4 are strides 2 to 32.
    With `stem="fused"`, it is the network that `train` starts from.
    """
    if arch not in ARCHITECTURES:
        raise UserError(f"There is no architecture {arch!r}. Choose {' or '.join(ARCHITECTURES)}.")
    require_stem(arch, stem)
    if stem == "fused" and width != 1:
        raise UserError("The fused stem exists only for width 1. Leave out the width or the stem.")
    if pretrained and width != 1:
        raise UserError("Pretrained weights exist only for width 1. Leave out `width` or `pretrained`.")
    require_training_packages()
    from training.models.backbone import FeatureMaps
    from training.models.network import Network, whole_layout
    from training.models.pretrained import pretrained_network

    if pretrained:
        network = pretrained_network(arch, num_classes, stem)
    else:
        network = Network(arch, num_classes, width, whole_layout(arch, width, stem))
    return FeatureMaps(network, out_indices) if features_only else network
