#include "daemon/worker/call/metering.h"

#include "base/codec/encoding.h"
#include "base/json/writer.h"
#include "base/memory.h"
#include "broker/scrub/scrub.h"
#include "daemon/inspect/inspection.h"
#include "daemon/inspect/usage/usage_body.h"
#include "daemon/inspect/usage/usage_listener.h"
#include "daemon/io/loop.h"
#include "daemon/worker/core/quota.h"

#include <stdlib.h>

struct metering {
	const struct tenant *tenant;
	struct usage_body body;
	const struct inspection *inspection; /* NULL if the call has none */
	struct usage_listener listener;
	unsigned status; /* of the answer; 0 until it comes */
	uint64_t charged;
	bool filters_request; /* a filter reads it, in place of metering_read_request() */
	char detail[MODEL_NAME_MAX + 128];
};

/* Gemini's requests name the model in the path: /v1beta/models/NAME:generateContent. */
static struct slice model_in(struct slice path)
{
	static const struct slice before = SLICE_INIT("/models/");
	struct slice rest = slice_skip(path, slice_find(path, before) + before.length);

	return slice_head(rest, slice_find(rest, SLICE(":")));
}

/* Bedrock's path is /model/NAME/converse. If NAME is an ARN, its last part names the model. */
static void name_bedrock_model(struct usage *usage, struct slice path)
{
	static const struct slice before = SLICE_INIT("/model/");
	SCOPED(buffer_release) struct buffer decoded = buffer_growing(path.length);
	struct slice rest = slice_skip(path, slice_find(path, before) + before.length), name;

	percent_decode(&decoded, slice_head(rest, slice_find(rest, SLICE("/"))));
	for (rest = buffer_slice(&decoded); slice_cut(&rest, '/', &name);)
		continue;
	usage_name_model(usage, name);
}

struct metering *metering_new(struct arena *arena)
{
	return ARENA_NEW(arena, struct metering, 1);
}

void metering_listen(struct metering *metering, struct inspection *first)
{
	usage_listener_init(&metering->listener, &metering->body.usage);
	first->listener = &metering->listener.listener;
	metering->inspection = first;
}

/* Whether the inspection's pass reads the request, so that nothing here has to. */
static bool listens(const struct metering *metering)
{
	return metering->inspection && metering->inspection->reads_json;
}

void metering_begin(struct metering *metering, const struct tenant *tenant, enum meter_kind format,
                    const struct message *request)
{
	struct usage *usage = &metering->body.usage;

	metering->tenant = tenant;
	usage->format = format;
	usage->turn.asked_bytes = request->query.length;
	if (!listens(metering))
		usage_body_begin_request(&metering->body, request);
	if (usage->model[0])
		return;
	if (format == METER_BEDROCK)
		name_bedrock_model(usage, request->path);
	else
		usage_name_model(usage, model_in(request->path));
}

void metering_note_sent(struct metering *metering)
{
	metering->body.usage.turn.began = loop_now();
}

size_t metering_held(const struct metering *metering)
{
	return usage_body_held(&metering->body);
}

static bool was_turned_down(const struct metering *metering)
{
	return metering->status >= 300;
}

/* Charges the tokens used since the last charge. False if the sandbox has none left. */
static bool charge(struct metering *metering, struct failure *failure)
{
	struct tokens tokens = usage_so_far(&metering->body.usage);
	uint64_t before = metering->charged;

	metering->charged = tokens.input + tokens.output;
	return quota_spend_tokens(metering->tenant, metering->charged - before, failure);
}

bool metering_read_request(struct metering *metering, struct slice data, struct failure *failure)
{
	struct usage *usage = &metering->body.usage;
	uint64_t asked = usage->turn.asked_bytes;

	if ((metering->filters_request || listens(metering)) && !usage->is_session)
		return true;
	if (!usage_body_read_request(&metering->body, data) || !usage->is_session ||
	    charge(metering, failure))
		return true;
	usage->turn.asked_bytes = asked;
	return false;
}

bool metering_read_answer(struct metering *metering, struct slice data, struct failure *failure)
{
	struct usage *usage = &metering->body.usage;
	uint64_t turns = usage->turns_begun;

	if (was_turned_down(metering) || usage_body_is_compressed(&metering->body))
		return true;
	usage->now = loop_now();
	usage_body_read_answer(&metering->body, data);

	struct tokens tokens = usage_so_far(usage);
	if (turns == usage->turns_begun && tokens.input + tokens.output == metering->charged)
		return true;
	/* A turn that both began and ended in these bytes has been paid for, so it may pass. */
	return charge(metering, failure) || turns == usage->turns_begun || !usage->turn.began;
}

/* Reads a compressed body a step at a time, and passes on the bytes that it has read. */
struct metering_filter {
	struct filter filter;
	struct metering *metering;
};

static enum reason feed_answer(struct filter *filter, struct slice data, struct buffer *out)
{
	struct metering *metering = ((struct metering_filter *)filter)->metering;
	struct slice rest = data;
	struct failure spent;

	metering->body.usage.now = loop_now();
	bool has_more = usage_body_step_answer(&metering->body, &rest);
	struct tokens tokens = usage_so_far(&metering->body.usage);

	/* An answer that has begun is not cut when the tokens run out. */
	if (tokens.input + tokens.output != metering->charged)
		charge(metering, &spent);
	buffer_add(out, slice_head(data, data.length - rest.length));
	return has_more ? filter_pause(filter, rest) : REASON_NONE;
}

static void free_metering_filter(struct filter *filter)
{
	free(filter);
}

struct filter *metering_receive(struct metering *metering, const struct message *response)
{
	static const struct filter_kind kind = {feed_answer, NULL, free_metering_filter};

	metering->status = response->status;
	usage_body_begin_answer(&metering->body, response);
	if (was_turned_down(metering) || !usage_body_is_compressed(&metering->body))
		return NULL;

	struct metering_filter *reading = NEW(struct metering_filter);
	*reading = (struct metering_filter){{.kind = &kind}, metering};
	return &reading->filter;
}

bool metering_step_request(struct metering *metering, struct slice *data)
{
	return !listens(metering) && usage_body_step_request(&metering->body, data);
}

static enum reason feed_request(struct filter *filter, struct slice data, struct buffer *out)
{
	struct slice rest = data;
	bool has_more = metering_step_request(((struct metering_filter *)filter)->metering, &rest);

	buffer_add(out, slice_head(data, data.length - rest.length));
	return has_more ? filter_pause(filter, rest) : REASON_NONE;
}

struct filter *metering_request_filter(struct metering *metering)
{
	static const struct filter_kind kind = {feed_request, NULL, free_metering_filter};

	if (!metering->body.request_decoder)
		return NULL;

	struct metering_filter *reading = NEW(struct metering_filter);
	*reading = (struct metering_filter){{.kind = &kind}, metering};
	metering->filters_request = true;
	return &reading->filter;
}

static void describe(struct metering *metering, const struct scanner *scanner,
                     struct audit_outcome *outcome)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct usage *usage = &metering->body.usage;
	bool is_secret = false;
	struct buffer detail = buffer_fixed(metering->detail, sizeof metering->detail);

	/* The model's name comes from the answer before scrubbing, so it could be a secret. */
	if (scanner)
		scrub_text(scanner, &is_secret, slice_of(usage->model), &arena);
	if (is_secret)
		usage->model[0] = '\0';
	outcome->model = slice_of(usage->model);
	outcome->input_tokens = usage->settled.input;
	outcome->output_tokens = usage->settled.output;
	outcome->flags |= usage->is_estimated ? AUDIT_USAGE_ESTIMATED : 0;
	jsonw_open(&detail, NULL, '{');
	jsonw_text(&detail, "model", usage->model[0] ? usage->model : NULL);
	jsonw_number(&detail, "input_tokens", outcome->input_tokens);
	jsonw_number(&detail, "output_tokens", outcome->output_tokens);
	jsonw_close(&detail, '}');
	outcome->detail = buffer_slice(&detail);
}

void metering_end(struct metering *metering, enum metering_end end, const struct scanner *scanner,
                  struct audit_outcome *outcome)
{
	struct failure spent;

	usage_body_release(&metering->body);
	if (was_turned_down(metering) || (end == METERING_UNASKED && metering->status == 0))
		return;
	if (listens(metering))
		metering->body.usage.turn.asked_bytes += metering->inspection->decoded;
	metering->body.usage.now = loop_now();
	usage_finish(&metering->body.usage, end == METERING_WHOLE);
	charge(metering, &spent);
	describe(metering, scanner, outcome);
}
