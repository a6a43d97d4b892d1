"""Damage to a TensorFlow.js model.json that leaves it JSON."""

from __future__ import annotations

import copy
import json
from random import Random
from typing import Any

from google.protobuf import json_format
from tensorflow.core.framework import graph_pb2

from mutation.graph_edits import edit_some
from mutation.json_places import places_by_name
from mutation.keras_edits import edit_config
from mutation.odd_values import JSON_VALUES, WIDE_INTEGERS

TYPES = ["float32", "float16", "int32", "uint8", "uint16", "bool", "string", "complex64", "int4"]


def edit_value(model: Any, random: Random) -> str:
    """A rare member is as likely as a common one."""
    part = random.choice(sorted(model))
    by_name = places_by_name(model[part], part)
    by_name[part].append((model, part))
    name = random.choice(sorted(by_name))
    (holder, key), (other, other_key) = random.choices(by_name[name], k=2)
    numbers = [*WIDE_INTEGERS, *map(str, WIDE_INTEGERS)]
    choices = random.choice(
        [JSON_VALUES, TYPES if name == "dtype" else numbers, [other[other_key]]]
    )
    if random.random() < 0.2:
        del holder[key]
    else:
        holder[key] = copy.deepcopy(random.choice(choices))
    return f"change_{name}"


def edit_weight(model: Any, random: Random) -> str:
    """Keeps its size, so that the shards still fit."""
    weight = random.choice(
        [each for group in model["weightsManifest"] for each in group["weights"]]
    )
    if random.random() < 0.5:
        weight["shape"] = [*random.sample(weight["shape"], len(weight["shape"])), 1]
    elif "quantization" in weight:
        weight["quantization"] = {"dtype": "uint16", "scale": random.choice([0, 1e300]), "min": -1}
    else:
        weight["dtype"] = random.choice(["float32", "int32", "uint32", "string"])
    return "change_weight"


def edit_topology(model: Any, random: Random) -> str:
    topology = model["modelTopology"]
    if "node" not in topology:
        return edit_config(topology.get("model_config", topology), random)
    graph = json_format.ParseDict(topology, graph_pb2.GraphDef(), True)
    done = edit_some([graph], random)
    model["modelTopology"] = json_format.MessageToDict(graph)
    return done


def edit_tfjs(content: bytes, random: Random) -> tuple[bytes, str] | None:
    """The damaged content and what was done, unless the file is damaged already."""
    try:
        model = json.loads(content)
    except ValueError:
        return None
    done = random.choice([edit_value, edit_value, edit_weight, edit_topology])(model, random)
    return json.dumps(model, sort_keys=True).encode(), done
