#include "policy/packages/package_rules.h"

typedef void formatter(struct buffer *out, const struct package *package);

static struct package without_version(const struct package *package)
{
	return (struct package){package->ecosystem, .name = package->name};
}

static void add(struct store *store, struct names *names, struct package pattern)
{
	char storage[PACKAGE_TEXT_MAX];
	struct buffer text = buffer_fixed(storage, sizeof storage);

	package_format_key(&text, &pattern);
	for (size_t i = 0; i < buffer_length(&text); i++)
		storage[i] = ascii_lower(storage[i]);
	names_add(store, names, buffer_slice(&text));
}

void package_list_add(struct store *store, struct package_list *list, const struct package *pattern)
{
	add(store, pattern->version.length ? &list->versions : &list->whole, *pattern);
	if (pattern->version.length)
		add(store, &list->versioned, without_version(pattern));
}

static bool has(const struct names *names, struct package package, formatter *format)
{
	char storage[PACKAGE_TEXT_MAX];
	struct buffer text = buffer_fixed(storage, sizeof storage);

	if (names->count == 0)
		return false;
	format(&text, &package);
	for (size_t i = 0; i < buffer_length(&text); i++)
		storage[i] = ascii_lower(storage[i]);
	return names_match(names, buffer_slice(&text));
}

bool package_list_has(const struct package_list *list, const struct package *package)
{
	/* The key of 1.0.0 is 1, which the pattern 1.* does not match. */
	return has(&list->whole, without_version(package), package_format) ||
	       (package->version.length && (has(&list->versions, *package, package_format_key) ||
	                                    has(&list->versions, *package, package_format)));
}

bool package_list_has_versions(const struct package_list *list, const struct package *package)
{
	return has(&list->versioned, without_version(package), package_format);
}
