#include "daemon/cli/commands/policy/trust_effects.h"

#include "daemon/cli/command.h"
#include "policy/file/project.h"

#include <stdio.h>

/* Quotes keep a value from looking like several, or like the end of a list. */
static void add_text(struct buffer *out, struct slice text, bool is_nested)
{
	bool needs_quotes = is_nested && strpbrk(text.data, ",[]{}'");

	buffer_add_text(out, needs_quotes ? "'" : "");
	for (size_t i = 0; i < text.length; i++) {
		if (needs_quotes && text.data[i] == '\'')
			buffer_add_byte(out, '\'');
		buffer_add(out, slice_make(text.data + i, 1));
	}
	buffer_add_text(out, needs_quotes ? "'" : "");
}

/* Writes a value on one line, in YAML's flow style. */
static void add_value(struct buffer *out, const struct node *value)
{
	struct {
		const struct node *node;
		size_t next;
	} open[DOCUMENT_DEPTH_MAX];
	size_t depth = 0;

	do {
		if (value && (value->kind == NODE_LIST || value->kind == NODE_MAP)) {
			buffer_add_text(out, value->kind == NODE_MAP ? "{" : "[");
			open[depth].node = value;
			open[depth++].next = 0;
		} else if (value) {
			add_text(out, value->text, depth > 0);
		}
		if (depth == 0)
			return;

		const struct node *outer = open[depth - 1].node;
		size_t index = open[depth - 1].next++;
		value = index < outer->count ? outer->items[index].value : NULL;
		if (!value) {
			buffer_add_text(out, outer->kind == NODE_MAP ? "}" : "]");
			depth--;
			continue;
		}
		buffer_add_text(out, index ? ", " : "");
		if (outer->kind == NODE_MAP) {
			add_text(out, outer->items[index].key->text, true);
			buffer_add_text(out, ": ");
		}
	} while (depth);
}

static const char *describe(const struct node *key, struct item item, struct arena *arena)
{
	SCOPED(buffer_release) struct buffer line = buffer_growing(SIZE_MAX / 2);
	const char *effect = project_describe_key(key->text);
	bool is_empty = item.value->kind != NODE_TEXT && item.value->count == 0;

	buffer_format(&line, "%s ", effect ? effect : key->text.data);
	if (item.key)
		buffer_format(&line, "%s%s", item.key->text.data, is_empty ? "" : ": ");
	if (!item.key || !is_empty)
		add_value(&line, item.value);
	if (slice_equal(key->text, SLICE("mode")) && slice_equal(item.value->text, SLICE("learn")))
		buffer_add_text(&line, ", which allows every public host");
	return arena_copy(arena, buffer_slice(&line)).data;
}

/* A map is one item, such as a git entry, unless its keys name the items. */
static bool has_items(const struct item *section)
{
	return section->value->kind == NODE_LIST || section->value->kind == NODE_NULL ||
	       (section->value->kind == NODE_MAP &&
	        slice_is_listed(section->key->text, "secrets limits"));
}

struct word_list trust_effects(const struct node *root, struct arena *arena)
{
	size_t room = 1;

	for (size_t i = 0; i < root->count; i++)
		room += 1 + root->items[i].value->count;

	struct word_list lines = {ARENA_NEW(arena, const char *, room), 0};
	for (size_t i = 0; i < root->count; i++) {
		const struct item *section = &root->items[i];

		if (slice_equal(section->key->text, SLICE("version")))
			continue;
		if (!has_items(section))
			lines.words[lines.count++] =
				describe(section->key, (struct item){.value = section->value}, arena);
		for (size_t j = 0; has_items(section) && j < section->value->count; j++)
			lines.words[lines.count++] = describe(section->key, section->value->items[j], arena);
	}
	return lines;
}

void trust_print_secrets(const struct sandbox *sandbox)
{
	for (size_t i = 0; i < sandbox->secret_count; i++) {
		const struct secret_spec *secret = sandbox->secrets[i];
		bool is_projects = secret->has_own_from &&
		                   slice_starts_with(slice_of(secret->source), SLICE(POLICY_PROJECT_FILE));

		printf("%s secret %s may go to:", is_projects ? "The project's" : "Your", secret->name);
		for (size_t j = 0; j < secret->to->count; j++) {
			printf("%s ", j ? "," : "");
			command_print_escaped(secret->to->rules[j].text);
		}
		putchar('\n');
	}
}
