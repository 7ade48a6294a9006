// The bytes of a file that may be compressed with gzip or zstd, a block at a time.
#pragma once

#include <rookery/rookery.h>

typedef struct Unpacker Unpacker;

// `path` is NULL for standard input. The messages of these functions do not name the file.
rk_status open_unpacker(const char *path, Unpacker **unpacker, rk_message *message);

// Gives at least one byte, or none at the end. Checksums are verified, and a cut archive fails.
rk_status unpack_block(Unpacker *unpacker, const char **bytes, size_t *count, rk_message *message);

// Whether the next block would have to be waited for, from a terminal or a pipe.
bool unpacker_would_wait(const Unpacker *unpacker);

void close_unpacker(Unpacker *unpacker);
