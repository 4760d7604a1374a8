import numpy as np
import pytest

from edge.core.frame import Transform
from edge.data import LabelledBox
from edge.tasks.detect.detections import Detections
from edge.tasks.detect.metrics import IGNORED, RIGHT, WRONG, Matches, Scores, match, mean_average_precision

LABELS, PICTURE = ["a", "b", "c", "never labelled"], Transform(0, 0, 200, 100)
SIDES = np.array([200, 100, 200, 100])


def random_picture(rng):
    """Overlapping boxes, some of them crowds, with near misses, doubles and wrong classes."""
    corners = rng.uniform(0, 0.5, (rng.integers(0, 7), 2))
    truth = np.hstack([corners, corners + rng.uniform(0.1, 0.5, corners.shape)])
    classes = rng.integers(3, size=len(truth))
    boxes = [LabelledBox(LABELS[n], *box, crowd=rng.random() < 0.15) for n, box in zip(classes, truth)]
    copied = rng.integers(len(truth), size=2 * len(truth)) if len(truth) else np.zeros(0, int)
    xyxy = np.vstack([truth[copied] + rng.normal(0, 0.02, (len(copied), 4)), [[0.2, 0.2, 0.4, 0.4]]])
    class_id = np.where(rng.random(len(xyxy)) < 0.2, rng.integers(4, size=len(xyxy)), [*classes[copied], 0])
    return boxes, Detections(xyxy * SIDES, np.sort(rng.random(len(xyxy)))[::-1], class_id)


@pytest.mark.parametrize("seed", range(3))
def test_map_equals_pycocotools(seed):
    coco, cocoeval = (pytest.importorskip(f"pycocotools.{name}") for name in ("coco", "cocoeval"))
    rng = np.random.default_rng(seed)
    pictures = [random_picture(rng) for _ in range(40)]

    def entry(image, category, xyxy):
        bbox = [*xyxy[:2], *(xyxy[2:] - xyxy[:2])]
        return {"image_id": image, "category_id": int(category), "bbox": bbox, "area": bbox[2] * bbox[3]}

    labelled = [
        {**entry(image, LABELS.index(box.label), box[1:5] * SIDES), "iscrowd": int(box.crowd)}
        for image, (boxes, _) in enumerate(pictures)
        for box in boxes
    ]
    truth = coco.COCO()
    truth.dataset = {
        "images": [{"id": image} for image in range(len(pictures))],
        "categories": [{"id": number} for number in range(len(LABELS))],
        "annotations": [{**its, "id": number} for number, its in enumerate(labelled, 1)],
    }
    truth.createIndex()
    results = [
        {**entry(image, number, xyxy), "score": score}
        for image, (_, found) in enumerate(pictures)
        for xyxy, score, number in zip(found.xyxy, found.confidence, found.class_id)
    ]
    oracle = cocoeval.COCOeval(truth, truth.loadRes(results), "bbox")
    oracle.evaluate(), oracle.accumulate(), oracle.summarize()
    ours = mean_average_precision(Matches.joined([match(f, boxes, LABELS, PICTURE) for boxes, f in pictures]))
    assert (
        ours == pytest.approx((oracle.stats[1], oracle.stats[0]), abs=1e-9) and 0.1 < ours[1] < ours[0] < 0.9
    )


def test_a_difficult_box_is_neither_missed_nor_a_false_alarm():
    boxes = [LabelledBox("a", 0, 0, 0.5, 0.5, difficult=True), LabelledBox("a", 0.5, 0.5, 1, 1)]
    xyxy = np.array([[0, 0, 100, 50], [0, 0, 20, 20], [100, 50, 200, 100], [100, 50, 200, 100]])
    matches = match(
        Detections(xyxy, np.array([0.9, 0.8, 0.7, 0.6]), np.zeros(4, int)), boxes, LABELS, PICTURE
    )
    assert matches.outcomes[:, 0].tolist() == [IGNORED, WRONG, RIGHT, WRONG]
    scores = Scores.of([matches], [matches], LABELS)
    assert (scores.boxes, scores.map50, scores.precision, scores.recall) == (1, 0.5, 1 / 3, 1)
