#include "policy/sandboxes/setting.h"

#include "base/text/number.h"
#include "base/text/word.h"

static const char *const mode_names[] = {
	[MODE_ENFORCE] = "enforce", [MODE_ASK] = "ask", [MODE_LEARN] = "learn"};

const char *sandbox_mode_name(enum sandbox_mode mode)
{
	return mode_names[mode];
}

static size_t find_mode(struct slice name)
{
	size_t mode = 0;

	while (mode < COUNT_OF(mode_names) && !slice_equal(name, slice_of(mode_names[mode])))
		mode++;
	return mode;
}

static bool setting_check_mode(const char *name, struct slice value, struct error *error)
{
	(void)name;
	return find_mode(value) < COUNT_OF(mode_names) ||
	       error_set(error, "unknown mode \"%.*s\"; it is enforce, ask or learn",
	                 SLICE_ARGS(slice_head(value, 100)));
}

static size_t find_leaks_mode(struct slice name)
{
	static const char *const names[] = {
		[LEAKS_OFF] = "off", [LEAKS_FLAG] = "flag", [LEAKS_REFUSE] = "refuse"};
	size_t mode = 0;

	while (mode < COUNT_OF(names) && !slice_equal(name, slice_of(names[mode])))
		mode++;
	return mode;
}

static bool setting_check_leaks(const char *name, struct slice value, struct error *error)
{
	return find_leaks_mode(value) <= LEAKS_REFUSE ||
	       error_set(error, "%s takes flag, refuse or off, not \"%.*s\"", name,
	                 SLICE_ARGS(slice_head(value, 100)));
}

/* A token can be spelled like a variable, but has a long part that is not a word. */
static bool looks_like_token(struct slice text)
{
	enum {
		LONG_WITH_DIGIT = 20,
		LONG = 32
	};
	size_t length = 0;
	bool has_digit = false;

	for (size_t i = 0; i < text.length; i++) {
		length = slice_has(SLICE("_.-"), text.data[i]) ? 0 : length + 1;
		has_digit = length && (has_digit || ascii_is_digit(text.data[i]));
		if (length >= (has_digit ? LONG_WITH_DIGIT : LONG))
			return true;
	}
	return false;
}

static bool has_only(struct slice text, struct slice bytes)
{
	while (text.length && slice_has(bytes, text.data[0]))
		text = slice_skip(text, 1);
	return text.length == 0;
}

/* The error leaves the value out, because it may be a key. */
static bool setting_check_exempt(const char *name, struct slice value, struct error *error)
{
	bool is_fingerprint =
		value.length == FINGERPRINT_LENGTH && has_only(value, SLICE("0123456789abcdef"));
	bool is_hex =
		value.length >= FINGERPRINT_LENGTH / 2 && has_only(value, SLICE("0123456789abcdefABCDEF"));
	bool is_name = value.length && !ascii_is_digit(value.data[0]) && word_has_only(value, "_.-") &&
	               !is_hex && !looks_like_token(value);

	return is_fingerprint || is_name ||
	       error_set(error,
	                 "%s takes the name of a secret or a variable, or the %d characters of a "
	                 "fingerprint as a refusal gives them; never the key itself",
	                 name, FINGERPRINT_LENGTH);
}

static bool setting_check_env(const char *name, struct slice value, struct error *error)
{
	return !slice_starts_with(value, SLICE("=")) ||
	       error_set(error, "%s takes NAME or NAME=VALUE", name);
}

static bool parse_port(struct slice text, uint16_t *port)
{
	uint64_t number;

	if (!number_parse(text, UINT16_MAX, &number) || number == 0)
		return false;
	*port = (uint16_t)number;
	return true;
}

/* Reads "FIRST:SECOND", or one port that is both. */
static bool parse_ports(struct slice text, uint16_t *first, uint16_t *second)
{
	struct slice head;
	bool has_two = slice_cut(&text, ':', &head);

	return parse_port(head, first) && parse_port(has_two ? text : head, second);
}

static bool setting_check_publish(const char *name, struct slice value, struct error *error)
{
	struct port_pair ports;

	return parse_ports(value, &ports.host, &ports.inside) ||
	       error_set(error, "%s takes PORT or HOST_PORT:PORT, each from 1 to 65535, not \"%.*s\"",
	                 name, SLICE_ARGS(slice_head(value, 100)));
}

static bool setting_check_forward(const char *name, struct slice value, struct error *error)
{
	struct port_pair ports;

	return parse_ports(value, &ports.inside, &ports.host) ||
	       error_set(error, "%s takes PORT or PORT:HOST_PORT, each from 1 to 65535, not \"%.*s\"",
	                 name, SLICE_ARGS(slice_head(value, 100)));
}

#define DEFINE_LIMIT_CHECK(function, resource)                                                     \
	static bool function(const char *name, struct slice value, struct error *error)                \
	{                                                                                              \
		return resource_parse(resource, name, value, &(uint64_t){0}, error);                       \
	}

DEFINE_LIMIT_CHECK(setting_check_memory, RESOURCE_MEMORY)
DEFINE_LIMIT_CHECK(setting_check_processes, RESOURCE_PROCESSES)
DEFINE_LIMIT_CHECK(setting_check_cpus, RESOURCE_CPUS)
DEFINE_LIMIT_CHECK(setting_check_time, RESOURCE_TIME)
DEFINE_LIMIT_CHECK(setting_check_tmp, RESOURCE_TMP)

#define SETTING_SPEC(id, word, shown, adds_up, help, ...)                                          \
	{.name = (word), .value = (shown), .is_list = (adds_up), __VA_ARGS__},

const struct setting_spec setting_specs[SETTING_COUNT] = {SETTINGS(SETTING_SPEC)};

const struct setting *settings_next(const struct settings *settings, enum setting_id id,
                                    size_t *position)
{
	while (*position < settings->count) {
		const struct setting *setting = settings->items[(*position)++];
		if (setting->id == id)
			return setting;
	}
	return NULL;
}

const struct setting *settings_last(const struct settings *settings, enum setting_id id)
{
	for (size_t i = settings->count; i--;)
		if (settings->items[i]->id == id)
			return settings->items[i];
	return NULL;
}

bool settings_is_on(const struct settings *settings, enum setting_id id)
{
	const struct setting *last = settings_last(settings, id);

	return last && strcmp(last->text, "true") == 0;
}

enum setting_id setting_find(struct slice name)
{
	enum setting_id id = 0;

	while (id < SETTING_COUNT && !slice_equal(name, slice_of(setting_specs[id].name)))
		id++;
	return id;
}

struct port_pair setting_ports(const struct setting *setting)
{
	struct port_pair ports = {0};

	if (setting->id == SETTING_FORWARD)
		parse_ports(slice_of(setting->text), &ports.inside, &ports.host);
	else
		parse_ports(slice_of(setting->text), &ports.host, &ports.inside);
	return ports;
}

const struct setting *settings_forward(const struct settings *settings, uint16_t port)
{
	const struct setting *strongest = NULL;

	SETTINGS_EACH (forward, settings, SETTING_FORWARD)
		if (setting_ports(forward).inside == port)
			strongest = forward;
	return strongest;
}

enum sandbox_mode settings_mode(const struct settings *settings)
{
	const struct setting *last = settings_last(settings, SETTING_MODE);

	return last ? (enum sandbox_mode)find_mode(slice_of(last->text)) : MODE_ENFORCE;
}

enum leaks_mode settings_leaks(const struct settings *settings)
{
	size_t mode = LEAKS_FLAG;

	SETTINGS_EACH (leaks, settings, SETTING_LEAKS) {
		size_t named = find_leaks_mode(slice_of(leaks->text));
		mode = leaks->origin == SETTING_BY_PROJECT ? size_max(mode, named) : named;
	}
	return (enum leaks_mode)mode;
}
