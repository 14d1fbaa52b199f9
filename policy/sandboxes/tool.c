#include "policy/sandboxes/tool.h"

bool tool_check_name(struct slice name, struct error *error)
{
	bool is_valid = name.length > 0 && name.length <= TOOL_NAME_MAX;

	for (size_t i = 0; is_valid && i < name.length; i++) {
		char c = name.data[i];
		is_valid = (c >= 'a' && c <= 'z') || ascii_is_digit(c) || (i && (c == '-' || c == '_'));
	}
	return is_valid || error_set(error,
	                             "a tool's name has 1 to %d lower-case letters, digits, hyphens "
	                             "and underscores, and starts with a letter or a digit",
	                             TOOL_NAME_MAX);
}

struct slice tool_name_of_host(const struct host *host)
{
	const struct slice name = host_slice(host), suffix = SLICE(TOOL_HOST_SUFFIX);

	return slice_head(name, slice_ends_with(name, suffix) ? name.length - suffix.length : 0);
}

const struct tool_spec *tool_find(struct tool_list tools, struct slice name)
{
	for (size_t i = 0; i < tools.count; i++)
		if (slice_equal(name, slice_of(tools.items[i]->name)))
			return tools.items[i];
	return NULL;
}
