"""A classifier's graph for a smaller input. Its layers take any size, so only the declared shapes change."""

from __future__ import annotations

from itertools import count
from math import ceil

import numpy as np

from edge.runtime.foreign import onnx_file as onnx
from edge.runtime.foreign import tflite_file as tflite
from edge.util import protobuf
from edge.util.flatbuffer import Flatbuffer

TENSOR_BUFFER, BUFFER_DATA = 2, 0
# In onnx.proto: a value's type, its tensor type, and the shape in that.
VALUE_SHAPE, SHAPE_DIM, DIM_VALUE = (2, 1, 2), 1, 1


def resized_tflite(model: bytes, side_px: int) -> bytes:
    """The runtime resizes the tensors. Only the constants that depend on the size are changed here."""
    file = Flatbuffer(model)
    (graph,) = file.tables(file.root, tflite.SUBGRAPHS)
    buffers = file.tables(file.root, tflite.BUFFERS)
    tensors = {file.text(tensor, tflite.NAME): tensor for tensor in file.tables(graph, tflite.TENSORS)}
    whole_px = file.vector(tensors["picture"], tflite.SHAPE, "<i4")[1]
    for name, tensor in tensors.items():
        buffer = buffers[file.scalar(tensor, TENSOR_BUFFER, "<I")]
        if name in ("offset", "offset.half"):
            # The mean, once for each pixel of a row.
            width = file.vector(tensor, tflite.SHAPE, "<i4")[0]
            file.put(tensor, tflite.SHAPE, np.array([side_px, 3], "<i4"))
            if len(row := file.vector(buffer, BUFFER_DATA, "u1")):
                file.put(buffer, BUFFER_DATA, row[: len(row) // width * side_px])
        elif name.endswith(".size"):
            # A slice of channels, whose output tflite-runtime 2.13 does not resize.
            shape = file.vector(buffer, BUFFER_DATA, "u1").view("<i4")
            stride = next(2**n for n in count() if ceil(whole_px / 2**n) <= shape[1])
            shape[1:3] = ceil(side_px / stride)
            file.put(buffer, BUFFER_DATA, shape.view("u1"))
            file.put(tensors[name.rpartition(".")[0]], tflite.SHAPE, shape)
    return bytes(file.content)


def resized_onnx(model: bytes, side_px: int) -> bytes:
    dims = (protobuf.field(SHAPE_DIM, protobuf.integer(DIM_VALUE, n)) for n in (1, 3, side_px, side_px))
    model = protobuf.changed(model, (onnx.GRAPH, onnx.INPUTS, *VALUE_SHAPE), lambda _: b"".join(dims))
    *tensor_type, shape = VALUE_SHAPE
    return protobuf.changed(model, (onnx.GRAPH, onnx.OUTPUTS, *tensor_type), lambda t: onnx.without(t, shape))


RESIZED = {".tflite": resized_tflite, ".onnx": resized_onnx}
