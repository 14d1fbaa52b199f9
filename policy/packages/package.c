#include "policy/packages/package.h"

#include "base/text/word.h"

static const char *const pypi_extensions[] = {".whl",    ".egg", ".tar.gz", ".tar.bz2",
                                              ".tar.xz", ".tar", ".tgz",    ".zip"};

const char *ecosystem_name(enum ecosystem ecosystem)
{
	return ecosystem == ECOSYSTEM_NPM ? "npm" : "pypi";
}

bool ecosystem_parse(struct slice name, enum ecosystem *ecosystem)
{
	for (*ecosystem = 0; *ecosystem < ECOSYSTEM_COUNT; ++*ecosystem)
		if (slice_equal(name, slice_of(ecosystem_name(*ecosystem))))
			return true;
	return false;
}

static bool is_made_of(struct slice text, const char *others)
{
	return text.length && text.length <= PACKAGE_NAME_MAX && word_has_only(text, others);
}

bool package_is_word(struct slice text)
{
	return is_made_of(text, "-_.+!~'()");
}

bool package_parse(struct slice text, struct package *package)
{
	struct slice ecosystem;

	if (!slice_cut(&text, ':', &ecosystem) || !ecosystem_parse(ecosystem, &package->ecosystem))
		return false;

	bool is_npm = package->ecosystem == ECOSYSTEM_NPM;
	size_t end = 1 + slice_find(slice_skip(text, 1), SLICE("@"));
	package->name = slice_head(text, end);
	package->version = slice_skip(text, end + 1);
	return is_made_of(package->name, is_npm ? "*-_.+!~'()@/" : "*-_.") &&
	       (end >= text.length || is_made_of(package->version, "*-_.+!"));
}

void package_format_name(struct buffer *out, const struct package *package)
{
	bool follows_separator = false;

	if (package->ecosystem == ECOSYSTEM_NPM) {
		buffer_add(out, package->name);
		return;
	}
	for (size_t i = 0; i < package->name.length; i++) {
		bool is_separator = slice_has(SLICE("-_."), package->name.data[i]);

		if (!is_separator)
			buffer_add_byte(out, ascii_lower(package->name.data[i]));
		else if (!follows_separator)
			buffer_add_byte(out, '-');
		follows_separator = is_separator;
	}
}

void package_format(struct buffer *out, const struct package *package)
{
	buffer_add_text(out, ecosystem_name(package->ecosystem));
	buffer_add_byte(out, ':');
	package_format_name(out, package);
	if (package->version.length)
		buffer_add_byte(out, '@');
	buffer_add(out, package->version);
}

void package_format_key(struct buffer *out, const struct package *package)
{
	struct package shortest = *package;
	struct slice *version = &shortest.version;

	/* PEP 440 pads a release with zeros. npm ignores what follows a plus sign. */
	if (package->ecosystem == ECOSYSTEM_NPM)
		*version = slice_head(*version, slice_find(*version, SLICE("+")));
	else if (!slice_has(*version, '*'))
		while (slice_ends_with(*version, SLICE(".0")))
			version->length -= strlen(".0");
	package_format(out, &shortest);
}

bool pypi_mentions_file(struct slice text)
{
	for (size_t i = 0; i < COUNT_OF(pypi_extensions); i++)
		if (slice_find_caseless(text, slice_of(pypi_extensions[i])) < text.length)
			return true;
	return false;
}

/*
 * The name of an old source archive may have dashes in both parts, as in py-3to2-1.0-beta. The
 * version is taken to start at the first part like "1.0", or else at the last one like "1".
 */
static size_t find_name_end(struct slice stem)
{
	size_t end = stem.length;

	for (size_t i = 0; i + 1 < stem.length; i++) {
		struct slice rest = slice_skip(stem, i + 1), part;

		if (stem.data[i] != '-' || !ascii_is_digit(rest.data[0]))
			continue;
		end = i;
		slice_cut(&rest, '-', &part);
		if (slice_has(part, '.'))
			break;
	}
	return end;
}

bool pypi_parse_file(struct slice file, struct package *package)
{
	size_t which = 0;

	while (which < COUNT_OF(pypi_extensions) &&
	       !slice_ends_with(file, slice_of(pypi_extensions[which])))
		which++;
	if (which == COUNT_OF(pypi_extensions) || !package_is_word(file))
		return false;

	struct slice stem = slice_head(file, file.length - strlen(pypi_extensions[which]));
	package->ecosystem = ECOSYSTEM_PYPI;
	if (slice_is_listed(slice_of(pypi_extensions[which]), ".whl .egg")) {
		slice_cut(&stem, '-', &package->name);
		slice_cut(&stem, '-', &package->version);
	} else {
		package->name = slice_head(stem, find_name_end(stem));
		package->version = slice_skip(stem, package->name.length + 1);
	}
	return is_made_of(package->name, "-_.") && package->version.length;
}
