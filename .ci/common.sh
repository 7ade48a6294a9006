# shellcheck shell=bash
# What .ci/run and .ci/long share.

# shellcheck disable=SC2034 # .ci/run takes these tests, and .ci/long the others
QUICK_SANITIZER_TESTS='^(fen|records|loader|search.*|play|test_(eval|user_files).py)$'

# build PRESET NAME OPTION...: builds $target, or all, in build/ci-NAME.
build() {
  local preset=$1 folder=build/ci-$2
  echo "== $2, after $SECONDS s"
  cmake --preset "$preset" -B "$folder" -DROOKERY_WERROR=ON "${@:3}" >/dev/null
  rm -f "$folder"/device_code.o* # so that the log has the link's remarks
  ninja -C "$folder" --quiet "${target:-all}" 2>&1 | tee "$folder/log"
}

cached() { sed -n "s/^$2:[A-Z]*=//p" "$1/CMakeCache.txt"; }

# check_code FOLDER LOG IMAGES: checks the kernels of a build with ROOKERY_KEEP_IR.
check_code() {
  local folder=$1 llvm
  llvm=$(dirname "$(realpath "$(cached "$folder" CMAKE_C_COMPILER)")")
  tools/check_kernels.py "$folder/device_code.o" "$2" --images "$3" --extract "$folder/image"
  if [[ $(cached "$folder" ROOKERY_OFFLOAD) =~ gfx|all ]]; then
    tools/check_amd.py "$folder/device_code.o" --llvm "$llvm"
  fi
  if [[ $(cached "$folder" ROOKERY_INTRINSICS) == ON ]]; then
    tools/check_matrix.py "$folder"/image*.elf --nvdisasm build/cuda/bin/nvdisasm --objdump "$llvm/llvm-objdump"
  fi
}

# check_gpu TARGETS: builds the code of some GPUs with $option, and checks it. The
# targets come in lists, so that the kernels' host side is compiled fewer times.
check_gpu() {
  local name=${1//;/-}${option:+-${option##*_}} targets
  IFS=';' read -ra targets <<<"$1"
  target=${target:-device_code} build default "$name" "-DROOKERY_OFFLOAD=$1" -DROOKERY_KEEP_IR=ON ${option:+"$option"}
  check_code "build/ci-$name" "build/ci-$name/log" ${#targets[@]}
}
