"""Turns a config dataclass and a function into a command."""

import gc
import signal
import sys
from collections.abc import Callable, Sequence
from typing import Any

import tyro

from assets.errors import InputError

_OBJECTS_PER_COLLECTION = 50_000
"""At Python's 700, the collector goes through all of torch many times while that is imported."""


def run_command[Config](
    config_class: type[Config],
    main: Callable[[Config], object],
    args: Sequence[str] | None = None,
    default: Any = tyro.MISSING_NONPROP,
) -> None:
    """Call `main` with the config that the command line, or `args`, describes.

    Bad input exits with status 2: tyro reports what the config refuses like any bad flag, and an
    InputError from `main` takes one line. Any other error is a bug and keeps its traceback.
    """
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        main(tyro.cli(config_class, args=args, default=default))
    except InputError as error:
        print("error:", *str(error).splitlines(), file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        print("\nStopped. Repeat the same command to resume.", file=sys.stderr)
        sys.exit(128 + signal.SIGINT)
