#include "daemon/inspect/inspection.h"

#include "base/codec/decoder.h"
#include "base/memory.h"
#include "base/text/name.h"
#include "daemon/inspect/plain_reading.h"
#include "policy/decide/decide.h"

#include <stdlib.h>

enum {
	/* The step is small, so that little more is decoded than the inspector needs. */
	DECODE_STEP = 16 * 1024,
};

struct decoding {
	struct decoder *decoder;
	size_t taken; /* how many bytes of the compressed body have been decoded */
	struct buffer body;
};

#define ROW(KIND, name) &name##_inspector,
static const struct inspector *const inspectors[] = {INSPECTORS(ROW)};

static const struct failure too_large = {REASON_TOO_LARGE,
                                         "a body that is inspected has at most 16 MiB", 413, 0};

const struct inspector *inspection_inspector(const struct inspection *inspection)
{
	return inspectors[inspection->kind];
}

static bool find_coding(struct inspection *inspection, struct failure *failure)
{
	const struct fields *fields = &inspection->request->fields;

	for (size_t i = 0; i < fields->count; i++) {
		const struct field *field = &fields->items[i];
		if (!slice_equal_caseless(field->name, SLICE("content-encoding")) ||
		    slice_equal_caseless(field->value, SLICE("identity")))
			continue;
		enum content_coding coding = coding_named(field->value);
		if (inspection->decoding || coding == CODING_OTHER)
			return failure_malformed(
				failure,
				"a body that is inspected has at most one coding: gzip, deflate, zstd or br");
		inspection->decoding = NEW(struct decoding);
		inspection->decoding->decoder = decoder_new(coding, DECODER_STRICT);
		inspection->decoding->body = buffer_growing(HELD_BODY_MAX + DECODE_STEP);
	}
	return true;
}

/* CGI and similar servers read Content_Type as Content-Type, but inspectors would not. */
static bool check_lookalikes(const struct fields *fields, struct failure *failure)
{
	static const struct slice names[] = {SLICE_INIT("content-type"), SLICE_INIT("content-encoding"),
	                                     SLICE_INIT("mcp-method"), SLICE_INIT("mcp-name")};

	for (size_t i = 0; i < fields->count; i++)
		for (size_t j = 0; j < COUNT_OF(names); j++)
			if (name_reads_as(fields->items[i].name, names[j]) &&
			    !slice_equal_caseless(fields->items[i].name, names[j]))
				return failure_malformed(failure,
				                         "a field's name has an underscore for its hyphen");
	return true;
}

static enum progress read_plain(struct inspection *inspection, struct slice body, bool is_whole,
                                struct failure *failure)
{
	bool is_over = body.length > HELD_BODY_MAX;
	enum progress progress =
		inspection_inspector(inspection)
			->read(inspection, slice_head(body, HELD_BODY_MAX), is_whole && !is_over, failure);

	if (progress != PARSE_INCOMPLETE)
		return progress;
	if (is_over) {
		*failure = too_large;
		return PARSE_INVALID;
	}
	return is_whole ? inspection_malformed(failure, "its body is cut short") : progress;
}

static enum progress read_coded(struct inspection *inspection, struct slice sent, bool is_whole,
                                struct failure *failure)
{
	struct decoding *decoding = inspection->decoding;
	struct slice rest = slice_skip(sent, decoding->taken);
	enum decoder_result result;
	enum progress progress;

	do {
		result = decoder_read(decoding->decoder, &rest, &decoding->body, DECODE_STEP);
		decoding->taken = sent.length - rest.length;
		if (result == DECODER_FAILED)
			return inspection_malformed(failure, decoder_error(decoding->decoder));
		bool has_ended = result == DECODER_NEEDS_INPUT && decoder_is_complete(decoding->decoder);
		progress =
			read_plain(inspection, buffer_slice(&decoding->body), is_whole && has_ended, failure);
	} while (progress == PARSE_INCOMPLETE && result == DECODER_HAS_MORE);

	if (progress == PARSE_DONE && plain_reading_exists(inspection->request, sent))
		return inspection_malformed(
			failure, "its compressed body could also be read as an uncompressed one");
	if (progress == PARSE_INCOMPLETE && sent.length > HELD_BODY_MAX) {
		*failure = too_large;
		return PARSE_INVALID;
	}
	return progress == PARSE_INCOMPLETE && is_whole
	           ? inspection_malformed(failure, "its compressed body is cut short")
	           : progress;
}

enum progress inspection_read(struct inspection *inspection, struct slice sent, bool is_whole,
                              struct failure *failure)
{
	if (!inspection->has_begun) {
		inspection->has_begun = true;
		inspection->intent.kind = inspection->kind;
		if (!check_lookalikes(&inspection->request->fields, failure) ||
		    (inspection->request->body != BODY_NONE && !find_coding(inspection, failure)))
			return PARSE_INVALID;
	}
	enum progress progress =
		(inspection->decoding ? read_coded : read_plain)(inspection, sent, is_whole, failure);
	if (progress == PARSE_INVALID && failure->reason == REASON_TOO_LARGE)
		failure->status = too_large.status;
	if (progress != PARSE_INCOMPLETE)
		inspection_release(inspection);
	return progress;
}

size_t inspection_held(const struct inspection *inspection)
{
	const struct decoding *decoding = inspection->decoding;

	return decoding ? decoder_size(decoding->decoder) + buffer_length(&decoding->body) : 0;
}

void inspection_release(struct inspection *inspection)
{
	struct decoding *decoding = STEAL(inspection->decoding);

	if (decoding) {
		decoder_free(decoding->decoder);
		buffer_release(&decoding->body);
		free(decoding);
	}
}

bool inspection_add(struct inspection *inspection, const struct act_kind *kind, struct slice name,
                    struct failure *failure)
{
	if (intent_add(&inspection->intent, inspection->arena, kind, name))
		return true;
	*failure = (struct failure){REASON_TOO_LARGE,
	                            "it does over 65,536 things, or has a name over 1 KiB", 413, 0};
	return false;
}

bool inspection_permits(const struct inspection *inspection, const struct intent_act *act)
{
	return policy_permits_act(inspection->sandbox, inspection->target, act);
}

void inspection_reword(struct inspection *inspection, struct inspection_refusal *refusal,
                       const char *content_type, struct slice body)
{
	struct message *response = &refusal->answer.response;

	for (size_t i = 0; i < response->fields.count; i++)
		if (slice_equal_caseless(response->fields.items[i].name, SLICE("content-type")))
			response->fields.items[i].value = slice_of(content_type);
	response->body = body.length ? BODY_SIZED : BODY_NONE;
	response->length = body.length;
	refusal->answer.body = arena_copy(inspection->arena, body);
}
