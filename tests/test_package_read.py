"""Files of games as rows for training: test_package_read.py PATH_TO_ROOKERY"""

import csv
import gzip
import io
import math
import resource
import sys

import numpy as np

import rookery
from package_support import DATA, PackageTest, installed, unpacked_planes
from support import main, needs

NAN = math.nan
GAMES = """[Event "one"]
[White "Réti"]
[Result "1-0"]
[WhiteElo "1510"]
[BlackElo "1490"]

1. e4 { [%eval 0.2] [%clk 0:03:00] } 1... e5 { [%clk 0:02:59.5] } ( 1... c5 { [%clk 0:00:01] } )
2. Nf3 { a note } { [%clk
1:00:02] } 2... Nc6 { [%clk 0:00:20] } 3. Bc4 { [%clk 0:02:00] } Nf6 4. O-O 1-0

[Event "two"]
[WhiteElo "?"]
[BlackElo "2100"]

1. d4 d5 1/2-1/2

[Event "three"]
[Result "*"]
[FEN "7k/P7/8/8/8/8/8/K7 w - - 0 1"]

1. a8=N Kg8 *
"""
PLAYED = "e2e4 e7e5 g1f3 b8c6 f1c4 g8f6 e1g1 d2d4 d7d5 a7a8n h8g8".split()
COLUMNS = {
    "game": [1] * 7 + [2, 2, 3, 3],
    "ply": [*range(7), 0, 1, 0, 1],
    "move_index": [322, 322, 159, 36, 139, 159, 103, 293, 293, 1401, 177],
    "result": [1, -1, 1, -1, 1, -1, 1, 0, 0, NAN, NAN],
    "rating": [1510, 1490, 1510, 1490, 1510, 1490, 1510, 0, 2100, 0, 0],
    "opponent_rating": [1490, 1510, 1490, 1510, 1490, 1510, 1490, 2100, 0, 0, 0],
    "seconds_left": [180, 179.5, 3602, 20, 120, *[NAN] * 6],
    "opponent_seconds_left": [NAN, 180, 179.5, 3602, 20, 120, *[NAN] * 5],
}
OPENINGS = """7k/8/5K2/8/8/8/8/6R1 w - - 0 1
r3k2r/1P6/8/8/8/8/1p6/R3K2R b KQkq - 0 1
6k1/5ppp/8/8/8/8/8/R3K3 w - - 0 1
"""
FILTERS = [
    ({"min_rating": 1490}, range(7)),
    ({"min_rating": 1491}, []),
    ({"max_rating": 2100}, range(7)),
    ({"max_rating": 1509}, []),
    ({"min_seconds": 30}, [0, 1, 2]),
    ({"first_ply": 5}, [5, 6]),
    ({"skip": 1, "limit": 1}, [7, 8]),
]


class WithGames(PackageTest):
    def setUp(self):
        super().setUp()
        self.path = self.folder / "games.pgn"
        self.path.write_text(GAMES)


class Reading(WithGames):
    def test_columns(self):
        packed = self.folder / "games.pgn.gz"
        packed.write_bytes(gzip.compress(GAMES.replace("\n", "\r\n").encode("latin-1")))
        for path in self.path, packed:
            (batch,) = rookery.read(path, tags=["White", "Event"])
            for name, values in COLUMNS.items():
                self.assert_equal(getattr(batch, name), values)
            self.assertEqual(batch.played, PLAYED)
            self.assert_equal(batch.plies_left, [7, 6, 5, 4, 3, 2, 1, 2, 1, 2, 1])
            self.assertEqual(list(batch.tags["White"]), ["Réti"] * 7 + [None] * 4)
            self.assertEqual(batch.tags["Event"][-1], "three")

    def test_clocks_as_they_are_written(self):
        self.path.write_text(
            "1. e4 [%clk 1:00] e5 {[%clk 59]} 2. Nf3 ; [%clk 0:00:58,25]\n"
            "Nf6 {[%clk soon]} 3. Be2 {[%emt 0:00:07]} Be7 4. O-O {[%clk 0:0:50]} 0-0 {[%clk 49]}"
            " 5. d3 ½–½"
        )
        (batch,) = rookery.read(self.path)
        self.assert_equal(batch.seconds_left, [60, 59, 58.25, NAN, NAN, NAN, 50, 49, NAN])
        self.assert_equal(batch.result, 0)

    def test_a_batch_has_the_games_history(self):
        (batch,) = rookery.read(self.path, limit=1, dtype="uint8")
        texts = [" ".join(["startpos moves", *PLAYED[:ply]]) for ply in range(7)]
        planes, mask = rookery.encode(texts, dtype="uint8")
        self.assert_equal(batch.planes, planes)
        self.assert_equal(batch.mask, mask)
        net = rookery.Network(DATA / "tiny-se-conv.pb.gz")
        self.assert_equal(net.evaluate(batch).policy, net.evaluate(texts).policy)
        self.assertEqual(rookery.legal_moves(batch), rookery.legal_moves(batch.fens()))
        for text, index, move in zip(texts, batch.move_index, PLAYED, strict=False):
            self.assertEqual(rookery.index_move(text, index), move)

    def test_filters(self):
        for options, rows in FILTERS:
            played = [move for batch in rookery.read(self.path, **options) for move in batch.played]
            self.assertEqual(played, [PLAYED[row] for row in rows], options)
        with self.assertRaisesRegex(ValueError, "below"):
            rookery.read(self.path, min_rating=2, max_rating=1)

    def test_every_batch_but_the_last_is_full(self):
        self.path.write_text(GAMES * 700)
        for size in 1000, 5000:
            batches = list(rookery.read(self.path, size, tags="Event"))
            self.assertEqual([len(b) for b in batches], [size] * (7700 // size) + [7700 % size])
            self.assertEqual([move for b in batches for move in b.played], PLAYED * 700)
            events = np.concatenate([b.tags["Event"] for b in batches])
            self.assertEqual(list(events), (["one"] * 7 + ["two"] * 2 + ["three"] * 2) * 700)

    def test_bad_records(self):
        self.path.write_text(GAMES.replace("d5", "d4"))
        batches = rookery.read(self.path)
        self.assertEqual(next(batches).played, PLAYED[:7])
        with self.assertRaisesRegex(ValueError, r"games.pgn:15: .*d4"):
            next(batches)
        with self.assertWarnsRegex(UserWarning, r"games.pgn:15: .*d4"):
            self.assertEqual(len(next(rookery.read(self.path, errors="warn"))), 9)
        self.assertEqual(len(next(rookery.read(self.path, errors="ignore"))), 9)
        cut = self.folder / "cut.pgn.gz"
        cut.write_bytes(gzip.compress(GAMES.encode())[:-20])
        with self.assertRaisesRegex(ValueError, "cut.pgn.gz"):
            list(rookery.read(cut, errors="ignore"))
        with self.assertRaises(FileNotFoundError):
            rookery.read(self.folder / "absent.pgn")

    def test_other_formats(self):
        table = self.folder / "puzzles.csv"
        table.write_text("PuzzleId,FEN,Moves,Rating\n007,startpos,e2e4 c7c5,900\n")
        (batch,) = rookery.read(table, play=1, tags=["Rating"])
        found = batch.id[0], batch.played, batch.tags["Rating"][0]
        self.assertEqual(found, ("007", ["c7c5"], "900"))
        (batch,) = rookery.read(DATA / "edge_cases.epd")
        self.assertEqual(
            batch.fens(), [r["fen"] for r in self.rows("moves", DATA / "edge_cases.epd")]
        )
        self.assertEqual((set(batch.move_index), set(batch.played)), ({-1}, {None}))

    @needs("python-chess", installed("chess"))
    def test_against_python_chess(self):
        import chess.pgn

        text = self.rookery("selfplay", "--games=4", "--nodes=1", "--max-plies=60", "--chess960")
        self.path.write_text(text)
        (batch,) = rookery.read(self.path, input_format=2)
        boards, moves, file = [], [], io.StringIO(text)
        while game := chess.pgn.read_game(file):
            board = game.board()
            for move in game.mainline_moves():
                boards.append(board.copy())
                moves.append(move.uci())
                board.push(move)
        self.assertEqual(batch.played, moves)
        self.assert_equal(batch.planes, rookery.encode(boards, input_format=2)[0])
        self.assert_equal(next(rookery.read(self.path, chess960=True)).planes, batch.planes)

    @needs("matplotlib", installed("matplotlib"))
    def test_the_example_of_move_matching(self):
        plot = self.folder / "plot.png"
        command = [sys.executable, "examples/move_match.py", self.path, "--plot", plot]
        lines = self.finish([*command, "--first-ply=0", "--min-seconds=0"]).splitlines()
        (batch,) = rookery.read(self.path, limit=1)
        same = np.array(rookery.Network().evaluate(batch).best) == batch.played
        self.assertEqual(lines[1].split(), ["1400", "3", f"{same[1::2].mean():.1%}"])
        self.assertEqual(lines[2].split(), ["1500", "4", f"{same[::2].mean():.1%}"])
        self.assertEqual(plot.read_bytes()[1:4], b"PNG")


class Encoding(WithGames):
    def encode(self, *options, **keywords):
        self.rookery("encode", self.path, "--out", self.folder / "out", *options, **keywords)
        return {path.stem: np.load(path) for path in self.folder.glob("out/*.npy")}

    def test_arrays(self):
        (batch,) = rookery.read(self.path)
        for dtype in "uint8", "float16", "float32", "bits":
            arrays = self.encode("--overwrite", "--mask", f"--planes={dtype}", "--tags=White")
            for name, values in COLUMNS.items():
                self.assert_equal(arrays[name], values)
            planes, mask = arrays["planes"], arrays["mask"]
            if dtype == "bits":
                planes = unpacked_planes(planes)
                mask = np.unpackbits(mask, axis=1, bitorder="little")[:, :1858]
            self.assertEqual(planes.dtype, dtype.replace("bits", "uint8"))
            self.assert_equal(planes, batch.planes)
            self.assert_equal(mask, batch.mask)
        with open(self.folder / "out/labels.csv", encoding="utf-8") as file:
            self.assertEqual(
                [row["White"] for row in csv.DictReader(file)], ["Réti"] * 7 + [""] * 4
            )
        self.assert_equal(arrays["encode_version"], [1, 1])
        self.assertNotIn("mask", self.encode("--overwrite"))
        self.assertFalse((self.folder / "out/labels.csv").exists())

    def test_filters_and_earlier_results(self):
        for options, rows in FILTERS:
            flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
            arrays = self.encode("--overwrite", *flags, status=0 if rows else 2)
            self.assert_equal(arrays["ply"], [COLUMNS["ply"][row] for row in rows or range(7)])
        self.encode(status=2)
        self.assertIn("pass --overwrite", self.stderr)

    def test_eval_passes_the_clock_through(self):
        expected = [*COLUMNS["seconds_left"][:7], NAN]
        command = "eval", self.path, "--clock", "--limit=1", "--top=0"
        found = [row["seconds_left"] for row in self.rows(*command)]
        self.assertEqual(found, [None if math.isnan(x) else x for x in expected])
        table = csv.DictReader(io.StringIO(self.rookery(*command, "--format=csv")))
        self.assert_equal([float(row["seconds_left"] or "nan") for row in table], expected)
        self.rookery(*command, "--format=npy", "--out", self.folder / "out")
        self.assert_equal(np.load(self.folder / "out/seconds_left.npy"), expected)
        self.rookery("eval", "--clock", stdin="startpos", status=2)


# The layout that Lc0 documents for version 6.
V6 = np.dtype(
    [("version", "<u4"), ("input_format", "<u4"), ("policy", "<f4", 1858), ("planes", "u1", 832)]
    + [("castling", "u1", 4), *((name, "u1") for name in "black rule50 flags unused".split())]
    + [(name, "<f4") for name in "root_q best_q root_d best_d root_m best_m plies_left".split()]
    + [(name, "<f4") for name in "result_q result_d played_q played_d played_m".split()]
    + [("orig", "<f4", 3), ("visits", "<u4"), ("played", "<u2"), ("best", "<u2")]
    + [("policy_kld", "<f4"), ("reserved", "<u4")]
)


class Chunks(WithGames):
    def check(self, games, batch, input_format):
        """Reads the chunks of these games, and holds them against the rows of the same games."""
        folder = self.folder / "chunks"
        names = [f"training.{game}.gz" for game in games]
        self.assertEqual({path.name for path in folder.iterdir()}, set(names))
        data = b"".join(gzip.decompress((folder / name).read_bytes()) for name in names)
        records = np.frombuffer(data, V6)
        self.assertEqual((V6.itemsize, set(records["version"])), (8356, {6}))
        self.assertEqual(set(records["input_format"]), {input_format})
        planes = np.zeros((len(records), 112, 8, 8))
        planes[:, :104] = np.unpackbits(records["planes"], axis=1).reshape(-1, 104, 8, 8)
        if input_format == 1:
            planes[:, 104:108] = records["castling"][:, :, None, None]
        else:
            files = np.unpackbits(records["castling"][:, :, None], axis=2, bitorder="little")
            planes[:, 104:106, 0], planes[:, 104:106, 7] = files[:, :2], files[:, 2:]
        planes[:, 108], planes[:, 109] = (records[n][:, None, None] for n in ("black", "rule50"))
        planes[:, 111] = 1
        self.assert_equal(planes, batch.planes)
        self.assert_equal(records["policy"] == -1, ~batch.mask)
        self.assert_close(records["policy"].clip(0).sum(1), 1, 1e-5)
        self.assert_equal(records["played"], batch.move_index)
        self.assert_equal(records["plies_left"], batch.plies_left)
        self.assert_equal(records["result_q"], np.nan_to_num(batch.result))
        self.assert_equal(records["result_d"], records["result_q"] == 0)
        return records

    def test_from_encode(self):
        command = "encode", self.path, "--format=v6", "--out", self.folder / "chunks"
        self.path.write_text(GAMES * 200)  # some games lie in two batches
        self.rookery(*command)
        self.assertIn("400 positions are left out", self.stderr)
        self.assertEqual(len(list(self.folder.glob("chunks/*"))), 400)
        sizes = {len(gzip.decompress(p.read_bytes())) for p in self.folder.glob("chunks/*")}
        self.assertEqual(sizes, {7 * 8356, 2 * 8356})

        self.path.write_text(GAMES)
        self.rookery(*command, status=2)
        limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))  # noqa: E731
        self.rookery(*command, "--overwrite", status=3, preexec_fn=limit)
        self.assertRegex(self.stderr, r"training\.\d\.gz: File too large")
        self.assertEqual(len(list(self.folder.glob("chunks/*"))), 400)
        self.rookery(*command, "--overwrite")
        records = self.check([1, 2], next(rookery.read(self.path, limit=2)), 1)
        self.assert_equal(records["policy"].argmax(1), records["played"])
        self.rookery(*command, "--overwrite", "--min-seconds=30", "--input-format=2")
        self.check([1], next(rookery.read(self.path, min_seconds=30, input_format=2)), 2)

    def play(self, *options):
        rows, openings = self.folder / "rows", self.folder / "openings.epd"
        openings.write_text(OPENINGS)
        outputs = "--out", self.path, "--training", rows, "--chunks", self.folder / "chunks"
        command = "selfplay", "--games=4", "--nodes=4", "--max-plies=12", "--overwrite"
        self.rookery(*command, *outputs, *(options or ("--openings", openings)))
        return {path.stem: np.load(path) for path in rows.iterdir()}

    def test_from_selfplay(self):
        self.play("--chess960", "--net", DATA / "tiny-input5.pb.gz")
        records = self.check([1, 2, 3, 4], next(rookery.read(self.path, input_format=2)), 2)
        self.assertEqual((set(records["flags"]), set(records["visits"])), ({48}, {4}))
        rows = self.play()
        records = self.check([1, 2, 3, 4], next(rookery.read(self.path)), 1)
        row = np.repeat(np.arange(len(records)), rows["policy_count"])
        self.assert_equal(records["policy"][row, rows["policy_index"]], rows["policy_share"])
        self.assert_equal(records["best_q"], rows["q"])
        mates = rows["game"] == 3
        self.assertEqual(
            (list(records["result_q"][mates]), list(records["flags"][mates])), ([1], [8])
        )

    @needs("python-chess", installed("chess"))
    def test_the_trainer_reads_selfplay_s_rows(self):
        import chess

        sys.path.insert(0, "train")
        import rows as labelled
        from selfplay_rows import read_selfplay

        for options in (), ("--chess960",):
            arrays = self.play(*options)
            ((rows, games),) = read_selfplay(self.folder / "rows")
            (batch,) = rookery.read(self.path)
            self.assert_equal(games, batch.game)
            for i, fen in enumerate(batch.fens()):
                board = chess.Board(fen, chess960=True)
                self.assert_equal(rows.bitboards[i].view(np.uint64), labelled.bitboards_of(board))
                codes = labelled.move_codes(board, list(board.legal_moves))
                self.assertEqual(sorted(rows.moves[i][rows.moves[i] >= 0]), sorted(codes))
            self.assert_close(rows.shares[rows.moves >= 0], arrays["policy_share"], 1e-3)
            expected = np.where(
                np.isnan(batch.result), arrays["q"], (arrays["q"] + batch.result) / 2
            )
            self.assert_close(rows.wdl[:, 0] - rows.wdl[:, 2], expected, 1e-4)

    @needs("pytorch", installed("torch", "chess"))
    def test_play_train_and_play_again(self):
        self.play()
        net, state = self.folder / "net.pb.gz", self.folder / "state.pt"
        command = [sys.executable, "train/train.py", self.folder / "rows", "--out", net]
        for _ in range(2):
            self.finish([*command, "--state", state, "--seconds=1", "--blocks=1", "--batch=16"])
            self.play("--net", net)


if __name__ == "__main__":
    main()
