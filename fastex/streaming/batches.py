"""Running a job on batches of images, here or on a Dask cluster, in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterator
from contextvars import ContextVar

lazy from distributed import Client, Future

from ..progress import stage
from .sequences import ImageFailures, ImageSequence

type Job[Result] = Callable[[ImageSequence], Result]

# Where batches run, if not in this process.
cluster: ContextVar[Client | None] = ContextVar("cluster", default=None)

_BATCH = 512  # Images: enough to keep every core busy.
_CLUSTER_BATCH = 64  # Fewer, so that a folder is shared among many workers.
_LEAST_BATCH = 16  # However long the vectors are, so that threads have some to share.
_BATCH_VALUES = 2**24  # Many bands make long vectors, of which fewer are held at once.
_TASKS_PER_THREAD = 4  # Submitted ahead, so that no worker waits for the next.
_LEAST_THREADS = 4  # Counted on, since workers may still be joining.


def map_batches[Result](
    job: Job[Result], images: ImageSequence, description: str, row_length: int = 1
) -> Iterator[Result]:
    """Yield ``job(batch)`` in order. Any `ImageFailures` are raised together at the end."""
    if not images:
        raise ValueError("X has no images")
    client = cluster.get()
    most_in_memory = max(_LEAST_BATCH, _BATCH_VALUES // row_length)
    size = min(_CLUSTER_BATCH if client else _BATCH, most_in_memory)
    batches = [images[start : start + size] for start in range(0, len(images), size)]
    outcomes = _on_cluster(client, job, batches) if client else _here(job, batches)

    failures: dict[int, str] = {}
    with stage(description, len(images)) as advance:
        for batch, outcome in zip(batches, outcomes, strict=True):
            if isinstance(outcome, _Failed):
                failures.update(outcome)
            elif not failures:
                yield outcome
            advance(len(batch))
    if failures:
        raise ImageFailures(failures)


class _Failed(dict[int, str]):
    """The messages of a batch's failed images, by position."""


def _attempt[Result](job: Job[Result], batch: ImageSequence) -> Result | _Failed:
    try:
        return job(batch)
    except ImageFailures as error:
        return _Failed(error.failures)


def _here[Result](job: Job[Result], batches: list[ImageSequence]) -> Iterator[Result | _Failed]:
    for batch in batches:
        yield _attempt(job, batch)


def _on_cluster[Result](
    client: Client, job: Job[Result], batches: list[ImageSequence]
) -> Iterator[Result | _Failed]:
    # The job is the result of a task, and not scattered, so that a lost worker cannot lose it.
    shared_job = client.submit(lambda: job, pure=False)
    n_threads = sum(client.nthreads().values())
    most_waiting = _TASKS_PER_THREAD * max(n_threads, _LEAST_THREADS)
    waiting: deque[Future] = deque()
    for batch in batches:
        waiting.append(client.submit(_attempt, shared_job, batch.detached(), pure=False))
        if len(waiting) > most_waiting:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()
