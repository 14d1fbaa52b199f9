#include "daemon/inspect/usage/usage.h"

#include "base/os/clock.h"
#include "base/text/number.h"

/* Far above any real count, and low enough that no sum can wrap. */
#define COUNT_MAX (UINT64_C(1) << 40)

static uint64_t larger(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

static uint64_t smaller(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static void add(uint64_t *sum, uint64_t more)
{
	*sum = smaller(*sum + more, COUNT_MAX);
}

static uint64_t tokens_in(uint64_t bytes)
{
	return (bytes + USAGE_BYTES_A_TOKEN - 1) / USAGE_BYTES_A_TOKEN;
}

void usage_name_model(struct usage *usage, struct slice name)
{
	if (!model_name_is_valid(name))
		return;
	memcpy(usage->model, name.data, name.length);
	usage->model[name.length] = '\0';
}

static uint64_t estimate_output(const struct usage *usage, bool is_whole)
{
	const struct usage_turn *turn = &usage->turn;
	uint64_t seen = turn->documents ? turn->text_tokens : tokens_in(turn->unread_bytes);
	uint64_t seconds = turn->began ? (uint64_t)((usage->now - turn->began) / SECOND) : 0;
	uint64_t unseen = 0;

	if (turn->is_background)
		unseen = turn->output_max ? turn->output_max : USAGE_OUTPUT_MOST;
	else if (!is_whole && !usage->is_session && turn->documents == 0)
		unseen = turn->output_max ? turn->output_max : USAGE_UNSEEN_OUTPUT;
	else if (seen || !is_whole)
		unseen = smaller(seconds * USAGE_TOKENS_A_SECOND,
		                 turn->output_max ? turn->output_max : USAGE_OUTPUT_MOST);
	return smaller(larger(seen, unseen), USAGE_OUTPUT_MOST);
}

/* A request to Google can pick the fields of its answer, and so leave some counts out. */
static bool is_trimmed(const struct usage *usage)
{
	return usage->format == METER_GEMINI && usage->turn.text_tokens && !usage->turn.has_total;
}

static void settle(struct usage *usage, bool is_whole)
{
	const struct usage_turn *turn = &usage->turn;
	struct tokens tokens = turn->reported;

	if (!turn->is_final || is_trimmed(usage)) {
		usage->is_estimated = true;
		tokens.input = tokens.input ? tokens.input : tokens_in(turn->asked_bytes);
		tokens.output = larger(tokens.output, estimate_output(usage, is_whole));
	}
	add(&usage->settled.input, tokens.input);
	add(&usage->settled.output, tokens.output);
	usage->turn = (struct usage_turn){.began = usage->responses_open ? usage->now : 0};
}

/* Within a turn, the counts in each report include those of earlier reports. */
static void take_report(struct usage_turn *turn, const uint64_t *counts)
{
	uint64_t input = larger(counts[USAGE_INPUT], counts[USAGE_OTHER_INPUT]);
	uint64_t output = larger(counts[USAGE_OUTPUT], counts[USAGE_OTHER_OUTPUT]);

	turn->has_total |= counts[USAGE_TOTAL] > 0;
	/* Some servers count reasoning in the total alone. */
	if (counts[USAGE_TOTAL] > input + output)
		output = counts[USAGE_TOTAL] - input;
	turn->reported.input = larger(turn->reported.input, larger(input, counts[USAGE_EARLY_INPUT]));
	turn->reported.output = larger(turn->reported.output, output);
}

static void follow_session(struct usage *usage, const struct usage_document *document)
{
	if (document->opens || (document->text_bytes && !usage->turn.began)) {
		usage->turns_begun++;
		usage->turn.began = usage->turn.began ? usage->turn.began : usage->now;
	}
	usage->responses_open += document->opens;
	if (document->closes && usage->responses_open)
		usage->responses_open--;
	if (document->has_report || document->closes)
		settle(usage, true);
}

static void end_document(struct usage *usage)
{
	const struct usage_document document = usage->document;
	struct usage_turn *turn = &usage->turn;

	usage->document = (struct usage_document){0};
	turn->documents++;
	add(&turn->text_tokens, tokens_in(document.text_bytes));
	take_report(turn, document.counts);
	turn->has_report |= document.has_report;
	/* Gemini reports in every event, long before the last. */
	if (document.has_report)
		turn->is_final = usage->format != METER_GEMINI || usage->is_session || turn->has_finish;
	else if (document.text_bytes)
		turn->is_final = false;
	if (usage->is_session)
		follow_session(usage, &document);
}

static void take_string(struct usage *usage, enum usage_field field, const struct json_find *find)
{
	static const char endings[] = "response.done response.completed response.incomplete "
								  "response.failed";

	if (field == USAGE_TEXT) {
		add(&usage->document.text_bytes, find->length);
	} else if (field == USAGE_MODEL) {
		usage_name_model(usage, find->text);
	} else if (field == USAGE_FINISH) {
		usage->turn.has_finish = true;
	} else if (field == USAGE_TYPE && usage->format == METER_GEMINI) {
		usage->turn.has_finish |= slice_equal(find->text, SLICE("interaction.completed"));
	} else if (field == USAGE_TYPE && usage->is_session) {
		usage->document.opens = slice_equal(find->text, SLICE("response.created"));
		usage->document.closes = slice_is_listed(find->text, endings);
	}
}

static void take_word(struct usage *usage, enum usage_field field, struct slice word)
{
	uint64_t count;

	if (field == USAGE_BACKGROUND) {
		usage->turn.is_background |= slice_equal(word, SLICE("true"));
	} else if (field == USAGE_OUTPUT_MAX) {
		count = number_parse(word, USAGE_OUTPUT_MOST, &count) ? count : USAGE_OUTPUT_MOST;
		if (!slice_equal(word, SLICE("null")))
			usage->turn.output_max = larger(usage->turn.output_max, count);
	} else if (field < USAGE_COUNTS && number_parse(word, COUNT_MAX, &count)) {
		add(&usage->document.counts[field], count);
		usage->document.has_report |= field != USAGE_EARLY_INPUT;
	}
}

static void take(struct usage *usage, enum usage_field field, const struct json_find *find)
{
	if (find->kind == JSON_FOUND_STRING)
		take_string(usage, field, find);
	else if (find->kind == JSON_FOUND_WORD)
		take_word(usage, field, find->text);
}

void usage_take_from_request(struct usage *usage, const struct json_find *find)
{
	take(usage, usage_field_of_request(find->path), find);
}

static void take_from_request(const struct json_find *find, void *usage)
{
	usage_take_from_request(usage, find);
}

void usage_read_request(struct usage *usage, struct slice json)
{
	add(&usage->turn.asked_bytes, json.length);
	json_stream_feed(&usage->request, json, take_from_request, usage);
}

static void take_from_answer(const struct json_find *find, void *context)
{
	struct usage *usage = context;

	if (find->kind == JSON_FOUND_END)
		end_document(usage);
	else
		take(usage, usage_field_of_answer(usage->format, find->path), find);
}

void usage_read_answer(struct usage *usage, struct slice json)
{
	json_stream_feed(&usage->answer, json, take_from_answer, usage);
}

void usage_report_ahead(struct usage *usage, struct tokens tokens)
{
	add(&usage->turn.reported.input, smaller(tokens.input, COUNT_MAX));
	add(&usage->turn.reported.output, smaller(tokens.output, COUNT_MAX));
	usage->turn.is_final = usage->document.has_report = true;
}

void usage_end_event(struct usage *usage)
{
	json_stream_restart(&usage->answer);
	add(&usage->turn.text_tokens, tokens_in(usage->document.text_bytes));
	usage->document = (struct usage_document){0};
}

struct tokens usage_so_far(const struct usage *usage)
{
	return (struct tokens){usage->settled.input + usage->turn.reported.input,
	                       usage->settled.output + usage->turn.reported.output};
}

void usage_finish(struct usage *usage, bool is_whole)
{
	struct usage_turn *turn = &usage->turn;

	usage_end_event(usage);
	/* A background interaction continues after its answer, which reports only the use so far. */
	turn->is_final |=
		is_whole && turn->has_report && !turn->is_background && usage->format == METER_GEMINI;
	if (!usage->is_session || turn->began || turn->asked_bytes)
		settle(usage, is_whole && !usage->is_session);
}
