"""Efficiencies, Pennycook's metric and ceilings, from rows."""

import math
import re
import statistics
from collections.abc import Iterable
from dataclasses import dataclass

from portability.results import Row, group

Place = tuple[str, str]  # a platform and an application
Efficiencies = dict[str, dict[str, float]]  # by implementation, then by platform


def best_of(rows: Iterable[Row]) -> Row:
    """The fastest, unless one of its series is wrong: a wrong answer spoils every batch size."""
    return max(rows, key=lambda row: (row["status"] == "wrong", row.fom))


def is_rookery(application: str) -> bool:
    return application.startswith("Rookery ")


def implementations(application: str) -> list[str]:
    """The source and compiler that a build is of, without its target.

    The host has no intrinsics, so its build stands for the plain form too.
    """
    if found := re.fullmatch(r"(Rookery \S+|CUDA \S+) (\S+)( plain)?", application):
        plain = [f"{found[1]} plain"]
        return plain if found[3] else [found[1], *plain] if found[2] == "host" else [found[1]]
    return []


def pennycook(efficiencies: Iterable[float]) -> float:
    """The harmonic mean, which is 0 if any is."""
    return float(statistics.harmonic_mean(list(efficiencies)))


def cascade(efficiencies: dict[str, float]) -> list[tuple[str, float, float]]:
    """The platforms from best to worst: each one's efficiency, and the metric up to it."""
    order = sorted(efficiencies, key=lambda platform: -efficiencies[platform])
    values = [efficiencies[platform] for platform in order]
    return [(name, values[i], pennycook(values[: i + 1])) for i, name in enumerate(order)]


@dataclass(frozen=True)
class Roof:
    """The most that any build's probes reached on a platform."""

    arithmetic: float
    fp32: float
    bandwidth: float

    def limit(self, intensity: float) -> float:
        return min(self.arithmetic, self.bandwidth * intensity)


class Study:
    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows
        own = [row for row in rows if row["kind"] != "peer"]
        self.cpus = sorted({row["platform"] for row in own if row["backend"] == "host"})
        self.gpus = sorted({row["platform"] for row in own} - set(self.cpus))
        self.platforms = self.gpus + self.cpus
        builds = sorted({row["application"] for row in own})
        self.builds = sorted(builds, key=lambda name: not is_rookery(name))
        self.applications = self.builds + sorted({r["application"] for r in rows} - set(builds))
        self.workloads = list(dict.fromkeys(r["problem"] for r in rows if r["kind"] == "workload"))
        self.probes = self.by_place(row for row in rows if row["kind"] == "probe")

        # A perft's rate depends on its depth, which is in `batch`: only the deepest are compared.
        timed = [row for row in rows if row["kind"] in ("workload", "peer")]
        self.timed: list[Row] = []
        for rivals in group(timed, lambda row: (row["problem"], row["platform"])).values():
            depths = [r.number("batch") for r in rivals if r.ok and r["kind"] == "workload"]
            self.timed += [
                row
                for row in rivals
                if row["unit"] != "nodes/s"
                or not (depths and row.ok and row["batch"])
                or row.number("batch") == max(depths)
            ]
        self.best = self.by_place(self.timed)

    @staticmethod
    def by_place(rows: Iterable[Row]) -> dict[str, dict[Place, Row]]:
        return {
            problem: {
                place: best_of(tries)
                for place, tries in group(some, lambda r: (r["platform"], r["application"])).items()
            }
            for problem, some in group(rows, lambda row: row["problem"]).items()
        }

    def places(self, table: dict[str, dict[Place, Row]], problems: Iterable[str]) -> list[Place]:
        """Those that have any of the problems, on a platform that was measured."""
        found = {place for problem in problems for place in table.get(problem, {})}
        return [(p, a) for p in self.platforms for a in self.applications if (p, a) in found]

    def ceiling(self, probe: str, platform: str) -> float:
        rows = self.probes.get(probe, {}).values()
        return max((row.fom for row in rows if row["platform"] == platform), default=0)

    def roof(self, platform: str) -> Roof | None:
        fp32, bandwidth = self.ceiling("fp32", platform), self.ceiling("daxpy", platform)
        arithmetic = max(fp32, self.ceiling("matrix", platform))
        return Roof(arithmetic, fp32, bandwidth) if arithmetic and bandwidth else None

    def application_efficiency(self, row: Row) -> float | None:
        """Against the best of any application, peers too, on that problem and platform."""
        rivals = self.best[row["problem"]].values()
        return row.fom and row.fom / max(r.fom for r in rivals if r["platform"] == row["platform"])

    def architectural_efficiency(self, row: Row) -> float | None:
        """Against the roofline. None where the arithmetic, or a ceiling, is not known."""
        roof, point = self.roof(row["platform"]), roofline_point(row)
        if not row.ok:
            return 0
        return point[1] / roof.limit(point[0]) if roof and point else None

    def by_implementation(self, problem: str, architectural: bool = False) -> Efficiencies:
        """Each takes its best target. A platform that it was not run on is left out."""
        measure = self.architectural_efficiency if architectural else self.application_efficiency
        known = {name for a in self.builds for name in implementations(a)[:1]}
        found: Efficiencies = {}
        for (platform, application), row in self.best.get(problem, {}).items():
            efficiency = measure(row)
            for name in known.intersection(implementations(application)):
                if efficiency is not None and row["kind"] != "peer":
                    own = found.setdefault(name, {})
                    own[platform] = max(own.get(platform, 0), efficiency)
        for name, own in found.items():
            if name.startswith("CUDA "):
                own.update(dict.fromkeys(self.cpus, 0))
        return dict(sorted(found.items()))

    def beside_peers(self) -> list[tuple[Row, Row]]:
        """Each of the peers' rows, after Rookery's best with no larger a batch."""
        pairs = []
        for peer in self.timed:
            rows = [
                row
                for row in self.timed
                if row["kind"] == "workload"
                and is_rookery(row["application"])
                and (row["problem"], row["platform"]) == (peer["problem"], peer["platform"])
                and self.best[row["problem"]][row["platform"], row["application"]].ok
                and row.ok
                and row.number("batch") <= (peer.number("batch") or math.inf)
            ]
            if rows and peer.ok and peer["kind"] == "peer":
                pairs.append((best_of(rows), peer))
        return sorted(
            pairs,
            key=lambda pair: (self.workloads.index(pair[0]["problem"]), -pair[1].number("batch")),
        )


def roofline_point(row: Row) -> tuple[float, float] | None:
    """FLOPs a byte, and FLOPs a second."""
    flops, size, seconds = (row.number(column) for column in ("flops", "bytes", "seconds"))
    return (flops / size, flops / seconds) if row.ok and flops and size and seconds else None
