#!/usr/bin/env python3
"""Measures one UCI search's nodes and evaluations a second, from a new tree in each position.

The time is the client's, from `go` to `bestmove`. Only Rookery reports evaluations.
"""

import argparse
import re
import sys
import time

import chess
import chess.engine

from players import Program, add_program

POSITIONS = {
    "start": chess.STARTING_FEN,
    "opening": "r1bq1rk1/2p1bppp/p1np1n2/1p2p3/4P3/1BP2N1P/PP1P1PP1/RNBQR1K1 b - - 0 9",
    "tactical": "r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq - 0 1",
    "middlegame": "r4rk1/1pp1qppp/p1np1n2/2b1p1B1/2B1P1b1/P1NP1N2/1PP1QPPP/R4RK1 w - - 0 10",
    "endgame": "8/5pk1/r5p1/P6p/R6P/6P1/5PK1/8 w - - 0 40",
}


def print_row(name: str, seconds: float, nodes: float, evaluations: float, more: str = "") -> None:
    rates = f"{nodes / seconds:12,.0f} {evaluations / seconds:14,.0f}"
    print(f"{name:11} {seconds:8.3f} {nodes:12,.0f} {rates}  {more}".rstrip(), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_program(parser, "engine", "--option")
    parser.add_argument("--seconds", type=float, default=3, help="for each position (default: 3)")
    arguments = parser.parse_args()
    rows = []
    print(f"{'position':11} {'seconds':>8} {'nodes':>12} {'nodes/s':>12} {'evaluations/s':>14}")
    with Program(arguments.engine, dict(arguments.option)).start() as engine:
        for name, fen in POSITIONS.items():
            board, asked = chess.Board(fen), chess.engine.Limit(time=arguments.seconds)
            start = time.monotonic()
            result = engine.play(board, asked, game=name, info=chess.engine.INFO_ALL)
            seconds, info = time.monotonic() - start, result.info
            if not result.move or info["pv"][0] != result.move:
                sys.exit(f"{name}: {result.move} does not start a variation: {info.get('string')}")
            counted = re.match(r"evaluations (\d+)", info.get("string", ""))
            rows.append((seconds, info["nodes"], float(counted[1] if counted else "nan")))
            more = f"{result.move} {info['score'].relative}, hashfull {info.get('hashfull')}"
            print_row(name, *rows[-1], more)
    seconds, nodes, evaluations = (sum(column) for column in zip(*rows, strict=True))
    print_row("all", seconds, nodes, evaluations)


if __name__ == "__main__":
    main()
