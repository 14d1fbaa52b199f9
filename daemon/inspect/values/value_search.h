/*
 * Gathers the values at the places that a call's value rules name, and adds them to the inspection
 * as acts. The search copies what it needs of the rules, so it stays valid across a reload.
 */
#pragma once

#include "daemon/inspect/inspection.h"
#include "policy/inspect/value_rule.h"

struct value_place {
	struct slice label, scope, name;
	enum value_source source;
	const char *allowed;
	const char *doubt; /* why servers could disagree on the value, or NULL */
	struct value_place *next;

	/* Private. */
	struct buffer values; /* each after its length */
	bool is_missing;
	struct pointer_cursor *cursor;
};

struct value_search {
	struct inspection *inspection;
	struct value_place *places;

	/* Private. */
	size_t depth, added;
};

/*
 * Has the places of each binding of the inspection's kind that covers the call, in the sandbox or
 * an ancestor. It is in the call's arena, and is NULL if there is no such place.
 */
MUST_USE struct value_search *value_search_new(struct inspection *inspection);
void value_search_release(struct value_search *search); /* takes NULL too */

/*
 * These follow the JSON places through one document, as a json_listener would. If the first returns
 * true, pass it the value's members, and then call the second. STRICT_ABSENT stands for a value
 * that cannot be read.
 */
bool value_search_begin(struct value_search *search, const struct json_value *value);
void value_search_end(struct value_search *search, const struct json_value *value);

/* Adds the acts of the places that apply to this tool or mutation, and forgets all findings. */
MUST_USE bool value_search_report(struct value_search *search, struct slice name,
                                  struct failure *failure);
void value_search_forget(struct value_search *search);

/* For the places outside JSON. A second value is a doubt. */
void value_place_add(struct value_place *place, struct slice value);
void value_place_doubt(struct value_place *place, const char *why);

/* Whether a server could take a parameter or a key of this name for the place, or a part of it. */
bool value_place_reads_as(const struct value_place *place, struct slice sent);
