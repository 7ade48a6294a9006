#!/usr/bin/env bash
# Toolchains that cannot work stop at configure time, and tools/check_kernels.py can fail.
# Needs './bootstrap cuda'.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
passed=0

# fails_with TEXT COMMAND...
fails_with() {
  local output
  if output=$("${@:2}" 2>&1) || ! tr -s ' \n' ' ' <<<"$output" | grep -qF -- "$1"; then
    printf '%s\nexpected a failure that says: %s\n' "$output" "$1"
    exit 1
  fi
  passed=$((passed + 1))
}

configure() { cmake -S . -B "$work/$passed" -DCMAKE_C_COMPILER=clang-19 "$@"; }

mkdir -p "$work/cuda13/"{bin,include}
printf '#!/bin/sh\necho "Cuda compilation tools, release 13.0, V13.0.88"\n' >"$work/cuda13/bin/ptxas"
chmod +x "$work/cuda13/bin/ptxas"
touch "$work/cuda13/"{bin/nvlink,include/cuda.h}

fails_with "cannot work with CUDA 13" configure -DROOKERY_OFFLOAD=sm_90 -DROOKERY_CUDA_PATH="$work/cuda13"
fails_with "no CUDA toolkit" configure -DROOKERY_OFFLOAD=sm_90 -DROOKERY_CUDA_PATH="$work"
fails_with "no OpenMP device runtime for gfx950" configure -DROOKERY_OFFLOAD=gfx950
fails_with "cannot hold x86_64" configure '-DROOKERY_OFFLOAD=sm_90;x86_64'

# A call that the optimiser cannot see through keeps the kernel generic, and its local escapes.
cat >"$work/slow.c" <<'END'
#pragma omp declare target
int *volatile seen;
__attribute__((noinline, optnone)) void touch(int *x) { seen = x; ++*x; __asm__ volatile("" ::: "memory"); }
#pragma omp end declare target
int main(void) {
  int result = 0;
#pragma omp target teams map(tofrom : result)
  {
    int local = 0;
    touch(&local);
#pragma omp parallel
    {
      int own = 0;
      touch(&own);
    }
    result = local;
  }
  return result;
}
END
libraries=$(llvm-config-19 --libdir)
for flags in "gfx90a -nogpulib" "sm_90 --cuda-path=build/cuda -Wno-unknown-cuda-version"; do
  # shellcheck disable=SC2086 # several flags
  clang-19 -O2 -fopenmp -foffload-lto --offload-arch=$flags "$work/slow.c" -o "$work/slow" \
    -L"$libraries" -lomptarget.devicertl -Rpass-missed=openmp-opt 2>"$work/log"
  fails_with "generic mode" tools/check_kernels.py "$work/slow" "$work/log"
  fails_with "moved to the heap" tools/check_kernels.py "$work/slow" "$work/log"
done
echo "ptxas info: wgmma.mma_async instructions are serialized due to a call" >"$work/log"
fails_with "one at a time" tools/check_kernels.py "$work/slow" "$work/log"
echo "$passed passed, 0 failed"
