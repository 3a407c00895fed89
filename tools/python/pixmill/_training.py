import json
import logging
import os
from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from . import _native
from ._dataset import Dataset, Sources, opened
from ._pipeline import Pipeline
from ._values import Path, absolute, choose, decoded, encoded
from ._writing import ON_ERROR


class TrainResult(NamedTuple):
    """The latest epoch's figures, as `pixmill train --json` has them. None where one is absent."""

    epoch: int
    epochs: int
    train_loss: float
    val_loss: float | None
    val_accuracy: float | None
    val_f1: float | None
    val_mae: float | None
    val_rmse: float | None
    best_epoch: int | None
    best_score: float | None
    learning_rate: float
    images_per_second: float
    seconds: float
    data_wait: float
    bytes_sent: float | None


# What other libraries, and the loader, call two of the options.
_MEANT = {"learning_rate": "lr", "batch_size": "batch"}


def _as_option(name: str, value: object) -> object:
    if name in _MEANT:
        raise TypeError(f"{name!r} is not expected here; use {_MEANT[name]}")
    if isinstance(value, list | tuple):
        raise TypeError(f"{name} cannot be a sequence; factors go in a dict, by name")
    if isinstance(value, Mapping):
        value = ",".join(f"{key}={float(factor)!r}" for key, factor in value.items())
    if isinstance(value, Pipeline):
        value = str(value)
    return encoded(value) if isinstance(value, str | os.PathLike) else value


def train(
    source: Dataset | Sources,
    *,
    model: Path,
    out: Path,
    val: Dataset | Sources | None = None,
    on_error: Literal["fail", "skip"] = "skip",
    progress: Callable[[str, int, int], object] | None = None,
    on_epoch: Callable[[TrainResult], object] | None = None,
    **options: object,
) -> TrainResult:
    """Trains as `pixmill train` does, and takes its options with `_` in place of `-`.

    Ctrl-C, or an exception in a callback, saves a checkpoint that `resume=True` goes on from.
    """
    dataset, validation = opened(source), None if val is None else opened(val)._handle
    given = {name: _as_option(name, value) for name, value in {"model": model, **options}.items()}
    given["on_error"] = choose("on_error", on_error, ON_ERROR)
    given.setdefault("channels", dataset._given_channels)

    def hear_epoch(figures: bytes) -> None:
        if on_epoch:
            on_epoch(TrainResult(**json.loads(figures)))

    def hear_note(message: bytes) -> None:
        logging.getLogger("pixmill").info("%s", decoded(message))

    figures = _native.train(
        dataset._handle, validation, absolute(out), given, progress, hear_epoch, hear_note
    )
    return TrainResult(**json.loads(figures))
