"""The `X` of an estimator: images or paths, read only as they are needed."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..image.checked import (
    CheckedImage,
    NothingCounts,
    Planes,
    as_array,
    for_estimators,
    plain_picture,
    read_planes,
)
from ..io.arrays import valid_axis
from ..io.bands import Channel, Layout, channel_for, learn_layout, select, valid_channel
from ..io.reading import is_path, look_at, open_source
from ..io.source import ImageError
from ..kernels.runtime import map_ranges
from ..progress import stage
from ..typing import Array

_SURVEYED_IMAGES = 256  # Enough to tell what bands most images have.
_CACHED_BYTES = 2**28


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
    channel: Channel = None
    channel_axis: int = -1
    layout: Layout | None = None  # Without one, each image decides for itself.
    restrict: Callable[[Planes, int], Planes] | None = None  # Given an image and its position.
    band: int = 0  # The plane that `map` passes on.
    cache: dict[int, Planes] | None = None
    finds_all_failures: bool = False  # If not, a pass stops at the first.

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, index: Any) -> Any:
        """One array, or for a slice or an array of indices, a sequence that keeps their names."""
        if not isinstance(index, int | np.integer):
            return replace(self, positions=self.positions[index])
        item = self.items[self.positions[index]]
        if self._is_as_given and not is_path(item):
            return item
        (image,) = self.planes(index).joined()
        return as_array(image)

    def planes(self, index: int | np.integer) -> Planes:
        position = int(self.positions[index])
        if self.cache and position in self.cache:
            return self.cache[position]
        planes = self.items[position]
        is_picture = self.channel is None and not (self.layout and self.layout.bands)
        if is_picture and (picture := plain_picture(planes, self.channel_axis)):
            planes = for_estimators([picture])
        elif not isinstance(planes, Planes):
            with open_source(planes, self.channel_axis) as source:
                selection = select(source, channel_for(source, self.channel), self.layout)
                planes = for_estimators(read_planes(source, selection))
        if self.restrict:
            planes = self.restrict(planes, position)
        if self.cache is not None:
            n_bytes = sum(plane.array.nbytes for plane in planes)
            if (len(self.cache) + 1) * n_bytes <= _CACHED_BYTES:
                self.cache[position] = planes
        return planes

    def by_band(self) -> list[ImageSequence]:
        """A sequence for each band of the layout. They share what memory allows of the decoding."""
        assert self.layout is not None
        cache: dict[int, Planes] = {}
        count = len(self.layout.bands or ())
        return [replace(self, band=band, cache=cache) for band in range(count)]

    def learn_layout(self) -> Layout:
        """Decide, once for all of these images, what their bands are."""
        wants_count = not isinstance(self.channel, int | None)

        def look(positions: Array) -> list[Any]:
            def look_at_some(start: int, stop: int) -> list[Any]:
                looks = []
                for position in positions[start:stop]:
                    with suppress(ValueError, OSError):  # It fails by name when it is read.
                        looks.append(look_at(self.items[position], self.channel_axis, wants_count))
                return looks

            return [*some for some in map_ranges(look_at_some, len(positions), 64)]

        looks = look(self.positions[:: len(self) // _SURVEYED_IMAGES + 1])
        if len(self) >= _SURVEYED_IMAGES and any(role for _, role in looks):
            looks = look(self.positions)  # A fourth plane may be a band in one rare class alone.
        return learn_layout(looks, self.channel)

    @property
    def are_pieces(self) -> bool:
        """Whether these were cut from one image."""
        return bool(self) and isinstance(self.items[self.positions[0]], Planes)

    @property
    def _is_as_given(self) -> bool:
        return self.channel is None and self.channel_axis == -1 and self.restrict is None

    def path(self, index: int | np.integer) -> str | None:
        item = self.items[self.positions[index]]
        return os.fspath(item) if is_path(item) else None

    def paths(self) -> list[str | None]:
        return [self.path(index) for index in range(len(self))]

    def name(self, index: int) -> str:
        return self.path(index) or f"X[{self.positions[index]}]"

    def detached(self) -> ImageSequence:
        """A copy to send to another process: only its own items, with absolute paths."""
        pairs = zip(self.positions.tolist(), self.paths(), strict=True)
        return replace(
            self, items={i: Path(path).absolute() if path else self.items[i] for i, path in pairs}
        )

    def as_given(self) -> Any:
        """These images for another library's transformer: an array if they came as one."""
        if isinstance(self.items, np.ndarray) and self.items.ndim > 1 and self._is_as_given:
            return self.items[self.positions]
        return self

    def attempt[Result](self, job: Callable[[int], Result]) -> list[Result | None]:
        """As `each`, with None for an image that fails. A later pass will name it."""

        def run(index: int, _: int) -> Result | None:
            try:
                return job(index)
            except ValueError, OSError:
                return None

        return map_ranges(run, len(self), 1)

    def without_failures[Result](
        self, job: Callable[[ImageSequence], Result], note: Callable[[ImageFailures], None]
    ) -> Result | None:
        """Return ``job(images)`` for the images that work, or None if none does.

        Each time that some fail, `note` is told, and may raise. The job then starts again without
        them. A pass finds all that fail in it, so the job is seldom started thrice.
        """
        images = replace(self, finds_all_failures=True)
        while images:
            try:
                return job(images)
            except ImageFailures as error:
                note(error)
                images = images[~np.isin(images.positions, list(error.failures))]
        return None

    def map[Result](
        self, description: str, job: Callable[[int, CheckedImage], Result]
    ) -> list[Result]:
        """Return ``job(index, image)`` for each image, in parallel, naming any that fails."""
        return self.each(description, lambda index: job(index, self.planes(index)[self.band]))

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


def valid_images(X: Any, channel: Any = None, channel_axis: int = -1) -> ImageSequence:
    """Check the form of `X`. The images in it are checked as they are read.

    A model's choice of bands outranks that of the features inside it.
    """
    channel, channel_axis = valid_channel(channel), valid_axis(channel_axis)
    if isinstance(X, ImageSequence):
        return replace(
            X,
            channel=channel if X.channel is None else X.channel,
            channel_axis=channel_axis if X.channel_axis == -1 else X.channel_axis,
        )
    if isinstance(X, str | os.PathLike):
        raise ValueError("X is one path: pass [path], or for a folder load_folder(path).paths")
    if hasattr(X, "__array__") or hasattr(X, "__array_interface__"):
        X = _valid_stack(np.asanyarray(X), channel_axis)
    elif not isinstance(X, Iterable):
        raise ValueError(f"X must be a sequence of images or paths, not {type(X).__name__}")
    elif not isinstance(X, Sequence):
        X = list(X)
    return ImageSequence(X, np.arange(len(X)), channel, channel_axis)


def _valid_stack(X: Array, channel_axis: int) -> Array:
    if X.dtype.kind in "OUT":
        return X[:, 0] if X.ndim == 2 and X.shape[1] == 1 else X  # A table's column of paths.
    # A last axis this short is one of bands, and not a width.
    is_narrow = X.ndim == 3 and X.shape[2] <= np.clip(min(X.shape[:2]) // 2, 4, 16)
    if X.ndim < 3 or is_narrow or (X.ndim == 3 and channel_axis != -1):
        raise ValueError(f"X of shape {X.shape} is one image, not several: pass [image]")
    return X
