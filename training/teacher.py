"""Learning from a stronger model than any that would run on the board."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from edge.datasets import Photo
from edge.pictures import load_picture
from edge.preprocess import preprocess
from training.batches import outputs
from training.classifier import fit_classifier
from training.data import Dataset, class_numbers
from training.hub import hub_model
from training.network import PIXEL_MEAN, PIXEL_STD

# The teacher's embeddings are cut to their principal directions, where a few hundred photos can be fitted.
DIRECTIONS = 128
EMBEDDING_WEIGHT = 2.0
ANSWER_WEIGHT = 0.5


@dataclass(frozen=True)
class Guidance:
    """What a teacher, fitted to the user's classes, makes of each training photo."""

    embeddings: Tensor
    logits: Tensor
    val_top1: float | None


def embed_with(name: str, photos: Sequence[Photo], device: torch.device) -> Tensor:
    """The hub model's embedding of each whole photo."""
    model = hub_model(name, classes=0).to(device)
    ours_mean, ours_std, mean, std = (
        torch.tensor(values, device=device).view(3, 1, 1)
        for values in (PIXEL_MEAN, PIXEL_STD, model.pretrained_cfg["mean"], model.pretrained_cfg["std"])
    )

    def embed(x: Tensor) -> np.ndarray:
        return model(((x * ours_std + ours_mean) / 255 - mean) / std).cpu().numpy()

    def view(number: int) -> np.ndarray:
        return preprocess(load_picture(photos[number].path), model.input_px)

    return torch.from_numpy(outputs(embed, view, len(photos), device, f"Asking {name}"))


@torch.no_grad()
def guide(embeddings: Tensor, data: Dataset) -> Guidance:
    """Takes the teacher's embeddings of the training photos, then of the validation photos."""
    train, val = embeddings.split([len(data.train), len(data.val)])
    classifier = nn.Linear(train.shape[1], len(data.labels))
    fit_classifier(classifier, train, torch.from_numpy(class_numbers(data.train, data.labels)))
    right = classifier(val).argmax(1).numpy() == class_numbers(data.val, data.labels)
    centred = train - train.mean(0)
    directions = torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -DIRECTIONS:]
    return Guidance(
        F.normalize(centred @ directions), classifier(train), float(right.mean()) if data.val else None
    )


class Imitation(nn.Module):
    """The loss for seeing a varied photo otherwise than the teacher saw the whole one."""

    wanted_embeddings: Tensor
    wanted_scores: Tensor

    def __init__(
        self, guidance: Guidance, photos: Sequence[Photo], sample: Sequence[Photo], embeddings: Tensor
    ) -> None:
        """`embeddings` are the student's, of the `sample` of `photos`."""
        super().__init__()
        self.register_buffer("wanted_embeddings", guidance.embeddings, persistent=False)
        self.register_buffer("wanted_scores", guidance.logits.softmax(1), persistent=False)
        number = {photo: index for index, photo in enumerate(photos)}
        wanted = guidance.embeddings[[number[photo] for photo in sample]]
        # The map from the student's embedding to the teacher's starts as a ridge regression.
        mean = embeddings.mean(0)
        centred = embeddings - mean
        gram = centred.T @ centred
        gram.diagonal().add_(gram.trace() / len(gram) + 1e-3)
        weight = torch.linalg.solve(gram, centred.T @ wanted).T * math.sqrt(wanted.shape[1])
        self.translate = nn.Linear(*reversed(weight.shape))
        self.translate.load_state_dict({"weight": weight, "bias": -weight @ mean})

    def forward(self, embeddings: Tensor, logits: Tensor, photos: Tensor) -> Tensor:
        alike = F.cosine_similarity(self.translate(embeddings), self.wanted_embeddings[photos]).mean()
        answer = F.kl_div(logits.log_softmax(1), self.wanted_scores[photos], reduction="batchmean")
        return EMBEDDING_WEIGHT * (1 - alike) + ANSWER_WEIGHT * answer
