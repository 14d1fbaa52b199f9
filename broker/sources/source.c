#include "broker/sources/source.h"

#include "base/memory.h"
#include "base/os/file.h"
#include "base/text/number.h"
#include "base/text/text.h"
#include "policy/dotenv/redact.h"
#include "policy/find/npmrc.h"

#include <fcntl.h>
#include <stdlib.h>

char *source_path(const struct source_spec *local, struct error *error)
{
	struct slice name = slice_of(local->name);
	const char *folder = getenv(SOURCE_CREDENTIALS_VARIABLE);

	if (!slice_take_prefix(&name, SLICE(SOURCE_CREDENTIALS_PREFIX)))
		return slice_duplicate(name);
	if (folder && *folder == '/')
		return memory_format("%s/%.*s", folder, SLICE_ARGS(name));
	error_set(error,
	          "cannot read %s: that variable names no folder; systemd sets it for a unit "
	          "with LoadCredential=",
	          local->name);
	return NULL;
}

char *source_describe(const struct source_spec *local)
{
	return memory_format("the %s %s", local->kind == SOURCE_ENV ? "variable" : "file", local->name);
}

struct buffer source_buffer(void)
{
	return (struct buffer){.limit = SOURCE_TEXT_MAX, .sensitive = true};
}

static bool load_variable(const struct source_spec *local, struct buffer *out, struct error *error)
{
	const char *value = getenv(local->name);

	if (!value)
		return error_set(error, "the variable %s is not set", local->name);
	buffer_add_text(out, value);
	return true;
}

/* A sandbox can change links at any time, so this checks the very file that it reads. */
static bool read_beneath(const char *root, const char *path, struct buffer *out,
                         struct error *error)
{
	SCOPED(fd_close) int fd = open(path, O_PATH | O_CLOEXEC);

	if (fd < 0)
		return error_set_errno(error, "cannot read %s", path);

	SCOPED(memory_release) char *opened = memory_format("/proc/self/fd/%d", fd);
	SCOPED(memory_release) char *real = realpath(opened, NULL);
	if (!slice_starts_with(slice_of(real), slice_of(root)))
		return error_set(error, "a link leads %s out of the project", path);
	return file_read(opened, out, error) || error_prefix(error, "%s", path);
}

static bool load_file(const struct source_spec *local, struct buffer *out, struct error *error)
{
	SCOPED(memory_release) char *path = source_path(local, error);

	if (!path)
		return false;
	return local->root ? read_beneath(local->root, path, out, error) : file_read(path, out, error);
}

bool source_load(const struct source_spec *local, struct buffer *text, struct error *error)
{
	SCOPED(buffer_release) struct buffer stored = source_buffer();
	SCOPED(memory_release) char *what = source_describe(local);

	if (!(local->kind == SOURCE_ENV ? load_variable : load_file)(local, &stored, error))
		return false;
	return text_decode(text, buffer_slice(&stored)) ||
	       error_set(error, "%s holds %s", what, text->overflowed ? "over 1 MiB" : "broken UTF-16");
}

/* Trims white space, including the no-break and zero-width spaces that come with pasted text. */
static struct slice without_blanks(struct slice text)
{
	static const struct slice blanks[] = {
		SLICE_INIT(" "),
		SLICE_INIT("\t"),
		SLICE_INIT("\r"),
		SLICE_INIT("\n"),
		SLICE_INIT("\xc2\xa0"),
		SLICE_INIT("\xe2\x80\x8b"),
		SLICE_INIT("\xef\xbb\xbf"),
	};

	for (size_t before = 0; text.length != before;) {
		before = text.length;
		for (size_t i = 0; i < COUNT_OF(blanks); i++) {
			slice_take_prefix(&text, blanks[i]);
			if (slice_ends_with(text, blanks[i]))
				text.length -= blanks[i].length;
		}
	}
	return text;
}

/* The likely reason why jansson stopped after `read` bytes of `text`. */
static const char *advice_for(struct slice text, size_t read)
{
	struct slice before = without_blanks(slice_head(text, size_min(read, text.length)));

	if (before.length == 0)
		return "; it is empty";
	char last = before.data[--before.length];
	if (slice_has(SLICE("]}"), last) && slice_ends_with(without_blanks(before), SLICE(",")))
		return "; remove the comma after the last item";
	if (last == '/' || last == '#')
		return "; JSON has no comments";
	return last == '`' ? "; remove the Markdown fence" : "";
}

/* Writes its own error message, because jansson's would quote the secret text. */
json_t *source_parse(struct slice text, const char *what, struct error *error)
{
	json_error_t fault;
	json_t *document =
		json_loadb(text.length ? text.data : "", text.length, JSON_REJECT_DUPLICATES, &fault);

	if (!document && json_error_code(&fault) == json_error_duplicate_key)
		error_write(error, "%s repeats a JSON key, at line %d", what, fault.line);
	else if (!document)
		error_write(error, "%s is not JSON, at line %d%s", what, fault.line,
		            advice_for(text, (size_t)fault.position));
	return document;
}

/* Follows one token of a JSON pointer (RFC 6901, section 4). */
static const json_t *step_into(const json_t *parent, struct slice token)
{
	SCOPED(buffer_release) struct buffer name = buffer_growing(token.length + 1);
	uint64_t index;

	if (json_is_array(parent))
		return number_parse(token, UINT32_MAX, &index) ? json_array_get(parent, index) : NULL;
	while (token.length) {
		if (slice_take_prefix(&token, SLICE("~1"))) {
			buffer_add_byte(&name, '/');
		} else {
			buffer_add_byte(&name, token.data[0]);
			token = slice_skip(token, slice_starts_with(token, SLICE("~0")) ? 2 : 1);
		}
	}
	return json_object_get(parent, buffer_text(&name));
}

bool source_field(const json_t *document, const char *pointer, const char *what,
                  struct secret *value, struct error *error)
{
	SCOPED(buffer_release) struct buffer text = source_buffer();
	struct slice rest = slice_skip(slice_of(pointer), 1), token;
	const json_t *field = document;

	for (bool more = true; more && field;) {
		more = slice_cut(&rest, '/', &token);
		field = step_into(field, token);
	}
	if (!field)
		return error_set(error, "%s has no field %s", what, pointer);
	if (json_is_integer(field))
		buffer_format(&text, "%" JSON_INTEGER_FORMAT, json_integer_value(field));
	else if (json_is_string(field))
		buffer_add_text(&text, json_string_value(field));
	else
		return error_set(error, "%s has neither a string nor a whole number at %s", what, pointer);
	secret_assign(value, buffer_slice(&text));
	return true;
}

/* What is wrong with the value, or NULL. */
static const char *find_fault(struct slice value)
{
	if (value.length == 0)
		return "is empty";
	if (slice_has(value, '\n'))
		return "holds more than one line";
	for (size_t i = 0; i < value.length; i++)
		if ((uint8_t)value.data[i] < ' ' || value.data[i] == '\x7f')
			return "holds a control character";
	return NULL;
}

bool source_accept(struct slice text, const char *what, struct secret *value, struct error *error)
{
	while (slice_ends_with(text, SLICE("\n")) || slice_ends_with(text, SLICE("\r")))
		text.length--;
	if (text.length > SECRET_VALUE_MAX)
		return error_set(error, "%s holds more than the limit of %d bytes", what, SECRET_VALUE_MAX);

	const char *fault = find_fault(text);
	if (fault)
		return error_set(error, "%s %s", what, fault);
	secret_assign(value, text);
	return true;
}

bool source_accept_field(const json_t *document, const char *pointer, const char *what,
                         struct secret *value, struct error *error)
{
	SCOPED(memory_release) char *place = memory_format("%s, at %s,", what, pointer);
	SCOPED(secret_release) struct secret field = {0};

	return source_field(document, pointer, what, &field, error) &&
	       source_accept(secret_reveal(&field), place, value, error);
}

bool source_pick(struct slice text, const char *pointer, const char *what, struct secret *value,
                 struct error *error)
{
	if (!pointer)
		return source_accept(without_blanks(text), what, value, error);

	SCOPED(json_decrefp) json_t *document = source_parse(text, what, error);
	return document && source_accept_field(document, pointer, what, value, error);
}

static bool pick_dotenv(struct slice text, const char *key, const char *what, struct secret *value,
                        struct error *error)
{
	SCOPED(arena_release) struct arena arena = {.sensitive = true};
	struct error cause;

	return redact_pick(text, key, &arena, &text, &cause)
	           ? source_accept(text, what, value, error)
	           : error_set(error, "%s %s", what, cause.text);
}

bool source_pick_local(const struct source_spec *local, struct slice text, const char *pointer,
                       struct secret *value, struct error *error)
{
	SCOPED(memory_release) char *what = source_describe(local);

	if (local->is_dotenv && pointer)
		return pick_dotenv(text, pointer, what, value, error);
	if (!local->is_npmrc || !pointer)
		return source_pick(text, pointer, what, value, error);
	text = npmrc_get(text, slice_of(pointer));
	return text.length ? source_accept(text, what, value, error)
	                   : error_set(error, "%s has no %s", what, pointer);
}

bool source_read(const struct source_spec *local, struct secret *value, struct error *error)
{
	SCOPED(buffer_release) struct buffer text = source_buffer();

	return source_load(local, &text, error) &&
	       source_pick_local(local, buffer_slice(&text), local->pointer, value, error);
}

bool source_read_key(const struct source_spec *local, struct secret *key, struct error *error)
{
	SCOPED(buffer_release) struct buffer text = source_buffer();
	SCOPED(memory_release) char *what = source_describe(local);

	if (!source_load(local, &text, error))
		return false;
	if (!local->pointer) {
		secret_assign(key, buffer_slice(&text));
		return key->length || error_set(error, "%s is empty", what);
	}

	SCOPED(json_decrefp) json_t *document = source_parse(buffer_slice(&text), what, error);
	return document && source_field(document, local->pointer, what, key, error);
}
