"""What the op cases show about each op: that it is compared with its source, and from which opset.

As a program it writes the table of lowest opsets and docs/ops.md; see tools/list_ops.
"""

import collections
import contextlib
import functools
import importlib
import json
import re
import sys
import tempfile

from harness.converter import NEWEST_OPSET, ROOT, run
from harness.op_cases import convert_at_or_above

LOWEST_OPSET = 7
SHAPE_OPS = ("Shape", "ShapeN", "Size", "Rank")
TABLE = ROOT / "src/api/lowest_opsets.txt"
PAGE = ROOT / "docs/ops.md"
INTRODUCTION = """\
# Supported ops

`tf2onnx-cpp ops` prints this list of {count} TensorFlow ops, and `tools/list_ops` writes this page.
Tests compare each op with TensorFlow at its lowest opset, at 15 and at {newest}.

The lowest opset is that of the op's least demanding test: free sizes, run-time arguments or another
element type may need a higher one, which `inspect` names for a given model. [Accuracy](accuracy.md)
has the exceptions that hold for many ops.

| Op | Lowest opset | Limits |
| --- | --- | --- |
"""
REFUSED = """
## Refused

| Operators | Reason |
| --- | --- |
"""


def listed_ops(*flags, part="ops"):
    result = run("ops", *flags, "--json")
    assert result.returncode == 0, result.stderr
    return {op["name"]: op for op in json.loads(result.stdout)[part]}


def all_cases(folder="tensorflow"):
    for path in sorted((ROOT / "tests/handlers" / folder).rglob("test_*.py")):
        module = ".".join(path.relative_to(ROOT / "tests").with_suffix("").parts)
        for name, test in list(vars(importlib.import_module(module)).items()):
            if name.startswith("test_"):
                yield from getattr(test, "cases", ())


def reachable(starts, neighbours):
    found = set(starts)
    pending = list(found)
    while pending:
        new = set(neighbours(pending.pop())) - found
        found |= new
        pending += new
    return found


def unfolded_nodes(graph):
    """Constants, and the nodes that the converter can't turn into constants."""

    def readers(node):
        knows_sizes = node.type in SHAPE_OPS and all(
            tensor.shape.is_fully_defined() for tensor in node.inputs
        )
        return [] if knows_sizes else [user for y in node.outputs for user in y.consumers()]

    nodes = graph.get_operations()
    varying = [n for n in nodes if n.type.startswith("Placeholder") or n.op_def.is_stateful]
    return reachable(varying, readers) | {node for node in nodes if not node.inputs}


def called_functions(node_def):
    attributes = node_def.attr.values()
    return [f.name for value in attributes for f in [value.func, *value.list.func] if f.name]


def gives_data(tensor):
    """Further outputs of an op, such as a sparse tensor's shape or a range, need little of it."""
    node = tensor.op
    is_of_list = any(each.number_attr or each.type_list_attr for each in node.op_def.output_arg)
    is_main = tensor.value_index == 0 or is_of_list or node.type.endswith("Switch")
    return is_main and node.type not in SHAPE_OPS


def ops_by_output(graph, follows=lambda tensor: True):
    """For each output, the ops above it that are not folded, with those in called functions."""
    library = {f.signature.name: f.node_def for f in graph.graph.as_graph_def().library.function}
    unfolded = unfolded_nodes(graph.graph)

    def sources(node):
        return [*(tensor.op for tensor in node.inputs if follows(tensor)), *node.control_inputs]

    def callees(name):
        return [callee for node in library[name] for callee in called_functions(node)]

    def ops_above(output):
        nodes = reachable([graph.graph.get_tensor_by_name(output).op], sources) & unfolded
        called = [name for n in nodes for name in called_functions(n.node_def)] if library else []
        inside = {node.op for name in reachable(called, callees) for node in library[name]}
        return {node.type for node in nodes} | inside

    return [ops_above(output) for output in graph.outputs]


class Probe:
    """One case, with static or with free sizes."""

    def __init__(self, case, shapes=None):
        self.case = case
        self.shapes = shapes
        graph = case.graph(shapes)
        self.ops = set().union(*ops_by_output(graph))
        self.ops_by_output = ops_by_output(graph, gives_data)

    def lower(self, opsets):
        """Lowers the entries of `opsets` to what this case achieves."""

        def above(ops, opset):
            return [op for op in ops if opsets.get(op, 0) > opset]

        if not above(self.ops, LOWEST_OPSET):
            return
        graph = self.case.graph(self.shapes)
        graph.save()
        whole = lowest_opset(graph)
        opsets.update(dict.fromkeys(above(self.ops, whole), whole))
        if whole == LOWEST_OPSET or len(graph.outputs) == 1:
            return
        # One output may need less than the others. The case's own test does not try that opset.
        expected = functools.cache(self.case.expected)
        for index, ops in enumerate(self.ops_by_output):
            if not above(ops, LOWEST_OPSET):
                continue
            graph.flags[graph.flags.index("--outputs") + 1] = graph.outputs[index]
            opset = lowest_opset(graph)
            if gains := above(ops, opset):
                model = convert_at_or_above(graph, opset)
                try:
                    self.case.compare(model, [[outputs[index]] for outputs in expected()])
                except AssertionError as error:
                    raise AssertionError(f"{sorted(ops)} at opset {opset}") from error
                opsets.update(dict.fromkeys(gains, opset))


def lowest_opset(graph, path="model.pb"):
    result = run("convert", path, *graph.flags, "--opset", LOWEST_OPSET)
    if result.returncode == 0:
        return LOWEST_OPSET
    named = re.search(r"that works is (\d+)", result.stderr)
    assert named, result.stderr
    return int(named[1])


def measure(ops):
    """The lowest opset of each of `ops` that has a case. Writes to the current folder."""
    cases = list(all_cases())
    typical = [case for case in cases if all(array.size for array in case.arrays)]
    opsets = {}
    # With static sizes an op is often folded if it works on shapes or on nothing, which proves
    # little. So those cases count only with free sizes, and only for an op that has no others.
    for is_free, chosen in ((False, typical), (True, cases)):
        wanted = set(ops) - set(opsets)
        if not wanted:
            break
        probes = [Probe(case, case.free_shapes() if is_free else None) for case in chosen]
        found = {op: NEWEST_OPSET for probe in probes for op in probe.ops & wanted}
        for probe in probes:
            probe.lower(found)
        opsets |= found
    return opsets


def table_text(opsets):
    rows = [f"{op} {opset}\n" for op, opset in sorted(opsets.items())]
    return "".join(["# Written by tools/list_ops.\n", *rows])


def page_text(ops, introduction=INTRODUCTION):
    rows = [
        f"| `{name}` | {op['lowest_opset'] or '?'} | {'; '.join(op['limits'])} |\n"
        for name, op in ops.items()
    ]
    return introduction.format(count=len(ops), newest=NEWEST_OPSET) + "".join(rows)


def refusals_text(refused):
    by_reason = collections.defaultdict(list)
    for name, op in refused.items():
        by_reason[op["reason"]].append(f"`{name}`")
    return REFUSED + "".join(
        f"| {', '.join(names)} | {why} |\n" for why, names in by_reason.items()
    )


def write_list(ops, measure, table, page, page_text):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        opsets = measure(ops)
    table.write_text(table_text(opsets))
    page.write_text(page_text({k: op | {"lowest_opset": opsets.get(k)} for k, op in ops.items()}))
    if untested := sorted(set(ops) - set(opsets)):
        sys.exit(f"No case in tests/handlers has {', '.join(untested)}.")


def main():
    write_list(listed_ops(), measure, TABLE, PAGE, page_text)
