"""Files of games and positions, a batch at a time."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._encoding import Encoding, History, PlaneType
from ._games import Games, copied_games, decoded
from ._library import (
    Error,
    Handle,
    InputError,
    call,
    choice,
    ffi,
    in_background,
    lib,
    message_text,
    opened,
    refuse_after_fork,
    structure,
    text_of,
    view,
    warn,
)

RECORDS = 4096  # that are read at a time, whatever the batch
COLUMNS = {"game": "game_number", "_played": "played"} | {
    name: name
    for name in (
        *("line", "ply", "plies_left", "move_index", "result"),
        *("rating", "opponent_rating", "seconds_left", "opponent_seconds_left"),
    )
}


class Batch(Games):
    """N positions of a file, with their history. `Network.evaluate` and the like take it whole.

    Results, ratings and times are for the side to move, and only PGN has them.
    """

    line: NDArray[np.int64]
    """Of the file, from 1. For PGN, where the game begins."""
    game: NDArray[np.int64]
    """The game's number in a PGN file, from 1."""
    ply: NDArray[np.int32]
    """The half-moves played before the position."""
    plies_left: NDArray[np.int32]
    """And those after it."""
    move_index: NDArray[np.int32]
    """The policy index of the move that was played, or -1 in a file with no moves."""
    result: NDArray[np.float32]
    """1, 0 or -1, and NaN for a game with no result."""
    rating: NDArray[np.int32]
    """0 if it is unknown."""
    opponent_rating: NDArray[np.int32]
    seconds_left: NDArray[np.float32]
    """The played move's [%clk], or NaN."""
    opponent_seconds_left: NDArray[np.float32]
    """That of the move before."""
    id: NDArray[np.object_]
    """An EPD record's or CSV row's, as text or None."""
    tags: dict[str, NDArray[np.object_]]
    """The tags or columns that were asked for, as text or None."""
    _played: NDArray[np.uint16]

    def __init__(self, parts: Sequence["_Rows"], encoding: Encoding) -> None:
        owners = tuple(owner for part in parts for owner in part.games._owners)
        super().__init__(np.concatenate([part.games._pointers for part in parts]), owners)
        self._encoding = encoding
        for name in parts[0].columns:
            setattr(self, name, np.concatenate([part.columns[name] for part in parts]))
        self.tags = {tag: np.concatenate([p.tags[tag] for p in parts]) for tag in parts[0].tags}

    def __repr__(self) -> str:
        return f"<rookery.Batch of {len(self)} positions>"

    @cached_property
    def planes(self) -> NDArray[Any]:
        """N x 112 x 8 x 8: Lc0's input, as an `Env` gives it."""
        planes = self._encoding.empty(self._encoding.planes, len(self))
        self._encoding.write(self, planes, None)
        return planes

    @cached_property
    def mask(self) -> NDArray[Any]:
        """N x 1858 bool: the legal moves."""
        mask = self._encoding.empty(self._encoding.mask, len(self))
        self._encoding.write(self, None, mask)
        return mask

    @cached_property
    def played(self) -> list[str | None]:
        """The moves that were played, as UCI text."""
        return [text or None for text in self._move_texts(self._played)]

    def fens(self) -> list[str]:
        return decoded(self._fens())


class _Rows(NamedTuple):
    games: Games
    columns: dict[str, NDArray[Any]]
    tags: dict[str, NDArray[np.object_]]

    def part(self, start: int, stop: int) -> "_Rows":
        columns, tags = (
            {k: v[start:stop] for k, v in d.items()} for d in (self.columns, self.tags)
        )
        return _Rows(self.games._part(start, stop), columns, tags)


class _Note(NamedTuple):
    text: str
    bad: bool
    row: int  # the rows that come before it


class _File:
    def __init__(self, path: bytes, options: Any, kept: object, row_filter: Any) -> None:
        name = ffi.new("char[]", path)
        self.reader = opened(
            lib.rk_reader_open, lib.rk_reader_close, name, options, parents=(name, kept)
        )
        self.batch: Handle = opened(lib.rk_batch_open, lib.rk_batch_close, RECORDS)
        self.name, self.process = text_of(lib.rk_input_name(name)), os.getpid()
        self.tags = [text_of(options.tags[i]) for i in range(options.tag_count)]
        self.filter, self.rows = row_filter, structure("rk_rows")
        call(lib.rk_batch_rows, self.batch.pointer, self.filter, self.rows)  # which checks it

    def read(self) -> tuple[_Rows, list[_Note], Error | None]:
        """The next rows, the notes on their records, and what stopped the file, if anything did."""
        failure, parsed, rows = None, ffi.new("rk_records *"), self.rows
        try:
            last_warning = call(lib.rk_reader_read, self.reader.pointer, self.batch.pointer)
        except Error as error:
            last_warning, failure = "", error
        call(lib.rk_batch_parse, self.batch.pointer, parsed)
        call(lib.rk_batch_rows, self.batch.pointer, self.filter, rows)

        # A PGN game's positions share their tags, and only the first can have a note.
        found, places = view(parsed.records, parsed.count), view(rows.record, rows.count)
        numbers = found["game_number"].astype(np.int64)
        begins = (numbers == 0) | (np.diff(numbers, prepend=-1) != 0)
        firsts = [int(place) for place in np.flatnonzero(begins)]
        records = [parsed.records[i] for i in firsts]
        notes = [
            _Note(
                f"{self.name}:{record.line}: {message_text(record.note)}",
                not record.game,
                int(np.searchsorted(places, place)),
            )
            for place, record in zip(firsts, records, strict=True)
            if record.note[0] != b"\0"
        ]
        if last_warning:
            notes.append(_Note(f"{self.name}: {last_warning}", False, rows.count))
        owner = (np.cumsum(begins) - 1)[places]

        def texts(pointers: list[Any]) -> Any:
            return np.array([text_of(p) if p else None for p in pointers], object)[owner]

        columns = {name: view(getattr(rows, f), rows.count).copy() for name, f in COLUMNS.items()}
        columns["id"] = texts([record.id for record in records])
        tags = {tag: texts([r.tags[i] for r in records]) for i, tag in enumerate(self.tags)}
        return _Rows(copied_games(rows.games, rows.count), columns, tags), notes, failure


def _parts(file: _File, errors: str) -> Iterator[_Rows]:
    """Reads one step ahead, on another thread."""
    ahead, ended = in_background(file.read), False
    while not ended:
        rows, notes, failure = ahead.result()
        ended = lib.rk_reader_ended(file.reader.pointer)
        if not ended:
            ahead = in_background(file.read)
        for note in notes:
            if note.bad and errors == "raise":
                rows = rows.part(0, note.row)
                failure = InputError(f'{note.text} (errors="warn" passes over bad records)')
                break
            if errors != "ignore":
                warn(note.text)
        yield rows
        if failure:
            raise failure


def _batches(file: _File, size: int, errors: str, encoding: Encoding) -> Iterator[Batch]:
    held: list[_Rows] = []
    room = size
    refuse_after_fork(file.process)
    try:
        for rows in _parts(file, errors):
            while len(rows.games) >= room:
                yield Batch([*held, rows.part(0, room)], encoding)
                refuse_after_fork(file.process)
                held, rows, room = [], rows.part(room, len(rows.games)), size
            if len(rows.games) > 0:
                held.append(rows)
                room -= len(rows.games)
    except InputError:
        if held:
            yield Batch(held, encoding)
        raise
    if held:
        yield Batch(held, encoding)


def read(
    path: str | os.PathLike[str],
    batch: int = 4096,
    *,
    tags: Sequence[str] = (),
    min_rating: int = 0,
    max_rating: int = 0,
    min_seconds: float = 0,
    first_ply: int = 0,
    skip: int = 0,
    limit: int = 0,
    errors: Literal["raise", "warn", "ignore"] = "raise",
    dtype: PlaneType = "float32",
    input_format: int | None = None,
    history: History = "fen_only",
    format: Literal["by_name", "pgn", "csv", "lines"] = "by_name",
    chess960: bool = False,
    fen_column: str | None = None,
    moves_column: str | None = None,
    id_column: str | None = None,
    play: int | None = None,
) -> Iterator[Batch]:
    """Reads PGN, FEN, EPD or CSV, plain or compressed, in constant memory. It uses no GPU.

    Every batch but the last has `batch` rows. PGN gives a row for each move. The filters are those
    of `rookery encode`, and 0 turns each off. `skip` and `limit` count games, or else lines. A bad
    record raises once the rows before it are given, unless `errors` says to pass over it.
    As in that command, `input_format` is 1 by default, and 2 with `chess960`.
    """
    tags = list(dict.fromkeys([tags] if isinstance(tags, str) else tags))
    if batch < 1 or len(tags) > lib.RK_MAX_TAGS:
        raise InputError("batch must be at least 1" if batch < 1 else "there are too many tags")
    if errors not in ("raise", "warn", "ignore"):
        raise InputError(f"errors is one of 'raise', 'warn', 'ignore', not {errors!r}")
    if input_format is None:
        input_format = 2 if chess960 else 1
    encoding = Encoding(dtype, input_format, history)
    encoding.require_numpy()
    if path != "-":
        os.stat(path)  # for the usual FileNotFoundError
    names = [
        ffi.NULL if name is None else ffi.new("char[]", name.encode())
        for name in (fen_column, moves_column, id_column, *tags)
    ]
    options = structure(
        "rk_input_options",
        format=choice("format", format, "RK_INPUT_"),
        chess960=bool(chess960),
        skip=skip,
        limit=limit,
        fen_column=names[0],
        moves_column=names[1],
        id_column=names[2],
        tags=names[3:],
        tag_count=len(tags),
        play_some=play is not None,
        play=play or 0,
    )
    row_filter = structure(
        "rk_row_filter",
        min_rating=min_rating,
        max_rating=max_rating,
        min_seconds=min_seconds,
        first_ply=first_ply,
    )
    return _batches(_File(os.fsencode(path), options, names, row_filter), batch, errors, encoding)
