#include "daemon/inspect/leak/leaks.h"

#include "base/json/writer.h"

static struct slice name_of(const struct leak *leak)
{
	return leak->kind ? slice_of(leak->fingerprint) : leak->secret;
}

bool leaks_add(struct leaks *leaks, const struct leak *leak)
{
	for (const struct leak *known = leaks->items; known && known < leaks->items + leaks->count;
	     known++)
		if (known->place == leak->place && slice_equal(name_of(known), name_of(leak)))
			return true;
	if (leaks->is_exempt(leaks, name_of(leak)))
		return false;
	if (!leaks->items)
		leaks->items = ARENA_NEW(leaks->arena, struct leak, LEAKS_LISTED_MAX);
	if (leaks->count < LEAKS_LISTED_MAX) {
		leaks->items[leaks->count] = *leak;
		leaks->items[leaks->count++].secret = arena_copy(leaks->arena, leak->secret);
	}
	return true;
}

void leaks_write(const struct leaks *leaks, const char *key, bool is_prompt, struct buffer *out)
{
	const char *const places[] = {[LEAK_IN_URL] = "url",
	                              [LEAK_IN_FIELD] = "field",
	                              [LEAK_IN_BODY] = is_prompt ? "prompt" : "body"};

	jsonw_open(out, key, '[');
	for (size_t i = 0; i < leaks->count; i++) {
		const struct leak *leak = &leaks->items[i];

		jsonw_open(out, NULL, '{');
		if (leak->kind)
			jsonw_text(out, "kind", leak->kind->name);
		jsonw_string(out, leak->kind ? "fingerprint" : "secret", name_of(leak));
		jsonw_text(out, "in", places[leak->place]);
		jsonw_close(out, '}');
	}
	jsonw_close(out, ']');
}

const char *leaks_describe(const struct leaks *leaks)
{
	static const char *const places[] = {
		[LEAK_IN_URL] = "its URL", [LEAK_IN_FIELD] = "a field", [LEAK_IN_BODY] = "its body"};
	const struct leak *leak = leaks->items;

	if (!leak->kind)
		return arena_format(leaks->arena, "%s has the value of %.*s", places[leak->place],
		                    SLICE_ARGS(leak->secret));
	return arena_format(leaks->arena,
	                    "%s has a credential of the kind %s. If that is a test key, the operator "
	                    "can list its fingerprint under the sandbox's key `exempt`, or give `run` "
	                    "or `agent` --exempt %s",
	                    places[leak->place], leak->kind->name, leak->fingerprint);
}
