"""The build stage: makes a kit, a folder with each build's program and all that the run needs."""

import os
import shutil
import subprocess
import tarfile
from dataclasses import dataclass
from pathlib import Path

from portability import FAILURE, FINE, ROOT, InputError, kernels, note

NATIVE = "cuda"
LIBRARY = "librookery.so.0"


@dataclass(frozen=True)
class Build:
    preset: str = ""  # empty for the CUDA driver
    options: tuple[str, ...] = ()
    backend: str = "device"
    listed: bool = True  # it holds GPU machine code, whose resources can be listed


# They run in this order, and the first that runs on a platform is swept.
BUILDS = {
    "sm_90a": Build("sm_90a"),
    "sm_90": Build("sm_90"),
    "sm_80": Build("sm_80"),
    "gfx942": Build("gfx942"),
    "gfx90a": Build("gfx90a"),
    "gfx1100": Build("gfx1100"),
    "sm_90-plain": Build("sm_90", ("-DROOKERY_INTRINSICS=OFF",)),
    NATIVE: Build(),
    "gcc-sm_80": Build("gcc-sm_80", listed=False),
    "none": Build("none", backend="host", listed=False),
    "gcc": Build("gcc", backend="host", listed=False),
}


def choose(only: str | None) -> list[str]:
    names = list(BUILDS) if only is None else [name.strip() for name in only.split(",")]
    if unknown := [name for name in names if name not in BUILDS]:
        raise InputError(f"no build is called {unknown[0]!r}. They are {', '.join(BUILDS)}")
    return [name for name in BUILDS if name in names]


def configure_command(build: Build, folder: Path, portable: bool) -> list[str]:
    if not build.preset:
        nvcc = os.environ.get("CUDACXX") or kernels.cuda_tool("nvcc")
        source = ["-S", "bench/cuda", "-G", "Ninja"]
        return ["cmake", *source, "-B", str(folder), f"-DCMAKE_CUDA_COMPILER={nvcc}"]
    cpu = "x86-64-v3" if portable else "native"
    options = [*build.options, "-DROOKERY_TESTS=OFF", f"-DROOKERY_CPU={cpu}"]
    return ["cmake", "--preset", build.preset, "-B", str(folder), *options]


def succeeds(command: list[str], log: Path) -> bool:
    with log.open("w") as file:
        return subprocess.run(command, cwd=ROOT, stdout=file, stderr=file).returncode == 0


def kernel_file(name: str, program: Path) -> Path:
    return program if name == NATIVE else program.with_name(LIBRARY)


def add_program(kit: Path, name: str, program: Path) -> None:
    """Each build has a folder, as a program takes the library that is beside it."""
    place, link = kit / "builds" / name, kit / "bin" / f"study-{name}"
    place.mkdir(parents=True, exist_ok=True)
    for file in {program, kernel_file(name, program)}:
        shutil.copy(file, place)
    link.unlink(missing_ok=True)
    link.symlink_to(Path("../builds", name, program.name))


def add_runtime(kit: Path, programs: list[Path]) -> None:
    bundle = [str(ROOT / "tools/bundle"), "--runtime", str(kit), *map(str, programs)]
    subprocess.run(bundle, check=True, stdout=subprocess.DEVNULL)
    shutil.copy(ROOT / "bench/study", kit)
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "bench/portability", kit / "portability", ignore=ignore)


def build_all(folder: Path, only: str | None, archive: Path | None) -> int:
    """A toolchain that is missing is a failure only for a build that `only` names."""
    names, status, kit = choose(only), FINE, folder / "kit"
    programs: dict[str, Path] = {}
    for name in names:
        build, place = BUILDS[name], folder / "builds" / name
        target, log = "rookery" if build.preset else "cuda_perft", place / "log"
        place.mkdir(parents=True, exist_ok=True)
        note(f"building {name}")
        if not succeeds(configure_command(build, place, archive is not None), log):
            note(f"this machine cannot build {name}: see {log}")
            status = FAILURE if only else status
        elif not succeeds(["cmake", "--build", str(place), "--target", target], log):
            note(f"{name} failed to build: see {log}")
            status = FAILURE
        else:
            programs[name] = place / target
    if not programs:
        return FAILURE

    if (kit / kernels.FILE).exists():
        shutil.rmtree(kit)
    (kit / "bin").mkdir(parents=True, exist_ok=True)
    listed = {
        name: kernel_file(name, path) for name, path in programs.items() if BUILDS[name].listed
    }
    kernels.write(kit / kernels.FILE, [k for n, p in listed.items() for k in kernels.measure(n, p)])
    for name, program in programs.items():
        add_program(kit, name, program)
    if archive:
        add_runtime(kit, list(programs.values()))
        with tarfile.open(archive, "w:gz") as file:
            file.add(kit, "kit")
    note(f"{', '.join(programs)}: {archive or kit}")
    return status
