"""What the scripts that drive a UCI engine share."""

import argparse
import shlex
from dataclasses import dataclass

import chess
import chess.engine


@dataclass(frozen=True)
class Program:
    command: str
    options: dict[str, str]

    def start(self) -> chess.engine.SimpleEngine:
        """Returns once the engine is ready, so that loading costs no game's time."""
        engine = None
        try:
            engine = chess.engine.SimpleEngine.popen_uci(shlex.split(self.command), timeout=120)
            engine.configure(self.options)
            engine.ping()
        except (OSError, chess.engine.EngineError) as error:
            if engine:
                engine.close()
            raise SystemExit(f"cannot start '{self.command}': {error}") from error
        return engine


def option(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"'{text}' is not NAME=VALUE")
    return name, value


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is less than 1")
    return int(text)


def add_program(parser: argparse.ArgumentParser, name: str, options_flag: str) -> None:
    parser.add_argument(name, help="an engine's command, such as 'rookery uci --backend host'")
    parser.add_argument(
        options_flag,
        type=option,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="one of its UCI options",
    )


def ending(board: chess.Board) -> chess.Outcome | None:
    """As match runners do, this takes a draw by repetition or fifty moves as claimed."""
    if outcome := board.outcome():
        return outcome
    if board.is_repetition(3):
        return chess.Outcome(chess.Termination.THREEFOLD_REPETITION, None)
    if board.is_fifty_moves():
        return chess.Outcome(chess.Termination.FIFTY_MOVES, None)
    return None
