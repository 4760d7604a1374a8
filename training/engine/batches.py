"""Making batches of numbered samples, and running a network over all of them."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from training.engine import distributed
from training.engine.prefetch import prefetch
from training.engine.progress import progress
from training.models.network import normalise

# These give the pixels of a sample from its number: always the same, or randomly augmented.
Loader = Callable[[int], np.ndarray]
AugmentingLoader = Callable[[int, np.random.Generator], np.ndarray]
# Few enough for the feature maps to stay in a CPU's cache.
PIXELS_AT_ONCE = 4 * 224 * 224
# A classifier's late maps are small, so its batches hold this many such pieces.
CLASSIFIER_PIECES = 4


def augmented_batch(
    load: AugmentingLoader, numbers: np.ndarray, seed: int, step: int
) -> tuple[Tensor, Tensor]:
    """This rank's share of the samples, as pixels and as numbers. Any number of ranks augments alike."""
    places = distributed.share(len(numbers))
    pixels = [load(numbers[place], np.random.default_rng([seed, step, place])) for place in places]
    return torch.from_numpy(np.stack(pixels)), torch.from_numpy(numbers[places])


def _at_once(side_px: int, device: torch.device, cpu_pieces: int = 1) -> int:
    return max(1, PIXELS_AT_ONCE // side_px**2) * (cpu_pieces if device.type == "cpu" else 32)


def pieces(pictures: Tensor) -> tuple[Tensor, ...]:
    """A normalised batch cut up for frozen layers, which on a CPU are quicker a few pictures at a time."""
    return pictures.split(_at_once(pictures.shape[2], pictures.device))


def plain_batches(
    load: Loader, numbers: range, device: torch.device, cpu_pieces: int = 1
) -> Iterator[Tensor]:
    """Normalised, and in order."""
    if not numbers:
        return
    at_once = _at_once(len(load(numbers[0])), device, cpu_pieces)

    def stack(start: int) -> Tensor:
        return torch.from_numpy(np.stack([load(number) for number in numbers[start : start + at_once]]))

    # cuDNN plans for seconds at each new shape, which so few batches never earn back.
    with torch.backends.cudnn.flags(enabled=False):
        for pixels in prefetch(stack, range(0, len(numbers), at_once)):
            yield normalise(pixels.to(device))


@torch.no_grad()
def outputs(
    function: Callable[[Tensor], np.ndarray], load: Loader, count: int, device: torch.device, title: str = ""
) -> np.ndarray:
    """Applies `function` to all samples, shared among the ranks. With a title, it shows progress."""
    share, mine, done = distributed.share(count), None, 0
    with progress(
        None, title, total=len(share), unit="photo", leave=False, delay=10, disable=not title
    ) as bar:
        for batch in plain_batches(load, share, device, CLASSIFIER_PIECES):
            part = function(batch)
            # One array: small ones kept among the feature maps would fragment the heap.
            mine = np.empty((len(share), *part.shape[1:]), part.dtype) if mine is None else mine
            mine[done : done + len(part)] = part
            done += len(part)
            bar.update(len(batch))
    parts = [part for part in distributed.gather(mine) if part is not None]
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
