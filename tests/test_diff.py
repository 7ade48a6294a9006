"""Drives rookery diff as a user does: test_diff.py PATH_TO_ROOKERY"""

import gzip
import json
import os
import resource
import shlex
import shutil
from xml.etree import ElementTree

from support import KIWIPETE, PROGRAM, ProgramTest, json_lines, main, needs

TOY = PROGRAM.parent / "tests/toy_engine"
STOCKFISH = shutil.which("stockfish", path=os.environ["PATH"] + ":/usr/games")
NET = "tests/fuzz/seeds/net/tower"
SAMPLE = "tests/data/record-1.jsonl.gz"


def toy(*arguments):
    return shlex.join([str(TOY), *arguments])


def pieces(line):
    return sorted(letter.lower() for letter in line.split()[0] if letter.isalpha())


class Diff(ProgramTest):
    def diff(self, *arguments, **keywords):
        return self.rookery("diff", *arguments, **keywords)

    def rows(self, *arguments, **keywords):
        return json_lines(self.diff(*arguments, "--json", **keywords))

    def reproduce(self, row):
        (again,) = self.rows(*shlex.split(row["reproduce"])[2:], status=1)
        self.assertEqual(
            (again["result"], again.get("smallest")), (row["result"], row.get("smallest"))
        )

    def test_cases_are_listed_and_chosen(self):
        def names(*arguments):
            return [row["case"] for row in self.rows("--list", *arguments)]

        self.assertEqual(len(set(names())), len(self.diff("--list").splitlines()))
        self.assertEqual(names("--only", "net, unique"), ["unique", "net-fp32", "net-fp16"])
        self.assertEqual(names("--only", "tower-2?-*16"), ["tower-20-fp16", "tower-20-se-fp16"])

    def test_a_seed_replays_a_run(self):
        def features(*arguments):
            rows = self.rows("--only=moves", "--positions=300", *arguments)
            self.assertEqual((rows[-1]["backends"], rows[-1]["different"]), (["host", "ref"], 0))
            return rows[-1]["features"]

        self.assertEqual(features("--seed=7"), features("--seed=7", "--threads=1"))
        self.assertNotEqual(features("--seed=7"), features("--seed=8"))
        self.assertEqual(features("--kinds=pins")["castling"], 0)
        out = self.diff("--only=scan,net-fp16", "--net", NET, "--seed=7", "--positions=9")
        self.assertRegex(out, r"net-fp16 +5 positions  ok, largest error")
        self.assertRegex(out, r"(\d) of \1 cases agree \(seed 7\)\n$")

    def test_a_timed_run_takes_whole_rounds(self):
        (row,) = self.rows("--only=unique-in-shares", "--pair=host,ref", "--seconds=0.001")
        self.assertEqual((row["result"], row["positions"] % 40), ("ok", 0))
        self.assertGreater(row["positions"], 0)

    def test_positions_of_the_user(self):
        text = f"\ufeff{KIWIPETE}\r\n\r\nstartpos moves e2e4 a7a6 e4e5 d7d5\r\nnonsense".encode()
        rows = self.rows("-", "--only=moves,perft-2", "--backend=host", stdin=text, status=2)
        self.assertIn("stdin:4:", self.stderr)
        for row in rows:
            counts = row["positions"], row["features"]["castling"], row["features"]["en_passant"]
            self.assertEqual(counts, (2, 1, 1))
        games = self.folder / "games.pgn.gz"
        games.write_bytes(gzip.compress(b"1. f3 e5 2. g4 Qh4# 0-1"))
        row = self.rows(games, "--only=planes-1")[-1]
        self.assertEqual((row["result"], row["positions"]), ("ok", 1))
        row = self.rows(games, "--only=planes-1", "--positions=1e6")[-1]
        self.assertEqual((row["positions"], row["features"]["mate"]), (5, 1))

    def test_bad_usage_exits_2_and_names_the_cause(self):
        for arguments, cause in [
            (["--only=move"], "no case is called 'move'"),
            (["--only=,"], "give some names"),
            (["--only=scan", "--engine", TOY], "nothing was checked"),
            (["--pair=host"], "two backends"),
            (["--kinds=pin"], "played|chess960"),
            (["--seconds=0"], "above 0"),
            (["--seconds=1", "--positions=1"], "together"),
            (["--backend=ref"], "held against"),
            (["-"], "no positions"),
            (["--junit", self.folder / "absent/report.xml"], "No such file"),
            (["--record", self.folder], "Is a directory"),
            (["--record", self.folder / "a", "--junit", self.folder / "a"], "also uses"),
            (["--engine", "absent-engine"], "not found"),
            (["--engine", "cat", "--timeout=0.2"], "no uciok in 0.2 s"),
            (["--depth=3"], "need --engine or --script"),
            (["--engine", TOY, "--depth=0"], "limit of 100"),
            (["--engine", TOY, "--suite=a", "--fen=startpos"], "together"),
            (["--engine", toy("none", "divide"), "--timeout=0.3"], "'go perft 1' or 'perft 1'"),
            (["--script", "true"], "DEPTH FEN"),
            (["--script", "echo 20; true"], "lists no moves"),
            (["--against", NET], "not plain text"),
        ]:
            self.assertEqual(self.diff(*arguments, status=2), "")
            self.assertIn(cause, self.stderr)

    def test_a_hang_or_a_crash_is_a_finding_and_the_run_goes_on(self):
        def limit_time():
            resource.setrlimit(resource.RLIMIT_CPU, (2, 2))

        extra = "--only=perft-6-merged,unique-in-shares"
        endless = ["--pair=ref,host", extra, "--fen", KIWIPETE]
        hung, later = self.rows(*endless, "--timeout=2", status=1)
        self.assertEqual((hung["result"], later["result"]), ("hang", "ok"))
        self.assertIn("no progress in 2 s (--timeout), in ref", hung["detail"])
        self.assertIn(shlex.quote(KIWIPETE), hung["reproduce"])
        crashed, later = self.rows(*endless, status=1, preexec_fn=limit_time)
        self.assertEqual((crashed["result"], later["result"]), ("crash", "ok"))
        self.assertRegex(crashed["detail"], "killed by signal .* in ref")

    @needs("stockfish", STOCKFISH)
    def test_stockfish_agrees(self):
        rows = self.rows("--engine", STOCKFISH, "--positions=100")
        rows += self.rows("--engine", STOCKFISH, "--only=moves", "--chess960", "--positions=1000")
        self.assertEqual([row["positions"] for row in rows], [100, 100, 100, 2, 1, 1000])
        self.assertGreater(rows[-1]["features"]["chess960_castling"], 0)
        self.assertIn("engine: Stockfish", self.stderr)

    def test_sound_engines_and_scripts_agree(self):
        spaced = self.folder / "my engine's copy"
        spaced.symlink_to(TOY)
        self.diff(
            "--engine", spaced, "--only=moves,perft-2", "--kinds=castling,played", "--positions=60"
        )
        self.diff(
            "--script", PROGRAM.with_name("rookery-perftree"), "--only=perft-2", "--positions=3"
        )

    def test_a_missing_move_is_walked_down_to_and_shrunk(self):
        for flag in ("--engine", "--script"):
            arguments = [flag, toy("edge"), "--only=perft-3", "--moves", "b2b4 e7e6 b4b5 d7d5"]
            (row,) = self.rows(*arguments, status=1)
            self.assertEqual(
                (row["diagnosis"], pieces(row["smallest"])), ("b5a6 is missing", list("kkpp"))
            )
        out = self.diff("--engine", toy("edge"), "--only=perft-3", "--positions=100", status=1)
        self.assertRegex(out, r"(?s) a b c d e f g h\n.*Diagnosis: ..[ah][36] is missing")
        self.diff(*shlex.split(out.split("Reproduce: ")[1].splitlines()[0])[2:], status=1)

    def test_an_engine_at_any_depth(self):
        rows = self.rows("--engine", TOY, "--depth=1", "--positions=7")
        self.assertEqual(
            [(r["case"], r["positions"]) for r in rows], [("moves", 7), ("perft-1", 7)]
        )
        far = ["--engine", toy("edge"), "--fen", "k7/p7/8/8/8/8/1P6/K7 w - -"]
        self.diff(*far, "--depth=4")
        _, row = self.rows(*far, "--depth=5", status=1)
        self.assertEqual(row["case"], "perft-5")
        self.assertRegex(row["diagnosis"], "b5a6 is missing")
        self.assertIn("--depth 5", row["reproduce"])

    def test_other_perft_commands(self):
        faulty = ["--depth=3", "--moves", "b2b4 e7e6 b4b5 d7d5"]
        self.diff("--engine", toy("none", "perft"), "--positions=20")
        _, row = self.rows("--engine", toy("edge", "perft"), *faulty, status=1)
        self.assertRegex(row["diagnosis"], "at depth 1, .* does not list its moves")
        self.assertEqual(pieces(row["smallest"]), list("kkpp"))
        named = ["--engine", toy("edge", "divide"), "--perft-command=divide"]
        _, row = self.rows(*named, *faulty, status=1)
        self.assertEqual(row["diagnosis"], "b5a6 is missing")
        self.diff(*shlex.split(row["reproduce"])[2:], status=1)

    def test_the_forms_of_a_total(self):
        script = self.folder / "engine"
        script.write_text(
            """#!/bin/sh
            while read -r word depth; do case $word in
                uci) echo uciok ;; isready) echo readyok ;; go) echo bestmove e2e4 ;; quit) exit ;;
                perft) printf "perft $depth\\n9 nodes/s\\n$1\\n" "$depth" $((380 * depth - 360)) ;;
            esac; done"""
        )
        script.chmod(0o755)
        for form in ("info depth %s nodes %s nps 9", "Perft %s: %s nodes, 9 ms", "%.0s%s nodes"):
            command = shlex.join([str(script), form])
            self.diff("--engine", command, "--suite=-", stdin="startpos ;D1 20 ;D2 400")

    def test_a_suite_against_an_engine(self):
        def run(fault, text, *options, status):
            (row,) = self.rows(
                "--engine", toy(fault), "--suite=-", *options, stdin=text, status=status
            )
            return row

        text = "startpos ;D0 1 ;D2 400 ;D9 1\nk7/p7/8/1P6/8/8/8/K7 b - - ;D1 4 ;D2 18 ;D3 91\n"
        row = run("none", text, "--depth=3", status=0)
        self.assertEqual((row["case"], row["positions"]), ("suite", 5))
        row = run("edge", text, "--depth=3", status=1)
        self.assertEqual(row["detail"], "stdin:2: depth 2: expected 18, counted 17")
        self.assertEqual((row["different"], row["diagnosis"]), (2, "b5a6 is missing"))
        self.assertRegex(
            self.stderr, "stdin:2: .* depth 3: .*\n.*5 counts checked, 2 wrong, 1 skip"
        )
        self.diff(*shlex.split(row["reproduce"])[2:], status=1)
        row = run("none", "startpos ;D1 21 ;D2 400", "--max-nodes=99", status=1)
        self.assertEqual((row["suspect"], row["positions"]), ("the file", 1))
        row = run("crash", "startpos ;D1 20\nk7/8/8/8/8/8/8/R6K b - - ;D1 2", status=1)
        self.assertRegex(row["result"] + row["detail"], "^crashstdin:2: depth 1: .*signal")
        self.assertIn("bad lines", run("none", "startpos ;D1 20\nx", status=2)["detail"])
        self.assertIn("nothing", run("none", "startpos ;D2 400", "--depth=1", status=2)["detail"])

    def test_a_fault_in_making_a_move_keeps_that_move(self):
        (row,) = self.rows("--engine", toy("ghost"), "--only=perft-3", "--positions=100", status=1)
        self.assertRegex(row["smallest"], r" ([a-h][36]) 0 1 moves ..\1( ....)?$")
        self.assertLessEqual(len(pieces(row["smallest"])), 6)
        self.reproduce(row)

    def test_an_engine_may_crash_or_hang_and_its_text_stays_text(self):
        report = self.folder / "report.xml"
        arguments = ["--only=moves,perft-2", "--positions=200", "--junit", report]
        for fault, extra in (("hang", ["--timeout=1"]), ("crash", [])):
            rows = self.rows("--engine", toy(fault), *arguments, *extra, status=1)
            self.assertEqual([row["result"] for row in rows], [fault] * 2)
        self.reproduce(rows[0])
        suite = ElementTree.parse(report).find("testsuite")
        self.assertEqual((suite.get("tests"), suite.get("failures")), ("2", "2"))
        engine = suite.find("properties/property[@name='engine']").get("value")
        self.assertEqual(engine, 'Toy <"é"> & \\x1b[31m')
        failure = suite.find("testcase[@name='moves']/failure")
        self.assertIn('<check> & "mate" \\xff\\x01', failure.get("message"))
        self.assertIn(rows[0]["reproduce"], failure.text)

    def test_a_record_of_version_1_is_read(self):
        rows = self.rows("--against", SAMPLE)
        self.assertEqual({row["result"] for row in rows}, {"ok"})
        self.assertEqual((len(rows), rows[0]["backends"][1]), (7, "record"))
        self.assertIn("built by Clang 19", self.stderr)

    def test_a_record_is_compared_and_checked(self):
        record = self.folder / "answers"
        self.diff("--record", record, "--only=moves,net-fp32", "--net", NET, "--positions=4")
        lines = record.read_text().splitlines()
        origin = json.loads(lines[0])["origin"]
        self.assertIn("-fopenmp", origin["flags"])
        self.assertTrue(origin["compiler"] and origin["hardware"])

        def against(changed, *arguments, status):
            record.write_bytes(("\ufeff" + "\r\n".join(changed)).encode())
            return self.rows("--against", record, "--backend=ref", *arguments, status=status)

        rows = against(lines, "--net", NET, status=0)
        self.assertEqual([row["positions"] for row in rows], [4, 2])
        self.assertIn("the same --net", against(lines, status=2)[1]["detail"])

        position, evaluation = json.loads(lines[2]), json.loads(lines[-2])
        del position["moves"][0]
        evaluation["q"][0][1] = None
        wrong = [*lines[:2], json.dumps(position), *lines[3:-2], json.dumps(evaluation), lines[-1]]
        moves, net = against(wrong, "--net", NET, status=1)
        self.assertEqual((moves["different"], net["different"]), (1, 1))
        self.assertIn("is extra", moves["detail"])
        self.assertIn("suspect the recorded", moves["diagnosis"])
        self.reproduce(moves)

        for changed, cause in (
            (lines[:-1], "cut short"),
            (lines[:3] + lines[4:], ":6: the round lacks a position"),
            (lines * 2, "more after"),
            ([lines[0].replace('"version":1', '"version":2')], "version 2"),
            ([lines[0], lines[1].replace("moves", "mauves")], "no case 'mauves'"),
        ):
            against(changed, status=2)
            self.assertIn(cause, self.stderr)


if __name__ == "__main__":
    main()
