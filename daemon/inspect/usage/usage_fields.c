#include "daemon/inspect/usage/usage_fields.h"

/* A path that ends in a slash matches everything below it. An empty path ends a table. */
struct row {
	struct slice path;
	enum usage_field field;
};

/* Cached tokens are not among `input_tokens`. Compaction shows only in `iterations`. */
static const struct row anthropic[] = {
	{SLICE_INIT("/delta/text"), USAGE_TEXT},
	{SLICE_INIT("/delta/thinking"), USAGE_TEXT},
	{SLICE_INIT("/delta/partial_json"), USAGE_TEXT},
	{SLICE_INIT("/content/"), USAGE_TEXT},
	{SLICE_INIT("/model"), USAGE_MODEL},
	{SLICE_INIT("/message/model"), USAGE_MODEL},
	{SLICE_INIT("/message/usage/input_tokens"), USAGE_EARLY_INPUT},
	{SLICE_INIT("/message/usage/cache_creation_input_tokens"), USAGE_EARLY_INPUT},
	{SLICE_INIT("/message/usage/cache_read_input_tokens"), USAGE_EARLY_INPUT},
	{SLICE_INIT("/usage/input_tokens"), USAGE_INPUT},
	{SLICE_INIT("/usage/cache_creation_input_tokens"), USAGE_INPUT},
	{SLICE_INIT("/usage/cache_read_input_tokens"), USAGE_INPUT},
	{SLICE_INIT("/usage/output_tokens"), USAGE_OUTPUT},
	{SLICE_INIT("/usage/iterations/input_tokens"), USAGE_OTHER_INPUT},
	{SLICE_INIT("/usage/iterations/cache_creation_input_tokens"), USAGE_OTHER_INPUT},
	{SLICE_INIT("/usage/iterations/cache_read_input_tokens"), USAGE_OTHER_INPUT},
	{SLICE_INIT("/usage/iterations/output_tokens"), USAGE_OTHER_OUTPUT},
	{.field = USAGE_UNKNOWN},
};

/* Cached and reasoning tokens are within these counts. */
static const struct row openai[] = {
	{SLICE_INIT("/delta"), USAGE_TEXT},
	{SLICE_INIT("/choices/delta/"), USAGE_TEXT},
	{SLICE_INIT("/choices/message/"), USAGE_TEXT},
	{SLICE_INIT("/choices/text"), USAGE_TEXT},
	{SLICE_INIT("/output/"), USAGE_TEXT},
	{SLICE_INIT("/type"), USAGE_TYPE},
	{SLICE_INIT("/model"), USAGE_MODEL},
	{SLICE_INIT("/response/model"), USAGE_MODEL},
	{SLICE_INIT("/session/model"), USAGE_MODEL},
	{SLICE_INIT("/background"), USAGE_BACKGROUND},
	{SLICE_INIT("/response/background"), USAGE_BACKGROUND},
	{SLICE_INIT("/usage/input_tokens"), USAGE_INPUT},
	{SLICE_INIT("/usage/output_tokens"), USAGE_OUTPUT},
	{SLICE_INIT("/usage/prompt_tokens"), USAGE_OTHER_INPUT},
	{SLICE_INIT("/usage/completion_tokens"), USAGE_OTHER_OUTPUT},
	{SLICE_INIT("/usage/total_tokens"), USAGE_TOTAL},
	{SLICE_INIT("/response/usage/input_tokens"), USAGE_INPUT},
	{SLICE_INIT("/response/usage/output_tokens"), USAGE_OUTPUT},
	{.field = USAGE_UNKNOWN},
};

/* The prompt's count includes cached tokens. The candidates' count does not include thoughts. */
static const struct row gemini[] = {
	{SLICE_INIT("/candidates/content/parts/"), USAGE_TEXT},
	{SLICE_INIT("/serverContent/modelTurn/"), USAGE_TEXT},
	{SLICE_INIT("/candidates/finishReason"), USAGE_FINISH},
	{SLICE_INIT("/modelVersion"), USAGE_MODEL},
	{SLICE_INIT("/usageMetadata/promptTokenCount"), USAGE_INPUT},
	{SLICE_INIT("/usageMetadata/toolUsePromptTokenCount"), USAGE_INPUT},
	{SLICE_INIT("/usageMetadata/candidatesTokenCount"), USAGE_OUTPUT},
	{SLICE_INIT("/usageMetadata/responseTokenCount"), USAGE_OUTPUT},
	{SLICE_INIT("/usageMetadata/thoughtsTokenCount"), USAGE_OUTPUT},
	{SLICE_INIT("/usageMetadata/totalTokenCount"), USAGE_TOTAL},
	/* The Interactions API. */
	{SLICE_INIT("/steps/"), USAGE_TEXT},
	{SLICE_INIT("/outputs/"), USAGE_TEXT},
	{SLICE_INIT("/delta/"), USAGE_TEXT},
	{SLICE_INIT("/event_type"), USAGE_TYPE},
	{SLICE_INIT("/model"), USAGE_MODEL},
	{SLICE_INIT("/usage/total_input_tokens"), USAGE_INPUT},
	{SLICE_INIT("/usage/total_tool_use_tokens"), USAGE_INPUT},
	{SLICE_INIT("/usage/total_output_tokens"), USAGE_OUTPUT},
	{SLICE_INIT("/usage/total_thought_tokens"), USAGE_OUTPUT},
	{SLICE_INIT("/usage/total_tokens"), USAGE_TOTAL},
	{.field = USAGE_UNKNOWN},
};

/*
 * The fields of Converse, and those that Bedrock adds to the last chunk of any model's stream. The
 * input's count does not include cached tokens. The table `anthropic` applies too, since
 * InvokeModel passes Claude's JSON on.
 */
static const struct row bedrock[] = {
	{SLICE_INIT("/output/"), USAGE_TEXT},
	{SLICE_INIT("/delta/toolUse/"), USAGE_TEXT},
	{SLICE_INIT("/delta/reasoningContent/text"), USAGE_TEXT},
	{SLICE_INIT("/contentBlockDelta/delta/"), USAGE_TEXT},
	{SLICE_INIT("/choices/"), USAGE_TEXT},
	{SLICE_INIT("/generation"), USAGE_TEXT},
	{SLICE_INIT("/usage/inputTokens"), USAGE_INPUT},
	{SLICE_INIT("/usage/cacheReadInputTokens"), USAGE_INPUT},
	{SLICE_INIT("/usage/cacheWriteInputTokens"), USAGE_INPUT},
	{SLICE_INIT("/usage/outputTokens"), USAGE_OUTPUT},
	{SLICE_INIT("/amazon-bedrock-invocationMetrics/inputTokenCount"), USAGE_OTHER_INPUT},
	{SLICE_INIT("/amazon-bedrock-invocationMetrics/cacheReadInputTokenCount"), USAGE_OTHER_INPUT},
	{SLICE_INIT("/amazon-bedrock-invocationMetrics/cacheWriteInputTokenCount"), USAGE_OTHER_INPUT},
	{SLICE_INIT("/amazon-bedrock-invocationMetrics/outputTokenCount"), USAGE_OTHER_OUTPUT},
	{.field = USAGE_UNKNOWN},
};

static const struct row request[] = {
	{SLICE_INIT("/model"), USAGE_MODEL},
	{SLICE_INIT("/background"), USAGE_BACKGROUND},
	{SLICE_INIT("/max_tokens"), USAGE_OUTPUT_MAX},
	{SLICE_INIT("/max_completion_tokens"), USAGE_OUTPUT_MAX},
	{SLICE_INIT("/max_output_tokens"), USAGE_OUTPUT_MAX},
	{SLICE_INIT("/generationConfig/maxOutputTokens"), USAGE_OUTPUT_MAX},
	{SLICE_INIT("/inferenceConfig/maxTokens"), USAGE_OUTPUT_MAX},
	{SLICE_INIT("/request/generationConfig/maxOutputTokens"), USAGE_OUTPUT_MAX},
	{SLICE_INIT("/generation_config/max_output_tokens"), USAGE_OUTPUT_MAX},
	{.field = USAGE_UNKNOWN},
};

static enum usage_field look_up(const struct row *row, struct slice path)
{
	for (; row->path.length && path.length > 1; row++) {
		/* Most rows differ in the first letter, and this runs for every value. */
		if (row->path.data[1] != path.data[1])
			continue;
		bool is_prefix = row->path.data[row->path.length - 1] == '/';
		if (slice_equal(is_prefix ? slice_head(path, row->path.length) : path, row->path))
			return row->field;
	}
	return USAGE_UNKNOWN;
}

/* Code Assist puts Gemini's answer in `response`, and an interaction's events in `interaction`. */
static struct slice without_envelope(struct slice path)
{
	static const struct slice envelopes[] = {SLICE_INIT("/response/"), SLICE_INIT("/interaction/")};

	for (size_t i = 0; i < COUNT_OF(envelopes); i++)
		if (slice_starts_with(path, envelopes[i]))
			return slice_skip(path, envelopes[i].length - 1);
	return path;
}

enum usage_field usage_field_of_answer(enum meter_kind format, struct slice path)
{
	static const struct row *const tables[] = {
		[METER_ANTHROPIC] = anthropic, [METER_OPENAI] = openai, [METER_GEMINI] = gemini};

	if (format == METER_BEDROCK) {
		enum usage_field field = look_up(bedrock, path);
		return field == USAGE_UNKNOWN ? look_up(anthropic, path) : field;
	}
	return look_up(tables[format], format == METER_GEMINI ? without_envelope(path) : path);
}

enum usage_field usage_field_of_request(struct slice path)
{
	return look_up(request, path);
}

bool usage_request_has_field_below(struct slice path)
{
	for (const struct row *row = request; row->path.length; row++) {
		struct slice rest = row->path;
		if (slice_take_prefix(&rest, path) && slice_starts_with(rest, SLICE("/")))
			return true;
	}
	return false;
}
