#include "daemon/wire/http/request.h"

#include "daemon/wire/http/method_override.h"
#include "daemon/wire/websocket/websocket.h"
#include "policy/net/method.h"

static bool read_authority(struct slice text, enum scheme scheme, struct origin *origin,
                           struct failure *failure)
{
	struct origin read = {.scheme = scheme};

	if (!host_parse_authority(text, &read.host, &read.port))
		return failure_malformed(failure, "the host or port is not valid");
	if (read.port == 0)
		read.port = scheme_default_port(scheme);
	*origin = read;
	return true;
}

static bool read_url(const struct message *request, struct origin *origin, struct failure *failure)
{
	if (slice_equal_caseless(request->scheme, SLICE("https")))
		return read_authority(request->authority, SCHEME_HTTPS, origin, failure);
	if (slice_equal_caseless(request->scheme, SLICE("http")))
		return read_authority(request->authority, SCHEME_HTTP, origin, failure);
	if (request->scheme.length)
		return failure_malformed(failure, "the URL is neither http:// nor https://");
	return failure_malformed(failure, "a proxy needs a whole URL or a CONNECT, not a path");
}

static bool check_same(const struct origin *a, const struct origin *b, const char *cause,
                       struct failure *failure)
{
	return (a->scheme == b->scheme && a->port == b->port && host_equal(&a->host, &b->host)) ||
	       failure_set(failure, REASON_AUTHORITY_MISMATCH, cause);
}

bool request_target(const struct message *request, const struct origin *tunnel,
                    struct target *target, struct failure *failure)
{
	struct origin *origin = &target->origin, named;

	target->method = request->websocket ? SLICE(METHOD_WEBSOCKET) : request->method;
	target->path = request->path;
	if (tunnel)
		*origin = *tunnel;
	/* Any letter case counts, since some origins would take "connect" for CONNECT. */
	if (slice_equal_caseless(request->method, SLICE("CONNECT")))
		return failure_malformed(failure, "a CONNECT is not passed on to an origin");

	if (!tunnel && !read_url(request, origin, failure))
		return false;
	if (tunnel && request->authority.length &&
	    !(read_url(request, &named, failure) &&
	      check_same(&named, origin, "the URL names another origin than the tunnel", failure)))
		return false;
	if (request->has_host &&
	    !(read_authority(request->host, origin->scheme, &named, failure) &&
	      check_same(&named, origin, "Host names another origin than the tunnel or URL", failure)))
		return false;
	if (!method_override_read(request, &target->override, failure))
		return false;
	if (slice_equal_caseless(request->method, SLICE(METHOD_WEBSOCKET)) ||
	    slice_equal_caseless(target->override, SLICE(METHOD_WEBSOCKET)))
		return failure_malformed(failure, "WS is how a rule names a WebSocket, and no method");
	return !request->websocket || websocket_check_request(request, failure);
}

void request_format_host(struct buffer *out, const struct message *request,
                         const struct origin *origin)
{
	/* A signature may cover the field, so a port that is spelled out stays. */
	if (slice_ends_with(request->host, SLICE(":443")) ||
	    slice_ends_with(request->host, SLICE(":80")))
		host_format_authority(out, &origin->host, origin->port);
	else
		origin_format_authority(out, origin);
}

bool request_is_repeatable(const struct message *request, const struct target *target)
{
	static const struct slice idempotent[] = {
		SLICE_INIT("GET"), SLICE_INIT("HEAD"),   SLICE_INIT("OPTIONS"),
		SLICE_INIT("PUT"), SLICE_INIT("DELETE"),
	};

	if (request->body != BODY_NONE || target->override.length)
		return false;
	for (size_t i = 0; i < COUNT_OF(idempotent); i++)
		if (slice_equal(request->method, idempotent[i]))
			return true;
	return false;
}

bool request_expects_continue(const struct message *request)
{
	const struct field *expect = fields_find(&request->fields, SLICE("expect"));

	return expect && slice_equal_caseless(expect->value, SLICE("100-continue"));
}

bool request_takes_body(const struct message *request)
{
	return slice_equal(request->method, SLICE("POST")) ||
	       slice_equal(request->method, SLICE("PUT")) ||
	       slice_equal(request->method, SLICE("PATCH"));
}
