#include "daemon/inspect/graphql/graphql.h"

#include "base/memory.h"
#include "base/table.h"
#include "daemon/inspect/graphql/graphql_arguments.h"
#include "daemon/inspect/graphql/graphql_syntax.h"
#include "policy/inspect/specs/graphql.h"

#include <stdlib.h>

enum {
	STEP_MOVES = 1024,
	STEP_BYTES = 2048,
};

struct definition {
	enum graphql_kind kind;
	struct graphql_lexer selections;
	enum graphql_kind reached_from; /* so that a cycle of fragments ends */
	struct definition *next, *next_to_visit;
};

struct graphql_document {
	struct intent *intent;
	struct arena *arena;
	struct failure *failure;
	size_t earlier_acts;
	struct graphql_arguments *arguments; /* NULL unless an entry limits them */
	struct graphql_lexer heading;        /* at the start of the current definition */

	/* All definitions are checked first. Then those that an operation reaches are read again. */
	enum {
		BETWEEN_DEFINITIONS,
		IN_HEADING,
		IN_SELECTIONS,
		ADDING_ROOTS,
		FINISHED,
	} stage;
	struct graphql_parser parser;
	size_t bytes_read; /* in this step */

	struct arena scratch;
	struct definition *first, *last;
	size_t count;
	struct table fragments;

	enum graphql_kind sought; /* the kind of operation whose roots are being added */
	struct definition *next_start, *to_visit;
};

static bool add(struct graphql_document *document, const struct act_kind *kind, struct slice name)
{
	return intent_add(document->intent, document->arena, kind, name) ||
	       failure_set(document->failure, REASON_TOO_LARGE,
	                   "the GraphQL request has too many operations, or too long a name");
}

static bool parse(struct graphql_document *document)
{
	struct graphql_parser *parser = &document->parser;
	size_t before = parser->lexer.rest.length;
	bool is_sound = true;

	parser->root = (struct graphql_root){0};
	if (parser->lexer.token == GRAPHQL_PAUSED)
		graphql_advance(&parser->lexer);
	else
		is_sound = graphql_parse(parser);
	document->bytes_read += before - parser->lexer.rest.length;
	return is_sound ||
	       failure_malformed(document->failure,
	                         "the GraphQL document is not valid, could be read in two ways, "
	                         "or is more than 128 levels deep");
}

static void seek(struct graphql_document *document, enum graphql_kind kind)
{
	document->stage = ADDING_ROOTS;
	document->sought = kind;
	document->next_start = document->first;
}

static bool begin_definition(struct graphql_document *document)
{
	if (document->parser.lexer.token == GRAPHQL_END) {
		seek(document, GRAPHQL_MUTATION);
		return true;
	}
	document->stage = IN_HEADING;
	document->heading = document->parser.lexer;
	graphql_begin_heading(&document->parser);
	return document->count++ < GRAPHQL_DEFINITIONS_MAX ||
	       failure_set(document->failure, REASON_TOO_LARGE,
	                   "the GraphQL document has more than 16384 definitions");
}

static void end_heading(struct graphql_document *document)
{
	struct definition *definition = ARENA_NEW(&document->scratch, struct definition, 1);

	definition->kind = document->parser.kind;
	definition->selections = document->parser.lexer;
	*(document->last ? &document->last->next : &document->first) = definition;
	document->last = definition;
	if (document->arguments &&
	    (definition->kind == GRAPHQL_MUTATION || definition->kind == GRAPHQL_SUBSCRIPTION))
		graphql_arguments_add_operation(document->arguments, document->heading);
	document->stage = IN_SELECTIONS;
	graphql_begin_selections(&document->parser);
}

static bool end_definition(struct graphql_document *document)
{
	struct definition *definition = document->last;
	struct slice name = document->parser.name;

	document->stage = BETWEEN_DEFINITIONS;
	if (definition->kind != GRAPHQL_FRAGMENT)
		return definition->kind != GRAPHQL_QUERY || add(document, &act_query, name);
	return table_add(&document->fragments, name, definition) ||
	       failure_malformed(document->failure, "two GraphQL fragments have one name");
}

static void reach(struct graphql_document *document, struct definition *definition,
                  enum graphql_kind kind)
{
	if (definition->reached_from == kind)
		return;
	definition->reached_from = kind;
	definition->next_to_visit = document->to_visit;
	document->to_visit = definition;
}

static bool add_root(struct graphql_document *document, struct graphql_root root,
                     enum graphql_kind kind)
{
	if (root.spread.length) {
		struct definition *fragment = table_get(&document->fragments, root.spread);
		if (!fragment)
			return failure_malformed(document->failure, "a GraphQL fragment is not defined");
		reach(document, fragment, kind);
	}
	if (kind == GRAPHQL_MUTATION && slice_equal(root.field, SLICE("__typename")))
		return add(document, &act_query, (struct slice){0});
	if (root.field.length && document->arguments &&
	    !graphql_arguments_add_field(document->arguments, root.field, document->parser.lexer,
	                                 document->failure))
		return false;
	return root.field.length == 0 ||
	       add(document, kind == GRAPHQL_MUTATION ? &act_mutation : &act_subscription, root.field);
}

/* Visits each definition at most once, however the fragments refer to each other. */
static void find_next_definition(struct graphql_document *document)
{
	struct definition *start = document->next_start;

	if (document->to_visit) {
		document->parser.lexer = document->to_visit->selections;
		document->to_visit = document->to_visit->next_to_visit;
		graphql_begin_selections(&document->parser);
	} else if (start) {
		if (start->kind == document->sought)
			reach(document, start, start->kind);
		document->next_start = start->next;
	} else if (document->sought == GRAPHQL_MUTATION) {
		seek(document, GRAPHQL_SUBSCRIPTION);
	} else {
		document->stage = FINISHED;
	}
}

static bool move(struct graphql_document *document)
{
	const struct graphql_parser *parser = &document->parser;

	if (!graphql_has_ended(parser) || parser->lexer.token == GRAPHQL_PAUSED)
		return parse(document) && (document->stage != ADDING_ROOTS ||
		                           add_root(document, parser->root, document->sought));
	if (document->stage == BETWEEN_DEFINITIONS)
		return begin_definition(document);
	if (document->stage == IN_SELECTIONS)
		return end_definition(document);
	if (document->stage == IN_HEADING)
		end_heading(document);
	else
		find_next_definition(document);
	return true;
}

struct graphql_document *graphql_document_new(struct slice text, struct intent *intent,
                                              struct arena *arena)
{
	struct graphql_document *document = NEW(struct graphql_document);

	document->intent = intent;
	document->arena = arena;
	document->earlier_acts = intent->count;
	document->parser.lexer = (struct graphql_lexer){.rest = text, .token = GRAPHQL_PAUSED};
	return document;
}

void graphql_document_check(struct graphql_document *document, struct graphql_arguments *arguments)
{
	document->arguments = arguments;
}

void graphql_document_free(struct graphql_document *document)
{
	if (!document)
		return;
	table_release(&document->fragments);
	arena_release(&document->scratch);
	free(document);
}

enum progress graphql_document_step(struct graphql_document *document, struct failure *failure)
{
	document->failure = failure;
	document->bytes_read = 0;
	for (size_t moves = 0; document->stage != FINISHED; moves++) {
		if (moves == STEP_MOVES || document->bytes_read >= STEP_BYTES)
			return PARSE_INCOMPLETE;
		if (!move(document))
			return PARSE_INVALID;
	}
	if (document->intent->count > document->earlier_acts)
		return document->arguments ? graphql_arguments_step(document->arguments, failure)
		                           : PARSE_DONE;
	*failure = failure_of(REASON_MALFORMED, "the GraphQL document has no operation");
	return PARSE_INVALID;
}

bool graphql_read(struct slice text, struct intent *intent, struct arena *arena,
                  struct failure *failure)
{
	struct graphql_document *document = graphql_document_new(text, intent, arena);
	enum progress progress;

	do
		progress = graphql_document_step(document, failure);
	while (progress == PARSE_INCOMPLETE);
	graphql_document_free(document);
	return progress == PARSE_DONE;
}
