#include "daemon/audit/read/entry.h"

#include "base/buffer.h"
#include "base/table.h"
#include "daemon/audit/read/scan.h"

static struct audit_names unite(struct arena *arena, struct audit_names own,
                                struct audit_names added)
{
	struct slice *items = ARENA_NEW(arena, struct slice, own.count + added.count);
	size_t count = 0;

	for (; count < own.count; count++)
		items[count] = own.items[count];
	for (size_t i = 0; i < added.count; i++)
		if (!audit_names_have(own, added.items[i]))
			items[count++] = arena_copy(arena, added.items[i]);
	return (struct audit_names){items, count};
}

/* Adds the members of `object` whose keys are not in `except`. */
static void add_members(struct buffer *out, struct slice object, const struct table *except)
{
	for (struct slice key, value; scan_member(&object, &key, &value);) {
		if (table_get(except, key))
			continue;
		if (buffer_length(out) > 1)
			buffer_add_byte(out, ',');
		buffer_add(out, key);
		buffer_add_byte(out, ':');
		buffer_add(out, value);
	}
}

static struct slice merge(struct arena *arena, struct slice own, struct slice added)
{
	size_t size = own.length + added.length;
	struct buffer out = buffer_fixed(arena_new(arena, size, 1), size);
	SCOPED(table_release) struct table replaced = {0};

	for (struct slice rest = added, key, value; scan_member(&rest, &key, &value);)
		table_put(&replaced, key, &replaced);
	buffer_add_byte(&out, '{');
	add_members(&out, own, &replaced);
	add_members(&out, added, &(struct table){0});
	buffer_add_byte(&out, '}');
	return buffer_slice(&out);
}

#define TAKE_FROM_END(name, ...) call->name = end->name;

void audit_entry_join(struct audit_entry *call, const struct audit_entry *end)
{
	if (end->verdict.length && !audit_entry_is_denied(call)) {
		call->verdict = end->verdict;
		call->reason = end->reason;
	}
	if (end->flags.count)
		call->flags = unite(&call->arena, call->flags, end->flags);
	if (end->detail.length)
		call->detail =
			call->detail.length ? merge(&call->arena, call->detail, end->detail) : end->detail;
	if (end->unsent)
		call->secrets = (struct audit_names){0};
	AUDIT_OUTCOME_FIELDS(TAKE_FROM_END)
}

bool audit_entry_join_line(struct audit_entry *call, struct slice line)
{
	struct audit_entry end = {.arena = call->arena};
	bool sound = audit_entry_fill(&end, line) && end.type == AUDIT_LINE_END;

	call->arena = end.arena;
	if (sound)
		audit_entry_join(call, &end);
	return sound;
}

void audit_entry_release(struct audit_entry *entry)
{
	arena_release(&entry->arena);
	*entry = (struct audit_entry){0};
}

bool audit_entry_is_denied(const struct audit_entry *call)
{
	return slice_equal(call->verdict, SLICE("deny"));
}

bool audit_entry_has_label(const struct audit_entry *call, struct slice key, struct slice value)
{
	for (struct slice rest = call->labels, name, text; scan_member(&rest, &name, &text);)
		if (scan_says(name, key))
			return scan_says(text, value);
	return false;
}

bool audit_names_have(struct audit_names names, struct slice name)
{
	for (size_t i = 0; i < names.count; i++)
		if (slice_equal(names.items[i], name))
			return true;
	return false;
}
