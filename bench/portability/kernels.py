"""What each GPU kernel takes of its hardware, from the machine code alone."""

import json
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from portability import ROOT, InputError, save_whole

FILE = "kernels.json"
FORMAT = 1


@dataclass(frozen=True)
class Kernel:
    build: str
    name: str
    registers: int  # for each thread; vector registers on AMD
    stack_bytes: int  # for each thread: spills, and arrays that are not in registers
    stack_instructions: int  # the loads and stores of those
    team_bytes: int
    matrix_instructions: int
    instructions: int


def cuda_tool(name: str) -> str:
    """From `./bootstrap cuda`, or else from the PATH."""
    own = ROOT / "build/cuda/bin" / name
    return str(own) if own.exists() else name


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def short_name(symbol: str) -> str:
    """The function that holds the region, and its line; or the CUDA kernel's name."""
    if region := re.fullmatch(r"__omp_offloading_\w+?_\w+?_(\w+)_l(\d+)\w*", symbol):
        return f"{region[1]}:{region[2]}"
    return re.sub(r"^_ZN6native\d+([a-z_]+)E.*", r"\1", symbol)


def split_code(text: str, heading: str) -> dict[str, str]:
    parts = re.split(heading, text, flags=re.MULTILINE)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def count(pattern: str, code: str) -> int:
    return len(re.findall(pattern, code, re.MULTILINE))


def nvidia_kernels(build: str, image: Path) -> Iterator[Kernel]:
    code = split_code(output_of(cuda_tool("cuobjdump"), "-sass", image), r"Function : (\S+)")
    usage = output_of(cuda_tool("cuobjdump"), "-res-usage", image)
    pattern = r"Function (\S+):\s+REG:(\d+) STACK:(\d+) SHARED:(\d+) .*CONSTANT\[0\]"
    for symbol, registers, stack, shared in re.findall(pattern, usage):
        yield Kernel(
            build,
            short_name(symbol),
            int(registers),
            int(stack),
            count(r" (STL|LDL)\b", code[symbol]),
            int(shared),
            count(r" HG?MMA\b", code[symbol]),
            count(r"^\s+/\*[0-9a-f]+\*/\s+(?!NOP)\S", code[symbol]),
        )


def amd_kernels(build: str, image: Path) -> Iterator[Kernel]:
    code = split_code(output_of("llvm-objdump-19", "-d", image), r"^[0-9a-f]+ <(\w+)>:")
    for entry in re.split(r"\n  - ", output_of("llvm-readelf-19", "--notes", image)):
        facts = dict(re.findall(r"^    \.(\w+): +(\S+)", entry, re.MULTILINE))
        if "vgpr_count" in facts:
            yield Kernel(
                build,
                short_name(facts["name"]),
                int(facts["vgpr_count"]),
                int(facts["private_segment_fixed_size"]),
                count(r"^\s(scratch|buffer)_(load|store)", code[facts["name"]]),
                int(facts["group_segment_fixed_size"]),
                count(r"^\sv_(mfma|wmma)", code[facts["name"]]),
                count(r"^\s(?!s_nop|s_code_end)[a-z]+_", code[facts["name"]]),
            )


def measure(build: str, program: Path) -> list[Kernel]:
    if not build.startswith(("sm_", "gfx")):
        return list(nvidia_kernels(build, program))
    with tempfile.TemporaryDirectory() as folder:
        checker = ROOT / "tools/check_kernels.py"
        output_of(checker, program, program.with_name("log"), "--extract", f"{folder}/image")
        list_kernels = amd_kernels if build.startswith("gfx") else nvidia_kernels
        found = list(list_kernels(build, Path(folder, "image0.elf")))
    # A line's number stays only where it tells two regions of one function apart.
    uses = Counter(kernel.name.split(":")[0] for kernel in found)
    names = {k.name: k.name.split(":")[0] for k in found if uses[k.name.split(":")[0]] == 1}
    return [Kernel(**asdict(k) | {"name": names.get(k.name, k.name)}) for k in found]


def write(path: Path, kernels: list[Kernel]) -> None:
    lines = ",\n".join(json.dumps(asdict(kernel)) for kernel in kernels)
    save_whole(path, f'{{"format": {FORMAT}, "kernels": [\n{lines}\n]}}\n')


def read(path: Path) -> list[Kernel]:
    try:
        whole = json.loads(path.read_bytes())
        if whole["format"] != FORMAT:
            raise ValueError(f"its format is {whole['format']!r}, and this release reads {FORMAT}")
        return [Kernel(**kernel) for kernel in whole["kernels"]]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"cannot read the list of kernels {path}: {error}") from None
