#include "daemon/inspect/graphql/graphql_syntax.h"

/* No other token's text can equal a punctuator or a name. */
static bool is_at(const struct graphql_lexer *lexer, const char *text)
{
	return lexer->token != GRAPHQL_INVALID && slice_equal(lexer->text, slice_of(text));
}

static bool take(struct graphql_lexer *lexer, const char *text)
{
	bool is_there = is_at(lexer, text);

	if (is_there)
		graphql_advance(lexer);
	return is_there;
}

static bool take_any(struct graphql_lexer *lexer, enum graphql_token token)
{
	bool is_there = lexer->token == token;

	if (is_there)
		graphql_advance(lexer);
	return is_there;
}

/* Returns the empty slice if the current token is not a name. */
static struct slice take_name(struct graphql_lexer *lexer)
{
	struct slice name = lexer->text;

	return take_any(lexer, GRAPHQL_NAME) ? name : (struct slice){0};
}

static bool take_label(struct graphql_lexer *lexer)
{
	return take_any(lexer, GRAPHQL_NAME) && take(lexer, ":");
}

static bool take_scalar(struct graphql_lexer *lexer, bool is_constant)
{
	if (!is_constant && take(lexer, "$"))
		return take_any(lexer, GRAPHQL_NAME);
	return take_any(lexer, GRAPHQL_NAME) || take_any(lexer, GRAPHQL_NUMBER) ||
	       take_any(lexer, GRAPHQL_STRING);
}

static bool take_value(struct graphql_lexer *lexer, bool is_constant)
{
	bool is_object[GRAPHQL_DEPTH_MAX];
	size_t depth = 0;

	do {
		if (depth && is_object[depth - 1] && !take_label(lexer))
			return false;
		if (depth < GRAPHQL_DEPTH_MAX && (is_at(lexer, "{") || is_at(lexer, "["))) {
			is_object[depth++] = is_at(lexer, "{");
			graphql_advance(lexer);
		} else if (!take_scalar(lexer, is_constant)) {
			return false;
		}
		while (depth && take(lexer, is_object[depth - 1] ? "}" : "]"))
			depth--;
	} while (depth);
	return true;
}

static bool take_arguments(struct graphql_lexer *lexer, bool is_constant)
{
	if (!take(lexer, "("))
		return true;
	do {
		if (!take_label(lexer) || !take_value(lexer, is_constant))
			return false;
	} while (!take(lexer, ")"));
	return true;
}

static bool take_directives(struct graphql_lexer *lexer, bool is_constant)
{
	while (take(lexer, "@"))
		if (!take_any(lexer, GRAPHQL_NAME) || !take_arguments(lexer, is_constant))
			return false;
	return true;
}

static bool take_type(struct graphql_lexer *lexer)
{
	size_t depth = 0;

	while (depth < GRAPHQL_DEPTH_MAX && take(lexer, "["))
		depth++;
	if (!take_any(lexer, GRAPHQL_NAME))
		return false;
	for (take(lexer, "!"); depth && take(lexer, "]"); take(lexer, "!"))
		depth--;
	return depth == 0;
}

static bool take_variables(struct graphql_lexer *lexer)
{
	if (!take(lexer, "("))
		return true;
	do {
		take_any(lexer, GRAPHQL_STRING);
		if (!take(lexer, "$") || !take_label(lexer) || !take_type(lexer) ||
		    (take(lexer, "=") && !take_value(lexer, true)) || !take_directives(lexer, true))
			return false;
	} while (!take(lexer, ")"));
	return true;
}

bool graphql_take_heading(struct graphql_lexer *lexer, enum graphql_kind *kind, struct slice *name)
{
	static const char *const keywords[] = {"query", "mutation", "subscription", "fragment"};

	*kind = GRAPHQL_QUERY;
	*name = (struct slice){0};
	if (is_at(lexer, "{"))
		return true;
	take_any(lexer, GRAPHQL_STRING);
	for (; !take(lexer, keywords[*kind]); ++*kind)
		if (*kind == GRAPHQL_FRAGMENT)
			return false;
	*name = take_name(lexer);

	bool is_sound = *kind != GRAPHQL_FRAGMENT
	                    ? take_variables(lexer)
	                    : !slice_equal(*name, SLICE("on")) && take(lexer, "on") &&
	                          take_any(lexer, GRAPHQL_NAME);
	return is_sound && take_directives(lexer, false) && is_at(lexer, "{");
}

static bool open_selections(struct graphql_selections *selections)
{
	return take(selections->lexer, "{") && !is_at(selections->lexer, "}") &&
	       ++selections->depth <= GRAPHQL_DEPTH_MAX;
}

static bool take_fragment(struct graphql_selections *selections, struct slice *spread)
{
	struct graphql_lexer *lexer = selections->lexer;

	if (!take(lexer, "on"))
		*spread = take_name(lexer);
	else if (!take_any(lexer, GRAPHQL_NAME))
		return false;
	return take_directives(lexer, false) && (spread->length || open_selections(selections));
}

static bool take_field(struct graphql_selections *selections, struct slice *field)
{
	struct graphql_lexer *lexer = selections->lexer;

	*field = take_name(lexer);
	if (field->length && take(lexer, ":"))
		*field = take_name(lexer);
	if (field->length == 0 || !take_arguments(lexer, false) || !take_directives(lexer, false))
		return false;
	if (!is_at(lexer, "{"))
		return true;
	if (selections->root_depth == 0)
		selections->root_depth = selections->depth;
	return open_selections(selections);
}

bool graphql_take_selection(struct graphql_selections *selections, struct graphql_root *root)
{
	struct graphql_root inner = {0}, *found = selections->root_depth ? &inner : root;

	*root = inner;
	if (selections->depth == 0)
		return open_selections(selections);
	if (take(selections->lexer, "}")) {
		if (--selections->depth == selections->root_depth)
			selections->root_depth = 0;
		return true;
	}
	return take(selections->lexer, "...") ? take_fragment(selections, &found->spread)
	                                      : take_field(selections, &found->field);
}
