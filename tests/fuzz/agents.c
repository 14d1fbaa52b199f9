/*
 * Fuzzes an agent's files. The input is read as an agent file, as prose, and as settings in each
 * format. Settings that parse must parse to the same after they are written, with or without their
 * secrets.
 */
#include "policy/agents/agent_settings.h"
#include "tests/fuzz/fuzz.h"

static void check_round_trip(enum agent_format format, json_t *settings)
{
	struct buffer *text = fuzz_buffer();
	struct error error;

	agent_settings_write(text, format, settings);

	SCOPED(json_decrefp) json_t *again = agent_settings_parse(format, buffer_slice(text), &error);
	REQUIRE(json_equal(settings, again));
}

static void check_settings(enum agent_format format, struct slice input)
{
	struct error error = {{0}};
	SCOPED(json_decrefp) json_t *settings = agent_settings_parse(format, input, &error);

	REQUIRE(settings || error.text[0]);
	if (!settings)
		return;
	check_round_trip(format, settings);
	agent_settings_redact(settings);
	check_round_trip(format, settings);
}

void fuzz_one(struct slice input)
{
	struct buffer *prose = fuzz_buffer();
	struct error error = {{0}};

	REQUIRE(agent_load(input, "agent.yaml", &fuzz_arena, &error) || error.text[0]);
	check_settings(AGENT_FORMAT_JSON, input);
	check_settings(AGENT_FORMAT_TOML, input);
	agent_text_redact(prose, input);
	REQUIRE(slice_equal(buffer_slice(prose), input) ||
	        fuzz_holds(buffer_slice(prose), SLICE(AGENT_HIDDEN)));
}
