"""Drives `net --accuracy` as a user does: test_accuracy.py PATH_TO_ROOKERY"""

import gzip
import math

from support import MATED, TEST_DATA, ProgramTest, main, needs

NET = "tests/data/tiny-smolgen.pb.gz"
HOST = ("--backend", "host")
POSITIONS = "tests/data/edge_cases.epd"


def log_softmax(logits):
    total = math.log(sum(math.exp(logit) for logit in logits.values()))
    return {move: logit - total for move, logit in logits.items()}


class AccuracyTest(ProgramTest):
    def measure(self, *arguments, net=(NET,), **keywords):
        (row,) = self.rows("net", *net, *HOST, "--json", "--accuracy", *arguments, **keywords)
        return row

    def evaluate(self, path, precision):
        rows = self.rows("eval", path, "--net", NET, *HOST, "--logits", "--precision", precision)
        return [(r["q"], r["logits"]) for r in rows]

    def test_the_figures_are_those_of_evals_results(self):
        # Enough positions for a few top moves to differ, and one that has no move.
        path = self.folder / "games.pgn"
        games = self.rookery(
            "selfplay", "--net", NET, *HOST, "--games=8", "--nodes=1", "--max-plies=60"
        )
        path.write_text(games + '[Event "mate"]\n\n1. f3 e5 2. g4 Qh4# 0-1\n')
        pairs = list(zip(self.evaluate(path, "fp32"), self.evaluate(path, "fp16"), strict=True))
        q_errors = [abs(a - b) for (a, _), (b, _) in pairs]
        policies = [(log_softmax(a), log_softmax(b)) for (_, a), (_, b) in pairs if a]
        same = sum(max(a, key=a.get) == max(b, key=b.get) for a, b in policies)
        kl = sum(math.exp(a[move]) * (a[move] - b[move]) for a, b in policies for move in a)

        row = self.measure(path)
        self.assertEqual((row["positions"], row["backend"], row["layers"]), (len(pairs), "host", 3))
        fp32, fp16, int8 = row["accuracy"]
        self.assertEqual(list(fp32.values()), ["fp32", 1, 0, 0, 0])
        self.assertEqual((fp16["precision"], int8["precision"]), ("fp16", "int8"))
        self.assertGreater(int8["mean_policy_kl"], 10 * fp16["mean_policy_kl"])
        self.assertAlmostEqual(fp16["same_top_move"], same / len(policies))
        for key, expected in [
            ("mean_policy_kl", kl / len(policies)),
            ("mean_q_error", sum(q_errors) / len(q_errors)),
            ("largest_q_error", max(q_errors)),
        ]:
            self.assertAlmostEqual(fp16[key] / expected, 1, delta=0.01, msg=key)

    def assert_int8_is_accurate(self, net, games):
        path = self.folder / "games.pgn"
        path.write_text(self.rookery("selfplay", *HOST, f"--games={games}", "--nodes=1"))
        int8 = self.measure(path, net=net)["accuracy"][2]
        self.assertGreaterEqual(int8["same_top_move"], 0.97)
        self.assertLessEqual(int8["mean_policy_kl"], 0.002)

    def test_int8_on_the_built_in_network(self):
        self.assert_int8_is_accurate((), 10)

    @needs("data", (TEST_DATA / "nets").is_dir())
    def test_int8_on_a_trained_network(self):
        self.assert_int8_is_accurate((TEST_DATA / "nets/maia-1900.pb.gz",), 12)

    def test_the_layers_in_int8_are_named(self):
        for net, layers, macs in [
            ((), "the residual blocks' convolutions, 75%", 6 * 2 * 9 * 64 * 64),
            ((NET,), "the encoders' query", 3 * (4 * 64 * 64 + 2 * 64 * 96)),
            (("tests/data/tiny-se-conv.pb.gz",), "no layer", 0),
        ]:
            self.assertRegex(self.rookery("net", *net), f"in int8: +{layers}")
            self.assertEqual(self.rows("net", *net, "--json")[0]["int8_flops"], 2 * 64 * macs)

    def test_the_search_takes_int8(self):
        def values(precision):
            script = f"setoption name Precision value {precision}\n"
            script += "setoption name VerboseMoveStats value true\ngo nodes 1\n"
            lines = self.rookery("uci", "--net", NET, *HOST, stdin=script).splitlines()
            self.assertTrue(lines[-1].startswith("bestmove"))
            return [line for line in lines if line.startswith("info string")]

        int8 = values("int8")
        self.assertNotEqual(int8, values("fp16"))
        self.assertNotIn("error", "".join(int8))

    def test_text_has_the_same_figures(self):
        fp16 = self.measure(POSITIONS, "--limit=5", net=())["accuracy"][1]
        text = self.rookery("net", *HOST, "--accuracy", POSITIONS, "--limit=5")
        self.assertTrue(text.startswith(self.rookery("net")))
        self.assertIn("over 5 positions", text)
        name, share, *errors = text.splitlines()[-2].split()
        self.assertEqual((name, share), ("fp16", f"{fp16['same_top_move']:.2%}"))
        self.assertEqual(errors, [f"{error:.3g}" for error in list(fp16.values())[2:]])

    def test_positions_are_read_as_by_every_command(self):
        expected = self.measure("-", stdin="startpos\nstartpos moves e2e4\n")
        games = self.folder / "games.pgn.gz"
        games.write_bytes(gzip.compress(b'\xef\xbb\xbf[Event "?"]\r\n\r\n1. e4 *\r\n'))
        self.assertEqual(self.measure(games), expected)
        table = "board,played\nstartpos,\nstartpos,e2e4\n"
        columns = ("--csv", "--fen-column=board", "--moves-column=played")
        self.assertEqual(self.measure("-", *columns, stdin=table), expected)
        always = self.measure(games, "--history=always")
        self.assertNotEqual(always["accuracy"], expected["accuracy"])

    def test_a_bad_record_is_named_and_left_out(self):
        row = self.measure("-", stdin="startpos\nnonsense\n", status=2)
        self.assertIn("stdin:2:", self.stderr)
        self.assertEqual(row, self.measure("-", stdin="startpos\n"))

    def test_a_position_with_no_move_has_only_a_value(self):
        fp16 = self.measure("-", stdin=MATED)["accuracy"][1]
        self.assertEqual((fp16["same_top_move"], fp16["mean_policy_kl"]), (None, None))
        self.assertEqual(fp16["mean_q_error"], fp16["largest_q_error"])

    def test_nothing_is_printed_without_a_measurement(self):
        for arguments, cause in [
            (("-", *HOST), "stdin: no positions"),
            ((self.folder / "absent", *HOST), "No such file"),
            ((POSITIONS, "--backend=ref"), "fp32 only"),
        ]:
            with self.subTest(cause):
                self.assertEqual(self.rookery("net", "--accuracy", *arguments, status=2), "")
                self.assertIn(cause, self.stderr)


if __name__ == "__main__":
    main()
