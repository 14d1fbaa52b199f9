/* `keymoat sandbox create`, `list` and `rm`: manage dynamic sandboxes through the control API. */
#include "base/memory.h"
#include "daemon/api/routes.h"
#include "daemon/cli/daemons.h"
#include "policy/policy.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int report_created(const struct invocation *invocation, const struct daemon_answer *answer)
{
	const char *name = daemon_text(answer->json, "name");

	if (invocation_has(invocation, "json"))
		daemon_print_json(answer->json);
	else
		notice("created %s; `keymoat env %s` prints its variables", name, name);
	return STATUS_DONE;
}

static bool add_label(json_t *labels, const char *pair, struct error *error)
{
	const char *sign = strchr(pair, '=');

	if (!sign)
		return error_set(error, "--label takes KEY=VALUE, not \"%.100s\"", pair);
	SCOPED(memory_release) char *key = slice_duplicate(slice_make(pair, (size_t)(sign - pair)));
	if (json_object_get(labels, key))
		return error_set(error, "the label %.100s is given twice", key);
	return json_object_set_new(labels, key, json_string(sign + 1)) == 0 ||
	       error_set(error, "a label is not UTF-8");
}

/* Makes a relative unix: path absolute, because the daemon has a different working folder. */
static json_t *listener_from_here(const char *address)
{
	struct slice path = slice_of(address);

	if (!slice_take_prefix(&path, SLICE("unix:")) || !path.length || path.data[0] == '/')
		return json_string(address);
	SCOPED(memory_release) char *here = getcwd(NULL, 0);
	return here ? json_sprintf("unix:%s/%s", here, path.data) : json_string(address);
}

static bool add_option(json_t *body, const struct option_use *use, struct error *error)
{
	const char *name = use->spec->name;
	json_t *list = json_object_get(body, name);
	int result = 0;

	if (strcmp(name, "label") == 0)
		return add_label(json_object_get(body, "labels"), use->value, error);
	if (strcmp(name, "listen") == 0)
		result = json_array_append_new(list, listener_from_here(use->value));
	else if (strcmp(name, "source") == 0)
		result = json_array_append_new(list, json_string(use->value));
	else if (slice_is_listed(slice_of(name), "from parent for"))
		result = json_object_set_new(body, name, json_string(use->value));
	return result == 0 || error_set(error, "--%s is not UTF-8", name);
}

static int create(const struct invocation *invocation)
{
	struct error error;

	if (!sandbox_check_name(slice_of(invocation->arguments[0]), &error))
		return command_fail(STATUS_USAGE, &error);
	if (!invocation_has(invocation, "from"))
		return command_fail_with(
			STATUS_USAGE, "sandbox create needs --from SANDBOX, whose rules the new one follows");
	SCOPED(json_decrefp)
	json_t *body = memory_require(json_pack(
		"{s:s, s:{}, s:[], s:[]}", "name", invocation->arguments[0], "labels", "listen", "source"));
	for (size_t i = 0; i < invocation->option_count; i++)
		if (!add_option(body, &invocation->options[i], &error))
			return command_fail(STATUS_USAGE, &error);

	SCOPED(memory_release) char *text = memory_require(json_dumps(body, JSON_COMPACT));
	struct daemon_request request = {"POST", API_SANDBOXES, slice_of(text),
	                                 .callback = report_created};
	return daemons_ask(invocation, &request);
}

static void print_line(const json_t *sandbox)
{
	static const char *const details[] = {"parent", "expires", "listen", "source", "labels"};

	printf("%-20s from %s", daemon_text(sandbox, "name"), daemon_text(sandbox, "from"));
	for (size_t i = 0; i < COUNT_OF(details); i++) {
		const json_t *value = json_object_get(sandbox, details[i]);
		if (json_is_string(value)) {
			printf(", %s %s", details[i], json_string_value(value));
		} else if (json_array_size(value) || json_object_size(value)) {
			SCOPED(memory_release)
			char *text = memory_require(json_dumps(value, JSON_COMPACT | JSON_ENSURE_ASCII));
			printf(", %s %s", details[i], text);
		}
	}
	putchar('\n');
}

/* Stores the path of the next page, or NULL, in the `char *` that the context points to. */
static int print_page(const struct invocation *invocation, const struct daemon_answer *answer)
{
	const json_t *page = json_object_get(answer->json, "sandboxes");
	const char *next = daemon_text(answer->json, "next");
	char **path = answer->context;

	for (size_t i = 0; i < json_array_size(page); i++)
		(invocation_has(invocation, "json") ? daemon_print_json
		                                    : print_line)(json_array_get(page, i));
	free(*path);
	*path = *next ? memory_format(API_SANDBOXES "?after=%s", next) : NULL;
	return STATUS_DONE;
}

static int list(const struct invocation *invocation)
{
	SCOPED(memory_release) char *next = slice_duplicate(SLICE(API_SANDBOXES));
	int status = STATUS_DONE;

	while (next && status == STATUS_DONE) {
		SCOPED(memory_release) char *path = STEAL(next);
		struct daemon_request request = {"GET", path, .callback = print_page, .context = &next};
		status = daemons_ask(invocation, &request);
	}
	return status;
}

static int remove_each(const struct invocation *invocation)
{
	int worst = STATUS_DONE;
	struct error error;

	for (const char **name = invocation->arguments; *name; name++) {
		SCOPED(memory_release) char *path = memory_format(API_SANDBOXES "/%s", *name);
		int status = sandbox_check_name(slice_of(*name), &error)
		                 ? daemons_ask(invocation, &(struct daemon_request){"DELETE", .path = path})
		                 : command_fail(STATUS_USAGE, &error);
		worst = status > worst ? status : worst;
	}
	return worst;
}

static const struct option_spec create_options[] = {
	{.name = "from", .value = "SANDBOX", .help = "whose rules, secrets and limits it follows"},
	{.name = "parent", .value = "SANDBOX", .help = "one that bounds it, and that it ends with"},
	{.name = "for", .value = "DURATION", .help = "end it after this long, as in 1h"},
	{.name = "listen",
     .value = "ADDRESS",
     .help = "a proxy listener of its own: IP:PORT or unix:PATH",
     .repeatable = true},
	{.name = "source", .value = "IP", .help = "an address that it is known by", .repeatable = true},
	{.name = "label",
     .value = "KEY=VALUE",
     .help = "put this on each of its records",
     .repeatable = true},
	{.name = "json", .help = "print it as JSON, with its token and variables"},
};

const struct command sandbox_create_command = {
	.name = "sandbox create",
	.arguments = "NAME",
	.least_arguments = 1,
	.most_arguments = 1,
	.summary = "make a sandbox while the daemon runs",
	.description = "Makes a sandbox that follows one in the file, with a token, placeholders and\n"
				   "budgets of its own. It lasts, across restarts, until `sandbox rm` or --for.",
	.example = "keymoat sandbox create task-42 --from coder --for 1h --label task=42",
	.options = create_options,
	.option_count = COUNT_OF(create_options),
	.run = create,
};

static const struct option_spec list_options[] = {
	{.name = "json", .help = "one JSON object for each"},
};

const struct command sandbox_list_command = {
	.name = "sandbox list",
	.summary = "list the sandboxes made at run time",
	.description = "Lists them by name. `keymoat status` also shows those of the file.",
	.example = "keymoat sandbox list --json | jq -r .name",
	.options = list_options,
	.option_count = COUNT_OF(list_options),
	.run = list,
};

const struct command sandbox_rm_command = {
	.name = "sandbox rm",
	.arguments = "NAME...",
	.least_arguments = 1,
	.most_arguments = SIZE_MAX,
	.summary = "end a sandbox made at run time",
	.description = "Ends each sandbox and its descendants, and closes their connections,\n"
				   "listeners and attachments before it returns.",
	.example = "keymoat sandbox rm task-42",
	.run = remove_each,
};
