"""Write the graphs of tests/handlers as seeds for the pipeline's fuzzer."""

import sys
from pathlib import Path

import conftest  # noqa: F401 (sets TensorFlow up as for the tests)
from harness.graphs import save
from harness.op_list import all_cases

LARGEST_SEED = 32 * 1024


def write_seeds(folder, cases):
    folder.mkdir(parents=True, exist_ok=True)
    for number, case in enumerate(cases):
        shapes = case.free_shapes() if number % 3 == 2 else None
        graph_def = case.graph(shapes).graph.as_graph_def()
        if graph_def.ByteSize() <= LARGEST_SEED:
            save(graph_def, folder / f"{number}.pb")


if __name__ == "__main__":
    write_seeds(Path(sys.argv[1]), all_cases())
