/* The names and versions of npm's and PyPI's packages, which users write as "npm:NAME@VERSION". */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

enum {
	PACKAGE_NAME_MAX = 255, /* also for a version, and for a file's name */
	PACKAGE_TEXT_MAX = 2 * PACKAGE_NAME_MAX + sizeof "pypi:@",
};

enum ecosystem {
	ECOSYSTEM_NPM,
	ECOSYSTEM_PYPI,
	ECOSYSTEM_COUNT
};

/* The slices are borrowed. */
struct package {
	enum ecosystem ecosystem;
	struct slice name;
	struct slice version; /* empty for the package as a whole */
};

/* "npm" or "pypi", which is also the name of its service. */
const char *ecosystem_name(enum ecosystem ecosystem);
MUST_USE bool ecosystem_parse(struct slice name, enum ecosystem *ecosystem);

/* Whether the text can be a version, a file's name, or a package's name without its scope. */
bool package_is_word(struct slice text);

/* Parses ECOSYSTEM:NAME[@VERSION], where the name and the version may have stars. */
MUST_USE bool package_parse(struct slice text, struct package *package);

#define PACKAGE_WANTED "npm:NAME or pypi:NAME, and perhaps @VERSION"

/* Writes ECOSYSTEM:NAME[@VERSION], with the name as the registry knows it. */
void package_format(struct buffer *out, const struct package *package);

/* As package_format(), but the same for all spellings of one version, such as 1.2 and 1.2.0. */
void package_format_key(struct buffer *out, const struct package *package);

/* Writes a PyPI name in its normal form (PEP 503), and an npm name as it is. */
void package_format_name(struct buffer *out, const struct package *package);

/* Whether the text has the extension of a wheel or of a source archive anywhere in it. */
bool pypi_mentions_file(struct slice text);

/* Takes the name and the version from the name of a wheel, an egg or a source archive. */
MUST_USE bool pypi_parse_file(struct slice file, struct package *package);
