#!/usr/bin/env bash
# perft.sh ROOKERY gpu|cpu: the perft figures of docs/performance.md, each checked against its
# known count. Prints the median and range of three runs, and the whole process's median time.
# On the CPU it also times Stockfish and the MPerft that $MPERFT names, if they are there.
set -euo pipefail
rookery=$1

# NAME;FEN;the depth and count for a GPU;those for one core. The first five are the usual ones.
positions=(
  'start;rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq -;9;2439530234167;7;3195901860'
  'Kiwipete;r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq -;7;374190009323;6;8031647685'
  'rook ending;8/2p5/3p4/KP5r/1R3p1k/8/4P1P1/8 w - -;10;860322602309;8;3009794393'
  'position 4;r3k2r/Pppp1ppp/1b3nbN/nP6/BBP1P3/q4N2/Pp1P2PP/R2Q1RK1 w kq -;8;1209257875296;6;706045033'
  'position 5;rnbq1k1r/pp1Pbppp/2p5/8/2B5/8/PPP1NnPP/RNBQK2R w KQ -;8;4509347606439;6;3048196529'
  'queen ending;8/5pk1/6p1/3Q4/7P/6P1/q4PK1/8 w - -;9;3309991521255;7;5980406493'
)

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

# measure_peer NAME COUNT COMMAND...: one run, with its start-up.
measure_peer() {
  local name=$1 count=$2 start=$EPOCHREALTIME output
  output=$("${@:3}")
  grep -qw "$count" <<<"$output" || { echo "$name is wrong: $output" && exit 1; }
  awk "BEGIN { t = $EPOCHREALTIME - $start; printf \"%-33s %8.3f s %29.2f G/s\n\", \"$name\", t, $count / t / 1e9 }"
}

export LC_ALL=C
if [[ $2 == gpu ]]; then
  "$rookery" devices | grep '^device'
  for row in "${positions[@]}"; do
    IFS=';' read -r name fen depth count _ <<<"$row"
    measure "$name $depth, no dedup" "$count" perft "$depth" --no-dedup --backend device --fen "$fen"
  done
  measure 'start 10' 69352859712417 perft 10 --backend device
  measure 'start 11' 2097651003696806 perft 11 --backend device
  measure 'unique 8' 988187354 unique 8 --backend device
else
  for row in "${positions[@]}"; do
    IFS=';' read -r name fen _ _ depth count <<<"$row"
    measure "$name $depth, 1 thread" "$count" perft "$depth" --no-dedup --fen "$fen" --backend host --threads 1
    if [[ -n ${MPERFT:-} ]]; then
      measure_peer '  MPerft' "$count" "$MPERFT" --bulk --depth "$depth" --fen "$fen"
    fi
  done
  if stockfish=$(PATH=$PATH:/usr/games command -v stockfish); then
    measure_peer 'Stockfish, start 7' 3195901860 "$stockfish" go perft 7
  fi
  IFS=';' read -r name fen _ _ depth count <<<"${positions[1]}"
  for ((threads = 2; threads <= $(nproc); threads *= 2)); do
    measure "$name $depth, $threads threads" "$count" perft "$depth" --no-dedup --fen "$fen" \
      --backend host --threads $threads
  done
fi
