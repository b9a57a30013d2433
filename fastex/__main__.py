"""Where the ``fastex`` program starts."""

import gc
import signal
import sys
lazy import logging

lazy from .cli.main import run

# Importing Numba and scikit-learn makes many objects and no garbage, so look for it less often.
_OBJECTS_PER_COLLECTION = 200_000


def main() -> None:
    # Ctrl-C ends the program at once, as other signals do. As an exception it would print a
    # traceback from an import, or be lost inside the compiler. The writer cleans up either way.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    logging.disable()  # The decoders log faults too, but each is reported once, by its file's name.
    status = run()
    gc.freeze()  # Garbage is not worth looking for on the way out.
    sys.exit(status)


if __name__ == "__main__":
    main()
