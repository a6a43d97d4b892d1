"""The ways in which a TFLite file stores constants."""

from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from harness.converter import assert_same, convert, inspect, refusal
from harness.graphs import floats
from harness.tflite_models import quantization
from loader.tflite.containers import save_with_weights_at
from loader.tflite.judging import assert_like_litert, litert
from loader.tflite.samples import adding, compressed_level, dense_level, sparse_weights

from loader.tflite import samples

X = floats(2, 3)
SEGMENTS, INDICES = [0, 2, 2, 3, 5], [0, 5, 3, 1, 2]


@pytest.mark.parametrize("kind", ["Int32Vector", "Uint16Vector", "Uint8Vector"])
def test_sparse_rows(kind):
    levels = [dense_level(4), compressed_level(SEGMENTS, INDICES, kind)]
    assert_like_litert(sparse_weights(levels, 5).save(), floats(4, 6))


def test_sparse_columns():
    levels = [dense_level(6), compressed_level([0, 1, 1, 3, 3, 3, 4], [3, 0, 2, 1])]
    assert_like_litert(sparse_weights(levels, 4, [1, 0]).save(), floats(4, 6))


def test_sparse_blocks():
    assert_like_litert(samples.sparse_blocks().save(), floats(4, 6))


@pytest.mark.parametrize(
    ("segments", "indices"),
    [([0, 2, 2, 3], INDICES), ([0, 3, 2, 3, 5], INDICES), (SEGMENTS, [0, 6, 3, 1, 2])],
)
def test_damaged_sparse_layout(segments, indices):
    source = sparse_weights([dense_level(4), compressed_level(segments, indices)], 5)
    assert "sparse layout does not fit" in refusal(3, source.save())


@pytest.mark.parametrize("flags", [[], ["--dequantize"]])
def test_float16(flags):
    data = floats(40, 30, dtype=np.float16).tobytes()
    path = samples.dequantizing([40, 30], np.float16, data).save()
    model = assert_like_litert(path, floats(40, 30), flags=flags)
    assert (Path(model.path).stat().st_size > 2 * len(data)) == bool(flags)
    assert inspect(path)["quantization"] == "float16 weights"


@pytest.mark.parametrize("flags", [[], ["--dequantize"], ["--opset", 13]])
def test_int4_is_packed_across_rows(flags):
    assert_like_litert(samples.int4_weights().save(), floats(3, 5), flags=flags)
    assert inspect("model.tflite")["quantization"] == "int4 weights per channel"


@pytest.mark.parametrize(
    ("scales", "zeros", "cause"),
    [
        ([1, 2], [0, 0], "2 scales don't fit its shape"),
        ([1, 2, 3], [0, 1], "2 zero points for 3 scales"),
        ([1], [0, 1], "2 zero points for 1 scale"),
        ([np.nan], [0], "scale is negative or not finite"),
        ([1], [128], "zero point is no int8"),
    ],
)
def test_damaged_quantization(scales, zeros, cause):
    parameters = quantization(scales)
    parameters.zeroPoint = zeros
    source = samples.dequantizing([3, 2], np.int8, bytes(6), quantization=parameters)
    assert cause in refusal(3, source.save())


def test_strings():
    assert_like_litert(samples.words().save(), np.int32([2, 0, 1, 1]))


@pytest.mark.parametrize(("word", "cause"), [(0, "don't fit its shape"), (3, "are cut short")])
def test_damaged_strings(word, cause):
    source = samples.words()
    buffer = source.table.buffers[1]
    buffer.data = buffer.data.copy()
    buffer.data[4 * word] = 200
    assert f"its strings {cause}" in refusal(3, source.save())


@pytest.mark.parametrize("offset", [4096, 4097, 2**31 - 6, 2**32 + 3])
def test_weights_after_the_flatbuffer(offset):
    expected = litert(adding().save("plain.tflite"))(X)
    assert_same(convert(save_with_weights_at(adding(), offset))(X), expected)


def test_weights_after_the_flatbuffer_are_cut_short():
    path = Path(save_with_weights_at(adding(), 4096))
    path.write_bytes(path.read_bytes()[:-1])
    assert "it is cut short; copy or download it again" in refusal(3, path)


def test_one_buffer_under_several_types_and_shapes():
    source = adding()
    graph = source.main
    for shape, dtype in [([3], np.int32), ([3, 1], np.float32), ([2, 6], np.uint8)]:
        graph.output(shape, dtype, buffer=1)
    assert_like_litert(source.save(), X)


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("shape", [2, 3], "needs 24 bytes, but it has 12"),
        ("buffer", 0, "has no data"),
        ("buffer", 5, "lacks buffer 5"),
    ],
)
def test_weights_that_are_not_there(field, value, cause):
    source = adding()
    setattr(source.main.table.tensors[1], field, value)
    assert cause in refusal(3, source.save())


def test_weights_in_another_file():
    source = adding()
    weights = source.main.table.tensors[1]
    weights.buffer, weights.externalBuffer = 0, 1
    source.table.externalBufferGroups = [schema.ExternalBufferGroupT("weights.bin")]
    source.table.externalBuffers = [schema.ExternalBufferT(id=1, length=12)]
    message = refusal(4, source.save())
    assert "its data is in another file" in message and "--inputs" in message
    assert_same(convert("model.tflite", "--inputs", "x,w")(X, X[0]), [X + X[0]])


def test_fault_in_weights_that_no_output_needs():
    source = adding()
    graph = source.main
    graph.op("SIN", [graph.tensor([9], buffer=1)], [graph.tensor([9])])
    assert_same(convert(source.save())(X), litert(adding().save())(X))
