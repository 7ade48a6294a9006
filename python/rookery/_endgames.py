"""Endgame tables of 3 to 5 pieces."""

import functools
import os
from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple

import numpy as np

from ._backend import BackendLike, backend_of, run_interruptibly
from ._games import Position, decoded, game_of
from ._library import Handle, T, call, ffi, lib, opened, structure

RESULTS: dict[int, Literal["win", "draw", "loss"]] = {1: "win", 0: "draw", -1: "loss"}


class Probe(NamedTuple):
    """What the tables say about a position, for the side to move, as `rookery endgames probe`."""

    fen: str
    result: Literal["win", "draw", "loss"]
    """Under the fifty-move rule, with the position's clock."""
    mate_plies: int | None
    """With that rule aside: odd if the side to move mates, even if it is mated, None if neither."""
    bestmove: str | None
    """A move that keeps the result. None at mate and stalemate."""
    zeroing_plies: int | None
    """To the next capture, pawn move or mate. None in a draw."""


def _run(
    work: Callable[[Any, Any], T],
    pieces: int,
    only: Iterable[str] | str,
    memory: int,
    backend: BackendLike,
) -> T:
    """Calls `work` with the rk_backend and the rk_endgames_options, until Ctrl-C."""
    names = only if isinstance(only, str) else ",".join(only)
    listed = ffi.new("char[]", names.encode()) if names else ffi.NULL

    def with_options(pointer: Any, progress: Any) -> T:
        fields = {"pieces": pieces, "only": listed, "memory": memory, "progress": progress}
        return work(pointer, structure("rk_endgames_options", **fields))

    return run_interruptibly(backend_of(backend), with_options)


def _in_folder(function: Any, folder: str | os.PathLike[str]) -> Callable[[Any, Any], str]:
    return lambda pointer, options: call(function, pointer, os.fsencode(folder), options)


class Endgames:
    """The tables in a folder, which `Endgames.make` or `rookery endgames make` has written.

    The text "auto" makes those of up to 4 pieces in memory. Write "./auto" for such a folder.
    """

    _tables: Handle

    def __init__(self, folder: str | os.PathLike[str] = "auto") -> None:
        if folder == "auto":
            self._tables = self.make()._tables
            return
        os.stat(folder)  # for the usual FileNotFoundError
        path = os.fsencode(os.path.abspath(folder))
        self._tables = opened(lib.rk_endgames_open, lib.rk_endgames_close, path, ffi.NULL)

    @classmethod
    def make(
        cls,
        folder: str | os.PathLike[str] | None = None,
        *,
        pieces: int = 0,
        only: Iterable[str] | str = (),
        memory: int = 0,
        backend: BackendLike = "auto",
    ) -> "Endgames":
        """Makes all tables of up to `pieces` (4), or `only` some and those that they depend on.

        A folder keeps the tables that it has already. With none, they stay in memory.
        """
        if folder is not None:
            _run(_in_folder(lib.rk_endgames_make, folder), pieces, only, memory, backend)
            return cls(os.path.abspath(folder))
        made = cls.__new__(cls)
        generate = functools.partial(opened, lib.rk_endgames_generate, lib.rk_endgames_close)
        made._tables = _run(generate, pieces, only, memory, backend)
        return made

    @staticmethod
    def verify(
        folder: str | os.PathLike[str],
        *,
        pieces: int = 0,
        only: Iterable[str] | str = (),
        memory: int = 0,
        backend: BackendLike = "auto",
    ) -> None:
        """Checks that every entry follows from its successors, in all the folder's tables or some.

        A wrong entry or a damaged file is an InputError that names it.
        """
        _run(_in_folder(lib.rk_endgames_verify, folder), pieces, only, memory, backend)

    def __len__(self) -> int:
        return int(lib.rk_endgames_count(self._tables.pointer))

    def __repr__(self) -> str:
        pieces = lib.rk_endgames_pieces(self._tables.pointer)
        return f"<rookery.Endgames: {len(self)} tables of up to {pieces} pieces>"

    def probe(self, board: Position, *, chess960: bool = False) -> Probe:
        """Looks up a position with no castling rights. Repetitions are not counted."""
        game, found = game_of(board, chess960), structure("rk_endgame_probe")
        call(lib.rk_endgames_probe, self._tables.pointer, game._game(0), found)
        (best,) = game._move_texts(np.array([found.best_move], np.uint16))
        mate, zeroing = (None if n < 0 else n for n in (found.mate_plies, found.zeroing_plies))
        return Probe(decoded(game._fens())[0], RESULTS[found.result], mate, best or None, zeroing)
