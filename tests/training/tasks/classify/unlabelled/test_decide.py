"""The labelling method, on drawn embeddings: each kind of thing is a cloud around a direction."""

import numpy as np
import pytest

from edge.data import Sample
from training.tasks.classify.unlabelled.decide import LEARNED, NO_CLASS, cross_validate, decide
from training.tasks.classify.unlabelled.review import NEXT, WRONG, review
from training.tasks.classify.unlabelled.teacher import as_embeddings

WIDTH, CLASSES = 96, 3
CENTRES = np.random.default_rng(0).normal(size=(8, WIDTH))
TARGETS = np.arange(CLASSES).repeat(8)


def things(kinds, seed=1, spread=1.0):
    values = CENTRES[kinds] + spread * np.random.default_rng(seed).normal(size=(len(kinds), WIDTH))
    return as_embeddings(values, values)


def decided(unlabelled, targets=TARGETS, held_out=None, refused=None, spread=1.0):
    held_out, refused = (unlabelled[:0] if each is None else each for each in (held_out, refused))
    copies = np.zeros(len(unlabelled), int)
    return decide(
        things(TARGETS, 2, spread), targets, [""] * len(targets), unlabelled, copies, held_out, refused
    )


@pytest.mark.parametrize("sizes", [(100, 100, 100), (400, 40, 5), (300, 0, 0)])
def test_classes_are_labelled_however_uneven(sizes):
    truth = np.arange(CLASSES).repeat(sizes)
    found = decided(things(truth))
    learned = found.status == LEARNED
    assert learned.mean() > 0.8 and (found.scores.argmax(1) == truth)[learned].mean() > 0.99


def test_unlabelled_photos_improve_on_the_labels_alone():
    truth, known = np.arange(CLASSES).repeat(200), np.arange(len(TARGETS))
    found = decided(things(truth, spread=3), spread=3)
    alone = found.model.scores(known, TARGETS, rounds=0)[len(known) :]
    assert (found.scores.argmax(1) == truth).mean() > (alone.argmax(1) == truth).mean() + 0.03


def test_things_of_no_class_are_set_aside():
    noise = np.random.default_rng(3).normal(size=(150, WIDTH))
    kinds = np.arange(CLASSES + 1).repeat(50)
    found = decided(np.concatenate([things(kinds), as_embeddings(noise, noise)]))
    assert (found.status[:150] == LEARNED).mean() > 0.8 and set(found.status[150:]) == {NO_CLASS}
    assert [150 <= number < 200 for number in found.members.clusters][:1] == [True]


def test_one_label_brings_in_a_cluster_that_was_set_aside():
    photos = np.append(things(np.arange(CLASSES).repeat(50), 1, 0.7), things(np.full(50, 3), 3, 0.55))
    (suggested,) = decided(photos, spread=0.7).members.clusters
    labelled, targets = np.append(things(TARGETS, 2, 0.7), photos[suggested]), np.append(TARGETS, 0)
    rest = np.delete(photos, suggested)
    found = decide(labelled, targets, [""] * 25, rest, np.zeros(199, int), rest[:0], rest[:0])
    assert ((found.status == LEARNED) & (found.scores.argmax(1) == 0))[150:].mean() > 0.8


def test_a_long_run_of_one_scene_counts_once():
    photos, run = things(np.arange(CLASSES).repeat(50)), things(np.zeros(500, int), spread=0.05)
    alone, mixed = decided(photos), decided(np.concatenate([photos, run]))
    assert (mixed.status[150:] == LEARNED).sum() == 1
    assert (mixed.scores[:150].argmax(1) == alone.scores.argmax(1)).all()


def test_what_the_user_called_unknown_takes_its_like_along():
    photos, scene = things(np.arange(CLASSES).repeat(50)), things(np.zeros(21, int), spread=0.4)
    every = np.concatenate([photos, scene[1:]])
    assert NO_CLASS not in decided(every).status[150:]
    assert set(decided(every, refused=scene[:1]).status[150:]) == {NO_CLASS}


def test_held_out_photos_change_nothing():
    photos = things(np.arange(CLASSES).repeat(30))
    held = decided(photos, held_out=things(np.full(40, 5)))
    np.testing.assert_allclose(held.scores, decided(photos).scores, atol=1e-4)


def test_cross_validation_tells_features_from_noise():
    assert cross_validate(things(TARGETS), TARGETS) == 1
    assert cross_validate(things(TARGETS * 0), TARGETS) < 0.55


def test_the_review_finds_the_wrong_label_and_the_photo_between_two_classes(tmp_path):
    targets, photos = (
        np.where(np.arange(len(TARGETS)) == 3, 2, TARGETS),
        things(np.arange(CLASSES).repeat(50)),
    )
    for part in ("pooled", "details"):
        photos[part][7] = CENTRES[:2].mean(0)
    users = [Sample(tmp_path / f"user{n}", "abc"[target]) for n, target in enumerate(targets)]
    pool = [Sample(tmp_path / str(n), "") for n in range(len(photos))]
    rows = [row for row, _ in review(decided(photos, targets), users, pool, "abc", trusted=True)]
    assert [(r.path.name, r.earlier_label, r.model_label) for r in rows if r.status == WRONG] == [
        ("user3", "c", "a")
    ]
    suggested = [row for row in rows if row.status == NEXT]
    assert suggested[0].path.name == "7" and {row.model_label for row in suggested} == set("abc")
    assert len(rows) == len(pool) + 1
