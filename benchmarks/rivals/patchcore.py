"""PatchCore (Roth and others, 2022) on ResNet-18, as one network that any runtime can take."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from edge.tasks.anomaly.search import coreset
from training.models.hub import hub_model
from training.models.network import normalise

# The coreset is about 1% of 200 photos' patches, which is the paper's quickest setting.
SIZE_PX, CORESET, NEIGHBOURS = 256, 2000, 9


class PatchCore(nn.Module):
    @torch.no_grad()
    def __init__(self, good: Sequence[np.ndarray]) -> None:
        super().__init__()
        net = hub_model("resnet18.a1_in1k", 0)
        self.early = nn.Sequential(net.conv1, net.bn1, net.act1, net.maxpool, net.layer1, net.layer2)
        self.late = net.layer3
        self.eval()
        self.bank = torch.from_numpy(coreset(torch.cat(list(map(self._rows, good))).numpy(), CORESET))
        self.search = nn.Conv2d(self.bank.shape[1], CORESET, 1)
        self.search.load_state_dict(
            {"weight": 2 * self.bank[..., None, None], "bias": -self.bank.square().sum(1)}
        )

    def patches(self, x: Tensor) -> Tensor:
        fine = self.early(x)
        fine, coarse = (F.avg_pool2d(each, 3, 1, 1) for each in (fine, self.late(fine)))
        return torch.cat([fine, F.interpolate(coarse, scale_factor=2.0, mode="bilinear")], 1)

    def forward(self, x: Tensor) -> Tensor:
        """Each patch's squared distance to the bank."""
        patches = self.patches(x)
        return (patches * patches).sum(1) - self.search(patches).amax(1)

    def _rows(self, pixels: np.ndarray) -> Tensor:
        return self.patches(normalise(torch.tensor(pixels[None])))[0].flatten(1).T

    @torch.no_grad()
    def scores(self, pixels: np.ndarray) -> tuple[float, float]:
        """The largest distance: as it is, and reweighted by its match's neighbours as the paper does."""
        distances = torch.cdist(self._rows(pixels), self.bank)
        strangest = distances[distances.amin(1).argmax()]
        around = (self.bank - self.bank[strangest.argmin()]).norm(dim=1).argsort()[:NEIGHBOURS]
        return float(strangest.min()), float(strangest.min() * (1 - strangest[around].softmax(0)[0]))
