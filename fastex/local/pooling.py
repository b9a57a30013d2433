"""The one pooler: from local descriptors to a vector for an image, a region or each window."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..image.checked import CheckedImage
from ..image.window_grid import Windows
from ..intensity import spikes
from ..typing import Array
from .descriptor import LocalDescriptor, StripCut, Strips
from .sliding import pool_windows
from .strips import Strip, StripPlace
from .vocabulary import Vocabulary


class Part(NamedTuple):
    """One descriptor, and what it counts for."""

    descriptor: LocalDescriptor
    vocabulary: Vocabulary
    share: float = 1.0  # Of the vector's squared length, relative to the other parts.


class Pooler:
    """Lays the Fisher vectors of some parts side by side, at a total length of 1.

    Lone pixels far above `peak`, the training images' brightest, are clipped first.
    """

    def __init__(self, parts: Sequence[Part], peak: float) -> None:
        self._parts = parts
        self._peak = peak
        self._cut = StripCut.of([part.descriptor for part in parts])
        ends = [0, *itertools.accumulate(part.vocabulary.length for part in parts)]
        self._columns = list(itertools.starmap(slice, itertools.pairwise(ends)))
        total_share = sum(part.share for part in parts)
        self._norms = [(part.share / total_share) ** 0.5 for part in parts]
        self.length = ends[-1]
        self.halo = self._cut.margin + spikes.REACH  # Pixels round the windows that it reads.

    def image_vector(self, image: CheckedImage) -> Array:
        """The float32 vector of an image, or of a region, which is an image with a mask."""
        strips = Strips(spikes.without_spikes(image, self._peak), self._cut)
        sums = strips.sum(self._strip_sums)
        if 0 in sums[self.length :].tolist():
            raise strips.nothing_counts()
        out = np.empty(self.length, np.float32)
        for part, columns, norm in zip(self._parts, self._columns, self._norms, strict=True):
            part.vocabulary.normalise(sums[columns], norm, out[columns])
        return out

    def window_vectors(
        self, piece: CheckedImage, windows: Windows, directions: Array | None = None
    ) -> Array:
        """Each window's vector, from the whole image's descriptors that lie inside it.

        The result is float32 of shape (rows, cols, length), with NaN for a window in which some
        part has no descriptor. Given (n, length) `directions`, it is the vectors' n inner products
        with those, which is far quicker than making the vectors.
        """
        height, width = piece.shape
        window = int(windows.rows[0, 1] - windows.rows[0, 0])
        place = StripPlace(
            rows=range(windows.top, windows.top + height),
            cols=range(windows.left, windows.left + width),
            own_rows=None,
            area=window**2,
            is_for_windows=True,
        )
        strip = Strip(spikes.without_spikes(piece, self._peak), place, self._cut.span)

        depth = self.length if directions is None else len(directions)
        out = np.zeros((*windows.shape, depth), np.float32)
        is_empty = np.zeros(windows.shape, bool)
        for part, columns, norm in zip(self._parts, self._columns, self._norms, strict=True):
            found = part.descriptor.describe(strip)
            own_directions = None if directions is None else directions[:, columns]
            values, lengths = pool_windows(part.vocabulary, found, windows, own_directions)
            is_empty |= np.isnan(lengths)
            factors = (norm / np.where(lengths > 0, lengths, 1))[..., None].astype(np.float32)
            if directions is None:
                np.multiply(values, factors, out=out[..., columns])
            else:
                out += values * factors
        out[is_empty] = np.nan
        return out

    def _strip_sums(self, strip: Strip) -> Array:
        """The parts' sums end to end, and then how many descriptors each part has."""
        sums = np.zeros(self.length + len(self._parts))
        for number, (descriptor, vocabulary, _) in enumerate(self._parts):
            found = descriptor.describe(strip)
            cutoff = vocabulary.settings.cutoff
            if cutoff is None:
                cutoff = vocabulary.cutoff(found.n_counted / (strip.area_fraction or 1))
            sums[self.length + number] = vocabulary.add_sums(
                found, cutoff, sums[self._columns[number]]
            )
        return sums
