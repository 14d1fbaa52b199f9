#include "daemon/inspect/model/model_names.h"

#include "base/codec/encoding.h"
#include "base/text/name.h"
#include "daemon/inspect/values/form_pairs.h"
#include "policy/inspect/specs/models.h"
#include "policy/net/path.h"

#include <stdlib.h>

enum {
	NAMES_MAX = 64, /* different ones, in one call */
	PLACE_MAX = 400,
};

enum role {
	NAMES = 1, /* its strings are models */
	HOLDS = 2, /* its objects are searched */
	HIDES = 4, /* it refers to something stored, which names models of its own */
};

struct model_key {
	const char *name;
	unsigned roles;
	const char *parent; /* the key that it must be in: "" for none, and NULL for any */
};

/* The other keys hold the conversation and the user's own data, where "model" means nothing. */
static const struct model_key model_keys[] = {
	{"model", NAMES, NULL},
	{"models", NAMES, NULL},
	{"modelId", NAMES, ""},
	{"agent", NAMES, ""},
	{"fallbacks", NAMES | HOLDS, NULL},
	{"tools", HOLDS, NULL},
	{"plugins", HOLDS, NULL},
	{"requests", HOLDS, NULL},
	{"request", HOLDS, NULL},
	{"params", HOLDS, "requests"},
	{"response", HOLDS, ""},
	{"session", HOLDS, ""},
	{"setup", HOLDS, ""},
	{"audio", HOLDS, "session"},
	{"input", HOLDS, "audio"},
	{"transcription", HOLDS, "input"},
	{"input_audio_transcription", HOLDS, NULL},
	{"input_file_id", HIDES, ""},
	{"preset", HIDES, ""},
};

static const char main_places[] = "json:/model json:/models json:/requests/params/model";

/* Other routes ignore these keys, and would use their default model. */
static bool is_main_on_route(struct slice place, struct slice path)
{
	if (slice_equal(place, SLICE("json:/agent")))
		return slice_ends_with(path, SLICE("/interactions"));
	return slice_equal(place, SLICE("json:/modelId")) &&
	       (slice_ends_with(path, SLICE("/async-invoke")) ||
	        slice_ends_with(path, SLICE("/model-invocation-job")));
}

/* A long batch or session names the same few models again and again. */
static void add_act(struct model_names *names, const struct act_kind *kind, struct slice name)
{
	const struct intent *intent = &names->inspection->intent;
	struct failure unused;

	for (size_t i = 0; i < intent->count; i++)
		if (intent->acts[i].kind == kind && slice_equal(intent->acts[i].name, name))
			return;
	if (intent->count == NAMES_MAX) {
		kind = &act_model_unknown;
		name = SLICE("(the call names more than 64)");
	}
	if (intent->count <= NAMES_MAX && !inspection_add(names->inspection, kind, name, &unused))
		abort();
}

void model_names_doubt(struct model_names *names, const char *why)
{
	char room[ACT_NAME_MAX];
	struct buffer name = buffer_fixed(room, sizeof room);

	buffer_format(&name, "(%s)", why);
	add_act(names, &act_model_unknown, buffer_slice(&name));
}

/* Google also writes a model as models/NAME, or as a longer resource name that ends so. */
static struct slice without_collection(struct slice name)
{
	size_t at = slice_find(name, SLICE("/models/"));

	if (at < name.length && (slice_starts_with(name, SLICE("projects/")) ||
	                         slice_starts_with(name, SLICE("publishers/"))))
		name = slice_skip(name, at + 1);
	slice_take_prefix(&name, SLICE("models/"));
	return name;
}

void model_names_add(struct model_names *names, const char *place, struct slice name)
{
	char room[ACT_NAME_MAX];
	struct buffer act = buffer_fixed(room, sizeof room);

	if (name.length > VALUE_MAX) {
		model_names_doubt(names, "its name is longer than 512 bytes");
		return;
	}
	buffer_format(&act, "%s=", place);
	buffer_add(&act, without_collection(name));
	add_act(names, &act_model, buffer_slice(&act));
}

static struct slice before_last(struct slice text, char separator)
{
	for (size_t i = text.length; i-- > 0;)
		if (text.data[i] == separator)
			return slice_head(text, i);
	return text;
}

/* `rest` follows `segment`, and both are in one text. Returns nothing if they name no model. */
static struct slice name_after(struct slice segment, struct slice rest)
{
	struct slice next = slice_head(rest, slice_find(rest, SLICE("/")));

	if (slice_is_listed(segment, "model")) /* Bedrock, where an ARN has slashes */
		return before_last(rest, '/');
	if (slice_is_listed(segment, "models")) /* Google: NAME:METHOD */
		return before_last(rest, ':');
	if (slice_is_listed(segment, "deployments engines")) /* Azure, and OpenAI's oldest routes */
		return next;
	if (slice_is_listed(segment, "tunedModels endpoints") && next.length &&
	    !slice_equal(next, SLICE("openapi")))
		return slice_make(segment.data, segment.length + 1 + before_last(next, ':').length);
	return (struct slice){0};
}

void model_names_read_path(struct model_names *names, struct slice path)
{
	SCOPED(buffer_release) struct buffer plain = buffer_growing(path.length);
	struct slice segment, name = {0};

	percent_decode(&plain, path);

	struct slice rest = buffer_slice(&plain);
	if (path_is_ambiguous(path) || slice_has(rest, '%') || slice_has(rest, ';')) {
		model_names_doubt(names, "servers read the path in different ways");
		return;
	}
	while (name.length == 0 && slice_cut(&rest, '/', &segment)) {
		if (slice_is_listed(segment, "projects locations"))
			slice_cut(&rest, '/', &segment);
		else
			name = name_after(segment, rest);
	}
	if (name.length) {
		model_names_add(names, "path", name);
		names->has_main = true;
	}
}

struct query_reading {
	struct form_pairs pairs;
	struct model_names *names;
};

/* Google's servers take the method, the body or one of its fields from such a parameter. */
static bool could_hide_model(struct slice name)
{
	return slice_has(name, '.') || (slice_has(name, '$') && !slice_equal(name, SLICE("$alt")));
}

static void take_pair(struct form_pairs *pairs, const struct form_pair *pair)
{
	static const char *const places[] = {"query:model", "query:models", "query:deployment"};
	struct model_names *names = CONTAINER_OF(pairs, struct query_reading, pairs)->names;

	if (could_hide_model(pair->name))
		model_names_doubt(names, "a parameter with $ or a dot could hide it");
	for (size_t i = 0; i < COUNT_OF(places); i++)
		if (name_reads_as(pair->name, slice_of(places[i] + strlen("query:"))))
			model_names_add(names, places[i], pair->value);
}

void model_names_read_query(struct model_names *names, struct slice query)
{
	struct query_reading reading = {{.take = take_pair}, names};

	form_pairs_feed(&reading.pairs, slice_skip(query, 1));
	form_pairs_finish(&reading.pairs);
	if (reading.pairs.has_long_name)
		model_names_doubt(names, "a parameter's name is too long to be read");
}

static const struct model_key *find_key(struct slice sent, const struct model_key *parent)
{
	for (const struct model_key *key = model_keys; key < model_keys + COUNT_OF(model_keys); key++)
		if (name_reads_as(sent, slice_of(key->name)) &&
		    (!key->parent || strcmp(key->parent, parent ? parent->name : "") == 0))
			return key;
	return NULL;
}

static bool wants(struct model_names *names, const struct json_value *value)
{
	size_t depth = value->depth;

	if (depth == 0)
		return value->kind == STRICT_OBJECT;

	const struct model_key *outer = names->keys[depth - 1];
	const struct model_key *key = value->has_key ? find_key(value->key, outer) : outer;
	if (!key || value->kind == STRICT_NULL)
		return false;
	if (key->roles & HIDES || depth == MODEL_DEPTH_MAX) {
		model_names_doubt(names, key->roles & HIDES ? "a stored file or preset chooses it"
		                                            : "it is more than 16 levels deep");
		return false;
	}
	names->keys[depth] = key;
	names->is_keyed[depth] = value->has_key;
	names->is_exact[depth] = names->is_exact[depth - 1] &&
	                         (!value->has_key || slice_equal(value->key, slice_of(key->name)));
	if (value->kind == STRICT_ARRAY || (value->kind == STRICT_OBJECT && key->roles & HOLDS))
		return true;
	if (key->roles & NAMES && value->kind != STRICT_STRING)
		model_names_doubt(names, "its name is not a string");
	return key->roles & NAMES && value->kind == STRICT_STRING;
}

static enum json_interest begin_value(struct json_listener *listener,
                                      const struct json_value *value)
{
	return wants(CONTAINER_OF(listener, struct model_names, listener), value) ? JSON_READ
	                                                                          : JSON_SKIP;
}

static void end_value(struct json_listener *listener, const struct json_value *value)
{
	struct model_names *names = CONTAINER_OF(listener, struct model_names, listener);
	char room[PLACE_MAX + 1];
	struct buffer place = buffer_fixed(room, sizeof room);

	if (value->kind != STRICT_STRING)
		return;
	buffer_add_text(&place, "json:");
	for (size_t depth = 1; depth <= value->depth; depth++)
		if (names->is_keyed[depth])
			buffer_format(&place, "/%s", names->keys[depth]->name);
	names->has_main |= names->is_exact[value->depth] &&
	                   (slice_is_listed(buffer_slice(&place), main_places) ||
	                    is_main_on_route(buffer_slice(&place), names->inspection->request->path));
	model_names_add(names, buffer_text(&place), value->text);
}

void model_names_listen(struct model_names *names, struct json_pass *json)
{
	names->listener = (struct json_listener){.begin = begin_value, .end = end_value};
	names->is_exact[0] = true;
	json_pass_listen(json, &names->listener);
}
