#!/bin/sh
# host_only.sh GCC ARGUMENT...: compiles a file, and drops its device code. GCC has no flag for it.
set -eu
"$@"
while [ "$1" != -o ]; do shift; done
objcopy --remove-section='.gnu.offload*' "$2"
