#!/usr/bin/env bash
# perft.sh ROOKERY gpu|cpu: the perft figures of docs/performance.md, each checked against its
# published count. Prints the median and range of three runs, and the whole process's median time.
set -euo pipefail
rookery=$1
kiwipete='r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq -'
endgame='8/2p5/3p4/KP5r/1R3p1k/8/4P1P1/8 w - -'

# measure NAME COUNT ARGUMENT...
measure() {
  local name=$1 count=$2 start output counting=() whole=()
  shift 2
  for _ in 1 2 3; do
    start=$EPOCHREALTIME
    output=$("$rookery" "$@" --json)
    whole+=("$(awk "BEGIN { print $EPOCHREALTIME - $start }")")
    grep -qE "\"(nodes|positions)\": \"$count\"" <<<"$output" || { echo "$name is wrong: $output" && exit 1; }
    counting+=("$(sed -E 's/.*"seconds": ([^,]+),.*/\1/' <<<"$output")")
  done
  mapfile -t counting < <(printf '%s\n' "${counting[@]}" | sort -g)
  mapfile -t whole < <(printf '%s\n' "${whole[@]}" | sort -g)
  printf '%-33s %8.3f s (%.3f to %.3f)  %10.2f G/s  process %.2f s\n' "$name" "${counting[1]}" \
    "${counting[0]}" "${counting[2]}" "$(awk "BEGIN { print $count / ${counting[1]} / 1e9 }")" "${whole[1]}"
}

export LC_ALL=C
if [[ $2 == gpu ]]; then
  "$rookery" devices | grep '^device'
  measure 'start 9, no dedup' 2439530234167 perft 9 --no-dedup --backend device
  measure 'Kiwipete 7, no dedup' 374190009323 perft 7 --no-dedup --backend device --fen "$kiwipete"
  measure 'endgame 10, no dedup' 860322602309 perft 10 --no-dedup --backend device --fen "$endgame"
  measure 'start 10' 69352859712417 perft 10 --backend device
  measure 'start 11' 2097651003696806 perft 11 --backend device
  measure 'unique 8' 988187354 unique 8 --backend device
else
  measure 'start 7, no dedup, 1 thread' 3195901860 perft 7 --no-dedup --backend host --threads 1
  if stockfish=$(PATH=$PATH:/usr/games command -v stockfish); then
    start=$EPOCHREALTIME
    "$stockfish" go perft 7 | grep -q '^Nodes searched: 3195901860$'
    awk "BEGIN { t = $EPOCHREALTIME - $start; printf \"Stockfish, go perft 7: %.2f s, %.3f G/s\n\", t, 3.19590186 / t }"
  fi
  for ((threads = 1; threads <= $(nproc); threads *= 2)); do
    measure "Kiwipete 6, no dedup, $threads threads" 8031647685 perft 6 --no-dedup --fen "$kiwipete" \
      --backend host --threads $threads
  done
fi
