"""Photos and videos in class folders, with splits above or below the classes."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from itertools import permutations
from pathlib import Path

from edge.core.errors import UserError
from edge.data import LAYOUT, Part, Sample, Skipped
from edge.data.fetched import COCO, is_fetched, is_labelled_part
from edge.data.formats.mask_pairs import is_mask, is_mask_folder, masks_among
from edge.data.names import MASK_FOLDERS, PHOTO_FOLDERS, ROLES, UNLABELLED, class_key, role_of
from edge.data.videos import frames_of
from edge.imaging.loading import MOST_DEPTH, is_picture, is_video, visible_files
from edge.util.listing import loose_files, subfolders
from edge.util.text import is_plain, label_of

OR_A_CSV = "Or add a CSV of labels."
DOCUMENT_SUFFIXES = {"", ".txt", ".md", ".pdf", ".html", ".csv", ".tsv", ".json", ".xml", ".yaml", ".mat"}
# What downloads and projects keep beside their splits.
EXTRAS = re.compile(
    r"(?:^|[\W_])(?:pred|predict|predictions?|inference|test|eval|dev|holdout|unlabell?ed|extra|samples?|examples?"
    r"|unsorted|todo|old|backup|raw|runs|results|docs|annotations|masks|truth)(?:$|[\W\d_])",
    re.IGNORECASE,
)


class NoClasses(UserError):
    pass


def is_media(path: Path) -> bool:
    return is_picture(path) or is_video(path)


def past_wrappers(folder: Path, labels: Collection[str] = ()) -> Path:
    """Steps into a folder that only wraps the rest, as in most downloads. A class's folder never does."""
    for _ in range(MOST_DEPTH):
        inner = subfolders(folder)
        if len(inner) > 1:
            inner = [path for path in inner if not _only_holds_documents(path)]
        if any(path.name.lower() in ("labeled", "labelled") for path in inner):
            inner = [path for path in inner if not UNLABELLED.fullmatch(path.name)]
        if len(inner) != 1 or is_class(inner[0], labels) or role_of(inner[0].name) or is_taught(folder):
            break
        has_photos = any(map(is_media, loose_files(inner[0])))
        if not subfolders(inner[0]) or (has_photos and not _holds_classes(inner[0])):
            break
        folder = inner[0]
    return folder


def is_taught(folder: Path) -> bool:
    """True for a folder of the shots that the page took, on the board or as they were fetched."""
    fetched = is_labelled_part(folder) and not (folder / COCO).exists()
    return fetched or any((folder / name).exists() for name in ("taught.json", ".models.json"))


def is_class(folder: Path, labels: Collection[str]) -> bool:
    return class_key(label_of(folder.name)) in map(class_key, labels)


def _only_holds_documents(folder: Path) -> bool:
    return any(folder.iterdir()) and all(p.suffix.lower() in DOCUMENT_SUFFIXES for p in visible_files(folder))


def in_folders(root: Path, skipped: Skipped, labels: Collection[str] = ()) -> dict[str, Part]:
    """By role. `labels` are those that are known to be classes."""
    splits = {} if is_taught(root) else _splits(root, skipped, labels)
    if not splits:
        nested = _splits_lie_in_classes(root)
        found = _by_role(root, skipped, nested).items()
        return {role: Part(photos, str(root / "*" / role if nested else root)) for role, photos in found}
    parts: dict[str, Part] = {}
    for role, named in sorted(splits.items(), key=lambda item: item[0] != "train"):
        folder = _inside(named, labels)
        unlabelled = not subfolders(folder) and not any(map(is_video, loose_files(folder)))
        if role == "test" and parts and unlabelled:
            skipped.ignore(folder, "it has no class folders")
            continue
        parts[role] = Part(find_photos(folder, skipped), str(folder))
        labels = {*labels, *(photo.target for photo in parts[role].photos)}
    return parts


def _inside(split: Path, labels: Collection[str] = ()) -> Path:
    """Kaggle's downloads often have train/train."""
    return past_wrappers(split / split.name if subfolders(split) == [split / split.name] else split, labels)


def _splits(root: Path, skipped: Skipped, labels: Collection[str]) -> dict[str, Path]:
    """The folders of `root` by role; empty if it holds the classes itself."""
    named = _by_family(subfolders(root))
    named.update({folder: role for folder in subfolders(root) if (role := role_of(folder.name))})
    if not named:
        return {}
    others = [f for f in subfolders(root) if f not in named and any(map(is_media, visible_files(f)))]
    # Among other classes, a "train" may well be the kind that runs on rails, and "valid" not invalid.
    if others and (list(named.values()) == ["val"] or not any(_holds_classes(_inside(f)) for f in named)):
        if {"train"} < set(named.values()) and not any(is_class(f, labels) for f in named):
            raise NoClasses(f"{min(named)} has no class folders. {LAYOUT} {OR_A_CSV}")
        return {}
    rivals = [f for f in others if not EXTRAS.search(f.name) and not UNLABELLED.fullmatch(f.name)]
    if rivals and not _share_classes(list(named)):
        if any(is_class(folder, labels) for folder in (*named, *rivals)):
            return {}
        raise UserError(
            f"{min(named)} may be a split that holds the classes, or one class beside "
            f"{', '.join(f.name for f in rivals[:5])}. Name it as DATA if it holds the classes. "
            "If it is a class, put all the class folders into a new folder named train."
        )
    splits: dict[str, Path] = {}
    for folder, role in named.items():
        if splits.setdefault(role, folder) != folder:
            raise UserError(f"{splits[role]} and {folder} both look like {role} photos. Keep one.")
    for folder in others:
        skipped.ignore(folder, "it is not named train, val or test")
    return splits


def _share_classes(splits: list[Path]) -> bool:
    """True unless there is only one, or they hold different folders. A test folder may hold none."""
    names = [{class_key(inner.name) for inner in subfolders(_inside(split))} for split in splits]
    return len(names) > 1 and bool(set.intersection(*filter(None, names)) if any(names) else True)


def _by_family(folders: list[Path]) -> dict[Path, str]:
    """The roles of folders whose names differ only in them, as cars_train and cars_test do."""
    families: dict[tuple[str, ...], dict[Path, str]] = {}
    for folder in folders:
        words = re.findall(r"[^\W\d_]+", folder.name.lower())
        for word in set(words) & ROLES.keys():
            families.setdefault(tuple(w for w in words if w != word), {})[folder] = ROLES[word]
    return next((family for family in families.values() if {"train"} < set(family.values())), {})


def _splits_lie_in_classes(root: Path) -> bool:
    roles = [{role_of(inner.name) for inner in subfolders(folder)} for folder in subfolders(root)]
    return bool(roles) and any(all(role in its for its in roles) for role in ("train", "test"))


def _holds_classes(folder: Path) -> bool:
    """True if most of its pictures lie in subfolders, of which it has several."""
    if len(subfolders(folder)) < 2:
        return False
    pictures = [path for path in visible_files(folder) if is_media(path)]
    return sum(path.parent == folder for path in pictures) < len(pictures) / 2


def _by_role(folder: Path, skipped: Skipped, nested_splits: bool) -> dict[str, list[Sample]]:
    """The photos of a folder of classes. With `nested_splits`, cat/test holds test photos."""
    found: dict[str, list[Sample]] = {}
    classes = subfolders(folder) if is_taught(folder) else _without_masks(subfolders(folder), skipped)
    for class_folder in classes:
        if is_taught(class_folder):
            raise UserError(f"{class_folder} holds one model's taught shots, not a class. Name it as DATA.")
        if is_fetched(class_folder):
            raise UserError(
                f"{class_folder} holds a board's photos, and is not a class. "
                f"Move it out of {folder}, and name both as DATA."
            )
        inner = {path.name for path in subfolders(class_folder)}
        if len(inner) == len(classes) - 1 > 1 and inner == {c.name for c in classes} - {class_folder.name}:
            raise UserError(
                f"{class_folder} holds the other classes again. Move it away, or name it as DATA."
            )
        files: dict[str, list[Path]] = {}
        for path in _usable_files(class_folder, skipped):
            above = path.relative_to(class_folder).parts[:-1][:1] if nested_splits else ()
            files.setdefault(next(filter(None, map(role_of, above)), "train"), []).append(path)
        for role, paths in files.items():
            found.setdefault(role, []).extend(_photos(as_label(class_folder.name, folder), paths, skipped))
    loose = list(filter(is_media, loose_files(folder)))
    if not found and loose and all(map(is_video, loose)):
        _refuse_numbered_videos(loose)
        return {"train": [p for v in loose for p in _photos(as_label(v.stem, folder), [v], skipped)]}
    if not found:
        raise NoClasses(f"{folder} has no class folders with pictures in them. {LAYOUT} {OR_A_CSV}")
    for path in loose:
        skipped.add(path, "it is in no class folder")
    return found


def _without_masks(folders: list[Path], skipped: Skipped) -> list[Path]:
    """A folder of masks is no class. Photos and their masks alone are refused."""
    first = {f: path for f in folders if (path := next(filter(is_picture, visible_files(f)), None))}
    named = [folder for folder in first if MASK_FOLDERS.fullmatch(folder.name)]
    pairs = [(photos, masks) for photos in first if PHOTO_FOLDERS.fullmatch(photos.name) for masks in named]
    few = list(first) if len(folders) <= 3 else []
    for photos, masks in pairs or (p for p in permutations(few, 2) if _are_masks_of(*p)):
        raise UserError(
            f"{photos} and {masks.name} look like photos and their segmentation masks, not two classes. "
            f"Name {photos} as DATA if it holds class folders. If they are classes, rename one, and its "
            "files. To learn the masks, name the folders images and masks, and give `train` --task segment."
        )
    drawn = [folder for folder in first if is_mask_folder(folder.name) and is_mask(first[folder])]
    if not drawn or all(map(is_mask, first.values())):
        return folders
    for folder in drawn:
        skipped.ignore(folder, "it holds masks")
    return [folder for folder in folders if folder not in drawn]


def _are_masks_of(photos: Path, masks: Path) -> bool:
    """Whatever the folders are called: each file has the name of a photo, and only it looks like a mask."""
    by_stem = {path.stem: path for path in visible_files(photos) if is_picture(path)}
    files = list(filter(is_picture, visible_files(masks)))
    named = all(path.stem in by_stem and path.suffix.lower() != ".jpg" for path in files)
    some = files[:: 1 + len(files) // 5]
    return named and all(is_mask(path) and is_mask(by_stem[path.stem]) is False for path in some)


def find_photos(folder: Path, skipped: Skipped) -> list[Sample]:
    return _by_role(folder, skipped, nested_splits=False)["train"]


def class_photos(label: str, folder: Path, skipped: Skipped) -> list[Sample]:
    paths = _usable_files(folder, skipped)
    return _photos(label, paths, skipped) if paths else []


def _usable_files(class_folder: Path, skipped: Skipped) -> list[Path]:
    files = visible_files(class_folder)
    if not files:
        skipped.add(class_folder, "the folder is empty")
    stills = {path.with_suffix("") for path in files if is_picture(path)}
    masks = masks_among(list(filter(is_picture, files)))
    usable = []
    for path in files:
        if not is_media(path):
            skipped.add(path, "it is not a picture")
        elif path in masks:
            skipped.add(path, "it is the mask of a photo")
        elif is_video(path) and path.with_suffix("") in stills:
            skipped.add(path, "it is the moving part of a photo of the same name")
        else:
            usable.append(path)
    return usable


def _photos(label: str, paths: list[Path], skipped: Skipped) -> list[Sample]:
    """Each subfolder is a group, below the folder that holds them all; and so is each other video."""
    depth = len(Path(os.path.commonpath([path.parent for path in paths])).parts)
    photos = []
    for path in paths:
        grouped = len(path.parts) > depth + 1 or is_video(path)
        group = str(Path(*path.parts[: depth + 1])) if grouped else ""
        photos += [Sample(p, label, group) for p in (frames_of(path, skipped) if is_video(path) else [path])]
    return photos


def _refuse_numbered_videos(videos: list[Path]) -> None:
    first: dict[str, Path] = {}
    for video in videos:
        other = first.setdefault(re.sub(r"[\W\d_]+$", "", video.stem).lower(), video)
        if other != video:
            raise UserError(f"{other} and {video.name} may show one class or two. {LAYOUT}")


def as_label(name: str, folder: Path) -> str:
    if not is_plain(label_of(name)):
        raise UserError(f"The name {name!a} in {folder} is not plain UTF-8 text. Rename the folder.")
    return label_of(name)
