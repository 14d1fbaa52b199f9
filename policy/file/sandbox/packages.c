#include "policy/file/sandbox/packages.h"

#include "policy/file/sandbox/extends.h"
#include "policy/file/service/catalogue.h"
#include "policy/file/service/registries.h"

static bool read_min_age(struct loader *loader, const struct node *value, void *into)
{
	struct package_rules *rules = into;

	return loader_duration(loader, value, &rules->min_age) &&
	       loader_text(loader, value, &rules->min_age_text);
}

/* Finds what looks like a version and would match none: "1.x", "latest", and npm's "1.2". */
static bool is_range(const struct package *pattern)
{
	struct slice rest = pattern->version, part;
	size_t count = 0;

	if (rest.length == 0)
		return false;
	if (!ascii_is_digit(rest.data[0]) && rest.data[0] != '*')
		return true;
	rest = slice_head(rest, size_min(slice_find(rest, SLICE("-")), slice_find(rest, SLICE("+"))));
	for (; rest.length; count++) {
		slice_cut(&rest, '.', &part);
		if (slice_equal_caseless(part, SLICE("x")))
			return true;
	}
	return pattern->ecosystem == ECOSYSTEM_NPM && count < 3 && !slice_has(pattern->version, '*');
}

static bool read_pattern(struct loader *loader, const struct node *node, void *into)
{
	struct package pattern;

	if (!loader_expect_text(loader, node))
		return false;
	if (node->text.length > NAME_PATTERN_MAX || !package_parse(node->text, &pattern) ||
	    is_range(&pattern))
		return loader_fail(loader, node,
		                   "%s takes " PACKAGE_WANTED ", with stars but no ranges; not \"%.100s\"",
		                   loader->key, node->text.data);
	package_list_add(&loader->policy->store, into, &pattern);
	return true;
}

static bool read_except(struct loader *loader, const struct node *value, void *into)
{
	struct package_rules *rules = into;

	if (loader_count(value) && !rules->min_age)
		return loader_fail(loader, value,
		                   "except needs a min_age beside it; it cannot lift one that is set "
		                   "elsewhere");
	return loader_each(loader, value, read_pattern, &rules->except);
}

static bool read_deny(struct loader *loader, const struct node *value, void *into)
{
	return loader_each(loader, value, read_pattern, &((struct package_rules *)into)->deny);
}

bool read_packages(struct loader *loader, const struct node *value, void *into)
{
	static const struct key keys[] = {
		{"min_age", read_min_age},
		{"except", read_except}, /* after the key that it needs */
		{"deny", read_deny},
		{0},
	};
	struct package_rules *rules = ARENA_NEW(loader->kept, struct package_rules, 1);
	struct sandbox_builder *builder = into;

	if (!loader_keys(loader, value, keys, rules))
		return false;
	if (!rules->min_age && !rules->deny.whole.count && !rules->deny.versions.count)
		return true;

	/* PyPI's own hosts are known, so they are covered whichever rule allows them. */
	const struct service_use pypi = {.service = catalogue_find(loader, SLICE("pypi"))};
	if (!pypi.service)
		return false;
	rules->registries = registries_of(loader, &pypi);
	rules->source = loader_source(loader, value);
	shared_list_append(loader, &builder->lists[BUILDER_PACKAGES],
	                   (struct shared_list){&(const void *){rules}, 1});
	return true;
}
