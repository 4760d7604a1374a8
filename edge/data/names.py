"""What the names of folders and files mean: a role, a class, or a set of photos."""

from __future__ import annotations

import re
import textwrap
import unicodedata
from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import Path

from edge.core.errors import UserError
from edge.core.pretrained import VOC_TO_COCO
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
BACKGROUNDS = re.compile(r"(?:backgrounds?|negatives?)(?:[ _-]images)?", re.IGNORECASE)
# Of a mask's classes.
BACKGROUND_NAMES = re.compile(r"_*(?:background|bg)_*", re.IGNORECASE)
PHOTO_FOLDERS = re.compile(r"(?:jpeg)?images?|image_2|imgs?|photos|leftimg8bit|rgb", re.IGNORECASE)
LABEL_FOLDERS = re.compile(r"labels?|ann(?:s|ots?|otations?)?|xmls?", re.IGNORECASE)
MASK_FOLDERS = re.compile(
    r"masks?(?:_\w+)?|labels?|ann|\w*annot\w*|semantic|gt|gtfine|ground[ _-]?truth|segmentation\w*|trimaps",
    re.IGNORECASE,
)
ABOUT_LABELS = re.compile(r"label|annot", re.IGNORECASE)
TABLES, JSON = {".csv", ".tsv"}, {".json", ".jsonl", ".ndjson", ".labels", ".manifest", ".geojson", ".odgt"}
YAML = {".yaml", ".yml"}
UNREAD_KINDS = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods", ".numbers"), "a spreadsheet"),
    **dict.fromkeys((".parquet", ".arrow", ".feather"), "a Parquet or Arrow file"),
    **dict.fromkeys((".tfrecord", ".tfrecords", ".tfrec", ".record"), "a TFRecord file"),
    **dict.fromkeys((".h5", ".hdf5", ".npz", ".npy", ".pkl", ".pickle", ".mat"), "a file of arrays"),
    **dict.fromkeys((".sqlite", ".db", ".datum"), "a database"),
}
OTHER_TEXT = {".data", ".lst", ".idl", ".gt", ".ann", ".pts", ".bbox"}
LABEL_SUFFIXES = {*TABLES, *JSON, *YAML, *UNREAD_KINDS, *OTHER_TEXT, ".xml", ".txt"}


def is_storage(name: str) -> bool:
    """True for the name of a folder that only keeps pictures and their labels apart."""
    return bool(PHOTO_FOLDERS.fullmatch(name) or LABEL_FOLDERS.fullmatch(name))


@lru_cache(maxsize=4096)
def role_of(name: str) -> str | None:
    words = [word for word in re.split(r"[ _-]+", class_key(name)) if word not in FILLERS]
    return ROLES.get(words[0]) if len(words) == 1 else None


@lru_cache(maxsize=4096)
def split_of(name: str) -> str | None:
    """The role in the names of detection sets too: train2017, obj_train_data and instances_val."""
    return role_of(re.sub(r"(?i)^(?:obj|instances)_|annotations?|[._]coco$|20\d\d$", "", name).strip("_-. "))


def class_key(label: str) -> str:
    """The same for "Hot dog" and "hot_dog"."""
    return re.sub(r"(?<=\w)[ _-]+(?=\w)", " ", unicodedata.normalize("NFKC", label).casefold().strip())


def refuse_two_spellings(labels: Collection[str], origin: object) -> None:
    """Only letters, such as A and a, may differ in nothing but case."""
    first: dict[str, str] = {}
    for label in sorted(labels):
        if (other := first.setdefault(class_key(label), label)) != label and len(label) > 1:
            raise UserError(
                f"{origin}: {other!r} and {label!r} may be one class or two. "
                "Spell them alike, or make them differ in more than case and spacing."
            )


def as_spelt_in(used: Collection[str], labels: Sequence[str]) -> list[str]:
    """A model's classes, each as a set spells it. VOC's names stand for COCO's, unless it has both."""
    spelt, own = {class_key(label): label for label in set(used) - set(labels)}, set(map(class_key, labels))
    for voc in (spelt.keys() & VOC_TO_COCO.keys()) - own:
        spelt.setdefault(VOC_TO_COCO[voc], spelt[voc])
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
