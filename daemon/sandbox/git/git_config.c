#include "daemon/sandbox/git/git_config.h"

#include "base/os/clock.h"
#include "base/os/file.h"
#include "base/os/launch.h"
#include "base/table.h"

/* git would wait for ever if a sandbox had left a FIFO for it to read. */
#define GIT_TIMEOUT (5 * SECOND)

/* Runs git, and splits its output at each NUL. */
static bool run_git(const char *const *words, int input, struct arena *arena,
                    struct word_list *items)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(GIT_CONFIG_MAX);

	if (!words[0] || launch_run(words, input, &out, -1, GIT_TIMEOUT) != 0)
		return false;

	struct slice all = arena_copy(arena, buffer_slice(&out)), item;
	size_t count = 0;
	for (struct slice rest = all; slice_cut(&rest, '\0', &item);)
		count++;
	*items = (struct word_list){ARENA_NEW(arena, const char *, count + 1), 0};
	for (struct slice rest = all; slice_cut(&rest, '\0', &item);)
		items->words[items->count++] = item.data;
	return true;
}

bool git_config_parse(const char *git, struct slice text, struct arena *arena,
                      struct word_list *entries)
{
	const char *const words[] = {git, "config", "--file=-", "--no-includes", "-z", "--list", NULL};
	SCOPED(fd_close) int input = file_from_bytes(text);

	return input >= 0 && run_git(words, input, arena, entries);
}

bool git_config_read(const char *git, const char *folder, struct arena *arena,
                     struct git_scopes *scopes)
{
	const char *const words[] = {git, "-C", folder, "config", "--show-scope", "-z", "--list", NULL};
	struct word_list pairs;

	if (!run_git(words, -1, arena, &pairs))
		return false;
	*scopes = (struct git_scopes){{ARENA_NEW(arena, const char *, pairs.count + 1), 0},
	                              {ARENA_NEW(arena, const char *, pairs.count + 1), 0}};
	for (size_t i = 0; i + 1 < pairs.count; i += 2) {
		bool is_users = slice_is_listed(slice_of(pairs.words[i]), "system global command");
		struct word_list *list = is_users ? &scopes->user : &scopes->repository;

		list->words[list->count++] = pairs.words[i + 1];
	}
	return true;
}

static struct slice key_of(const char *entry)
{
	return slice_make(entry, strcspn(entry, "\n"));
}

static const char *value_of(const char *entry)
{
	const char *end = strchr(entry, '\n');

	return end ? end + 1 : NULL;
}

const char *git_config_get(struct word_list entries, const char *key)
{
	for (size_t i = entries.count; i--;)
		if (slice_equal(key_of(entries.words[i]), slice_of(key)))
			return value_of(entries.words[i]);
	return NULL;
}

const char *git_config_get_include(const char *entry)
{
	struct slice key = key_of(entry);

	return slice_starts_with(key, SLICE("include")) && slice_ends_with(key, SLICE(".path"))
	           ? value_of(entry)
	           : NULL;
}

/* The entries of one key in a list, from the last to the first. */
struct chain {
	const char *entry;
	const struct chain *earlier;
};

static void index_entry(struct table *index, const char *entry, struct arena *arena)
{
	struct chain *chain = ARENA_NEW(arena, struct chain, 1);

	*chain = (struct chain){entry, table_get(index, key_of(entry))};
	table_put(index, key_of(entry), chain);
}

static bool key_differs(const struct table *first, const struct table *second, const char *entry)
{
	const struct chain *a = table_get(first, key_of(entry)), *b = table_get(second, key_of(entry));

	for (; a && b && strcmp(a->entry, b->entry) == 0; a = a->earlier)
		b = b->earlier;
	return a || b;
}

/* Removes from `keys` each key that has the same entries in both indexes, or each other key. */
static void remove_keys(struct table *keys, const struct table *first, const struct table *second,
                        bool if_differs)
{
	SCOPED(table_release) struct table kept = {0};
	struct chain *chain;

	TABLE_EACH (chain, keys)
		if (key_differs(first, second, chain->entry) != if_differs)
			table_put(&kept, key_of(chain->entry), chain);
	table_release(keys);
	*keys = kept;
	kept = (struct table){0};
}

struct word_list git_config_compare(struct word_list before, struct word_list after,
                                    struct arena *arena)
{
	SCOPED(table_release) struct table old = {0};
	SCOPED(table_release) struct table new = {0};
	SCOPED(table_release) struct table changed = {0};
	struct word_list changes = {ARENA_NEW(arena, const char *, before.count + after.count + 1), 0};

	for (size_t i = 0; i < before.count; i++) {
		index_entry(&old, before.words[i], arena);
		index_entry(&changed, before.words[i], arena);
	}
	for (size_t i = 0; i < after.count; i++) {
		index_entry(&new, after.words[i], arena);
		index_entry(&changed, after.words[i], arena);
	}
	remove_keys(&changed, &old, &new, false);
	for (size_t i = 0; i < before.count; i++)
		if (table_get(&changed, key_of(before.words[i])))
			changes.words[changes.count++] = arena_format(arena, "-%s", before.words[i]);
	for (size_t i = 0; i < after.count; i++)
		if (table_get(&changed, key_of(after.words[i])))
			changes.words[changes.count++] = arena_format(arena, "+%s", after.words[i]);
	return changes;
}

struct word_list git_config_apply(struct word_list entries, struct word_list changes,
                                  struct arena *arena)
{
	SCOPED(table_release) struct table present = {0};
	SCOPED(table_release) struct table old = {0};
	SCOPED(table_release) struct table changed = {0};
	struct word_list merged = {ARENA_NEW(arena, const char *, entries.count + changes.count + 1),
	                           0};

	for (size_t i = 0; i < entries.count; i++)
		index_entry(&present, entries.words[i], arena);
	for (size_t i = 0; i < changes.count; i++) {
		if (changes.words[i][0] == '-')
			index_entry(&old, changes.words[i] + 1, arena);
		if (changes.words[i][0])
			index_entry(&changed, changes.words[i] + 1, arena);
	}
	remove_keys(&changed, &old, &present, true);
	for (size_t i = 0; i < entries.count; i++)
		if (!table_get(&changed, key_of(entries.words[i])))
			merged.words[merged.count++] = entries.words[i];
	for (size_t i = 0; i < changes.count; i++)
		if (changes.words[i][0] == '+' && table_get(&changed, key_of(changes.words[i] + 1)))
			merged.words[merged.count++] = changes.words[i] + 1;
	return merged;
}

static void write_quoted(struct buffer *out, struct slice text)
{
	buffer_add_byte(out, '"');
	for (size_t i = 0; i < text.length; i++) {
		if (slice_has(SLICE("\"\\\n"), text.data[i]))
			buffer_add_byte(out, '\\');
		buffer_add_byte(out, (char)(text.data[i] == '\n' ? 'n' : text.data[i]));
	}
	buffer_add_byte(out, '"');
}

/* Returns the key up to and including its last dot. */
static struct slice header_of(struct slice key)
{
	while (key.length && key.data[key.length - 1] != '.')
		key.length--;
	return key;
}

static void write_header(struct buffer *out, struct slice header)
{
	struct slice section;

	if (!slice_cut(&header, '.', &section))
		return;
	buffer_format(out, "[%.*s", SLICE_ARGS(section));
	if (header.length) {
		buffer_add_byte(out, ' ');
		write_quoted(out, slice_head(header, header.length - 1));
	}
	buffer_add_text(out, "]\n");
}

static void write_line(struct buffer *out, struct slice key, const char *value)
{
	buffer_format(out, "\t%.*s", SLICE_ARGS(slice_skip(key, header_of(key).length)));
	if (value) {
		buffer_add_text(out, " = ");
		/* Some programs read a remote's URL from the file without removing quotes. */
		if (strpbrk(value, " \t\r\n\v\f\"\\#;"))
			write_quoted(out, slice_of(value));
		else
			buffer_add_text(out, value);
	}
	buffer_add_byte(out, '\n');
}

void git_config_write(struct buffer *out, struct slice key, const char *value)
{
	write_header(out, header_of(key));
	write_line(out, key, value);
}

void git_config_write_all(struct buffer *out, struct word_list entries)
{
	for (size_t i = 0; i < entries.count; i++) {
		struct slice key = key_of(entries.words[i]);

		if (i == 0 || !slice_equal(header_of(key), header_of(key_of(entries.words[i - 1]))))
			write_header(out, header_of(key));
		write_line(out, key, value_of(entries.words[i]));
	}
}
