/*
 * Finds the registries in npm's settings. It reads them as npm does, but skips the project's
 * .npmrc. It does not run npm, which would read that file and take longer than the rest of the
 * start-up.
 */
#include "policy/find/machine.h"
#include "policy/find/npmrc.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#define VARIABLE_PREFIX "npm_config_"

struct setting {
	struct slice key, value;
	const char *place;
	struct setting *next;
};

/* The source with the highest priority is read first, and the first value of a key wins. */
struct settings {
	struct arena arena;
	struct setting *first, **end;
};

static void settings_release(struct settings *settings)
{
	arena_release(&settings->arena);
}

static struct setting *find(const struct settings *settings, struct slice key)
{
	struct setting *setting = settings->first;

	while (setting && !slice_equal_caseless(setting->key, key))
		setting = setting->next;
	return setting;
}

/* Expands each ${NAME}. It stops at a variable that is not set. */
static struct slice expand(struct slice value, struct arena *arena)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(PATH_MAX);

	for (size_t at; (at = slice_find(value, SLICE("${"))) < value.length;) {
		struct slice rest = slice_skip(value, at + strlen("${")), name;
		const char *text =
			slice_cut(&rest, '}', &name) ? getenv(arena_copy(arena, name).data) : NULL;
		if (!text)
			break;
		buffer_add(&out, slice_head(value, at));
		buffer_add_text(&out, text);
		value = rest;
	}
	buffer_add(&out, value);
	return arena_copy(arena, slice_of(buffer_text(&out)));
}

static bool is_scope_registry(struct slice key)
{
	return slice_starts_with(key, SLICE("@")) && slice_ends_with(key, SLICE(":registry"));
}

/* Keeps only the keys that lead to a registry. Within one file, the last line for a key counts. */
static void set(struct settings *settings, struct slice key, struct slice value, const char *place)
{
	struct setting *setting = find(settings, key);

	if (!is_scope_registry(key) && !slice_is_listed(key, "registry prefix userconfig globalconfig"))
		return;
	if (value.length == 0 || (setting && setting->place != place))
		return;
	if (!setting) {
		*settings->end = setting = ARENA_NEW(&settings->arena, struct setting, 1);
		settings->end = &setting->next;
	}
	*setting = (struct setting){arena_copy(&settings->arena, key), expand(value, &settings->arena),
	                            place, setting->next};
}

/* The lower-case spelling is the one that npm documents, so it goes first. */
static void read_environment(struct settings *settings, bool in_lower_case)
{
	for (char **entry = environ; *entry; entry++) {
		struct slice value = slice_of(*entry), name;
		slice_cut(&value, '=', &name);

		struct slice prefix = slice_head(name, strlen(VARIABLE_PREFIX));
		if ((in_lower_case ? slice_equal : slice_equal_caseless)(prefix, SLICE(VARIABLE_PREFIX)))
			set(settings, slice_skip(name, prefix.length), value,
			    arena_format(&settings->arena, "$%.*s", SLICE_ARGS(name)));
	}
}

/* An .npmrc may hold tokens, and `run` forks its sandbox from this process. */
static void wipe(struct slice text)
{
	if (text.length)
		explicit_bzero((void *)text.data, text.length);
}

static bool read_npmrc(struct settings *settings, const char *path, struct error *error)
{
	struct slice text, key, value;

	if (!path)
		return true;
	if (!machine_read(path, &settings->arena, &text, error))
		return false;
	for (struct slice rest = text; npmrc_next(&rest, &key, &value);)
		set(settings, key, value, path);
	wipe(text);
	return true;
}

static const char *join(struct settings *settings, const char *folder, const char *name)
{
	return folder ? arena_format(&settings->arena, "%s/%s", folder, name) : NULL;
}

/* A relative path would lead into the working folder, so it counts as none. */
static const char *path_setting(struct settings *settings, const char *key, const char *otherwise)
{
	const struct setting *setting = find(settings, slice_of(key));
	struct slice path = setting ? setting->value : SLICE("");

	if (slice_take_prefix(&path, SLICE("~/")))
		return join(settings, machine_home(), path.data);
	return slice_starts_with(path, SLICE("/")) ? path.data : otherwise;
}

/* npm declares each setting in its source, as in: ('registry', { default: 'URL', ... */
static bool read_default(struct settings *settings, const char *npm, struct error *error)
{
	static const char *const sources[] = {
		"node_modules/@npmcli/config/lib/definitions/definitions.js",
		"../@npmcli/config/lib/definitions/definitions.js",
		"lib/utils/config/definitions.js",
	};

	for (size_t i = 0; npm && i < COUNT_OF(sources) && !find(settings, SLICE("registry")); i++) {
		struct slice text;
		if (!machine_read(join(settings, npm, sources[i]), &settings->arena, &text, error))
			return false;
		text = slice_skip(text, slice_find(text, SLICE("('registry', {")));
		text = slice_skip(text, slice_find(text, SLICE("default:")) + strlen("default:"));
		set(settings, SLICE("registry"), npmrc_unquote(machine_take_line(&text)),
		    arena_format(&settings->arena, "the defaults of %s", npm));
	}
	return true;
}

/* npm's built-in file has a lower priority than the global one, but may give its path. */
static const char *find_global_file(struct settings *settings, struct settings *built_in)
{
	const char *prefix =
		path_setting(built_in, "prefix", machine_find_installation("node", &settings->arena));
	const char *usual = join(settings, path_setting(settings, "prefix", prefix), "etc/npmrc");

	return path_setting(settings, "globalconfig", path_setting(built_in, "globalconfig", usual));
}

/* Reads the environment first, because a variable may give the path of the user's .npmrc. */
static const char *find_own_file(struct settings *settings)
{
	read_environment(settings, true);
	read_environment(settings, false);
	return path_setting(settings, "userconfig", join(settings, machine_home(), ".npmrc"));
}

static bool read_all(struct settings *settings, struct error *error)
{
	SCOPED(settings_release) struct settings built_in = {.end = &built_in.first};
	const char *npm = machine_find_installation("npm", &settings->arena),
			   *npm_file = join(settings, npm, "npmrc");
	const char *own = find_own_file(settings);

	if (!read_npmrc(settings, own, error) || !read_npmrc(&built_in, npm_file, error))
		return false;

	const char *global = find_global_file(settings, &built_in);
	return read_npmrc(settings, global ? arena_copy(&settings->arena, slice_of(global)).data : NULL,
	                  error) &&
	       read_npmrc(settings, npm_file, error) && read_default(settings, npm, error);
}

/* The error does not quote the value, which may hold a password. */
static bool add_registry(struct buffer *findings, struct settings *settings,
                         const struct setting *setting, struct error *error)
{
	const char *url = machine_clean_url(setting->value, &settings->arena);
	char *name = ARENA_NEW(&settings->arena, char, setting->key.length + 1);

	for (size_t i = 0; i < setting->key.length; i++)
		name[i] = ascii_lower(setting->key.data[i]);
	if (!url)
		return error_set(error, "npm's %s, in %s, is not a plain http:// or https:// URL", name,
		                 setting->place);
	finding_add(findings, &(struct finding){
							  FINDING_NPM,
							  slice_of(arena_format(&settings->arena, VARIABLE_PREFIX "%s", name)),
							  slice_of(url),
							  slice_of(setting->place),
						  });
	return true;
}

bool find_npm(struct buffer *findings, struct error *error)
{
	SCOPED(settings_release) struct settings settings = {.end = &settings.first};

	if (!read_all(&settings, error))
		return false;

	const struct setting *registry = find(&settings, SLICE("registry"));
	if (registry && !add_registry(findings, &settings, registry, error))
		return false;
	for (const struct setting *setting = settings.first; setting; setting = setting->next)
		if (is_scope_registry(setting->key) && !add_registry(findings, &settings, setting, error))
			return false;
	return true;
}

/* Like npm, this picks the token for the longest prefix of the registry's path that has one. */
static const char *find_token_key(struct slice text, const char *registry, struct arena *arena)
{
	struct slice place = slice_of(arena_format(arena, "%s/", strstr(registry, "//")));

	for (size_t length = place.length; length > strlen("//"); length--) {
		if (place.data[length - 1] != '/' && place.data[length] != '/')
			continue;

		const char *key = arena_format(arena, "%.*s:_authToken", (int)length, place.data);
		if (strlen(key) <= SOURCE_POINTER_MAX && npmrc_get(text, slice_of(key)).length)
			return key;
	}
	return NULL;
}

const char *find_npm_token(const char *registry, struct arena *arena, const char **key)
{
	SCOPED(settings_release) struct settings settings = {.end = &settings.first};
	const char *path = find_own_file(&settings), *place = NULL;
	struct slice text, variable;
	struct error unreadable;

	if (!path || !machine_read(path, &settings.arena, &text, &unreadable))
		return NULL;

	const char *found = find_token_key(text, registry, arena);
	struct slice value = found ? npmrc_get(text, slice_of(found)) : SLICE("");
	if (slice_take_prefix(&value, SLICE("${")) && slice_cut(&value, '}', &variable) &&
	    value.length == 0) {
		place = arena_copy(arena, variable).data;
	} else if (found) {
		place = arena_copy(arena, slice_of(path)).data;
		*key = found;
	}
	wipe(text);
	return place;
}
