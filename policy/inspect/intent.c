#include "policy/inspect/intent.h"

#include "base/json/writer.h"

#include <jansson.h>

enum {
	/* Of the names in one `detail`, each counted with its quotes and comma. */
	DETAIL_NAMES_MAX = 8 * 1024
};

DEFINE_RELEASE(document_release, json_t, json_decref)

static const struct {
	const char *name;
	enum reason reason;
} intents[INTENT_KIND_COUNT] = {
	[INTENT_GIT] = {"git", REASON_GIT_REF},
	[INTENT_GRAPHQL] = {"graphql", REASON_GRAPHQL_OPERATION},
	[INTENT_MCP] = {"mcp", REASON_MCP_TOOL},
	[INTENT_PROVIDER] = {"provider", REASON_PROVIDER_FETCH},
};

static const struct {
	enum intent_kind intent;
	const char *key, *words;
} acts[ACT_KIND_COUNT] = {
	[ACT_FETCH] = {INTENT_GIT, "fetch", "fetch"},
	[ACT_PUSH_START] = {INTENT_GIT, "push_start", "start of a push"},
	[ACT_PUSH] = {INTENT_GIT, "push", "push"},
	[ACT_DELETE] = {INTENT_GIT, "delete", "delete"},
	[ACT_PUSH_OPTION] = {INTENT_GIT, "option", "push option"},
	[ACT_LFS_DOWNLOAD] = {INTENT_GIT, "lfs_download", "LFS download"},
	[ACT_LFS_UPLOAD] = {INTENT_GIT, "lfs_upload", "LFS upload"},
	[ACT_LFS_LOCK] = {INTENT_GIT, "lfs_lock", "LFS lock"},
	[ACT_QUERY] = {INTENT_GRAPHQL, "query", "query"},
	[ACT_MUTATION] = {INTENT_GRAPHQL, "mutation", "mutation"},
	[ACT_SUBSCRIPTION] = {INTENT_GRAPHQL, "subscription", "subscription"},
	[ACT_MCP_METHOD] = {INTENT_MCP, "method", "method"},
	[ACT_MCP_TOOL] = {INTENT_MCP, "tool", "tool"},
	[ACT_PROVIDER_FETCH] = {INTENT_PROVIDER, "fetch", "provider fetch"},
};

bool intent_add(struct intent *intent, struct arena *arena, enum act_kind kind, struct slice name)
{
	if (name.length > ACT_NAME_MAX || intent->count == INTENT_ACTS_MAX)
		return false;
	if (intent->count == intent->capacity) {
		struct intent_act *old = intent->acts;
		intent->capacity = 2 * intent->capacity + 2;
		intent->acts = ARENA_NEW(arena, struct intent_act, intent->capacity);
		for (size_t i = 0; i < intent->count; i++)
			intent->acts[i] = old[i];
	}
	intent->acts[intent->count++] = (struct intent_act){kind, arena_copy(arena, name)};
	return true;
}

const char *intent_kind_name(enum intent_kind kind)
{
	return intents[kind].name;
}

enum reason intent_kind_reason(enum intent_kind kind)
{
	return intents[kind].reason;
}

void act_format(struct buffer *out, const struct intent_act *act)
{
	buffer_add_text(out, acts[act->kind].words);
	if (act->name.length)
		buffer_add_byte(out, ' ');
	buffer_add(out, act->name);
}

static size_t count_fitting(const struct intent *intent)
{
	size_t count = 0;

	for (size_t size = 0; count < intent->count; count++) {
		size += intent->acts[count].name.length + strlen("\"\",");
		if (size > DETAIL_NAMES_MAX)
			break;
	}
	return count;
}

bool intent_fits_detail(const struct intent *intent)
{
	return count_fitting(intent) == intent->count;
}

void intent_write_detail(struct buffer *out, const struct intent *intent,
                         const struct intent_act *decisive)
{
	size_t fitting = count_fitting(intent), written = 0;

	if (intent->count == 0)
		return;
	jsonw_open(out, NULL, '{');
	jsonw_open(out, intent_kind_name(intent->kind), '{');
	if (intent->repo.length)
		jsonw_string(out, "repo", slice_head(intent->repo, ACT_NAME_MAX));
	for (enum act_kind kind = 0; kind < ACT_KIND_COUNT; kind++) {
		size_t before = written;
		for (size_t i = 0; i < intent->count; i++) {
			const struct intent_act *act = &intent->acts[i];
			if (act->kind != kind || (i >= fitting && act != decisive))
				continue;
			if (written++ == before)
				jsonw_open(out, acts[kind].key, '[');
			jsonw_string(out, NULL, act->name);
		}
		if (written > before)
			jsonw_close(out, ']');
	}
	if (written < intent->count)
		jsonw_number(out, "omitted", intent->count - written);
	jsonw_close(out, '}');
	jsonw_close(out, '}');
}

static struct slice text_of(const json_t *value)
{
	return slice_make(json_string_value(value), json_string_length(value));
}

bool intent_read_detail(struct slice detail, struct arena *arena, struct intent *intent)
{
	SCOPED(document_release)
	json_t *document = json_loadb(detail.data, detail.length, JSON_ALLOW_NUL, NULL);

	*intent = (struct intent){0};
	for (enum act_kind kind = 0; kind < ACT_KIND_COUNT; kind++) {
		const json_t *facts = json_object_get(document, intent_kind_name(acts[kind].intent));
		const json_t *names = json_object_get(facts, acts[kind].key);
		if (!names)
			continue;
		intent->kind = acts[kind].intent;
		intent->repo = arena_copy(arena, text_of(json_object_get(facts, "repo")));
		for (size_t i = 0; i < json_array_size(names); i++)
			if (!intent_add(intent, arena, kind, text_of(json_array_get(names, i))))
				return false;
	}
	return intent->count > 0;
}
