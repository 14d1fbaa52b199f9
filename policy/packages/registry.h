/* Tells from a call's target which package it asks a registry for. Pure. */
#pragma once

#include "policy/net/target.h"
#include "policy/packages/package.h"

/* A place that serves packages. The policy owns it. */
struct registry {
	enum ecosystem ecosystem;
	struct origin origin;
	struct slice path;          /* of its root, with no final slash */
	const struct origin *index; /* if it serves only files, the origin that has their metadata */
	const struct registry *next;
};

/* If two registries have one root, the later kind here wins. */
enum package_route_kind {
	PACKAGE_ROUTE_NONE,    /* no registry's, or one that gives no package, such as a search */
	PACKAGE_ROUTE_UNKNOWN, /* it may give a package's file, but does not say of which */
	PACKAGE_ROUTE_METADATA,
	PACKAGE_ROUTE_FILE,
};

/* Borrows nothing from the policy. */
struct package_route {
	enum package_route_kind kind;
	struct package package;
	struct slice file; /* for PyPI, the file's name */
	/* Where the metadata is that says when each version was published. */
	struct origin index;
	struct slice index_path;
};

/* The best match so far. Start with zero. */
struct registry_match {
	struct package_route route;
	size_t root_length;
};

/* Tries each registry in a list. The one with the longest root wins. Allocates only on a match. */
void registries_match(const struct registry *first, const struct target *target,
                      struct arena *arena, struct registry_match *best);
