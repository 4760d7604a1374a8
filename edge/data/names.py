"""What the names of folders and files mean: a role, a class, or a set of photos."""

from __future__ import annotations

import re
import textwrap
import unicodedata
from collections.abc import Collection, Sequence
from pathlib import Path

from edge.core.errors import UserError
from edge.data.archive import bare_name, is_archive
from edge.data.fetched import is_labelled_part
from edge.util.files import as_given

ROLES = {
    "train": "train", "training": "train",
    "val": "val", "valid": "val", "validation": "val",
    "test": "test", "testing": "test",
}  # fmt: skip
# As in training_set, seg_test, train_images and val_labels.csv.
FILLERS = {"set", "data", "dataset", "images", "imgs", "img", "photos", "labels", "seg"}
# What FiftyOne, Datumaro, CVAT, Roboflow and Lobe call the pictures that have no label.
UNLABELLED = re.compile(r"_*unlabell?ed_*|no_label", re.IGNORECASE)
# Of a folder of good parts, as class keys. The page's "This one is fine" saves to fine.
GOOD_NAMES = (
    "good", "ok", "normal", "fine", "no anomaly", "no anomalies", "no defect", "no defects", "defect free",
    "non defective",
)  # fmt: skip


def role_of(name: str) -> str | None:
    words = [word for word in re.split(r"[ _-]+", class_key(name)) if word not in FILLERS]
    return ROLES.get(words[0]) if len(words) == 1 else None


def split_of(name: str) -> str | None:
    """The role in the names of detection sets too: train2017, obj_train_data and instances_val."""
    return role_of(re.sub(r"(?i)^(?:obj|instances)_|annotations?|[._]coco$|20\d\d$", "", name).strip("_-. "))


def class_key(label: str) -> str:
    """The same for "Hot dog" and "hot_dog"."""
    return re.sub(r"(?<=\w)[ _-]+(?=\w)", " ", unicodedata.normalize("NFKC", label).casefold().strip())


def as_spelt_in(used: Collection[str], labels: Sequence[str]) -> list[str]:
    """A model's classes, each as a set spells it."""
    spelt = {class_key(label): label for label in set(used) - set(labels)}
    return [label if label in used else spelt.get(class_key(label), label) for label in labels]


def require_classes(missing: Collection[str], labels: Sequence[str], things: str) -> None:
    """Refuses a set that has classes which the model lacks."""
    if missing:
        lacked, known = (textwrap.shorten(", ".join(names), 200) for names in (sorted(missing), labels))
        raise UserError(f"The model has no class {lacked}. Name the {things} as its classes: {known}")


def data_name(root: Path) -> str:
    """What a model's metadata calls its photos: the folder's name, and nothing of where it lies."""
    home = Path(as_given(root.parent) if is_labelled_part(root) else root).resolve()
    if home.is_file():
        home = home.with_name(bare_name(home)) if is_archive(home) else home.parent
    name = f"{home.parent.name}/{home.name}" if home.name.lower() in ROLES else home.name
    return name.encode(errors="replace").decode()
