/* Finds the mirrors in apt's sources, in both formats of sources.list(5). */
#include "base/text/word.h"
#include "policy/find/machine.h"

#include <errno.h>
#include <stdlib.h>

struct search {
	struct arena arena;
	struct buffer *findings;
	const char *place; /* the file being read */
	struct error *error;
};

static void search_release(struct search *search)
{
	arena_release(&search->arena);
}

/* A source that is not HTTP, such as file: or cdrom:, needs no rule. */
static void add_url(struct search *search, struct slice text, const char *place)
{
	const char *url = machine_clean_url(text, &search->arena);

	if (url)
		finding_add(search->findings,
		            &(struct finding){FINDING_APT, SLICE(""), slice_of(url), slice_of(place)});
}

/* A source may name a file that lists mirrors: apt-transport-mirror(1). */
static bool add_source(struct search *search, struct slice uri)
{
	struct slice list;

	if (!slice_take_prefix(&uri, SLICE("mirror+file:"))) {
		add_url(search, uri, search->place);
		return true;
	}
	slice_take_prefix(&uri, SLICE("//"));
	if (!slice_starts_with(uri, SLICE("/")))
		return true;

	const char *path = arena_copy(&search->arena, uri).data;
	if (!machine_read(path, &search->arena, &list, search->error))
		return false;
	while (list.length) {
		struct slice line = machine_take_line(&list);
		add_url(search, word_take(&line), path);
	}
	return true;
}

static bool read_lines(struct search *search, struct slice text)
{
	while (text.length) {
		struct slice line = machine_take_line(&text), options;
		line = slice_head(line, slice_find(line, SLICE("#")));
		if (!slice_is_listed(word_take(&line), "deb deb-src"))
			continue;
		if (slice_starts_with(line, SLICE("[")))
			slice_cut(&line, ']', &options);
		if (!add_source(search, word_take(&line)))
			return false;
	}
	return true;
}

/* Takes one deb822 stanza, and gathers its URIs. Returns whether it is enabled. */
static bool take_stanza(struct slice *text, struct buffer *uris)
{
	struct slice field = {0};
	bool is_enabled = true;

	while (text->length) {
		bool continues = slice_has(SLICE(" \t"), text->data[0]);
		struct slice line = machine_take_line(text);
		if (line.length == 0)
			break;
		if (line.data[0] == '#')
			continue;
		if (!continues)
			slice_cut(&line, ':', &field);
		if (slice_equal_caseless(slice_trim(field), SLICE("URIs")))
			buffer_format(uris, " %.*s", SLICE_ARGS(line));
		else if (slice_equal_caseless(slice_trim(field), SLICE("Enabled")))
			is_enabled = !slice_is_listed(slice_trim(line), "no false without off disable 0");
	}
	return is_enabled;
}

static bool read_stanzas(struct search *search, struct slice text)
{
	while (text.length) {
		SCOPED(buffer_release) struct buffer uris = buffer_growing(SIZE_MAX / 2);
		if (!take_stanza(&text, &uris))
			continue;
		for (struct slice rest = buffer_slice(&uris); rest.length;)
			if (!add_source(search, word_take(&rest)))
				return false;
	}
	return true;
}

static bool read_sources(struct search *search, const char *path)
{
	struct slice text;

	search->place = path;
	if (!machine_read(path, &search->arena, &text, search->error))
		return false;
	return slice_ends_with(slice_of(path), SLICE(".sources")) ? read_stanzas(search, text)
	                                                          : read_lines(search, text);
}

/*
 * Returns the path in the last `KEY "PATH";` of apt's settings, or else the default `path`. A
 * relative path starts at `folder`.
 */
static const char *locate(struct search *search, struct slice settings, const char *key,
                          const char *folder, struct slice path)
{
	while (settings.length) {
		struct slice line = machine_take_line(&settings), statement;
		while (slice_cut(&line, ';', &statement))
			if (slice_equal_caseless(word_take(&statement), slice_of(key)) &&
			    slice_take_prefix(&statement, SLICE("\"")))
				slice_cut(&statement, '"', &path);
	}
	if (slice_starts_with(path, SLICE("/")))
		folder = "";
	else
		folder = arena_format(&search->arena, "%s/", folder);
	while (slice_ends_with(path, SLICE("/")))
		path.length--;
	return arena_format(&search->arena, "%s%.*s", folder, SLICE_ARGS(path));
}

bool find_apt(struct buffer *findings, struct error *error)
{
	SCOPED(search_release) struct search search = {.findings = findings, .error = error};
	const char *config = getenv("APT_CONFIG");
	struct slice settings = {0};

	if (config && config[0] == '/' && !machine_read(config, &search.arena, &settings, error))
		return false;

	const char *root = locate(&search, settings, "Dir", "", SLICE("/"));
	const char *etc = locate(&search, settings, "Dir::Etc", root, SLICE("etc/apt"));
	const char *list =
		locate(&search, settings, "Dir::Etc::SourceList", etc, SLICE("sources.list"));
	const char *parts =
		locate(&search, settings, "Dir::Etc::SourceParts", etc, SLICE("sources.list.d"));
	if (!read_sources(&search, list))
		return false;

	const char **paths = machine_list(parts, &search.arena);
	if (!paths)
		return errno == ENOENT || errno == ENOTDIR ||
		       error_set_errno(error, "cannot read %s", parts);
	for (; *paths; paths++)
		if (slice_is_listed(slice_of(strrchr(*paths, '.')), ".list .sources") &&
		    !read_sources(&search, *paths))
			return false;
	return true;
}
