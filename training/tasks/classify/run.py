"""One training run, from a folder of photos to a checkpoint and its scores."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import torch

from edge.core.errors import say
from edge.core.pretrained import STEM_SIZES_PX
from training.data.dataset import fingerprint
from training.engine import distributed
from training.engine.device import choose_device
from training.models.pretrained import pretrained_network
from training.tasks.classify.cascade import DEFAULT, FASTEST, CascadeSearch
from training.tasks.classify.dataset import read_dataset
from training.tasks.classify.ood import Calibrator
from training.tasks.classify.report import training_report
from training.tasks.classify.trainer import Recipe, Trainer
from training.tasks.classify.tunable import tunable
from training.tasks.classify.unlabelled.labelling import label
from training.tasks.classify.unlabelled.pool import read_pool
from training.tasks.classify.unlabelled.report import publish
from training.tasks.classify.unlabelled.teacher import Teacher
from training.tasks.describe import describe
from training.tasks.protocol import Summary, TrainSettings
from training.tasks.run_folder import RunFolder

SCORES = {"val_top1": "validation top-1"}


def train(roots: Sequence[Path], out: Path, settings: TrainSettings) -> Summary:
    """The scores are those of the first stage. The saved model is also trained on the held-out photos."""
    seed, device, goal = settings.seed, choose_device(), FASTEST if settings.fastest else DEFAULT
    teacher = Teacher(settings.teacher, device) if settings.teacher or settings.unlabelled else None
    given = read_dataset(roots, settings.size_px or STEM_SIZES_PX[settings.stem], seed, settings.grey)
    small_px = next(iter(goal.sizes_px(given.inputs.size_px)), None)
    recipe = Recipe(settings.epochs, settings.batch, small_px=small_px)
    torch.manual_seed(seed)
    network = pretrained_network(settings.arch, len(given.labels), settings.stem).to(device)
    labelling = teacher and label(given, read_pool(settings.unlabelled, roots, given), teacher, network)
    # The training sets of the two stages. Scores come only from the photos that were `given` with labels.
    data, later = labelling.stages(given) if labelling else (given, given)
    model_labelled, unrelated = (labelling.final, labelling.unrelated) if labelling else ([], [])
    job = {"model-labelled photos": fingerprint(data.train + model_labelled) if model_labelled else None}
    folder = RunFolder(out, roots, given, settings, **job, **asdict(recipe))
    taught = distributed.on_rank_zero(lambda: publish(labelling, given, folder.path) if labelling else None)

    say(f"Training {settings.arch} at {data.inputs.size_px} px on {device.type}")
    calibrator = Calibrator(data, fine_tuned=recipe.epochs != 0, unrelated=unrelated)
    left_out = calibrator.estimate_left_out(tunable(network))
    trainer = Trainer(tunable(network), data, recipe, seed)
    history = trainer.fit(folder.first_state)
    final = copy.deepcopy(network)
    saved = describe(final, given, roots, seed, folder.path, model_labelled)
    replace(trainer, model=tunable(final), data=later).learn_set_aside(folder.later_state("final"))
    calibration = calibrator.calibrate(tunable(network))
    search = CascadeSearch(tunable(network), data, goal, unrelated).run()
    rejection = calibrator.recalibrate(tunable(final), calibration, later.learned)
    cascade = search.stored(tunable(final), later.learned)
    report = training_report(given, saved.metadata, network, search, calibration, left_out, taught, history)
    saved = saved.with_metadata(rejection=rejection.to_stored(), cascade=cascade)
    return folder.finish(saved, report, history, SCORES)
