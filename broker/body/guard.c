#include "broker/body/guard.h"

#include "base/codec/decoder.h"
#include "base/memory.h"
#include "base/text/name.h"
#include "broker/body/parameters.h"
#include "broker/swap/foreign.h"

#include <stdlib.h>

enum {
	STEP_MAX = 1024,
	DECODED_MAX = 16 * 1024 * 1024,
};

/* Flags: the formats in which a server could read a body. */
enum format {
	FORMAT_FORM = 1,
	FORMAT_MULTIPART = 2,
	FORMAT_DECLARED_JSON = 4,
	FORMAT_UNDECLARED_JSON = 8,
	FORMAT_JSON = FORMAT_DECLARED_JSON | FORMAT_UNDECLARED_JSON,
};

struct guarded_name {
	struct slice name;
	unsigned formats;
	struct guarded_name *next;
};

struct guard {
	struct filter filter;
	struct parameter_judge judge;
	struct arena arena;
	struct secret_set placeholders; /* only `placeholder` is set in each item */
	struct guarded_name *names;
	unsigned formats, running; /* all formats to check, and those of the running reader */
	uint64_t left;             /* bytes still to come, if the body's length is known */
	bool is_sized, has_ended;
	bool (*must_yield)(void);
	size_t taken;            /* of the data that waits while the filter is paused */
	struct decoder *decoder; /* NULL unless the body is in gzip */
	size_t decoded_length;
	struct form_reader form;
	struct json_parameter_reader json;
	struct multipart_reader multipart;
};

/*
 * The guard does not look for a query parameter in JSON, where a name such as "key" is ordinary
 * data. Only a server that expects JSON parses a body as JSON regardless of its type.
 */
static unsigned formats_of_place(enum place_kind kind)
{
	switch (kind) {
	case PLACE_QUERY:
		return FORMAT_FORM | FORMAT_MULTIPART;
	case PLACE_FORM:
		return FORMAT_FORM | FORMAT_MULTIPART | FORMAT_DECLARED_JSON;
	case PLACE_JSON:
		return FORMAT_FORM | FORMAT_MULTIPART | FORMAT_JSON;
	default:
		return 0;
	}
}

static bool is_content_type(const struct field *field)
{
	return name_reads_as(field->name, SLICE("content-type")) && field->value.length;
}

static bool mentions(struct slice text, const char *word)
{
	return slice_find_caseless(text, slice_of(word)) < text.length;
}

static bool is_grpc(struct slice type)
{
	return slice_starts_with(type, SLICE("application/grpc"));
}

/* Matches loosely, since servers differ on where a type ends and on which of several counts. */
static unsigned formats_of_type(struct slice type)
{
	bool says_json = mentions(slice_head(type, slice_find(type, SLICE(";"))), "json");

	return (mentions(type, "x-www-form-urlencoded") ? FORMAT_FORM : 0U) |
	       (mentions(type, "multipart/") ? FORMAT_MULTIPART : 0U) |
	       (says_json && !is_grpc(type) ? FORMAT_JSON : FORMAT_UNDECLARED_JSON);
}

static unsigned formats_of_head(const struct body_head *head)
{
	unsigned formats = 0;
	bool has_type = false;

	for (size_t i = 0; i < head->fields.count; i++) {
		const struct field *field = &head->fields.items[i];
		if (!is_content_type(field))
			continue;
		formats |= formats_of_type(field->value);
		has_type |= slice_equal_caseless(field->name, SLICE("content-type"));
	}
	/* Rack takes a POST without a type for a form. */
	if (!has_type && slice_equal_caseless(head->method, SLICE("POST")))
		formats |= FORMAT_FORM;
	return has_type ? formats : formats | FORMAT_UNDECLARED_JSON;
}

static unsigned formats_of_places(const struct secret_set *local)
{
	unsigned formats = 0;
	const struct place *place;

	for (struct guarded_places walk = {.local = local}; (place = foreign_next_place(&walk));)
		formats |= formats_of_place(place->kind);
	return formats;
}

bool body_guard_is_needed(const struct secret_set *local, const struct body_head *head)
{
	unsigned formats = formats_of_places(local);

	return formats && formats & formats_of_head(head);
}

static bool wants(const struct parameter_judge *judge, struct slice name)
{
	const struct guard *guard = CONTAINER_OF(judge, struct guard, judge);

	for (const struct guarded_name *guarded = guard->names; guarded; guarded = guarded->next)
		if (guarded->formats & guard->running && name_reads_as(name, guarded->name))
			return true;
	return false;
}

static enum reason judge_value(const struct parameter_judge *judge, const struct slice *value)
{
	const struct guard *guard = CONTAINER_OF(judge, struct guard, judge);

	return value && !foreign_is_credential(&guard->placeholders, *value)
	           ? REASON_NONE
	           : REASON_FOREIGN_CREDENTIAL;
}

static bool select_formats(struct guard *guard, unsigned formats)
{
	guard->running = guard->formats & formats;
	return guard->running != 0;
}

static enum reason run_readers(struct guard *guard, const struct slice *data)
{
	enum reason reason = REASON_NONE;

	if (select_formats(guard, FORMAT_FORM))
		reason = form_reader_feed(&guard->form, data, &guard->judge);
	if (reason == REASON_NONE && select_formats(guard, FORMAT_MULTIPART))
		reason = multipart_reader_feed(&guard->multipart, data, &guard->judge);
	if (reason == REASON_NONE && select_formats(guard, FORMAT_JSON))
		reason = json_parameter_reader_feed(&guard->json, data, &guard->judge);
	return reason;
}

/* Only the JSON reader gets a compressed body, so decoding stops when that reader is done. */
static enum reason read_coded(struct guard *guard, struct slice *data, bool *has_more)
{
	char room[STEP_MAX];
	struct buffer out = buffer_fixed(room, sizeof room);
	enum decoder_result result = decoder_read(guard->decoder, data, &out, sizeof room);
	struct slice decoded = buffer_slice(&out);

	guard->decoded_length += decoded.length;
	if (guard->decoded_length > DECODED_MAX)
		return REASON_TOO_LARGE;

	enum reason reason = run_readers(guard, &decoded);
	if (reason != REASON_NONE || guard->json.state == JSON_BODY_DONE)
		return reason;
	*has_more = result == DECODER_HAS_MORE;
	return result == DECODER_FAILED ? REASON_MALFORMED : REASON_NONE;
}

static enum reason end_body(struct guard *guard)
{
	if (guard->has_ended)
		return REASON_NONE;
	guard->has_ended = true;
	return run_readers(guard, NULL);
}

enum reason body_guard_step(struct filter *filter, struct slice *data, bool *has_more)
{
	struct guard *guard = (struct guard *)filter;
	struct slice piece = slice_head(*data, STEP_MAX), rest = SLICE("");
	enum reason reason = REASON_NONE;

	*has_more = false;
	if (!guard->decoder) {
		reason = run_readers(guard, &piece);
	} else if (guard->json.state != JSON_BODY_DONE) {
		rest = piece;
		reason = read_coded(guard, &rest, has_more);
	}
	*data = slice_skip(*data, piece.length - rest.length);
	*has_more |= data->length > 0;
	guard->left -= size_min(piece.length - rest.length, guard->left);
	/* If the length is known, the last byte completes the request, so judge before it leaves. */
	return reason == REASON_NONE && guard->is_sized && guard->left == 0 && !*has_more
	           ? end_body(guard)
	           : reason;
}

enum reason body_guard_read(struct filter *filter, const struct slice *data)
{
	enum reason reason = REASON_NONE;

	if (!data)
		return end_body((struct guard *)filter);

	struct slice rest = *data;
	for (bool has_more = true; has_more && reason == REASON_NONE;)
		reason = body_guard_step(filter, &rest, &has_more);
	return reason;
}

void body_guard_pause_when(struct filter *filter, bool (*must_yield)(void))
{
	((struct guard *)filter)->must_yield = must_yield;
}

/* None of the data is passed on until all of it is checked. */
static enum reason feed(struct filter *filter, struct slice data, struct buffer *out)
{
	struct guard *guard = (struct guard *)filter;
	struct slice rest = slice_skip(data, guard->taken);

	for (bool has_more = true; has_more;) {
		enum reason reason = body_guard_step(filter, &rest, &has_more);
		if (reason != REASON_NONE)
			return reason;
		guard->taken = has_more ? data.length - rest.length : 0;
		if (has_more && guard->must_yield && guard->must_yield())
			return filter_pause(filter, data);
	}
	buffer_add(out, data);
	return REASON_NONE;
}

static enum reason finish(struct filter *filter, struct buffer *out)
{
	(void)out;
	return body_guard_read(filter, NULL);
}

static void free_guard(struct filter *filter)
{
	struct guard *guard = (struct guard *)filter;

	decoder_free(guard->decoder);
	json_parameter_reader_release(&guard->json);
	multipart_reader_release(&guard->multipart);
	arena_release(&guard->arena);
	free(guard);
}

/* In the accepted charsets, each ASCII character has one encoding, the same as in UTF-8. */
static bool has_plain_charset(struct slice type)
{
	const struct slice word = SLICE("charset");

	for (size_t at; (at = slice_find_caseless(type, word)) < type.length;) {
		struct slice charset;
		type = slice_skip(type, at + word.length);
		slice_cut(&type, ';', &charset);
		if (!slice_take_prefix(&charset, SLICE("=")))
			return false;
		charset = slice_trim(charset);
		if (slice_take_prefix(&charset, SLICE("\"")) && slice_ends_with(charset, SLICE("\"")))
			charset.length--;
		if (!slice_is_listed(charset, "utf-8 utf8 us-ascii iso-8859-1 latin1 windows-1252"))
			return false;
	}
	return true;
}

/*
 * Accepts gzip only if JSON is the only format to check. A server that ignores Content-Encoding
 * cannot parse gzip as JSON, but it could find a form's field among the compressed bytes.
 */
static bool begin_decoding(struct guard *guard, const struct field *field)
{
	if (guard->decoder || guard->formats & ~(unsigned)FORMAT_JSON ||
	    coding_named(field->value) != CODING_GZIP)
		return false;
	guard->decoder = decoder_new(CODING_GZIP, DECODER_STRICT);
	guard->filter.held += decoder_size(guard->decoder);
	return true;
}

/* Sets up the readers. Returns NULL, or the reason why they could not see what a server sees. */
static const char *read_head(struct guard *guard, const struct body_head *head)
{
	bool has_boundary = false;

	for (size_t i = 0; i < head->fields.count; i++) {
		const struct field *field = &head->fields.items[i];
		if (name_reads_as(field->name, SLICE("content-encoding")) && field->value.length &&
		    !slice_equal_caseless(field->value, SLICE("identity")) && !begin_decoding(guard, field))
			return "a body that may hold a credential cannot be compressed, except JSON with gzip";

		unsigned formats =
			is_content_type(field) ? formats_of_type(field->value) & guard->formats : 0;
		guard->json.is_grpc |= formats && is_grpc(field->value);
		if (formats && !has_plain_charset(field->value))
			return "a body that may hold a credential must be in UTF-8 or ISO-8859-1";
		if (!(formats & FORMAT_MULTIPART))
			continue;
		if (has_boundary || !multipart_reader_begin(&guard->multipart, field->value))
			return "a multipart body needs exactly one boundary, with no comma or semicolon in it";
		has_boundary = true;
	}
	return NULL;
}

static void copy_secrets(struct guard *guard, const struct secret_set *local)
{
	struct held_secret *items = ARENA_NEW(&guard->arena, struct held_secret, local->count);
	const struct place *place;

	for (size_t i = 0; i < local->count; i++)
		items[i].placeholder = arena_copy(&guard->arena, local->items[i].placeholder);
	guard->placeholders = (struct secret_set){items, local->count};
	for (struct guarded_places walk = {.local = local}; (place = foreign_next_place(&walk));) {
		struct guarded_name *guarded = ARENA_NEW(&guard->arena, struct guarded_name, 1);
		*guarded = (struct guarded_name){arena_copy(&guard->arena, place_parameter_name(place)),
		                                 formats_of_place(place->kind), guard->names};
		guard->names = guarded;
	}
}

struct filter *body_guard_new(const struct secret_set *local, const struct body_head *head,
                              const char **cause)
{
	static const struct filter_kind kind = {feed, finish, free_guard};
	struct guard *guard = NEW(struct guard);

	guard->filter = (struct filter){.kind = &kind, .held = sizeof *guard};
	guard->judge = (struct parameter_judge){wants, judge_value};
	guard->formats = formats_of_head(head) & formats_of_places(local);
	guard->left = head->length;
	guard->is_sized = head->length > 0;
	guard->json.is_declared = guard->formats & FORMAT_DECLARED_JSON;
	copy_secrets(guard, local);
	*cause = read_head(guard, head);
	if (!*cause)
		return &guard->filter;
	free_guard(&guard->filter);
	return NULL;
}
