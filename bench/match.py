#!/usr/bin/env python3
"""Plays two UCI engines against each other, each opening with both colours.

A limit is nodes=N, depth=N, movetime=SECONDS, or a clock such as 5+0.05. The exit status is 1 if a
game was lost on time, or by an illegal move or a crash.
"""

import argparse
import contextlib
import math
import queue
import random
import statistics
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TextIO

import chess
import chess.engine
import chess.pgn

from players import Program, add_program, ending, positive

SIDES = ("first", "second")
TIME, FAULT = "time forfeit", "rules infraction"  # PGN's names


@dataclass(frozen=True)
class Control:
    text: str
    fixed: chess.engine.Limit | None  # None with a clock
    base: float = math.inf
    increment: float = 0


def limit(text: str) -> Control:
    kind, _, value = text.partition("=")
    if kind == "nodes":
        return Control(text, chess.engine.Limit(nodes=positive(value)))
    if kind == "depth":
        return Control(text, chess.engine.Limit(depth=positive(value)))
    if kind == "movetime":
        return Control(text, chess.engine.Limit(time=float(value)))
    base, _, increment = text.partition("+")
    return Control(text, None, float(base), float(increment or 0))


@dataclass
class Player:
    side: str
    program: Program
    control: Control
    engine: chess.engine.SimpleEngine | None = None

    def ready(self) -> chess.engine.SimpleEngine:
        self.engine = self.engine or self.program.start()
        return self.engine

    def close(self) -> None:
        if self.engine:
            with contextlib.suppress(chess.engine.EngineError):
                self.engine.quit()
            self.engine.close()
        self.engine = None


def opening(rng: random.Random, plies: int, chess960: bool) -> chess.Board:
    """Random moves that leave the kings at home and offer no capture."""
    board = chess.Board.from_chess960_pos(rng.randrange(960)) if chess960 else chess.Board()
    for _ in range(plies):
        moves = sorted(board.legal_moves, key=chess.Move.uci)
        rng.shuffle(moves)
        for move in moves:
            king = board.piece_type_at(move.from_square) == chess.KING
            board.push(move)
            if not (king or board.is_check() or any(board.generate_legal_captures())):
                break
            board.pop()
    return board


@dataclass
class Tally:
    pgn: TextIO | None
    points: dict[int, float] = field(default_factory=dict)  # the first engine's, by game
    forfeits: Counter[tuple[str, str]] = field(default_factory=Counter)
    least_clock: dict[str, float] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)

    def add(self, game: chess.pgn.Game, number: int) -> None:
        points = {"1-0": 1, "0-1": 0}.get(game.headers["Result"], 0.5)
        with self.lock:
            self.points[number] = 1 - points if number % 2 else points
            tags = game.headers
            print(f"game {tags['Round']}: {tags['White']} - {tags['Black']}", end=" ")
            print(f"{tags['Result']}, {game.end().comments[0]}", flush=True)
            if self.pgn:
                print(game, end="\n\n", file=self.pgn, flush=True)

    def report(self) -> None:
        """The error is half of a 95% interval, over the pairs of games that share an opening."""
        games = [self.points[number] for number in sorted(self.points)]
        wins, draws, losses = (games.count(points) for points in (1, 0.5, 0))
        pairs = [(a + b) / 2 for a, b in zip(games[::2], games[1::2], strict=False)]
        print(f"first: {wins} won, {draws} drawn, {losses} lost:", end=" ")
        print(f"{statistics.mean(games):.1%}", end="" if len(pairs) > 1 else "\n")
        if len(pairs) > 1:
            print(f" +- {100 * 1.96 * statistics.stdev(pairs) / math.sqrt(len(pairs)):.1f}")
        for side in SIDES:
            least = self.least_clock.get(side, math.inf)
            print(
                f"{side}: {self.forfeits[side, TIME]} losses on time, "
                f"{self.forfeits[side, FAULT]} illegal moves or crashes"
                + (f", least time left {least:.3f} s" if least < math.inf else "")
            )


def play_out(
    board: chess.Board, players: dict[chess.Color, Player], tally: Tally
) -> tuple[str, str] | None:
    """Gives the kind and the cause of a forfeit, which is the side to move's."""
    clocks = {colour: player.control.base for colour, player in players.items()}
    while not ending(board):
        player = players[board.turn]
        white, black = (c if clocks[c] < math.inf else board.turn for c in chess.COLORS)
        asked = player.control.fixed or chess.engine.Limit(
            white_clock=clocks[white],
            black_clock=clocks[black],
            white_inc=players[white].control.increment,
            black_inc=players[black].control.increment,
        )
        engine, start = player.ready(), time.monotonic()
        try:
            move = engine.play(board, asked, game=id(board)).move
        except chess.engine.EngineError as error:
            player.close()
            return FAULT, str(error)
        left = clocks[board.turn] - (time.monotonic() - start)
        with tally.lock:
            tally.least_clock[player.side] = min(left, tally.least_clock.get(player.side, left))
        if left < 0:
            return TIME, f"{-left:.3f} s over the time"
        if not move or not board.is_legal(move):
            return FAULT, f"no legal move: {move}"
        clocks[board.turn] = left + player.control.increment
        board.push(move)
    return None


def play_game(number: int, board: chess.Board, pair: list[Player], tally: Tally) -> None:
    players = {chess.WHITE: pair[number % 2], chess.BLACK: pair[1 - number % 2]}
    names = {
        c: f"{p.ready().id.get('name')} ({p.side}, {p.control.text})" for c, p in players.items()
    }
    forfeit = play_out(board, players, tally)
    game = chess.pgn.Game.from_board(board)
    game.headers.update(Round=str(number + 1), White=names[chess.WHITE], Black=names[chess.BLACK])
    game.headers["Date"] = time.strftime("%Y.%m.%d")
    if forfeit:
        game.headers["Termination"], game.end().comments = forfeit[0], [forfeit[1]]
        game.headers["Result"] = "0-1" if board.turn == chess.WHITE else "1-0"
        with tally.lock:
            tally.forfeits[players[board.turn].side, forfeit[0]] += 1
    elif outcome := ending(board):
        game.headers["Result"] = outcome.result()
        game.end().comments = [outcome.termination.name.lower().replace("_", " ")]
    tally.add(game, number)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    for side in SIDES:
        add_program(parser, side, f"--{side}-option")
        parser.add_argument(f"--{side}-limit", type=limit, metavar="LIMIT", help="if it differs")
    parser.add_argument("--limit", type=limit, default="nodes=800", help="default: nodes=800")
    parser.add_argument("--games", type=positive, default=40, help="default: 40")
    parser.add_argument("--at-once", type=positive, default=1, metavar="N", help="games")
    parser.add_argument("--plies", type=int, default=6, help="of each opening (default: 6)")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--chess960", action="store_true")
    parser.add_argument("--pgn", type=argparse.FileType("a", encoding="utf-8"), help="added to")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    given, rng, tally = vars(arguments), random.Random(arguments.seed), Tally(arguments.pgn)
    openings = [opening(rng, arguments.plies, arguments.chess960) for _ in range(arguments.games)]
    boards = [openings[number // 2].copy() for number in range(arguments.games)]
    pairs = [
        [
            Player(
                s,
                Program(given[s], dict(given[f"{s}_option"])),
                given[f"{s}_limit"] or arguments.limit,
            )
            for s in SIDES
        ]
        for _ in range(arguments.at_once)
    ]
    idle: queue.SimpleQueue[list[Player]] = queue.SimpleQueue()
    for pair in pairs:
        idle.put(pair)

    def play(number: int) -> None:
        pair = idle.get()
        try:
            play_game(number, boards[number], pair, tally)
        finally:
            idle.put(pair)

    try:
        with ThreadPoolExecutor(arguments.at_once) as pool:
            list(pool.map(play, range(arguments.games)))
    finally:
        for pair in pairs:
            for player in pair:
                player.close()
    tally.report()
    return 1 if tally.forfeits else 0


if __name__ == "__main__":
    sys.exit(main())
