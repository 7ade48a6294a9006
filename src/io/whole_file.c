#include "src/io/whole_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/message.h"

typedef struct {
  char target[PATH_MAX], draft[PATH_MAX + 32]; // the draft is empty for a device or a pipe
  mode_t mode;                                 // of the file that is there, or 0
} Place;

// A symbolic link is followed, and not replaced. False, with errno, if the path is of no use.
static bool find_place(const char *path, Place *place) {
  struct stat facts;
  const bool exists = stat(path, &facts) == 0;
  if (!*path || (!exists && errno != ENOENT)) return false;
  if (exists && S_ISDIR(facts.st_mode)) return errno = EISDIR, false;
  if (exists && access(path, W_OK) != 0) return false;
  *place = (Place){.mode = exists ? facts.st_mode & ACCESSPERMS : 0};
  const bool plain = !exists || S_ISREG(facts.st_mode);
  if (!plain || !realpath(path, place->target)) snprintf(place->target, PATH_MAX, "%s", path);
  if (plain) snprintf(place->draft, sizeof place->draft, "%s.%d.part", place->target, getpid());
  return true;
}

static bool is_same_file(const char *a, const char *b) {
  struct stat first, second;
  return strcmp(a, b) == 0 || (stat(a, &first) == 0 && stat(b, &second) == 0 &&
                               first.st_dev == second.st_dev && first.st_ino == second.st_ino);
}

rk_status check_saving(const char *path, const char *const *others, size_t count,
                       rk_message *message) {
  Place place;
  if (!find_place(path, &place)) return write_failed(message, RK_BAD_INPUT, path);
  if (!place.draft[0]) return RK_OK;
  for (size_t i = 0; i < count; i++)
    if (others[i] && is_same_file(path, others[i]))
      return failure(message, RK_BAD_INPUT, "will not write over %s, which this run also uses",
                     path);
  FILE *const draft = fopen(place.draft, "wx");
  if (!draft)
    return write_failed(message, errno == ENOMEM || errno == ENOSPC ? RK_FAILURE : RK_BAD_INPUT,
                        path);
  fclose(draft);
  unlink(place.draft);
  return RK_OK;
}

static bool copy_all(FILE *from, FILE *to) {
  char block[1 << 16];
  if (fseek(from, 0, SEEK_SET) != 0) return false;
  while (!feof(from)) {
    const size_t count = fread(block, 1, sizeof block, from);
    if (ferror(from) || fwrite(block, 1, count, to) != count) return false;
  }
  return fflush(to) == 0;
}

rk_status save_whole(FILE *contents, const char *path, rk_message *message) {
  Place place;
  if (!find_place(path, &place)) return write_failed(message, RK_FAILURE, path);
  const bool drafted = place.draft[0];
  FILE *const file = drafted ? fopen(place.draft, "wx") : fopen(path, "w");
  if (!file) return write_failed(message, RK_FAILURE, path);
  if (drafted && place.mode) fchmod(fileno(file), place.mode);
  rk_status status = copy_all(contents, file) && (!drafted || fsync(fileno(file)) == 0)
                         ? RK_OK
                         : write_failed(message, RK_FAILURE, path);
  if (fclose(file) != 0 && status == RK_OK) status = write_failed(message, RK_FAILURE, path);
  if (drafted && status == RK_OK && rename(place.draft, place.target) != 0)
    status = write_failed(message, RK_FAILURE, path);
  if (drafted && status != RK_OK) unlink(place.draft);
  return status;
}

rk_status temporary_failed(rk_message *message) {
  return failure(message, RK_FAILURE, "cannot write a temporary file: %s", strerror(errno));
}

rk_status make_temporary(FILE **file, rk_message *message) {
  *file = tmpfile();
  return *file ? RK_OK : temporary_failed(message);
}
