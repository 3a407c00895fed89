"""The ops, layers and built-in models, which programs and model files may name for ever."""

import re

from conftest import ROOT
from released import hold


def op_facts():
    """From the reference page, which test_reference.py holds to the descriptors."""
    table = (ROOT / "docs/ops.md").read_text().partition("|---|---|---|---|---|")[2]
    for op, inputs, attrs in re.findall(r"^\| (\w+) \| (.*?) \| (.*?) \|", table, re.M):
        for place, name in enumerate(re.findall(r"`\[?(\w+)", inputs), 1):
            yield f"op {op} input {place}: {name}"
        for name, values in re.findall(r"`(\w+)` ([^,]+)", attrs):
            default, *others = values.split(" / ")
            yield f"op {op} {name}: {default}"
            yield from (f"op {op} {name} may be {value}" for value in others)


def layer_facts(layers):
    for layer in layers:
        yield f"layer {layer['name']}"
        for place, parameter in enumerate(layer["parameters"], 1):
            named = f"layer {layer['name']} {parameter['name']}"
            yield f"{named}: argument {place}, {parameter['default'] or 'required'}"
            yield from (f"{named} may be {name}" for name in parameter["names"])


def test_the_names_in_networks_stay(pixmill):
    layers = layer_facts(pixmill.json("models", "--layers")["layers"])
    models = [f"model {model['name']}" for model in pixmill.json("models")["models"]]
    hold("networks", [*op_facts(), *layers, *models])
