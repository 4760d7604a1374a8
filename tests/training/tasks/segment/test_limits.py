from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from edge.tasks.segment.metrics import Tally
from tests.helpers import RED
from training.tasks.segment.dataset import read_dataset
from training.tasks.segment.limits import choose_limit, corrected_limits
from training.tasks.segment.trainer import Trainer


def write_parts(good, faulty=8):
    """Each good part has marks of its own, and is photographed in three lights."""
    for name in ("images", "masks"):
        Path("d", name).mkdir(parents=True)
    for part in range(good + faulty):
        marks = np.random.default_rng(part).uniform(0.3, 1, (12, 12))
        for light in (90, 160, 250) if part < good else (160,):
            picture = Image.fromarray((light * marks).astype(np.uint8)).resize((96, 96), Image.BICUBIC)
            picture, mask = picture.convert("RGB"), Image.new("L", (96, 96))
            if part >= good:
                picture.paste(RED, box := (part, 20, part + 30, 50))
                mask.paste(1, box)
            picture.save(f"d/images/{light}-{part}.png")
            mask.save(f"d/masks/{light}-{part}.png")
    return Path("d")


def good_parts(samples):
    return {sample.path.stem.split("-")[1] for sample in samples if not sample.target}


def test_enough_whole_parts_are_held_out_for_the_rate():
    root = write_parts(70)
    usual, strict = (read_dataset([root], 64, 0, False, (), rate) for rate in (0.05, 0.01))
    assert good_parts(usual.val).isdisjoint(good_parts(usual.train))
    assert len(good_parts(usual.val)) == 38 and len(good_parts(strict.val)) == 42
    assert good_parts(usual.val) < good_parts(strict.val)


def test_the_pictures_that_set_a_limit_are_never_learned_and_too_few_are_told(cli, monkeypatch):
    learned, order = set(), Trainer.order

    def noting(self, samples, *rest):
        learned.update(samples)
        return order(self, samples, *rest)

    monkeypatch.setattr(Trainer, "order", noting)
    printed = cli("train", write_parts(7), "--size", 64, "--epochs", 1, "--json").json
    assert len(good_parts(learned)) == 3 and sum(bool(sample.target) for sample in learned) == 8
    assert "can promise only 20.0%" in printed["warnings"][-1]


def test_a_limit_gives_the_false_alarms_that_were_asked_for():
    rng = np.random.default_rng(0)
    rates = [1 - choose_limit(np.ones(5), rng.random(39), range(39), 0.05).share for _ in range(2000)]
    assert np.mean(rates) == pytest.approx(0.05, abs=0.005)
    assert choose_limit(np.full(5, 0.3), np.zeros(0), [], 0.05) == (0.01, None)
    assert choose_limit(np.full(5, 0.002), np.zeros(30), [0, 1, 2] * 10, 0.05) == (0.001, 0.25)


def test_a_file_that_marks_more_gets_a_higher_limit():
    def tally(*shares):
        column = np.array(shares)[:, None]
        return Tally(*[0 * column] * 3, column)

    assert corrected_limits([0.25], tally(0.1, 0.2, 0.3), tally(0.1, 0.28, 0.4)) == [0.28]
    assert corrected_limits([0.25], tally(0.1, 0.2, 0.3), tally(0, 0.1, 0.2)) == [0.25]
