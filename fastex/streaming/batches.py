"""Running a job on batches of images, here or on a Dask cluster, in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

from ..progress import stage
from .sequences import ImageFailures, ImageSequence

cluster: ContextVar[Any] = ContextVar("cluster", default=None)  # A distributed.Client, or None.

_BATCH = 512
_CLUSTER_BATCH = 64
_BATCH_VALUES = 2**24  # Many bands make long vectors, of which fewer are held at once.


def map_batches(
    job: Callable[[ImageSequence], Any],
    images: ImageSequence,
    description: str,
    row_length: int = 1,
) -> Iterator[Any]:
    """Yield ``job(batch)`` in order. Any `ImageFailures` are raised together at the end."""
    if not images:
        raise ValueError("X has no images")
    client, failures = cluster.get(), dict[int, str]()
    size = min(_CLUSTER_BATCH if client else _BATCH, max(16, _BATCH_VALUES // row_length))
    batches = [images[start : start + size] for start in range(0, len(images), size)]
    outcomes = (
        _on_cluster(client, job, batches) if client else (_attempt(job, one) for one in batches)
    )
    with stage(description, len(images)) as advance:
        for batch, (result, failed) in zip(batches, outcomes, strict=True):
            failures.update(failed)
            if not failures:
                yield result
            advance(len(batch))
    if failures:
        raise ImageFailures(failures)


def _attempt(
    job: Callable[[ImageSequence], Any], batch: ImageSequence
) -> tuple[Any, dict[int, str]]:
    try:
        return job(batch), {}
    except ImageFailures as error:
        return None, error.failures


def _on_cluster(client: Any, job: Any, batches: list[ImageSequence]) -> Iterator[Any]:
    # The job is the result of a task, and not scattered, so that a lost worker cannot lose it.
    shared, waiting = client.submit(lambda: job, pure=False), deque[Any]()
    most = 4 * max(sum(client.nthreads().values()), 4)
    for batch in batches:
        waiting.append(client.submit(_attempt, shared, batch.detached(), pure=False))
        if len(waiting) > most:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()
