/* A parsed line of an audit file, or a call that was joined from its begin and end lines. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "daemon/audit/fields.h"
#include "daemon/audit/times.h"

enum audit_line_type {
	AUDIT_LINE_HEADER,
	AUDIT_LINE_BEGIN,
	AUDIT_LINE_END,
	AUDIT_LINE_WHOLE,
};

#define AUDIT_ENTRY_MEMBER(name, type, ...) AUDIT_STORAGE_##type name;

/*
 * A field that the line lacks is empty or zero, so `ended` is empty until the call's end is known.
 * No slice ends in a NUL. A zeroed entry is ready for use.
 */
struct audit_entry {
	struct arena arena; /* owns whatever is not borrowed from a line */
	enum audit_line_type type;
	AUDIT_FIELDS(AUDIT_ENTRY_MEMBER)
	int64_t wall; /* `time` as a number */
	bool unsent;
	struct slice link;

	/* Only a header has these. */
	uint64_t version;
	struct slice file, previous, continues, key;
	struct audit_names earlier;
};

enum {
	AUDIT_ID_MAX = 32,
	AUDIT_NAMES_MAX = 4096,
};

/* Parses a line, replacing what `entry` held. Returns false if the line is damaged. */
MUST_USE bool audit_entry_parse(struct audit_entry *entry, struct slice line);

/* Like audit_entry_parse(), but `entry` must be zeroed, and it borrows from `line`. */
MUST_USE bool audit_entry_fill(struct audit_entry *entry, struct slice line);

/* Fails if the header's format version is newer than this program reads. */
MUST_USE bool audit_header_is_readable(const struct audit_entry *header, const char *path,
                                       struct error *error);

/*
 * Reads only the type and the id. This is much faster than parsing, and may miss damage.
 * `entry->id` may borrow from `line`.
 */
MUST_USE bool audit_entry_skim(struct audit_entry *entry, struct slice line);

/* A quick test for a call of another sandbox. Returns false if unsure, or if `sandbox` is empty. */
bool audit_line_is_foreign(struct slice line, struct slice sandbox);

/*
 * Adds the fields of `end` to `call`, which then borrows from `end`. A call that was never sent
 * used no secret, so its `secrets` are cleared.
 */
void audit_entry_join(struct audit_entry *call, const struct audit_entry *end);

/* Like audit_entry_join(), for an end line that is not parsed yet. False if that is damaged. */
MUST_USE bool audit_entry_join_line(struct audit_entry *call, struct slice line);

void audit_entry_release(struct audit_entry *entry);

bool audit_entry_is_denied(const struct audit_entry *call);

bool audit_entry_has_label(const struct audit_entry *call, struct slice key, struct slice value);

bool audit_names_have(struct audit_names names, struct slice name);
