"""DFT, STFT, the windows and MelWeightMatrix."""

from pathlib import Path

import numpy as np
import pytest
from harness.converter import assert_same
from harness.export_runs import check_runs, fixed_and_free
from harness.exports import OnnxGraph, each_target, export, export_refusal
from harness.graphs import floats
from harness.onnx_networks import ints


def by_numpy(x, length, axis, inverse, onesided):
    """ONNX Runtime's own DFT loses digits at lengths that are no power of two."""
    signal = x.astype("d") @ [1, 1j][: x.shape[-1]]
    name = ("i" if inverse else "") + ("r" if onesided else "") + "fft"
    y = getattr(np.fft, name)(signal.real if name == "rfft" else signal, length, axis)
    return (y[..., None] if name == "irfft" else np.stack([y.real, y.imag], -1)).astype("f")


KINDS = [(1, 0, 0), (1, 0, 1), (2, 0, 0), (2, 1, 0), (2, 1, 1)]


def check_transforms(target, sizes, lengths, is_free=False):
    graph = OnnxGraph(17)
    shapes = {parts: is_free and ["n", "points", 3, parts] for parts in (1, 2)}
    names = {parts: graph.input(floats(2, sizes[0], 3, parts), shapes[parts]) for parts in (1, 2)}
    outputs = {}
    for length in lengths:
        for parts, inverse, onesided in KINDS:
            given = length and np.int64(length)
            name = graph.add("DFT", names[parts], given, inverse=inverse, onesided=onesided)
            outputs[name] = names[parts], length, 1, inverse, onesided
    model = export(graph.save(list(outputs)), target)
    for size in sizes:
        feeds = {names[parts]: floats(2, size, 3, parts) for parts in names}
        results = model(feeds)
        for name, (x, *settings) in outputs.items():
            assert_same([results[name]], [by_numpy(feeds[x], *settings)])


@each_target
def test_short_composite_and_prime_lengths(target):
    check_transforms(target, [300], [None, 1, 7, 1000, 1031])


@each_target
def test_a_free_length(target):
    check_transforms(target, [37, 2, 1200], [None, 16], is_free=True)


def test_a_long_transform_needs_no_large_matrix_and_equal_ones_share_theirs():
    graph = OnnxGraph(20)
    long, short = floats(1, 2**17, 1), floats(1, 512, 1)
    outputs = [graph.add("DFT", graph.input(x), onesided=1) for x in [long, short, short, short]]
    results = export(graph.save(outputs), "tflite")(graph.feeds)
    assert_same([results[outputs[0]]], [by_numpy(long, None, 1, 0, 1)])
    assert Path("exported.tflite").stat().st_size < 1.5e6


@fixed_and_free
def test_short_time_transforms(target, is_free):
    graph = OnnxGraph(17)
    arrays = [floats(2, 2500, 1), floats(2, 2500, 2), floats(2, 2500), np.array(50), floats(32)]
    shapes = [is_free and ["n", "samples", *x.shape[2:]] for x in arrays[:3]] + [None, None]
    real, pairs, flat, step, window = map(graph.input, arrays, shapes)

    def stft(x, step, window=None, length=None, **attributes):
        step = step if isinstance(step, str) else np.int64(step)
        return graph.add("STFT", x, step, window, length and np.int64(length), **attributes)

    outputs = [
        stft(real, 160, graph.add("HannWindow", np.int64(512)), 512),
        stft(real, 100, graph.add("BlackmanWindow", np.int64(16), periodic=0), onesided=0),
        stft(flat, 300, graph.add("HammingWindow", np.int64(1024))),
        stft(real, 1500, length=1024),
        stft(real, 31, length=1024),
        stft(pairs, 7, length=8, onesided=0),
        stft(real, step, window),
        stft(real, 9, window),
    ]
    shorter = [x[:1, :1024] for x in arrays[:3]] + [np.array(3), arrays[4]]
    check_runs(graph, outputs, target, *[shorter] * is_free)


def test_the_phase_of_a_negative_mean_is_on_onnx_runtimes_side():
    graph = OnnxGraph(17)
    x = graph.input(floats(1, 1300, 1) / 10 - 1)
    outputs = []
    for length in (16, 20, 400, 1024, 1200):
        spectra = graph.add("STFT", x, np.int64(50), None, np.int64(length))
        part = graph.add("Slice", spectra, ints(0, 1), ints(1, 2), ints(2, 3))
        outputs.append(graph.add("Greater", part, np.float32(0)))
    graph.check(outputs, "tflite")


@each_target
def test_mel_weights(target):
    def arguments(bins, length, rate, lower, upper):
        return [*map(np.array, [bins, length, rate]), np.array(lower, "f"), np.array(upper, "f")]

    graph = OnnxGraph(17)
    given = map(graph.input, arguments(10, 64, 8000, 100, 3800))
    settings = [arguments(80, 512, 16000, 0, 8000), arguments(40, 401, 22050, 125, 7600), given]
    graph.check([graph.add("MelWeightMatrix", *each) for each in settings], target)


def test_constant_mel_weights_are_folded():
    graph = OnnxGraph(17)
    sizes, edges = map(np.int64, [80, 512, 16000]), map(np.float32, [0, 8000])
    weights = graph.add("MelWeightMatrix", *sizes, *edges)
    model = graph.check(graph.add("MatMul", graph.input(floats(3, 257)), weights), "tflite")
    assert set(model.ops) - {"DELEGATE"} == {"FULLY_CONNECTED"}


@pytest.mark.parametrize(
    ("op", "shape", "arguments"),
    [
        ("DFT", [1, 4, 3], []),
        ("DFT", [1, 4, 1], [0]),
        ("DFT", [1, 4, 1], [4, -1]),
        ("STFT", [1, 4, 1], [0]),
        ("STFT", [1, 4, 1], [1, None, 5]),
    ],
)
def test_a_transform_that_has_no_meaning(op, shape, arguments):
    graph = OnnxGraph(20)
    arguments = [None if each is None else np.int64(each) for each in arguments]
    path = graph.save(graph.add(op, graph.input(floats(*shape)), *arguments, name="spectrum"))
    assert "spectrum" in export_refusal(3, path)
