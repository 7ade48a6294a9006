// diff's report as JUnit XML.
#include <mxml.h>
#include <stdlib.h>

#include "src/base/message.h"
#include "src/cli/findings.h"
#include "src/io/whole_file.h"

typedef struct {
  bool failed; // for lack of memory
} Writer;

static mxml_node_t *add_element(Writer *writer, mxml_node_t *parent, const char *name) {
  mxml_node_t *const element = parent ? mxmlNewElement(parent, name) : NULL;
  writer->failed |= !element;
  return element;
}

static void set_text(Writer *writer, mxml_node_t *element, const char *name, const char *text) {
  char *const plain = plain_text(text);
  if (plain) mxmlElementSetAttr(element, name, plain);
  writer->failed |= !mxmlElementGetAttr(element, name);
  free(plain);
}

static void set_number(Writer *writer, mxml_node_t *element, const char *name, double number,
                       int places) {
  char text[64];
  snprintf(text, sizeof text, "%.*f", places, number);
  set_text(writer, element, name, text);
}

static void add_finding(Writer *writer, mxml_node_t *test, const json_t *row) {
  mxml_node_t *const element =
      add_element(writer, test, has_result(row, "error") ? "error" : "failure");
  set_text(writer, element, "type", text_at(row, "result"));
  set_text(writer, element, "message", text_at(row, "detail"));
  char *text = NULL;
  size_t length;
  FILE *const lines = open_memstream(&text, &length);
  if (lines) print_finding(row, lines);
  writer->failed |=
      !lines || fclose(lines) != 0 || !element || !text || !mxmlNewOpaque(element, text);
  free(text);
}

static void add_suite(Writer *writer, mxml_node_t *suite, const json_t *rows, const json_t *facts) {
  mxml_node_t *const properties = add_element(writer, suite, "properties");
  const char *key;
  const json_t *fact;
  json_object_foreach((json_t *)facts, key, fact) {
    mxml_node_t *const property = add_element(writer, properties, "property");
    set_text(writer, property, "name", key);
    set_text(writer, property, "value", text_at(facts, key));
  }
  double failures = 0, errors = 0, total = 0;
  for (size_t i = 0; i < json_array_size(rows); i++) {
    const json_t *const row = json_array_get(rows, i);
    const double seconds = json_real_value(json_object_get(row, "seconds"));
    char group[64];
    snprintf(group, sizeof group, "%s-against-%s", backend_at(row, 0), backend_at(row, 1));
    mxml_node_t *const test = add_element(writer, suite, "testcase");
    set_text(writer, test, "classname", group);
    set_text(writer, test, "name", text_at(row, "case"));
    set_number(writer, test, "time", seconds, 3);
    total += seconds;
    if (has_result(row, "ok")) continue;
    ++*(has_result(row, "error") ? &errors : &failures);
    add_finding(writer, test, row);
  }
  set_text(writer, suite, "name", "rookery diff");
  set_number(writer, suite, "tests", (double)json_array_size(rows), 0);
  set_number(writer, suite, "failures", failures, 0);
  set_number(writer, suite, "errors", errors, 0);
  set_number(writer, suite, "time", total, 3);
}

static const char *break_lines(mxml_node_t *node, int where) {
  const bool text = mxmlGetType(mxmlGetFirstChild(node)) == MXML_OPAQUE;
  return where == MXML_WS_AFTER_CLOSE || (where == MXML_WS_AFTER_OPEN && !text) ? "\n" : NULL;
}

rk_status save_junit(const json_t *rows, const json_t *facts, const char *path,
                     rk_message *message) {
  Writer writer = {false};
  mxml_node_t *const document = mxmlNewXML("1.0");
  add_suite(&writer,
            add_element(&writer, add_element(&writer, document, "testsuites"), "testsuite"), rows,
            facts);
  FILE *const file = tmpfile();
  mxmlSetWrapMargin(0);
  rk_status status = writer.failed ? out_of_memory(message) : RK_OK;
  if (status == RK_OK &&
      (!file || mxmlSaveFile(document, file, break_lines) != 0 || fflush(file) != 0))
    status = temporary_failed(message);
  if (status == RK_OK) status = save_whole(file, path, message);
  if (file) fclose(file);
  mxmlDelete(document);
  return status;
}
