/* Builds policies and targets from text, for unit tests. */
#pragma once

#include "base/memory.h"
#include "policy/decide/address_guard.h"
#include "policy/file/load.h"
#include "tests/unit/unit.h"

#define FIXTURE_PATH "/etc/moat/keymoat.yaml"

static inline struct policy *fixture_try(struct slice text, struct error *error)
{
	return policy_load(&(struct policy_input){.path = SLICE(FIXTURE_PATH), .text = text}, error);
}

static inline struct policy *fixture_load(struct slice text)
{
	struct error error;
	struct policy *policy = fixture_try(text, &error);

	ck_assert_msg(policy, "%s", error.text);
	return policy;
}

static inline void fixture_expect_error(struct slice text, const char *part)
{
	struct error error;
	SCOPED(policy_release) struct policy *policy = fixture_try(text, &error);

	ck_assert_msg(!policy, "loaded, but wanted \"%s\"", part);
	ck_assert_msg(strstr(error.text, part), "\"%s\" lacks \"%s\"", error.text, part);
}

/* A policy whose one sandbox has these keys. */
static inline struct policy *fixture_sandbox(const char *keys)
{
	SCOPED(memory_release) char *text = memory_format("sandboxes: {a: {%s}}", keys);

	return fixture_load(slice_of(text));
}

/* Parses "[METHOD[+OVERRIDE] ]URL". The target borrows the text. */
static inline struct target fixture_target(const char *call)
{
	struct target target = {0};
	struct slice url = slice_of(call);

	if (slice_has(url, ' ')) {
		slice_cut(&url, ' ', &target.override);
		slice_cut(&target.override, '+', &target.method);
	}
	ck_assert_msg(origin_parse(url, &target.origin, &target.path), "bad URL in %s", call);
	return target;
}

static inline enum reason fixture_reason(const struct sandbox *sandbox, const char *call)
{
	struct target target = fixture_target(call);

	return policy_decide(sandbox, &target).reason;
}

static inline struct address fixture_address(const char *text)
{
	struct address address;

	ck_assert_msg(address_parse(slice_of(text), &address), "bad address %s", text);
	return address;
}

static inline void fixture_repeat(struct buffer *out, const char *text, size_t count)
{
	while (count--)
		buffer_add_text(out, text);
}
