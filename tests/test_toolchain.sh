#!/usr/bin/env bash
# Toolchains that cannot work stop at configure time, and the checks of GPU code in tools/ can fail.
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

# mock_cuda NAME RELEASE TARGET: a toolkit that knows one target.
mock_cuda() {
  mkdir -p "$work/$1/"{bin,include}
  printf '#!/bin/sh\necho "Cuda compilation tools, release %s, V1; %s"\n' "$2" "$3" >"$work/$1/bin/ptxas"
  chmod +x "$work/$1/bin/ptxas"
  touch "$work/$1/"{bin/nvlink,include/cuda.h}
}
mock_cuda cuda13 13.0 sm_90
mock_cuda cuda11 11.7 sm_80
mock_cuda cuda12 12.3 sm_90a

fails_with "cannot work with CUDA 13" configure -DROOKERY_OFFLOAD=sm_90 -DROOKERY_CUDA_PATH="$work/cuda13"
fails_with "does not know sm_90. Install another with './bootstrap cuda'" \
  configure '-DROOKERY_OFFLOAD=sm_80;sm_90' -DROOKERY_CUDA_PATH="$work/cuda11"
fails_with "came in 12.4" configure -DROOKERY_OFFLOAD=sm_90a -DROOKERY_CUDA_PATH="$work/cuda12"
fails_with "no CUDA toolkit" configure -DROOKERY_OFFLOAD=sm_90 -DROOKERY_CUDA_PATH="$work"
fails_with "no OpenMP device runtime for gfx950" configure -DROOKERY_OFFLOAD=gfx950
fails_with "cannot hold x86_64" configure '-DROOKERY_OFFLOAD=sm_90;x86_64'
fails_with "'./bootstrap intel'" configure -DROOKERY_OFFLOAD=spir64

# A compiler's bare name works, twice, and sm_90 gives way to sm_90a.
for _ in first again; do
  configure '-DROOKERY_OFFLOAD=sm_90, sm_90a' -DROOKERY_CUDA_PATH=build/cuda -DROOKERY_MPI=OFF -DROOKERY_TESTS=OFF |
    grep -c 'offload targets: sm_90a$' >/dev/null
done
passed=$((passed + 1))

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

# A cast of a device address to private memory, as Clang 19 makes it, in a kernel without scratch memory.
cat >"$work/cast.c" <<'END'
void copy(int *words) {
#pragma omp target teams distribute parallel for is_device_ptr(words)
  for (int i = 0; i < 64; i++) {
#ifdef CAST
    words[i + 64] = *(__attribute__((address_space(5))) int *)&words[i];
#else
    words[i + 64] = words[i];
#endif
  }
}
END
# check_amd TARGET DEVICE_FLAG...
check_amd() {
  local flag flags=()
  for flag in -nogpulib "${@:2}"; do flags+=(-Xopenmp-target=amdgcn-amd-amdhsa "$flag"); done
  mkdir "$work/amd$passed"
  (cd "$work/amd$passed" && clang-19 -O2 -fopenmp -fopenmp-cuda-mode -foffload-lto --offload-arch="$1" "${flags[@]}" \
    ../cast.c -r -o device_code.o -L"$libraries" -lomptarget.devicertl -Wl,--save-temps)
  tools/check_amd.py "$work/amd$passed/device_code.o" --llvm "$libraries/../bin"
}
check_amd gfx1100 -mcumode >/dev/null
passed=$((passed + 1))
fails_with "WGP mode" check_amd gfx1100
fails_with "cast to private memory" check_amd gfx942 -DCAST
for target in gfx90a gfx942 gfx1100; do fails_with "has no scratch memory" check_amd $target -DCAST; done
echo "$passed passed, 0 failed"
