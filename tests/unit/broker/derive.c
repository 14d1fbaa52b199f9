#include "broker/derive.h"
#include "tests/unit/unit.h"

/* Users keep these texts in files, so they must never change. Python's hmac computed them. */
static const struct {
	const char *key, *sandbox;
	uint64_t generation;
	const char *secret, *expected;
} pinned[] = {
	{"key", "coder", 1, NULL, "kmt_jPjWmZbexfqYRk6nRfjKVGELyaIidkoBnyDlusEz"},
	{"key", "coder", 2, NULL, "kmt_wcjOUzHsI9iMZKW2tI96d6z9SEDNRkKBEVepZ7OD"},
	{"key", "other", 1, NULL, "kmt_yHyym3qpTUEwTqBKnR0DGNvHrEnGFbSejKdBRQgg"},
	{"other", "coder", 1, NULL, "kmt_6aqwIoADISw4xBm0tRLgpAkHM5Qe1Ptrx7tOuDYi"},
	{"key", "coder", 1, "API_KEY", "keymoat_VBZwyycMc5RTv4ynUPhoPuer7V2nfB8Avk2tBtF4"},
	{"key", "coder", 2, "API_KEY", "keymoat_GGYYM5vlDmAFZ8VKcbQX3DhcjPGpX3AWIllfbTIT"},
	{"key", "coder", 1, "GH_TOKEN", "keymoat_NGw8nozeH9gvNU7MXWqwNdQKMXZeBVVWdFykxZnU"},
	{"key", "coderA", 1, "PI_KEY", "keymoat_GAhAppNeQYtHBUnZ7HvvDmru2F1g3Q2C0tgAWrTO"},
};

START_TEST(outputs_never_change)
{
	SCOPED(secret_release) struct secret key = {0};
	SCOPED(buffer_release) struct buffer out = buffer_growing(100);
	struct sandbox sandbox = {.name = pinned[_i].sandbox, .generation = pinned[_i].generation};

	secret_assign(&key, slice_of(pinned[_i].key));
	if (pinned[_i].secret)
		derive_placeholder(&out, &key, &sandbox, &(struct secret_spec){.name = pinned[_i].secret});
	else
		derive_token(&out, &key, &sandbox);
	assert_slice(buffer_slice(&out), pinned[_i].expected);
}
END_TEST

START_TEST(a_shape_lays_fixed_text_around_the_same_characters)
{
	SCOPED(secret_release) struct secret key = {0};
	SCOPED(buffer_release) struct buffer out = buffer_growing(100);
	SCOPED(arena_release) struct arena arena = {0};
	struct error error;
	struct secret_spec secret = {
		.name = "API_KEY",
		.shape = shape_parse(SLICE("sk-<10 alphanumeric>.mid.<30 alphanumeric>AA"), &arena, &error),
	};

	secret_assign(&key, SLICE("key"));
	derive_placeholder(&out, &key, &(struct sandbox){.name = "coder", .generation = 1}, &secret);
	assert_slice(buffer_slice(&out), "sk-VBZwyycMc5.mid.RTv4ynUPhoPuer7V2nfB8Avk2tBtF4AA");
}
END_TEST

/* Taking each byte modulo 62 would make eight characters a fifth more frequent than is fair. */
START_TEST(no_character_is_favoured)
{
	enum {
		TOKENS = 6200,
		FAIR = TOKENS * 40 / 62
	};
	SCOPED(secret_release) struct secret key = {0};
	int seen[128] = {0};

	secret_assign(&key, SLICE("key"));
	for (uint64_t generation = 0; generation < TOKENS; generation++) {
		SCOPED(buffer_release) struct buffer out = buffer_growing(100);

		derive_token(&out, &key, &(struct sandbox){.name = "coder", .generation = generation});
		for (const char *c = buffer_text(&out) + strlen("kmt_"); *c; c++)
			seen[(uint8_t)*c]++;
	}
	for (int c = 0; c < 128; c++) {
		if (ascii_is_letter((char)c) || ascii_is_digit((char)c))
			ck_assert(seen[c] > FAIR * 9 / 10 && seen[c] < FAIR * 11 / 10);
		else
			ck_assert_int_eq(seen[c], 0);
	}
}
END_TEST

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, outputs_never_change, pinned);
	tcase_add_test(tests, a_shape_lays_fixed_text_around_the_same_characters);
	tcase_add_test(tests, no_character_is_favoured);
}
