/* Sets up libyaml's parser, and explains its errors to someone who is writing rules. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

#include <yaml.h>

/* The parser borrows the text. Release it with yaml_parser_delete(). */
void syntax_begin(yaml_parser_t *parser, struct slice text);

/* Sets the error after a failed parse, and returns the line number. */
unsigned syntax_explain(const yaml_parser_t *parser, struct slice text, struct error *error);
