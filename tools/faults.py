"""The faults that plant_faults.py plants: mistakes that a port or a refactoring really makes."""

from typing import NamedTuple


class Fault(NamedTuple):
    name: str
    path: str
    sound: str  # must stand in the file exactly once
    faulty: str
    case: str = ""  # that catches it, if that is a slow one, which runs only by name


GENERATE = "offload/chess/generate.h"
BOARD = "offload/chess/board.h"
MERGE = "offload/perft/merge.c"
EXITS = "offload/endgames/exits.h"

FAULTS = [
    # The rules
    Fault(
        "pin-mask",
        GENERATE,
        "left |= up_left(pinned & diagonals) & diagonals;",
        "left |= up_left(pinned & diagonals);",
    ),
    Fault(
        "pinned-castling-rook",
        GENERATE,
        "castling_rooks(b) & RANK(1) & ~masks.pinned",
        "castling_rooks(b) & RANK(1)",
    ),
    Fault(
        "en-passant-pin",
        GENERATE,
        "all_pieces(b) ^ pawn ^ victim ^ ep_square",
        "all_pieces(b) ^ pawn ^ ep_square",
    ),
    Fault(
        "king-shields-itself",
        GENERATE,
        "occupied = all_pieces(b) & ~(kings(b) & b.ours);",
        "occupied = all_pieces(b);",
    ),
    Fault("castling-square", BOARD, "(rook > king ? 5 : 3)", "(rook > king ? 5 : 1)"),
    Fault(
        "castling-right-kept",
        BOARD,
        "b.other &= ~(rooks(b) & RANK(1));",
        "b.other &= ~(rooks(b) & RANK(1) & ~FILE_A);",
    ),
    Fault(
        "promotion-letter",
        "offload/chess/convert.h",
        "kind == KNIGHT ? PIECE_KNIGHT : kind + 1;",
        "kind == KNIGHT ? PIECE_BISHOP : kind + 1;",
    ),
    # Perft
    Fault(
        "calm-en-passant",
        "offload/perft/calm.h",
        "calm.twice >> 1 & ~FILE_H",
        "calm.twice >> 1 & FILE_H",
    ),
    Fault(
        "calm-counter-overflow",
        "offload/perft/calm.h",
        "ORIGIN_PLANES - (set.kind != QUEEN)",
        "ORIGIN_PLANES - 1",
    ),
    Fault(
        "calm-capture-overflow",
        "offload/perft/square_counts.h",
        "(counts->planes[2] | theirs)",
        "(counts->planes[2] & ~theirs)",
    ),
    Fault(
        "calm-facing-distance",
        "offload/perft/corrections.h",
        "take_bit(&rest))) + 1;",
        "take_bit(&rest)));",
    ),
    Fault(
        "calm-battery",
        "offload/perft/king_replies.h",
        "zone->twice |= bit(square);",
        "zone->once |= bit(square);",
    ),
    Fault(
        "checked-king-shields",
        "offload/perft/king_replies.h",
        "^ bit(calm.from) ^ bit(zone->king);",
        "^ bit(calm.from);",
    ),
    Fault(
        "pinned-piece-blocks-check",
        "offload/perft/king_lines.h",
        "check, ~pinned,",
        "check, ~pinned | pinned,",
    ),
    Fault(
        "pinner-always-releases",
        "offload/perft/king_lines.h",
        "line & piece ? line :",
        "line & piece ? ~piece :",
    ),
    Fault(
        "promotions-too-alike",
        "offload/perft/promotions.h",
        "if (!diagonals_matter && !jumps_matter)",
        "if (!diagonals_matter || !jumps_matter)",
    ),
    Fault(
        "queue-overflow",
        "offload/perft/leaf.h",
        "halvings++;",
        "halvings++, first++;",
    ),
    Fault(
        "merged-paths-lost",
        MERGE,
        "if (links[i] & LINK_DISTINCT) continue;",
        "if (links[i] & LINK_DISTINCT || links[i] < first) continue;",
    ),
    Fault(
        "merged-by-hash",
        MERGE,
        "if (same_key(key, edge_key(chunk.parents, rival))) return other;",
        "if (key.board.ours == edge_key(chunk.parents, rival).board.ours) return other;",
    ),
    Fault(
        "links-of-the-first-chunk",
        "offload/perft/expansion.c",
        "sums_from(children, kept->first_child)",
        "sums_from(children, 0)",
    ),
    Fault(
        "illegal-en-passant-square",
        "offload/perft/expand.c",
        "drop_illegal_en_passant(play(parent, edge.move))",
        "play(parent, edge.move)",
    ),
    Fault(
        "last-bucket-skipped",
        "offload/perft/chunks.h",
        "chunks->starts[chunks->next].edges == chunks->edges;",
        "chunks->starts[chunks->next + (chunks->next + 1 == chunks->buckets.count)].edges"
        " == chunks->edges;",
    ),
    Fault(
        "castling-check-kind",
        "offload/perft/last_ply.c",
        "is_castling(move) ? castled_rook(",
        "is_castling(move) ? castled_king(",
    ),
    # Memory and the platform
    Fault(
        "dropped-copy-to-device",
        "offload/backend.c",
        "host->boards, count * sizeof(Board))",
        "host->boards, (count - 1) * sizeof(Board))",
    ),
    Fault(
        "totals-not-zeroed",
        "offload/perft/perft.c",
        "  device_zero(walk->device, perft->totals.memory, bytes);\n",
        "",
    ),
    Fault(
        "array-one-short",
        "offload/perft/perft.c",
        "((size_t)step * perft->columns + 1) * sizeof",
        "((size_t)step * perft->columns) * sizeof",
    ),
    Fault(
        "missing-barrier",
        "offload/platform/simt/scan.h",
        "= through;\n  team_barrier();",
        "= through;",
    ),
    Fault(
        "add-not-atomic",
        "offload/platform/simt/team.h",
        "if (TEAM_THREADS > 1 || GCC_OFFLOADS) return atomic_add_32(total, amount);",
        "",
    ),
    Fault(
        "block-edge",
        "offload/platform/simt/team.h",
        "return rest < BLOCK_ITEMS ? (int)rest : BLOCK_ITEMS;",
        "return rest < BLOCK_ITEMS ? (int)rest : BLOCK_ITEMS - 1;",
    ),
    # Networks
    Fault(
        "repetition-missed",
        "offload/net/history.h",
        "back <= position->reversible_plies",
        "back < position->reversible_plies",
    ),
    Fault("clock-scale", "offload/net/history.h", "format <= 3 ? 1.0F", "format < 3 ? 1.0F"),
    Fault(
        "promotion-channel",
        "offload/net/output.c",
        "(move.promotion + 2) % 3",
        "(move.promotion + 1) % 3",
    ),
    Fault(
        "transposed-kernel",
        "offload/gemm/instance.h",
        "raw[tap] + error",
        "raw[raw_taps == 9 ? tap % 3 * 3 + tap / 3 : tap] + error",
    ),
    Fault(
        "transposed-weight",
        "offload/net/pack.c",
        "layer->weights[output * layer->inputs + input];",
        "layer->weights[input * layer->outputs + output];",
    ),
    Fault("wrong-epsilon", "offload/net/pack.c", "norm->epsilon,", "1e-5F,"),
    Fault(
        "padding-in-variance",
        "offload/net/norm.h",
        "- means[r]) * mask;",
        "- means[r]) + 0 * mask;",
    ),
    Fault(
        "padding-not-zeroed",
        "offload/net/pack.c",
        "  if (packed.weights) device_zero(pool->device, packed.weights, bytes);\n",
        "",
    ),
    Fault(
        "tile-edge",
        "offload/gemm/a_pipeline.h",
        "p->rows_left = gemm->m - row;",
        "p->rows_left = gemm->m - row - (gemm->m % BLOCK_M > 0);",
    ),
    Fault(
        "board-edge",
        "offload/gemm/pipelined.h",
        "RING_VECTORS, gemm->b.zero_point);\n",
        "RING_VECTORS, gemm->b.zero_point);\n"
        "  if (team_thread() == 0) memory->a_ring[FIRST_CELL + 8] = (MmaVector){1};\n",
    ),
    Fault(
        "tower-edge-ranks",
        "offload/gemm/resident.h",
        "rank == 7 ? TAPS_ABOVE : 0;",
        "rank == 6 ? TAPS_ABOVE : 0;",
    ),
    Fault(
        "mbarrier-phase",
        "offload/gemm/b_pipeline.h",
        "  p->next = 0;\n",
        "  p->next = 0;\n  p->parities = 0;\n",
    ),
    Fault(
        "attention-scale",
        "offload/net/attention.h",
        "fast_rsqrt((float)head.size)",
        "fast_rsqrt((float)((head.size + 15) / 16 * 16))",
    ),
    Fault(
        "fused-second-head",
        "offload/net/attention_fp16.c",
        "copy_smolgen(second, &slices[1]);",
        "copy_smolgen(first, &slices[1]);",
    ),
    Fault(
        "fused-hidden-biases",
        "offload/net/feed_forward.h",
        "store_hidden(t, chunk, slice, &hidden);",
        "store_hidden(t, chunk - 1, slice, &hidden);",
    ),
    Fault(
        "head-past-its-end",
        "offload/net/attention.h",
        "first + (int)copy_column(i) < head.size",
        "first + (int)copy_column(i) <= head.size",
    ),
    Fault(
        "pair-same-half",
        "offload/net/tower.h",
        "(int)pair->role * HALF_N",
        "(int)pair->role * 0",
    ),
    # int8
    Fault(
        "int8-fused-quantiser",
        "offload/net/feed_forward_epilogue.h",
        "scale_for_bytes(branch_numbers(t, 1), j, rows->vectors[1][j])",
        "scale_for_bytes(branch_numbers(t, 0), j, rows->vectors[1][j])",
    ),
    Fault("int8-halo", "offload/gemm/halo.h", "MMA_INTEGER ? zero_point : 0", "zero_point * 0"),
    Fault(
        "int8-halo-skipped",
        "offload/gemm/resident.h",
        "taps == 9 && layer.zero_point == 0",
        "taps == 9",
    ),
    Fault("int8-wraps", "offload/platform/simt/numbers.h", "positive < 255 ?", "positive < 256 ?"),
    Fault(
        "int8-skip-of-next-block",
        "offload/gemm/a_pipeline.h",
        "SKIP_FIRST ? skip : to_skip",
        "skip",
    ),
    Fault(
        "int8-zero-point-in-bias",
        "offload/net/scales.c",
        " - rounded[i] * columns.zero_points[i]",
        "",
    ),
    Fault(
        "int8-head-column",
        "offload/net/attention.h",
        "head.column + first + own_column(head, j));",
        "first + own_column(head, j));",
    ),
    # Endgame tables
    Fault(
        "diagonal-twin",
        "offload/endgames/quiet_moves.h",
        "WHITE_KING_FIELD) % 9 == 0)",
        "WHITE_KING_FIELD) == 0)",
    ),
    Fault("no-underpromotion", EXITS, "(promotes ? 4 : 1)", "1"),
    Fault("pawn-jumps-king", EXITS, "legal & ~passed & legal_squares", "legal & legal_squares"),
    Fault("stalemate-loses", EXITS, "= checks & ~exits;", "= (checks | legal) & ~exits;"),
    Fault(
        "hundredth-ply",
        "offload/endgames/lookup.h",
        "clock + zeroing <= FIFTY_MOVES",
        "clock + zeroing < FIFTY_MOVES",
    ),
    Fault(
        "slider-jumps-king",
        "offload/endgames/quiet_moves.h",
        "~between(from, to)",
        "~0ULL",
        "endgames-KQvKR",
    ),
    Fault(
        "table-forgets-en-passant",
        EXITS,
        "en_passant ? passed : 0",
        "en_passant && black ? passed : 0",
        "endgames-KPvKP",
    ),
    # The environment
    Fault(
        "env-short-repetition",
        "offload/env/step.c",
        "for (uint32_t back = 4; back <= game->clock &&",
        "for (uint32_t back = 4; back < game->clock &&",
    ),
    Fault(
        "env-under-promotion",
        "offload/env/encoding.h",
        "PIECE_QUEEN - move.promotion",
        "PIECE_BISHOP + move.promotion",
    ),
    # The search
    Fault(
        "in-flight-count",
        "offload/search/select.c",
        "best.in_flight + earlier - above}",
        "best.in_flight + earlier - above + (earlier > 8)}",
    ),
    Fault(
        "equal-scores-skip-a-move",
        "offload/search/select.c",
        "above + best.repeats > earlier",
        "above + best.repeats >= earlier",
    ),
    Fault(
        "line-ignores-the-choice",
        "offload/search/report.c",
        "stats_of(tree, node, i), order)",
        "stats_of(tree, node, i), (MoveOrder){0})",
    ),
    Fault(
        "repetition-parity",
        "offload/search/expand.c",
        "int more = back % 2 + 2 * lane_index();",
        "int more = 2 * lane_index();",
    ),
    Fault(
        "proof-keeps-draws",
        "offload/search/proofs.c",
        "    node->draws -= draws;\n",
        "(void)draws;",
    ),
    Fault(
        "kept-tree-loses-proofs",
        "offload/search/reuse.c",
        "  copy.depth -= root->depth;\n",
        "  copy.depth -= root->depth;\n  copy.mate = 0;\n",
    ),
    Fault(
        "transposition-ignores-repetition",
        "offload/search/transpositions.h",
        "clock << 2 | position->repeated << 1 |",
        "clock << 2 |",
    ),
    Fault(
        "transposition-ignores-clock",
        "offload/search/transpositions.h",
        "< SHARED_CLOCKS ? 0 : position->clock;",
        "< SHARED_CLOCKS ? 0 : 1;",
    ),
    Fault(
        "table-keeps-newest",
        "offload/search/transpositions.h",
        "nodes[held].serial <= node->serial",
        "nodes[held].serial >= node->serial",
    ),
    Fault(
        "grown-table-stays-empty",
        "offload/search/tree_batch.c",
        "if (nodes > 1) fill_tables(",
        "if (nodes > 1000000) fill_tables(",
    ),
    Fault(
        "stale-draw-is-kept",
        "offload/search/reuse.c",
        "node->cycle > node->depth - root->depth;",
        "node->cycle > node->depth + 1 - root->depth;",
    ),
    Fault(
        "stale-bounds-are-kept",
        "offload/search/reuse.c",
        "    copy->bounds = 0;\n",
        "",
    ),
    Fault(
        "bounds-swapped",
        "offload/search/tree.h",
        "(q > 0 ? CANNOT_WIN : CANNOT_LOSE)",
        "(q < 0 ? CANNOT_WIN : CANNOT_LOSE)",
    ),
    Fault(
        "moves-left-omits-a-ply",
        "offload/search/puct.h",
        "parent->moves_left - PLY -",
        "parent->moves_left -",
    ),
    Fault(
        "subtree-growth-off-by-one",
        "offload/search/select.c",
        "earlier > tree->nodes[at].visits * growth",
        "earlier > 1 + tree->nodes[at].visits * growth",
    ),
    Fault(
        "tables-get-a-wrong-clock",
        "offload/search/expand.c",
        "now.board, now.clock);",
        "now.board, 100);",
    ),
    Fault(
        "last-candidate-is-lost",
        "offload/search/puct.h",
        "i < candidates->count; i++",
        "i < candidates->count - 1; i++",
    ),
]
