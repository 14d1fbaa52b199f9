#include "policy/agents/agent_settings.h"

#include "base/memory.h"
#include "base/text/word.h"
#include "policy/agents/toml.h"
#include "policy/dotenv/secrecy.h"

enum {
	JSON_DEPTH_MAX = 32,
	JSON_VALUES_MAX = 100000,
	TOML_SIZE_MAX = 256 * 1024,
};

static const char key_prefixes[] =
	"sk- sk_live_ rk_live_ ghp_ gho_ ghs_ ghu_ github_pat_ glpat- xoxb- xoxp- AIza AKIA npm_ hf_";

/* Returns the length of the string or comment at the start of `text`, or else 1. */
static size_t measure_token(struct slice text)
{
	size_t length = 1;

	if (slice_starts_with(text, SLICE("//")))
		return slice_find(text, SLICE("\n"));
	if (slice_starts_with(text, SLICE("/*")))
		return size_min(slice_find(slice_skip(text, 2), SLICE("*/")) + 4, text.length);
	if (text.data[0] != '"')
		return length;
	while (length < text.length && text.data[length] != '"')
		length += text.data[length] == '\\' ? 2 : 1;
	return size_min(length + 1, text.length);
}

/* Turns comments and trailing commas into spaces, so that each line keeps its number. */
static void blank_extensions(char *text, size_t length)
{
	char *comma = NULL;

	for (size_t at = 0, count; at < length; at += count) {
		count = measure_token(slice_make(text + at, length - at));
		if (text[at] == '/' && count > 1) {
			for (size_t i = at; i < at + count; i++)
				text[i] = text[i] == '\n' ? '\n' : ' ';
		} else if (!slice_has(SLICE(" \t\r\n"), text[at])) {
			if (comma && slice_has(SLICE("]}"), text[at]))
				*comma = ' ';
			comma = text[at] == ',' ? text + at : NULL;
		}
	}
}

bool agent_settings_check_size(enum agent_format format, struct slice text, struct error *error)
{
	size_t depth = 0, values = 0;

	if (format == AGENT_FORMAT_TOML)
		return text.length <= TOML_SIZE_MAX ||
		       error_set(error, "it is larger than %d KiB", TOML_SIZE_MAX / 1024);
	for (; text.length; text = slice_skip(text, measure_token(text))) {
		if (slice_has(SLICE("[{"), text.data[0]) && ++depth > JSON_DEPTH_MAX)
			return error_set(error, "it is nested more than %d deep", JSON_DEPTH_MAX);
		if (slice_has(SLICE("]}"), text.data[0]) && depth)
			depth--;
		if (slice_has(SLICE("[{,"), text.data[0]) && ++values > JSON_VALUES_MAX)
			return error_set(error, "it has more than %d values", JSON_VALUES_MAX);
	}
	return true;
}

json_t *agent_settings_parse(enum agent_format format, struct slice text, struct error *error)
{
	SCOPED(buffer_release) struct buffer plain = {.limit = SIZE_MAX / 2, .sensitive = true};
	json_error_t fault;

	if (format == AGENT_FORMAT_TOML)
		return toml_parse(text, error);
	buffer_add(&plain, text);
	blank_extensions(plain.data, buffer_length(&plain));
	if (strspn(buffer_text(&plain), " \t\r\n") == text.length)
		return json_object();

	SCOPED(json_decrefp) json_t *settings = json_loadb(plain.data, text.length, 0, &fault);
	if (json_is_object(settings))
		return STEAL(settings);
	error_write(error, "it is not a JSON object, at line %d", settings ? 1 : fault.line);
	return NULL;
}

void agent_settings_write(struct buffer *out, enum agent_format format, json_t *settings)
{
	if (format == AGENT_FORMAT_TOML) {
		toml_write(out, settings);
		return;
	}

	SCOPED(memory_release) char *text = memory_require(json_dumps(settings, JSON_INDENT(2)));
	buffer_format(out, "%s\n", text);
}

typedef bool secret_test(struct slice found);

static bool has_letter_or_digit(struct slice found)
{
	for (size_t i = 0; i < found.length; i++)
		if (ascii_is_letter(found.data[i]) || ascii_is_digit(found.data[i]))
			return true;
	return false;
}

/* Copies the scan's text, with AGENT_HIDDEN for what it finds. Returns whether it hid anything. */
static bool hide_found(struct buffer *out, struct secrecy_scan scan, secret_test *is_secret)
{
	struct slice rest = scan.rest, found;
	size_t length = rest.length;

	while (secrecy_next(&scan, &found)) {
		if (!is_secret(found))
			continue;
		size_t before = (size_t)(found.data - rest.data);
		buffer_add(out, slice_head(rest, before));
		buffer_add_text(out, AGENT_HIDDEN);
		rest = slice_skip(rest, before + found.length);
	}
	buffer_add(out, rest);
	return rest.length != length;
}

/* Whether the setting only tells where a secret is, as "Bearer ${TOKEN}" and env_key = "KEY" do. */
static bool is_reference(struct slice name, struct slice value)
{
	if (!slice_take_prefix(&value, SLICE("Bearer ")))
		slice_take_prefix(&value, SLICE("Basic "));
	return secrecy_is_reference(value) ||
	       ((slice_starts_with(value, SLICE("{env:")) ||
	         slice_starts_with(value, SLICE("{file:"))) &&
	        slice_find(value, SLICE("}")) == value.length - 1) ||
	       ((slice_ends_with(name, SLICE("env_key")) || slice_ends_with(name, SLICE("env_var"))) &&
	        word_has_only(value, "_") && !secrecy_looks_random(value));
}

enum secrecy {
	PLAIN,
	PARTLY_SECRET,
	WHOLLY_SECRET,
};

/* Hides the secrets in a string, and queues a list or an object as [name, value]. */
static enum secrecy redact_value(json_t *value, const char *name, json_t *queue)
{
	SCOPED(buffer_release) struct buffer hidden = buffer_growing(SIZE_MAX / 2);
	const struct secrecy_scan scan = {.rest = slice_of(json_string_value(value)),
	                                  .name = slice_of(name)};

	if (json_is_object(value) || json_is_array(value))
		json_array_append_new(queue, json_pack("[sO]", name, value));
	if (scan.rest.length == 0 || is_reference(scan.name, scan.rest))
		return PLAIN;

	/* In --flag=VALUE, the flag stays. */
	bool is_flag = slice_starts_with(scan.rest, SLICE("--"));
	if (!is_flag && secrecy_is_whole(scan.name, scan.rest)) {
		json_string_set(value, AGENT_HIDDEN);
		return WHOLLY_SECRET;
	}
	if (!hide_found(&hidden, scan, has_letter_or_digit))
		return PLAIN;
	if (json_string_set(value, buffer_text(&hidden)) < 0)
		json_string_set(value, AGENT_HIDDEN);
	return PARTLY_SECRET;
}

static size_t redact_object(json_t *object, json_t *queue)
{
	size_t count = 0;
	const char *name;
	json_t *value;
	void *next;

	json_object_foreach_safe(object, next, name, value)
	{
		enum secrecy secrecy = redact_value(value, name, queue);
		count += secrecy != PLAIN;
		if (secrecy == WHOLLY_SECRET)
			json_object_del(object, name);
	}
	return count;
}

/* An item that follows a flag, as in ["--token", "..."], goes by the flag's name. */
static size_t redact_list(json_t *list, const char *name, json_t *queue)
{
	size_t count = 0;

	for (size_t i = 0; i < json_array_size(list); i++) {
		const char *before = i ? json_string_value(json_array_get(list, i - 1)) : NULL;
		bool is_flag = before && before[0] == '-' && !strchr(before, '=');
		count += redact_value(json_array_get(list, i), is_flag ? before : name, queue) != PLAIN;
	}
	return count;
}

size_t agent_settings_redact(json_t *settings)
{
	SCOPED(json_decrefp) json_t *queue = json_pack("[[sO]]", "", settings);
	size_t count = 0;

	for (size_t i = 0; i < json_array_size(queue); i++) {
		const json_t *entry = json_array_get(queue, i);
		json_t *value = json_array_get(entry, 1);
		count += json_is_object(value)
		             ? redact_object(value, queue)
		             : redact_list(value, json_string_value(json_array_get(entry, 0)), queue);
	}
	return count;
}

static bool has_key_prefix(struct slice word)
{
	for (struct slice rest = slice_of(key_prefixes); rest.length;)
		if (slice_starts_with(word, word_take(&rest)))
			return secrecy_looks_random(word);
	return false;
}

void agent_text_redact(struct buffer *out, struct slice text)
{
	SCOPED(buffer_release) struct buffer first = {.limit = SIZE_MAX / 2, .sensitive = true};

	hide_found(&first, (struct secrecy_scan){.rest = text, .has_begun = true}, has_key_prefix);
	/* Under the name "id", the scan passes over a word that is only random. */
	hide_found(out, (struct secrecy_scan){buffer_slice(&first), SLICE("id"), .has_begun = true},
	           secrecy_looks_random);
}
