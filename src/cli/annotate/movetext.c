#include "src/cli/annotate/movetext.h"

#include <string.h>

enum { LINE_WIDTH = 79, VARIATION_START = sizeof " (100... Qa1xb2+" - 1 };

static void end_line(Movetext *self) {
  if (self->column > 0) fputc('\n', self->out);
  self->column = 0;
}

// Writes the three texts as one word. A comment keeps its own line ends.
static void write_word(Movetext *self, const char *prefix, const char *text, const char *suffix,
                       bool spaced) {
  const size_t first_line = strcspn(text, "\n");
  if (self->column + spaced + strlen(prefix) + first_line + strlen(suffix) > LINE_WIDTH)
    end_line(self);
  spaced &= self->column > 0;
  fprintf(self->out, "%s%s%s%s", spaced ? " " : "", prefix, text, suffix);
  const char *const last_line = strrchr(text, '\n');
  self->column = strlen(suffix) + (last_line ? strlen(last_line + 1)
                                             : self->column + spaced + strlen(prefix) + first_line);
}

void write_token(Movetext *movetext, const rk_token *token, const char *suffix) {
  const rk_token_kind kind = token->kind, last = movetext->begun ? movetext->last : RK_TOKEN_LINE;
  if ((last == RK_TOKEN_TAG && kind != RK_TOKEN_TAG) || last == RK_TOKEN_RESULT) end_game(movetext);
  movetext->begun = true;
  movetext->last = kind;
  char number[24] = "";
  if (kind == RK_TOKEN_TAG || kind == RK_TOKEN_LINE) {
    end_line(movetext);
    fprintf(movetext->out, "%s\n", token->text);
  } else if (kind == RK_TOKEN_COMMENT) {
    write_word(movetext, "{", token->text, "}", true);
  } else {
    // A variation's bracket stays on the line of its first move.
    if (kind == RK_TOKEN_OPEN && movetext->column + VARIATION_START > LINE_WIDTH)
      end_line(movetext);
    if (kind == RK_TOKEN_MOVE && (!token->black || last != RK_TOKEN_MOVE))
      snprintf(number, sizeof number, token->black ? "%d... " : "%d. ", token->number);
    write_word(movetext, number, token->text, suffix,
               kind != RK_TOKEN_CLOSE && last != RK_TOKEN_OPEN);
  }
}

void end_game(Movetext *movetext) {
  end_line(movetext);
  fputc('\n', movetext->out);
}
