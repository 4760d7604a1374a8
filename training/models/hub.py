"""Pretrained models from huggingface.co, by way of timm."""

from __future__ import annotations

import os
from typing import Any

from edge.core.errors import UserError, require

ALIASES = {"dinov2-small": "vit_small_patch14_dinov2.lvd142m"}
# Its published 518 px has seven times as many patches.
DINOV2_INPUT_PX = 196


def _timm() -> Any:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    return require("timm", "Run `pip install timm`, on a PC.")


def timm_name(name: str) -> str:
    short = name.removeprefix("timm/").removeprefix("facebook/").lower()
    short = ALIASES.get(short, short)
    if not any(short in (known, known.partition(".")[0]) for known in _timm().list_pretrained()):
        raise UserError(
            f"timm has no pretrained model {name}. Name one from huggingface.co/timm, "
            f"such as resnet50.a1_in1k, or {', '.join(ALIASES)}."
        )
    return short


def input_px_of(name: str) -> int:
    return DINOV2_INPUT_PX if "dinov2" in name else _timm().get_pretrained_cfg(name).input_size[-1]


def hub_model(name: str, classes: int) -> Any:
    """In eval mode. With 0 classes it gives embeddings."""
    timm, name = _timm(), timm_name(name)
    options = {"img_size": DINOV2_INPUT_PX} if "dinov2" in name else {}
    try:
        model = timm.create_model(name, pretrained=True, num_classes=classes, **options)
    except Exception as error:  # The hub passes on its HTTP client's own exception types.
        raise UserError(
            f"Cannot load {name} from huggingface.co ({error}). It needs the internet once; "
            "connect and try again."
        ) from error
    return model.eval()
