#include "daemon/cli/commands/audit/log_input.h"

#include "base/memory.h"
#include "base/os/clock.h"
#include "base/text/number.h"
#include "certs/state.h"
#include "daemon/cli/config.h"

#include <stdlib.h>

static bool read_host(const char *text, struct host *host, struct error *error)
{
	struct address address;

	if (!text)
		return true;
	if (!address_parse(slice_of(text), &address))
		return host_parse(slice_of(text), host) ||
		       error_set(error, "--host takes a name or an address alone, not \"%s\"", text);
	host_from_address(&address, host);
	return true;
}

static bool read_time(const struct invocation *invocation, const char *option, int64_t *wall,
                      struct error *error)
{
	const char *text = invocation_value(invocation, option);
	int64_t age;

	if (!text)
		return true;
	if (number_parse_duration(slice_of(text), &age))
		*wall = clock_wall() - age;
	else if (!audit_time_parse(slice_of(text), wall))
		return error_set(error,
		                 "--%s takes " NUMBER_DURATION_WANTED ", or a time such as "
		                 "2027-01-15 or 2027-01-15T08:00, not \"%s\"",
		                 option, text);
	/* The filter takes 0 to mean no bound. */
	*wall = *wall > 0 ? *wall : 1;
	return true;
}

static bool read_labels(const struct invocation *invocation, struct audit_filter *filter,
                        struct error *error)
{
	for (size_t i = 0; i < invocation->option_count; i++) {
		const struct option_use *use = &invocation->options[i];
		struct audit_label label = {.value = slice_of(use->value)};

		if (strcmp(use->spec->name, "label") != 0)
			continue;
		if (!slice_cut(&label.value, '=', &label.key) || !label.key.length)
			return error_set(error, "--label takes KEY=VALUE, not \"%s\"", use->value);
		if (filter->label_count == COUNT_OF(filter->labels))
			return error_set(error, "--label may be given %zu times at most", filter->label_count);
		filter->labels[filter->label_count++] = label;
	}
	return true;
}

static bool read_packages(const struct invocation *invocation, struct log_input *input,
                          struct error *error)
{
	struct package_list *list = STORE_NEW(&input->store, struct package_list);

	for (size_t i = 0; i < invocation->option_count; i++) {
		const struct option_use *use = &invocation->options[i];
		struct package pattern;

		if (strcmp(use->spec->name, "package") != 0)
			continue;
		if (strlen(use->value) > NAME_PATTERN_MAX || !package_parse(slice_of(use->value), &pattern))
			return error_set(error, "--package takes " PACKAGE_WANTED "; not \"%s\"", use->value);
		package_list_add(&input->store, list, &pattern);
		input->filter.packages = list;
	}
	return true;
}

static bool read_filter(const struct invocation *invocation, struct audit_filter *filter,
                        struct error *error)
{
	filter->sandbox = slice_of(invocation_value(invocation, "sandbox"));
	filter->secret = slice_of(invocation_value(invocation, "secret"));
	filter->denied = invocation_has(invocation, "denied");
	if (!read_host(invocation_value(invocation, "host"), &filter->host, error) ||
	    !read_labels(invocation, filter, error) ||
	    !read_time(invocation, "since", &filter->since, error) ||
	    !read_time(invocation, "until", &filter->until, error))
		return false;
	return !filter->until || filter->since < filter->until ||
	       error_set(error, "--since must be earlier than --until");
}

bool log_input_open(struct log_input *input, const struct invocation *invocation,
                    struct error *error)
{
	if (!read_filter(invocation, &input->filter, error) || !read_packages(invocation, input, error))
		return false;

	SCOPED(memory_release) char *state = config_state(invocation, error);
	if (!state)
		return false;
	input->folder = memory_format("%s/" STATE_AUDIT_FOLDER, state);
	input->progress.doing = "reading";
	input->drained = true;
	return true;
}

static void on_progress(struct audit_progress_hook *hook)
{
	struct log_input *input = CONTAINER_OF(hook, struct log_input, hook);
	struct audit_progress bytes = audit_reader_progress(input->reader);

	progress_show(&input->progress, bytes.done, bytes.total);
}

static void start_reader(struct log_input *input)
{
	struct audit_reader_options options = {
		.follow = input->follow,
		.is_loose = input->is_loose,
		.since = input->filter.since,
		.sandbox = input->filter.sandbox,
		.hook = &input->hook,
	};

	input->hook.run = on_progress;
	input->reader = audit_reader_new(input->folder, options);
}

static enum audit_step find_next(struct log_input *input, const struct audit_entry **call,
                                 struct error *error)
{
	enum audit_step step;

	while ((step = audit_reader_next(input->reader, call, error)) == AUDIT_STEP_CALL)
		if (audit_filter_passes(&input->filter, *call))
			return step;
	progress_clear(&input->progress);
	input->drained = true;
	return step;
}

enum audit_step log_input_next(struct log_input *input, const struct audit_entry **call,
                               struct error *error)
{
	if (!input->reader)
		start_reader(input);
	if (input->drained && !audit_reader_refresh(input->reader, error))
		return AUDIT_STEP_FAILED;
	input->drained = false;
	return find_next(input, call, error);
}

struct audit_span log_input_span(const struct log_input *input)
{
	const struct audit_filter *filter = &input->filter;
	struct audit_span span = audit_reader_span(input->reader);

	if (span.first < filter->since)
		span.first = filter->since;
	if (filter->until && span.last > filter->until)
		span.last = filter->until;
	return span.last && span.first <= span.last ? span : (struct audit_span){0};
}

void log_input_release(struct log_input *input)
{
	progress_clear(&input->progress);
	audit_reader_free(input->reader);
	free(input->folder);
	store_release(&input->store);
}
