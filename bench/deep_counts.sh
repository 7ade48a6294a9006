#!/usr/bin/env bash
# deep_counts.sh ROOKERY [NAME...]: the deep counts of docs/performance.md on a GPU, once each, and
# each checked against its published count, but for kiwipete-10, which has only Rookery's own.
# With no names, all but that one, start-12 and unique-10.
set -euo pipefail
rookery=$1
shift
kiwipete='r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq -'
perft_10='"nodes": "69352859712417"'
perft_11='"nodes": "2097651003696806"'
plies_9='"9417681", "96400068", "988187354", "9183421888"'
moves_11='"a2a3": "60403292887824", "a2a4": "85054341127064", "b1a3": "70080800068168", '
moves_11+='"b1c3": "91451554526572", "b2b3": "79510326025357", "b2b4": "80419308561211", '
moves_11+='"c2c3": "92235553734553", "c2c4": "103605670223681", "d2d3": "151857971385067", '
moves_11+='"d2d4": "211583204457112", "e2e3": "241074613621302", "e2e4": "245841494675197", '
moves_11+='"f2f3": "51614296095395", "f2f4": "68372448303691", "g1f3": "89933046388964", '
moves_11+='"g1h3": "71046267678634", "g2g3": "82762826570051", "g2g4": "73966186324024", '
moves_11+='"h2h3": "60097879424719", "h2h4": "86739921618220"'

# measure EXPECTED ARGUMENT...: EXPECTED is a part of the JSON result.
measure() {
  local expected=$1 start=$EPOCHREALTIME output
  shift
  output=$("$rookery" "$@" --backend device --json)
  grep -qF "$expected" <<<"$output" || { echo "$name is wrong: $output" && exit 1; }
  printf '%-18s %8.3f s  process %.2f s\n' "$name" "$(sed -E 's/.*"seconds": ([^,]+),.*/\1/' <<<"$output")" \
    "$(awk "BEGIN { print $EPOCHREALTIME - $start }")"
}

export LC_ALL=C
(($#)) || set -- start-10{,-units,-small} start-11{,-divide} kiwipete-{8,9} unique-9{,-small}
for name; do
  case $name in
  start-10) measure "$perft_10" perft 10 ;;
  start-10-small) measure "$perft_10" perft 10 --memory 700M ;;
  start-10-units) measure "$perft_10" perft 10 --units 16 ;;
  start-11) measure "$perft_11" perft 11 ;;
  start-11-divide) measure "$moves_11" perft 11 --divide ;;
  start-12) measure '"nodes": "62854969236701747"' perft 12 ;;
  kiwipete-8) measure '"nodes": "15493944087984"' perft 8 --fen "$kiwipete" ;;
  kiwipete-9) measure '"nodes": "708027759953502"' perft 9 --fen "$kiwipete" ;;
  kiwipete-10)
    checkpoint=$(mktemp)
    trap 'rm -f "$checkpoint"' EXIT
    measure '"nodes": "29344805396643919"' perft 10 --fen "$kiwipete" --checkpoint "$checkpoint"
    ;;
  unique-9) measure "$plies_9]" unique 9 ;;
  unique-9-small) measure "$plies_9]" unique 9 --memory 6G ;;
  unique-10) measure "$plies_9, \"85375278064\"]" unique 10 ;;
  *) echo "no count is called $name" >&2 && exit 2 ;;
  esac
done
