/*
 * The settings of a run. Each is both an option of `run` and `agent` and a key of a sandbox, and
 * the loader collects the values of both in one list.
 */
#pragma once

#include "base/error.h"
#include "base/slice.h"
#include "policy/sandboxes/resource.h"

#include <stdint.h>

/*
 * Each row has the constant, the name of the option and of the key, what help calls the value (NULL
 * for a switch, which is true or false in a file), whether values add up (otherwise the last one
 * wins), the line of help, and the other members of its `struct setting_spec`.
 */
#define SANDBOX_SETTINGS(X)                                                                        \
	X(MODE, "mode", "MODE", false, "for calls that no rule matches: enforce, ask or learn",        \
	  .check = setting_check_mode)                                                                 \
	X(RO, "ro", "PATH", true, "show this too, read-only", .path = SETTING_PATH_FROM_FILE)          \
	X(RW, "rw", "PATH", true, "show this too, writable", .path = SETTING_PATH_FROM_FILE)           \
	X(HIDE, "hide", "PATH", true, "mask this file or folder", .path = SETTING_PATH_FROM_WORK)      \
	X(DOTENV, "dotenv", "FILE", true, "show placeholders for its secrets; auto: the usual files",  \
	  .path = SETTING_PATH_FROM_WORK)                                                              \
	X(REVEAL, "reveal", "NAME", true, "leave this variable's value in dotenv files",               \
	  .check = NULL)                                                                               \
	X(LEAKS, "leaks", "MODE", false, "for a secret in a request: flag, refuse or off",             \
	  .check = setting_check_leaks)                                                                \
	X(EXEMPT, "exempt", "NAME", true, "let this secret or fingerprint pass as a test key",         \
	  .check = setting_check_exempt)                                                               \
	X(REPO, "repo", NULL, false, "show the whole git repository, and set git up", .check = NULL)   \
	X(ENV, "env", "NAME[=VALUE]", true, "pass on or set a variable", .check = setting_check_env)   \
	X(PUBLISH, "publish", "[HOST_PORT:]PORT", true, "show this port on the host's loopback",       \
	  .check = setting_check_publish)                                                              \
	X(FORWARD, "forward", "PORT[:HOST_PORT]", true, "join this port of localhost to the host's",   \
	  .check = setting_check_forward)

/* The value of `dotenv` that stands for the usual files. */
#define SETTING_DOTENV_AUTO "auto"

/* In the order of `enum resource`. Their keys are under `limits`, with the resources' names. */
#define LIMIT_SETTINGS(X)                                                                          \
	X(MEMORY, "memory", "SIZE", false, "kill the sandbox when it needs more memory",               \
	  .check = setting_check_memory)                                                               \
	X(PROCESSES, "processes", "COUNT", false, "allow this many processes and threads",             \
	  .check = setting_check_processes)                                                            \
	X(CPUS, "cpus", "NUMBER", false, "allow the time of this many CPUs",                           \
	  .check = setting_check_cpus)                                                                 \
	X(TIMEOUT, "timeout", "DURATION", false, "kill the sandbox after this time",                   \
	  .check = setting_check_time)                                                                 \
	X(TMP, "tmp", "SIZE", false, "the size of /tmp", .check = setting_check_tmp)

#define SETTINGS(X) SANDBOX_SETTINGS(X) LIMIT_SETTINGS(X)

#define SETTING_CONSTANT(id, ...) SETTING_##id,

enum setting_id {
	SETTINGS(SETTING_CONSTANT) SETTING_COUNT
};

static inline enum setting_id setting_of_resource(enum resource resource)
{
	return (enum setting_id)(SETTING_MEMORY + (int)resource);
}

/* Where a relative path in the configuration starts. In an option, it is the working folder. */
enum setting_path {
	SETTING_NO_PATH,
	SETTING_PATH_FROM_FILE, /* beside the file */
	SETTING_PATH_FROM_WORK, /* in the working folder: the value stays relative */
};

/* `name` is the option or the key as the user wrote it, for the error. */
typedef bool setting_check(const char *name, struct slice value, struct error *error);

struct setting_spec {
	const char *name;
	const char *value; /* NULL for a switch */
	bool is_list;
	enum setting_path path;
	setting_check *check; /* or NULL */
};

extern const struct setting_spec setting_specs[SETTING_COUNT];

enum setting_origin {
	SETTING_BY_DEFAULT, /* the command's own default */
	SETTING_BY_FILE,
	SETTING_BY_PROJECT, /* .keymoat.yaml; its paths are absolute */
	SETTING_BY_OPTION,
};

struct setting {
	enum setting_id id;
	const char *text; /* has passed the check; "true" or "false" for a switch */
	enum setting_origin origin;
	const char *source; /* "--ro" or "keymoat.yaml:12" */
	const char *label;  /* starts an error: "--ro" or "keymoat.yaml:12: ro" */
};

/* From the weakest to the strongest: defaults, inherited values, the file, the project, options. */
struct settings {
	const struct setting *const *items;
	size_t count;
};

/* Returns the next value of one setting from `*position` on, and moves past it; or NULL. */
const struct setting *settings_next(const struct settings *settings, enum setting_id id,
                                    size_t *position);

#define SETTINGS_EACH(item, settings, id)                                                          \
	for (size_t item##_position = 0; item##_position != SIZE_MAX; item##_position = SIZE_MAX)      \
		for (const struct setting *(item) = NULL;                                                  \
		     ((item) = settings_next((settings), (id), &item##_position));)

/* Returns the strongest value, or NULL. */
const struct setting *settings_last(const struct settings *settings, enum setting_id id);

bool settings_is_on(const struct settings *settings, enum setting_id id);

/* Returns SETTING_COUNT for an unknown name. */
enum setting_id setting_find(struct slice name);

struct port_pair {
	uint16_t inside, host;
};

enum {
	SETTING_FORWARDS_MAX = 32
};

/* Returns the ports of a value of `publish` or `forward`. */
struct port_pair setting_ports(const struct setting *setting);

/* Returns the strongest `forward` of this port in the sandbox, or NULL. */
const struct setting *settings_forward(const struct settings *settings, uint16_t port);

/* What happens to a call that no rule matches. */
enum sandbox_mode {
	MODE_ENFORCE,
	MODE_ASK,
	MODE_LEARN,
};

/* Returns the mode as the configuration spells it. */
const char *sandbox_mode_name(enum sandbox_mode mode);

enum sandbox_mode settings_mode(const struct settings *settings);

enum {
	FINGERPRINT_LENGTH = 16 /* hexadecimal digits, which stand for a key in `exempt` */
};

/* What happens to a call that has a secret in it, from the weakest to the strictest. */
enum leaks_mode {
	LEAKS_OFF,
	LEAKS_FLAG,
	LEAKS_REFUSE,
};

/* A project's file can only make the mode stricter. */
enum leaks_mode settings_leaks(const struct settings *settings);
