"""The segmentation loss: cross-entropy, and a Dice loss in which every class of the batch counts the same."""

from __future__ import annotations

from torch import Tensor
from torch.nn import functional as F

from edge.data.masks import IGNORED


def segmentation_loss(logits: Tensor, truth: Tensor) -> Tensor:
    """The logits are interpolated to the masks' size, so that they learn where in a cell an edge lies."""
    classes, counted = logits.shape[1], truth != IGNORED
    # With the classes first, as the softmax is several times slower over a few values side by side.
    log_scores = F.interpolate(logits.float().contiguous(), truth.shape[1:], mode="bilinear").log_softmax(1)
    numbers = truth.long() * counted
    log_right = log_scores.gather(1, numbers[:, None])[:, 0]
    cross_entropy = -(log_right * counted).sum() / counted.sum().clamp(min=1)
    # Not bincount, which waits for a GPU.
    right, true = (
        log_scores.new_zeros(classes).index_add(0, numbers.flatten(), values.flatten())
        for values in (log_right.exp() * counted, counted.float())
    )
    predicted = (log_scores.exp() * counted[:, None]).sum((0, 2, 3))
    dice = (2 * right + 1) / (predicted + true + 1)
    return cross_entropy + ((1 - dice) * (true > 0)).sum() / (true > 0).sum().clamp(min=1)
