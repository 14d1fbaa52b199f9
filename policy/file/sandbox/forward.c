#include "policy/file/sandbox/forward.h"

static bool check_port(struct loader *loader, const struct settings *settings,
                       const struct setting *forward)
{
	uint16_t port = setting_ports(forward).inside;

	SETTINGS_EACH (published, settings, SETTING_PUBLISH)
		if (setting_ports(published).inside == port)
			return error_set(loader->error,
			                 "%s %s: the sandbox's port %u is published too (%s %s), and it can "
			                 "lead only one way",
			                 forward->label, forward->text, port, published->label,
			                 published->text);
	return true;
}

bool forward_make_rules(struct loader *loader, const struct settings *settings,
                        const struct rule_set **set)
{
	struct rule *rules = ARENA_NEW(loader->kept, struct rule, SETTING_FORWARDS_MAX);
	size_t count = 0;

	SETTINGS_EACH (forward, settings, SETTING_FORWARD) {
		struct port_pair ports = setting_ports(forward);
		const char *text = arena_format(loader->kept, "tcp://127.0.0.1:%u", ports.host);

		if (settings_forward(settings, ports.inside) != forward)
			continue;
		if (count == SETTING_FORWARDS_MAX)
			return error_set(loader->error, "%s %s: at most %d ports can be forwarded",
			                 forward->label, forward->text, SETTING_FORWARDS_MAX);
		if (!check_port(loader, settings, forward) ||
		    !rule_parse(slice_of(text), RULE_ALLOW, loader->kept, &rules[count], loader->error))
			return false;
		rules[count++].source = forward->source;
	}
	*set = count ? rule_set_new(&loader->policy->store, RULE_ALLOW, rules, count) : NULL;
	return true;
}
