"""Keeping the features of the last training images, for fitting again after another stroke."""

import hashlib
import pickle
import threading
from collections import OrderedDict

import numpy as np

from ..features.dense.degrading import degraded
from ..features.dense.pieces import EVERY_MAP, ORIENTED_MAP, DenseFeatures, Wanted, describe_piece
from ..io.source import Box
from ..local.cell_maps import CellMap
from ..local.descriptor import LocalDescriptor
from ..typing import Array

_MOST_BYTES = 160 * 2**20  # Four grey images of 1024², with their degraded copies.


class FeatureCache:
    """Features by a digest of the pixels, so an array or file that has changed is never stale.

    It is safe in threads. A copy or a pickle of it is empty.
    """

    def __init__(self) -> None:
        self._entries: OrderedDict[tuple[object, ...], DenseFeatures] = OrderedDict()
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return FeatureCache, ()

    def for_training(
        self, planes: Array, place: Box, texture: LocalDescriptor | None
    ) -> DenseFeatures:
        """Every kind of feature. They are kept, in place of those that were used longest ago."""
        key = _key(planes, place, texture)
        features = self._entries.get(key) or _describe(planes, place, texture, EVERY_MAP)
        self._keep(key, features)
        return features

    def of_degraded(
        self, planes: Array, place: Box, texture: LocalDescriptor | None, noise_factors: Array
    ) -> CellMap:
        """The oriented features of a blurred and noisy copy, which are kept likewise."""
        key = *_key(planes, place, texture), noise_factors.tobytes()
        features = self._entries.get(key)
        if features is None:
            features = _describe(degraded(planes, noise_factors), place, texture, ORIENTED_MAP)
            features = features._replace(planes=np.empty(0))  # They would only take up room.
        self._keep(key, features)
        return features.oriented[0]

    def for_labelling(
        self, planes: Array, place: Box, texture: LocalDescriptor | None, wanted: Wanted
    ) -> DenseFeatures:
        """At least what is wanted. Nothing new is kept."""
        found = self._entries.get(_key(planes, place, texture)) if self._entries else None
        return found or _describe(planes, place, texture, wanted)

    def _keep(self, key: tuple[object, ...], features: DenseFeatures) -> None:
        with self._lock:
            self._entries[key] = features
            self._entries.move_to_end(key)
            while sum(entry.nbytes for entry in self._entries.values()) > _MOST_BYTES:
                self._entries.popitem(last=False)


def _key(planes: Array, place: Box, texture: LocalDescriptor | None) -> tuple[object, ...]:
    corner = place[0].start, place[1].start
    return planes.shape, corner, hashlib.sha256(planes).digest(), type(texture), _settings(texture)


def _settings(texture: LocalDescriptor | None) -> object:
    """What is equal for descriptors of one class that describe alike."""
    try:
        return pickle.dumps(texture.__getstate__())
    except pickle.PicklingError, AttributeError, TypeError:
        return object()  # They cannot be compared, so nothing is reused.


def _describe(
    planes: Array, place: Box, texture: LocalDescriptor | None, wanted: Wanted
) -> DenseFeatures:
    return describe_piece(planes, place[0].start, place[1].start, texture, wanted)
