"""The detection loss: task-aligned assignment (Feng et al.), binary cross-entropy and generalised IoU."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from edge.tasks.detect.decode import STRIDES

# Each box is learned by this many of its cells: those with the highest score^0.5 * IoU^6.
CELLS_A_BOX, SCORE_POWER, IOU_POWER = 10, 0.5, 6
BOX_WEIGHT = 2.5
# Keeps the exponential finite.
MOST_LOG_REACH = 6.0


def detection_loss(class_maps: Sequence[Tensor], box_maps: Sequence[Tensor], truth: Tensor) -> Tensor:
    """`truth` has each picture's boxes as `augment_boxes` gives them, padded with rows of zeros."""
    logits, reach = (
        torch.cat([x.permute(0, 2, 3, 1).flatten(1, 2) for x in maps], 1).float()
        for maps in (class_maps, box_maps)
    )
    centres, strides = _cells(class_maps)
    reach = reach.clamp(max=MOST_LOG_REACH).exp() * strides
    boxes = torch.cat([centres - reach[..., :2], centres + reach[..., 2:]], -1)
    with torch.no_grad():
        each = [_assign(*picture, centres) for picture in zip(logits, boxes, truth)]
        targets, counted, wanted = (torch.stack(parts) for parts in zip(*each))
        weights = targets.sum(-1)
        chosen = weights > 0
    class_loss = F.binary_cross_entropy_with_logits(logits, targets, counted, reduction="sum")
    box_loss = (weights[chosen] * (1 - _iou(boxes[chosen], wanted[chosen], generalised=True))).sum()
    return (class_loss + BOX_WEIGHT * box_loss) / weights.sum().clamp(min=len(truth) / 4)


def _cells(maps: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """Each cell's centre, in pixels, and its stride."""
    cells = []
    for x, stride in zip(maps, STRIDES):
        places = torch.cartesian_prod(*(torch.arange(side, device=x.device) for side in x.shape[2:]))
        cells.append(F.pad(places.flip(1) + 0.5, (0, 1), value=1) * stride)
    return torch.cat(cells).split(2, dim=1)


def _iou(first: Tensor, second: Tensor, generalised: bool = False) -> Tensor:
    """Of boxes that broadcast. A board that trains has no torchvision."""
    (a_low, a_high), (b_low, b_high) = first.split(2, -1), second.split(2, -1)

    def area(sides: Tensor) -> Tensor:
        return sides[..., 0] * sides[..., 1]

    shared = area((a_high.minimum(b_high) - a_low.maximum(b_low)).clamp(min=0))
    union = area(a_high - a_low) + area(b_high - b_low) - shared + 1e-7
    if not generalised:
        return shared / union
    return shared / union + union / (area(a_high.maximum(b_high) - a_low.minimum(b_low)) + 1e-7) - 1


def _assign(logits: Tensor, boxes: Tensor, truth: Tensor, centres: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """For one picture's cells: the target scores, which of them count, and the box that each learns."""
    targets, counted = torch.zeros_like(logits), torch.ones_like(logits)
    truth = truth[truth[:, 2] > 0]
    x, y = centres.T
    left, top, right, bottom, classes, counts = truth.T[:, :, None]
    inside = (left < x) & (x < right) & (top < y) & (y < bottom)
    classes, counts = classes[:, 0].long(), counts[:, 0].bool()
    rows, cells = inside[~counts].nonzero().T
    counted[cells, classes[~counts][rows]] = 0
    if not counts.any():
        return targets, counted, torch.zeros_like(boxes)

    true_boxes, classes, inside = truth[counts, :4], classes[counts], inside[counts]
    # A box that is smaller than a cell may hold no centre.
    nearest = torch.cdist((true_boxes[:, :2] + true_boxes[:, 2:]) / 2, centres).argmin(1, keepdim=True)
    inside.scatter_(1, nearest, True)
    overlaps = _iou(true_boxes[:, None], boxes).clamp(min=0.01) * inside
    alignment = logits.T[classes].sigmoid().clamp(min=1e-4) ** SCORE_POWER * overlaps**IOU_POWER
    best = alignment.topk(min(CELLS_A_BOX, len(centres)), 1).indices
    claims = torch.zeros_like(overlaps).scatter_(1, best, overlaps.gather(1, best))
    overlap, owner = claims.max(0)
    owned = torch.zeros_like(claims).scatter_(0, owner[None], overlap[None])
    alignment = alignment * (owned > 0)
    # A box's best cell aims at the best IoU that it has reached, and the others at less.
    quality = (alignment / alignment.amax(1, True).clamp(min=1e-30) * owned.amax(1, True)).sum(0)
    targets.scatter_(1, classes[owner, None], quality[:, None])
    return targets, counted.maximum((targets > 0).float()), true_boxes[owner]
