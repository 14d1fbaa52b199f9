/*
 * The inspector of the Model Context Protocol over Streamable HTTP, where a POST holds a JSON-RPC
 * message or a batch of them.
 */
#include "base/codec/encoding.h"
#include "base/json/writer.h"
#include "daemon/inspect/json/strict_json.h"
#include "daemon/inspect/mcp/mcp_listing.h"
#include "daemon/wire/http/content.h"
#include "policy/inspect/specs/mcp.h"

enum {
	/* These limit the size of a refusal, which has an error for each request in a batch. */
	BATCH_MAX = 1024,
	ID_MAX = 1024,
	SENTENCE_MAX = 2048,
};

struct request_id {
	struct slice json;
	struct request_id *next;
};

struct exchange {
	struct request_id *ids, **end;
	bool is_batch, may_list;
};

static bool refuse(struct failure *failure, const char *cause)
{
	return failure_set(failure, REASON_MCP_TOOL, cause);
}

static bool is_plain(struct slice name)
{
	for (size_t i = 0; i < name.length; i++)
		if ((uint8_t)name.data[i] < ' ')
			return false;
	return name.length && slice_trim(name).length == name.length;
}

/* A JSON-RPC server may run its tools under other methods too, so only MCP's methods pass. */
static bool is_known(struct slice method)
{
	static const char *const whole[] = {"initialize", "ping", "tools/list", "tools/call",
	                                    "server/discover"};
	struct slice rest = method, family;

	for (size_t i = 0; i < COUNT_OF(whole); i++)
		if (slice_equal(method, slice_of(whole[i])))
			return true;
	for (size_t i = 0; i < method.length; i++)
		if (!ascii_is_letter(method.data[i]) && !slice_has(SLICE("/_"), method.data[i]))
			return false;
	return slice_cut(&rest, '/', &family) &&
	       slice_is_listed(family, "completion logging notifications prompts resources "
	                               "subscriptions tasks");
}

/* Whether each field of this name equals `expected`, plainly or in base64 (MCP 2026-07-28). */
static bool mirrors(const struct message *request, const char *name, struct slice expected)
{
	for (size_t i = 0; i < request->fields.count; i++) {
		SCOPED(buffer_release) struct buffer decoded = buffer_growing(REQUEST_HEAD_MAX);
		struct slice value = request->fields.items[i].value, coded = value;

		if (!slice_equal_caseless(request->fields.items[i].name, slice_of(name)))
			continue;
		if (slice_take_prefix(&coded, SLICE("=?base64?")) && slice_ends_with(coded, SLICE("?=")) &&
		    base64_decode(&decoded, slice_head(coded, coded.length - 2)))
			value = buffer_slice(&decoded);
		if (!slice_equal(value, expected))
			return false;
	}
	return true;
}

static bool add_act(struct inspection *inspection, struct slice method, struct slice parameters,
                    struct failure *failure)
{
	SCOPED(arena_release) struct arena scratch = {0};
	bool calls = slice_equal(method, SLICE("tools/call"));
	struct slice tool = strict_json_text(strict_json_get(parameters, "name"), &scratch);

	if (!mirrors(inspection->request, "Mcp-Method", method) ||
	    (calls && !mirrors(inspection->request, "Mcp-Name", tool)))
		return failure_malformed(failure, "Mcp-Method or Mcp-Name disagrees with the body");
	if (calls && !is_plain(tool))
		return failure_malformed(failure, "tools/call needs a tool's plain name in params.name");
	return inspection_add(inspection, calls ? &act_mcp_tool : &act_mcp_method,
	                      calls ? tool : method, failure);
}

static bool read_message(struct inspection *inspection, struct slice message,
                         struct failure *failure)
{
	SCOPED(arena_release) struct arena scratch = {0};
	struct exchange *exchange = inspection->state;
	struct slice parameters = strict_json_get(message, "params");
	struct slice given = strict_json_get(message, "method");
	struct slice method = strict_json_text(given, &scratch);

	if (!strict_json_is_clear(message, failure) || !strict_json_is_clear(parameters, failure))
		return false;
	if (given.length == 0 && !strict_json_get(message, "result").length &&
	    !strict_json_get(message, "error").length)
		return failure_malformed(failure, "a JSON-RPC message has a method, a result or an error");
	if (given.length && !is_known(method))
		return refuse(failure, "the method is not one of MCP's");
	exchange->may_list |= slice_equal(method, SLICE("tools/list"));
	return add_act(inspection, method, parameters, failure);
}

static void keep_id(struct inspection *inspection, struct slice message)
{
	struct exchange *exchange = inspection->state;
	struct slice json = strict_json_get(message, "id");

	if (json.length == 0 || json.length > ID_MAX || !strict_json_get(message, "method").length)
		return;
	struct request_id *id = ARENA_NEW(inspection->arena, struct request_id, 1);
	id->json = arena_copy(inspection->arena, json);
	*exchange->end = id;
	exchange->end = &id->next;
}

/* Every id is kept first, so that a refusal can answer all the requests. */
static bool read_body(struct inspection *inspection, struct slice body, struct failure *failure)
{
	struct exchange *exchange = inspection->state;
	struct slice messages[BATCH_MAX];
	size_t count = 0;

	if (!strict_json_read(body, &body, failure))
		return false;
	exchange->is_batch = strict_json_kind(body) == STRICT_ARRAY;
	if (!exchange->is_batch)
		messages[count++] = body;
	for (struct strict_json_walk walk = {.rest = body};
	     exchange->is_batch && strict_json_next(&walk); messages[count++] = walk.value)
		if (count == BATCH_MAX)
			return failure_set(failure, REASON_TOO_LARGE, "a batch has at most 1024 messages");
	for (size_t i = 0; i < count; i++)
		keep_id(inspection, messages[i]);
	for (size_t i = 0; i < count; i++)
		if (!read_message(inspection, messages[i], failure))
			return false;
	return count || failure_malformed(failure, "the batch is empty");
}

static bool check_head(const struct inspection *inspection, struct failure *failure)
{
	const struct message *request = inspection->request;

	if (request->websocket)
		return refuse(failure, "MCP over a WebSocket is not read");
	if (inspection->target->override.length)
		return refuse(failure, "its method is overridden");
	if (slice_equal(request->method, SLICE("POST")))
		return content_is_utf8(request, "application/json") ||
		       refuse(failure, "send it with one Content-Type, application/json in UTF-8");
	return (slice_is_listed(request->method, "GET DELETE") && request->body == BODY_NONE) ||
	       refuse(failure, "MCP takes POST, and GET or DELETE without a body");
}

static enum progress read_request(struct inspection *inspection, struct slice body, bool is_whole,
                                  struct failure *failure)
{
	struct slice method = inspection->request->method;

	if (!check_head(inspection, failure))
		return PARSE_INVALID;
	if (!is_whole && inspection->request->body != BODY_NONE)
		return PARSE_INCOMPLETE;

	struct exchange *exchange = inspection->state =
		ARENA_NEW(inspection->arena, struct exchange, 1);
	exchange->end = &exchange->ids;
	/* A GET may resume the stream of any earlier request. */
	exchange->may_list = slice_equal_caseless(method, SLICE("GET"));
	bool is_read = slice_equal(method, SLICE("POST"))
	                   ? read_body(inspection, body, failure)
	                   : add_act(inspection, (struct slice){0}, (struct slice){0}, failure);
	return is_read ? PARSE_DONE : PARSE_INVALID;
}

/*
 * -32600 is JSON-RPC's invalid request. -32602, invalid params, is MCP's code for an unknown tool.
 */
static void write_error(struct buffer *out, struct slice id,
                        const struct inspection_refusal *refusal)
{
	jsonw_open(out, NULL, '{');
	jsonw_text(out, "jsonrpc", "2.0");
	jsonw_raw(out, "id", id);
	jsonw_open(out, "error", '{');
	jsonw_raw(out, "code", refusal->reason == REASON_MALFORMED ? SLICE("-32600") : SLICE("-32602"));
	jsonw_string(out, "message", slice_head(refusal->answer.sentence, SENTENCE_MAX));
	jsonw_open(out, "data", '{');
	jsonw_text(out, "reason", reason_info(refusal->reason)->name);
	jsonw_text(out, "id", refusal->id);
	jsonw_close(out, '}');
	jsonw_close(out, '}');
	jsonw_close(out, '}');
}

/*
 * Clients show the model an error only if its status is 200. Otherwise they drop the call or the
 * session.
 */
static bool needs_success(const struct inspection *inspection, enum reason reason)
{
	const struct exchange *exchange = inspection->state;

	return exchange && exchange->ids &&
	       (reason == REASON_MCP_TOOL || reason == REASON_NOT_APPROVED);
}

static void reword(struct inspection *inspection, struct inspection_refusal *refusal)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(HELD_BODY_MAX);
	const struct exchange *exchange = inspection->state;
	enum reason reason = refusal->reason;

	if (reason != REASON_MCP_TOOL && reason != REASON_NOT_APPROVED && reason != REASON_MALFORMED)
		return;
	const struct request_id *ids = exchange ? exchange->ids : NULL;
	if (!ids)
		write_error(&out, SLICE("null"), refusal);
	if (ids && exchange->is_batch)
		jsonw_open(&out, NULL, '[');
	for (const struct request_id *id = ids; id; id = id->next)
		write_error(&out, id->json, refusal);
	if (ids && exchange->is_batch)
		jsonw_close(&out, ']');
	inspection_reword(inspection, refusal, "application/json", buffer_slice(&out));
}

static bool may_list(const struct inspection *inspection)
{
	const struct exchange *exchange = inspection->state;

	return exchange && exchange->may_list;
}

static void prepare(struct inspection *inspection, struct message *request, struct arena *arena)
{
	if (may_list(inspection))
		content_ask_for_identity(request, arena);
}

static bool receive(struct inspection *inspection, const struct message *response,
                    struct answer_filters *filters, struct failure *failure)
{
	bool is_stream = content_is_events(response);

	if (!may_list(inspection) || response->status / 100 != 2 || response->body == BODY_NONE ||
	    (!is_stream && content_type_of(response) != CONTENT_JSON))
		return true;
	if (content_coding_of(response) != CODING_NONE)
		return failure_set(failure, REASON_ORIGIN_MALFORMED,
		                   "it may list tools, and is compressed though that was not offered");
	filters->to_client = mcp_listing_new(inspection, is_stream);
	return true;
}

const struct inspector mcp_inspector = {.read = read_request,
                                        .needs_success = needs_success,
                                        .reword = reword,
                                        .prepare = prepare,
                                        .receive = receive};
