"""Search by example."""

import functools
import zlib
from collections.abc import Iterator, Mapping
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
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
from ..classify.choices import ClassifierLike, check_classifier, make_classifier
from ..features.feature_model import FeatureModel, fit_vectors, vector_batches
from ..features.protocol import TextureTransformer
from ..features.registry import FeaturesLike, make_features
from ..kernels.runtime import limit_threads
from ..streaming.sequences import ImageSequence
from ..typing import Array, ChannelChoice, FilePath, Images, Seed
from .class_filing import ClassFiling
from .file_records import FileRecords
from .merging import Origin, fingerprint
from .metrics import METRICS, valid_values
from .nearest import search_rows
from .reducers import ColumnScaler, Compactor
from .rerank import SHORTLIST, rerank
from .retrieval import Retrieval
from .updating import update_index


class SearchSettings(NamedTuple):
    """How an index compares vectors, once each default has been decided."""

    metric: str
    is_compact: bool
    is_reranked: bool


class TextureIndex(FeatureModel):
    """Store images, and find those most like a query.

    Parameters
    ----------
    features : str, transformer or LocalDescriptor
        "default" (`TextureEmbedding`), another name such as "mrrd", or any transformer of images.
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
    rotation_invariant : bool
        Make the features ignore orientation.
    channel : int, sequence of int or "all", optional
        The bands to measure, from 0. By default RGB is one picture, and any other bands are all
        used.
    channel_axis : int
        The axis of an array's bands. A file knows its own.
    random_state : int, Generator, RandomState or None
        Seeds the parts that are given by name, and the compacting.
    n_jobs : int, optional
        Threads; all cores by default. The result does not depend on it.

    Attributes
    ----------
    ids_ : (n_images,) object ndarray
        Each stored image's absolute path, or None if it was an array.
    vectors_ : (n_images, n_features) float32 ndarray
        What is stored of each image.
    metric_ : str
        The distance that is in use.
    n_learnt_ : int
        How many images it held when it last learnt.

    References
    ----------
    Pavithra, Sree Sharmila and Subbulakshmi, "Texture image classification and retrieval using
    multi-resolution radial gradient binary pattern", 2021, for search inside a class.

    Examples
    --------
    >>> images = np.random.default_rng(0).random((5, 30, 30))
    >>> TextureIndex("lbp").fit(images).search(images[[3]], 1)
    (array([[0.]]), array([[3]]))
    """

    has_new_colour_: bool  # It learnt from grey images, and has been given colour since.
    learning_: int  # A fingerprint of what it last learnt.
    lineage_: int  # It stays through learning again, and tells this index from any other.
    # By the path of each file that it has been loaded from or saved to.
    _origins: Mapping[str, Origin] = {}

    def __init__(
        self,
        features: FeaturesLike = "default",
        *,
        metric: str | None = None,
        classifier: ClassifierLike | None = None,
        compact: bool | None = None,
        rerank: bool | None = None,
        rotation_invariant: bool = False,
        channel: ChannelChoice = None,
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
        return self.files_.paths

    def fit(self, X: Images, y: ArrayLike | None = None) -> Self:
        """Learn what the features need from some images, and store them in place of any others.

        Parameters
        ----------
        X : sequence of images or paths
        y : (n_images,) array, optional
            Labels. Only a classifier uses them, and it needs them.

        Returns
        -------
        self
        """
        images = self.image_sequence(X)
        if not images:
            raise ValueError("X has no images to store")
        if self.classifier is not None and y is None:
            raise ValueError("an index with a classifier needs labels: pass y, or class folders")
        labels = None if self.classifier is None else valid_labels("y", y, len(images))
        self._learn(images, labels, is_labelled=np.ones(len(images), bool))

        settings = (self.metric_, self.is_reranked_, self.classifier)
        self.lineage_ = zlib.crc32(repr(settings).encode(), self.learning_)
        self._origins = {}
        return self

    def add(self, X: Images, y: ArrayLike | None = None) -> Self:
        """Store more images, with the features as they were learnt.

        Parameters
        ----------
        X : sequence of images or paths
        y : (n_images,) array, optional
            Labels, from which any classifier learns anew. Without them, it files the images by its
            predictions.

        Returns
        -------
        self

        Examples
        --------
        >>> images = np.random.default_rng(0).random((5, 30, 30))
        >>> len(TextureIndex("lbp").fit(images[:3]).add(images[3:]).vectors_)
        5
        """
        check_is_fitted(self)
        images = self.image_sequence(X)
        labels = None if y is None else valid_labels("y", y, len(images))
        self._splice(self.files_, np.arange(len(self.files_)), images, labels)
        self.has_new_colour_ = self.has_new_colour_ or self.fitted_features.misses_colour(images)
        return self

    def update(
        self, X: Images, y: ArrayLike | None = None, *, under: FilePath | None = None
    ) -> Self:
        """Add the paths of `X` that are new, describe changed files again, and drop missing ones.

        An index that has grown tenfold since it learnt, or has met colour after grey, learns again
        from all of its files, and warns that it did. Positions may shift.

        Parameters
        ----------
        X : sequence of paths
        y : (n_paths,) array, optional
            Labels, for a classifier. A new label is a change.
        under : str or Path, optional
            Change only the entries under this folder, and drop all there that are missing. Without
            it, the entries of a folder that is not there stay, since its drive may be unplugged.

        Returns
        -------
        self
        """
        check_is_fitted(self)
        update_index(self, X, y, under)
        return self

    def search(self, X: Images, k: int = 10) -> tuple[Array, Array]:
        """Find the stored images that are nearest each query.

        Parameters
        ----------
        X : sequence of images or paths
            The queries.
        k : int
            Results for each. There are fewer if fewer images are stored.

        Returns
        -------
        distances : (n_queries, k) float64 ndarray
            Nearest first.
        indices : (n_queries, k) int64 ndarray
            Positions in `ids_` and `vectors_`.
        """
        check_is_fitted(self)
        k = valid_int("k", k, 1, 2**63 - 1)
        images = self.image_sequence(X)
        with limit_threads(valid_jobs(self.n_jobs)):
            batches = self._vector_batches(images, "Searching")
            found = [self.search_vectors(batch, k) for batch in batches]
        distances, indices = zip(*found, strict=True)
        return np.vstack(distances), np.vstack(indices)

    def embed(self, X: Images) -> Array:
        """Return images' vectors in the form of `vectors_`, without storing them.

        Parameters
        ----------
        X : sequence of images or paths

        Returns
        -------
        (n_images, n_features) float32 ndarray
        """
        check_is_fitted(self)
        with limit_threads(valid_jobs(self.n_jobs)):
            batches = self._vector_batches(self.image_sequence(X), "Describing")
            return np.concatenate(list(batches))

    # What the other jobs call.

    def search_vectors(self, queries: Array, k: int) -> tuple[Array, Array]:
        # The queries are rows such as `embed` gives, and are not checked.
        k = min(k, len(self.vectors_))
        if self.filing_ is not None:
            return self.filing_.search(queries, self.vectors_, k, self.metric_)
        if self.is_reranked_:
            distances, indices = self._nearest(queries, max(k, SHORTLIST))
            return rerank(queries, self.vectors_, distances, indices, k)
        return self._nearest(queries, k)

    def search_settings(self, features: TextureTransformer) -> SearchSettings:
        suits_compacting = features.index_form == "compact" and self.metric is None
        is_compact = suits_compacting
        if self.compact is not None:
            is_compact = valid_flag("compact", self.compact)
        is_reranked = suits_compacting and self.classifier is None
        if self.rerank is not None:
            is_reranked = valid_flag("rerank", self.rerank)

        needs_cosine = is_compact or is_reranked
        default_metric = "cosine" if needs_cosine else features.metric
        metric = valid_choice("metric", self.metric or default_metric, METRICS)
        if needs_cosine and metric != "cosine":
            raise ValueError(f"compact and rerank need metric='cosine', not {metric!r}")
        if is_reranked and self.classifier is not None:
            raise ValueError("an index has rerank or a classifier, not both")
        return SearchSettings(metric, is_compact, is_reranked)

    def evaluation_measure(self) -> Retrieval:
        return Retrieval(has_classifier=self.classifier is not None)

    def check_state(self) -> None:
        n_features = self.check_features()
        if self.reducer_ is not None:
            n_features = self.reducer_.check_state(n_features)
        valid_flag("is_reranked_", self.is_reranked_)
        valid_flag("has_new_colour_", self.has_new_colour_)
        valid_int("n_learnt_", self.n_learnt_, 1)
        if not isinstance(self.files_, FileRecords):
            raise ValueError("files_ is missing")
        n_images = len(self.files_)
        valid_array("vectors_", self.vectors_, np.float32, n_images, n_features, finite=False)
        valid_choice("metric_", self.metric_, METRICS)
        if self.vectors_.flags.writeable:  # Reading a mapped array would make opening slow.
            valid_values("vectors_", self.vectors_, self.metric_)
        if self.filing_ is not None:
            check_classifier(self.filing_.classifier_, n_features)
            self.filing_.check_state(n_images)

    def _learn(self, images: ImageSequence, labels: Array | None, is_labelled: Array) -> None:
        """Learn from the images and store them. `labels` are those of the labelled ones."""
        features = make_features(self.features, self.random_state, self.rotation_invariant)
        settings = self.search_settings(features)
        filing = None
        if self.classifier is not None:
            classifier = make_classifier(self.classifier, features.scaling, self.random_state)
            filing = ClassFiling(classifier)

        reducer: Compactor | ColumnScaler | None = None
        y = labels if is_labelled.all() else None
        with limit_threads(valid_jobs(self.n_jobs)):
            files = FileRecords.of(images.paths())
            if settings.is_compact:
                reducer = Compactor(self.random_state)
                vectors = reducer.fit_images(features, images, y)
            else:
                vectors = _searchable(fit_vectors(features, images, y), settings.metric)
                if self.metric is None and features.index_form == "equal spread":
                    reducer = ColumnScaler().fit(vectors)
                    vectors = reducer.transform(vectors)
            if filing is not None:
                filing.fit(vectors, labels, is_labelled)

        self.features_ = features.as_given
        self.metric_ = settings.metric
        self.is_reranked_ = settings.is_reranked
        self.reducer_ = reducer
        self.filing_ = filing
        self.vectors_ = vectors
        self.files_ = files
        self.n_learnt_ = len(images)
        self.has_new_colour_ = False
        self.learning_ = fingerprint(vectors)

    def _splice(
        self, files: FileRecords, kept: Array, images: ImageSequence, labels: Array | None
    ) -> None:
        """Keep some stored images and add others. If that fails, nothing changes."""
        if not len(kept) + len(images):
            raise ValueError("no image would be left in the index")
        keeps_all = len(kept) == len(files)
        vectors = self.vectors_ if keeps_all else self.vectors_[kept]
        features = self.features_
        filing = self.filing_
        new_files = None
        with limit_threads(valid_jobs(self.n_jobs)):
            if images:
                new_files = FileRecords.of(images.paths())
                features, batches = self.with_stretched_scale(
                    images, lambda index: list(index._vector_batches(images, "Indexing"))
                )
                vectors = np.concatenate([vectors, *batches])
            if filing is not None and (images or not keeps_all):
                filing = filing.spliced(vectors, kept, labels if images else None)

        self.files_ = files.spliced(kept, new_files)
        self.features_ = features
        self.filing_ = filing
        self.vectors_ = vectors

    def _vector_batches(self, images: ImageSequence, description: str) -> Iterator[Array]:
        """The images' vectors in their stored form. `description` names the stage."""
        if self.reducer_ is not None:
            return vector_batches(
                self.fitted_features, images, description, self.reducer_.transform
            )
        n_features = self.vectors_.shape[1]
        check = functools.partial(_searchable, metric=self.metric_, n_features=n_features)
        return vector_batches(self.fitted_features, images, description, check)

    def _nearest(self, queries: Array, k: int) -> tuple[Array, Array]:
        k = min(k, len(self.vectors_))
        if not isinstance(self.reducer_, Compactor):
            return search_rows(queries, self.vectors_, k, self.metric_)
        distances, indices = search_rows(queries, self.vectors_, k, "euclidean")
        return distances**2 / 2, indices  # The cosine distance, as these vectors have length 1.


def _searchable(vectors: object, metric: str, n_features: int | None = None) -> Array:
    return valid_values("a feature vector", valid_vectors("features", vectors, n_features), metric)
