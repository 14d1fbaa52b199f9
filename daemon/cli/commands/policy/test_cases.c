#include "daemon/cli/commands/policy/test_cases.h"

#include "base/os/file.h"
#include "daemon/cli/commands/policy/explain_body.h"
#include "policy/file/loader.h"

/* What the readers of one case's keys fill. */
struct case_reader {
	const struct policy *policy;
	struct test_case *test;
};

static struct test_case *case_of(void *into)
{
	return ((struct case_reader *)into)->test;
}

static bool read_name(struct loader *loader, const struct node *value, void *into)
{
	return loader_text(loader, value, &case_of(into)->name);
}

static bool read_sandbox(struct loader *loader, const struct node *value, void *into)
{
	const struct case_reader *reader = into;

	if (!loader_expect_text(loader, value))
		return false;
	reader->test->sandbox = policy_find_sandbox(reader->policy, value->text, loader->error);
	return reader->test->sandbox || loader_place(loader, value);
}

static bool read_headers(struct loader *loader, const struct node *map, void *into)
{
	struct fields *fields = &case_of(into)->call.fields;

	if (!loader_expect_map(loader, map))
		return false;
	fields->items = ARENA_NEW(loader->kept, struct field, map->count);
	for (size_t i = 0; i < map->count; i++) {
		const struct item *item = &map->items[i];
		if (!loader_expect_text(loader, item->value))
			return false;
		if (!slice_is_token(item->key->text) || !field_text_is_valid(item->value->text))
			return loader_fail(loader, item->key, "this is not a valid header");
		fields->items[fields->count++] = (struct field){item->key->text, item->value->text};
	}
	return true;
}

static bool read_body(struct loader *loader, const struct node *value, void *into)
{
	if (value->kind != NODE_TEXT)
		return loader_fail(loader, value, "body takes text; put JSON in single quotes");
	case_of(into)->call.body = value->text;
	return true;
}

/* A relative path starts in the folder of the cases' file. */
static bool read_body_file(struct loader *loader, const struct node *value, void *into)
{
	SCOPED(buffer_release) struct buffer body = {0};
	const char *slash = strrchr(value->path, '/'), *name;

	if (!loader_text(loader, value, &name))
		return false;
	if (slash && *name != '/')
		name = arena_format(loader->kept, "%.*s/%s", (int)(slash - value->path), value->path, name);
	if (!explain_read_body(name, &body, loader->error))
		return loader_place(loader, value);
	case_of(into)->call.body = arena_copy(loader->kept, buffer_slice(&body));
	return true;
}

static bool read_call(struct loader *loader, const struct node *value, void *into)
{
	struct test_case *test = case_of(into);
	struct slice url = value->text, method = {0};

	if (!loader_expect_text(loader, value))
		return false;
	if (slice_has(url, ' '))
		slice_cut(&url, ' ', &method);
	if (slice_has(url, ' '))
		return loader_fail(loader, value, "call takes a method, one space and a URL");
	test->name = test->name ? test->name : value->text.data;
	return explain_parse(&test->call, method, url, loader->kept, loader->error) ||
	       loader_place(loader, value);
}

static bool read_expect(struct loader *loader, const struct node *value, void *into)
{
	const char **expect = &case_of(into)->expect;

	return loader_text(loader, value, expect) &&
	       (strcmp(*expect, "allow") == 0 || strcmp(*expect, "ask") == 0 ||
	        strcmp(*expect, "deny") == 0 ||
	        loader_fail(loader, value, "expect takes allow, ask or deny"));
}

static bool read_reason(struct loader *loader, const struct node *value, void *into)
{
	struct test_case *test = case_of(into);

	if (!loader_text(loader, value, &test->reason))
		return false;
	if (strcmp(test->expect, "deny") != 0)
		return loader_fail(loader, value, "only \"expect: deny\" can have a reason");
	for (unsigned reason = 0; reason < REASON_NONE; reason++)
		if (strcmp(reason_info((enum reason)reason)->name, test->reason) == 0)
			return true;
	return loader_fail(loader, value, "\"%s\" is not a reason for a refusal", test->reason);
}

static bool read_case(struct loader *loader, const struct node *map, struct case_reader reader)
{
	static const char *const required[] = {"sandbox", "call", "expect"};
	static const struct key keys[] = {
		{"name", read_name},
		{"sandbox", read_sandbox},
		{"headers", read_headers},
		{"body", read_body},
		{"body_file", read_body_file},
		{"call", read_call}, /* after the headers and the body, on which its method depends */
		{"expect", read_expect},
		{"reason", read_reason},
		{0},
	};

	*reader.test = (struct test_case){.line = map->line, .call.is_whole = true};
	loader->key = "a case";
	if (!loader_expect_map(loader, map))
		return false;
	for (size_t i = 0; i < COUNT_OF(required); i++)
		if (!node_get(map, required[i]))
			return loader_fail(loader, map, "the key \"%s\" is missing", required[i]);
	if (node_get(map, "body") && node_get(map, "body_file"))
		return loader_fail(loader, map, "choose one of body and body_file");
	return loader_keys(loader, map, keys, &reader);
}

bool test_cases_read(const char *path, const struct policy *policy, struct arena *arena,
                     struct test_cases *cases, struct error *error)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(POLICY_FILE_MAX);
	struct loader loader = {.kept = arena, .path = slice_of(path), .error = error};
	const struct node *list = file_read(path, &text, error)
	                              ? document_parse(buffer_slice(&text), path, arena, error)
	                              : NULL;

	if (!list)
		return false;
	if (list->kind != NODE_LIST || list->count == 0)
		return error_set(error,
		                 "%s must be a list of cases, such as "
		                 "\"- {sandbox: coder, call: GET example.com, expect: deny}\"",
		                 path);
	*cases = (struct test_cases){ARENA_NEW(arena, struct test_case, list->count), list->count};
	for (size_t i = 0; i < list->count; i++)
		if (!read_case(&loader, list->items[i].value,
		               (struct case_reader){policy, &cases->items[i]}))
			return false;
	return true;
}
