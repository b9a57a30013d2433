"""What narrow trees make of the pixels with no strokes, which shows if the strokes flatter them."""

from collections.abc import Collection

import numpy as np

from ..classify.trees import Trees
from ..typing import Array
from .regions import LEAST_SPREAD, Canvas
from .samples import Samples

# Shares of the votes.
_DOUBTFUL = 0.7
_SURE = 0.9

_MOST_DOUBTFUL = 0.06  # Of the cells. The edges of particles make up to about so many.
# Of the cells that regions change. It is about 0.1 or less in mosaics, and 0.2 among particles.
_MOST_SURE_OVERRULED = 0.12
_MOST_UNLIKE = 2  # In deviations, from a class's strokes to its regions. Textures are within 1.5.


class NarrowVotes:
    """Those of some trees, at the probes of the canvases."""

    def __init__(self, trees: Trees, samples: Samples, canvases: Collection[Canvas]) -> None:
        self._samples = samples
        self._vectors = np.concatenate([canvas.narrow for canvas in canvases])
        self._votes = trees.probabilities(self._vectors, samples.n_classes)

    def are_in_doubt(self) -> bool:
        """Whether they are so often that the strokes must have missed much of some texture."""
        is_doubtful = self._votes.max(axis=1) < _DOUBTFUL
        return bool(is_doubtful.sum() > _MOST_DOUBTFUL * len(is_doubtful))

    def show_details(self, numbers: Array) -> bool:
        """Whether regions that give the probes these classes have swallowed real details."""
        is_sure = self._votes[self._votes.argmax(axis=1) != numbers].max(axis=1) > _SURE
        if is_sure.sum() > _MOST_SURE_OVERRULED * len(is_sure):
            return True
        return self._greatest_unlikeness(numbers) > _MOST_UNLIKE

    def _greatest_unlikeness(self, numbers: Array) -> float:
        """A dot on a particle is unlike any region that grows from it."""
        spreads = self._vectors.std(axis=0) + LEAST_SPREAD
        greatest = 0.0
        for number in np.unique(numbers):
            drawn = self._samples.pooled[self._samples.numbers == number, : len(spreads)]
            offsets = (drawn - self._vectors[numbers == number].mean(axis=0)) / spreads
            greatest = max(greatest, float(np.median(np.sqrt((offsets**2).mean(axis=1)))))
        return greatest
