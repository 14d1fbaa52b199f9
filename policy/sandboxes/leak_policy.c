#include "policy/sandboxes/leak_policy.h"

enum leaks_mode sandbox_leaks(const struct sandbox *sandbox)
{
	enum leaks_mode strictest = LEAKS_OFF;

	for (; sandbox; sandbox = sandbox->parent) {
		enum leaks_mode mode = settings_leaks(&sandbox->settings);
		strictest = mode > strictest ? mode : strictest;
	}
	return strictest;
}

static bool lists(const struct settings *settings, struct slice name)
{
	SETTINGS_EACH (exempt, settings, SETTING_EXEMPT)
		if (slice_equal(slice_of(exempt->text), name))
			return true;
	return false;
}

bool sandbox_exempts(const struct sandbox *sandbox, struct slice name)
{
	enum leaks_mode mode = sandbox_leaks(sandbox);

	for (; sandbox; sandbox = sandbox->parent)
		if (settings_leaks(&sandbox->settings) == mode && !lists(&sandbox->settings, name))
			return false;
	return true;
}
