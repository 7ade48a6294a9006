"""Checkpoints, several devices and MPI, as a user meets them: test_runs.py PATH_TO_ROOKERY"""

import contextlib
import json
import os
import random
import re
import resource
import shutil
import signal
import sqlite3
import subprocess
import time
from pathlib import Path

from support import KIWIPETE, PROGRAM, ProgramTest, main, needs

MPI_PROGRAM = PROGRAM.with_name("rookery-mpi")
SAMPLE = Path("tests/data/checkpoint-v1.db").resolve()
NODES_SAMPLE = SAMPLE.with_name("checkpoint-v1-nodes.db")
UNIQUE_SAMPLE = SAMPLE.with_name("checkpoint-v2.db")
SAMPLE_COUNT = ["4", "--fen", KIWIPETE, "--divide", "--stats"]
HOST = ["--backend=host", "--threads=1"]
SLOW = ["6", "--units=100", "--backend=ref", "--threads=1"]
DEPTH_6 = "Nodes searched: 119060324\n"
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
LOOPBACK = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,tcp",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}
LISTED = subprocess.run([PROGRAM, "devices"], check=True, **PIPES).stdout
DEVICES = len(re.findall(r"^device \d+: (?!unusable)", LISTED, re.MULTILINE))


class Runs(ProgramTest):
    def setUp(self):
        super().setUp()
        self.file = self.folder / "run's.db"
        self.kept = ["--checkpoint", self.file]

    def perft(self, *arguments, **keywords):
        return self.rookery("perft", *arguments, **keywords)

    def counted(self):
        return int(re.search(r"(\d+) of \d+ units are counted", self.stderr)[1])

    def sql(self, statement):
        with contextlib.closing(sqlite3.connect(self.file)) as database, database:
            return database.execute(statement).fetchall()

    @contextlib.contextmanager
    def under_way(self, command, **keywords):
        """Gives a process once it has committed a unit."""
        with subprocess.Popen(command, **PIPES, **keywords) as process:
            try:
                self.assertTrue(any("units are counted" in line for line in process.stderr))
                names = (b" ref", b" host")
                while sum(self.file.read_bytes().count(name) for name in names) < 5:
                    self.assertIsNone(process.poll())
                    time.sleep(0.01)
                yield process
            finally:
                process.terminate()

    def assert_refused(self, cause, arguments=SAMPLE_COUNT):
        before = self.file.read_bytes()
        self.assertEqual(self.perft(*arguments, *self.kept, *HOST, status=2), "")
        self.assertIn(cause, self.stderr)
        self.assertEqual(self.file.read_bytes(), before, cause)


class Checkpoints(Runs):
    def test_twenty_kills_at_random_moments(self):
        count = ["7", "--units=100", *self.kept, *HOST]
        total = "Nodes searched: 3195901860\n"
        start = time.monotonic()
        self.assertEqual(self.perft(*count), total)
        whole = time.monotonic() - start
        self.file.unlink()

        chance, kills, seen = random.Random(20), 0, [0]
        while kills < 20:
            with subprocess.Popen([PROGRAM, "perft", *count], **PIPES) as process:
                if kills % 4:  # the others may fall while the file is made or read
                    self.stderr = process.stderr.readline()
                    self.assertGreaterEqual(self.counted(), seen[-1])
                    seen.append(self.counted())
                time.sleep(chance.uniform(0, whole / 12))
                process.kill()
                out, errors = process.communicate()
            if process.returncode == -signal.SIGKILL and not out:
                kills += 1
            else:
                self.assertEqual(out, total, errors)
                self.file.unlink()
                seen.append(0)
        self.assertEqual(self.perft(*count), total)
        self.assertGreater(len(set(seen)), 2)

    def test_signals_and_a_second_run(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            with self.under_way([PROGRAM, "perft", *SLOW, *self.kept]) as process:
                if number == signal.SIGINT:
                    process.send_signal(signal.SIGSTOP)
                    os.waitid(os.P_PID, process.pid, os.WSTOPPED)
                    try:
                        self.assert_refused("is in use by another run", SLOW)
                    finally:
                        process.send_signal(signal.SIGCONT)
                process.send_signal(number)
                self.assertEqual(process.wait(60), 128 + number)
            self.assertEqual(self.perft("6", *self.kept, *HOST), DEPTH_6)
            self.assertIn(self.counted(), range(1, 100))
            self.file.unlink()

    def test_a_full_disk(self):
        def limit(size):
            return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

        count = ["6", "--units=150", "--divide", *self.kept, *HOST]
        for size in (2000, 6000, 21000):
            self.assertEqual(self.perft(*count, status=3, preexec_fn=limit(size)), "")
            self.assertIn("The same command resumes", self.stderr)
        self.assertEqual(self.perft(*count), self.perft("6", "--divide", *HOST))
        self.assertEqual(self.sql("SELECT count(counts) FROM units"), [(150,)])

    def test_the_sample_of_version_1_resumes(self):
        shutil.copy(SAMPLE, self.file)
        same = ["--fen", KIWIPETE.replace("0 1", "7 30"), "--verify=25%", "--json"]
        resumed = json.loads(self.perft(*SAMPLE_COUNT, *self.kept, *same))
        whole = json.loads(self.perft(*SAMPLE_COUNT, "--json"))
        self.assertEqual(resumed["units"], {"total": 8, "resumed": 5, "verified": 2})
        self.assertEqual((resumed["nodes"], resumed["stats"]["castles"]), ("4085603", "128013"))
        self.assertEqual((resumed["divide"], resumed["stats"]), (whole["divide"], whole["stats"]))

    def test_the_released_sample_of_nodes_resumes_and_verifies(self):
        shutil.copy(NODES_SAMPLE, self.file)
        same = ["--divide", "--verify=0.1", "--memory=1M", "--json"]
        resumed = json.loads(self.perft("7", *self.kept, *same, *HOST))
        self.assertEqual(resumed["units"], {"total": 40, "resumed": 25, "verified": 4})
        self.assertEqual((resumed["nodes"], resumed["divide"]["e2e4"]), ("3195901860", "309478263"))
        self.assertEqual(self.sql("PRAGMA user_version"), [(1,)])

    def test_another_count_is_refused(self):
        shutil.copy(SAMPLE, self.file)
        self.assert_refused(f"another position: {KIWIPETE[:-4]}\n", [*SAMPLE_COUNT, "--moves=a2a3"])
        self.assert_refused("depth 4, not 5", ["5", *SAMPLE_COUNT[1:]])
        self.assert_refused("with --divide and with --stats", SAMPLE_COUNT[:-1])

    def test_a_damaged_file_is_refused(self):
        for change, cause in [
            ("UPDATE units SET counts = '1' || counts WHERE number = 2", "unit 2 fails"),
            ("UPDATE units SET black_held = black_held + 1 WHERE number = 7", "unit 7 fails"),
            ("UPDATE run SET units = 7", "unit 0 fails"),
            ("UPDATE run SET units = 1e12", "is damaged"),
            ("DELETE FROM units WHERE number = 7", "a row is missing"),
            ("UPDATE run SET position = char(27)", "its position is no FEN"),
            ("DROP TABLE units", "is damaged"),
            ("PRAGMA user_version = 3", "format version 3"),
            ("PRAGMA application_id = 0", "not a checkpoint"),
        ]:
            shutil.copy(SAMPLE, self.file)
            self.sql(change)
            self.assert_refused(cause)
        whole = SAMPLE.read_bytes()
        for content in (b"\n", b"my notes\n" * 99, whole[:-4096], whole[:-4096] + bytes(4096)):
            self.file.write_bytes(content)
            self.assert_refused("not a checkpoint" if len(content) < 1000 else "damaged")

    def test_any_name_is_a_file(self):
        for name in (":memory:", "file:a?mode=memory", "a #b%20", "-"):
            self.perft("2", "--checkpoint", name, *HOST, cwd=self.folder)
            self.assertTrue((self.folder / name).read_bytes().startswith(b"SQLite"))

    @needs("no-root")
    def test_what_cannot_be_written_is_refused_before_any_counting(self):
        # Root may write anything, until it gives up that power.
        program = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0) + [PROGRAM]
        if subprocess.run([*program[:-1], "true"], check=False).returncode != 0:
            self.skipTest("root cannot give up its power here")
        command = [*program, "perft", *SAMPLE_COUNT, *HOST, "--checkpoint"]
        finished = self.folder / "finished.db"
        for copy in (self.file, finished):
            shutil.copy(SAMPLE, copy)
        total = self.finish([*command, finished])
        self.addCleanup(self.folder.chmod, 0o700)
        for file_mode, folder_mode, path, cause in [
            (0o400, 0o700, self.file, f"cannot write {self.file}"),
            (0o600, 0o500, self.file, "needs a journal in its folder"),
            (0o400, 0o500, self.folder / "new.db", "new.db"),
        ]:
            self.file.chmod(file_mode)
            finished.chmod(file_mode)
            self.folder.chmod(folder_mode)
            self.finish([*command, path], status=2)
            self.assertIn(f"{cause}: Permission denied", self.stderr)
            self.assertNotIn("units are counted", self.stderr)
            self.assertEqual(self.finish([*command, finished]), total)

    def test_bad_usage(self):
        for flag, cause in [
            ("--checkpoint=", "name is empty"),
            (f"--checkpoint={self.folder}", "not a regular file"),
            (f"--checkpoint={self.folder}/absent/a.db", "No such file"),
            (f"--checkpoint={self.folder}/absent/", "Is a directory"),
            ("--verify=5", "from 0 to 1"),
            ("--verify=nan", "from 0 to 1"),
            ("--units=65537", "limit of 65536"),
            ("--device=1,1", "named twice"),
        ]:
            self.perft("5", flag, *HOST, status=2)
            self.assertIn(cause, self.stderr)
        self.assertEqual(list(self.folder.iterdir()), [])


class DistinctPositions(Runs):
    def unique(self, *arguments, **keywords):
        return self.rookery("unique", *arguments, **keywords)

    def test_the_sample_of_version_2_resumes(self):
        shutil.copy(UNIQUE_SAMPLE, self.file)
        resumed = json.loads(self.unique("5", *self.kept, "--verify=25%", "--json"))
        self.assertEqual(resumed["units"], {"total": 8, "resumed": 5, "verified": 2})
        self.assertEqual(resumed["plies"], ["1", "20", "400", "5362", "72078", "822518"])

    def test_a_killed_count_resumes(self):
        with self.under_way([PROGRAM, "unique", "4", *SLOW[1:], *self.kept]) as process:
            process.kill()
        self.assertEqual(self.unique("4", *self.kept, *HOST), self.unique("4", *HOST))
        self.assertEqual(self.sql("SELECT count(counts) FROM units"), [(100,)])

    def test_the_two_kinds_of_file_are_not_mixed_up(self):
        shutil.copy(UNIQUE_SAMPLE, self.file)
        self.assert_refused("is a count of distinct positions, not of perft", ["5"])
        self.sql("PRAGMA user_version = 1")
        self.assert_refused("unit 0 fails its checksum", ["5"])
        shutil.copy(NODES_SAMPLE, self.file)
        self.unique("7", *self.kept, status=2)
        self.assertIn("is a count of perft, not of distinct positions", self.stderr)
        self.assertEqual(self.file.read_bytes(), NODES_SAMPLE.read_bytes())


class Devices(Runs):
    def test_all_works_whatever_the_machine_has(self):
        self.assertEqual(self.perft("5", "--device=all"), "Nodes searched: 4865609\n")
        self.perft("5", "--device=0,999", status=3)
        self.assertIn("Distinct positions: 72078\n", self.rookery("unique", "4", "--device=all"))

    @needs("three-devices", DEVICES >= 3)
    def test_devices_share_a_count_and_another_set_resumes_it(self):
        count = ["5", "--units=24", "--divide", *self.kept, "--backend=device"]
        whole = self.perft("5", "--divide", *HOST)
        self.assertEqual(self.perft(*count, "--device=2,0"), whole)
        workers = {name[-8:] for (name,) in self.sql("SELECT counted_by FROM units")}
        self.assertEqual(workers, {"device 0", "device 2"})
        self.assertEqual(self.perft(*count, "--device=all", "--verify=0.25"), whole)
        self.assertIn("6 of 24 units are verified", self.stderr)

    @needs("three-devices", DEVICES >= 3)
    def test_devices_share_a_count_of_distinct_positions(self):
        out = self.rookery("unique", "4", "--units=24", *self.kept, "--device=2,0")
        self.assertEqual(out, self.rookery("unique", "4", *HOST))
        self.assertEqual(self.sql("SELECT count(DISTINCT counted_by) FROM units"), [(2,)])

    @needs("two-devices", DEVICES >= 2)
    def test_eval_keeps_its_order(self):
        # Bad lines fill the batches cheaply. The first batch has most of the work.
        moves = ("a2a3", "e1g1", "d5d6", "e5f7", "a2a4", "g2h3", "e1c1")
        lines = [
            f"{KIWIPETE} moves {moves[i % 7]}\n" if i < 100 or i % 3000 == 0 else "x\n"
            for i in range(40000)
        ]
        command = [PROGRAM, "eval", "--net=tests/fuzz/seeds/net/tower", "--backend=device"]
        self.file.write_text("".join(lines))
        one, every = (self.finish([*command, self.file, f"--device={d}"], 2) for d in (0, "all"))
        self.assertEqual(one.count('"policy"'), 113)
        self.assertTrue(one == every)


@needs("mpi", MPI_PROGRAM.exists() and shutil.which("mpirun"))
class Ranks(Runs):
    def ranks(self, *arguments, status=0):
        command = ["mpirun", "-n", "3", MPI_PROGRAM, "perft", *arguments]
        return self.finish(command, status, env={**os.environ, **LOOPBACK})

    def test_three_ranks(self):
        count = ["5", "--divide", "--stats", "--moves=e2e4"]
        backend = ["--backend=device"] if DEVICES >= 3 else HOST
        out = self.ranks(*count, *backend, *self.kept, "--verify=0.1")
        self.assertEqual(out, self.perft(*count, *HOST))
        if DEVICES >= 3:
            self.assertEqual(self.sql("SELECT count(DISTINCT counted_by) FROM units"), [(3,)])
        self.assertEqual(self.ranks("4", *HOST, *self.kept, status=2), "")
        self.assertIn("another position", self.stderr)

    def test_a_killed_rank_and_the_job_run_again(self):
        noting = ["sh", "-c", 'echo $$ >"$0/$OMPI_COMM_WORLD_RANK"; exec "$@"', self.folder]
        command = ["mpirun", "-n", "3", *noting, MPI_PROGRAM, "perft", *SLOW, *self.kept]
        with self.under_way(command, env={**os.environ, **LOOPBACK}) as job:
            os.kill(int((self.folder / "2").read_text()), signal.SIGKILL)
            self.assertNotIn("Nodes", job.communicate(timeout=60)[0])
            self.assertNotEqual(job.returncode, 0)
        self.assertEqual(self.ranks("6", *HOST, *self.kept), DEPTH_6)
        self.assertIn(self.counted(), range(1, 100))


if __name__ == "__main__":
    main()
