#include "daemon/inspect/packages/selection.h"

#include "base/text/number.h"
#include "daemon/audit/times.h"

enum {
	SURVEYED_AT_ONCE = 64
};

static struct release *add(struct selection *selection, struct table *table, struct slice name)
{
	if (!package_is_word(name))
		return NULL;

	struct release *release = releases_add(selection->releases, table, name);
	selection->is_full |= !release;
	return release;
}

/* If a name has two times, the later one counts. */
static struct release *add_time(struct selection *selection, struct table *table,
                                const struct metadata_entry *entry)
{
	struct release *release = add(selection, table, entry->name);
	int64_t published;

	if (release && audit_time_parse(entry->value, &published) && published > release->published)
		release->published = published;
	return release;
}

/* A file can be added to an old version, so each has its own age. A version has its oldest's. */
static void learn_file(struct selection *selection, const struct metadata_entry *entry)
{
	struct releases *releases = selection->releases;
	struct package package;

	if (!pypi_parse_file(entry->name, &package))
		return;

	struct release *file = add_time(selection, &releases->files, entry);
	struct release *version = add(selection, &releases->versions, package.version);
	if (!file || !version)
		return;
	file->is_offered = true;
	if (file->published && (!version->published || file->published < version->published))
		version->published = file->published;
}

static bool learn(void *context, struct metadata_entry *entry)
{
	struct selection *selection = context;
	struct releases *releases = selection->releases;

	if (entry->kind == METADATA_VERSION) {
		struct release *release = add(selection, &releases->versions, entry->name);
		if (release)
			release->is_offered = true;
	} else if (entry->kind == METADATA_TIME) {
		add_time(selection, &releases->versions, entry);
	} else if (entry->kind == METADATA_FILE) {
		learn_file(selection, entry);
	} else if (entry->kind == METADATA_END) {
		selection->is_learned = !selection->is_full;
	} else if (slice_equal(entry->name, SLICE("latest")) && !releases->latest.data) {
		releases->latest = arena_copy(&releases->arena, entry->value);
	}
	return false;
}

struct metadata_visitor selection_learner(struct selection *selection)
{
	return (struct metadata_visitor){learn, selection, .only_reads = true};
}

static enum package_ruling judge(const struct selection *selection, struct slice version,
                                 int64_t published)
{
	struct package package = selection->package;

	package.version = slice_head(version, PACKAGE_NAME_MAX);
	return package_judge(selection->sandbox, &package, package_age(published, selection->now))
	    .ruling;
}

static enum package_ruling judge_version(const struct selection *selection, struct slice version)
{
	return judge(selection, version, releases_published(&selection->releases->versions, version));
}

static enum package_ruling judge_file(const struct selection *selection, struct slice file)
{
	struct package package;

	if (!pypi_parse_file(file, &package))
		return PACKAGE_UNNAMED;
	return judge(selection, package.version, releases_published(&selection->releases->files, file));
}

/* Takes MAJOR.MINOR.PATCH's next number, or 0. */
static uint64_t take_number(struct slice *version)
{
	size_t length = 0;
	uint64_t number;

	while (length < version->length && ascii_is_digit(version->data[length]))
		length++;

	bool is_number = number_parse(slice_head(*version, length), UINT64_MAX, &number);
	*version = slice_skip(*version, length + 1);
	return is_number ? number : 0;
}

static int compare_numbers(struct slice a, struct slice b)
{
	for (int i = 0; i < 3; i++) {
		uint64_t left = take_number(&a), right = take_number(&b);
		if (left != right)
			return left < right ? -1 : 1;
	}
	return 0;
}

static bool is_prerelease(struct slice version)
{
	return slice_find(version, SLICE("-")) < slice_find(version, SLICE("+"));
}

/*
 * The new `latest` is the highest version that is not above the registry's, since a higher one may
 * be meant for testers. It is a prerelease only if the registry's is one.
 */
static bool is_better_latest(const struct selection *selection, struct slice version)
{
	const struct releases *releases = selection->releases;
	int order = selection->latest.length ? compare_numbers(version, selection->latest) : 1;

	if (compare_numbers(version, releases->latest) > 0 ||
	    (is_prerelease(version) && !is_prerelease(releases->latest)))
		return false;
	return order > 0 ||
	       (order == 0 && releases_published(&releases->versions, version) >
	                          releases_published(&releases->versions, selection->latest));
}

bool selection_survey(struct selection *selection)
{
	bool is_npm = selection->package.ecosystem == ECOSYSTEM_NPM;
	const struct table *table =
		is_npm ? &selection->releases->versions : &selection->releases->files;

	for (int i = 0; i < SURVEYED_AT_ONCE; i++) {
		const struct release *release = table_next(table, &selection->cursor);
		if (!release)
			return false;
		if (!release->is_offered)
			continue;

		struct slice name = table_key_before(table, selection->cursor);
		enum package_ruling ruling = (is_npm ? judge_version : judge_file)(selection, name);
		selection->counts[ruling]++;
		if (is_npm && ruling == PACKAGE_ALLOWED && is_better_latest(selection, name))
			selection->latest = name;
	}
	return true;
}

static bool keeps_tag(const struct selection *selection, struct metadata_entry *entry)
{
	if (judge_version(selection, entry->value) == PACKAGE_ALLOWED)
		return true;
	entry->value = selection->latest;
	return slice_equal(entry->name, SLICE("latest")) && entry->value.length;
}

static bool keeps(void *context, struct metadata_entry *entry)
{
	struct selection *selection = context;
	bool is_file = entry->kind == METADATA_FILE;

	if (entry->kind == METADATA_TAG)
		return keeps_tag(selection, entry);
	if (entry->kind == METADATA_END ||
	    (entry->kind == METADATA_TIME &&
	     slice_is_listed(entry->name, "created modified unpublished")) ||
	    (is_file ? judge_file : judge_version)(selection, entry->name) == PACKAGE_ALLOWED)
		return true;
	selection->removed += is_file || (entry->kind == METADATA_VERSION &&
	                                  selection->package.ecosystem == ECOSYSTEM_NPM);
	return false;
}

struct metadata_visitor selection_filter(struct selection *selection)
{
	return (struct metadata_visitor){keeps, selection, .only_reads = false};
}
