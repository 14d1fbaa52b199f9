/*
 * Selects the versions of one package that a sandbox may have. It first learns their times from
 * metadata that has them, then surveys them, and then filters metadata in any form.
 */
#pragma once

#include "daemon/inspect/packages/metadata_entry.h"
#include "policy/decide/package_verdict.h"
#include "policy/packages/releases.h"

/* Set the first four members, and zero the rest. All is borrowed. */
struct selection {
	const struct sandbox *sandbox; /* the owner updates it after a reload */
	struct package package;
	struct releases *releases;
	int64_t now;

	bool is_full;    /* the registry listed more than RELEASES_BYTES_MAX holds */
	bool is_learned; /* all of its metadata was read and kept */

	/* From the survey: how many versions or files got each ruling, and npm's new `latest`. */
	size_t counts[PACKAGE_DENIED + 1];
	struct slice latest;
	size_t cursor;

	size_t removed; /* versions of npm or files of PyPI, by the filter */
};

/* A visitor that fills `releases`. */
struct metadata_visitor selection_learner(struct selection *selection);

/* Takes one step of the survey. False once it is complete. */
bool selection_survey(struct selection *selection);

/* A visitor that keeps what the sandbox may have. The survey must be complete. */
struct metadata_visitor selection_filter(struct selection *selection);
