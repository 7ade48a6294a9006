// Saving a file whole or not at all.
#pragma once

#include <stdio.h>

#include <rookery/rookery.h>

// Refuses a path that could not be saved to, so that no work is spent first, or that names the
// same file as one of `others`. Any of those may be NULL.
rk_status check_saving(const char *path, const char *const *others, size_t count,
                       rk_message *message);

// Saves all of `contents`. A file that is there stays as it is until the new one is on the disk. A
// device or a pipe is simply written to.
rk_status save_whole(FILE *contents, const char *path, rk_message *message);

// Opens a temporary file, such as the contents to save.
rk_status make_temporary(FILE **file, rk_message *message);

// The status and message for a failure of such a file, from errno.
rk_status temporary_failed(rk_message *message);
