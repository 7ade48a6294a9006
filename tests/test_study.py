"""bench/study, with a real program and with made-up rows: test_study.py PATH_TO_ROOKERY

Needs matplotlib.
"""

import base64
import csv
import io
import json
import re
import sys
import unittest
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

from support import PROGRAM, ProgramTest

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "bench"))

from portability import baseline, command, metrics, results, source  # noqa: E402

SAMPLE = Path("tests/data/results-v1.csv")
CLANG, GCC = "Rookery clang-19", "Rookery gcc-12"


def row(problem="perft", platform="G", application=f"{CLANG} sm_90", fom=100, **cells):
    given = {"format": 1, "unit": "u/s", "kind": "workload", "fom": fom} | cells
    given |= {"problem": problem, "platform": platform, "application": application}
    return results.make_row({name: str(value) for name, value in given.items()})


def timed(*times, **cells):
    median = sorted(times)[len(times) // 2]
    return row(fom=1 / median, seconds=median, raw_seconds=" ".join(map(str, times)), **cells)


class StudyTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.csv = self.folder / "results.csv"

    def study(self, *arguments, status=0):
        output = io.StringIO()
        words = ["study", *map(str, arguments)]
        with mock.patch("sys.argv", words), redirect_stdout(output), redirect_stderr(output):
            self.assertEqual(command.main(), status, output.getvalue())
        return output.getvalue()

    def save(self, name, rows):
        results.write(self.folder / name, rows)
        return self.folder / name


class Files(StudyTest):
    def test_version_1_opens_whole(self):
        rows = results.read([SAMPLE])
        self.assertEqual((len(rows), rows[2]["problem"], rows[2].fom), (26, "perft", 1.412046e12))
        self.assertEqual(self.save("again.csv", rows).read_bytes(), SAMPLE.read_bytes())

    def test_as_a_spreadsheet_saves_it(self):
        header, *lines = csv.reader(SAMPLE.read_text().splitlines())
        with self.csv.open("w", encoding="utf-8-sig", newline="") as file:
            table = [
                [name.title().replace("_", " ") for name in header],
                *lines,
                [""] * len(header),
            ]
            csv.writer(file, delimiter=";").writerows([*line[::-1], ""] for line in table)
        self.assertEqual(results.read([self.csv]), results.read([SAMPLE]))

    def test_bad_input_is_named_and_loses_nothing(self):
        self.csv.write_bytes(SAMPLE.read_bytes())
        head = "format,problem,platform,application,unit,kind,fom\n"
        for text, cause in [
            (head + "2,p,G,A,u,peer,1", "line 2: the format is '2'"),
            (head + "1,p,G,A,u,peer,nan", "fom is 'nan'"),
            (head + "1,p,G,A,u,peer,", "fom must be above 0"),
            (head + "1,p,G,A,u,peer,1,5", "no column name"),
            (head + "1,p,G,A,u,rival,1", "kind is 'rival'"),
            (head + "1,p,G", "3 cells"),
            ("Results\n" + head, "lacks format"),
            (head, "no results"),
            ('{"format": 1,', "line 1"),
        ]:
            (self.folder / "bad").write_text(text)
            self.assertIn(
                cause, self.study("merge", self.folder / "bad", "--csv", self.csv, status=2)
            )
            self.assertEqual(self.csv.read_bytes(), SAMPLE.read_bytes())
        self.assertIn("would replace", self.study("report", self.csv, "--html", self.csv, status=2))

    def test_the_later_series_wins_and_the_rest_stay(self):
        old = [row(batch=b, date="2026-01-01") for b in (1, 2)] + [row(platform="H", mine="kept")]
        new = row(fom="", status="failed", date="2026-02-01T00:00:00Z")
        self.study("merge", self.save("new", [new]), self.save("old", old), "--csv", self.csv)
        merged = [(r["platform"], r["status"], r["mine"]) for r in results.read([self.csv])]
        self.assertEqual(merged, [("G", "failed", ""), ("H", "ok", "kept")])

    def test_debian_12s_matplotlib_is_named_as_too_old(self):
        old = mock.patch.multiple("matplotlib", __version__="3.6.3", __version_info__=(3, 6, 3))
        with old, mock.patch.dict(sys.modules):
            for name in [name for name in sys.modules if name.startswith("portability")]:
                del sys.modules[name]
            said = self.study("report", SAMPLE, "--folder", self.folder, status=3)
        self.assertRegex(said, "3.7 or later.*3.6.3")

    def test_text_stays_text(self):
        name = '=<script>"$a_{$", é\n&'
        rows = [row(platform=name), row(platform=name, application=name, kind="peer", detail=name)]
        self.assertEqual(results.read([self.save("results.csv", rows)]), rows)
        self.assertIn("\"'=<script>", self.csv.read_text())
        self.study("report", "--folder", self.folder)
        page = (self.folder / "report.html").read_text()
        self.assertNotIn("<script", page)
        self.assertIn("=&lt;script&gt;", page)
        for data in re.findall(r'base64,([^"]*)', page) or self.fail("no plots"):
            self.assertIn(
                '<script>"$a_{$"', "".join(ElementTree.XML(base64.b64decode(data)).itertext())
            )


class Metrics(ProgramTest):
    def test_efficiencies(self):
        study = metrics.Study(
            [
                row(fom=50, batch=1),
                row(fom=80, batch=2),
                row(fom=40, application=f"{CLANG} sm_90 plain"),
                row(fom=100, application="CUDA nvcc-12 sm_90"),
                row(fom="", application=f"{GCC} sm_80", status="unsupported"),
                row(fom=2, platform="C", application=f"{CLANG} host", backend="host"),
                row(fom=10, platform="C", application="Other", kind="peer"),
            ]
        )
        table = study.by_implementation("perft")
        self.assertEqual(table[CLANG], {"G": 0.8, "C": 0.2})
        self.assertEqual(table[f"{CLANG} plain"], {"G": 0.4, "C": 0.2})
        self.assertEqual((table[GCC], table["CUDA nvcc-12"]), ({"G": 0}, {"G": 1, "C": 0}))
        self.assertAlmostEqual(metrics.cascade(table[CLANG])[1][2], 0.32)
        self.assertEqual(metrics.pennycook([1, 0]), 0)

    def test_perfts_of_different_depths_are_not_compared(self):
        deep, shallow = (row(unit="nodes/s", batch=d, application=str(d)) for d in (7, 6))
        self.assertEqual(list(metrics.Study([deep, shallow]).best["perft"].values()), [deep])

    def test_roofline(self):
        probes = [row("matrix", fom=1000, kind="probe"), row("daxpy", fom=10, kind="probe")]
        study = metrics.Study(probes)
        for size, share in [(1, 0.25), (10, 0.5)]:  # under the flat roof, then under the slope
            point = row(flops=500, bytes=size, seconds=2)
            self.assertEqual(study.architectural_efficiency(point), share)

    def test_source_lines(self):
        text = "a\n// b\n#if NVIDIA_MMA\nc\n#if X\nd\n#endif\n#elif AMD_X\ne\n#else\nf\n#endif\n"
        code = {line: owner for owner, line in source.classify(text) if line[0] != "#"}
        self.assertEqual(code, {"a": None, "c": "NVIDIA", "d": "NVIDIA", "e": "AMD", "f": None})


class Baseline(StudyTest):
    def test_noise_is_not_a_regression(self):
        for new, worse in [
            (timed(1.2, 1.3, 1.4), True),
            (timed(1.0, 1.3, 1.4), False),
            (timed(1.02, 1.03, 1.04), False),
            (timed(0.5), False),
            (row(fom="", status="wrong"), True),
        ]:
            comparison = baseline.compare([timed(0.99, 1, 1.01)], [new], 0.05)
            self.assertEqual(bool(comparison.regressions), worse, new)

    def test_exit_status(self):
        report = ["report", self.save("new", [timed(2)]), "--folder", self.folder, "--baseline"]
        self.assertIn("50.0% slower", self.study(*report, self.save("old", [timed(1)]), status=1))
        self.assertIn("50.0% slower", (self.folder / "report.html").read_text())
        self.assertIn("in common", self.study(*report, SAMPLE, status=2))


class Runs(StudyTest):
    def run_kit(self, script, *options, status):
        """The kit's program is the real one, after some lines of shell."""
        program = self.folder / "kit/bin/study-none"
        program.parent.mkdir(parents=True)
        program.write_text(f'#!/bin/sh\n{script}\nexec "{PROGRAM}" "$@"\n')
        program.chmod(0o755)
        self.study("run", "--folder", self.folder, "--quick", *options, status=status)
        return results.read([self.csv])

    def test_a_real_run_and_its_report(self):
        rows = self.run_kit("", "--problems", "perft,net-small,fp32,daxpy", status=0)
        self.assertEqual({r["status"] for r in rows}, {"ok"})
        self.assertEqual(rows[0]["detail"], "6 cases agree")
        self.assertEqual({r["kind"] for r in rows}, {"workload", "probe", "sweep"})
        self.study(
            "report", self.csv, "bench/results", "--folder", self.folder, "--plots", self.folder
        )
        page = (self.folder / "report.html").read_text()
        self.assertIn(rows[0]["platform"], page)
        self.assertNotRegex(page, r'(src|href)="(?!data:|#)')
        plots = {path.stem for path in self.folder.glob("*.svg")}
        self.assertLessEqual({"efficiency", "cascade", "roofline", "batches"}, plots)

    def test_a_crash_or_a_hang_is_a_row(self):
        script = """case "$*" in
            *--list*) ;;
            *"only moves,perft,fp32") kill -SEGV $$ ;;
            *"only perft,fp32") sleep 60 ;;
            diff*) exit 3 ;;
        esac"""
        options = ["--problems", "moves,perft,fp32", "--timeout", 2, "--no-sweep"]
        rows = self.run_kit(script, *options, status=3)
        self.assertEqual([r["status"] for r in rows], ["failed", "failed", "failed", "ok"])
        self.assertIn("Segmentation", rows[1]["detail"])
        self.assertEqual(rows[2]["detail"], "stopped after 2 s")

    def test_a_build_that_diff_faults_has_no_rates(self):
        finding = json.dumps({"case": "moves", "result": "different", "detail": "e2e4"})
        rows = self.run_kit(
            f"[ $1 = diff ] && echo '{finding}' && exit 1", "--problems", "moves", status=1
        )
        self.assertEqual([(r["status"], r["fom"]) for r in rows], [("wrong", "")] * 2)

    def test_unsupported_cases_are_not_faults(self):
        cases = [{"result": "ok"}, {"result": "error", "detail": "unsupported: no fp16"}]
        script = "; ".join(f"echo '{json.dumps(case)}'" for case in cases)
        rows = self.run_kit(
            f"if [ $1 = diff ]; then {script}; exit 3; fi", "--problems", "moves", status=0
        )
        self.assertEqual(rows[0]["detail"], "1 cases agree; 1 are unsupported")


unittest.main()
