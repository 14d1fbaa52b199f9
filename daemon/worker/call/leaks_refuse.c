#include "daemon/worker/call/leaks_refuse.h"

#include "base/hash.h"
#include "daemon/wire/http/content.h"
#include "daemon/worker/call/call_leaks.h"
#include "daemon/worker/call/call_state.h"

enum {
	/* A body up to this length is searched before its origin hears of the call. */
	GATHERED_MAX = 1024 * 1024
};

static const struct failure unreadable = {
	.reason = REASON_MALFORMED,
	.cause = "its body must be searched for secrets, and is not valid in its encoding"};

static bool is_compressed(const struct message *request)
{
	enum content_coding coding = content_coding_of(request);

	return coding != CODING_NONE && coding != CODING_OTHER;
}

bool leaks_refuse_needs_body(const struct call *call)
{
	const struct message *request = &call->request;

	return call->leaks.mode == LEAKS_REFUSE && request->body != BODY_NONE &&
	       ((request->body == BODY_SIZED && request->length <= GATHERED_MAX) ||
	        (call->leaks.is_prompt && is_compressed(request)));
}

/* Judges the matches so far. Those in a copy are settled when the copy is complete. */
static bool check(struct body_search *body, bool is_readable, struct failure *failure)
{
	struct call *call = body->call;
	const struct leak_body *reader = &body->reader;

	if (reader->search.has_masked_key)
		return call_leaks_fail(call, failure);
	if (reader->search.found && (!call->leaks.is_prompt || reader->copy.overflowed ||
	                             (reader->is_websocket && !reader->is_text_message)))
		return call_leaks_fail(call, failure);
	call->leaks.held = buffer_length(&body->waiting) + leak_body_size(reader);
	call->leaks.has_masked |= reader->search.found > 0;
	*failure = unreadable;
	return is_readable;
}

/* Nothing is compressed again, so a prompt that was masked is sent as it was decoded. */
static void send_decoded(struct call *call, struct buffer *decoded)
{
	buffer_release(&call->kept);
	call->kept = *decoded;
	*decoded = (struct buffer){0};
	call->request.fields = fields_without(&call->request.fields, "Content-Encoding", &call->arena);
	call->request.body = BODY_SIZED;
	call->request.has_length = true;
	call->request.length = buffer_length(&call->kept);
}

enum progress leaks_refuse_search_kept(struct call *call, struct failure *failure)
{
	if (call->leaks.mode != LEAKS_REFUSE || call->request.body == BODY_NONE ||
	    call_leaks_body(call)->is_done)
		return PARSE_DONE;

	struct body_search *body = call_leaks_body(call);
	struct leak_body *reader = &body->reader;
	/* The inspectors keep what they have not cleared, and it comes through the filter later. */
	struct slice rest =
		slice_skip(slice_head(buffer_slice(&call->kept),
	                          call->streams ? call->inspections->cleared : SIZE_MAX),
	               (size_t)reader->taken);
	enum leak_step step;

	do {
		step = leak_body_step(reader, &rest);
		if (!check(body, step != LEAK_UNREADABLE, failure))
			return PARSE_INVALID;
	} while (step != LEAK_NEEDS_INPUT && !time_share_must_yield());
	if (step != LEAK_NEEDS_INPUT)
		return call_may_hold(call, failure) ? PARSE_INCOMPLETE : PARSE_INVALID;
	if (call->streams || !call_is_received(call))
		return PARSE_DONE;
	if (!check(body, leak_body_end(reader), failure))
		return PARSE_INVALID;
	body->is_done = true;
	if (call->leaks.has_masked && !leak_body_is_plain(reader))
		send_decoded(call, &reader->copy);
	leak_body_release(reader);
	call->leaks.held = 0;
	return PARSE_DONE;
}

static enum reason pass_cleared(struct body_search *body, bool is_readable, struct buffer *out)
{
	struct call *call = body->call;
	struct leak_body *reader = &body->reader;
	size_t count = (size_t)(reader->cleared - body->passed);
	struct failure failure;
	uint8_t key[4];

	if (!check(body, is_readable, &failure)) {
		call->filter_failure = ARENA_NEW(&call->arena, struct failure, 1);
		*call->filter_failure = failure;
		return failure.reason;
	}
	if (count && reader->is_websocket && reader->search.found) {
		random_fill(key, sizeof key);
		frames_write_text(out, key, buffer_slice(&reader->copy));
		reader->search.found = 0;
	} else {
		buffer_add(out, slice_head(buffer_slice(&body->waiting), count));
	}
	buffer_consume(&body->waiting, count);
	body->passed += count;
	if (leak_body_is_plain(reader))
		reader->search.masked_from = body->passed;
	return REASON_NONE;
}

static enum reason feed(struct filter *filter, struct slice data, struct buffer *out)
{
	struct body_search *body = (struct body_search *)filter;

	buffer_add(&body->waiting, data);
	if (body->waiting.overflowed)
		return REASON_TOO_LARGE;
	for (;;) {
		struct slice rest =
			slice_skip(buffer_slice(&body->waiting), (size_t)(body->reader.taken - body->passed));
		enum leak_step step = leak_body_step(&body->reader, &rest);
		enum reason reason = pass_cleared(body, step != LEAK_UNREADABLE, out);

		if (reason != REASON_NONE || step == LEAK_NEEDS_INPUT)
			return reason;
		if (time_share_must_yield())
			return filter_pause(filter, SLICE(""));
	}
}

/* The part of a message that a WebSocket ends in is dropped. */
static enum reason finish(struct filter *filter, struct buffer *out)
{
	struct body_search *body = (struct body_search *)filter;

	if (body->reader.is_websocket)
		return REASON_NONE;
	return pass_cleared(body, leak_body_end(&body->reader), out);
}

static void release_filter(struct filter *filter)
{
	buffer_release(&((struct body_search *)filter)->waiting);
}

void leaks_refuse_add_filter(struct call *call)
{
	static const struct filter_kind kind = {feed, finish, release_filter};

	if (call->leaks.mode != LEAKS_REFUSE ||
	    (call->request.body == BODY_NONE && !call->request.websocket))
		return;

	struct body_search *body = call_leaks_body(call);
	if (body->is_done)
		return;
	body->passed = body->reader.cleared;
	buffer_add(&body->waiting, slice_skip(buffer_slice(&call->kept), (size_t)body->passed));
	buffer_truncate(&call->kept, (size_t)body->passed);
	if (body->reader.search.masked == &call->kept) {
		body->reader.search.masked = &body->waiting;
		body->reader.search.masked_from = body->passed;
	}
	body->filter.kind = &kind;
	filter_chain_add(&call->filters.to_origin, FILTER_LEAKS, &body->filter);
}
