import json

from harness.converter import run


def test_text_and_json_list_the_same_ops():
    listing = json.loads(run("ops", "--json").stdout)
    assert listing["format_version"] == 1
    ops = {op["name"]: op for op in listing["ops"]}
    assert list(ops) == sorted(ops)
    assert ops["Abs"] == {"name": "Abs", "lowest_opset": 7, "limits": []}
    assert ops["Assert"]["limits"] == ["dropped"]

    heading, *rows = [line.split(maxsplit=2) for line in run("ops").stdout.splitlines()]
    assert heading == ["op", "opset", "limits"]
    assert [row[0] for row in rows] == list(ops)
    assert ["RegexFullMatch", "20", "a constant pattern"] in rows


def test_tflite_has_a_list_of_its_own_that_ends_with_the_refused_operators():
    listing = json.loads(run("ops", "--from", "tflite", "--json").stdout)
    ops = {op["name"]: op for op in listing["ops"]}
    reasons = {op["name"]: op["reason"] for op in listing["refused"]}
    assert list(ops) == sorted(ops)
    assert ops["ABS"] == {"name": "ABS", "lowest_opset": 7, "limits": []}
    assert all(op["lowest_opset"] for op in ops.values())
    assert reasons["DELEGATE"] == "it stands for code outside the file"

    converted, refused = run("ops", "--from", "tflite").stdout.split("\nNot converted:\n")
    assert [line.split()[0] for line in converted.splitlines()[1:]] == list(ops)
    assert dict(line.split(maxsplit=1) for line in refused.splitlines()) == reasons
