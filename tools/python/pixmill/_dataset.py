import operator
import os
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._pipeline import Pipeline
from ._values import DTYPES, Path, absolute, choose, decoded, encoded_or_none

NO_LABEL = _native.NO_LABEL
Sources: TypeAlias = Path | Iterable[Path]


class SampleInfo(NamedTuple):
    name: str
    height: int
    width: int
    channels: int
    labels: list[int]  # all of its classes
    values: list[float]  # a label that is a vector of numbers


def _to_pillow(image: NDArray[Any]) -> Any:
    from PIL import Image

    return Image.fromarray(image[..., 0] if image.shape[2] == 1 else image)


class Dataset:
    """Any source that the command reads, or several as one, in place of an ImageFolder.

    `dataset[i]` is (image, label). The image is an HWC uint8 array or, with output="pil", what
    torchvision's transforms expect. The other options are the command's, of the same names.
    Threads may share a dataset, and it survives pickle, fork and spawn.
    """

    def __init__(
        self,
        source: Sources,
        transform: Callable[[Any], Any] | str | os.PathLike[str] | None = None,
        target_transform: Callable[[int], Any] | None = None,
        *,
        output: Literal["numpy", "pil"] = "numpy",
        channels: int | None = None,
        labels: Path | None = None,
        root: Path | None = None,
        path_column: str | None = None,
        label_columns: str | None = None,
        label_type: str | None = None,
        raw_is_rgb: bool = False,
        rescue: bool = False,
        max_pixels: int | None = None,
        max_bytes: int | None = None,
        max_scans: int | None = None,
    ) -> None:
        if channels not in (None, 1, 3, 4):
            raise ValueError(f"channels must be 1, 3 or 4, not {channels!r}")
        if not (transform is None or callable(transform)):
            transform = Pipeline(transform)
        self.transform = transform
        self.target_transform = target_transform
        self._convert = choose("output", output, {"numpy": None, "pil": _to_pillow})
        paths = [source] if isinstance(source, str | bytes | os.PathLike) else source
        try:
            self._paths = tuple(map(absolute, paths))
        except TypeError:
            raise TypeError(
                f"a source is a path or a list of paths, not this {type(source).__name__}; "
                "for part of one, a Loader takes indices="
            ) from None
        self._options: _native._Options = {
            "labels": None if labels is None else absolute(labels),
            "root": None if root is None else absolute(root),
            "path_column": encoded_or_none(path_column),
            "label_columns": encoded_or_none(label_columns),
            "label_type": encoded_or_none(label_type),
            "raw_is_rgb": raw_is_rgb,
            "rescue": rescue,
            "limits.pixels": max_pixels,
            "limits.bytes": max_bytes,
            "limits.scans": max_scans,
        }
        self._handle = _native.dataset_open(self._paths, self._options)
        self.classes = [decoded(name) for name in _native.dataset_classes(self._handle)]
        self.class_to_idx = {name: label for label, name in enumerate(self.classes)}
        # Settled now: it may read every image, which each of DataLoader's workers would do again.
        self._given_channels = channels
        self._channels = channels or _native.dataset_channels(self._handle)

    @property
    def channels(self) -> int:
        """Unless it was given: 1 if every image is grey, else 3."""
        return self._channels

    @cached_property
    def targets(self) -> list[int]:
        """Every sample's label. The first use reads all records, but decodes none."""
        labels: list[int] = np.frombuffer(_native.dataset_labels(self._handle), np.int64).tolist()
        return labels

    def __len__(self) -> int:
        return _native.dataset_count(self._handle)

    def _position(self, index: int) -> int:
        index, count = operator.index(index), len(self)
        if not -count <= index < count:
            raise IndexError(f"no sample {index}; there are {count}")
        return index % count

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        values, dtype, shape, label = _native.dataset_read(
            self._handle, self._position(index), self.channels
        )
        image: Any = np.frombuffer(values, DTYPES[dtype]).reshape(shape)
        for step in (self._convert, self.transform):
            image = image if step is None else step(image)
        return image, label if self.target_transform is None else self.target_transform(label)

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        return map(self.__getitem__, range(len(self)))

    def info(self, index: int) -> SampleInfo:
        """Describes a sample without decoding it."""
        name, height, width, channels, labels, values = _native.dataset_info(
            self._handle, self._position(index)
        )
        classes, numbers = np.frombuffer(labels, np.int32), np.frombuffer(values, np.float32)
        return SampleInfo(
            decoded(name), height, width, channels, classes.tolist(), numbers.tolist()
        )

    def __repr__(self) -> str:
        paths = ", ".join(repr(os.fsdecode(path)) for path in self._paths)
        return f"<Dataset {paths}: {len(self)} samples, {len(self.classes)} classes>"

    def _outline(self) -> tuple[int, list[bytes]]:
        return _native.dataset_count(self._handle), _native.dataset_classes(self._handle)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_handle": self._outline()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._handle = _native.dataset_open(self._paths, self._options)
        if self._outline() != state["_handle"]:
            raise ValueError(f"{self!r} has changed since it was pickled")


def opened(source: Dataset | Sources) -> Dataset:
    """For the library, which cannot call a dataset's Python transforms."""
    if not isinstance(source, Dataset):
        dataset = Dataset(source, channels=3)  # spares a search that the library may not need
        dataset._given_channels = None
        return dataset
    if source.transform is not None or source.target_transform is not None:
        raise ValueError("this dataset's transforms would not be applied; open it without them")
    if type(source).__getitem__ is not Dataset.__getitem__:
        raise ValueError(f"{type(source).__name__}.__getitem__ would not be applied; use a Dataset")
    return source
