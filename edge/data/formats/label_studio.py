"""Label Studio's own JSON, whose coordinates are percentages of the picture as the browser showed it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from edge.data import LabelledBox
from edge.data.formats import Entry, Reading, class_name, with_shapes
from edge.data.formats.cells import title_of, words_of
from edge.data.formats.columns import LABEL_TITLES, unclear
from edge.data.formats.runs import brush_pixels
from edge.data.formats.shapes import around, corners, oval, painted, points_of, polygon, sized, turned
from edge.data.formats.table import split_named
from edge.data.named_files import NamedFiles, looks_like_picture

CHOICES = ("choices", "taxonomy")
# The kinds of result that mark no part of a picture, unless they have the id of one that does.
ANSWERS = (*CHOICES, "textarea", "rating", "number", "datetime")
PLACES = {"x", "y", "points", "rle"}


def read_label_studio(path: Path, tasks: Any, files: NamedFiles) -> Reading:
    """Shapes are those of a task's latest annotation. A model's predictions are not labels."""
    entries, answers = [], []
    for task in tasks:
        data = task["data"]
        names = [value for value in data.values() if isinstance(value, str) and looks_like_picture(value)]
        role = split_named(data.get("split") or "", str(path))
        file = next(filter(files.has, names), "".join(names[:1]))
        entry = Entry(file, (), role, class_name(data.get("group")))
        done = task.get("annotations") or task.get("completions") or []
        work = [_regions_and_answers(each["result"]) for each in done if not each.get("was_cancelled")]
        entries.append(with_shapes(entry, work[-1][0] if work else None, _shape))
        answers.append([answer for _, its in work for answer in its])
    questions = list(dict.fromkeys(_question(answer) for its in answers for answer in its))
    questions = [each for each in questions if title_of(each) in LABEL_TITLES - {"choice"}] or questions
    if len(questions) > 1 and not any(entry.drawn for entry in entries):
        raise unclear(questions, path)
    for number, its in enumerate(answers):
        chosen = [answer["value"] for answer in its if _question(answer) in questions]
        entries[number] = entries[number]._replace(labels=words_of(chosen, str(path)))
    return Reading(path, entries, "Label Studio", for_shapes=True)


def _question(answer: Any) -> str:
    return answer.get("from_name", "choice")


def _regions_and_answers(results: Any) -> tuple[list[Any], list[Any]]:
    """A shape and its class may be two results with one id, which are joined. A relation has no value."""
    regions: dict[Any, Any] = {}
    answers = []
    for number, result in enumerate(each for each in results if "value" in each):
        value, key = result["value"], result.get("id") or number
        if result["type"] in ANSWERS and not PLACES & value.keys():
            answers += [result] * (result["type"] in CHOICES)
            continue
        # Programs that write annotations may give two shapes one id.
        first = regions.get(key, {})
        if any(first.get(name, value[name]) != value[name] for name in PLACES & value.keys()):
            key = key, number
        regions[key] = {**regions.get(key, {}), **result, **value}
    return list(regions.values()), answers


def _shape(region: Any) -> LabelledBox | list[complex]:
    """In shares of the picture."""
    given = [value for key, value in region.items() if key.endswith("labels") and value]
    labels = given[0] if given else region.get("choices", [""])
    if len(labels) > 1:
        raise ValueError(f"one shape has the classes {' and '.join(labels)}")
    label, rotation = class_name(labels[0]), region.get("rotation")
    if "rle" in region:
        pixels = brush_pixels(region["rle"], region["original_width"], region["original_height"])
        return painted(label, pixels, sized(label, 0, 0, 1, 1))
    if "points" in region:
        return polygon(label, [point / 100 for point in points_of(region["points"])])
    if "x" not in region:
        raise ValueError(f"a result of the type {region['type']} is not read")
    # A rotation needs both axes on one scale. It is about an ellipse's centre, and a box's top left corner.
    aspect = region["original_width"] / region["original_height"] if rotation else 1
    start = complex(region["x"] * aspect, region["y"])
    if "radiusX" in region:
        points = oval(start, region["radiusX"] * aspect, region["radiusY"], rotation)
    elif "height" in region:
        box = sized(label, start.real, start.imag, region["width"] * aspect, region["height"])
        points = turned(corners(box), rotation, start)
    else:
        points = [start]
    shares = [complex(point.real / aspect, point.imag) / 100 for point in points]
    return polygon(label, shares) if "radiusX" in region else around(label, shares) if shares[1:] else shares
