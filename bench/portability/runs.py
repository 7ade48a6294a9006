"""The run stage: `diff`, then `bench`, with each of a kit's programs that this machine can run."""

import json
import os
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

from portability import DISAGREE, FAILURE, FINE, InputError, note, results
from portability.builds import BUILDS, NATIVE, choose
from portability.results import Row

# A case for each kernel that the workloads spend their time in.
SHORT_DIFF = "moves,perft-3,perft-6-merged,tower-64-se-fp16,tower-256-se-fp16,encoder-8x32-fp16"
SWEPT = "perft,perft-merged,net-small"
IDENTITY = "format platform application commit compiler flags target backend".split()


@dataclass(frozen=True)
class Plan:
    kit: Path
    csv: Path
    only: str | None
    problems: str | None
    quick: bool
    short_diff: bool
    sweep: bool
    timeout: float


@dataclass(frozen=True)
class Outcome:
    lines: list[str]  # the whole ones of stdout
    status: int
    cause: str  # of a failure
    seconds: float


def execute(plan: Plan, name: str, *arguments: str) -> Outcome:
    libraries = [str(plan.kit / "lib"), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
    start = time.monotonic()
    with subprocess.Popen(
        [plan.kit / "bin" / f"study-{name}", *arguments],
        env=os.environ | {"LD_LIBRARY_PATH": ":".join(libraries)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,  # so that diff's own processes can be ended with it
    ) as process:
        try:
            out, errors = process.communicate(timeout=plan.timeout)
            last = "; ".join([*filter(None, errors.splitlines())][-3:]).replace(f"{plan.kit}/", "")
            code = process.returncode
            cause = f"{signal.strsignal(-code) if code < 0 else f'exit status {code}'}: {last}"
        except BaseException as error:
            os.killpg(process.pid, signal.SIGKILL)
            if not isinstance(error, subprocess.TimeoutExpired):
                raise
            out, cause = process.communicate()[0], f"stopped after {plan.timeout:g} s"
    return Outcome(out.split("\n")[:-1], process.returncode, cause, time.monotonic() - start)


def row_like(model: Row, **cells: str) -> Row:
    date = f"{datetime.now(timezone.utc):%FT%TZ}"
    return results.make_row({column: model[column] for column in IDENTITY} | cells | {"date": date})


def run_diff(plan: Plan, name: str, model: Row) -> Row:
    backend = BUILDS[name].backend
    short = ["--only", SHORT_DIFF, "--positions", "200", "--pair", f"{backend},ref"]
    choice = short if plan.short_diff else ["--backend", backend]
    outcome = execute(plan, name, "diff", "--json", *choice)
    cases = [json.loads(line) for line in outcome.lines]
    tried = [case for case in cases if not case.get("detail", "").startswith("unsupported")]
    faults = [case for case in tried if case["result"] != "ok"]
    cells = {"problem": "diff", "kind": "probe", "unit": "cases/s"}
    if faults:
        case = min(faults, key=lambda case: bool(case["result"] == "error"))
        detail = f"{case['case']}: {case['result']}: {case.get('detail', '')}"
        status = "failed" if case["result"] == "error" else "wrong"
        return row_like(model, **cells, status=status, detail=detail)
    if not tried or outcome.status < 0 or (outcome.status > 0 and tried == cases):
        return row_like(model, **cells, status="failed", detail=outcome.cause)
    detail = f"{len(tried)} cases agree"
    detail += "" if tried == cases else f"; {len(cases) - len(tried)} are unsupported"
    seconds = f"{outcome.seconds:.4g}"
    cells |= {"work": str(len(tried)), "seconds": seconds, "raw_seconds": seconds}
    return row_like(model, **cells, detail=detail, fom=f"{len(tried) / float(seconds):.4g}")


def run_bench(plan: Plan, name: str, model: Row, only: str | None, *options: str) -> list[Row]:
    """A problem that ends the program gets a failed row, and those after it run afresh."""
    command = ["bench", "--json", "--backend", BUILDS[name].backend, *options]
    listing = execute(plan, name, *command, "--list", *(["--only", only] if only else []))
    if listing.status != 0:
        raise InputError(listing.cause)
    waiting = {entry["problem"]: entry for entry in map(json.loads, listing.lines)}
    rows: list[Row] = []
    while waiting:
        names = list(waiting)
        outcome = execute(plan, name, *command, "--only", ",".join(names))
        found = [results.json_row(line) for line in outcome.lines]
        rows += found
        entries = [waiting.pop(p) for p in dict.fromkeys(row["problem"] for row in found)]
        reported = outcome.status in (DISAGREE, FAILURE) and exit_status(found) == outcome.status
        if not waiting and (outcome.status == 0 or reported):
            break
        # The program may have ended in a later batch size of the last problem that it printed. So
        # the next is blamed only if it ends a run that it begins.
        if waiting and found:
            continue
        entry = entries[-1] if found else waiting.pop(names[0])
        cells = {"problem": entry["problem"], "unit": entry["unit"], "detail": outcome.cause}
        kind = "sweep" if "--sweep" in options else entry["kind"]
        rows.append(row_like(model, **cells, kind=kind, status="failed"))
    return rows


def run_native(plan: Plan) -> list[Row]:
    outcome = execute(plan, NATIVE, *(["--quick"] if plan.quick else []))
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        print(*outcome.lines, sep="\n", file=file, flush=True)
        rows = results.read_file(Path(file.name)) if outcome.lines else []
    if not any(row["platform"] != "no NVIDIA GPU" for row in rows):
        note(f"{NATIVE} cannot run here: {outcome.cause}")
        return []
    return rows


def run_build(plan: Plan, name: str, swept: set[str]) -> list[Row]:
    """No rows if the build cannot open its device."""
    backend = ["--backend", BUILDS[name].backend]
    first = execute(plan, name, "bench", "--json", "--quick", "--only", "cpu-scalar", *backend)
    if not first.lines:
        note(f"{name} cannot run here: {first.cause}")
        return []
    model = results.json_row(first.lines[0])
    verdict = run_diff(plan, name, model)
    note(f"{name} on {model['platform']}: diff: {verdict['detail']}")
    rows = run_bench(plan, name, model, plan.problems, *(["--quick"] if plan.quick else []))
    sweepable = ",".join(p for p in SWEPT.split(",") if any(row["problem"] == p for row in rows))
    if plan.sweep and sweepable and model["platform"] not in swept:
        swept.add(model["platform"])
        rows += run_bench(plan, name, model, sweepable, "--sweep", "--quick")
    if verdict["status"] == "wrong":
        spoilt = {"status": "wrong", "fom": "", "detail": f"diff: {verdict['detail']}"}
        rows = [r.changed(**spoilt) if r.ok and r["kind"] != "probe" else r for r in rows]
    return [verdict, *rows]


def exit_status(rows: list[Row]) -> int:
    statuses = {row["status"] for row in rows}
    return FAILURE if "failed" in statuses else DISAGREE if "wrong" in statuses else FINE


def run_all(plan: Plan) -> int:
    """Saves after each build. The file's other series stay."""
    chosen = choose(plan.only)
    names = [name for name in chosen if (plan.kit / "bin" / f"study-{name}").exists()]
    if not names or (plan.only and names != chosen):
        wanted = plan.only or "any build"
        raise InputError(f"{plan.kit} lacks {wanted}: run 'bench/study build' first")
    saved = results.read_file(plan.csv) if plan.csv.exists() else []
    status, ran, swept = FINE, False, set[str]()
    for name in names:
        start = time.monotonic()
        rows = run_native(plan) if name == NATIVE else run_build(plan, name, swept)
        if not rows:
            status = FAILURE if plan.only else status
            continue
        fresh = {row.series for row in rows}
        saved = [row for row in saved if row.series not in fresh] + rows
        results.write(plan.csv, saved)
        for row in rows:
            if row["status"] in ("wrong", "failed"):
                note(f"{name}: {row['problem']}: {row['status']}: {row['detail']}")
        note(f"{name}: {len(rows)} rows in {time.monotonic() - start:.0f} s")
        status, ran = max(status, exit_status(rows)), True
    return status if ran else FAILURE
