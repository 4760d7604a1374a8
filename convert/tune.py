"""Quantisation-aware fine-tuning, by distilling the float graph into the int8 graph."""

from __future__ import annotations

import copy
from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from convert.calibrate import compute, execute
from convert.graph import INPUT
from convert.quantise import Quantised, Weights
from training.data.augment import augment
from training.engine.distillation import distillation_loss
from training.engine.loop import TrainingSpec, learn
from training.engine.optimise import ScheduledOptimiser

STEPS, BATCH = 200, 8
# In levels of the integer weights, and of the output for a bias.
WEIGHT_RATE, BIAS_RATE = 0.01, 0.02


def _rounded(x: Tensor) -> Tensor:
    """Gradients pass as if nothing were rounded."""
    return x + (x.round() - x).detach()


class _Simulation(nn.Module):
    def __init__(self, start: Quantised) -> None:
        super().__init__()
        self._start = start
        self.levels, self.shifts = nn.ParameterList(), nn.ParameterList()
        for name, weights in start.weights.items():
            exact = start.graph.nodes[name].weight
            self.levels.append(torch.from_numpy(exact / weights.scales.reshape(-1, *[1] * (exact.ndim - 1))))
            self.shifts.append(torch.zeros(len(exact)))

    def _integers(self) -> dict[str, tuple[Tensor, Tensor, Tensor]]:
        """Each layer's weights and bias in whole numbers, and what one of the bias is worth."""
        start, layers = self._start, {}
        for (name, weights), levels, shift in zip(start.weights.items(), self.levels, self.shifts):
            unit = torch.from_numpy(weights.scales) * start.grids[start.graph.nodes[name].inputs[0]].scale
            bias = torch.from_numpy(weights.bias) + shift * start.grids[name].scale / unit
            layers[name] = _rounded(levels.clamp(-127, 127)), _rounded(bias), unit
        return layers

    # bfloat16 would round more than int8 does.
    @torch.autocast("cpu", enabled=False)
    def forward(self, pixels: Tensor) -> Tensor:
        start, layers = self._start, self._integers()
        tensors = {INPUT: pixels.float().permute(0, 3, 1, 2)}
        for name, node in start.graph.nodes.items():
            weight, bias = torch.from_numpy(node.weight), torch.from_numpy(node.bias)
            if name in layers:
                values, whole_bias, unit = layers[name]
                scales = torch.from_numpy(start.weights[name].scales).view(-1, *[1] * (values.dim() - 1))
                weight, bias = values * scales, whole_bias * unit
            exact = compute(node, [tensors[source] for source in node.inputs], weight, bias)
            tensors[name] = torch.fake_quantize_per_tensor_affine(exact, *start.grids[name], -128, 127)
        wanted = {name: x for name, x in execute(start.graph, pixels.numpy()) if name in start.graph.outputs}
        return distillation_loss([tensors[name] for name in wanted], wanted.values())

    @torch.no_grad()
    def result(self) -> Quantised:
        weights = copy.copy(self._start.weights)
        for name, (values, bias, _) in self._integers().items():
            whole_values, whole_bias = values.round().to(torch.int8), bias.round().to(torch.int32)
            weights[name] = Weights(whole_values.numpy(), weights[name].scales, whole_bias.numpy())
        return Quantised(self._start.graph, self._start.grids, weights)


def tune(start: Quantised, pictures: Sequence[np.ndarray]) -> Quantised:
    """Trains the weights and biases on augmented `pictures`. The grids do not change."""
    sources = [Image.fromarray(pixels) for pixels in pictures]

    def batch(step: int) -> list[Tensor]:
        rng = np.random.default_rng(step)
        chosen = [sources[n] for n in rng.integers(len(sources), size=BATCH)]
        return [torch.from_numpy(np.stack([augment(picture, picture.size, rng) for picture in chosen]))]

    simulation = _Simulation(start)
    parts = ((simulation.levels, WEIGHT_RATE), (simulation.shifts, BIAS_RATE))
    optimiser = ScheduledOptimiser([torch.optim.Adam(part, rate, fused=True) for part, rate in parts], STEPS)
    learn(simulation, optimiser, TrainingSpec("Tuning int8", batch, dict, 1))
    return simulation.result()
