"""The types of the arguments that recur across the interfaces."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Array = NDArray[Any]
type Seed = int | np.random.Generator | np.random.RandomState | None
type FilePath = str | os.PathLike[str]

type ImageLike = ArrayLike | FilePath  # Masked, memory-mapped, Zarr and Dask arrays count too.
type Images = Iterable[ImageLike]  # The `X` of an estimator.
type ChannelChoice = int | Sequence[int] | Literal["all"] | None


class Transformer(Protocol):
    """Any library's transformer, in scikit-learn's style."""

    def fit(self, X: Any, y: Any = None, /) -> object: ...

    def transform(self, X: Any, /) -> Any: ...
