// Rookery: move generation, perft and Leela network inference, on a GPU or the CPU.
//
// A function that can fail returns an rk_status and writes the cause to its rk_message. The
// library never prints or exits. A backend and its evaluators serve one thread at a time; games
// and networks may be read by many.
//
// A NULL pointer to options means the defaults: a structure of zeros, except that a backend's
// `device` is RK_DEFAULT_DEVICE. An enum's value that is out of range is RK_BAD_INPUT, or has an
// empty name. A message names an option in backquotes, as in "raise `memory`".
#ifndef ROOKERY_ROOKERY_H
#define ROOKERY_ROOKERY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define RK_VERSION "0.1.0"

typedef enum {
  RK_OK,
  RK_BAD_INPUT,
  RK_FAILURE, // of a device, or for lack of memory
  RK_CANCELLED,
  RK_DISAGREE, // two counts of the same thing differ
} rk_status;

typedef struct {
  char text[512];
} rk_message;

// The library that is loaded, which may be later than this header's RK_VERSION.
typedef struct {
  const char *version, *compiler, *flags;
} rk_build_facts;

rk_build_facts rk_build_describe(void);

// ---- Games ----

enum {
  RK_MAX_CLOCK = 9999, // the half-move clock of a FEN
  RK_MAX_GAME_PLIES = 20000,
  RK_FEN_SIZE = 112,
  RK_MOVE_TEXT_SIZE = 6,
  RK_SAN_SIZE = 8,
  RK_MAX_MOVES = 704, // the legal moves of any position
};

// A starting position and the moves played from it. Work applies to its last position.
typedef struct rk_game rk_game;

// Bits 0-5 hold the origin (a1 = 0, h8 = 63), bits 6-11 the destination, and bits 12-14 the
// promotion (1 knight, 2 bishop, 3 rook, 4 queen). Castling is the king taking its own rook.
typedef uint16_t rk_move;

// Reads a FEN, an EPD record or "startpos", with an optional "moves ..." after it. With RK_OK,
// `message` is empty or warns of a castling right or en passant square that was dropped.
rk_status rk_game_parse(const char *text, bool chess960, rk_game **game, rk_message *message);

// Plays UCI moves. If one is refused, those before it stay played.
rk_status rk_game_play(rk_game *game, const char *moves, rk_message *message);

// Plays one move, or refuses it if it is illegal.
rk_status rk_game_push(rk_game *game, rk_move move, rk_message *message);

rk_status rk_game_copy(const rk_game *game, rk_game **copy, rk_message *message);

// Copies the game as far as its first `plies` half-moves, or all of it if it has no more.
rk_status rk_game_copy_first(const rk_game *game, size_t plies, rk_game **copy,
                             rk_message *message);

// The half-moves played since the starting position.
size_t rk_game_length(const rk_game *game);

// How many times the last position has occurred in the game, this time included.
size_t rk_game_occurrences(const rk_game *game);

bool rk_game_black_to_move(const rk_game *game);
void rk_game_fen(const rk_game *game, char fen[RK_FEN_SIZE]);

// Lists the legal moves on the CPU, in no set order, and counts them. rk_legal_moves serves
// batches.
size_t rk_game_legal_moves(const rk_game *game, rk_move moves[RK_MAX_MOVES]);

// Reads the first word of `text` as a legal UCI move of the game's last position.
rk_status rk_move_parse(const rk_game *game, const char *text, rk_move *move, rk_message *message);

// Writes a legal move of the game's last position as UCI text.
void rk_move_text(const rk_game *game, rk_move move, char text[RK_MOVE_TEXT_SIZE]);

// Likewise in standard algebraic notation, such as Nbd7, exd8=Q+ or O-O.
void rk_move_san(const rk_game *game, rk_move move, char text[RK_SAN_SIZE]);

typedef enum { RK_NOTATION_UCI, RK_NOTATION_SAN } rk_notation;

// Writes a variation of legal moves from the game's last position, with a space between moves.
// `text` has room for count * RK_SAN_SIZE + 1 bytes.
void rk_line_text(const rk_game *game, const rk_move *moves, size_t count, rk_notation notation,
                  char *text);

void rk_game_free(rk_game *game);

// ---- Backends ----

typedef struct rk_backend rk_backend;

typedef enum {
  RK_BACKEND_AUTO,   // a GPU if one works, else the host
  RK_BACKEND_DEVICE, // an OpenMP device, or failure
  RK_BACKEND_HOST,   // the same kernels on CPU threads
  RK_BACKEND_REF,    // the independent reference
} rk_backend_kind;

enum { RK_MAX_THREADS = 1024 };

// In place of a device's number: the first device that works, and a discrete GPU before an
// integrated one.
enum { RK_DEFAULT_DEVICE = -1 };

typedef struct {
  rk_backend_kind kind;
  int device;  // from 0, or RK_DEFAULT_DEVICE
  int threads; // 0 for all cores

  // Settings that `rookery bench --sweep` compares; 0 for the defaults. The reference has none.
  int teams;     // the most teams in a launch
  int team_size; // the threads in a team of the move and perft kernels
} rk_backend_options;

// The offload targets of this build, such as "sm_90" or "none".
const char *rk_targets(void);

// The devices that the OpenMP runtime lists. Opening one proves that it works.
int rk_device_count(void);

// Whether to give a device a share of work that is spread over all. An integrated GPU gets none if
// a discrete one can be used.
bool rk_device_preferred(int device);

// Says why one of the machine's GPUs is not among the devices. They count from 0; past the last it
// returns false.
bool rk_unlisted_gpu(int index, rk_message *reason);

// With RK_OK, `message` is empty or says why RK_BACKEND_AUTO or RK_DEFAULT_DEVICE passed over a
// GPU.
rk_status rk_backend_open(const rk_backend_options *options, rk_backend **backend,
                          rk_message *message);

// "device", "host" or "ref".
const char *rk_backend_name(const rk_backend *backend);

// The hardware, for people.
const char *rk_backend_description(const rk_backend *backend);

typedef struct {
  size_t size;                     // of this structure, set by the caller
  const char *name, *architecture; // valid until the backend is closed
  uint64_t free_memory;            // in bytes
  int compute_units;               // NVIDIA's multiprocessors
  bool integrated;                 // a CPU's graphics
} rk_gpu_facts;

// False unless the backend is on an NVIDIA or AMD GPU.
bool rk_backend_gpu(const rk_backend *backend, rk_gpu_facts *facts);

void rk_backend_close(rk_backend *backend);

// ---- Legal moves ----

typedef struct {
  const rk_move *moves; // in no set order
  size_t count;
} rk_move_list;

// Fills one list per game. The moves stay valid until the backend's next call.
rk_status rk_legal_moves(rk_backend *backend, const rk_game *const *games, size_t count,
                         rk_move_list *lists, rk_message *message);

// ---- Perft ----

enum { RK_MAX_DEPTH = 100, RK_COUNT_TEXT_SIZE = 40 };

typedef struct {
  uint64_t low, high;
} rk_count;

void rk_count_text(rk_count count, char text[RK_COUNT_TEXT_SIZE]);

// Is told the estimated share of the work that is done; returns false to cancel. Calls may come
// from the backend's threads, one at a time.
typedef bool (*rk_progress)(double done, void *context);

typedef struct {
  int depth;
  bool no_dedup; // walk every path, and do not merge equal positions
  size_t memory; // in bytes; 0 for most of a GPU's free memory, or a share of the host's
  rk_progress progress;
  void *context;
} rk_perft_options;

// Counts, for each game, the sequences of `depth` legal moves from its last position.
rk_status rk_perft(rk_backend *backend, const rk_game *const *games, size_t count,
                   const rk_perft_options *options, rk_count *nodes, rk_message *message);

// What the last move of a sequence did. Captures include en passant. A move that gives check is
// in exactly one of the last eight kinds. A check is direct when the moved piece, or the castling
// rook, gives it.
typedef enum {
  RK_STAT_NODES,
  RK_STAT_CAPTURES,
  RK_STAT_EN_PASSANT,
  RK_STAT_CASTLES,
  RK_STAT_PROMOTIONS,
  RK_STAT_DIRECT_CHECKS,
  RK_STAT_SINGLE_DISCOVERED_CHECKS,
  RK_STAT_DIRECT_DISCOVERED_CHECKS,
  RK_STAT_DOUBLE_DISCOVERED_CHECKS,
  RK_STAT_DIRECT_MATES,
  RK_STAT_SINGLE_DISCOVERED_MATES,
  RK_STAT_DIRECT_DISCOVERED_MATES,
  RK_STAT_DOUBLE_DISCOVERED_MATES,
  RK_STAT_COUNT,
} rk_stat;

// "nodes", "captures", "en_passant" and so on.
const char *rk_stat_name(rk_stat stat);

// As rk_perft, with RK_STAT_COUNT counts for each game.
rk_status rk_perft_stats(rk_backend *backend, const rk_game *const *games, size_t count,
                         const rk_perft_options *options, rk_count *stats, rk_message *message);

// Counts the distinct positions after 0, 1, ... `depth` moves: depth + 1 numbers.
rk_status rk_unique(rk_backend *backend, const rk_game *game, const rk_perft_options *options,
                    uint64_t *positions, rk_message *message);

// ---- Networks ----

typedef struct rk_net rk_net;

// Loads the small network that is built into the library. Free it as any other.
rk_status rk_net_builtin(rk_net **net, rk_message *message);

// Loads an Lc0 weights file, compressed or not. A NULL `path` means the built-in network.
rk_status rk_net_load(const char *path, rk_net **net, rk_message *message);

// As rk_net_load, for a file with several heads. `policy` is "vanilla" (the default), "optimistic",
// "soft" or "opponent"; `value` is "winner" (the default), "q" or "st". NULL means the default.
rk_status rk_net_load_heads(const char *path, const char *policy, const char *value, rk_net **net,
                            rk_message *message);

typedef struct {
  const char *body, *policy, *value, *activation;
  int input_format;
  int layers, channels; // residual blocks or encoders, and their width
  int heads;            // of attention; 0 in a tower
  bool moves_left;
  uint64_t parameters; // of the chosen heads and the body, with batch norms folded in
  uint64_t flops;      // in the layers, for one position
} rk_net_facts;

rk_net_facts rk_net_describe(const rk_net *net);

// The part of `flops` that RK_PRECISION_INT8 computes in 8 bits: the residual blocks' convolutions,
// or the encoders' query, key, value, output and feed-forward layers. It is 0 for a body that stays
// in fp16, as one of up to 32 channels does.
uint64_t rk_net_int8_flops(const rk_net *net);

bool rk_net_has_wdl(const rk_net *net);
bool rk_net_has_moves_left(const rk_net *net);
void rk_net_free(rk_net *net);

typedef enum {
  RK_PRECISION_AUTO, // fp16 on a GPU, else fp32
  RK_PRECISION_FP32,
  RK_PRECISION_FP16, // fp16 weights and activations, fp32 sums
  RK_PRECISION_INT8, // as fp16, but for the layers of rk_net_int8_flops. Opening calibrates them
} rk_precision;

// How the input is filled where a game has fewer than eight positions.
typedef enum {
  RK_HISTORY_FEN_ONLY, // repeat its first position, unless that is the standard start
  RK_HISTORY_NO,
  RK_HISTORY_ALWAYS,
} rk_history;

typedef struct {
  rk_precision precision;
  rk_history history;
  bool embedding; // also give the body's output
} rk_eval_options;

enum { RK_POLICY_SIZE = 1858 };

typedef struct {
  float probability; // among the legal moves, at temperature 1
  float logit;
  rk_move move;
  uint16_t index; // among Lc0's RK_POLICY_SIZE outputs
} rk_policy_entry;

// Values are for the side to move. A head that the network lacks gives zeros.
typedef struct {
  float q;
  float wdl[3];
  float moves_left;              // in half-moves
  const rk_policy_entry *policy; // every legal move, in no set order
  size_t move_count;
  const float *embedding; // [64 squares as the network sees them][channels]; NULL unless asked for
} rk_evaluation;

// A network made ready on a backend. Both must outlive it.
typedef struct rk_evaluator rk_evaluator;

rk_status rk_evaluator_open(rk_backend *backend, const rk_net *net, const rk_eval_options *options,
                            rk_evaluator **evaluator, rk_message *message);

// As rk_evaluator_open, for an evaluator that also keeps the outputs of some layers of the body.
// Layer 0 is the input layer, layer k is the k-th residual block or encoder, and a negative number
// counts from the end, so that -1 gives the embedding.
rk_status rk_evaluator_open_layers(rk_backend *backend, const rk_net *net,
                                   const rk_eval_options *options, const int *layers,
                                   size_t layer_count, rk_evaluator **evaluator,
                                   rk_message *message);

// One such layer's outputs in the evaluator's last call, as [game][64 squares as the network sees
// them][channels]. They stay valid until its next. NULL for a layer that was not asked for.
const float *rk_evaluator_activations(const rk_evaluator *evaluator, int layer);

rk_precision rk_evaluator_precision(const rk_evaluator *evaluator);

// Fills one evaluation per game. Its arrays stay valid until the evaluator's next call. An
// overflow in the network is RK_FAILURE, never a result.
rk_status rk_evaluate(rk_evaluator *evaluator, const rk_game *const *games, size_t count,
                      rk_evaluation *evaluations, rk_message *message);

void rk_evaluator_close(rk_evaluator *evaluator);

#ifdef __cplusplus
}
#endif

#endif
