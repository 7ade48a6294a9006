#!/usr/bin/env python3
"""Check that each GPU image has its matrix instruction in each kernel that should use it.

A kernel that lost it still gives right results, several times more slowly. The images are those
that `check_kernels.py --extract` writes. No GPU is needed.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

FP16 = ("apply_layer_fp16", "attend_fp16", "run_tower_64", "run_tower_128")
INT8 = ("apply_layer_int8", "run_tower_64_int8", "run_tower_128_int8")


def everywhere(fp16: str, int8: str) -> dict[str, str]:
    return dict.fromkeys(FP16, fp16) | dict.fromkeys(INT8, int8)


# The first pattern that matches the target gives the instruction for each kernel.
EXPECTED: list[tuple[str, dict[str, str]]] = [
    (
        "sm_90a",
        everywhere("HGMMA", "IGMMA")
        | {"run_tower_256": "HGMMA", "run_tower_256_int8": "IGMMA", "attend_fp16": "HMMA.16816"}
        | {"fused_qkv_attention_fp16": "HGMMA", "fused_qkv_attention_int8": "IGMMA"}
        | {"fused_feed_forward_fp16": "HGMMA", "fused_feed_forward_int8": "IGMMA"},
    ),
    ("sm_75", everywhere("HMMA.1688", "IMMA.8816")),
    (r"sm_(8\d|9\d|1\d\d)", everywhere("HMMA.16816", "IMMA.168")),
    ("gfx9(08|0a)", everywhere("v_mfma_f32_16x16x16", "v_mfma_i32_16x16x16i8")),
    ("gfx9(4.|50)", everywhere("v_mfma_f32_16x16x16", "v_mfma_i32_16x16x32_i8")),
    ("gfx1[12]..", everywhere("v_wmma_f32_16x16x16_f16", "v_wmma_i32_16x16x16_iu8")),
    ("gfx10..", {}),
]
HEADING = re.compile(r"^(?:\.text\.|[0-9a-f]+ <)__omp_offloading_\w+?_\w+?_(\w+)_l\d+>?:", re.M)


def disassemble(image: Path, nvdisasm: Path, objdump: Path) -> tuple[str, str]:
    """The image's target, and its code."""
    data = image.read_bytes()
    if amd := re.search(rb"amdgcn-amd-amdhsa--(gfx\w+)", data):
        return amd[1].decode(), subprocess.check_output([objdump, "-d", image], text=True)
    code = subprocess.check_output([nvdisasm, "-c", image], text=True)
    # CUDA 13's images, and Blackwell's, record the options of the tools that made them.
    if target := re.search(rb"-arch (sm_\w+)", data):
        return target[1].decode(), code
    flags = code[: code.index("\n")]
    number = re.findall(r"EF_CUDA_SM(\d+)", flags)[0]
    return f"sm_{number}{'a' if 'ACCELERATORS' in flags else ''}", code


def find_faults(target: str, code: str) -> list[str]:
    parts = HEADING.split(code)
    kernels = dict(zip(parts[1::2], parts[2::2], strict=True))
    for pattern, instructions in EXPECTED:
        if re.fullmatch(pattern, target):
            return [
                f"{kernel} has no {instruction}"
                for kernel, instruction in instructions.items()
                if instruction not in kernels.get(kernel, "")
            ]
    return ["EXPECTED has no line for this target"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path, nargs="+")
    parser.add_argument("--nvdisasm", type=Path, default=Path("nvdisasm"))
    parser.add_argument("--objdump", type=Path, default=Path("llvm-objdump"))
    arguments = parser.parse_args()
    failed = False
    for image in arguments.images:
        target, code = disassemble(image, arguments.nvdisasm, arguments.objdump)
        faults = find_faults(target, code)
        for line in faults or ["every kernel has its matrix instruction"]:
            print(f"{image}: {target}: {line}")
        failed |= bool(faults)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
