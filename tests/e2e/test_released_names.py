"""What pipelines, model files, graphs and runs call by name keeps its name and its arguments."""

import hashlib
import json
import re

import pytest
from conftest import ROOT
from released import hold

pytestmark = pytest.mark.slow


def counts(name, required):
    """Without these, a new argument that has no default could be recorded."""
    yield from (f"{name} takes {count}" for count in range(sum(required), len(required) + 1))


def steps(kind, listed):
    for step in listed:
        name = f"{kind} {step['name']}"
        yield name
        yield from counts(name, [each["default"] is None for each in step["parameters"]])
        for at, parameter in enumerate(step["parameters"]):
            yield f"{name}, {at}: {parameter['name']}"
            if parameter["default"] is not None:
                yield f"{name}, {at}: {parameter['name']} = {parameter['default']}"
            yield from (f"{name}, {at}: may be {choice}" for choice in parameter["names"])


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
