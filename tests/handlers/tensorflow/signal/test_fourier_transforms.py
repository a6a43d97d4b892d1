import numpy as np
import pytest
import tensorflow as tf
from harness.complexes import complexes
from harness.converter import assert_same, convert
from harness.graphs import Frozen, floats, ints, positives
from harness.op_cases import case, cases_test

raw = tf.raw_ops


def complex_transforms(*suffixes):
    ops = [getattr(raw, op + suffix) for op in ("FFT", "IFFT") for suffix in suffixes]
    return lambda z: [op(input=z) for op in ops]


def real_transforms(*lengths, suffix=""):
    def transforms(x, z, *given):
        forward, inverse = getattr(raw, "RFFT" + suffix), getattr(raw, "IRFFT" + suffix)
        return [
            (forward(input=x, fft_length=n, Tcomplex=z.dtype),
             inverse(input=z, fft_length=n, Treal=x.dtype))
            for n in lengths + given
        ]  # fmt: skip

    return transforms


def there_and_back(x):
    spectra = tf.signal.stft(x, 48, 16, pad_end=True)
    window = tf.signal.inverse_stft_window_fn(16)
    return spectra, tf.signal.inverse_stft(spectra, 48, 16, window_fn=window)


def spectrograms(x):
    return [
        raw.AudioSpectrogram(input=x, window_size=size, stride=stride, magnitude_squared=squared)
        for size, stride, squared in [(30, 7, False), (16, 20, True)]
    ]


def speech_features(x):
    power = raw.AudioSpectrogram(input=x, window_size=640, stride=320, magnitude_squared=True)
    return raw.Mfcc(spectrogram=power, sample_rate=16000, dct_coefficient_count=40)


def narrow_mfcc(power, rate):
    return raw.Mfcc(
        spectrogram=power, sample_rate=rate, lower_frequency_limit=300, upper_frequency_limit=3000,
        filterbank_channel_count=9, dct_coefficient_count=5,
    )  # fmt: skip


TONE = np.sin(np.arange(2000) * 0.21).astype(np.float32)[:, None]

test_fourier_transforms = cases_test([
    case("complex", complex_transforms(""), complexes(3, 12), needs=(7, 11)),
    case("one signal", complex_transforms(""), complexes(16)),
    case("length 1", complex_transforms(""), complexes(2, 1)),
    case("length 0", complex_transforms(""), complexes(2, 0)),
    case("no signals", complex_transforms(""), complexes(0, 1024), fixed={1}),
    case("several axes", complex_transforms("2D", "3D"), complexes(2, 3, 4, 5), fixed={1, 2, 3}),
    case("free axes", complex_transforms("2D"), complexes(6, 5)),
    case("a long prime", complex_transforms(""), complexes(2, 1031), fixed={1}),
    case("real", real_transforms([1], [2], [9], [16]), floats(2, 17), complexes(2, 10),
         needs=(7, 10)),
    case("real and long", real_transforms([16000], [2048], [521]), floats(16000), complexes(8001)),
    case("real by an input", real_transforms(), floats(2, 17), complexes(2, 10), ints([14])),
    case("real 2D", real_transforms([4, 6], [5, 5], suffix="2D"),
         floats(2, 5, 6), complexes(2, 5, 4)),
    case("real 3D", real_transforms([2, 3, 4], suffix="3D"), floats(3, 3, 4), complexes(2, 4, 3)),
    case("float64", real_transforms([8], [10]),
         floats(2, 10, dtype=np.float64), complexes(2, 6, dtype=np.complex128)),
    case("no samples", tf.signal.rfft, floats(2, 0)),
    case("padded", lambda x: tf.signal.rfft(x, [32]), floats(2, 20)),
    case("the angle of a real bin", lambda x: tf.math.angle(tf.signal.rfft(x)), floats(16, 10)),
    case("stft and back", there_and_back, floats(2, 150)),
    case("spectrograms", spectrograms, floats(90, 2)),
    case("a sound shorter than the window", spectrograms, floats(20, 1)),
    case("speech features of a pure tone", speech_features, TONE),
    *[case(f"Mfcc at {rate} Hz", narrow_mfcc, positives(2, 3, 33), ints(rate))
      for rate in (8000, 4000)],
])  # fmt: skip


@pytest.mark.parametrize(("opset", "count"), [(16, 0), (17, 1), (20, 1)])
def test_dft_is_used_where_the_opset_has_it(opset, count):
    graph = Frozen(tf.signal.rfft, floats(3, 64))
    model = convert(graph.save(), *graph.flags, "--opset", opset)
    assert model.ops["DFT"] == count
    assert_same(model(*graph.arrays), graph.expected())
