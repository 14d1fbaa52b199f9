#include "policy/decide/package_verdict.h"

#include "base/os/clock.h"

struct package_route package_route_of(const struct sandbox *sandbox, const struct target *target,
                                      struct arena *arena)
{
	struct registry_match best = {0};

	for (; sandbox && !scheme_is_tunnel(target->origin.scheme); sandbox = sandbox->parent) {
		for (size_t i = 0; i < sandbox->use_count; i++)
			registries_match(sandbox->uses[i]->registries, target, arena, &best);
		if (sandbox->packages.count)
			registries_match(sandbox->packages.items[0]->registries, target, arena, &best);
	}
	return best.route;
}

int64_t package_age(int64_t published, int64_t now)
{
	if (published == 0)
		return PACKAGE_AGE_UNKNOWN;
	return published < now ? now - published : 0;
}

static enum package_ruling rule_on(const struct package_rules *rules, const struct package *package,
                                   int64_t age)
{
	if (!package)
		return PACKAGE_UNNAMED;
	if (package_list_has(&rules->deny, package))
		return PACKAGE_DENIED;
	if (rules->min_age == 0 || age >= rules->min_age || package_list_has(&rules->except, package))
		return PACKAGE_ALLOWED;
	return age == PACKAGE_AGE_UNKNOWN ? PACKAGE_NEEDS_AGE : PACKAGE_TOO_YOUNG;
}

struct package_verdict package_judge(const struct sandbox *sandbox, const struct package *package,
                                     int64_t age)
{
	struct package_verdict worst = {PACKAGE_ALLOWED, NULL};

	for (; sandbox; sandbox = sandbox->parent) {
		for (size_t i = 0; i < sandbox->packages.count; i++) {
			const struct package_rules *rules = sandbox->packages.items[i];
			enum package_ruling ruling = rule_on(rules, package, age);

			if (ruling > worst.ruling ||
			    (ruling == worst.ruling && worst.rules && rules->min_age > worst.rules->min_age))
				worst = (struct package_verdict){ruling, rules};
		}
	}
	return worst;
}

struct package_verdict package_judge_route(const struct sandbox *sandbox,
                                           const struct package_route *route, int64_t age)
{
	if (route->kind == PACKAGE_ROUTE_NONE)
		return (struct package_verdict){PACKAGE_ALLOWED, NULL};
	return package_judge(sandbox, route->kind == PACKAGE_ROUTE_UNKNOWN ? NULL : &route->package,
	                     route->kind == PACKAGE_ROUTE_METADATA ? INT64_MAX : age);
}

bool package_is_filtered(const struct sandbox *sandbox, const struct package *package)
{
	for (const struct sandbox *each = sandbox; each; each = each->parent)
		for (size_t i = 0; i < each->packages.count; i++)
			if (package_list_has_versions(&each->packages.items[i]->deny, package))
				return true;
	return package_judge(sandbox, package, PACKAGE_AGE_UNKNOWN).ruling != PACKAGE_ALLOWED;
}

const char *package_explain(struct package_verdict verdict, const struct package *package,
                            int64_t published, struct arena *arena)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(SIZE_MAX / 2);

	if (verdict.ruling == PACKAGE_UNNAMED)
		return "its path does not say which package and version it is";
	package_format(&out, package);
	if (verdict.ruling == PACKAGE_DENIED) {
		buffer_add_text(&out, " is listed in packages.deny");
	} else if (verdict.ruling == PACKAGE_TOO_YOUNG) {
		buffer_add_text(&out, " was published at ");
		clock_format(&out, published);
		buffer_format(&out, ", and packages.min_age is %s", verdict.rules->min_age_text);
	} else {
		buffer_format(&out, " is of unknown age, and packages.min_age is %s",
		              verdict.rules->min_age_text);
	}
	return arena_copy(arena, buffer_slice(&out)).data;
}
