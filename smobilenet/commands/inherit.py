"""Make ImageNet weights for S-MobileNet from MobileNetV2's, using unlabelled photos."""

from __future__ import annotations

import argparse
from pathlib import Path

from edge.core.errors import UserError
from edge.util.command import number, report
from smobilenet.commands import add_out, add_seed, add_stem
from smobilenet.models import require_training_packages

# The default steps for each stem.
STEPS = {
    "paper": {"stage_steps": 1500, "distil_steps": 5400, "refine_steps": 11700},
    "fused": {"stage_steps": 12000, "distil_steps": 9000, "refine_steps": 0},
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("photos", nargs="+", type=Path, metavar="PHOTOS", help="folders of varied photos")
    add_out(parser, "inherited")
    add_seed(parser)
    add_stem(parser, default="paper")
    for name in STEPS["paper"]:
        defaults = ", ".join(f"{its[name]} for {stem}" for stem, its in STEPS.items() if its[name])
        flag = f"--{name.replace('_', '-')}"
        parser.add_argument(flag, type=number(int, 1), metavar="N", help=f"default: {defaults}")


def run(arguments: argparse.Namespace) -> int:
    stem = arguments.stem
    if arguments.refine_steps and not STEPS[stem]["refine_steps"]:
        raise UserError(f"The {stem} stem has no refining round. Give --distil-steps instead.")
    require_training_packages()
    from training.engine.device import training_process
    from training.experiments.inherit.run import InheritSettings, inherit
    from training.models.pretrained import WEIGHTS_NAMES

    steps = {name: getattr(arguments, name) or default for name, default in STEPS[stem].items()}
    weights = arguments.out / WEIGHTS_NAMES[stem]
    with training_process(alone="inherit"):
        agreement = inherit(arguments.photos, weights, InheritSettings(stem, seed=arguments.seed, **steps))
    text = f"Wrote {weights}. It agrees with the teacher on {agreement:.1%} of the held-out photos."
    report(arguments, {"weights": str(weights), "agreement": agreement}, text)
    return 0
