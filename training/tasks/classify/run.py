"""One training run, from a folder of photos to a checkpoint and its scores."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import torch

from edge.core.errors import UserError, say
from edge.core.metadata import InputSpec
from edge.core.pretrained import STEM_SIZES_PX
from edge.util.files import replace_keeping_earlier
from training.data.dataset import fingerprint
from training.engine import distributed
from training.engine.device import choose_device
from training.models.pretrained import pretrained_network
from training.tasks.classify.dataset import read_dataset
from training.tasks.classify.evaluation import evaluate
from training.tasks.classify.ood import Calibrator, with_rejection
from training.tasks.classify.pruning.search import Effort, Search
from training.tasks.classify.report import training_report
from training.tasks.classify.trained import Trained
from training.tasks.classify.trainer import Recipe, Trainer, is_easy
from training.tasks.classify.tunable import tunable
from training.tasks.classify.unlabelled.labelling import label
from training.tasks.classify.unlabelled.pool import read_pool
from training.tasks.classify.unlabelled.report import publish
from training.tasks.classify.unlabelled.teacher import Teacher
from training.tasks.describe import describe
from training.tasks.protocol import Summary, Timer, TrainSettings
from training.tasks.run_folder import RunFolder

UNPRUNED_FOLDER = "unpruned"
SCORES = {"val_top1": "validation top-1"}


def train(roots: Sequence[Path], out: Path, settings: TrainSettings, timer: Timer) -> Summary:
    """The scores are those of the first stage. The saved model is also trained on the held-out photos."""
    if settings.prune:
        distributed.refuse_torchrun("train --fastest")
        if settings.arch != "smobilenet":
            raise UserError(f"--fastest prunes S-MobileNet only. Leave out --arch {settings.arch}.")
    recipe, seed, device = Recipe(settings.epochs, settings.batch), settings.seed, choose_device()
    teacher = Teacher(settings.teacher, device) if settings.teacher or settings.unlabelled else None
    given = read_dataset(roots, settings.size_px or STEM_SIZES_PX[settings.stem], seed, settings.grey)
    torch.manual_seed(seed)
    network = pretrained_network(settings.arch, len(given.labels), settings.stem).to(device)
    labelling = teacher and label(given, read_pool(settings.unlabelled, roots, given), teacher, network)
    # The training sets of the two stages. Scores come only from the photos that were `given` with labels.
    data, later = labelling.stages(given) if labelling else (given, given)
    model_labelled, unrelated = (labelling.final, labelling.unrelated) if labelling else ([], [])
    job = {"model-labelled photos": fingerprint(data.train + model_labelled) if model_labelled else None}
    folder = RunFolder(out, roots, given, settings, **job, **asdict(recipe))
    path, later_state = folder.path, folder.later_state
    taught = distributed.on_rank_zero(lambda: publish(labelling, given, path) if labelling else None)

    say(f"Training {settings.arch} at {data.inputs.size_px} px on {device.type}")
    calibrator = Calibrator(data, fine_tuned=recipe.epochs != 0, unrelated=unrelated)
    left_out = calibrator.estimate_left_out(tunable(network))
    easy = recipe.epochs != 0 and is_easy(tunable(network), data)
    trainer = Trainer(tunable(network), data, recipe, seed, easy=easy)
    history = trainer.fit(folder.first_state)
    final = copy.deepcopy(network)
    saved = describe(final, given, roots, seed, path, model_labelled)
    replace(trainer, model=tunable(final), data=later).learn_set_aside(later_state("final"))
    calibration = calibrator.calibrate(tunable(network))
    content = with_rejection(saved, calibrator.recalibrate(tunable(final), calibration, later.learned))

    search = None
    if settings.prune:
        replace_keeping_earlier({out / UNPRUNED_FOLDER / path.name: content})
        search = Search(network, data, _effort(recipe, len(data.train)), seed)
        search.run(lambda name: later_state(f"fastest-{name}"))
        if search.chosen.network is not network:
            network, size_px = search.chosen.network, search.chosen.size_px
            metadata = replace(saved.metadata, input=InputSpec.square(size_px), pruned=network.pruned)
            final = search.finish(final, later_state("fastest-final"))
            network = network if data.set_aside else final
            saved = replace(saved, network=final, metadata=metadata)
            data = replace(data, inputs=data.inputs.at_size(size_px))
            calibrator = Calibrator(data, unrelated=unrelated)
            calibration = calibrator.calibrate(tunable(network))
            content = with_rejection(
                saved, calibrator.recalibrate(tunable(final), calibration, later.learned)
            )

    scored = evaluate(tunable(network), data, data.val)
    unknown = calibration.val_unknown, left_out
    trained = Trained(
        path, saved.metadata, replace(given, inputs=data.inputs), *scored, *unknown, taught, search
    )
    if distributed.is_rank_zero():
        folder.finish(content, training_report(trained, network, history), history, SCORES)
    return Summary(path, saved.metadata, *trained.summary(timer))


def _effort(recipe: Recipe, photos: int) -> Effort:
    """Asking for fewer epochs than the default shortens the search in proportion."""
    return Effort().times(recipe.steps(photos) / replace(recipe, epochs=None).steps(photos))
