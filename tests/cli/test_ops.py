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
