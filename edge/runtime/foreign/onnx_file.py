"""Reading another tool's ONNX file. The numbers are those of the fields in onnx.proto."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path

from edge.core.errors import UserError
from edge.runtime.foreign.signature import ULTRALYTICS_KEYS, Signature, Tensor, precision_of
from edge.util import protobuf

GRAPH, OPSETS, METADATA = 7, 8, 14
NODES, INITIALISERS, INPUTS, OUTPUTS = 1, 5, 11, 12
NODE_INPUTS, NODE_OUTPUTS, OPERATOR = 1, 2, 4
DATA_TYPE, NAME, RAW_DATA, EXTERNAL_DATA, DATA_LOCATION = 2, 8, 9, 13, 14
DTYPES = {1: "float32", 2: "uint8", 3: "int8", 10: "float16"}
KEEP_VALUES = {"Identity", "Cast", "Reshape", "Flatten", "Squeeze", "QuantizeLinear", "DequantizeLinear"}
SCORES = {
    **dict.fromkeys(("Softmax", "Sigmoid"), "probabilities"),
    **dict.fromkeys(("Gemm", "MatMul", "Add", "Conv", "GlobalAveragePool", "LogSoftmax"), "logits"),
}


def read_signature(path: Path, content: bytes) -> Signature:
    (graph,) = _parts(content, GRAPH)
    weights = {_texts(each, NAME)[0]: _number(each, DATA_TYPE) for each in _parts(graph, INITIALISERS)}
    producers = {name: node for node in _parts(graph, NODES) for name in _texts(node, NODE_OUTPUTS)}

    has_exp = any(_texts(node, OPERATOR) == ["Exp"] for node in producers.values())

    def tensor(described: memoryview) -> Tensor:
        (name,) = _texts(described, 1)
        dims = (_number(dim, 1) for dim in _parts(described, 2, 1, 2, 1))
        # A negative size, which some exporters write for a dynamic axis, is stored as a huge one.
        shape = tuple(dim if dim < 2**63 else 0 for dim in dims)
        dtype = next((DTYPES.get(_number(kind, 1)) for kind in _parts(described, 2, 1)), None)
        operator, source = "Identity", name
        while operator in KEEP_VALUES and (node := producers.pop(source, None)):
            operator, source = _texts(node, OPERATOR)[0], [*_texts(node, NODE_INPUTS), ""][0]
        return Tensor(name, shape, dtype, scores=SCORES.get(operator))

    inputs, outputs = ([tensor(each) for each in _parts(graph, side)] for side in (INPUTS, OUTPUTS))
    precision = precision_of({DTYPES.get(kind) for kind in weights.values()})
    stored = pairs(content, METADATA)
    embedded: dict[str, str] = {key: stored[key] for key in ULTRALYTICS_KEYS if key in stored}
    pictures = [each for each in inputs if each.name not in weights]
    return Signature(pictures, outputs, precision, embedded, has_exp=has_exp)


def opset_of(content: bytes) -> int:
    """The version of ONNX's own operators that it uses."""
    own = (each for each in _parts(content, OPSETS) if "".join(_texts(each, 1)) in ("", "ai.onnx"))
    return max((_number(each, 2) for each in own), default=0)


def with_weights_inside(path: Path, content: bytes) -> bytes:
    """torch.onnx.export leaves the weights in a second file by default. We load and bundle one file."""

    @lru_cache(maxsize=None)
    def read(name: str) -> bytes:
        if Path(name).name != name or not (path.parent / name).is_file():
            raise UserError(f"{path} keeps its weights in {name}, which is not beside it. Copy both files.")
        return (path.parent / name).read_bytes()

    def inlined(tensor: protobuf.Field) -> bytes | memoryview:
        where = tensor.number == INITIALISERS and pairs(tensor.payload, EXTERNAL_DATA)
        if not where:
            return tensor.whole
        data, start = read(where["location"]), int(where.get("offset", 0))
        raw = data[start : start + int(where.get("length", len(data)))]
        if len(raw) < int(where.get("length", 0)):
            raise UserError(f"{path.parent / where['location']} is cut short. Copy it again.")
        rest = without(tensor.payload, EXTERNAL_DATA, DATA_LOCATION, RAW_DATA)
        return protobuf.field(INITIALISERS, rest + protobuf.field(RAW_DATA, raw))

    (graph,) = _parts(content, GRAPH)
    whole = b"".join(map(inlined, protobuf.fields(graph)))
    return without(content, GRAPH) + protobuf.field(GRAPH, whole)


def _parts(message: bytes | memoryview, number: int, *deeper: int) -> list[memoryview]:
    found = [field for field in protobuf.fields(message) if field.number == number]
    if any(len(field.payload) != field.value for field in found):
        raise ValueError("the file is cut short")
    parts = [field.payload for field in found]
    return [inner for part in parts for inner in _parts(part, *deeper)] if deeper else parts


def without(message: bytes | memoryview, *numbers: int) -> bytes:
    return b"".join(field.whole for field in protobuf.fields(message) if field.number not in numbers)


def _texts(message: memoryview, number: int) -> list[str]:
    return [str(part, "utf-8") for part in _parts(message, number)]


def _number(message: memoryview, number: int) -> int:
    return next((field.value for field in protobuf.fields(message) if field.number == number), 0)


def pairs(message: bytes | memoryview, number: int) -> dict[str, str]:
    return {"".join(_texts(pair, 1)): "".join(_texts(pair, 2)) for pair in _parts(message, number)}
