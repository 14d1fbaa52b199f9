/*
 * The inspector of the Model Context Protocol over Streamable HTTP, where a POST holds a JSON-RPC
 * message or a batch of them.
 */
#include "base/codec/encoding.h"
#include "base/json/writer.h"
#include "base/text/name.h"
#include "daemon/inspect/mcp/mcp_arguments.h"
#include "daemon/inspect/mcp/mcp_listing.h"
#include "daemon/wire/http/content.h"
#include "policy/inspect/specs/mcp.h"

enum {
	/* These limit the size of a refusal, which has an error for each request in a batch. */
	BATCH_MAX = 1024,
	SENTENCE_MAX = 2048,
};

struct request_id {
	struct slice json;
	struct request_id *next;
};

/* What has been read of one message. Only the first of two equal keys is kept. */
struct rpc_message {
	struct arena arena;
	struct slice id, method, tool;
	bool has_method, has_outcome;
};

struct exchange {
	struct json_listener listener;
	struct inspection *inspection;
	struct rpc_message message;
	struct mcp_arguments *arguments; /* NULL unless an entry limits them */
	size_t count;
	bool is_batch, may_list;
	/* Reading goes on after the first failure, so that a refusal can answer all the requests. */
	bool has_failed;
	struct failure failure;
	struct request_id *ids, *ids_so_far, **end; /* `ids` is set at the end of the document */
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

static bool add_act(struct inspection *inspection, struct slice method, struct slice tool,
                    struct failure *failure)
{
	bool calls = slice_equal(method, SLICE("tools/call"));

	if (!mirrors(inspection->request, "Mcp-Method", method) ||
	    (calls && !mirrors(inspection->request, "Mcp-Name", tool)))
		return failure_malformed(failure, "Mcp-Method or Mcp-Name disagrees with the body");
	if (calls && !is_plain(tool))
		return failure_malformed(failure, "tools/call needs a tool's plain name in params.name");
	return inspection_add(inspection, calls ? &act_mcp_tool : &act_mcp_method,
	                      calls ? tool : method, failure);
}

static bool judge_message(struct exchange *exchange, struct failure *failure)
{
	const struct rpc_message *message = &exchange->message;

	if (!message->has_method && !message->has_outcome)
		return failure_malformed(failure, "a JSON-RPC message has a method, a result or an error");
	if (message->has_method && !is_known(message->method))
		return refuse(failure, "the method is not one of MCP's");
	exchange->may_list |= slice_equal(message->method, SLICE("tools/list"));
	return add_act(exchange->inspection, message->method, message->tool, failure);
}

static void end_message(struct exchange *exchange)
{
	struct rpc_message *message = &exchange->message;
	struct arena *arena = exchange->inspection->arena;

	if (message->id.length && message->has_method) {
		struct request_id *id = ARENA_NEW(arena, struct request_id, 1);
		id->json = arena_copy(arena, message->id);
		*exchange->end = id;
		exchange->end = &id->next;
	}
	exchange->has_failed = exchange->has_failed || !judge_message(exchange, &exchange->failure);
	arena_release(&message->arena);
	*message = (struct rpc_message){0};
}

static bool has_key(const struct json_value *value, const char *name)
{
	return name_equal_folded(value->key, slice_of(name));
}

static bool wants_member(struct rpc_message *message, const struct json_value *value)
{
	message->has_method |= has_key(value, "method");
	message->has_outcome |= has_key(value, "result") || has_key(value, "error");
	if (value->kind == STRICT_OBJECT || value->kind == STRICT_ARRAY)
		return value->kind == STRICT_OBJECT && has_key(value, "params");
	return has_key(value, "id") || (value->kind == STRICT_STRING && has_key(value, "method"));
}

static bool wants_message(struct exchange *exchange, const struct json_value *value)
{
	if (++exchange->count > BATCH_MAX)
		return false;
	if (value->kind != STRICT_OBJECT)
		end_message(exchange);
	return value->kind == STRICT_OBJECT;
}

static enum json_interest begin_value(struct json_listener *listener,
                                      const struct json_value *value)
{
	struct exchange *exchange = CONTAINER_OF(listener, struct exchange, listener);
	bool is_wanted;

	if (value->depth == 0 && value->kind == STRICT_ARRAY)
		is_wanted = exchange->is_batch = true;
	else if (value->depth - exchange->is_batch == 0)
		is_wanted = wants_message(exchange, value);
	else if (value->depth - exchange->is_batch == 1)
		is_wanted = wants_member(&exchange->message, value);
	else
		is_wanted = value->kind == STRICT_STRING && has_key(value, "name");
	return is_wanted ? JSON_READ : JSON_SKIP;
}

static void keep_text(struct rpc_message *message, struct slice *kept, struct slice text)
{
	if (!kept->data)
		*kept = arena_copy(&message->arena, text);
}

static void keep_id(struct rpc_message *message, const struct json_value *value)
{
	SCOPED(buffer_release) struct buffer json = buffer_growing(JSON_TEXT_MAX);

	if (value->kind == STRICT_STRING)
		jsonw_string(&json, NULL, value->text);
	else
		buffer_add(&json, value->text);
	if (!json.overflowed)
		keep_text(message, &message->id, buffer_slice(&json));
}

static void end_value(struct json_listener *listener, const struct json_value *value)
{
	struct exchange *exchange = CONTAINER_OF(listener, struct exchange, listener);
	struct rpc_message *message = &exchange->message;

	if (value->kind == STRICT_OBJECT && value->depth == exchange->is_batch)
		end_message(exchange);
	else if (has_key(value, "id"))
		keep_id(message, value);
	else if (value->has_key)
		keep_text(message, has_key(value, "method") ? &message->method : &message->tool,
		          value->text);
	if (value->depth == 0)
		exchange->ids = exchange->ids_so_far;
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

static enum progress begin(struct inspection *inspection, struct failure *failure)
{
	struct slice method = inspection->request->method;

	if (!check_head(inspection, failure))
		return PARSE_INVALID;

	struct exchange *exchange = inspection->state =
		ARENA_NEW(inspection->arena, struct exchange, 1);
	exchange->inspection = inspection;
	exchange->end = &exchange->ids_so_far;
	/* A GET may resume the stream of any earlier request. */
	exchange->may_list = slice_equal_caseless(method, SLICE("GET"));
	if (!slice_equal(method, SLICE("POST")))
		return add_act(inspection, (struct slice){0}, (struct slice){0}, failure) ? PARSE_DONE
		                                                                          : PARSE_INVALID;
	exchange->listener = (struct json_listener){.begin = begin_value, .end = end_value};
	json_pass_listen(inspection_json(inspection), &exchange->listener);
	exchange->arguments = mcp_arguments_new(inspection);
	return PARSE_INCOMPLETE;
}

static enum progress finish(struct inspection *inspection, struct failure *failure)
{
	const struct exchange *exchange = inspection->state;

	if (exchange->count == 0)
		return inspection_malformed(failure, exchange->is_batch ? "the batch is empty"
		                                                        : "the body is not JSON in UTF-8");
	if (exchange->count > BATCH_MAX)
		*failure = failure_of(REASON_TOO_LARGE, "a batch has at most 1024 messages");
	else if (exchange->has_failed)
		*failure = exchange->failure;
	else if (mcp_arguments_finish(exchange->arguments, failure))
		return PARSE_DONE;
	return PARSE_INVALID;
}

static void release(struct inspection *inspection)
{
	struct exchange *exchange = inspection->state;

	arena_release(&exchange->message.arena);
	mcp_arguments_release(exchange->arguments);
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

static bool is_about_content(enum reason reason)
{
	return reason == REASON_MCP_TOOL || reason == REASON_VALUE_NOT_ALLOWED ||
	       reason == REASON_NOT_APPROVED;
}

/*
 * Clients show the model an error only if its status is 200. Otherwise they drop the call or the
 * session.
 */
static bool needs_success(const struct inspection *inspection, enum reason reason)
{
	const struct exchange *exchange = inspection->state;

	return exchange && exchange->ids && is_about_content(reason);
}

static void reword(struct inspection *inspection, struct inspection_refusal *refusal)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(HELD_BODY_MAX);
	const struct exchange *exchange = inspection->state;
	enum reason reason = refusal->reason;

	if (!is_about_content(reason) && reason != REASON_MALFORMED)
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

const struct inspector mcp_inspector = {.begin = begin,
                                        .finish = finish,
                                        .release = release,
                                        .needs_success = needs_success,
                                        .reword = reword,
                                        .prepare = prepare,
                                        .receive = receive};
