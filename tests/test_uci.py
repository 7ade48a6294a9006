"""Drives the engine as chess programs do: test_uci.py PATH_TO_ROOKERY

No test depends on speed: a search that should be interrupted has no end of its own.
"""

import json
import logging
import os
import random
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
import unittest
from pathlib import Path

from support import PROGRAM, main, needs

try:
    import chess
    import chess.engine
    import chess.pgn
except ImportError:
    chess = None

NET = "tests/data/tiny-input2.pb.gz"  # the quickest
ENGINE = [str(PROGRAM), "uci", "--net", NET, "--backend", "host", "--threads", "1"]
HOUR = 3600000
MATED = "R5k1/5ppp/8/8/8/8/8/4K3 b - - 1 1"
STALEMATE = "7k/5Q2/6K1/8/8/8/8/8 b - - 0 1"
MATE_IN_1 = "6k1/5ppp/8/8/8/8/8/R3K3 w - - 0 1"
MATE_IN_2 = "k7/8/2K5/8/8/8/8/1R6 w - - 0 1"
ONE_MOVE = "k7/8/8/8/8/8/1r6/K6r w - - 0 1"
CASTLES = "r3k2r/8/8/8/8/8/8/R3K2R w KQkq - 0 1"


def field(line, name):
    words = line.split()
    return words[words.index(name) + 1]


def errors(lines):
    return [line for line in lines if line.startswith("info string error")]


class Talk(unittest.TestCase):
    """The protocol, line by line."""

    def script(self, text, command=ENGINE):
        text = text.encode() if isinstance(text, str) else text
        done = subprocess.run(command, input=text, capture_output=True, timeout=300, check=False)
        self.assertEqual((done.returncode, done.stderr), (0, b""))
        return done.stdout.decode().splitlines()

    def answers(self, text, command=ENGINE):
        """For each search, its move and its last line with a score, which must agree."""
        self.lines, found, scored = self.script(text, command), [], None
        for line in self.lines:
            if " score " in line and ("multipv" not in line or field(line, "multipv") == "1"):
                scored = line
            elif line.startswith("bestmove"):
                moves = line.split()[1::2]
                self.assertEqual(moves, (scored.partition(" pv ")[2] or "(none)").split()[:2])
                found.append((moves[0], scored))
                scored = None
        return found

    def start(self):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen(ENGINE, **pipes, text=True, bufsize=1)
        watchdog = threading.Timer(120, self.process.kill)
        watchdog.start()
        self.addCleanup(self.process.__exit__, None, None, None)
        self.addCleanup(self.process.kill)
        self.addCleanup(watchdog.cancel)

    def ask(self, text, wanted):
        """The lines up to the one that holds `wanted`."""
        print(text, file=self.process.stdin)
        lines = []
        while not lines or wanted not in lines[-1]:
            lines.append(self.process.stdout.readline())
            self.assertTrue(lines[-1], f"no '{wanted}' after '{text}': {lines}")
        return lines

    def test_uci_lists_the_options_and_loads_nothing(self):
        lines = self.script("uci\n", [PROGRAM, "uci", "--net", "missing", "--backend", "device"])
        names = [re.match("option name (.*) type", line)[1] for line in lines[2:-1]]
        self.assertEqual(
            ", ".join(names),
            "WeightsFile, Backend, Threads, TablesPath, SearchSettings, Hash, Precision, MultiPV, "
            "Ponder, Move Overhead, "
            "UCI_Chess960, UCI_ShowWDL, Nodes, Temperature, Seed, VerboseMoveStats, SyzygyPath",
        )
        self.assertEqual((lines[0][:15], lines[-1]), ("id name Rookery", "uciok"))

    def test_uci_is_answered_before_any_library_starts(self):
        done = subprocess.run(
            [PROGRAM, "uci"],
            input=b"uci\n",
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={**os.environ, "LD_DEBUG": "files"},
            timeout=120,
            check=True,
        )
        self.assertLess(
            done.stdout.index(b"uciok"), re.search(b"calling init.*omp", done.stdout).start()
        )

    def test_a_link_to_the_script_plays_with_the_built_in_network(self):
        with tempfile.TemporaryDirectory(suffix=" my engines") as folder:
            link = Path(folder, "engine")
            link.symlink_to(PROGRAM.with_name("rookery-uci"))
            text = f"uci\nisready\nposition fen {MATE_IN_1}\ngo nodes 50"
            self.assertEqual(self.answers(text, [link])[0][0], "a1a8")
        self.assertEqual(self.lines.count("uciok"), 1)
        self.assertIn("info string network built in", self.lines)

    def test_commands_as_people_and_programs_write_them(self):
        clean = "setoption name MultiPV value 2\nposition startpos moves e2e4\ngo nodes 9\n"

        def results(text):
            lines = self.script(text)
            return [re.sub(r"(nps|time|seconds) [\d.]+", "", line) for line in lines]

        expected = results(clean)
        self.assertIn("multipv 2", expected[-2])
        for text in (
            "\ufeff" + clean.replace("\n", "\r\n"),
            "# go\n\n" + clean.replace(" ", "\xa0 \t").upper().strip(),
            "debug on\nstop\nponderhit\n" + clean.replace("go", "joho go fast").replace("\n", "\r"),
        ):
            self.assertEqual(results(text), expected, text)

    def test_a_path_with_spaces(self):
        with tempfile.TemporaryDirectory(suffix=" name value  é's") as folder:
            path = shutil.copy(NET, folder)
            for value in (path, f' "{path}" '):
                lines = self.script(f"setoption name weightsfile value {value}\r\ngo nodes 1")
                self.assertEqual((lines[1], errors(lines)), (f"info string network {path}", []))

    def test_a_bad_option_is_named_and_changes_nothing(self):
        causes = {
            "Hash value -1": "from 0 to 1048576",
            "Threads value many": "'many'",
            "MultiPV value 0": "from 1 to",
            "MultiPV": "from 1 to",
            "Backend value cuda": "auto, device, host, ref",
            "Ponder value perhaps": "false, true",
            "Move value 5": "no such option",
            "Hashes\x1b value 5": "Hashes\\x1b",
            "Temperature value -0.5": "not a number from 0 to 100",
            "Temperature value nan": "'nan'",
            "SearchSettings value twofold=2": "SearchSettings: write twofold=N",
            "Nodes value 1.5": "whole number",
        }
        text = "".join(f"setoption name {option}\n" for option in causes)
        self.assertIn("multipv 1", self.answers(text + "go nodes 3")[0][1])
        for cause, error in zip(causes.values(), errors(self.lines), strict=True):
            self.assertIn(cause, error)

    def test_an_unknown_option_is_named_without_its_value(self):
        lines = self.script("setoption name Skill  Level value 5\nsetoption name Clear Hash\n")
        names = [line.partition("no such option: ")[2] for line in lines]
        self.assertEqual(names, ["Skill  Level", "Clear Hash"])

    def test_search_settings_reach_the_search(self):
        def visits(settings):
            options = f"setoption name SearchSettings value {settings}\n"
            self.answers(options + "setoption name VerboseMoveStats value true\ngo nodes 9\n")
            return [int(n) for n in re.findall(r"N: +(\d+)", "\n".join(self.lines))][-21:-1]

        self.assertEqual(sorted(visits("gumbel=8")), [0] * 12 + [1] * 8)
        self.assertEqual(sorted(visits("gumbel=2, twofold=0")), [0] * 18 + [4] * 2)

    def test_the_cap_on_nodes_holds_under_any_limit(self):
        limits = (f"wtime {HOUR}000", f"movetime {HOUR}", "depth 30", "nodes 999", "", "nodes 4")
        for cap in (1, 12):
            text = f"setoption name Nodes value {cap}\n" + "".join(f"go {g}\n" for g in limits)
            nodes = [int(field(line, "nodes")) for _, line in self.answers(text)]
            self.assertEqual(nodes, [cap] * 5 + [min(cap, 4)])
            self.assertEqual({field(line, "kept") for line in self.lines if "kept" in line}, {"0"})

    def sampled(self, options, count, position="startpos", command=ENGINE):
        text = "".join(f"setoption name {name} value {value}\n" for name, value in options.items())
        found = self.answers(f"{text}position {position}\n" + "go\n" * count, command)
        self.assertEqual(errors(self.lines), [])
        return [move for move, _ in found]

    def test_a_seed_repeats_the_moves_that_a_temperature_varies(self):
        warm = {"Nodes": 1, "Temperature": 1.5}
        moves = self.sampled({**warm, "Seed": 0}, 20)
        self.assertGreater(len(set(moves)), 3)
        self.assertEqual(self.sampled({**warm, "Temperature": "1,5", "Seed": 0}, 20), moves)
        self.assertNotEqual(self.sampled({**warm, "Seed": 1}, 20), moves)
        self.assertNotEqual(self.sampled(warm, 20), self.sampled(warm, 20))
        self.assertEqual(len(set(self.sampled({"Nodes": 1}, 20))), 1)

    def test_one_node_samples_the_policy_that_eval_gives(self):
        built_in, count = [str(PROGRAM), "uci", *ENGINE[4:]], 400
        position = "startpos moves e2e4 d7d5 e4d5"
        row = subprocess.check_output([PROGRAM, "eval", *ENGINE[4:]], input=position, text=True)
        moves = self.sampled({"Nodes": 1, "Temperature": 1, "Seed": 3}, count, position, built_in)
        for move, chance in json.loads(row)["policy"].items():
            spread = (count * chance * (1 - chance)) ** 0.5
            self.assertLess(abs(moves.count(move) - count * chance), 3 * spread + 2, move)

    def test_a_temperature_takes_visited_moves_and_keeps_a_mate(self):
        hot = {"Nodes": 6, "Temperature": 100, "Seed": 1, "VerboseMoveStats": "true"}
        moves = self.sampled(hot, 30)
        visited = {line.split()[2] for line in self.lines if re.search(r"N: +[1-9]", line)}
        self.assertEqual(set(moves), visited - {"node"})
        self.assertEqual(set(self.sampled(hot, 10, f"fen {MATE_IN_1}")), {"a1a8"})

    def test_verbose_move_stats(self):
        options = {"VerboseMoveStats": "true", "MultiPV": 500, "UCI_ShowWDL": "true", "Nodes": 40}
        (best,) = self.sampled(options, 1, f"fen {CASTLES}")
        form = (
            r"info string (\w+) +\((\d+) *\) N: +(\d+) \(\+ 0\) \(P: +([\d.]+)%\) "
            r"\(WL: +(\S+)\) \(D: (\S+)\) \(M:  -.-\) \(Q: +\5\) \(V: +(\S+)\)"
        )
        *moves, root = [re.fullmatch(form, line) for line in self.lines if " N: " in line][-27:]
        self.assertEqual((moves[-1][1], root[1], root[2], root[3]), (best, "node", "26", "40"))
        self.assertEqual(sum(int(move[3]) for move in moves), 39)
        self.assertAlmostEqual(sum(float(move[4]) for move in moves), 100, delta=0.2)
        games = f"{CASTLES}\n" + "".join(f"{CASTLES} moves {move[1]}\n" for move in moves)
        rows = subprocess.check_output([PROGRAM, "eval", *ENGINE[2:]], input=games, text=True)
        raw = [json.loads(row)["q"] for row in rows.splitlines()]
        for move, value in zip([root, *moves], [raw[0], *(-q for q in raw[1:])], strict=True):
            self.assertAlmostEqual(float(move[7]), value, delta=1e-4)
        for move, line in zip(moves[::-1], self.lines[-27:-1], strict=True):
            win, draw, loss = map(int, re.search(r"wdl (\d+) (\d+) (\d+)", line).groups())
            self.assertEqual(move[1], field(line, "pv"))
            self.assertAlmostEqual(1000 * float(move[5]), win - loss, delta=2)
            self.assertAlmostEqual(1000 * float(move[6]), draw, delta=2)

    def test_a_missing_network_is_not_replaced(self):
        choose = "setoption name WeightsFile value"
        text = f"isready\n{choose} no such\nisready\ngo nodes 2\n{choose} {NET}\ngo nodes 2"
        self.assertEqual([move == "(none)" for move, _ in self.answers(text)], [True, False])
        self.assertEqual(self.lines.count("readyok"), 2)
        self.assertIn("no such", errors(self.lines)[0])

    def test_a_folder_with_no_tables_is_named_once(self):
        found = self.answers("setoption name SyzygyPath value tests:\ngo nodes 2\ngo nodes 2")
        self.assertNotIn("(none)", dict(found))
        (warning,) = [line for line in self.lines if "Syzygy" in line]
        self.assertRegex(warning, "warning: SyzygyPath: (tests has no|this build has no)")

    def test_a_refused_position_is_not_played(self):
        causes = {
            b"fen 8/8/8/8/8/8/8/8 w - - 0 1": "0 kings",
            b"startpos moves e2e4 e2e4": "move 2",
            b"startpos e2e4": "not 'moves'",
            b"fen \xff\xfe": "placement",
            b"": "missing",
            b"startpos moves" + b" " * 2**20 + b"e2e4": "1048576 bytes",
        }
        text = b"".join(b"position startpos\nposition %s\ngo depth 5\n" % bad for bad in causes)
        found = self.answers(text + f"position fen {ONE_MOVE}\ngo nodes 2".encode())
        self.assertEqual([move for move, _ in found], ["(none)"] * len(causes) + ["a1b2"])
        for cause, error in zip(causes.values(), errors(self.lines)[::2], strict=True):
            self.assertIn(cause, error)

    def test_the_longest_game(self):
        moves = "g1f3 g8f6 f3g1 f6g8 " * 4999 + "f2f3 e7e5 g2g4"
        self.assertEqual(self.answers(f"position startpos moves {moves}\ngo mate 1")[0][0], "d8h4")

    def test_mates(self):
        fens = (MATED, STALEMATE, MATE_IN_1, MATE_IN_2, f"{MATE_IN_2} moves c6c7")
        limits = ("nodes 9", "depth 3", f"wtime {HOUR}", "mate 2", f"movetime {HOUR}")
        text = "".join(f"position fen {f}\ngo {g}\n" for f, g in zip(fens, limits, strict=True))
        found = self.answers("setoption name UCI_ShowWDL value true\n" + text)
        self.assertEqual([move for move, _ in found], ["(none)", "(none)", "a1a8", "c6c7", "a8a7"])
        self.assertEqual(
            [re.search(r"score (.*wdl \d+ \d+ \d+)", line)[1] for _, line in found],
            [
                "mate 0 wdl 0 0 1000",
                "cp 0 wdl 0 1000 0",
                "mate 1 wdl 1000 0 0",
                "mate 2 wdl 1000 0 0",
                "mate -1 wdl 0 0 1000",
            ],
        )

    def test_the_backend_can_change_between_searches(self):
        devices = subprocess.check_output([PROGRAM, "devices", "--json"], text=True)
        names = sorted({row["backend"] for row in json.loads(devices)["devices"] if row["usable"]})
        self.assertLessEqual({"host", "ref"}, set(names))
        text = "".join(f"setoption name Backend value {name}\ngo depth 3\n" for name in names)
        found = self.answers(f"position fen {MATE_IN_1}\n{text}")
        self.assertEqual([move for move, _ in found], ["a1a8"] * len(names))
        self.assertEqual(
            [field(line, "backend") for line in self.lines if "backend" in line], names
        )

    def test_limits(self):
        expected = {
            "nodes 37": 37,
            "nodes 1e1": 10,
            "depth 5": 10,
            "depth 7 nodes 99": 26,
            f"depth 99 nodes 12 movetime {HOUR}": 12,
            f"binc 0 movestogo 1 nodes 5 btime 1 wtime {HOUR}": 5,
            "wtime 0 btime 0 movetime 0 depth 0 nodes 6": 6,
            f"wtime -50 btime {HOUR} winc 100": 1,
            "btime 0": 1,
            "movetime -1": 1,
            "nodes many": 1,
            "depth": 1,
        }
        found = self.answers("".join(f"ucinewgame\ngo {words}\n" for words in expected))
        self.assertEqual([int(field(line, "nodes")) for _, line in found], list(expected.values()))
        self.assertEqual([field(line, "depth") for _, line in found[2:4]], ["5", "7"])
        self.assertEqual(len(errors(self.lines)), 2)

    def test_any_clock_ends_a_search(self):
        limits = ("winc 20", "binc 9 movestogo 3", "btime 300", "movetime 20", "wtime 90 winc 1e9")
        self.start()
        for words in limits:
            self.ask(f"go {words}", "bestmove")
        self.ask("position startpos moves e2e4\n" f"go wtime {HOUR}000 btime 100", "bestmove")
        self.ask(
            f"setoption name move  overhead value 60000\ngo btime 60000 binc {HOUR}", "bestmove"
        )
        self.ask(f"position fen {ONE_MOVE}\ngo wtime {HOUR}000", "bestmove a1b2")

    def test_only_one_node_prefers_the_policy_to_a_mate(self):
        done = subprocess.run(
            [PROGRAM, "eval", *ENGINE[2:], "--top", "1"],
            input=MATE_IN_1,
            capture_output=True,
            text=True,
            check=True,
        )
        best = re.search(r'"policy": \{"(\w+)"', done.stdout)[1]
        limits = ("nodes 1", "wtime 0", "nodes 50", "nodes 1", "infinite\nstop")
        found = self.answers(f"position fen {MATE_IN_1}\n" + "".join(f"go {g}\n" for g in limits))
        self.assertNotEqual(best, "a1a8")
        self.assertEqual([move for move, _ in found], [best, "a1a8", "a1a8", best, "a1a8"])
        self.assertRegex(found[1][1], "score mate 1 nodes 1 ")

    def test_the_tree_is_kept_within_a_game(self):
        def search(text):
            lines = self.ask(f"{text}\ngo nodes 60", "bestmove")
            self.assertEqual(field(lines[-2], "nodes"), "60")
            return int(field(lines[-3], "kept")), field(lines[-1], "bestmove")

        self.start()
        kept, move = search("position startpos")
        self.assertEqual(kept, 0)
        self.assertGreater(search(f"position startpos moves {move}")[0], 0)
        self.assertEqual(search("position startpos"), (0, move))
        self.assertEqual(search("")[0], 59)
        self.assertEqual(search("ucinewgame"), (0, move))

    def test_searchmoves_and_castling(self):
        go = "go searchmoves e1g1 e1h1 a1a9 e1e3 nodes 5\n"
        found = self.answers(
            f"position fen {CASTLES}\n{go}setoption name UCI_Chess960 value true\n{go}"
            "position fen 1r4kr/8/8/8/8/8/8/1R4KR w KQkq - 0 1 moves g1b1\n"
            "go nodes 5 searchmoves g8h8"
        )
        self.assertEqual([move for move, _ in found], ["e1g1", "e1h1", "g8h8"])
        self.assertEqual(len(errors(self.lines)), 4)

    def test_multipv(self):
        text = "setoption name MultiPV value 30\ngo nodes 80\n"
        self.answers(text)
        lines = [line for line in self.lines if "multipv" in line]
        sets = [lines[i : i + 20] for i in range(0, len(lines), 20)]
        self.assertGreater(len(sets), 1)
        for group in sets:
            self.assertEqual([int(field(line, "multipv")) for line in group], list(range(1, 21)))
            self.assertEqual(len({field(line, "pv") for line in group}), 20)
            self.assertEqual(len({field(line, "depth") for line in group}), 1)
        depths = [int(field(line, "depth")) for line in lines]
        self.assertEqual(depths, sorted(depths))

    def test_a_full_tree_ends_the_search(self):
        ((_, line),) = self.answers("setoption name Hash value 1\ngo nodes 1000000")
        self.assertGreater(int(field(line, "hashfull")), 500)
        self.assertLess(int(field(line, "nodes")), 1000000)
        self.assertIn("raise Hash", "".join(self.lines))

    def test_a_search_hears_commands(self):
        self.start()
        self.ask("go infinite", " pv ")
        lines = self.ask("setoption name MultiPV value 2\nposition startpos\nisready", "readyok")
        self.assertNotIn("bestmove", "".join(lines))
        self.assertIn("multipv 1", self.ask("stop", "bestmove")[-2])
        self.ask(f"go movetime {HOUR}", "multipv 2")
        self.ask("stop", "bestmove")
        self.ask("go ponder wtime 100 btime 100", " pv ")
        self.ask("ponderhit", "bestmove")
        self.ask(f"go movetime {HOUR}", " pv ")
        self.ask("quit", "bestmove")
        self.assertEqual(self.process.wait(), 0)

    def test_infinite_and_ponder_hold_their_answer(self):
        self.start()
        for fen in (MATED, ONE_MOVE):
            for go, release in (("infinite nodes 1", "stop"), ("ponder depth 1", "ponderhit")):
                self.ask(f"position fen {fen}\ngo {go}", " score ")
                self.assertNotIn("bestmove", "".join(self.ask("isready", "readyok")))
                self.ask(release, "bestmove")

    def test_a_search_that_ends_while_pondering_reports_again_at_the_hit(self):
        self.start()
        self.ask("setoption name MultiPV value 3\nisready", "readyok")
        for fen, limit, temperature in (
            (CASTLES, "nodes 8", 0),
            (CASTLES, "nodes 8", 100),
            (MATE_IN_1, "mate 1", 0),
            (ONE_MOVE, "nodes 8", 0),
        ):
            setup = f"setoption name Temperature value {temperature}\nposition fen {fen}"
            self.ask(f"ucinewgame\n{setup}\ngo ponder {limit}", "info string evaluations")
            *report, _ = self.ask("isready", "readyok")
            *repeated, answer = self.ask("ponderhit", "bestmove")
            self.assertEqual(repeated, report)
            self.assertEqual(field(repeated[0], "pv"), field(answer, "bestmove"))

    def test_a_script_piped_in_whole(self):
        found = self.answers(
            "go nodes 40\ngo infinite\nstop\ngo nodes 30\ngo\ngo ponder\ngo nodes 20"
        )
        self.assertEqual([field(line, "nodes") for _, line in found], "40 1 30 1 1 20".split())
        self.assertEqual(len(self.answers("go infinite\n")), 1)

    def test_a_closed_output_ends_the_engine(self):
        self.start()
        self.ask(f"go movetime {HOUR}", " pv ")
        self.process.stdout.close()
        self.assertEqual(self.process.wait(), 3)
        self.assertIn("cannot write", self.process.stderr.read())

    def test_perft(self):
        lines = self.script(
            f"go perft 3\nisready\nposition fen {CASTLES}\ngo perft 1\ngo perft 0\ngo perft 101\n"
            "go perft 20\nstop\nquit"
        )
        totals = [line[16:] for line in lines if line.startswith("Nodes searched: ")]
        self.assertEqual(totals, ["8902", "26", "1"])
        self.assertLess(lines.index("Nodes searched: 8902"), lines.index("readyok"))
        self.assertLessEqual({"e2e4: 600", "e1g1: 1"}, set(lines))
        self.assertRegex("".join(errors(lines)), "depth 101 .* 100.*interrupted")


@needs("python-chess", chess)
class Games(unittest.TestCase):
    """python-chess checks each move and variation, and logs what it cannot read."""

    def play(self, board, limit, ponder=False):
        """Against a player that takes the expected reply or a random one. Counts the former."""
        rng, hits = random.Random(7), 0
        with (
            self.assertNoLogs("chess.engine", logging.WARNING),
            chess.engine.SimpleEngine.popen_uci(ENGINE, timeout=120) as engine,
        ):
            engine.configure({"WeightsFile": "", "UCI_ShowWDL": True, "Hash": 16})
            engine.ping()
            while not board.is_game_over():
                result = engine.play(board, limit, ponder=ponder, info=chess.engine.INFO_ALL)
                self.assertIn(result.move, board.legal_moves)
                self.assertEqual(result.info["pv"][0], result.move)
                self.assertEqual(result.info["wdl"].relative.total(), 1000)
                board.push(result.move)
                if result.ponder and rng.random() < 0.5:
                    board.push(result.ponder)
                    hits += 1
                elif not board.is_game_over():
                    board.push(rng.choice(list(board.legal_moves)))
            engine.quit()
            self.assertEqual(engine.returncode.result(), 0)
        return hits

    def test_a_game(self):
        self.play(chess.Board(), chess.engine.Limit(nodes=8))

    def test_a_game_of_chess960(self):
        board = chess.Board("1r4kr/pppppppp/8/8/8/8/PPPPPPPP/1R4KR w KQkq - 0 1", chess960=True)
        for start in (board, chess.Board.from_chess960_pos(3)):
            self.play(start, chess.engine.Limit(nodes=4))

    def test_a_game_with_pondering(self):
        limit = chess.engine.Limit(white_clock=HOUR, black_clock=HOUR, nodes=8)
        self.assertGreater(self.play(chess.Board(), limit, ponder=True), 0)

    def test_the_default_options_of_lichess_bot(self):
        options = {"Move Overhead": 100, "Threads": 4, "Hash": 512, "UCI_ShowWDL": True}
        with (
            self.assertNoLogs("chess.engine", logging.WARNING),
            chess.engine.SimpleEngine.popen_uci(ENGINE, timeout=120) as engine,
        ):
            engine.configure({**options, "SyzygyPath": "./syzygy/"})
            engine.ping()
            limit = chess.engine.Limit(white_clock=1, black_clock=1)
            self.assertIsNotNone(engine.play(chess.Board(), limit).move)

    def test_castling_in_variations(self):
        with chess.engine.SimpleEngine.popen_uci(ENGINE, timeout=120) as engine:
            for chess960 in (False, True):
                board = chess.Board(CASTLES, chess960=chess960)
                lines = engine.analyse(board, chess.engine.Limit(nodes=60), multipv=99)
                self.assertEqual({line["pv"][0] for line in lines}, set(board.legal_moves))

    def bench(self, script, *arguments, status=0):
        command = [sys.executable, f"bench/{script}.py", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stdout

    def test_the_match_script_counts_forfeits(self):
        engine = shlex.join(ENGINE)
        common = (engine, engine, "--games", "2", "--limit", "nodes=1")
        with tempfile.NamedTemporaryFile("r") as pgn:
            text = self.bench("match", *common, "--second-limit=0", f"--pgn={pgn.name}", status=1)
            games = [chess.pgn.read_game(pgn) for _ in range(2)]
        self.assertEqual([game.headers["Result"] for game in games], ["1-0", "0-1"])
        self.assertRegex(text, "2 won, 0 drawn, 0 lost(.*\n)+second: 2 losses on time, 0 illegal")
        text = self.bench("match", *common, "--first-option=WeightsFile=missing", status=1)
        self.assertRegex(text, "0 won, 0 drawn, 2 lost.*\nfirst: 0 losses on time, 2 illegal")

    def test_the_mates_script_names_a_miss(self):
        with tempfile.NamedTemporaryFile("w") as epd:
            for move in ("Ra8#", "Ra7"):
                print(f"{MATE_IN_1[:-4]} bm {move}; dm 1;", file=epd, flush=True)
            text = self.bench("mates", shlex.join(ENGINE), epd.name, "--nodes=30")
        self.assertRegex(text, r"^missed: .* bm Ra7; .*\nmate in 1: 1 of 2 played")


if __name__ == "__main__":
    main()
