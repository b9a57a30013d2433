"""The hook for a model that stays tied to its file, as an index does."""

from collections.abc import Callable
from typing import Protocol

type FileState = tuple[int, ...]  # It differs once anyone has written the file.


class FileKeeper(Protocol):
    """Looks after one model and one resolved path, for the length of one `save` or `load`.

    A model gets one by naming its class as the `keeper` of its row in the table of tags.
    """

    def has_met_file(self) -> bool:
        """Whether the model has been loaded from this path, or saved to it."""

    def model_to_write(
        self, state: FileState | None, read: Callable[[], object], is_own_file: bool
    ) -> object:
        """The model, or a copy that has what others have written to the file meanwhile.

        `state` is None if there is no file. `read` loads it, and it is locked. With `is_own_file`,
        only this process has written it.
        """

    def note_saved(self, state: FileState, written: object) -> None:
        """Learn that what `model_to_write` gave is in the file."""

    def note_loaded(self, state: FileState, home: str) -> None:
        """Learn the state of the file that was read, and the folder that it was saved in."""
