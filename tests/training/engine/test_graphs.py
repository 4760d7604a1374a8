import copy

import pytest
import torch
from torch import nn

from training.engine.graphs import Replayed, side_by_side
from training.engine.loop import TrainingSpec, learn
from training.engine.optimise import muon_with_adam

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
def test_each_call_gets_the_results_of_its_own_inputs_whatever_their_shapes(device):
    calls = []

    def squares(*matrices):
        calls.append(None)
        return side_by_side(lambda x: x @ x.T, *matrices)

    replayed = Replayed(squares, torch.device(device))
    for rows in (3, 3, 5, 3, 5, 5, 3):
        matrices = [torch.randint(9, (rows, columns)).float() for columns in range(1, 12)]
        for square, x in zip(replayed(*matrices), matrices, strict=True):
            assert torch.equal(square.cpu(), x @ x.T)
    assert len(calls) == {"cpu": 7, "cuda": 4}[device]


class Regression(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Conv2d(3, 160, 1), nn.BatchNorm2d(160), nn.Conv2d(160, 160, 1))

    def forward(self, x):
        return (self.layers(x)[:, :3].float() - x).square().mean()


@needs_cuda
def test_replayed_steps_train_as_plain_ones_do():
    def batch(step):
        return [torch.randn(4 + step % 2, 3, 8, 8, generator=torch.Generator().manual_seed(step))]

    start, losses = Regression().cuda(), []
    for replayable in (False, True):
        model = copy.deepcopy(start)
        optimiser = muon_with_adam(model.parameters(), 40, 0.01, 0.01)
        losses.append(
            [row["loss"] for row in learn(model, optimiser, TrainingSpec("", batch, dict, 4, replayable))]
        )
    assert losses[0][-1] < losses[0][0] / 2
    assert losses[1] == pytest.approx(losses[0], rel=0.05)
