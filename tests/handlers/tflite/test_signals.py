import numpy as np
from harness.graphs import floats, positives
from harness.tflite_cases import case, cases_test

MEL = {
    "upper_frequency_limit": 4000.5,
    "lower_frequency_limit": 20,
    "filterbank_channel_count": 10,
    "dct_coefficient_count": 5,
}

test_signals = cases_test(
    [
        case("RFFT2D", floats(2, 4, 8), [4, 8], gives=np.complex64, fixed=(1, 2)),
        case("RFFT2D padded and cut", floats(3, 10), [4, 8], gives=np.complex64, fixed=(0, 1)),
        case("RFFT2D of rows", floats(3, 1, 16), [1, 16], gives=np.complex64, fixed=(1, 2)),
        *(
            case(
                f"AudioSpectrogram {squared}",
                floats(50, 2),
                window_size=12,
                stride=5,
                magnitude_squared=squared,
            )
            for squared in (True, 0)
        ),
        case("Mfcc", positives(2, 3, 65), [16000], fixed=(-1,), **MEL),
    ]
)
