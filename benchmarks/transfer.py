"""S-MobileNet, MobileNetV2 and MobileNetV3-small, fine-tuned by one recipe for the same time.

python -m benchmarks.transfer DATA [--resume]
"""

from __future__ import annotations

import sys
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import nn

from benchmarks import publish
from training.compare.contenders import MOBILENET_V2, S_MOBILENET, Contender, taught_by
from training.compare.table import lines, table
from training.compare.trials import CompareSettings, Trials
from training.hub import hub_model
from training.trainer import Recipe
from training.tunable import Tunable

V3_NAME = "mobilenetv3_small_100.lamb_in1k"


def v3_parts(model: Any) -> Tunable:
    """As in the other two, the layers down to stride 8 stay as they are."""
    frozen = nn.Sequential(model.conv_stem, model.bn1, *model.blocks[:2])
    trained = nn.Sequential(*model.blocks[2:], model.global_pool, model.conv_head, model.act2, nn.Flatten())
    return Tunable(frozen, trained, model.classifier)


MOBILENET_V3 = Contender("mobilenetv3-small", f"timm/{V3_NAME}", partial(hub_model, V3_NAME), v3_parts)


def main(data: Path, resume: bool) -> None:
    settings = CompareSettings(size_px=160, seeds=3, amounts=(None, 40, 10), recipe=Recipe())
    trials = Trials(data, Path("compared", data.name), settings, resume)
    results = trials.run([S_MOBILENET, MOBILENET_V2, MOBILENET_V3])
    trials.settings = replace(settings, amounts=(None,))
    rows = lines(results | trials.run([S_MOBILENET, taught_by("dinov2-small")]))
    figures = {"threads": torch.get_num_threads(), "test_photos": len(trials.scoring)}
    publish(f"transfer-{data.name}", {**figures, "rows": [asdict(row) for row in rows]})
    print(table(rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]), "--resume" in sys.argv)
