"""The Python package's moves, networks and search: test_package.py PATH_TO_ROOKERY"""

import gc
import itertools
import pickle
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np

import rookery
from package_support import DATA, SHARED, PackageTest, backends, installed, lc0_rows
from support import KIWIPETE, MATED, main, needs

NET = DATA / "tiny-se-conv.pb.gz"
CASTLING_960 = "1r2k2r/8/8/8/8/8/8/1R2K2R w KQkq - 0 1"
SHARE, LOGIT = 5e-4, 5e-3  # the tolerances of fp32, as in docs/networks.md


def games(count):
    texts = [text for text, chess960, _ in lc0_rows(DATA / "tiny-se-conv.tsv") if not chess960]
    texts = [text for text in texts if len(text) < 400]
    return list(itertools.islice(itertools.cycle(texts), count))


class Moves(PackageTest):
    def test_counts(self):
        for backend in backends():
            self.assertEqual(rookery.perft("startpos", 4, backend=backend), 197281)
            self.assertEqual(rookery.perft([KIWIPETE, MATED], 3, backend=backend), [97862, 0])
            self.assertEqual(rookery.unique("startpos", 3, backend=backend), 5362)
            counts = rookery.divide(KIWIPETE, 2, backend=backend)
            self.assertEqual((len(counts), sum(counts.values()), counts["e1g1"]), (48, 2039, 43))
            self.assertEqual(list(counts), rookery.legal_moves(KIWIPETE, backend=backend))
        self.assertEqual((rookery.perft([], 3), rookery.divide(MATED, 2)), ([], {}))
        self.assertEqual(rookery.legal_moves(iter([MATED])), [[]])

    def test_a_count_past_64_bits(self):
        kings = "7k/8/8/8/8/8/8/K7 w - -"
        (row,) = self.rows("perft", "26", "--fen", kings, "--json")
        self.assertGreater(int(row["nodes"]), 2**64)
        self.assertEqual(rookery.perft(kings, 26), int(row["nodes"]))

    def test_errors_name_the_item_and_the_cause(self):
        net = rookery.Network(NET)
        for error, pattern, work in (
            (ValueError, "position 1: placement", lambda: rookery.perft(["startpos", "8 w"], 1)),
            (ValueError, "position 1: .*NUL", lambda: net.evaluate([MATED, f"{MATED}\0{MATED}"])),
            (ValueError, "position 0: ", lambda: net.evaluate("")),
            (TypeError, "position 1: .*not int", lambda: net.evaluate(["startpos", 3])),
            (ValueError, "depth -1", lambda: rookery.perft("startpos", -1)),
            (ValueError, "depth 101", lambda: rookery.unique("startpos", 101)),
            (ValueError, "depth cannot be", lambda: rookery.perft("startpos", 2**40)),
            (ValueError, "no layer 9", lambda: net.evaluate("startpos", layers=[9])),
            (TypeError, "rookery.Endgames", lambda: net.search("startpos", endgames="tables")),
            (ValueError, "nodes", lambda: net.search("startpos", nodes=0)),
            (ValueError, "'int8', not 'half'", lambda: rookery.Network(precision="half")),
            (ValueError, "README.md", lambda: rookery.Network("README.md")),
            (FileNotFoundError, "absent", lambda: rookery.Network("absent.pb.gz")),
            (RuntimeError, "device|GPU", lambda: rookery.Backend("device", device=99)),
            (ValueError, "e2e5 is illegal", lambda: rookery.move_index("startpos", "e2e5")),
            (ValueError, "index 0", lambda: rookery.index_move("startpos", 0)),
            (ValueError, "policy=False", lambda: net.evaluate(MATED, policy=False).policy),
            (TypeError, "pickled", lambda: pickle.dumps(net)),
        ):
            with self.subTest(pattern), self.assertRaisesRegex(error, pattern):
                work()
        with self.assertWarnsRegex(UserWarning, "position 0: castling right Q dropped"):
            rookery.perft(CASTLING_960, 1)

    def test_endgames(self):
        in_memory = rookery.Endgames.make(only=["KRvK"])
        rookery.Endgames.make(self.folder / "tables", only="KRvK")
        for tables in in_memory, rookery.Endgames(self.folder / "tables"):
            for fen, *wanted in (
                ("7k/8/6K1/8/8/8/8/R7 w - - 0 1", "win", 1, "a1a8", 1),
                ("R6k/8/6K1/8/8/8/8/8 b - - 0 1", "loss", 0, None, 0),
                ("6Rk/8/8/8/8/8/8/K7 b - - 0 1", "draw", None, "h8g8", None),
            ):
                found = tables.probe(fen)._asdict()
                self.assertEqual(list(found.values()), [fen, *wanted])
                del found["zeroing_plies"]
                rows = self.rows("endgames", "probe", "--tables", self.folder / "tables", stdin=fen)
                self.assertEqual(rows, [found])
            with self.assertRaisesRegex(ValueError, "KQvK"):
                tables.probe("7k/8/8/8/8/8/8/KQ6 w - -")

    def test_endgames_are_verified(self):
        rookery.Endgames.make(self.folder / "tables", only="KRvK,KBvK")
        rookery.Endgames.verify(self.folder / "tables")
        file = self.folder / "tables" / "KRvK.rkeg"
        file.write_bytes(file.read_bytes()[:-9])
        rookery.Endgames.verify(self.folder / "tables", only=["KBvK"])
        with self.assertRaisesRegex(rookery.InputError, "1 of 2 tables failed.*KRvK.rkeg"):
            rookery.Endgames.verify(self.folder / "tables")

    def test_endgames_with_no_folder_are_made_in_memory(self):
        small = rookery.Endgames.make(only="KBvK")
        with mock.patch.object(rookery.Endgames, "make", return_value=small) as make:
            self.assertEqual([len(rookery.Endgames()), len(rookery.Endgames("auto"))], [1, 1])
        self.assertEqual(make.call_args_list, [mock.call(), mock.call()])

    @needs("python-chess", installed("chess"))
    def test_a_board_that_changes_between_items(self):
        import chess

        moves = ["e2e4", "e7e5", "g1f3"]

        def positions():
            board = chess.Board()
            for move in moves:
                board.push_uci(move)
                yield board

        texts = [f"startpos moves {' '.join(moves[:count])}" for count in (1, 2, 3)]
        self.assert_equal(rookery.encode(positions())[0], rookery.encode(texts)[0])

    @needs("python-chess", installed("chess"))
    def test_a_board_that_its_moves_do_not_lead_to(self):
        import chess

        def after(moves, **edits):
            board = chess.Board()
            for move in moves.split():
                board.push_uci(move)
            for name, value in edits.items():
                setattr(board, name, value)
            return board

        fen = "rnbqkbnr/pppppppp/8/8/8/5N2/PPPPPPPP/RNBQKB1R"
        cases = [
            (after("g1f3", turn=chess.WHITE), f"{fen} w KQkq - 1 1"),
            (after("g1f3", castling_rights=0), f"{fen} b - - 1 1"),
            (after("g1f3", halfmove_clock=40), f"{fen} b KQkq - 40 1"),
            (after("g1f3"), "startpos moves g1f3"),
            (after("g1f3 0000"), f"{fen} w KQkq - 2 2"),
            (after("0000 0000 g1f3 0000 e2e4 e7e5"), f"{fen} w KQkq - 4 3 moves e2e4 e7e5"),
        ]
        boards, texts = zip(*cases, strict=True)
        self.assert_equal(rookery.encode(boards)[0], rookery.encode(texts)[0])

    @needs("python-chess", installed("chess"))
    def test_boards(self):
        import chess
        import chess.variant

        board, text = chess.Board(), "startpos moves"
        for move in "e2e4 a7a6 e4e5 d7d5 g1f3 g8f6 f1e2 f6g8 e1g1".split():
            board.push_uci(move)
            text += f" {move}"
            self.assertEqual(rookery.legal_moves(board), sorted(map(str, board.legal_moves)))
            self.assert_equal(rookery.encode(board)[0], rookery.encode(text)[0])
        fischer = chess.Board(CASTLING_960, chess960=True)
        self.assertEqual(rookery.legal_moves(fischer), sorted(map(str, fischer.legal_moves)))
        out = rookery.Network().evaluate([KIWIPETE, fischer])
        fischer.push_uci("e1b1")  # the results keep the position that was evaluated
        self.assertTrue("e1g1" in out.moves(0) and {"e1h1", "e1b1"} < set(out.moves(1)))
        with self.assertRaisesRegex(ValueError, "position 0: atomic is not chess"):
            rookery.perft(chess.variant.AtomicBoard(), 1)


class Networks(PackageTest):
    def compare(self, net, path):
        for flag in False, True:
            rows = [(text, rest) for text, chess960, rest in lc0_rows(path) if chess960 == flag]
            out = net.evaluate([text for text, _ in rows], chess960=flag)
            for i, (_, (q, w, d, loss, moves_left, policy)) in enumerate(rows):
                entries = [entry.split(":") for entry in policy.split() if entry != "-"]
                indices = [int(entry[1]) for entry in entries]
                self.assert_close(out.q[i], float(q), SHARE)
                if out.wdl is not None:
                    self.assert_close(out.wdl[i], [float(w), float(d), float(loss)], SHARE)
                if out.moves_left is not None:
                    allowed = SHARE * max(1, float(moves_left))
                    self.assert_close(out.moves_left[i], float(moves_left), allowed)
                self.assert_close(out.policy[i, indices], [float(e[3]) for e in entries], SHARE)
                self.assert_close(out.logits[i, indices], [float(e[2]) for e in entries], LOGIT)
                self.assertEqual(np.isfinite(out.logits[i]).sum(), len(entries))
                self.assertEqual(out.moves(i), {e[0]: out.policy[i, int(e[1])] for e in entries})
                self.assertEqual(out.best[i], next(iter(out.moves(i)), None))

    def test_against_lc0(self):
        names = "tiny-classical", "tiny-se-conv", "tiny-smolgen", "tiny-input5"
        for backend, name in itertools.product(backends(), names):
            net = rookery.Network(DATA / f"{name}.pb.gz", backend=backend, precision="fp32")
            self.compare(net, DATA / f"{name}.tsv")
        net = rookery.Network(NET, precision="fp32", history="no")
        self.compare(net, DATA / "tiny-se-conv.fill-no.tsv")
        heads = {"policy_head": "soft", "value_head": "st", "precision": "fp32"}
        net = rookery.Network(DATA / "tiny-dense-multihead.pb.gz", **heads)
        self.compare(net, DATA / "tiny-dense-multihead.soft-st.tsv")

    @needs("trained-networks", (SHARED / "nets/maia-1500.pb.gz").exists())
    def test_maia_against_lc0(self):
        net = rookery.Network(SHARED / "nets/maia-1500.pb.gz", precision="fp32")
        self.compare(net, SHARED / "lc0-outputs/maia-1500.tsv")

    def test_activations(self):
        """Every layer has the reference's numbers, and the last is eval's embedding."""
        texts = games(37)
        for path in None, NET, DATA / "tiny-smolgen.pb.gz", DATA / "tiny-dense-multihead.pb.gz":
            ref = rookery.Network(path, backend="ref")
            layers = [-1, *range(ref.layers + 1), -ref.layers - 1]
            expected = ref.evaluate(texts, layers=layers).activations
            self.assertEqual(expected[0].shape, (37, 64, ref.channels))
            self.assert_equal(expected[0], expected[layers[-1]])
            for layer in range(ref.layers):
                self.assertGreater(np.abs(expected[layer] - expected[layer + 1]).max(), 0.1)
            options = ["--net", path] if path else []
            options += ["--format=npy", "--embedding", "--backend=ref", "--top=0"]
            out = self.folder / (path.stem if path else "built-in")
            self.rookery("eval", *options, "--out", out, stdin="\n".join(texts))
            self.assert_equal(expected[-1], np.load(out / "embedding.npy"))
            for backend, (precision, tolerance) in itertools.product(
                set(backends()) - {"ref"}, (("fp32", 1e-4), ("fp16", 2**-5))
            ):
                net = rookery.Network(path, backend=backend, precision=precision)
                for wanted in layers, [1]:
                    for layer, found in net.evaluate(texts, layers=wanted).activations.items():
                        scale = max(1, np.abs(expected[layer]).max())
                        self.assert_close(found, expected[layer], tolerance * scale)

    def test_int8(self):
        texts = games(9)
        exact = rookery.Network(backend="host", precision="fp32").evaluate(texts).q
        net = rookery.Network(backend="host", precision="int8")
        self.assertEqual(net.precision, "int8")
        self.assertTrue(1e-3 < np.abs(net.evaluate(texts).q - exact).max() < 0.05)

    def test_many_parts(self):
        few = [*games(6), MATED]
        net = rookery.Network(NET, backend="host")
        one = net.evaluate(few, layers=[0])
        with mock.patch("rookery._evaluate.MAX_PART", 16):
            many = net.evaluate(few * 50, layers=[0])
            with self.assertRaisesRegex(ValueError, "position 350: move 1: e2e5"):
                net.evaluate([*few * 50, "startpos moves e2e5"])
        self.assertEqual((len(many), many.best), (350, one.best * 50))
        for name in "q", "wdl", "moves_left", "policy":
            self.assert_close(getattr(many, name)[-7:], getattr(one, name), 1e-5)
        self.assert_close(many.activations[0][-7:], one.activations[0], 1e-5)
        self.assertEqual(list(many.moves(-2)), list(one.moves(5)))
        self.assertEqual(net.evaluate([]).policy.shape, (0, 1858))

    def test_search_is_that_of_analyse(self):
        texts = [KIWIPETE, MATED, "6k1/5ppp/8/8/8/8/8/R3K3 w - -", "startpos moves e2e4"]
        for backend in backends():
            out = rookery.Network(NET, backend=backend).search(texts, 30, lines=2, leaves=1)
            options = "--nodes=30", "--multipv=2", "--leaves=1", f"--backend={backend}"
            rows = self.rows("analyse", "--net", NET, *options, stdin="\n".join(texts))
            self.assertEqual(out.best, [row["bestmove"] for row in rows])
            self.assertEqual((out.best[2], out.mate[2]), ("a1a8", 1))
            self.assertEqual(out.outcome[1], rookery.Outcome.CHECKMATE)
            self.assert_close(out.q, [row["q"] for row in rows], 1e-6)
            self.assert_equal(out.nodes, [row["nodes"] for row in rows])
            for i, row in enumerate(rows):
                expected = [(line["pv"], line["visits"]) for line in row["lines"]]
                self.assertEqual([(line.moves, line.visits) for line in out.lines[i]], expected)
                for move, visits in out.moves(i).items():
                    self.assertEqual(out.visits[i, rookery.move_index(texts[i], move)], visits)

    def test_settings_and_tables_in_a_search(self):
        net, far = rookery.Network(NET), "8/8/8/4k3/8/8/8/KR6 w - -"
        out = net.search(KIWIPETE, 40, leaves=1, settings={"gumbel": 4, "draw_bounds": False})
        options = "--nodes=40", "--leaves=1", "--multipv=all", "--settings=gumbel=4,draw-bounds=0"
        (row,) = self.rows("analyse", "--net", NET, *options, stdin=KIWIPETE)
        self.assertEqual(out.moves(0), {line["move"]: line["visits"] for line in row["lines"]})
        self.assertNotEqual(out.moves(0), net.search(KIWIPETE, 40, leaves=1).moves(0))
        with self.assertRaisesRegex(ValueError, "nonsense"):
            net.search(far, 2, settings={"nonsense": 1})
        tables = rookery.Endgames.make(only="KRvK")
        self.assertEqual(net.search(far, 40, endgames=tables).best, [tables.probe(far).bestmove])

    def test_more_searches_than_trees(self):
        net = rookery.Network(NET, backend="host")
        one = net.search(games(5), 8, leaves=1)
        many = net.search(games(5) * 20, 8, leaves=1, memory=1 << 17)
        self.assertGreater(len(many._parts), 1)
        self.assertEqual((many.best, many.moves(-1)), (one.best * 20, one.moves(4)))


class Process(PackageTest):
    def test_importing_loads_nothing(self):
        script = "import rookery; print('librookery' in open('/proc/self/maps').read())"
        self.assertEqual(self.python(script), "False\n")
        self.assertEqual(self.rookery("--version").split()[1], rookery.__version__)

    def test_objects_are_dropped_in_any_order(self):
        for order in itertools.permutations(range(4)):
            backend = rookery.Backend("host", threads=1)
            net, env = rookery.Network(NET, backend=backend), rookery.Env(2, backend=backend)
            held = [backend, net, env, env.reset().planes]
            uses = [
                lambda backend: rookery.perft("startpos", 1, backend=backend),
                lambda net: len(net.evaluate("startpos").moves(0)),
                lambda env: env.reset().mask[0].sum(),
                lambda planes: planes[0, :3].sum() + 8,
            ]
            cycle = [backend, net, env]
            cycle.append(cycle)
            del backend, net, env, cycle
            for dropped in order:
                held[dropped] = None
                gc.collect(1)
                for thing, use in zip(held, uses, strict=True):
                    self.assertTrue(thing is None or use(thing) == 20)

    def test_threads_share_a_network(self):
        net, texts = rookery.Network(NET), games(24)
        with ThreadPoolExecutor(4) as pool:
            found = list(pool.map(lambda text: net.evaluate([text] * 9).q[8], texts))
        self.assert_close(found, net.evaluate(texts).q, 1e-5)

    def test_ctrl_c_stops_long_work_and_other_threads_run_meanwhile(self):
        script = """
import rookery, threading
net = rookery.Network(backend="host")
for work in (
    lambda: rookery.perft("startpos", 12, dedup=False, backend="host"),
    lambda: net.evaluate(["startpos"] * 3_000_000),
    lambda: net.search("startpos", 10**9, memory=1 << 28),
):
    try:
        threading.Timer(0.2, lambda: print("working", flush=True)).start()
        work()
    except KeyboardInterrupt:
        print(rookery.perft("startpos", 2, backend="host"), flush=True)
"""
        default = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
        command = [sys.executable, "-c", script]
        with subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=default) as child:
            try:
                for _ in range(3):
                    self.assertEqual(child.stdout.readline(), b"working\n")
                    time.sleep(0.05)
                    child.send_signal(signal.SIGINT)
                    self.assertEqual(child.stdout.readline(), b"400\n")
                self.assertEqual(child.wait(60), 0)
            finally:
                child.kill()

    def test_after_a_fork(self):
        script = """
import os, sys, rookery
def in_child(work):
    if os.fork() == 0:
        try:
            print(work())
        except rookery.ForkError as error:
            print("spawn" in str(error))
        sys.exit()
    assert os.wait()[1] == 0
in_child(lambda: rookery.perft("startpos", 2))
net, env, batches = rookery.Network(), rookery.Env(2), rookery.read(sys.argv[1])
in_child(lambda: net.evaluate("startpos"))
in_child(env.reset)
in_child(lambda: rookery.perft("startpos", 2))
in_child(lambda: next(batches))
in_child(lambda: len(next(rookery.read(sys.argv[1], 3)).planes))
print(len(net.evaluate("startpos").moves(0)))
"""
        lines = self.python(script, DATA / "edge_cases.epd").split()
        self.assertEqual(lines, ["400", "True", "True", "True", "True", "3", "20"])


if __name__ == "__main__":
    main()
