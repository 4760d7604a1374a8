"""One set of pictures, written as each tool would write it."""

import base64
import csv
import io
import json
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import escape, quoteattr

import numpy as np
from PIL import Image
from pycocotools import mask as coco_mask

from edge.data.fetched import COCO, UNREVIEWED
from edge.sinks.collect import exports


class Thing(NamedTuple):
    """Its box in pixels, of which the top right quarter is missing from its mask."""

    label: str
    left: int
    top: int
    right: int
    bottom: int

    @property
    def xywh(self):
        return [self.left, self.top, self.right - self.left, self.bottom - self.top]

    @property
    def corners(self):
        _, left, top, right, bottom = self
        x, y = (left + right) // 2, (top + bottom) // 2
        return [(left, top), (x, top), (x, y), (right, y), (right, bottom), (left, bottom)]

    def pixels(self, size):
        mask, (x, y) = np.zeros(size[::-1], bool), self.corners[2]
        mask[self.top : self.bottom, self.left : x] = mask[y : self.bottom, x : self.right] = True
        return mask

    def cut_out(self, size):
        return self.pixels(size)[self.top : self.bottom, self.left : self.right]


class Picture(NamedTuple):
    stem: str
    size: tuple
    things: list

    @property
    def name(self):
        return f"{self.stem}.jpg"

    def shares(self, values, scale=1):
        return [scale * value / self.size[n % 2] for n, value in enumerate(np.ravel(values).tolist())]

    def mask(self, classes):
        mask = np.zeros(self.size[::-1], np.uint8)
        for thing in self.things:
            mask[thing.pixels(self.size)] = 1 + classes.index(thing.label)
        return mask


def table(rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


def row_runs(pixels):
    edges = np.flatnonzero(np.diff(pixels.ravel(), prepend=False))
    return np.diff([0, *edges, pixels.size]).tolist()


def packed(thing, picture):
    rle = coco_mask.encode(np.asfortranarray(thing.pixels(picture.size), np.uint8))
    return {"size": rle["size"], "counts": rle["counts"].decode()}


def yolo(pictures, classes, kind):
    def line(thing, picture):
        x, y, width, height = picture.shares(thing.xywh)
        box, corners = [x + width / 2, y + height / 2, width, height], picture.shares(thing.corners)
        values = {"box": box, "pose": [*box, *corners[:2], 2, *corners[4:6], 2], "polygon": corners}[kind]
        return " ".join(map(str, [classes.index(thing.label), *values]))

    files = {f"labels/{p.stem}.txt": "\n".join(line(thing, p) for thing in p.things) for p in pictures}
    return {**files, "data.yaml": f"names: {json.dumps(classes, ensure_ascii=False)}"}


def voc(pictures, classes, kind):
    def element(thing, picture):
        edges = picture.shares(thing[1:]) if kind == "shares" else thing[1:]
        box = "".join(f"<{tag}>{v}</{tag}>" for tag, v in zip(("xmin", "ymin", "xmax", "ymax"), edges))
        return f"<object><name>{escape(thing.label)}</name><bndbox>{box}</bndbox></object>"

    return {
        f"Annotations/{p.stem}.xml": f"<annotation><size><width>{p.size[0]}</width><height>{p.size[1]}"
        f"</height></size>{''.join(element(thing, p) for thing in p.things)}</annotation>"
        for p in pictures
    }


def coco(pictures, classes, kind):
    def shape(thing, picture):
        return {
            "box": {"bbox": thing.xywh},
            "shares": {"bbox": picture.shares(thing.xywh)},
            "polygon": {"bbox": thing.xywh, "segmentation": [np.ravel(thing.corners).tolist()]},
            "mask": {"bbox": thing.xywh, "segmentation": packed(thing, picture), "iscrowd": 1},
        }[kind]

    content = {
        "categories": [{"id": n, "name": name} for n, name in enumerate(classes)],
        "images": [
            {"id": n, "file_name": p.name, "width": p.size[0], "height": p.size[1]}
            for n, p in enumerate(pictures)
        ],
        "annotations": [
            {"image_id": n, "category_id": classes.index(thing.label), **shape(thing, p)}
            for n, p in enumerate(pictures)
            for thing in p.things
        ],
    }
    return {"annotations/instances_default.json": content}


def cvat(pictures, classes, kind):
    def element(thing, picture):
        fields = {
            "tag": {},
            "box": dict(zip(("xtl", "ytl", "xbr", "ybr"), thing[1:])),
            "polygon": {"points": ";".join(f"{x},{y}" for x, y in thing.corners)},
            "mask": dict(zip(("left", "top", "width", "height"), thing.xywh))
            | {"rle": ", ".join(map(str, row_runs(thing.cut_out(picture.size))))},
        }[kind] | {"label": thing.label}
        return f"<{kind} {' '.join(f'{key}={quoteattr(str(value))}' for key, value in fields.items())}/>"

    images = (
        f'<image name="{p.name}" width="{p.size[0]}" height="{p.size[1]}">'
        f"{''.join(element(thing, p) for thing in p.things)}</image>"
        for p in pictures
    )
    return {"annotations.xml": f"<annotations>{''.join(images)}</annotations>"}


def datumaro(pictures, classes, kind):
    def mark(thing, picture):
        shape = {
            "bbox": thing.xywh,
            "points": np.ravel(thing.corners).tolist(),
            "rle": packed(thing, picture),
        }
        key = {"label": None, "bbox": "bbox", "polygon": "points", "mask": "rle"}[kind]
        return {"type": kind, "label_id": classes.index(thing.label), **({key: shape[key]} if key else {})}

    items = [
        {"image": {"path": p.name, "size": p.size[::-1]}, "annotations": [mark(t, p) for t in p.things]}
        for p in pictures
    ]
    categories = {"label": {"labels": [{"name": name} for name in classes]}}
    return {"annotations/default.json": {"categories": categories, "items": items}}


def label_studio(pictures, classes, kind):
    def results(number, thing, picture):
        box = dict(zip(("x", "y", "width", "height"), picture.shares(thing.xywh, 100)))
        corners = {"points": np.reshape(picture.shares(thing.corners, 100), (-1, 2)).tolist()}
        place = {} if kind == "choices" else corners if kind.startswith("polygon") else box
        if kind in ("rectangle", "polygon"):
            values = {kind: place, "labels": {**place, "labels": [thing.label]}}
        else:
            values = {kind: {**place, kind: [thing.label]}}
        return [{"id": f"r{number}", "type": key, "value": value} for key, value in values.items()]

    def task(picture):
        result = [each for n, thing in enumerate(picture.things) for each in results(n, thing, picture)]
        return {
            "data": {"image": f"/data/upload/1/0a1b2c3d-{picture.name}"},
            "annotations": [{"result": result}],
        }

    return {"project.json": list(map(task, pictures))}


def labelme(pictures, classes, kind):
    def shape(thing, picture):
        points = thing.corners if kind == "polygon" else [thing[1:3], thing[3:]]
        mask = None
        if kind == "oriented_rectangle":
            points = [thing[1:3], (thing.right, thing.top), thing[3:], (thing.left, thing.bottom)]
        if kind == "mask":
            Image.fromarray(thing.cut_out(picture.size).astype(np.uint8)).save(file := io.BytesIO(), "PNG")
            points[1], mask = (thing.right - 1, thing.bottom - 1), base64.b64encode(file.getvalue()).decode()
        return {"label": thing.label, "shape_type": kind, "points": points, "mask": mask}

    return {
        f"images/{p.stem}.json": {"shapes": [shape(thing, p) for thing in p.things], "imagePath": p.name}
        | dict(zip(("imageWidth", "imageHeight"), p.size))
        for p in pictures
    }


def csv_file(pictures, classes, kind):
    titles, cells = {
        "class": ([], lambda thing: []),
        "corners": (["xmin", "ymin", "xmax", "ymax"], lambda thing: thing[1:]),
        "sizes": (["bbox_x", "bbox_y", "bbox_width", "bbox_height"], lambda thing: thing.xywh),
    }[kind]
    rows = [[p.name, thing.label, *cells(thing)] for p in pictures for thing in p.things]
    rows += [[p.name] for p in pictures if not p.things]
    return {"labels.csv": table([["filename", "class", *titles], *rows])}


def edge_impulse(pictures, classes, kind):
    def box(thing):
        return dict(zip(("label", "x", "y", "width", "height"), [thing.label, *thing.xywh]))

    boxes = {p.name: list(map(box, p.things)) for p in pictures}
    return {"images/bounding_boxes.labels": {"version": 1, "boundingBoxes": boxes}}


def fiftyone(pictures, classes, kind):
    def box(thing, picture):
        return {"label": classes.index(thing.label), "bounding_box": picture.shares(thing.xywh)}

    labels = {
        p.stem: [box(t, p) if kind == "box" else classes.index(t.label) for t in p.things] for p in pictures
    }
    return {"labels.json": {"classes": classes, "labels": labels}}


def create_ml(pictures, classes, kind):
    def box(thing):
        x, y, width, height = thing.xywh
        place = {"x": x + width / 2, "y": y + height / 2, "width": width, "height": height}
        return {"label": thing.label, "coordinates": place} if kind == "box" else thing.label

    return {
        "annotations.json": [{"image": p.name, "annotations": list(map(box, p.things))} for p in pictures]
    }


def vertex_ai(pictures, classes, kind):
    def record(picture):
        edges = [dict(zip(("xMin", "yMin", "xMax", "yMax"), picture.shares(t[1:]))) for t in picture.things]
        marks = [
            {"displayName": t.label, **(e if kind == "box" else {})} for t, e in zip(picture.things, edges)
        ]
        key = "boundingBoxAnnotations" if kind == "box" else "classificationAnnotations"
        return json.dumps({"imageGcsUri": f"gs://bucket/{picture.name}", key: marks})

    return {"data.jsonl": "\n".join(map(record, pictures))}


def listed(pictures, classes, kind):
    lines = (f"images/{p.name} {classes.index(p.things[0].label)}" for p in pictures)
    return {"train.txt": "\n".join(lines), "classes.txt": "\n".join(classes)}


def mask_files(pictures, classes, kind):
    colours = np.array([(0, 0, 0), (128, 0, 0), (0, 128, 0), (0, 64, 128)], np.uint8)
    masks, names = {f"masks/{p.stem}.png": p.mask(classes) for p in pictures}, ["background", *classes]
    if kind == "numbers":
        return {**masks, "classes.txt": "\n".join(names)}
    lines = (f"{name}:{','.join(map(str, colour))}::" for name, colour in zip(names, colours))
    return {**{name: colours[mask] for name, mask in masks.items()}, "labelmap.txt": "\n".join(lines)}


def ours(pictures, classes, kind):
    """What `fetch` writes. In Label Studio, a person then accepts each prediction."""

    def marked(picture):
        boxes = ({"label": t.label, "xyxy": picture.shares(t[1:]), "score": 0.9} for t in picture.things)
        marks = [exports._box(box, list(picture.size)) for box in boxes]
        if "mask" in kind:
            marks = exports._regions(picture.mask(classes), ["background", *classes])
        return exports.Marked(dict(zip(("width", "height"), picture.size)), marks)

    frames = {picture.name: marked(picture) for picture in pictures}
    if "COCO" in kind:
        return {f"images/{COCO}": exports.to_coco(frames, classes, UNREVIEWED).decode()}
    tasks = json.loads(exports.to_label_studio(frames))
    return {"project.json": [{**task, "annotations": task["predictions"]} for task in tasks]}


def write_set(root, pictures, classes, writer, kind):
    photo = np.random.default_rng(0).integers(256, size=(200, 200, 3), dtype=np.uint8)
    photos = {f"images/{p.name}": photo[: p.size[1], : p.size[0]] for p in pictures}
    for name, content in {**photos, **writer(pictures, classes, kind)}.items():
        (path := Path(root, name)).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            Image.fromarray(content).save(path)
        else:
            path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return Path(root)
