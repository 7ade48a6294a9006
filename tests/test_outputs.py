"""Takes each command that writes through collisions, refusals, a size limit and two runs at once:
test_outputs.py PATH_TO_ROOKERY"""

import ast
import csv
import fcntl
import io
import json
import math
import os
import resource
import select
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from support import PROGRAM, ProgramTest, main

NET = Path("tests/data/tiny-se-attention.pb.gz").resolve()
COMMON = ("--backend=host", "--threads=1")
GAME = '[Event "a"]\n[q "b"]\n\n1. e4 e5 *\n'
EVAL = "eval --net net --top=0 --format=npy --out out"
SELFPLAY = "selfplay --net net --nodes=1 --max-plies=2 --parallel=1 --overwrite"
BENCH = "bench --quick --only=launch-blocking"
ENDGAMES = "endgames make --only=KQvK"
ENCODE = "encode --overwrite --out out"
DIFF = "diff --only=bits"


@dataclass
class Writer:
    """An option that writes `out`. The other fields are further arguments for its command."""

    command: str
    file: str  # one that it writes
    inputs: tuple  # each reads the path at {}
    outputs: tuple  # each writes the path at {}
    refusals: tuple
    endless: str  # keeps the run going, with a line on stderr once it has claimed its outputs


PLAY_INPUTS = ("--openings {}", "--net {}")
PLAY_REFUSALS = ("--openings utf16", "--openings absent", "--backend=device --device=99")
PLAY_ENDLESS = "--games=1e9 --backend=auto"
BENCH_REFUSALS = ("--team-size=3", "--backend=device --device=99")
DIFF_INPUTS = ("{}", "--net {}", "--against {}")
DIFF_REFUSALS = ("utf16", "--net utf16")
ENDGAME_REFUSALS = ("--pieces=3", "--backend=device --device=99")
WRITERS = [
    Writer(EVAL, "out/labels.csv", ("{}",), (), ("utf16", "absent"), "--backend=auto"),
    Writer(EVAL, "out/q.npy", ("--net {}",), (), ("--net utf16",), ""),
    Writer(f"{SELFPLAY} --out out", "out", PLAY_INPUTS, (), PLAY_REFUSALS, PLAY_ENDLESS),
    Writer(
        f"{SELFPLAY} --training out",
        "out/board.npy",
        PLAY_INPUTS,
        ("--out {}",),
        (*PLAY_REFUSALS, "--out absent/games.pgn"),
        PLAY_ENDLESS,
    ),
    Writer(
        f"{SELFPLAY} --chunks out",
        "out/training.1.gz",
        PLAY_INPUTS,
        (),
        (*PLAY_REFUSALS, "--training out"),
        PLAY_ENDLESS,
    ),
    Writer(ENCODE, "out/planes.npy", ("{}",), (), ("utf16", "absent", "--min-rating=1"), ""),
    Writer(f"{BENCH} --csv out", "out", (), ("--trace {}",), BENCH_REFUSALS, "--backend=auto"),
    Writer(f"{BENCH} --trace out", "out", (), ("--csv {}",), BENCH_REFUSALS, "--backend=auto"),
    Writer(f"{DIFF} --record out", "out", DIFF_INPUTS[:2], ("--junit {}",), DIFF_REFUSALS, "-"),
    Writer(f"{DIFF} --junit out", "out", DIFF_INPUTS, ("--record {}",), DIFF_REFUSALS, "-"),
    Writer(f"{ENDGAMES} out", "out/KQvK.rkeg", (), (), ENDGAME_REFUSALS, ""),
    Writer("perft 3 --checkpoint out", "out", (), (), ("--fen bad",), "--verify=1"),
    Writer("unique 3 --checkpoint out", "out", (), (), ("--fen bad",), "--verify=1"),
]


def size_limit(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def command_line(line):
    """Later options take the place of earlier ones of the same name."""
    name, *words = line.split()
    if words.count("--net") > 1:
        del words[words.index("--net") : words.index("--net") + 2]
    own = {word.split("=")[0] for word in words}
    names = [name, words.pop(0)] if name == "endgames" else [name]
    return [PROGRAM, *names, *(x for x in COMMON if x.split("=")[0] not in own), *words]


class Outputs(ProgramTest):
    def setUp(self):
        super().setUp()
        shutil.copy(NET, self.folder / "net")
        (self.folder / "utf16").write_text("startpos\n", encoding="utf-16")

    def run_line(self, line, status=0, stdin="startpos\n", **keywords):
        return self.finish(command_line(line), status, stdin, cwd=self.folder, **keywords)

    def redirect(self, line, redirection, status):
        command = ["sh", "-c", f'exec "$@" {redirection}', "sh", *command_line(line)]
        return self.finish(command, status, "startpos\n", cwd=self.folder)

    def snapshot(self):
        return {
            str(path.relative_to(self.folder)): path.is_file() and path.read_bytes()
            for path in self.folder.rglob("*")
        }

    @contextmanager
    def nothing_changes(self):
        before = self.snapshot()
        yield
        self.assertEqual(self.snapshot(), before)

    def clear(self):
        for path in self.folder.iterdir():
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            elif path.name not in ("net", "utf16"):
                path.unlink()

    def check_each_writer(self, check):
        for writer in WRITERS:
            with self.subTest(writer.command, file=writer.file):
                self.clear()
                check(writer)

    def rows_of(self, name):
        """Also checks that the file has the length that its header claims."""
        data = (self.folder / "out" / name).read_bytes()
        header = ast.literal_eval(data[10:128].decode())
        self.assertEqual(len(data), 128 + math.prod(header["shape"]) * int(header["descr"][2:]))
        return header["shape"][0]

    def eval_rows(self):
        with open(self.folder / "out/labels.csv") as labels:
            counts = {len(list(csv.reader(labels))) - 1}
        counts |= {self.rows_of(path.name) for path in self.folder.glob("out/*.npy")}
        self.assertEqual(len(counts), 1, counts)
        return counts.pop()

    def test_an_output_is_no_input_and_no_other_output(self):
        def refused(line):
            with self.nothing_changes():
                self.run_line(line, status=2)
            self.assertIn("which this run also uses", self.stderr, line)

        def check(writer):
            (self.folder / "link").symlink_to(writer.file)
            (self.folder / "here").symlink_to(".")
            for option in writer.outputs:
                for path in (f"./{writer.file}", "link", f"here/{writer.file}"):
                    refused(f"{writer.command} {option.format(path)}")
            self.run_line(writer.command)
            os.link(self.folder / writer.file, self.folder / "hard")
            for option in writer.inputs + writer.outputs:
                for path in ("link", "hard"):
                    refused(f"{writer.command} {option.format(path)}")
            for redirection in ("< hard", ">> link"):
                with self.nothing_changes():
                    self.redirect(writer.command, redirection, 2)
                self.assertIn("which this run also uses as std", self.stderr)

        self.check_each_writer(check)

    def test_stdout_is_no_input(self):
        (self.folder / "in").write_text("startpos ;D1 20\n")
        for line, redirection in [
            ("eval in", ">> in"),
            ("eval --net net", ">> net"),
            ("moves", "< in >> ./in"),
            ("analyse -", "< in >> in"),
            ("annotate in", ">> in"),
            ("suite utf16 in", ">> in"),
            ("net net", ">> net"),
            ("net --accuracy in", ">> in"),
            ("selfplay --openings in", ">> in"),
            ("diff in", ">> in"),
        ]:
            with self.subTest(line), self.nothing_changes():
                self.redirect(line, redirection, 2)
                self.assertIn("stdout: will not write over", self.stderr)
        self.redirect("perft 3 --checkpoint out", "> out-journal", 2)
        self.run_line(f"{ENDGAMES} tables")
        for line in ("endgames probe --tables tables", "endgames verify tables"):
            with self.subTest(line), self.nothing_changes():
                self.redirect(line, ">> tables/KQvK.rkeg", 2)
                self.assertIn("stdout: will not write over", self.stderr)

    def test_a_refused_run_makes_and_changes_nothing(self):
        def check(writer):
            for earlier in (False, True):
                if earlier:
                    self.run_line(writer.command)
                for flags in writer.refusals:
                    with self.nothing_changes():
                        status = 3 if "--device" in flags else 2
                        self.run_line(f"{writer.command} {flags}", status)

        self.check_each_writer(check)

    def test_a_size_limit_is_named_and_costs_no_earlier_result(self):
        def check(writer):
            resumes = "--checkpoint" in writer.command or writer.command.startswith(ENDGAMES)
            if not resumes:  # or else a finished run needs no writing
                self.run_line(writer.command)
            before = self.snapshot()
            self.run_line(writer.command, 3, preexec_fn=size_limit(100))
            self.assertRegex(self.stderr, r"\bout\b")
            self.assertIn("File too large", self.stderr)
            after = self.snapshot()
            if "--checkpoint" in writer.command or writer.command == f"{SELFPLAY} --out out":
                self.assertEqual(after["out"], b"")  # the run was accepted, and nothing fitted
            else:
                self.assertEqual(after, before)

        self.check_each_writer(check)

    @contextmanager
    def stalled(self, line):
        """A run that has claimed its outputs, and waits to write its first note to a full pipe."""
        reader, writer = os.pipe()
        os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)))
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": writer}
        with subprocess.Popen(command_line(line), cwd=self.folder, **streams) as process:
            try:
                while not self.has_lock(process.pid):
                    self.assertIsNone(process.poll())
                    time.sleep(0.01)
                yield
            finally:
                process.kill()
                os.close(reader)
                os.close(writer)

    def has_lock(self, pid):
        try:
            return any("OFDLCK" in x.read_text() for x in Path(f"/proc/{pid}/fdinfo").iterdir())
        except OSError:  # a descriptor was closed meanwhile
            return False

    def test_a_second_run_is_refused(self):
        def check(writer):
            (self.folder / "here").symlink_to(".")
            second = writer.command.replace(" out", " here/out")
            for _ in range(1 if "--checkpoint" in second else 2):  # then with earlier results
                with self.stalled(f"{writer.command} {writer.endless}"):
                    self.run_line(second, 2)
                    self.assertIn("is in use by another run", self.stderr)
                self.run_line(second)

        self.check_each_writer(check)

    def test_a_folder_of_other_results_is_refused(self):
        self.run_line(f"{SELFPLAY} --training out")
        with self.nothing_changes():
            self.run_line(f"{EVAL} --pgn", 2, GAME)
        self.assertIn("selfplay's training rows", self.stderr)
        self.clear()
        self.run_line(f"{EVAL} --pgn", 0, GAME)
        with self.nothing_changes():
            self.run_line(f"{SELFPLAY} --training out --out games.pgn", 2)
        self.assertIn("eval's results", self.stderr)
        for first, second, whose in (
            (f"{EVAL} --pgn", ENCODE, "not from an earlier run of encode"),
            (f"{SELFPLAY} --training out", ENCODE, "not from an earlier run of encode"),
            (f"{ENCODE} --pgn --tags=Event", EVAL, "encode's rows"),
            (f"{ENCODE} --pgn", f"{SELFPLAY} --training out", "encode's rows"),
        ):
            self.clear()
            self.run_line(first, 0, GAME)
            with self.nothing_changes():
                self.run_line(second, 2)
            self.assertIn(whose, self.stderr)
        for name in ("labels.csv", "q.npy"):
            self.clear()
            (self.folder / "out").mkdir()
            (self.folder / "out" / name).write_text("line,id,fen,error\n")
            with self.nothing_changes():
                self.run_line(EVAL, 2)
            self.assertIn(f"{name} is not from an earlier run of eval", self.stderr)

    def test_eval_replaces_its_own_results_only_for_a_good_position(self):
        self.run_line(EVAL, 0, "")
        self.assertEqual(self.eval_rows(), 0)
        self.run_line(f"{EVAL} --pgn --tags=Event,error", 0, GAME)
        for stdin in ("", "1. e5 *\n"):
            with self.nothing_changes():
                self.run_line(f"{EVAL} --pgn", 2, stdin)
            self.assertIn("are left as they were", self.stderr)
        self.clear()
        text = "bad\n" * 9000 + "startpos\n"  # more than a batch
        self.run_line(EVAL, 2, text)
        fresh = self.snapshot()
        self.run_line(EVAL, 0, "startpos\n" * 3)
        self.assertEqual(self.eval_rows(), 3)
        self.run_line(EVAL, 2, text)
        self.assertEqual((self.eval_rows(), self.snapshot()), (9001, fresh))

    def test_a_failed_write_leaves_the_files_in_step(self):
        # Bad records cost no evaluation. Their labels reach the limit in the second batch.
        (self.folder / "in").write_text("bad\n" * 20000)
        self.run_line(f"{EVAL} in --limit=8192", 2)
        limit = (self.folder / "out/labels.csv").stat().st_size + 1000
        self.clear()
        self.run_line(EVAL, 3, "bad\n" * 20000, preexec_fn=size_limit(limit))
        self.assertIn("cannot write out/labels.csv: File too large", self.stderr)
        self.assertIn(self.eval_rows(), range(1, 20000))
        self.run_line(f"{EVAL} --top=1", 3, "startpos\n" * 3, preexec_fn=size_limit(9000))
        self.assertIn("cannot write out/policy.npy: File too large", self.stderr)
        self.assertIn(self.eval_rows(), (0, 1))

        (self.folder / "out/policy.npy").unlink()
        self.run_line(EVAL)
        (self.folder / "out/policy.npy").symlink_to("/dev/full")
        with self.nothing_changes():
            self.run_line(f"{EVAL} --top=1", 3)
        self.assertIn("cannot write out/policy.npy: No space", self.stderr)

        self.clear()
        line = f"{SELFPLAY} --games=1e9 --max-plies=30 --training out --out games.pgn"
        self.run_line(line, 3, preexec_fn=size_limit(20000))
        self.assertRegex(self.stderr, r"cannot write out/\w+\.npy: File too large")
        pgn = (self.folder / "games.pgn").read_text().splitlines()
        plies = sum(int(x.split('"')[1]) for x in pgn if x.startswith("[PlyCount"))
        self.assertEqual({self.rows_of(x) for x in ("game.npy", "q.npy", "board.npy")}, {plies})

    def test_a_size_limit_on_stdout_leaves_whole_lines(self):
        for line in ("moves", "eval --net net", "analyse --net net --nodes=1 --parallel=9"):
            with self.subTest(line), open(self.folder / "out", "wb") as out:
                limit = size_limit(1000)
                self.run_line(line, 3, "startpos\n" * 9, stdout=out, preexec_fn=limit)
                self.assertIn("/out: File too large", self.stderr)
                self.assertTrue((self.folder / "out").read_text().endswith("}\n"))

    def test_devices_and_pipes_are_outputs(self):
        for line, mark in [
            (f"{SELFPLAY} --out", "[Event "),
            (f"{BENCH} --trace /dev/null --csv", "format,problem"),
            (f"{DIFF} --record /dev/null --junit", "<testsuites>"),
        ]:
            with self.subTest(line):
                self.run_line(f"{line} /dev/null")
                self.assertIn(mark, self.run_line(f"{line} /dev/stdout"))
                (self.folder / "log").write_text("earlier\n")
                self.redirect(f"{line} /dev/stdout", ">> log 2>&1", 0)
                text = (self.folder / "log").read_text()
                self.assertTrue(text.startswith("earlier\n") and mark in text, text)
                os.mkfifo(self.folder / "pipe")
                with open(os.open(self.folder / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
                    self.run_line(f"{line} pipe")
                    self.assertIn(mark, pipe.read())
                self.clear()

    def test_two_signals_at_once_cut_no_line(self):
        (self.folder / "in").write_text("startpos\n" * 1000)
        for line in ("moves in", "eval --net net in"):
            reader, writer = os.pipe()
            size = fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
            with subprocess.Popen(command_line(line), cwd=self.folder, stdout=writer) as process:
                os.close(writer)
                select.select([reader], [], [], 60)  # the batch is far more than the pipe holds
                process.send_signal(signal.SIGTERM)
                process.send_signal(signal.SIGINT)  # two of one kind might arrive as one
                with open(reader, "rb") as pipe:
                    text = pipe.read()
            self.assertIn(process.returncode, (130, 143))
            self.assertGreater(len(text), size)
            self.assertEqual(len([json.loads(x) for x in text.splitlines()]), 1000)

    def test_no_file_takes_the_place_of_a_closed_stream(self):
        def check(writer):
            self.redirect(f"{writer.command} --backend=auto", "2>&-", 0)
            self.assertFalse([x for x in self.snapshot().values() if x and b"rookery: " in x])

        self.check_each_writer(check)
        self.clear()
        self.redirect(f"{SELFPLAY} --out games.pgn --json", "<&- >&- 2>&-", 3)
        self.assertTrue((self.folder / "games.pgn").read_text().endswith(" *\n\n"))
        self.run_line(f"{SELFPLAY} --training rows")
        self.run_line(EVAL)
        with self.nothing_changes():
            self.redirect(f"{SELFPLAY} --training rows --seed=2", ">&-", 3)
            self.redirect(f"{SELFPLAY} --out /dev/stdout", ">&-", 3)
            self.redirect(EVAL, "<&-", 2)

    def test_no_column_name_is_written_twice(self):
        flags = "--pgn --tags=q,line,tag_line,Event,Event,error,id"
        text = self.run_line(f"eval --net net --format=csv {flags}", 0, GAME)
        header, row, *_ = csv.reader(io.StringIO(text))
        names = ["tag_tag_line", "tag_line", "Event", "tag_Event", "tag_error", "id"]
        self.assertEqual((header[3:10], row[3]), (["tag_q", *names], "b"))
        self.assertEqual(len(set(header)), len(row))
        self.run_line(f"{EVAL} {flags}", 0, GAME)
        with open(self.folder / "out/labels.csv") as labels:
            self.assertEqual(next(csv.reader(labels))[3:], ["q", *names, "error"])


if __name__ == "__main__":
    main()
