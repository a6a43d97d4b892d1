"""Time the conversion of a frozen Keras ResNet-50: tools/python tools/measure_resnet50.py"""

from __future__ import annotations

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import keras
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

RUN = Path(__file__).resolve().with_name("run")
BINARY = RUN.parent.parent / "build/release/tf2onnx-cpp"
RUNS = 10

# A child starts out with its parent's memory, so a small process of its own does the measuring.
STOPWATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def write_model(path: Path) -> None:
    keras.utils.set_random_seed(0)
    network = keras.applications.ResNet50(weights=None)
    function = tf.function(lambda x: network(x, training=False))
    trace = function.get_concrete_function(tf.TensorSpec([None, 224, 224, 3]))
    path.write_bytes(
        convert_variables_to_constants_v2(trace).graph.as_graph_def().SerializeToString()
    )


def measure(command: list[str]) -> tuple[float, float]:
    """Seconds and peak resident megabytes of the whole process."""
    printed = subprocess.check_output([sys.executable, "-S", "-c", STOPWATCH, *command], text=True)
    seconds, kibibytes = map(float, printed.split())
    return seconds, kibibytes * 1024 / 1e6


def main() -> None:
    subprocess.run([RUN, "--version"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "resnet50.pb"
        write_model(model)
        command = [str(BINARY), "convert", str(model), "-q", "--output", f"{folder}/resnet50.onnx"]
        seconds, megabytes = zip(*(measure(command) for _ in range(RUNS)))
        print(f"{model.stat().st_size / 1e6:.0f} MB GraphDef, {RUNS} runs:", end=" ")
    print(f"median {statistics.median(seconds):.3f} s, peak {max(megabytes):.0f} MB")


if __name__ == "__main__":
    main()
