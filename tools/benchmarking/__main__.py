"""Measures conversions beside Python tf2onnx and onnx2tf. docs/performance.md has the method."""

from __future__ import annotations

import argparse
import re
import sys
from pathlib import Path

from onnx.reference import ReferenceEvaluator

from benchmarking.cases import ROOT, Case, open_session
from benchmarking.comparison import compare
from benchmarking.exports import EXPORT_HEADS, EXPORTS, export_row
from benchmarking.keras_files import KERAS_HEADS, keras_row
from benchmarking.nodes import NodeCounts, count_nodes, node_table
from benchmarking.plot import plot
from benchmarking.quantized import quantized_table
from benchmarking.stopwatch import measure
from benchmarking.tables import conversion_table, latency_table, table
from benchmarking.tflite import TFLITE_HEADS, tflite_row

PAGE = ROOT / "docs/performance.md"
STOCK_NETWORKS = [
    "ResNet50",
    "MobileNetV3Large",
    "EfficientNetB0",
    "DenseNet121",
    "ConvNeXtTiny",
    "InceptionV3",
    "NASNetMobile",
]
NETWORKS = [*STOCK_NETWORKS, "BERT-base", "Llama", "int8-encoder", "BiLSTM", "frozen-ResNet50"]
TFLITE = ["MobileNet.tflite", "int8-MobileNet.tflite"]
KERAS = ["ResNet50.keras", "BERT-base.keras"]
LARGE = ["chain-20000", "chain-200000", "fan-20000", "fan-200000", "5GB"]


def measure_large(case: Case) -> list[str]:
    output = case.folder / "ours.onnx"
    cost = measure(case.our_command(output), output, runs=3)
    # On so many nodes, ONNX Runtime takes minutes to optimize, and longer to load a wide fan.
    if case.folder.name == "fan-200000":
        case.check(output, ReferenceEvaluator(str(output)))
    else:
        case.check(output, open_session(output, optimize=False))
    for data in case.folder.glob("*.data"):
        data.unlink()
    return [case.folder.name, f"{cost.seconds:.2f}", f"{cost.megabytes:,.0f}"]


def update_page(tables: dict[str, str]) -> None:
    text = PAGE.read_text()
    for name, content in tables.items():
        text = re.sub(rf"(<!-- {name} -->\n)(\|.*\n)*", rf"\g<1>{content}", text)
    PAGE.write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/benchmark", description=__doc__)
    parser.add_argument("--folder", type=Path, required=True, help="where the models are kept")
    parser.add_argument("--onnx-models", type=Path, required=True, help="the models to export")
    parser.add_argument("--onnx2tf", type=Path, required=True, help="the peer of export")
    everything = NETWORKS + TFLITE + KERAS + LARGE + EXPORTS
    parser.add_argument("--only", nargs="+", choices=everything, default=everything)
    parser.add_argument("--write-docs", action="store_true", help=f"update docs/{PAGE.name}")
    parser.add_argument(
        "--nodes-only", action="store_true", help="count nodes, which needs no quiet machine"
    )
    parser.add_argument("--no-export", action="store_true", help="leave out the rows for export")
    options = parser.parse_args()
    if options.no_export:
        options.only = [name for name in options.only if name not in EXPORTS]
    if options.nodes_only:
        options.only = [name for name in options.only if name in NETWORKS]
    cases = {
        name: Case(options.folder / name).make() for name in options.only if name not in EXPORTS
    }

    comparisons, tflite, keras, large = [], [], [], []
    for name, case in () if options.nodes_only else cases.items():
        print(f"Measuring {name}", file=sys.stderr)
        if name in NETWORKS:
            comparisons.append(compare(case))
        elif name in TFLITE:
            tflite.append(tflite_row(case))
        elif name in KERAS:
            keras.append(keras_row(case))
        else:
            large.append(measure_large(case))
    tables = {}
    if comparisons:
        tables = {
            "conversion": conversion_table(comparisons),
            "latency": latency_table(comparisons),
        }
    # The comparisons have converted the models already.
    counts = [NodeCounts(c.name, c.ours.ops, c.peer.ops, c.peer.fault) for c in comparisons]
    if options.nodes_only:
        counts = list(map(count_nodes, cases.values()))
    if counts:
        tables["nodes"] = node_table(counts)
    if "int8-encoder" in cases and not options.nodes_only:
        original = Case(options.folder / "encoder").make()
        tables["quantized"] = quantized_table(original, cases["int8-encoder"])
    if tflite:
        tables["tflite"] = table(TFLITE_HEADS, tflite)
    if keras:
        tables["keras"] = table(KERAS_HEADS, keras)
    if large:
        tables["large"] = table(["Model", "Seconds", "Peak MB"], large)
    if models := [options.onnx_models / f"{name}.onnx" for name in options.only if name in EXPORTS]:
        tables["export"] = table(
            EXPORT_HEADS, [export_row(each, options.onnx2tf) for each in models]
        )
    print(*tables.values(), sep="\n")
    if options.write_docs:
        update_page(tables)
        if comparisons:
            plot(comparisons, PAGE.with_suffix(".png"))


main()
