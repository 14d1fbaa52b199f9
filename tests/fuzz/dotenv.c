/*
 * Fuzzes the search for secrets in dotenv files, .npmrc and git's configuration. The secrets must
 * lie in the text, in order and apart. With placeholders, a dotenv file must still parse, to the
 * same names, and each secret that can be brokered must be found again by its digest.
 */
#include "policy/dotenv/dotenv.h"
#include "policy/dotenv/redact.h"
#include "tests/fuzz/fuzz.h"

static void require_same_names(struct slice text, struct slice shown)
{
	for (struct dotenv_entry before, after; dotenv_next(&text, &before) == DOTENV_ENTRY;)
		REQUIRE(dotenv_next(&shown, &after) == DOTENV_ENTRY &&
		        slice_equal(before.name, after.name));
	REQUIRE(dotenv_next(&shown, &(struct dotenv_entry){0}) == DOTENV_END);
}

static void check_format(enum redact_format format, struct slice text)
{
	struct buffer *shown = fuzz_buffer();
	const struct found_secret *brokered = NULL;
	const char *end = text.data;
	struct found_secret *secrets;
	struct error error;
	struct slice value;

	if (!redact_find(format, text, &(struct redact_names){0}, &fuzz_arena, &secrets, &error))
		return;
	for (const struct found_secret *secret = secrets; secret; secret = secret->next) {
		REQUIRE(secret->written.length && secret->written.data >= end);
		end = secret->written.data + secret->written.length;
		REQUIRE(end <= text.data + text.length);
		brokered = secret->is_variable || secret->to ? secret : brokered;
	}
	if (brokered)
		REQUIRE(redact_pick(text, brokered->digest, &fuzz_arena, &value, &error) &&
		        slice_equal(value, brokered->value));
	redact_write(shown, text, secrets);
	if (format == REDACT_DOTENV)
		require_same_names(text, buffer_slice(shown));
}

void fuzz_one(struct slice input)
{
	for (enum redact_format format = 0; format < REDACT_FORMAT_COUNT; format++)
		check_format(format, fuzz_copy(input));
}
