#include "base/os/clock.h"
#include "daemon/inspect/usage/usage_body.h"
#include "tests/unit/unit.h"

#define ZLIB_CONST
#include <zlib.h>

/* The rows write ' for ". */
#define EVENT(json) "event: x\ndata: " json "\n\n"
#define START                                                                                      \
	EVENT("{'message':{'model':'claude','usage':{'input_tokens':10,"                               \
	      "'cache_read_input_tokens':200,'output_tokens':1}}}")
#define DELTA EVENT("{'delta':{'text':'twelve bytes'}}")
#define CHOICE EVENT("{'model':'gpt','choices':[{'delta':{'content':'8 bytes.'}}],'usage':null}")
#define PART(more)                                                                                 \
	"{'candidates':[{'content':{'parts':[{'text':'8 bytes.'}]}" more "}],"                         \
	"'usageMetadata':{'promptTokenCount':7,'candidatesTokenCount':1,'totalTokenCount':8}}"
#define INTERACTION                                                                                \
	"'model':'gemini','usage':{'total_input_tokens':7,'total_tool_use_tokens':1,"                  \
	"'total_output_tokens':2,'total_thought_tokens':30,'total_tokens':40}"
#define ASKED "{'model':'asked','max_tokens':900,'x':{'model':'no'}}" /* 14 tokens by its size */

enum {
	WHOLE = -1
};

static const struct story {
	enum meter_kind format;
	int cut_after; /* seconds, or WHOLE */
	const char *answer, *expected;
} stories[] = {
	{METER_ANTHROPIC, WHOLE,
     " {'model':'claude','content':[{'input':{'usage':{'input_tokens':9}}}],"
     "'usage':{'input_tokens':1,'cache_creation_input_tokens':20,'output_tokens':300}}",
     "claude 21 300"},
	{METER_ANTHROPIC, WHOLE, START DELTA EVENT("{'usage':{'output_tokens':5}}"), "claude 210 5"},
	{METER_ANTHROPIC, 0, START DELTA EVENT("{'usage':{'input_tokens':400,'output_tokens':5}}"),
     "claude 400 5"},
	{METER_ANTHROPIC, WHOLE,
     "{'usage':{'input_tokens':1,'output_tokens':2,'iterations':["
     "{'input_tokens':50,'output_tokens':6},{'input_tokens':1,'output_tokens':2}]}}",
     "asked 51 8"},
	{METER_ANTHROPIC, 0, START DELTA DELTA "data: {'delta':{'te", "claude 210 6 estimated"},
	{METER_ANTHROPIC, 10, START DELTA, "claude 210 500 estimated"},
	{METER_ANTHROPIC, 600, START, "claude 210 900 estimated"},
	{METER_ANTHROPIC, 0, "", "asked 14 900 estimated"},
	/* What the model writes cannot pass for a report, and a broken event spoils no other. */
	{METER_ANTHROPIC, WHOLE,
     "{'content':[{'text':'\\\\\\'}],\\'usage\\':{\\'output_tokens\\':99}\\\\'}],"
     "'usage/output_tokens':98,'usage':{'output_tokens' : 2}}",
     "asked 0 2"},
	{METER_ANTHROPIC, WHOLE,
     EVENT("{'a':{'b':'") ": {'usage':{'input_tokens':9}}\r\n\r\n"
                          "data:{'usage':\r\ndata:{'output_tokens':3}}\r\r",
     "asked 0 3"},
	{METER_ANTHROPIC, WHOLE, "{'model':'a\\nb','usage':{'input_tokens':-1,'output_tokens':1e999}}",
     "asked 14 0 estimated"},

	{METER_OPENAI, WHOLE,
     "{'model':'gpt','usage':{'prompt_tokens':9,'completion_tokens':4,"
     "'total_tokens':13,'prompt_tokens_details':{'cached_tokens':8}}}",
     "gpt 9 4"},
	{METER_OPENAI, WHOLE, "{'usage':{'prompt_tokens':9,'completion_tokens':4,'total_tokens':20}}",
     "asked 9 11"},
	{METER_OPENAI, WHOLE,
     CHOICE EVENT("{'usage':{'prompt_tokens':9,'completion_tokens':4}}") EVENT("[DONE]"),
     "gpt 9 4"},
	{METER_OPENAI, WHOLE, CHOICE CHOICE EVENT("[DONE]"), "gpt 14 4 estimated"},
	{METER_OPENAI, 0,
     EVENT("{'delta':'x'}")
         EVENT("{'response':{'model':'o','usage':{'input_tokens':3,'output_tokens':2}}}"),
     "o 3 2"},
	{METER_OPENAI, WHOLE, "{'background':true,'usage':null}", "asked 14 900 estimated"},
	{METER_OPENAI, WHOLE, "Sixteen letters.", "asked 14 4 estimated"},

	{METER_GEMINI, WHOLE,
     "{'modelVersion':'gemini','usageMetadata':{'promptTokenCount':7,"
     "'candidatesTokenCount':2,'thoughtsTokenCount':30,'totalTokenCount':39}}",
     "gemini 7 32"},
	{METER_GEMINI, WHOLE, "[" PART("") ",\r\n" PART("") "]", "asked 7 1"},
	{METER_GEMINI, 0, EVENT(PART("")) EVENT(PART(",'finishReason':'STOP'")), "asked 7 1"},
	{METER_GEMINI, 0, EVENT(PART("")) EVENT(PART("")), "asked 7 4 estimated"},
	{METER_GEMINI, WHOLE,
     "{'candidates':[{'content':{'parts':[{'text':'8 bytes.'}]}}],"
     "'usageMetadata':{'thoughtsTokenCount':1}}",
     "asked 14 2 estimated"},
	/* Code Assist. */
	{METER_GEMINI, WHOLE, "{'traceId':'a','response':" PART("") "}", "asked 7 1"},
	{METER_GEMINI, 0, EVENT("{'response':" PART(",'finishReason':'STOP'") "}"), "asked 7 1"},
	{METER_GEMINI, 0, EVENT("{'response':" PART("") "}"), "asked 7 2 estimated"},
	/* Interactions. */
	{METER_GEMINI, WHOLE, "{'steps':[{'content':[{'text':'a'}]}]," INTERACTION "}", "gemini 8 32"},
	{METER_GEMINI, 0,
     DELTA EVENT("{'event_type':'interaction.completed','interaction':{" INTERACTION "}}"),
     "gemini 8 32"},
	{METER_GEMINI, 0, EVENT("{'event_type':'step.stop'," INTERACTION "}") DELTA,
     "gemini 8 32 estimated"},
};

static struct slice quoted(struct arena *arena, const char *text)
{
	char *copy = ARENA_NEW(arena, char, strlen(text) + 1);

	for (size_t i = 0; text[i]; i++)
		copy[i] = (char)(text[i] == '\'' ? '"' : text[i]);
	return slice_of(copy);
}

static void assert_counted(struct usage_body *body, bool is_whole, const char *expected)
{
	SCOPED(arena_release) struct arena arena = {0};
	const struct usage *usage = &body->usage;

	usage_body_release(body);
	usage_finish(&body->usage, is_whole);

	const char *counted =
		arena_format(&arena, "%s %u %u%s", usage->model, (unsigned)usage->settled.input,
	                 (unsigned)usage->settled.output, usage->is_estimated ? " estimated" : "");
	ck_assert_str_eq(counted, expected);
}

static void read_piece(struct usage_body *body, struct slice piece)
{
	if (!usage_body_is_compressed(body))
		usage_body_read_answer(body, piece);
	else
		while (usage_body_step_answer(body, &piece))
			continue;
}

static void play(const struct story *story, const char *coding, struct slice answer, size_t step)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct usage_body body = {.usage = {.format = story->format, .now = HOUR, .turn.began = HOUR}};
	struct field field = {SLICE("Content-Encoding"), slice_of(coding)};

	usage_body_read_request(&body, quoted(&arena, ASKED));
	usage_body_begin_answer(&body, &(struct message){.status = 200, .fields = {&field, 1}});
	for (size_t at = 0; at < answer.length; at += step)
		read_piece(&body, slice_head(slice_skip(answer, at), step));
	if (story->cut_after != WHOLE)
		body.usage.now += story->cut_after * SECOND;
	assert_counted(&body, story->cut_after == WHOLE, story->expected);
}

static struct slice deflated(struct arena *arena, struct slice text, int window_bits)
{
	unsigned char *room = arena_new(arena, text.length + 64, 1);
	z_stream stream = {.next_in = (const unsigned char *)text.data,
	                   .avail_in = (unsigned)text.length,
	                   .next_out = room,
	                   .avail_out = (unsigned)text.length + 64};

	ck_assert_int_eq(deflateInit2(&stream, 9, Z_DEFLATED, window_bits, 8, Z_DEFAULT_STRATEGY),
	                 Z_OK);
	ck_assert_int_eq(deflate(&stream, Z_FINISH), Z_STREAM_END);
	deflateEnd(&stream);
	return slice_make(room, stream.total_out);
}

START_TEST(an_answer_counts_the_same_however_it_is_cut_or_coded)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct slice answer = quoted(&arena, stories[_i].answer);

	for (size_t step = 1; step <= answer.length + 1; step++)
		play(&stories[_i], "identity", answer, step);
	for (size_t step = 1; step < 1000; step *= 7) {
		play(&stories[_i], "gzip", deflated(&arena, answer, MAX_WBITS + 16), step);
		play(&stories[_i], "deflate", deflated(&arena, answer, MAX_WBITS), step);
		play(&stories[_i], "deflate", deflated(&arena, answer, -MAX_WBITS), step);
	}
}

START_TEST(what_cannot_be_decoded_is_estimated_from_its_size)
{
	const struct story story = {METER_OPENAI, WHOLE, "\x1f is no gzip", "asked 14 12 estimated"};

	play(&story, _i ? "br" : "gzip", slice_of(story.answer), 100);
}

/* Sends a message in two fragments with a ping between them, a byte at a time. */
static void receive_message(struct usage_body *body, const char *text)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct slice json = quoted(&arena, text);
	struct slice frames = slice_of(arena_format(&arena, "\x01\x01%c\x89\x01}\x80%c%s", json.data[0],
	                                            (int)json.length - 1, json.data + 1));

	ck_assert_uint_lt(json.length, 126);
	for (size_t at = 0; at < frames.length; at++)
		usage_body_read_answer(body, slice_make(frames.data + at, 1));
}

START_TEST(the_turns_of_a_session_add_up)
{
	struct usage_body body = {.usage = {.format = METER_OPENAI, .now = HOUR}};

	usage_body_begin_answer(&body, &(struct message){.status = 101, .websocket = true});
	ck_assert(!usage_body_read_request(&body, SLICE("\x89\x81mask!")));
	for (uint64_t turn = 1; turn <= 3; turn++) {
		ck_assert(usage_body_read_request(&body, SLICE("\x81\x88mask8 bytes.")));
		receive_message(&body, "{'type':'response.created','response':{'model':'gpt'}}");
		receive_message(&body, "{'type':'response.output_text.delta','delta':'twelve bytes'}");
		if (turn == 3 && _i)
			break;
		receive_message(&body, "{'type':'response.completed','response':{'usage':{'input_tokens':"
		                       "100,'output_tokens':10}}}");
		ck_assert_uint_eq(usage_so_far(&body.usage).input, 100 * turn);
	}
	assert_counted(&body, false, _i ? "gpt 202 23 estimated" : "gpt 300 30");
}

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, an_answer_counts_the_same_however_it_is_cut_or_coded, stories);
	tcase_add_loop_test(tests, what_cannot_be_decoded_is_estimated_from_its_size, 0, 2);
	tcase_add_loop_test(tests, the_turns_of_a_session_add_up, 0, 2);
}
