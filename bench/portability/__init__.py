"""The stages of bench/study. Only `plots`, and through it `report`, needs more than Python."""

import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# The exit statuses, as rookery's. The highest that applies is given.
FINE, DISAGREE, BAD_INPUT, FAILURE = range(4)


class InputError(Exception):
    """Bad usage, or a bad file."""


def note(text: str) -> None:
    print(f"study: {text}", file=sys.stderr, flush=True)


def save_whole(path: Path, text: str) -> None:
    """Replaces an older file only once the new one is whole."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not an ordinary file")
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(text.encode())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
