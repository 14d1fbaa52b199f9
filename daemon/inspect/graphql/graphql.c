#include "daemon/inspect/graphql/graphql.h"

#include "base/table.h"
#include "daemon/inspect/graphql/graphql_syntax.h"
#include "policy/inspect/specs/graphql.h"

struct definition {
	enum graphql_kind kind;
	struct graphql_lexer selections;
	enum graphql_kind reached_from; /* so that a cycle of fragments ends */
	struct definition *next, *next_to_visit;
};

struct document {
	struct intent *intent;
	struct arena *arena;
	struct failure *failure;
	struct arena scratch;
	struct definition *first, **end, *to_visit;
	struct table fragments;
};

static void document_release(struct document *document)
{
	table_release(&document->fragments);
	arena_release(&document->scratch);
}

static bool add(struct document *document, const struct act_kind *kind, struct slice name)
{
	return intent_add(document->intent, document->arena, kind, name) ||
	       failure_set(document->failure, REASON_TOO_LARGE,
	                   "the GraphQL request has too many operations, or too long a name");
}

static bool take_definition(struct document *document, struct graphql_lexer *lexer)
{
	struct definition *definition = ARENA_NEW(&document->scratch, struct definition, 1);
	struct graphql_selections selections = {.lexer = lexer};
	struct graphql_root root;
	struct slice name;
	bool is_sound = graphql_take_heading(lexer, &definition->kind, &name);

	definition->selections = *lexer;
	do
		is_sound = is_sound && graphql_take_selection(&selections, &root);
	while (is_sound && selections.depth);
	if (!is_sound)
		return failure_malformed(document->failure,
		                         "the GraphQL document is not valid, could be read in two ways, "
		                         "or is more than 128 levels deep");
	*document->end = definition;
	document->end = &definition->next;
	if (definition->kind != GRAPHQL_FRAGMENT)
		return definition->kind != GRAPHQL_QUERY || add(document, &act_query, name);
	return table_add(&document->fragments, name, definition) ||
	       failure_malformed(document->failure, "two GraphQL fragments have one name");
}

static void reach(struct document *document, struct definition *definition, enum graphql_kind kind)
{
	if (definition->reached_from == kind)
		return;
	definition->reached_from = kind;
	definition->next_to_visit = document->to_visit;
	document->to_visit = definition;
}

static bool add_root(struct document *document, struct graphql_root root, enum graphql_kind kind)
{
	if (root.spread.length) {
		struct definition *fragment = table_get(&document->fragments, root.spread);
		if (!fragment)
			return failure_malformed(document->failure, "a GraphQL fragment is not defined");
		reach(document, fragment, kind);
	}
	if (kind == GRAPHQL_MUTATION && slice_equal(root.field, SLICE("__typename")))
		return add(document, &act_query, (struct slice){0});
	return root.field.length == 0 ||
	       add(document, kind == GRAPHQL_MUTATION ? &act_mutation : &act_subscription, root.field);
}

/* Visits each definition at most once, however the fragments refer to each other. */
static bool add_roots(struct document *document, enum graphql_kind kind)
{
	for (struct definition *start = document->first; start; start = start->next) {
		if (start->kind == kind)
			reach(document, start, kind);
		while (document->to_visit) {
			struct graphql_lexer lexer = document->to_visit->selections;
			struct graphql_selections selections = {.lexer = &lexer};
			struct graphql_root root;

			document->to_visit = document->to_visit->next_to_visit;
			while (graphql_take_selection(&selections, &root) && selections.depth)
				if (!add_root(document, root, kind))
					return false;
		}
	}
	return true;
}

bool graphql_read(struct slice text, struct intent *intent, struct arena *arena,
                  struct failure *failure)
{
	SCOPED(document_release) struct document document = {intent, arena, failure, .first = NULL};
	struct graphql_lexer lexer = {.rest = text};
	size_t earlier = intent->count;

	document.end = &document.first;
	graphql_advance(&lexer);
	for (size_t count = 0; lexer.token != GRAPHQL_END; count++) {
		if (count == GRAPHQL_DEFINITIONS_MAX)
			return failure_set(failure, REASON_TOO_LARGE,
			                   "the GraphQL document has more than 16384 definitions");
		if (!take_definition(&document, &lexer))
			return false;
	}
	return add_roots(&document, GRAPHQL_MUTATION) && add_roots(&document, GRAPHQL_SUBSCRIPTION) &&
	       (intent->count > earlier ||
	        failure_malformed(failure, "the GraphQL document has no operation"));
}
