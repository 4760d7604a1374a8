"""Keeping the metadata inside a model's file, or beside an engine. A .param holds it as a .tflite does."""

from __future__ import annotations

import io
import json
import zipfile
from pathlib import Path
from typing import Any

from edge.core.errors import UserError
from edge.core.metadata import DECODERS, FACE, FORMAT_VERSION, PAD, ModelMetadata, require_known_version
from edge.runtime.foreign import onnx_file
from edge.runtime.foreign.describe import DAMAGE, describe
from edge.runtime.foreign.options import RESIZE_RULES, ModelOptions
from edge.tasks import TASKS
from edge.util import protobuf
from edge.util.files import sha256

ZIP_MEMBER = "smobilenet.json"
ZIP_HASH_MEMBER = "model.sha256"
ONNX_KEY = "smobilenet"
# How our entry in `metadata_props` begins.
ONNX_KEY_FIELD = protobuf.field(1, ONNX_KEY.encode())
CHECKSUM_KEY, CHECKSUM_SINCE_VERSION = "sha256", 3
# We sign each file at its start, as TFLite's description or ONNX's producer, and again with the metadata at
# its end. Each mark includes its length, so that a path in another tool's file cannot pass for one.
MARKS = (b"\x0a\0\0\0smobilenet\0", b"\x12\x0asmobilenet", b"\x0a\x0asmobilenet\x12", ZIP_MEMBER.encode())


def sidecar_path(engine: Path) -> Path:
    return engine.with_name(engine.name + ".json")


def append_to_tflite(model: bytes, metadata: ModelMetadata) -> bytes:
    buffer = io.BytesIO(model)
    # A new archive, which leaves whole any that another tool has appended.
    buffer.seek(0, io.SEEK_END)
    members = {
        ZIP_MEMBER: metadata.to_json(),
        ZIP_HASH_MEMBER: sha256(model),
        "labels.txt": "\n".join(metadata.labels) + "\n",
    }
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, text in members.items():
            # A bare ZipInfo has a fixed date, so that the same model gives the same bytes.
            archive.writestr(zipfile.ZipInfo(name), text)
    return buffer.getvalue()


def append_to_onnx(model: bytes, metadata: ModelMetadata) -> bytes:
    """Protobuf messages that follow each other merge, so this adds to `metadata_props`."""
    stored = json.dumps(with_checksum(metadata, model), ensure_ascii=False)
    return model + protobuf.field(onnx_file.METADATA, ONNX_KEY_FIELD + protobuf.field(2, stored.encode()))


def with_metadata(path: Path, bare: bytes, metadata: ModelMetadata) -> bytes:
    return (append_to_onnx if path.suffix == ".onnx" else append_to_tflite)(bare, metadata)


def without_metadata(path: Path, content: bytes) -> bytes:
    if path.suffix != ".onnx":
        return _bare_tflite(content)
    return b"".join(field.whole for field in protobuf.fields(content) if not _holds_metadata(field))


def with_checksum(metadata: ModelMetadata, model: bytes = b"") -> dict[str, Any]:
    """The metadata as an ONNX file or an engine's sidecar stores it, as neither has a checksum of its own."""
    stored = metadata.to_stored()
    return {**stored, CHECKSUM_KEY: _checksum(stored, model)}


def is_ours(content: bytes) -> bool:
    """True also of a damaged file, which must never be run as another tool's."""
    return any(mark in content for mark in MARKS)


def read_model(path: Path, options: ModelOptions | None) -> tuple[bytes, ModelMetadata]:
    """Of any file but an engine. Without `options`, it must be one of ours."""
    content = path.read_bytes()
    if options is None or is_ours(content):
        return content, read_metadata(path, content)
    return describe(path, content, options)


def read_metadata(path: Path, content: bytes | None = None) -> ModelMetadata:
    """The metadata of a .tflite, .onnx or .trt file, whose `content` the caller may have read already."""
    holder = sidecar_path(path) if path.suffix == ".trt" else path
    content = holder.read_bytes() if content is None else content
    try:
        if path.suffix not in (".onnx", ".trt"):
            stored = json.loads(_tflite_metadata(content))
        elif path.suffix == ".onnx":
            stored = json.loads(onnx_file.pairs(content, onnx_file.METADATA)[ONNX_KEY])
        else:
            stored = json.loads(content)["record"]
        require_known_version(stored["format_version"], FORMAT_VERSION, path)
        if path.suffix == ".onnx":
            needed = stored["format_version"] >= CHECKSUM_SINCE_VERSION
            _verify(stored, without_metadata(path, content), needed)
        elif path.suffix == ".trt":
            _verify(stored, b"", needed=False)
        metadata = ModelMetadata.from_stored(stored)
    except DAMAGE as error:
        doubt = "" if is_ours(content) else ", or was not made by smobilenet"
        raise UserError(
            f"{holder} is damaged{doubt}. Copy it again, or remake it with `smobilenet convert`."
        ) from error
    if metadata.task not in TASKS:
        raise UserError(
            f"{path} is a model for the task `{metadata.task}`. Update smobilenet on this machine."
        )
    if metadata.decoder not in (None, *DECODERS):
        raise UserError(f"{path} needs the decoder `{metadata.decoder}`. Update smobilenet on this machine.")
    if metadata.input.resize not in (*RESIZE_RULES.values(), PAD, FACE):
        raise UserError(
            f"{path} needs pictures resized by `{metadata.input.resize}`. Update smobilenet on this machine."
        )
    return metadata


def _checksum(stored: dict[str, Any], model: bytes) -> str:
    return sha256(model + json.dumps(stored, sort_keys=True).encode())


def _verify(stored: dict[str, Any], model: bytes, needed: bool) -> None:
    if (needed or CHECKSUM_KEY in stored) and stored.pop(CHECKSUM_KEY) != _checksum(stored, model):
        raise ValueError("the file has changed since it was written")


def _bare_tflite(content: bytes) -> bytes:
    return content[: zipfile.ZipFile(io.BytesIO(content)).infolist()[0].header_offset]


def _tflite_metadata(content: bytes) -> bytes:
    archive = zipfile.ZipFile(io.BytesIO(content))
    # The runtimes trust a flatbuffer's offsets, so a damaged one can crash the process.
    if sha256(_bare_tflite(content)).encode() != archive.read(ZIP_HASH_MEMBER) or archive.testzip():
        raise ValueError("the model is not the one that the metadata was written for")
    return archive.read(ZIP_MEMBER)


def _holds_metadata(field: protobuf.Field) -> bool:
    return field.number == onnx_file.METADATA and field.payload[: len(ONNX_KEY_FIELD)] == ONNX_KEY_FIELD
