"""The detection loss: task-aligned assignment (Feng et al.), binary cross-entropy and generalised IoU."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from edge.tasks.detect.decode import STRIDES

# Each box is learned by this many of its cells: those with the highest score^0.5 * IoU^6.
CELLS_A_BOX, SCORE_POWER, IOU_POWER = 10, 0.5, 6
BOX_WEIGHT = 7.5
# Keeps the exponential finite.
MOST_LOG_REACH = 6.0
NO_LOSS_LOGIT = -1e4


def detection_loss(class_maps: Sequence[Tensor], box_maps: Sequence[Tensor], truth: Tensor) -> Tensor:
    """`truth` has a row for each box of the batch: its picture's number, then as `augment_boxes` gives it.

    No shape depends on a value, so a GPU is never waited for.
    """
    logits, reach = (
        torch.cat([x.permute(0, 2, 3, 1).flatten(1, 2) for x in maps], 1).float()
        for maps in (class_maps, box_maps)
    )
    centres, strides = _cells(class_maps)
    reach = reach.clamp(max=MOST_LOG_REACH).exp() * strides
    boxes = torch.cat([centres - reach[..., :2], centres + reach[..., 2:]], -1)
    pictures, classes, true_boxes = truth[:, :1].long(), truth[:, 5:6].long(), truth[:, None, 1:5]
    with torch.no_grad():
        x, y = centres.T
        left, top, right, bottom = truth.T[1:5, :, None]
        inside, counts = (left < x) & (x < right) & (top < y) & (y < bottom), truth[:, 6:].bool()
        cells, owned, quality = _assign(logits, boxes, truth, centres, inside)
    class_loss = F.binary_cross_entropy_with_logits(
        logits[pictures, cells, classes], quality, owned.float(), reduction="sum"
    )
    # All other logits aim at 0, except an ignored box's class inside it. The rest are moved to where that
    # costs nothing, which is quicker than a mask.
    every = torch.arange(len(centres), device=x.device)
    logits.index_put_((pictures, every, classes), (inside & ~counts) * NO_LOSS_LOGIT, accumulate=True)
    logits.index_put_((pictures, cells, classes), owned * NO_LOSS_LOGIT, accumulate=True)
    class_loss = class_loss + F.softplus(logits).sum()
    box_loss = (quality * (1 - _iou(boxes[pictures, cells], true_boxes, generalised=True))).sum()
    return (class_loss + BOX_WEIGHT * box_loss) / quality.sum().clamp(min=len(logits) / 4)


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


def _assign(
    logits: Tensor, boxes: Tensor, truth: Tensor, centres: Tensor, inside: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Each box's best cells, whether it won each from other boxes, and the score that each aims at."""
    pictures, left, top, right, bottom, classes, counts = truth.T[:, :, None]
    pictures, classes, counts, (x, y) = pictures.long(), classes.long(), counts.bool(), centres.T
    # A box that is smaller than a cell may hold no centre.
    near = ((2 * x - left - right).abs() <= STRIDES[0]) & ((2 * y - top - bottom).abs() <= STRIDES[0])
    overlaps = _iou(truth[:, None, 1:5], boxes[pictures[:, 0]]).clamp(min=0.01) * ((inside | near) & counts)
    scores = logits[pictures[:, 0], :, classes[:, 0]].sigmoid().clamp(min=1e-4)
    alignment, cells = (scores**SCORE_POWER * overlaps**IOU_POWER).topk(min(CELLS_A_BOX, len(centres)), 1)
    overlaps, places = overlaps.gather(1, cells), pictures * len(centres) + cells

    def most_in_cell(values: Tensor) -> Tensor:
        by_cell = values.new_zeros(len(logits) * len(centres))
        return by_cell.scatter_reduce_(0, places.flatten(), values.flatten(), "amax")[places]

    # A cell goes to the box that it overlaps most, and of equal ones to the last.
    claims = (overlaps == most_in_cell(overlaps)) * torch.arange(1, len(truth) + 1, device=x.device)[:, None]
    owned = (overlaps > 0) & (claims > 0) & (claims == most_in_cell(claims))
    alignment, overlaps = alignment * owned, overlaps * owned
    # A box's best cell aims at the best IoU that it has reached, and the others at less.
    quality = alignment / alignment.amax(1, True).clamp(min=1e-30) * overlaps.amax(1, True)
    return cells, owned, quality
