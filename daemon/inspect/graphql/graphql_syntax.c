/* The grammar is a table, and the parser keeps its own stack, so that it can stop at any token. */
#include "daemon/inspect/graphql/graphql_syntax.h"

#include <assert.h>

enum goal {
	NO_GOAL,
	NAME,
	COLON,
	HEADING,
	KEYWORD,
	OPERATION_NAME,
	FRAGMENT_NAME,
	CONDITION,
	VARIABLES,
	MORE_VARIABLES,
	VARIABLE,
	DECLARATION,
	TYPE,
	TYPE_END,
	NON_NULL,
	DEFAULT,
	VALUE,
	MEMBERS,
	ITEMS,
	ARGUMENTS,
	MORE_ARGUMENTS,
	DIRECTIVES,
	SELECTIONS,
	MORE_SELECTIONS,
	SELECTION,
	AFTER_ALIAS,
	FIELD_NAME,
	FIELD,
	FIELD_SELECTIONS,
	FRAGMENT,
	GOAL_COUNT
};

/* What the parser does besides taking a rule's token. */
enum action {
	NO_ACTION,
	SET_MUTATION,
	SET_SUBSCRIPTION,
	SET_FRAGMENT,
	SET_NAME,
	TOGGLE_CONSTANT,
	USE_VARIABLE,
	NEST,
	UNNEST,
	OPEN,
	OPEN_FIELD,
	CLOSE,
	SET_FIELD,
	REPORT_FIELD,
	REPORT_SPREAD,
};

enum {
	RULES_MAX = 6,
	THEN_MAX = 5,
};

/* One way to meet a goal. The first rule that fits the current token is used. */
struct rule {
	enum {
		UNUSED,
		BY_TEXT,
		BY_TOKEN,
		BY_DEFAULT /* fits any token, and leaves it for the next goal */
	} fits;
	struct slice text;
	enum graphql_token token;
	enum action action;
	uint8_t then[THEN_MAX]; /* the goals that follow, in order */
};

#define AT(literal) .fits = BY_TEXT, .text = SLICE_INIT(literal)
#define ANY(TOKEN) .fits = BY_TOKEN, .token = GRAPHQL_##TOKEN
#define OTHERWISE .fits = BY_DEFAULT
#define OPERATION .then = {OPERATION_NAME, VARIABLES, DIRECTIVES}

static const struct rule grammar[GOAL_COUNT][RULES_MAX] = {
	[NAME] = {{ANY(NAME)}},
	[COLON] = {{AT(":")}},
	[HEADING] = {{ANY(STRING), .then = {KEYWORD}}, {OTHERWISE, .then = {KEYWORD}}},
	[KEYWORD] = {{AT("query"), OPERATION},
                 {AT("mutation"), .action = SET_MUTATION, OPERATION},
                 {AT("subscription"), .action = SET_SUBSCRIPTION, OPERATION},
                 {AT("fragment"), .action = SET_FRAGMENT, .then = {FRAGMENT_NAME, CONDITION}}},
	[OPERATION_NAME] = {{ANY(NAME), .action = SET_NAME}, {OTHERWISE}},
	[FRAGMENT_NAME] = {{ANY(NAME), .action = SET_NAME}},
	[CONDITION] = {{AT("on"), .then = {NAME, DIRECTIVES}}},

	[VARIABLES] = {{AT("("), .action = TOGGLE_CONSTANT, .then = {VARIABLE, MORE_VARIABLES}},
                   {OTHERWISE}},
	[MORE_VARIABLES] = {{AT(")"), .action = TOGGLE_CONSTANT},
                        {OTHERWISE, .then = {VARIABLE, MORE_VARIABLES}}},
	[VARIABLE] = {{ANY(STRING), .then = {DECLARATION}}, {OTHERWISE, .then = {DECLARATION}}},
	[DECLARATION] = {{AT("$"), .then = {NAME, COLON, TYPE, DEFAULT, DIRECTIVES}}},
	[TYPE] = {{AT("["), .action = NEST, .then = {TYPE, TYPE_END}}, {ANY(NAME), .then = {NON_NULL}}},
	[TYPE_END] = {{AT("]"), .action = UNNEST, .then = {NON_NULL}}},
	[NON_NULL] = {{AT("!")}, {OTHERWISE}},
	[DEFAULT] = {{AT("="), .then = {VALUE}}, {OTHERWISE}},

	[VALUE] = {{ANY(NAME)},
               {ANY(NUMBER)},
               {ANY(STRING)},
               {AT("{"), .action = NEST, .then = {MEMBERS}},
               {AT("["), .action = NEST, .then = {ITEMS}},
               {AT("$"), .action = USE_VARIABLE, .then = {NAME}}},
	[MEMBERS] = {{AT("}"), .action = UNNEST}, {ANY(NAME), .then = {COLON, VALUE, MEMBERS}}},
	[ITEMS] = {{AT("]"), .action = UNNEST}, {OTHERWISE, .then = {VALUE, ITEMS}}},
	[ARGUMENTS] = {{AT("("), .then = {NAME, COLON, VALUE, MORE_ARGUMENTS}}, {OTHERWISE}},
	[MORE_ARGUMENTS] = {{AT(")")}, {ANY(NAME), .then = {COLON, VALUE, MORE_ARGUMENTS}}},
	[DIRECTIVES] = {{AT("@"), .then = {NAME, ARGUMENTS, DIRECTIVES}}, {OTHERWISE}},

	[SELECTIONS] = {{AT("{"), .action = OPEN, .then = {SELECTION, MORE_SELECTIONS}}},
	[MORE_SELECTIONS] = {{AT("}"), .action = CLOSE},
                         {OTHERWISE, .then = {SELECTION, MORE_SELECTIONS}}},
	[SELECTION] = {{ANY(NAME), .action = SET_FIELD, .then = {AFTER_ALIAS, FIELD}},
                   {AT("..."), .then = {FRAGMENT}}},
	[AFTER_ALIAS] = {{AT(":"), .then = {FIELD_NAME}}, {OTHERWISE}},
	[FIELD_NAME] = {{ANY(NAME), .action = SET_FIELD}},
	[FIELD] = {{OTHERWISE, .action = REPORT_FIELD,
                .then = {ARGUMENTS, DIRECTIVES, FIELD_SELECTIONS}}},
	[FIELD_SELECTIONS] = {{AT("{"), .action = OPEN_FIELD, .then = {SELECTION, MORE_SELECTIONS}},
                          {OTHERWISE}},
	[FRAGMENT] = {{AT("on"), .then = {NAME, DIRECTIVES, SELECTIONS}},
                  {ANY(NAME), .action = REPORT_SPREAD, .then = {DIRECTIVES}},
                  {OTHERWISE, .then = {DIRECTIVES, SELECTIONS}}},
};

/* No other token's text can equal a punctuator or a name. */
static bool is_at(const struct graphql_lexer *lexer, struct slice text)
{
	return lexer->token != GRAPHQL_INVALID && slice_equal(lexer->text, text);
}

static const struct rule *find_rule(enum goal goal, const struct graphql_lexer *lexer)
{
	for (size_t i = 0; i < RULES_MAX; i++) {
		const struct rule *rule = &grammar[goal][i];
		if (rule->fits == BY_DEFAULT || (rule->fits == BY_TOKEN && lexer->token == rule->token) ||
		    (rule->fits == BY_TEXT && is_at(lexer, rule->text)))
			return rule;
	}
	return NULL;
}

static bool act(struct graphql_parser *parser, enum action action)
{
	switch (action) {
	case NO_ACTION:
		break;
	case SET_MUTATION:
		parser->kind = GRAPHQL_MUTATION;
		break;
	case SET_SUBSCRIPTION:
		parser->kind = GRAPHQL_SUBSCRIPTION;
		break;
	case SET_FRAGMENT:
		parser->kind = GRAPHQL_FRAGMENT;
		break;
	case SET_NAME:
		parser->name = parser->lexer.text;
		return parser->kind != GRAPHQL_FRAGMENT || !slice_equal(parser->name, SLICE("on"));
	case TOGGLE_CONSTANT:
		parser->is_constant = !parser->is_constant;
		break;
	case USE_VARIABLE:
		return !parser->is_constant;
	case NEST:
		return ++parser->nesting <= GRAPHQL_DEPTH_MAX;
	case UNNEST:
		parser->nesting--;
		break;
	case OPEN:
	case OPEN_FIELD:
		if (action == OPEN_FIELD && parser->root_depth == 0)
			parser->root_depth = parser->depth;
		return ++parser->depth <= GRAPHQL_DEPTH_MAX;
	case CLOSE:
		if (--parser->depth == parser->root_depth)
			parser->root_depth = 0;
		break;
	case SET_FIELD:
		parser->field = parser->lexer.text;
		break;
	case REPORT_FIELD:
		parser->root.field = parser->root_depth ? SLICE("") : parser->field;
		break;
	case REPORT_SPREAD:
		parser->root.spread = parser->root_depth ? SLICE("") : parser->lexer.text;
		break;
	}
	return true;
}

static void push(struct graphql_parser *parser, enum goal goal)
{
	assert(parser->goal_count < COUNT_OF(parser->goals));
	parser->goals[parser->goal_count++] = (uint8_t)goal;
}

void graphql_begin_heading(struct graphql_parser *parser)
{
	parser->kind = GRAPHQL_QUERY;
	parser->name = (struct slice){0};
	if (!is_at(&parser->lexer, SLICE("{")))
		push(parser, HEADING);
}

void graphql_begin_selections(struct graphql_parser *parser)
{
	push(parser, SELECTIONS);
}

bool graphql_parse(struct graphql_parser *parser)
{
	const struct rule *rule = find_rule(parser->goals[--parser->goal_count], &parser->lexer);

	parser->root = (struct graphql_root){0};
	if (!rule || !act(parser, rule->action))
		return false;
	for (size_t i = THEN_MAX; i-- > 0;)
		if (rule->then[i] != NO_GOAL)
			push(parser, rule->then[i]);
	if (rule->fits != BY_DEFAULT)
		graphql_advance(&parser->lexer);
	return true;
}
