"""The tables of learning from unlabelled photos."""

from __future__ import annotations

from typing import Any

from benchmarks.tables.cells import Rows, data_name, mean_share

KINDS = {"alone": "none", "clean": "the rest", "mixed": "the rest, and as many unrelated"}
CASES = {
    "clean": "the rest",
    "uneven": "classes of 10 to 1",
    "run": "the rest, and 1,000 repeats of one",
    "unrelated": "the rest, and as many unrelated",
    "unnamed": "the rest, with one class unnamed",
}
SHARES = ("top1", "right_and_known", "unrelated_unknown")


def few_labels(figures: Any) -> Rows:
    titles = ["top-1", "right and not unknown", "unrelated photos called unknown"]
    rows: Rows = [["data", "unlabelled photos", "draws", *titles]]
    for name in dict.fromkeys(map(data_name, figures["models"])):
        for kind, words in KINDS.items():
            if draws := [row for row in figures["models"] if (data_name(row), row["kind"]) == (name, kind)]:
                rows.append([name, words, str(len(draws)), *(mean_share(draws, key) for key in SHARES)])
    return rows


def teacher_labels(figures: Any) -> Rows:
    rows: Rows = [["data", "unlabelled photos", "learned", "of those, right", "intruders learned"]]
    for row in figures["teacher"]:
        strays = "" if row["case"] in ("clean", "uneven") else f"{row['strays']:.1%}"
        rows.append(
            [data_name(row), CASES[row["case"]], f"{row['learned']:.0%}", f"{row['right']:.1%}", strays]
        )
    return rows
