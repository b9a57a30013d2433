"""The `X` of an estimator: images or paths, read only as they are needed."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..checks import Array, valid_int
from ..kernels.runtime import map_ranges
from ..progress import stage
from .bands import pick_band
from .checking import CheckedImage, ImageError, NothingCounts, estimator_image
from .reading import read_image


class ImageFailures(ImageError):
    """Every image that failed in one pass, as messages by position in the caller's `X`."""

    def __init__(self, failures: dict[int, str], empty: Iterable[int] = ()) -> None:
        super().__init__(failures[min(failures)])
        self.failures, self.empty = failures, set(empty)  # Those in which nothing counts.


@dataclass(frozen=True, eq=False, repr=False)
class ImageSequence(Sequence[Any]):
    """A lazy sequence of arrays, each of which has a name for error messages."""

    items: Any
    positions: Array
    channel: int | None = None
    read: Callable[[str, int], Any] | None = None  # Given a path and its position.
    finds_all_failures: bool = False  # If not, a pass stops at the first.

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, index: Any) -> Any:
        """One array, or for a slice or an array of indices, a sequence that keeps their names."""
        if not isinstance(index, int | np.integer):
            return replace(self, positions=self.positions[index])
        if (path := self.path(index)) is not None:
            return (
                self.read(path, self.positions[index])
                if self.read
                else read_image(path, channel=self.channel)
            )
        image = self.items[self.positions[index]]
        if self.channel is None or np.ndim(image) != 3:
            return image
        image = np.asanyarray(image)
        return image[..., pick_band(self.channel, image.shape[2])]

    def path(self, index: int | np.integer) -> str | None:
        item = self.items[self.positions[index]]
        return os.fspath(item) if isinstance(item, str | os.PathLike) else None

    def name(self, index: int) -> str:
        return self.path(index) or f"X[{self.positions[index]}]"

    def detached(self) -> ImageSequence:
        """A copy to send to another process: only its own items, with absolute paths."""
        paths = [self.path(index) for index in range(len(self))]
        pairs = zip(self.positions.tolist(), paths, strict=True)
        return replace(
            self, items={i: Path(path).absolute() if path else self.items[i] for i, path in pairs}
        )

    def as_given(self) -> Any:
        """These images for another library's transformer: an array if they came as one."""
        if isinstance(self.items, np.ndarray) and self.items.ndim > 1 and self.channel is None:
            return self.items[self.positions]
        return self

    def map[Result](
        self, description: str, job: Callable[[int, CheckedImage], Result]
    ) -> list[Result]:
        """Return ``job(index, image)`` for each image, in parallel, naming any that fails."""
        return self.each(description, lambda index: job(index, estimator_image(self[index])))

    def each[Result](self, description: str, job: Callable[[int], Result]) -> list[Result]:
        """As `map`, for a job that reads the image itself."""
        failures: dict[int, str] = {}
        empty: list[int] = []

        def run(index: int, _: int) -> Any:
            try:
                return job(index)
            except (ValueError, OSError) as error:
                name, cause = self.name(index), getattr(error, "strerror", None) or str(error)
                message = f"{name}: {cause.removeprefix(name + ': ')}"
                if not self.finds_all_failures:
                    kind = NothingCounts if isinstance(error, NothingCounts) else ImageError
                    raise (error if isinstance(error, OSError) else kind(message)) from None
                failures[int(self.positions[index])] = message
                if isinstance(error, NothingCounts):
                    empty.append(int(self.positions[index]))
            finally:
                advance(1)

        with stage(description, len(self)) as advance:
            results = map_ranges(run, len(self), 1)
        if failures:
            raise ImageFailures(failures, empty)
        return results


def valid_images(X: Any, channel: int | None = None) -> ImageSequence:
    """Check the form of `X`. The images in it are checked as they are read."""
    if channel is not None:
        channel = valid_int("channel", channel, 0)
    if isinstance(X, ImageSequence):
        return X if channel is None else replace(X, channel=channel)
    if isinstance(X, str | os.PathLike):
        raise ValueError("X is one path: pass [path], or for a folder load_folder(path).paths")
    if hasattr(X, "__array__") or hasattr(X, "__array_interface__"):
        X = _valid_stack(np.asanyarray(X))
    elif not isinstance(X, Iterable):
        raise ValueError(f"X must be a sequence of images or paths, not {type(X).__name__}")
    elif not isinstance(X, Sequence):
        X = list(X)
    return ImageSequence(X, np.arange(len(X)), channel)


def _valid_stack(X: Array) -> Array:
    if X.dtype.kind in "OUT":
        return X[:, 0] if X.ndim == 2 and X.shape[1] == 1 else X  # A table's column of paths.
    if X.ndim < 3 or (X.ndim == 3 and X.shape[2] in (3, 4)):
        raise ValueError(f"X of shape {X.shape} is one image, not several: pass [image]")
    return X
