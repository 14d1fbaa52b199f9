#include "daemon/cli/command.h"

#include "base/codec/encoding.h"

#include <stdio.h>

static const struct option_use *find_use(const struct invocation *invocation, const char *option)
{
	for (size_t i = 0; i < invocation->option_count; i++)
		if (strcmp(invocation->options[i].spec->name, option) == 0)
			return &invocation->options[i];
	return NULL;
}

bool invocation_has(const struct invocation *invocation, const char *option)
{
	return find_use(invocation, option) != NULL;
}

const char *invocation_value(const struct invocation *invocation, const char *option)
{
	const struct option_use *use = find_use(invocation, option);

	return use ? use->value : NULL;
}

int command_fail(enum exit_status status, const struct error *error)
{
	notice("%s", error->text);
	return (int)status;
}

void command_print(struct slice bytes)
{
	if (bytes.length)
		fwrite(bytes.data, 1, bytes.length, stdout);
}

void command_print_escaped(const char *text)
{
	SCOPED(buffer_release) struct buffer safe = buffer_growing(SIZE_MAX / 2);

	printable_encode(&safe, slice_of(text));
	command_print(buffer_slice(&safe));
}
