"""What pipelines, model files, graphs and runs call by name keeps its name and its arguments."""

import hashlib
import json
import re

import pytest
from conftest import ROOT
from released import hold, recorded_in

pytestmark = pytest.mark.slow


def counts(name, required):
    """Without these, a new argument that has no default could be recorded."""
    yield from (f"{name} takes {count}" for count in range(sum(required), len(required) + 1))


def values(name, parameter, recorded):
    """A range may widen, so each recorded one that it covers is still true."""
    yield from (f"{name}: may be {choice}" for choice in parameter["names"])
    yield from (f"{name}: may have length {length}" for length in parameter["lengths"])
    low, high, start = parameter["min"], parameter["max"], f"{name}: {parameter['type']} from "
    if low is None:
        return
    yield f"{start}{low} to {high}"
    for fact in recorded:
        ends = map(float, fact.removeprefix(start).split(" to "))
        if fact.startswith(start) and all(low <= end <= high for end in ends):
            yield fact


def steps(kind, listed):
    recorded = recorded_in("names")
    for step in listed:
        name = f"{kind} {step['name']}"
        yield name
        yield from counts(name, [each["default"] is None for each in step["parameters"]])
        for at, parameter in enumerate(step["parameters"]):
            yield f"{name}, {at}: {parameter['name']}"
            if parameter["default"] is not None:
                yield f"{name}, {at}: {parameter['name']} = {parameter['default']}"
            yield from values(f"{name}, {at}", parameter, recorded)


def ops():
    """From their reference page, which another test holds to the descriptors."""
    table = (ROOT / "docs/ops.md").read_text().split("## All ops")[1]
    for op, inputs, attributes in re.findall(r"^\| (\w+) \|(.*?)\|(.*?)\|", table, re.MULTILINE)[
        1:
    ]:
        yield f"op {op}"
        yield from counts(f"op {op}", [not mark for mark in re.findall(r"`(\[?)\w", inputs)])
        for at, name in enumerate(re.findall(r"`\[?(\w+)", inputs)):
            yield f"op {op}, {at}: {name}"
        for name, values in re.findall(r"`(\w+)` ?([^`]*?)(?:, (?=`)|$)", attributes.strip()):
            default, *others = values.split(" / ")
            yield f"op {op}: {name} = {default}"
            yield from (f"op {op}: {name} may be {choice}" for choice in others)


def models(pixmill):
    """A run names its built-in model, and has only the tensors."""
    for model in pixmill.json("models")["models"]:
        tensors = pixmill.json("models", model["name"])["tensors"]
        text = json.dumps(sorted((tensor["name"], tensor["shape"]) for tensor in tensors))
        digest = hashlib.sha256(text.encode()).hexdigest()[:16]
        yield f"model {model['name']}: {len(tensors)} tensors, {digest}"


def test_transforms_layers_ops_and_models_are_the_released_ones(pixmill):
    transforms = steps("transform", pixmill.json("transforms")["transforms"])
    layers = steps("layer", pixmill.json("models", "--layers")["layers"])
    hold("names", [*transforms, *layers, *ops(), *models(pixmill)])


@pytest.mark.parametrize(("ends", "holds"), [((-1, 2), True), ((0, 0.5), False), ((0.1, 1), False)])
def test_a_released_range_may_only_widen(ends, holds):
    parameter = {"type": "real", "min": ends[0], "max": ends[1], "names": [], "lengths": []}
    fact = "p: real from 0.0 to 1.0"
    assert (fact in values("p", parameter, {fact})) == holds
