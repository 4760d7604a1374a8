"""The record that travels inside every model file. docs/model-files.md describes the format."""

from __future__ import annotations

import io
import json
import zipfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from edge.errors import UserError
from edge.files import sha256
from edge.preprocess import RESIZE_RULE

FORMAT_VERSION = 1
ZIP_MEMBER = "smobilenet.json"
ZIP_HASH_MEMBER = "model.sha256"
ONNX_KEY = "smobilenet"
ONNX_METADATA_FIELD = 14


@dataclass(frozen=True)
class Record:
    labels: list[str]
    size_px: int
    arch: str
    checkpoint_hash: str
    trained_on: str
    synthetic: bool
    precision: str = "float32"
    resize: str = RESIZE_RULE
    # The file's own outputs for edge.check.check_picture, by output name.
    check: dict[str, list[float]] | None = None
    rejection: dict[str, Any] | None = None
    pruned: bool = False
    format_version: int = FORMAT_VERSION

    @property
    def provenance(self) -> str:
        return f"{self.trained_on} (synthetic)" if self.synthetic else self.trained_on

    def to_json(self) -> str:
        return json.dumps(asdict(self), ensure_ascii=False)


def require_known_version(version: int, known: int, path: Path) -> None:
    if version > known:
        raise UserError(
            f"{path} has format version {version}, and this smobilenet reads up to {known}. "
            "Update smobilenet on this machine."
        )


def sidecar_path(engine: Path) -> Path:
    return engine.with_name(engine.name + ".json")


def append_to_tflite(model: bytes, record: Record) -> bytes:
    buffer = io.BytesIO(model)
    members = {
        ZIP_MEMBER: record.to_json(),
        ZIP_HASH_MEMBER: sha256(model),
        "labels.txt": "\n".join(record.labels) + "\n",
    }
    with zipfile.ZipFile(buffer, "a") as archive:
        for name, text in members.items():
            # A bare ZipInfo has a fixed date, so that the same model gives the same bytes.
            archive.writestr(zipfile.ZipInfo(name), text)
    return buffer.getvalue()


def read_record(path: Path, content: bytes | None = None) -> Record:
    """The record of a .tflite, .onnx or .trt file, whose `content` the caller may have read already."""
    holder = sidecar_path(path) if path.suffix == ".trt" else path
    content = holder.read_bytes() if content is None else content
    try:
        if path.suffix == ".tflite":
            stored = json.loads(_tflite_record(content))
        elif path.suffix == ".onnx":
            stored = json.loads(_onnx_metadata(content)[ONNX_KEY.encode()])
        else:
            stored = json.loads(content)["record"]
        require_known_version(stored["format_version"], FORMAT_VERSION, path)
        record = Record(
            **{field.name: stored[field.name] for field in fields(Record) if field.name in stored}
        )
    except (zipfile.BadZipFile, LookupError, ValueError, TypeError) as error:
        raise UserError(
            f"{holder} is damaged, or was not made by smobilenet. "
            "Copy it again, or remake it with `smobilenet convert`."
        ) from error
    if record.resize != RESIZE_RULE:
        raise UserError(
            f"{path} needs pictures resized by `{record.resize}`. Update smobilenet on this machine."
        )
    return record


def _tflite_record(content: bytes) -> bytes:
    archive = zipfile.ZipFile(io.BytesIO(content))
    # The runtimes trust a flatbuffer's offsets, so a damaged one can crash the process.
    model = content[: archive.infolist()[0].header_offset]
    if sha256(model).encode() != archive.read(ZIP_HASH_MEMBER):
        raise ValueError("the model is not the one that the record was written for")
    return archive.read(ZIP_MEMBER)


def _onnx_metadata(content: bytes) -> dict[bytes, bytes]:
    entries = [
        dict(_protobuf_fields(payload))
        for number, payload in _protobuf_fields(memoryview(content))
        if number == ONNX_METADATA_FIELD
    ]
    return {bytes(entry[1]): bytes(entry.get(2, b"")) for entry in entries}


def _protobuf_fields(message: memoryview) -> Iterator[tuple[int, memoryview]]:
    """Number and payload of each length-delimited field. ONNX's top level has only those and varints."""
    position = 0
    while position < len(message):
        tag, position = _varint(message, position)
        value, position = _varint(message, position)
        if tag & 7 == 2:
            yield tag >> 3, message[position : position + value]
            position += value
        elif tag & 7:
            raise ValueError("not an ONNX model")


def _varint(message: memoryview, position: int) -> tuple[int, int]:
    value = 0
    for count in range(10):
        byte = message[position + count]
        value |= (byte & 0x7F) << (7 * count)
        if byte < 0x80:
            return value, position + count + 1
    raise ValueError("not an ONNX model")
