/* Adds the trust stores of Java and Chromium, which do not read a PEM bundle. */
#include "certs/java.h"
#include "certs/nss.h"
#include "daemon/sandbox/mounts/layout.h"

#include <sys/stat.h>

#define BESIDE_BUNDLE "/.keymoat/"

/* For a JVM that starts without our variables. A distribution's JDKs link to one of these. */
static const char *const system_java_stores[] = {
	"/etc/ssl/certs/java/cacerts",              /* Debian, Ubuntu, Alpine, Arch */
	"/etc/pki/ca-trust/extracted/java/cacerts", /* Fedora, RHEL */
};

static void add_java(struct view *view, const char *state)
{
	const char *store = arena_format(&view->arena, "%s/" JAVA_STORE_FILE, state);
	struct error error;

	if (!java_store_refresh(state, &error)) {
		notice("Java will not trust keymoat: %s", error.text);
		return;
	}
	view_add(view, VIEW_OTHER_FILE, BESIDE_BUNDLE JAVA_STORE_FILE, store);
	for (size_t i = 0; i < COUNT_OF(system_java_stores); i++) {
		struct resolved_path resolved = view_resolve(view, system_java_stores[i]);
		if (resolved.exists)
			view_add(view, VIEW_OTHER_FILE, resolved.path, store);
	}
}

/* Reports a failure only on a home's first run, since many users never run a browser there. */
static void add_chromium(struct view *view, const char *state, const char *home)
{
	bool first_run = mkdir(arena_format(&view->arena, "%s/.pki", home), 0700) == 0;
	struct error error;

	if (nss_database_refresh(state, &error))
		view_add(view, VIEW_OTHER_FILE, BESIDE_BUNDLE NSS_FOLDER,
		         arena_format(&view->arena, "%s/" NSS_FOLDER, state));
	else if (first_run && nss_has_reader())
		notice("Chromium will not trust keymoat: %s", error.text);
}

void layout_add_stores(struct layout *layout, const char *state, const char *home)
{
	add_java(&layout->view, state);
	add_chromium(&layout->view, state, home);
}

/* This runs inside the sandbox, so a link that an earlier run left cannot lead to a host's file. */
void layout_prepare_home(void)
{
	struct error error;

	if (!nss_database_copy(BESIDE_BUNDLE NSS_FOLDER, LAYOUT_HOME "/.pki", &error))
		notice("Chromium will not trust keymoat: %s", error.text);
}
