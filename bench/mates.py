#!/usr/bin/env python3
"""Scores a UCI engine on mates in one and in two.

If the EPD file does not exist, it is made first. The engine plays itself at one node, taking a
random one of its best few moves, and an exhaustive search finds the mates near each game's end.
"""

import argparse
import random
import sys
from collections.abc import Iterator
from pathlib import Path

import chess
import chess.engine

from players import Program, add_program, ending, positive

LENGTHS = (1, 2)
RANK_WEIGHTS = (12, 4, 2, 1)  # of the engine's best move, its second best and so on
LAST_PLIES = 12


def mating_moves(board: chess.Board, length: int) -> Iterator[chess.Move]:
    """The moves that force mate in at most `length` moves."""
    for move in list(board.legal_moves):
        board.push(move)
        wins = board.is_checkmate() or (length > 1 and cannot_escape(board, length - 1))
        board.pop()
        if wins:
            yield move


def cannot_escape(board: chess.Board, length: int) -> bool:
    if ending(board):
        return False
    for reply in list(board.legal_moves):
        board.push(reply)
        lost = not ending(board) and any(mating_moves(board, length))
        board.pop()
        if not lost:
            return False
    return True


def last_positions(engine: chess.engine.SimpleEngine, rng: random.Random) -> list[chess.Board]:
    """Those of one game, without their history, or none if it was drawn."""
    board, fens = chess.Board(), []
    while not ending(board):
        fens.append(board.fen())
        lines = engine.analyse(board, chess.engine.Limit(nodes=1), multipv=len(RANK_WEIGHTS))
        board.push(rng.choices(lines, RANK_WEIGHTS[: len(lines)])[0]["pv"][0])
    return [chess.Board(fen) for fen in fens[-LAST_PLIES:]] if board.is_checkmate() else []


def generate(engine: chess.engine.SimpleEngine, count: int, seed: int) -> list[str]:
    """A game gives at most one position of each length: its earliest."""
    rng = random.Random(seed)
    found: dict[int, dict[str, str]] = {length: {} for length in LENGTHS}
    while wanted := {length for length in LENGTHS if len(found[length]) < count}:
        for board in last_positions(engine, rng):
            length = next((n for n in LENGTHS if any(mating_moves(board, n))), 0)
            if length in wanted:
                wanted.remove(length)
                record = board.epd({"bm": list(mating_moves(board, length)), "dm": length})
                found[length][board.epd()] = record
    return [record for length in LENGTHS for record in found[length].values()]


def score(engine: chess.engine.SimpleEngine, records: list[str], nodes: int) -> None:
    marks: dict[int, list[tuple[bool, bool]]] = {}
    for record in records:
        board, operations = chess.Board.from_epd(record)
        length, solutions = operations.get("dm"), operations.get("bm")
        if not isinstance(length, int) or not isinstance(solutions, list):
            sys.exit(f"no bm or no dm in {record}")
        asked = chess.engine.Limit(nodes=nodes)
        result = engine.play(board, asked, game=record, info=chess.engine.INFO_SCORE)
        value = result.info["score"].relative
        if result.move not in solutions:
            print(f"missed: {record} played {result.move}, score {value}", flush=True)
        marks.setdefault(length, []).append((result.move in solutions, value.mate() == length))
    for length, results in sorted(marks.items()):
        played, announced = (sum(column) for column in zip(*results, strict=True))
        print(
            f"mate in {length}: {played} of {len(results)} played ({played / len(results):.1%}), "
            f"{announced} announced"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_program(parser, "engine", "--option")
    parser.add_argument("epd", type=Path)
    parser.add_argument("--nodes", type=positive, default=800, help="default: 800")
    parser.add_argument("--count", type=positive, default=100, help="of each length, in a new file")
    parser.add_argument("--seed", type=int, default=1, help="of a new file")
    arguments = parser.parse_args()
    with Program(arguments.engine, dict(arguments.option)).start() as engine:
        if not arguments.epd.exists():
            records = generate(engine, arguments.count, arguments.seed)
            arguments.epd.write_text("".join(f"{record}\n" for record in records))
        lines = arguments.epd.read_text(encoding="utf-8-sig").splitlines()
        score(engine, [line for line in lines if line.strip()], arguments.nodes)


if __name__ == "__main__":
    main()
