#include "policy/agents/agent_settings.h"

#include "base/memory.h"
#include "policy/agents/builtin.h"
#include "tests/unit/unit.h"

#define RANDOM "x7Kq2Lm9Zt4Vb8Nc1Rd5Wf3Hy6Jp0Sa2Ue4G"

START_TEST(each_built_in_agent_loads)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct error error;

	for (const struct builtin_agent *builtin = builtin_agents; builtin->name; builtin++) {
		const struct agent *agent = agent_find(builtin->name, NULL, &arena, &error);
		size_t mcp_lists = 0;

		ck_assert_msg(agent, "%s", error.text);
		for (size_t i = 0; i < agent->file_count; i++)
			mcp_lists += agent->files[i].mcp_key != NULL;
		ck_assert(agent->login_count && agent->install && agent->log_in && mcp_lists == 1);
	}
}
END_TEST

static const struct {
	const char *text, *written; /* NULL for an invalid text */
} toml[] = {
	{"# a\r\n\r\na = 1_0 # b\r\n", "a = 1_0\n"},
	{"a . 'b c' = '\\n'", "\n[a]\n\"b c\" = \"\\\\n\"\n"},
	{"a = \"\"\"\n\\u00e9\\\n   b\"\"\"\"", "a = \"\xc3\xa9"
                                            "b\\\"\"\n"},
	{"a = [\n[], [true, ''], # b\n{c.d = -inf},\n]", "a = [[], [true, \"\"], {c = {d = -inf}}]\n"},
	{"[[a]]\n[[a]]\n[a.b]\nc = 1", "a = [{}, {b = {c = 1}}]\n"},
	{"a = 1\na = 2", NULL},
	{"a = word", NULL},
	{"a = 1 b = 2", NULL},
	{"a = [1 \"b\"]", NULL},
	{"a = \"b\nc\"", NULL},
	{"a = \"\\u0000\"", NULL},
	{"a = \"\xff\"", NULL},
	{"a = 1\n[a]", NULL},
	{"a = [[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]]", NULL},
};

START_TEST(toml_is_read_and_written)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(1000);
	struct error error;
	SCOPED(json_decrefp)
	json_t *settings = agent_settings_parse(AGENT_FORMAT_TOML, slice_of(toml[_i].text), &error);

	ck_assert(!settings == !toml[_i].written);
	if (settings) {
		agent_settings_write(&out, AGENT_FORMAT_TOML, settings);
		assert_slice(buffer_slice(&out), toml[_i].written);
	}
}
END_TEST

static const struct {
	const char *text, *redacted; /* NULL if nothing changes */
} settings_rows[] = {
	{"{\"env\":{\"A\":\"" RANDOM "\",\"PASSWORD\":\"horse\"}}", "{\"env\":{}}"},
	{"{\"args\":[\"--api-key=horse\",\"--password\",\"horse\",\"-v\"]}",
     "{\"args\":[\"--api-key=" AGENT_HIDDEN "\",\"--password\",\"" AGENT_HIDDEN "\",\"-v\"]}"},
	{"{\"url\":\"https://a.test/?token=horse&b=c\"}",
     "{\"url\":\"https://a.test/?token=" AGENT_HIDDEN "&b=c\"}"},
	{"{\"Authorization\":\"Bearer ${TOKEN}\",\"env_key\":\"MY_KEY\"}", NULL},
	{"{\"deny\":[\"Read(./secrets/**)\",\"Bash(git secret:*)\"]}", NULL},
	{"{\"model\":\"claude-sonnet-4-5-20250929\",\"MAX_THINKING_TOKENS\":\"8000\"}", NULL},
};

START_TEST(settings_lose_only_their_secrets)
{
	const char *text = settings_rows[_i].text, *redacted = settings_rows[_i].redacted;
	struct error error;
	SCOPED(json_decrefp)
	json_t *settings = agent_settings_parse(AGENT_FORMAT_JSON, slice_of(text), &error);

	ck_assert(!agent_settings_redact(settings) == !redacted);

	SCOPED(memory_release) char *result = json_dumps(settings, JSON_COMPACT);
	ck_assert_str_eq(result, redacted ? redacted : text);
}
END_TEST

START_TEST(prose_keeps_its_checksums)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(1000);

	agent_text_redact(&out, SLICE("sum " RANDOM ", ghp_" RANDOM ", token = get(), KEY=" RANDOM));
	assert_slice(buffer_slice(&out),
	             "sum " RANDOM ", " AGENT_HIDDEN ", token = get(), KEY=" AGENT_HIDDEN);
}
END_TEST

void unit_suite(TCase *tests)
{
	tcase_add_test(tests, each_built_in_agent_loads);
	unit_add_rows(tests, toml_is_read_and_written, toml);
	unit_add_rows(tests, settings_lose_only_their_secrets, settings_rows);
	tcase_add_test(tests, prose_keeps_its_checksums);
}
