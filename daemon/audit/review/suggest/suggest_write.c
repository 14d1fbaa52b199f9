/* Writes the suggestions of `audit suggest` as YAML or JSON. */
#include "base/codec/encoding.h"
#include "base/json/writer.h"
#include "daemon/audit/review/suggest/suggest.h"
#include "daemon/audit/review/wording.h"

enum {
	APART_SHOWN = 10 /* for one sandbox and cause */
};

static const struct {
	const char *name, *key;
} kinds[] = {
	[SUGGEST_SERVICE] = {"service", "use"},
	[SUGGEST_RULE] = {"rule", "allow"},
};

/* Writes a plain scalar if YAML would read it as this string, and a quoted scalar otherwise. */
static void add_scalar(struct buffer *out, struct slice text)
{
	bool is_plain = text.length && ascii_is_letter(text.data[0]) &&
	                !slice_is_listed(text, "y n yes no on off true false null") &&
	                text.data[text.length - 1] != ':';

	for (size_t i = 0; is_plain && i < text.length; i++)
		is_plain = ascii_is_letter(text.data[i]) || ascii_is_digit(text.data[i]) ||
		           slice_has(SLICE("/%-._~@+=*:"), text.data[i]) ||
		           (text.data[i] == ' ' && text.data[i - 1] != ':');
	buffer_add_text(out, is_plain ? "" : "\"");
	jsonw_escape(out, text);
	buffer_add_text(out, is_plain ? "" : "\"");
}

/* The kind of entry that could say more of this endpoint than a rule can, or NULL. */
static const char *narrower_entry(struct slice rule)
{
	for (enum intent_kind kind = 0; kind < INTENT_KIND_COUNT; kind++) {
		const struct inspector_spec *spec = inspector_spec(kind);
		if (spec->usual_path_end && slice_ends_with(rule, slice_of(spec->usual_path_end)))
			return spec->key;
	}
	return NULL;
}

static void add_item(struct buffer *out, const struct suggestion *item,
                     const struct suggestion *before)
{
	bool opens_sandbox = !before || !slice_equal(item->sandbox, before->sandbox);

	buffer_add_text(out, before ? "" : "sandboxes:\n");
	if (opens_sandbox) {
		buffer_add_text(out, "  ");
		add_scalar(out, item->sandbox);
		buffer_add_text(out, ":\n");
	}
	if (opens_sandbox || item->kind != before->kind)
		buffer_format(out, "    %s:\n", kinds[item->kind].key);
	buffer_add_text(out, "      - ");
	add_scalar(out, item->text);
	buffer_add_text(out, "  # ");
	wording_add_counted(out, item->count, "call");
	if (narrower_entry(item->text))
		buffer_format(out, "; an entry under `%s` would be narrower", narrower_entry(item->text));
	else if (item->service)
		buffer_format(out, "; or use: [%s], with more methods", item->service);
	buffer_add_byte(out, '\n');
}

/* Writes the items that share the first one's sandbox and cause, and returns their number. */
static size_t add_apart(struct buffer *out, const struct suggestion *items, size_t most)
{
	size_t count = 0;

	buffer_add_text(out, "#   ");
	printable_encode(out, items->sandbox);
	buffer_format(out, ", since %s:\n", items->doubt->explanation);
	for (; count < most && items[count].doubt == items->doubt &&
	       slice_equal(items[count].sandbox, items->sandbox);
	     count++) {
		if (count >= APART_SHOWN)
			continue;
		buffer_add_text(out, "#     ");
		wording_add_counted(out, items[count].count, "call");
		buffer_add_text(out, ": ");
		/* YAML allows fewer characters than a terminal does, even in a comment. */
		percent_encode(out, items[count].text, SLICE(" /%@+=*:[]"));
		buffer_add_byte(out, '\n');
	}
	if (count > APART_SHOWN)
		buffer_format(out, "#     and %zu more\n", count - APART_SHOWN);
	return count;
}

void suggestions_write_yaml(struct buffer *out, const struct suggestions *suggestions)
{
	const struct suggestion *items = suggestions->items;
	size_t i = 0;

	for (; i < suggestions->count && items[i].kind != SUGGEST_NOTHING; i++)
		add_item(out, &items[i], i ? &items[i - 1] : NULL);
	buffer_add_text(out, i ? "" : "# No rule to add.\n");
	for (size_t first = i; i < suggestions->count;) {
		bool is_suspicious = items[i].doubt->is_suspicious;
		if (i == first || is_suspicious != items[i - 1].doubt->is_suspicious)
			buffer_add_text(out, is_suspicious ? "\n# Suspicious, so with no rule:\n"
			                                   : "\n# Also with no rule:\n");
		i += add_apart(out, &items[i], suggestions->count - i);
	}
}

void suggestions_write_json(struct buffer *out, const struct suggestions *suggestions)
{
	for (size_t i = 0; i < suggestions->count; i++) {
		const struct suggestion *item = &suggestions->items[i];

		jsonw_open(out, NULL, '{');
		jsonw_string(out, "sandbox", item->sandbox);
		if (item->doubt) {
			jsonw_text(out, "kind", item->doubt->is_suspicious ? "suspicious" : "unclear");
			jsonw_text(out, "reason", item->doubt->name);
			jsonw_string(out, "call", item->text);
		} else {
			jsonw_text(out, "kind", kinds[item->kind].name);
			jsonw_text(out, "key", kinds[item->kind].key);
			jsonw_string(out, "rule", item->text);
		}
		if (item->host.length)
			jsonw_string(out, "host", item->host);
		if (item->service)
			jsonw_text(out, "service", item->service);
		jsonw_number(out, "calls", item->count);
		buffer_add_text(out, "}\n");
	}
}
