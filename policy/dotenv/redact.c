#include "policy/dotenv/redact.h"

#include "base/codec/encoding.h"
#include "base/text/word.h"
#include "policy/dotenv/dotenv.h"
#include "policy/dotenv/secrecy.h"
#include "policy/find/npmrc.h"

#include <openssl/sha.h>

#define NPMRC_NAME SLICE("NPMRC_TOKEN")
#define GIT_NAME SLICE("GIT_CONFIG_TOKEN")

struct search {
	enum redact_format format;
	const struct redact_names *names;
	struct arena *arena;
	struct found_secret **end;
	struct table variables; /* the last secret of each name */
};

static struct buffer sensitive_buffer(void)
{
	return (struct buffer){.limit = SIZE_MAX / 2, .sensitive = true};
}

static const char *hash_in_hex(struct slice bytes, struct arena *arena)
{
	uint8_t hash[SHA256_DIGEST_LENGTH];
	char storage[2 * sizeof hash];
	struct buffer hex = buffer_fixed(storage, sizeof storage);

	SHA256((const uint8_t *)bytes.data, bytes.length, hash);
	hex_encode(&hex, slice_make(hash, sizeof hash));
	return arena_copy(arena, buffer_slice(&hex)).data;
}

static struct found_secret *add(struct search *search, struct found_secret found)
{
	SCOPED(buffer_release) struct buffer identity = sensitive_buffer();
	struct found_secret *secret = ARENA_NEW(search->arena, struct found_secret, 1);

	buffer_add_counted(&identity, found.name, 4);
	buffer_add_counted(&identity, slice_of(found.to), 4);
	found.placeholder = slice_of(arena_format(search->arena, "keymoat_inert_%.32s",
	                                          hash_in_hex(buffer_slice(&identity), search->arena)));
	buffer_add(&identity, found.value);
	found.digest = arena_format(search->arena, "%d:%s", search->format,
	                            hash_in_hex(buffer_slice(&identity), search->arena));
	*secret = found;
	*search->end = secret;
	search->end = &secret->next;
	return secret;
}

static struct slice decode_percent(struct slice text, struct arena *arena)
{
	SCOPED(buffer_release) struct buffer decoded = sensitive_buffer();

	percent_decode(&decoded, text);
	return arena_copy(arena, buffer_slice(&decoded));
}

static void add_inner(struct search *search, struct slice name, struct secrecy_scan scan)
{
	for (struct slice part; secrecy_next(&scan, &part);)
		add(search,
		    (struct found_secret){name, part, .value = decode_percent(part, search->arena)});
}

/* A comment often holds an assignment that is switched off, with a key that still works. */
static void add_comment(struct search *search, struct slice comment)
{
	struct dotenv_entry entry;
	struct slice rest = comment;

	if (dotenv_next(&rest, &entry) != DOTENV_ENTRY || secrecy_looks_random(entry.name) ||
	    !slice_has(comment, '=') || !secrecy_is_whole(entry.name, entry.written)) {
		add_inner(search, SLICE(""), (struct secrecy_scan){.rest = comment});
		return;
	}
	add(search, (struct found_secret){.written = entry.written, .value = entry.written});
	add_inner(search, SLICE(""), (struct secrecy_scan){.rest = entry.comment});
}

static void add_variable(struct search *search, const struct dotenv_entry *entry)
{
	struct found_secret *earlier = table_remove(&search->variables, entry->name);
	bool is_named = search->names->are_all_secret || table_get(&search->names->secret, entry->name);

	if (earlier)
		earlier->is_overridden = true;
	if (entry->written.length == 0 || table_get(&search->names->plain, entry->name) ||
	    secrecy_is_reference(entry->written))
		return;
	if (!is_named && !secrecy_is_whole(entry->name, entry->written)) {
		add_inner(search, entry->name,
		          (struct secrecy_scan){.rest = entry->written, .name = entry->name});
		return;
	}

	struct found_secret found = {entry->name, entry->written, dotenv_value(entry, search->arena),
	                             .is_variable = !dotenv_is_computed(entry)};
	table_put(&search->variables, entry->name, add(search, found));
}

static bool fail_at(struct slice text, const char *place, struct error *error)
{
	size_t line = 1;

	for (const char *next = text.data; next < place; next++)
		line += *next == '\n';
	return error_set(error, "is not in dotenv's syntax at line %zu", line);
}

static bool search_dotenv(struct search *search, struct slice text, struct error *error)
{
	struct dotenv_entry entry;
	struct slice rest = text;
	enum dotenv_step step;

	while ((step = dotenv_next(&rest, &entry)) == DOTENV_ENTRY) {
		/* A line of base64 can pass for a name. */
		if (secrecy_looks_random(entry.name) && entry.written.length <= 1)
			return fail_at(text, entry.name.data, error);
		if (entry.name.length)
			add_variable(search, &entry);
		add_comment(search, entry.comment);
	}
	return step == DOTENV_END || fail_at(text, rest.data, error);
}

/* Returns a rule for all below HOST[:PORT][/PATH], or NULL if that has a pattern's characters. */
static const char *rule_below(struct search *search, const char *start, struct slice address)
{
	while (slice_ends_with(address, SLICE("/")))
		address.length--;
	if (address.length == 0 || !word_has_only(address, ".-_:/~@"))
		return NULL;
	return arena_format(search->arena, "%s%.*s/**", start, SLICE_ARGS(address));
}

static void search_npmrc_line(struct search *search, struct slice line)
{
	struct slice value = line, key;

	slice_cut(&value, '=', &key);
	key = npmrc_unquote(key);
	value = npmrc_unquote(value);
	if (key.length == 0 || value.length == 0) {
		add_inner(search, SLICE(""), (struct secrecy_scan){.rest = line});
		return;
	}

	struct slice address = slice_head(key, slice_find(key, SLICE(":_authToken")));
	bool has_address = address.length < key.length && slice_take_prefix(&address, SLICE("//"));
	const char *colon = memrchr(key.data, ':', key.length);
	struct slice name = slice_skip(key, colon ? (size_t)(colon + 1 - key.data) : 0);
	if (secrecy_is_whole(name, value))
		add(search,
		    (struct found_secret){
				NPMRC_NAME, value, value,
				.to = has_address ? rule_below(search, "GET HEAD https://", address) : NULL});
	else
		add_inner(search, NPMRC_NAME, (struct secrecy_scan){.rest = value});
	add_inner(search, SLICE(""),
	          (struct secrecy_scan){
				  .rest = slice_skip(line, (size_t)(value.data - line.data) + value.length)});
}

static void search_git_line(struct search *search, struct slice line)
{
	struct slice rest = line, key, address;

	slice_cut(&rest, '=', &key);
	if (slice_equal_caseless(slice_trim(key), SLICE("extraHeader")) &&
	    slice_cut(&rest, ':', &key)) {
		struct slice value = slice_trim(rest);
		value.length -= slice_ends_with(value, SLICE("\""));
		if (value.length)
			add(search, (struct found_secret){GIT_NAME, value, .value = value});
		return;
	}
	for (size_t at; (at = slice_find(line, SLICE("://"))) < line.length;) {
		bool is_https = slice_ends_with(slice_head(line, at), SLICE("https"));

		line = slice_skip(line, at + strlen("://"));
		struct slice token = secrecy_take_login(&line);
		if (token.length == 0)
			continue;
		rest = line;
		slice_cut(&rest, '"', &address);
		add(search,
		    (struct found_secret){
				GIT_NAME, token, decode_percent(token, search->arena),
				.to = is_https ? rule_below(search, "https://", word_take(&address)) : NULL});
	}
}

static void search_lines(struct search *search, struct slice text)
{
	bool is_npmrc = search->format == REDACT_NPMRC;

	if (table_get(&search->names->plain, is_npmrc ? NPMRC_NAME : GIT_NAME))
		return;
	for (struct slice line; text.length;) {
		slice_cut(&text, '\n', &line);
		line.length -= slice_ends_with(line, SLICE("\r"));
		(is_npmrc ? search_npmrc_line : search_git_line)(search, line);
	}
}

bool redact_find(enum redact_format format, struct slice text, const struct redact_names *names,
                 struct arena *arena, struct found_secret **secrets, struct error *error)
{
	struct search search = {format, names, arena, .end = secrets};
	bool is_valid = true;

	*secrets = NULL;
	if (format == REDACT_DOTENV)
		is_valid = search_dotenv(&search, text, error);
	else
		search_lines(&search, text);
	table_release(&search.variables);
	return is_valid;
}

void redact_write(struct buffer *out, struct slice text, const struct found_secret *secrets)
{
	for (const struct found_secret *secret = secrets; secret; secret = secret->next) {
		size_t before = (size_t)(secret->written.data - text.data);

		buffer_add(out, slice_head(text, before));
		buffer_add(out, secret->placeholder);
		text = slice_skip(text, before + secret->written.length);
	}
	buffer_add(out, text);
}

static bool pick_variable(struct slice text, const char *name, struct arena *arena,
                          struct slice *value, struct error *error)
{
	struct dotenv_entry entry, last = {0};
	struct slice rest = text;
	enum dotenv_step step;

	while ((step = dotenv_next(&rest, &entry)) == DOTENV_ENTRY)
		if (slice_equal(entry.name, slice_of(name)))
			last = entry;
	if (step == DOTENV_INVALID)
		return fail_at(text, rest.data, error);
	if (last.name.length == 0)
		return error_set(error, "has no %s", name);
	*value = dotenv_value(&last, arena);
	return !dotenv_is_computed(&last) ||
	       error_set(error, "makes %s from a variable or a command; for text with a $, use '...'",
	                 name);
}

bool redact_pick(struct slice text, const char *key, struct arena *arena, struct slice *value,
                 struct error *error)
{
	const struct redact_names all = {.are_all_secret = true};
	struct found_secret *secret;

	if (!ascii_is_digit(key[0]))
		return pick_variable(text, key, arena, value, error);
	if (!redact_find((enum redact_format)(key[0] - '0'), text, &all, arena, &secret, error))
		return false;
	while (secret && strcmp(secret->digest, key) != 0)
		secret = secret->next;
	if (!secret)
		return error_set(error, "does not hold a value that was accepted when the run began");
	*value = secret->value;
	return true;
}
