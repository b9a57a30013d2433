"""The `X` of an estimator: images or paths, read only as they are needed."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast, overload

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
from ..image.pixels import counted_area
from ..io.arrays import valid_axis
from ..io.bands import Channel, Layout, LayoutClue, channel_for, learn_layout, select, valid_channel
from ..io.reading import is_path, look_at, open_source
from ..io.source import ImageError
from ..kernels.runtime import map_ranges, thread_count
from ..progress import stage
from ..typing import Array

_SURVEYED_IMAGES = 256  # Enough to tell what bands most images have.
_LOOKS_PER_TASK = 64  # A look at a file's header is too quick to hand to a thread alone.
_CACHED_BYTES = 2**28  # Of decoded images, which each band's pass would otherwise read again.
_READ_AHEAD_BYTES = 2**20  # Of images that wait for their job: about what one core's cache holds.
_LONGEST_RUN = 16  # Images that a thread takes at a time.
_RUNS_PER_THREAD = 4  # At least, so that threads finish together.
# The last of an array's three axes is one of bands if it has up to the first length, and a width
# if it has over the second. Between them, it is one of bands if it is much the shortest.
_SURELY_BANDS = 4
_POSSIBLY_BANDS = 16

type Items = Sequence[object] | Mapping[int, object] | Array  # Images, paths or `Planes`.


class ImageFailures(ImageError):
    """Every image that failed in one pass, as messages by position in the caller's `X`."""

    def __init__(self, failures: dict[int, str], empty: Iterable[int] = ()) -> None:
        super().__init__(failures[min(failures)])
        self.failures = failures
        self.empty = set(empty)  # Those in which nothing counts.


@dataclass(frozen=True, eq=False, repr=False)
class ImageSequence(Sequence[Any]):
    """A lazy sequence of arrays, each of which has a name for error messages."""

    items: Items
    positions: Array  # Which of `items` are in this sequence.
    channel: Channel = None
    channel_axis: int = -1
    layout: Layout | None = None  # Without one, each image decides for itself.
    restrict: Callable[[Planes, int], Planes] | None = None  # Given an image and its position.
    is_joined: bool = False  # Whether all bands are read as one (H, W, bands) plane.
    band: int = 0  # The plane that `map` passes on.
    cache: dict[int, Planes] | None = None
    areas: dict[int, int] | None = None  # Gets each image's counted pixels, by position.
    finds_all_failures: bool = False  # If not, a pass stops at the first.

    def __len__(self) -> int:
        return len(self.positions)

    @overload
    def __getitem__(self, index: int | np.integer) -> Any: ...

    @overload
    def __getitem__(self, index: slice | Array | list[int]) -> ImageSequence: ...

    def __getitem__(self, index: int | np.integer | slice | Array | list[int]) -> Any:
        """One array, or for a slice or an array of indices, a sequence that keeps their names."""
        if not isinstance(index, int | np.integer):
            return replace(self, positions=self.positions[index])
        item = self.items[self.positions[index]]
        if self._is_as_given and not is_path(item):
            return item
        (image,) = self.planes(index).joined()
        return as_array(image)

    def planes(self, index: int | np.integer) -> Planes:
        """Read one image's chosen bands."""
        position = int(self.positions[index])
        if self.cache and position in self.cache:
            return self.cache[position]
        planes = self._read(self.items[position])
        if self.restrict:
            planes = self.restrict(planes, position)
        if self.is_joined:
            planes = planes.joined()
        if self.areas is not None:
            self.areas[position] = counted_area(planes[0])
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
        clues = self._clues(self.positions[:: len(self) // _SURVEYED_IMAGES + 1])
        if len(self) >= _SURVEYED_IMAGES and any(clue.fourth for clue in clues):
            # A fourth plane may be a band in one rare class alone.
            clues = self._clues(self.positions)
        return learn_layout(clues, self.channel)

    def _clues(self, positions: Array) -> list[LayoutClue]:
        wants_count = not isinstance(self.channel, int | None)

        def look_at_some(start: int, stop: int) -> list[LayoutClue]:
            clues = []
            for position in positions[start:stop]:
                with suppress(ValueError, OSError):  # It fails by name when it is read.
                    clues.append(look_at(self.items[position], self.channel_axis, wants_count))
            return clues

        return [*clues for clues in map_ranges(look_at_some, len(positions), _LOOKS_PER_TASK)]

    def _read(self, item: object) -> Planes:
        if isinstance(item, Planes):
            return item
        wants_picture = self.channel is None and not (self.layout and self.layout.bands)
        picture = plain_picture(item, self.channel_axis) if wants_picture else None
        if picture is not None:
            return for_estimators([picture])
        with open_source(item, self.channel_axis) as source:
            selection = select(source, channel_for(source, self.channel), self.layout)
            return for_estimators(read_planes(source, selection))

    @property
    def are_pieces(self) -> bool:
        """Whether these were cut from one image."""
        return bool(self) and isinstance(self.items[self.positions[0]], Planes)

    @property
    def _is_as_given(self) -> bool:
        return self.channel is None and self.channel_axis == -1 and self.restrict is None

    def item(self, index: int | np.integer) -> Any:
        """One image or path as it was given, with nothing read."""
        return self.items[self.positions[index]]

    def path(self, index: int | np.integer) -> str | None:
        item = self.item(index)
        return os.fspath(item) if is_path(item) else None

    def paths(self) -> list[str | None]:
        return [self.path(index) for index in range(len(self))]

    def name(self, index: int) -> str:
        return self.path(index) or f"X[{self.positions[index]}]"

    def detached(self) -> ImageSequence:
        """A copy to send to another process: only its own items, with absolute paths."""
        items = {}
        for position, path in zip(self.positions.tolist(), self.paths(), strict=True):
            items[position] = Path(path).absolute() if path else self.items[position]
        return replace(self, items=items)

    def as_given(self) -> Array | ImageSequence:
        """These images for another library's transformer: an array if they came as one."""
        if isinstance(self.items, np.ndarray) and self.items.ndim > 1 and self._is_as_given:
            return self.items[self.positions]
        return self

    def attempt[Result](self, job: Callable[[int], Result]) -> list[Result | None]:
        """Return ``job(index)`` for each image, or None if it fails. A later pass will name it."""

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
        """Return ``job(index)`` for each image, in parallel, naming any that fails."""
        return self._each_run(description, lambda indices: job, run_length=1)

    def each_checked[Result](
        self,
        description: str,
        check: Callable[[Planes], object],
        job: Callable[[int, Planes], Result],
    ) -> list[Result]:
        """Return ``job(index, planes)`` for each image that `check` passes, as `each` does.

        A few small images are read and checked in a row, before their jobs. That Python then runs
        from the CPU's caches, which a job empties, and holds the GIL for far less time.
        """

        def start_run(indices: range) -> Callable[[int], Result]:
            ready: dict[int, Planes | ValueError | OSError] = {}

            def read_ahead(first: int) -> None:
                n_bytes = 0
                for index in range(first, indices.stop):
                    try:
                        planes = ready[index] = self.planes(index)
                        n_bytes += sum([plane.array.nbytes for plane in planes])
                        check(planes)
                    except (ValueError, OSError) as error:
                        ready[index] = error  # It is raised in its turn.
                    if n_bytes > _READ_AHEAD_BYTES:
                        break

            def run(index: int) -> Result:
                if index not in ready:
                    read_ahead(index)
                planes = ready.pop(index)
                if isinstance(planes, Exception):
                    raise planes
                return job(index, planes)

            return run

        # Another kind of sequence may decode every image into one buffer.
        holds_its_images = isinstance(self.items, list | tuple | dict | np.ndarray)
        run_length = len(self) // _RUNS_PER_THREAD if holds_its_images else 1
        if run_length > 1:
            run_length = min(run_length // thread_count(), _LONGEST_RUN)
        return self._each_run(description, start_run, max(run_length, 1))

    def _each_run[Result](
        self,
        description: str,
        start_run: Callable[[range], Callable[[int], Result]],
        run_length: int,
    ) -> list[Result]:
        """Give each thread a run of images at a time. `start_run` returns the job for one."""
        failures: dict[int, str] = {}
        empty: list[int] = []

        def attempt(job: Callable[[int], Result], index: int) -> Result | None:
            try:
                return job(index)
            except (ValueError, OSError) as error:
                name = self.name(index)
                cause = getattr(error, "strerror", None) or str(error)
                message = f"{name}: {cause.removeprefix(name + ': ')}"
                if not self.finds_all_failures:
                    raise _renamed(error, message) from None
                position = int(self.positions[index])
                failures[position] = message
                if isinstance(error, NothingCounts):
                    empty.append(position)
                return None
            finally:
                advance(1)

        def run(start: int, stop: int) -> list[Result | None]:
            job = start_run(range(start, stop))
            return [attempt(job, index) for index in range(start, stop)]

        with stage(description, len(self)) as advance:
            results = [*of_run for of_run in map_ranges(run, len(self), run_length)]
        if failures:
            raise ImageFailures(failures, empty)
        return cast("list[Result]", results)  # None stands only where an image has failed.


def valid_images(X: object, channel: object = None, channel_axis: int = -1) -> ImageSequence:
    """Check the form of `X`. The images in it are checked as they are read.

    A model's choice of bands outranks that of the features inside it.
    """
    chosen = valid_channel(channel)
    channel_axis = valid_axis(channel_axis)
    if isinstance(X, ImageSequence):
        return replace(
            X,
            channel=chosen if X.channel is None else X.channel,
            channel_axis=channel_axis if X.channel_axis == -1 else X.channel_axis,
        )
    if isinstance(X, str | os.PathLike):
        raise ValueError("X is one path: pass [path], or for a folder load_folder(path).paths")
    if hasattr(X, "__array__") or hasattr(X, "__array_interface__"):
        items: Items = _valid_stack(np.asanyarray(X), channel_axis)
    elif not isinstance(X, Iterable):
        raise ValueError(f"X must be a sequence of images or paths, not {type(X).__name__}")
    else:
        items = X if isinstance(X, Sequence) else list(X)
    return ImageSequence(items, np.arange(len(items)), chosen, channel_axis)


def _valid_stack(X: Array, channel_axis: int) -> Array:
    if X.dtype.kind in "OUT":
        return X[:, 0] if X.ndim == 2 and X.shape[1] == 1 else X  # A table's column of paths.
    has_bands = X.ndim == 3 and (channel_axis != -1 or _seems_bands_last(*X.shape))
    if X.ndim < 3 or has_bands:
        raise ValueError(f"X of shape {X.shape} is one image, not several: pass [image]")
    return X


def _seems_bands_last(first: int, second: int, last: int) -> bool:
    """Whether the last axis is too short to be a width."""
    return last <= _SURELY_BANDS or last <= min(first // 2, second // 2, _POSSIBLY_BANDS)


def _renamed(error: ValueError | OSError, message: str) -> Exception:
    """The error to raise for one image. The system's own errors name their file already."""
    if isinstance(error, OSError):
        return error
    return NothingCounts(message) if isinstance(error, NothingCounts) else ImageError(message)
