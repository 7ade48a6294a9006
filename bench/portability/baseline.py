"""Finds the results that are worse than a baseline's by more than their noise."""

from dataclasses import dataclass

from portability import InputError
from portability.results import Row, group


@dataclass(frozen=True)
class Regression:
    old: Row
    new: Row

    @property
    def place(self) -> str:
        setting = "".join(f", {c} {self.old[c]}" for c in SETTING if self.old[c])
        return (
            f"{self.old['problem']}{setting}: {self.old['application']} on {self.old['platform']}"
        )

    @property
    def change(self) -> str:
        if not self.new.ok:
            return f"was ok, is {self.new['status']}: {self.new['detail']}"
        loss = 1 - self.new.fom / self.old.fom
        return f"{loss:.1%} slower: {self.new.fom:.4g} {self.new['unit']}, was {self.old.fom:.4g}"


@dataclass(frozen=True)
class Comparison:
    compared: int
    missing: int  # good rows of the baseline that have no partner
    tolerance: float
    regressions: list[Regression]

    @property
    def summary(self) -> str:
        return (
            f"{len(self.regressions)} of {self.compared} results are worse than the baseline's by "
            f"over {100 * self.tolerance:g}% and beyond their noise; {self.missing} were not run"
        )


SETTING = ("batch", "teams", "team_size")


def rates(row: Row) -> list[float]:
    """Of each run."""
    times = [time for time in map(float, row["raw_seconds"].split()) if time]
    return [row.fom * row.number("seconds") / time for time in times if row["seconds"]] or [row.fom]


def is_worse(old: Row, new: Row, tolerance: float) -> bool:
    """The medians differ by more than the tolerance, and no new run is as fast as any old one."""
    return not new.ok or (new.fom < (1 - tolerance) * old.fom and max(rates(new)) < min(rates(old)))


def compare(baseline: list[Row], rows: list[Row], tolerance: float) -> Comparison:
    series = group(rows, lambda row: row.series)
    compared, missing, regressions = 0, 0, []
    for old in baseline:
        if not old.ok or old["kind"] == "peer":
            continue
        present = series.get(old.series, [])
        # A problem that fails as a whole has one row, with no setting.
        partners = [row for row in present if all(row[c] == old[c] for c in SETTING)] or [
            row for row in present if not row.ok and not row["batch"]
        ]
        compared += bool(partners)
        missing += not partners
        # How long diff takes depends on its options.
        timed = old["problem"] != "diff"
        if partners and is_worse(old, partners[-1], tolerance if timed else 1):
            regressions.append(Regression(old, partners[-1]))
    if not compared:
        raise InputError(
            "the baseline has no problem, platform and application in common with these"
        )
    return Comparison(compared, missing, tolerance, regressions)
