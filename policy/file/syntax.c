#include "policy/file/syntax.h"

#include "base/memory.h"

void syntax_begin(yaml_parser_t *parser, struct slice text)
{
	memory_require(yaml_parser_initialize(parser) ? parser : NULL);
	yaml_parser_set_input_string(parser, (const unsigned char *)(text.length ? text.data : ""),
	                             text.length);
	/*
	 * libyaml detects UTF-16 only from a byte order mark, and misreads the mark if the encoding is
	 * set. So set the encoding only for UTF-16 without a mark.
	 */
	if (text.length >= 2 && !text.data[0] != !text.data[1])
		yaml_parser_set_encoding(parser,
		                         text.data[0] ? YAML_UTF16LE_ENCODING : YAML_UTF16BE_ENCODING);
}

static unsigned line_at(struct slice text, size_t offset)
{
	unsigned line = 1;

	for (size_t i = 0; i < size_min(offset, text.length); i++)
		line += text.data[i] == '\n';
	return line;
}

static bool line_has(struct slice text, size_t index, struct slice needle)
{
	struct slice line;

	do
		slice_cut(&text, '\n', &line);
	while (index--);
	return slice_find(line, needle) < line.length;
}

static const char *advice_for(const yaml_parser_t *parser, struct slice text)
{
	size_t line = parser->problem_mark.line;

	if (parser->context && strstr(parser->context, "alias"))
		return "; a star at the front means an alias in YAML, so put it in quotes: "
			   "\"*.example.com\"";
	if (line_has(text, line, SLICE("\t")))
		return "; indent with spaces, not tabs";
	if (line_has(text, line, SLICE("```")))
		return "; remove the Markdown fence";
	if (slice_find(text, SLICE("\xc2\xa0")) < text.length)
		return "; the file has a no-break space, which YAML does not count as a space";
	if (line_has(text, line, SLICE("[::")) || line_has(text, line, SLICE("]:")))
		return "; if this is an IPv6 address, put it in quotes";
	return "";
}

unsigned syntax_explain(const yaml_parser_t *parser, struct slice text, struct error *error)
{
	const char *problem = memory_require((void *)parser->problem);

	if (parser->error == YAML_READER_ERROR) {
		error_write(error, "this is not text in UTF-8 or UTF-16: %s", problem);
		return line_at(text, parser->problem_offset);
	}
	if (parser->context && parser->context_mark.line != parser->problem_mark.line)
		error_write(error, "bad YAML: %s, %s from line %zu%s", problem, parser->context,
		            parser->context_mark.line + 1, advice_for(parser, text));
	else
		error_write(error, "bad YAML: %s%s", problem, advice_for(parser, text));
	return (unsigned)parser->problem_mark.line + 1;
}
