/*
 * The inspector of GraphQL over HTTP. It finds each document in a request, and refuses a request in
 * which a server could find a further document.
 */
#include "base/codec/form.h"
#include "base/text/number.h"
#include "daemon/inspect/graphql/graphql.h"
#include "daemon/inspect/inspection.h"
#include "daemon/inspect/json/strict_json.h"
#include "daemon/wire/http/content.h"

enum member {
	QUERY,
	OPERATION_NAME,
	VARIABLES,
	EXTENSIONS,
	MEMBER_COUNT
};

struct reading {
	struct inspection *inspection;
	struct failure *failure;
	struct arena scratch;
};

static const char persisted[] =
	"a persisted query cannot be read, so send the document in \"query\", with no other key but "
	"\"operationName\" and \"variables\"";

static bool refuse(struct failure *failure, const char *cause)
{
	return failure_set(failure, REASON_GRAPHQL_OPERATION, cause);
}

/* Servers accept the id of a stored document under many names, so unknown names are refused. */
static bool put_member(struct reading *reading, struct slice *members, struct field given)
{
	static const char *const names[] = {"query", "operationName", "variables", "extensions"};

	for (enum member member = 0; member < MEMBER_COUNT; member++) {
		if (!slice_equal(given.name, slice_of(names[member])))
			continue;
		if (members[member].data)
			return failure_malformed(reading->failure, "a GraphQL parameter is repeated");
		members[member] = given.value;
		return true;
	}
	return refuse(reading->failure, persisted);
}

/*
 * Apollo's client always sends its name as an extension. Any other extension is refused, since it
 * may name a stored document.
 */
static bool check_extensions(struct reading *reading, struct slice extensions)
{
	enum strict_json_kind kind = strict_json_kind(extensions);

	if (kind != STRICT_ABSENT && kind != STRICT_NULL && kind != STRICT_OBJECT)
		return refuse(reading->failure, persisted);
	for (struct strict_json_walk walk = {.rest = extensions}; strict_json_next(&walk);)
		if (!slice_equal(walk.key, SLICE("\"clientLibrary\"")))
			return refuse(reading->failure, persisted);
	return true;
}

static bool read_document(struct reading *reading, struct slice document)
{
	struct inspection *inspection = reading->inspection;

	return document.length
	           ? graphql_read(document, &inspection->intent, inspection->arena, reading->failure)
	           : refuse(reading->failure, persisted);
}

static bool read_object(struct reading *reading, struct slice object)
{
	struct slice members[MEMBER_COUNT] = {0};

	if (strict_json_kind(object) != STRICT_OBJECT)
		return failure_malformed(reading->failure, "a GraphQL request is a JSON object");
	if (!strict_json_is_clear(object, reading->failure))
		return false;
	for (struct strict_json_walk walk = {.rest = object}; strict_json_next(&walk);)
		if (!put_member(reading, members,
		                (struct field){strict_json_text(walk.key, &reading->scratch), walk.value}))
			return false;
	return check_extensions(reading, members[EXTENSIONS]) &&
	       read_document(reading, strict_json_text(members[QUERY], &reading->scratch));
}

static bool read_json(struct reading *reading, struct slice body)
{
	struct strict_json_walk batch = {0};

	if (!strict_json_read(body, &body, reading->failure))
		return false;
	if (strict_json_kind(body) != STRICT_ARRAY)
		return read_object(reading, body);
	for (batch.rest = body; strict_json_next(&batch);)
		if (!read_object(reading, batch.value))
			return false;
	return reading->inspection->intent.count ||
	       failure_malformed(reading->failure, "the batch is empty");
}

/* Some servers also end a parameter at a semicolon, or know other escapes. */
static bool is_plain_query(struct slice query)
{
	for (size_t i = 0; i < query.length; i++)
		if (query.data[i] == '%' && (query.length - i < 3 || number_digit(query.data[i + 1]) < 0 ||
		                             number_digit(query.data[i + 2]) < 0))
			return false;
	return !slice_has(query, ';');
}

static struct slice decode_parameter(struct slice text, struct arena *arena)
{
	SCOPED(buffer_release) struct buffer room = {0};

	return arena_copy(arena, form_decode(text, &room));
}

static bool read_query_string(struct reading *reading, struct slice query)
{
	struct slice members[MEMBER_COUNT] = {0}, *extensions = &members[EXTENSIONS];

	if (!is_plain_query(query))
		return failure_malformed(reading->failure,
		                         "a semicolon or percent sign in the query is not escaped");
	for (struct field given; query.length;) {
		slice_cut(&query, '&', &given.value);
		slice_cut(&given.value, '=', &given.name);
		given.value = decode_parameter(given.value, &reading->scratch);
		if (!put_member(reading, members, given))
			return false;
	}
	return (extensions->length == 0 ||
	        strict_json_read(*extensions, extensions, reading->failure)) &&
	       check_extensions(reading, *extensions) && read_document(reading, members[QUERY]);
}

static bool is_get(const struct message *request)
{
	return slice_equal(request->method, SLICE("GET"));
}

static bool check_head(const struct inspection *inspection, struct failure *failure)
{
	const struct message *request = inspection->request;

	if (request->websocket)
		return refuse(failure, "GraphQL over a WebSocket is not read");
	if (inspection->target->override.length)
		return refuse(failure, "its method is overridden");
	if (is_get(request))
		return request->body == BODY_NONE || refuse(failure, "a GET has no body");
	if (!slice_equal(request->method, SLICE("POST")))
		return refuse(failure, "GraphQL takes GET or POST");
	if (request->query.length > 1)
		return refuse(failure, "a POST has no query string, which a server might run instead");
	return content_is_utf8(request, "application/json application/graphql") ||
	       refuse(failure, "send it with one Content-Type, application/json in UTF-8");
}

static enum progress read_request(struct inspection *inspection, struct slice body, bool is_whole,
                                  struct failure *failure)
{
	const struct message *request = inspection->request;
	struct reading reading = {inspection, failure, {0}};
	bool is_read;

	if (!check_head(inspection, failure))
		return PARSE_INVALID;
	if (is_get(request))
		is_read = read_query_string(&reading, slice_skip(request->query, 1));
	else if (!is_whole)
		return PARSE_INCOMPLETE;
	else if (content_type_of(request) == CONTENT_JSON)
		is_read = read_json(&reading, body);
	else
		is_read = read_document(&reading, body);
	arena_release(&reading.scratch);
	return is_read ? PARSE_DONE : PARSE_INVALID;
}

const struct inspector graphql_inspector = {.read = read_request};
