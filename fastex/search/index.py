"""Search by example."""

import functools
import zlib
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..checks import (
    valid_array,
    valid_choice,
    valid_flag,
    valid_int,
    valid_jobs,
    valid_labels,
    valid_vectors,
)
from ..classify.choices import check_classifier, make_classifier
from ..features.models import FeatureModel, fit_vectors, vector_batches
from ..features.names import make_features
from ..kernels.runtime import limit_threads
from ..saving.migrations import migrate_pickled_index
from ..streaming.sequences import ImageSequence
from ..typing import Array, Seed
from .class_filing import ClassGuide
from .file_records import Sources
from .merging import Origin, fingerprint
from .metrics import METRICS, valid_values
from .nearest import search_rows
from .reducers import ColumnScaler, Compactor
from .rerank import SHORTLIST, rerank
from .updating import update_index


class TextureIndex(FeatureModel):
    """Store images, and find those most like a query.

    Parameters
    ----------
    features : str or transformer
        As in `TextureClassifier`.
    metric : str, optional
        One of `nearest`'s. By default "d1" for histograms, "cosine" for Fisher vectors and
        "euclidean" for anything else, after giving GLCM's columns equal spread.
    classifier : "forest", "svm" or classifier, optional
        The MRRD paper's second approach: a classifier, trained on `y`, names the query's class
        and the search stays inside it. If it is too small, the next likeliest classes follow.
    compact : bool, optional
        Store 256 values an image (1 KiB), by principal components, and compare them by cosine.
    rerank : bool, optional
        Bring the nearest 256 closer by how much of their neighbourhood they share with the query.
        This and `compact` are on by default for `TextureEmbedding`, unless `metric` is given.
    rotation_invariant, channel, channel_axis, random_state, n_jobs
        As in `TextureClassifier`.

    Attributes
    ----------
    ids_ : (n_images,) object ndarray
        Each stored image's absolute path, or None if it was an array.
    vectors_ : (n_images, n_features) float32 ndarray
    metric_ : str
    n_learnt_ : int
        How many images it held when it last learnt.

    Examples
    --------
    >>> images = np.random.default_rng(0).random((5, 30, 30))
    >>> TextureIndex("lbp").fit(images).search(images[[3]], 1)
    (array([[0.]]), array([[3]]))
    """

    def __init__(
        self,
        features: Any = "default",
        *,
        metric: str | None = None,
        classifier: Any = None,
        compact: bool | None = None,
        rerank: bool | None = None,
        rotation_invariant: bool = False,
        channel: Any = None,
        channel_axis: int = -1,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.features = features
        self.metric = metric
        self.classifier = classifier
        self.compact = compact
        self.rerank = rerank
        self.rotation_invariant = rotation_invariant
        self.channel = channel
        self.channel_axis = channel_axis
        self.random_state = random_state
        self.n_jobs = n_jobs

    @property
    def ids_(self) -> Array:
        return self.sources_.paths

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn what the features need from images or paths, and store them in place of any others.

        `y` is used only by a classifier.
        """
        images = self.image_sequence(X)
        if not images:
            raise ValueError("X has no images to store")
        if self.classifier is not None and y is None:
            raise ValueError("an index with a classifier needs labels: pass y, or class folders")
        labels = None if self.classifier is None else valid_labels("y", y, len(images))
        self._learn(images, labels, np.ones(len(images), bool))
        # It stays through learning again, and tells later states of this index from another one.
        settings = self.metric_, self.is_reranked_, self.classifier
        self.lineage_ = zlib.crc32(repr(settings).encode(), self.learning_)
        self._origins: dict[str, Origin] = {}
        return self

    def _learn(self, images: ImageSequence, labels: Array | None, is_labelled: Array) -> None:
        """Learn from the images and store them. `labels` are those of the labelled ones."""
        features = make_features(self.features, self.random_state, self.rotation_invariant)
        metric, is_compact, is_reranked = self._resolve(features)
        guide = None
        if self.classifier is not None:
            guide = ClassGuide(
                make_classifier(self.classifier, features.scaling, self.random_state)
            )

        reducer: Any = None
        classes = labels if is_labelled.all() else None
        with limit_threads(valid_jobs(self.n_jobs)):
            sources = Sources.of(images.paths())
            if is_compact:
                reducer = Compactor(self.random_state)
                vectors = reducer.fit_images(features, images, classes)
            else:
                vectors = _searchable(fit_vectors(features, images, classes), metric)
                if self.metric is None and features.index_form == "equal spread":
                    reducer = ColumnScaler().fit(vectors)
                    vectors = reducer.transform(vectors)
            if guide is not None:
                guide.fit(vectors, labels, is_labelled)
        self.features_, self.metric_, self.guide_ = features.as_given, metric, guide
        self.reducer_, self.is_reranked_ = reducer, is_reranked
        self.vectors_, self.sources_ = vectors, sources
        self.n_learnt_, self.has_new_colour_ = len(images), False
        self.learning_ = fingerprint(vectors)

    def add(self, X: Any, y: Any = None) -> Self:
        """Store more images, with the features as they were learnt.

        A classifier learns anew if `y` is given. If not, it files the images by its predictions.
        """
        check_is_fitted(self)
        images = self.image_sequence(X)
        labels = None if y is None else valid_labels("y", y, len(images))
        self._replace(self.sources_, np.arange(len(self.sources_)), images, labels)
        self.has_new_colour_ = self.has_new_colour_ or self.fitted_features.misses_colour(images)
        return self

    def update(self, X: Any, y: Any = None, *, under: Any = None) -> Self:
        """Add the paths of `X` that are new, describe changed files again, and drop missing ones.

        An index that has grown tenfold since it learnt, or has met colour after grey, learns again
        from all of its files, and warns that it did. Positions may shift.

        Parameters
        ----------
        X, y
            Paths and, for a classifier, their labels. A new label is a change.
        under : str or Path, optional
            Change only the entries under this folder, and drop all there that are missing. Without
            it, the entries of a folder that is not there stay, since its drive may be unplugged.
        """
        check_is_fitted(self)
        update_index(self, X, y, under)
        return self

    def search(self, X: Any, k: int = 10) -> tuple[Array, Array]:
        """Return ``(distances, indices)`` of the `k` stored images nearest each image of `X`.

        Both are (n_queries, k), nearest first, with fewer columns if fewer images are stored.
        """
        check_is_fitted(self)
        k, images = valid_int("k", k, 1, 2**63 - 1), self.image_sequence(X)
        with limit_threads(valid_jobs(self.n_jobs)):
            found = [self.search_vectors(batch, k) for batch in self._vectors(images, "Searching")]
        return np.vstack([one[0] for one in found]), np.vstack([one[1] for one in found])

    def embed(self, X: Any) -> Array:
        """Return images' vectors in the form of `vectors_`, without storing them."""
        check_is_fitted(self)
        with limit_threads(valid_jobs(self.n_jobs)):
            return np.concatenate([*self._vectors(self.image_sequence(X), "Describing")])

    def search_vectors(self, queries: Array, k: int) -> tuple[Array, Array]:
        k = min(k, len(self.vectors_))
        if self.guide_ is not None:
            return self.guide_.search(queries, self.vectors_, k, self.metric_)
        if self.is_reranked_:
            return rerank(queries, self.vectors_, *self._nearest(queries, max(k, SHORTLIST)), k)
        return self._nearest(queries, k)

    def _nearest(self, queries: Array, k: int) -> tuple[Array, Array]:
        k = min(k, len(self.vectors_))
        if not isinstance(self.reducer_, Compactor):
            return search_rows(queries, self.vectors_, k, self.metric_)
        distances, indices = search_rows(queries, self.vectors_, k, "euclidean")
        return distances**2 / 2, indices  # The cosine distance, as these vectors have length 1.

    def _resolve(self, features: Any) -> tuple[str, bool, bool]:
        """The metric, and whether to compact and to rerank."""
        is_default = features.index_form == "compact" and self.metric is None
        is_compact = is_default if self.compact is None else valid_flag("compact", self.compact)
        is_reranked = (
            is_default and self.classifier is None
            if self.rerank is None
            else valid_flag("rerank", self.rerank)
        )
        own = features.metric
        metric = valid_choice(
            "metric", self.metric or ("cosine" if is_compact or is_reranked else own), METRICS
        )
        if (is_compact or is_reranked) and metric != "cosine":
            raise ValueError(f"compact and rerank need metric='cosine', not {metric!r}")
        if is_reranked and self.classifier is not None:
            raise ValueError("an index has rerank or a classifier, not both")
        return metric, is_compact, is_reranked

    def _vectors(self, images: ImageSequence, description: str) -> Any:
        check = functools.partial(
            _searchable, metric=self.metric_, n_features=self.vectors_.shape[1]
        )
        then = check if self.reducer_ is None else self.reducer_.transform
        return vector_batches(self.fitted_features, images, description, then)

    def _replace(self, sources: Sources, kept: Array, images: ImageSequence, labels: Any) -> Self:
        """Keep some stored images and add others. If that fails, nothing changes."""
        if not len(kept) + len(images):
            raise ValueError("no image would be left in the index")
        is_whole = len(kept) == len(sources)
        parts = [self.vectors_ if is_whole else self.vectors_[kept]]
        features, guide = self.features_, self.guide_
        with limit_threads(valid_jobs(self.n_jobs)):
            if images:
                added = Sources.of(images.paths())
                features, fresh = self.with_stretched_scale(
                    images, lambda index: [*index._vectors(images, "Indexing")]
                )
                parts += fresh
                sources = sources.take(kept) + added if len(kept) else added
            else:
                sources = sources.take(kept)
            vectors = np.concatenate(parts) if images else parts[0]
            if guide is not None and (images or not is_whole):
                guide = guide.changed(vectors, kept, labels if images else None)
        self.features_, self.guide_ = features, guide
        self.vectors_, self.sources_ = vectors, sources
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(migrate_pickled_index(state))

    def check_state(self) -> None:
        n_features = self.check_features()
        if self.reducer_ is not None:
            n_features = self.reducer_.check_state(n_features)
        valid_flag("is_reranked_", self.is_reranked_)
        valid_flag("has_new_colour_", self.has_new_colour_)
        valid_int("n_learnt_", self.n_learnt_, 1)
        if not isinstance(self.sources_, Sources):
            raise ValueError("sources_ is missing")
        valid_array(
            "vectors_", self.vectors_, np.float32, len(self.sources_), n_features, finite=False
        )
        valid_choice("metric_", self.metric_, METRICS)
        if self.vectors_.flags.writeable:  # Reading a mapped array would make opening slow.
            valid_values("vectors_", self.vectors_, self.metric_)
        if self.guide_ is not None:
            check_classifier(self.guide_.classifier_, n_features)
            self.guide_.check_state(len(self.vectors_))


def _searchable(vectors: Any, metric: str, n_features: int | None = None) -> Array:
    return valid_values("a feature vector", valid_vectors("features", vectors, n_features), metric)
