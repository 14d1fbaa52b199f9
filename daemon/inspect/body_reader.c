/* Reads a request's body once for all of a call's inspectors: one decoder, and one JSON pass. */
#include "base/codec/decoder.h"
#include "base/memory.h"
#include "base/text/name.h"
#include "daemon/inspect/inspection.h"
#include "daemon/inspect/plain_reading.h"
#include "policy/decide/decide.h"

#include <stdlib.h>

enum {
	STEP_MAX = 16 * 1024,
	/* Empty blocks and frames cost time and give no output, so a step's input is limited too. */
	CODED_STEP_MAX = 2 * 1024,
};

struct body_reader {
	struct json_pass *json; /* NULL unless an inspector listens */
	struct decoder *decoder;
	bool decoder_has_more;
	struct buffer decoded; /* not read yet */
	struct buffer start;   /* of a compressed body, as it was sent */
	bool is_start_checked, has_ended;
};

static bool find_coding(struct body_reader *reader, const struct fields *fields,
                        struct failure *failure)
{
	for (size_t i = 0; i < fields->count; i++) {
		const struct field *field = &fields->items[i];
		if (!slice_equal_caseless(field->name, SLICE("content-encoding")) ||
		    slice_equal_caseless(field->value, SLICE("identity")))
			continue;
		enum content_coding coding = coding_named(field->value);
		if (reader->decoder || coding == CODING_OTHER)
			return failure_malformed(
				failure,
				"a body that is inspected has at most one coding: gzip, deflate, zstd or br");
		reader->decoder = decoder_new(coding, DECODER_STRICT);
		reader->decoded = buffer_growing(STEP_MAX);
		reader->start = buffer_growing(PLAIN_READING_START);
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

bool inspection_may_stream(const struct inspection *first)
{
	for (const struct inspection *each = first; each; each = each->next)
		if (!each->is_done && !inspection_inspector(each)->streams)
			return false;
	return true;
}

static bool check_length(const struct inspection *first, uint64_t length, struct failure *failure)
{
	if (length <= HELD_BODY_MAX)
		return true;
	if (!inspection_may_stream(first))
		return failure_set(failure, REASON_TOO_LARGE,
		                   "a body that is inspected has at most 16 MiB");
	return length <= STREAMED_BODY_MAX ||
	       failure_set(failure, REASON_TOO_LARGE, "a prompt has at most 256 MiB");
}

static bool note_progress(struct inspection *inspection, enum progress progress)
{
	inspection->is_done = progress == PARSE_DONE;
	return progress != PARSE_INVALID;
}

static bool are_done(const struct inspection *first)
{
	while (first && first->is_done)
		first = first->next;
	return !first;
}

static bool begin(struct inspection *first, struct failure *failure)
{
	const struct message *request = first->request;

	first->has_begun = true;
	first->reader = NEW(struct body_reader);
	for (struct inspection *each = first; each; each = each->next) {
		each->intent.kind = each->kind;
		each->intent.next = each->next ? &each->next->intent : NULL;
		each->reader = first->reader;
	}
	if (!check_lookalikes(&request->fields, failure) ||
	    (request->body != BODY_NONE && !find_coding(first->reader, &request->fields, failure)))
		return false;
	for (struct inspection *each = first; each; each = each->next)
		if (!note_progress(each, inspection_inspector(each)->begin(each, failure)))
			return false;
	first->reads_json = first->reader->json && !are_done(first);
	if (first->reads_json && first->listener)
		json_pass_listen(first->reader->json, first->listener);
	/* JSON is read to its end, so its announced length can be refused at once. */
	return !first->reads_json || check_length(first, request->length, failure);
}

static bool show_bytes(struct inspection *first, struct slice piece, struct failure *failure)
{
	for (struct inspection *each = first; each; each = each->next) {
		const struct inspector *inspector = inspection_inspector(each);
		if (!each->is_done && inspector->read &&
		    !note_progress(each, inspector->read(each, piece, failure)))
			return false;
	}
	return true;
}

/* Takes bytes from the front of `*text`. No step reaches across a limit on the body's length. */
static bool read_decoded(struct inspection *first, struct slice *text, struct failure *failure)
{
	struct body_reader *reader = first->reader;
	struct slice piece =
		slice_head(*text, size_min(STEP_MAX, HELD_BODY_MAX - first->decoded % HELD_BODY_MAX));
	struct slice rest = reader->json ? piece : SLICE("");

	if (!check_length(first, first->decoded + 1, failure) ||
	    (reader->json && !json_pass_step(reader->json, &rest, failure)))
		return false;
	piece.length -= rest.length;
	first->decoded += piece.length;
	*text = slice_skip(*text, piece.length);
	return show_bytes(first, piece, failure);
}

static bool check_start(const struct inspection *first, struct failure *failure)
{
	struct body_reader *reader = first->reader;

	if (!reader->decoder || reader->is_start_checked)
		return true;
	reader->is_start_checked = true;
	return !plain_reading_exists(first->request, buffer_slice(&reader->start)) ||
	       failure_malformed(failure,
	                         "its compressed body could also be read as an uncompressed one");
}

static bool decode(struct inspection *first, struct slice *sent, struct failure *failure)
{
	struct body_reader *reader = first->reader;
	struct slice piece = slice_head(*sent, CODED_STEP_MAX), rest = piece;
	size_t known = buffer_length(&reader->start);

	if (known < PLAIN_READING_START)
		buffer_add(&reader->start, slice_head(slice_skip(*sent, known - first->taken),
		                                      PLAIN_READING_START - known));

	enum decoder_result result = decoder_read(reader->decoder, &rest, &reader->decoded, STEP_MAX);
	reader->decoder_has_more = result != DECODER_NEEDS_INPUT;
	first->taken += piece.length - rest.length;
	*sent = slice_skip(*sent, piece.length - rest.length);
	/* What was decoded before a failure is read first, as if it had come in an earlier piece. */
	if (result == DECODER_FAILED && buffer_length(&reader->decoded) == 0)
		return failure_malformed(failure, decoder_error(reader->decoder));
	return first->taken < PLAIN_READING_START || check_start(first, failure);
}

static bool read_coded(struct inspection *first, struct slice *sent, struct failure *failure)
{
	struct buffer *decoded = &first->reader->decoded;

	if (buffer_length(decoded) == 0)
		return check_length(first, first->taken, failure) && decode(first, sent, failure);

	struct slice text = buffer_slice(decoded);
	bool is_read = read_decoded(first, &text, failure);
	buffer_consume(decoded, buffer_length(decoded) - text.length);
	return is_read;
}

static bool read_plain(struct inspection *first, struct slice *sent, struct failure *failure)
{
	bool is_read = read_decoded(first, sent, failure);

	first->taken = first->decoded;
	return is_read;
}

static bool end_body(struct inspection *first, struct failure *failure)
{
	struct body_reader *reader = first->reader;

	reader->has_ended = true;
	if (reader->decoder && !decoder_is_complete(reader->decoder))
		return failure_malformed(failure, "its compressed body is cut short");
	return !reader->json || first->decoded == 0 || json_pass_finish(reader->json, failure);
}

static bool finish(struct inspection *first, struct failure *failure)
{
	if (!first->reader->has_ended && !end_body(first, failure))
		return false;
	while (first->is_done)
		first = first->next;
	return note_progress(first, inspection_inspector(first)->finish(first, failure));
}

static bool has_unread(const struct body_reader *reader, struct slice sent)
{
	return sent.length || reader->decoder_has_more || buffer_length(&reader->decoded);
}

/* The last byte always waits, since it may be the one that completes a body of known length. */
static void clear_bytes(struct inspection *first)
{
	const struct body_reader *reader = first->reader;
	size_t waiting = 1 + (reader->decoder ? decoder_pending(reader->decoder) : 0);

	if (first->taken > first->cleared + waiting && (!reader->decoder || reader->is_start_checked) &&
	    !(reader->json && json_pass_is_whole(reader->json)))
		first->cleared = first->taken - waiting;
}

static bool work(struct inspection *first, struct slice *sent, bool is_whole,
                 struct failure *failure)
{
	if (!first->has_begun)
		return begin(first, failure);
	if (has_unread(first->reader, *sent))
		return (first->reader->decoder ? read_coded : read_plain)(first, sent, failure);
	return !is_whole || finish(first, failure);
}

static enum inspection_result weigh(struct inspection *first)
{
	for (struct inspection *each = first; each; each = each->next)
		if (policy_weigh_step(each->sandbox, each->target, &each->intent))
			return INSPECTION_HAS_MORE;
	return INSPECTION_DONE;
}

enum inspection_result inspection_step(struct inspection *first, struct slice *sent, bool is_whole,
                                       struct failure *failure)
{
	if (are_done(first))
		return weigh(first);
	if (!work(first, sent, is_whole, failure) ||
	    (are_done(first) && !check_start(first, failure))) {
		if (failure->reason == REASON_TOO_LARGE)
			failure->status = 413;
		if (inspection_inspector(first)->amend_failure)
			inspection_inspector(first)->amend_failure(first, failure);
		inspection_release(first);
		return INSPECTION_FAILED;
	}
	if (are_done(first)) {
		inspection_release(first);
		return weigh(first);
	}
	if (is_whole || has_unread(first->reader, *sent))
		return INSPECTION_HAS_MORE;
	clear_bytes(first);
	return INSPECTION_NEEDS_INPUT;
}

struct json_pass *inspection_json(struct inspection *inspection)
{
	if (!inspection->reader->json)
		inspection->reader->json = json_pass_new();
	return inspection->reader->json;
}

size_t inspection_held(const struct inspection *first)
{
	const struct body_reader *reader = first ? first->reader : NULL;
	size_t held = 0;

	if (!reader)
		return 0;
	for (const struct inspection *each = first; each; each = each->next)
		held += each->held;
	return held + json_pass_size(reader->json) + decoder_size(reader->decoder) +
	       reader->decoded.capacity;
}

void inspection_release(struct inspection *first)
{
	struct body_reader *reader = first ? first->reader : NULL;

	if (!reader)
		return;
	for (struct inspection *each = first; each; each = each->next) {
		const struct inspector *inspector = inspection_inspector(each);
		if (each->state && inspector->release)
			inspector->release(each);
		each->reader = NULL;
	}
	json_pass_free(reader->json);
	decoder_free(reader->decoder);
	buffer_release(&reader->decoded);
	buffer_release(&reader->start);
	free(reader);
}
