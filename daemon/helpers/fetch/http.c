#include "daemon/helpers/fetch/http.h"

#include "base/memory.h"
#include "base/os/clock.h"
#include "policy/decide/address_guard.h"

#include <curl/curl.h>
#include <stdlib.h>

DEFINE_RELEASE(handle_release, CURL, curl_easy_cleanup)
DEFINE_RELEASE(lines_release, struct curl_slist, curl_slist_free_all)

#define SET(handle, option, value) (curl_easy_setopt((handle), (option), (value)) == CURLE_OK)

void http_escape(struct buffer *out, struct slice text)
{
	if (text.length == 0)
		return;

	char *escaped = memory_require(curl_easy_escape(NULL, text.data, (int)text.length));
	buffer_add_text(out, escaped);
	curl_free(escaped);
}

void http_form_add(struct buffer *form, const char *name, struct slice value)
{
	if (buffer_length(form))
		buffer_add_byte(form, '&');
	http_escape(form, slice_of(name));
	buffer_add_byte(form, '=');
	http_escape(form, value);
}

static size_t take_bytes(char *bytes, size_t size, size_t count, void *into)
{
	struct buffer *body = into;

	buffer_add(body, slice_make(bytes, size * count));
	return body->overflowed ? 0 : size * count;
}

static void add_line(struct curl_slist **lines, const char *line)
{
	if (line)
		*lines = memory_require(curl_slist_append(*lines, line));
}

/* The address that `upstream.hosts` fixes for this try, or NULL. */
static const char *fixed_address(struct fetch *fetch, const struct origin *origin, size_t try)
{
	const struct fixed_host *fixed = policy_fixed_host(fetch->policy, &origin->host);
	SCOPED(buffer_release) struct buffer text = buffer_growing(ENDPOINT_TEXT_SIZE);

	if (!fixed || try >= fixed->count)
		return NULL;

	struct endpoint endpoint = fixed->endpoints[try];
	endpoint.port = endpoint.port ? endpoint.port : origin->port;
	endpoint_format(&text, &endpoint);
	return arena_copy(&fetch->arena, buffer_slice(&text)).data;
}

/* Setting an empty proxy keeps libcurl from reading the proxy variables. */
static bool set_parent(struct fetch *fetch, CURL *handle, const struct origin *origin)
{
	const struct origin *parent = policy_parent(fetch->policy, &origin->host);
	SCOPED(buffer_release) struct buffer authority = source_buffer();
	struct slice password = fetch->job.proxy_auth, user;

	if (!parent || source_is_loopback(&origin->host))
		return SET(handle, CURLOPT_PROXY, "");

	host_format_authority(&authority, &parent->host, parent->port);

	const char *fixed = fixed_address(fetch, parent, 0);
	slice_cut(&password, ':', &user);
	return SET(handle, CURLOPT_PROXY, fixed ? fixed : buffer_text(&authority)) &&
	       SET(handle, CURLOPT_NOPROXY, "") &&
	       (fetch->job.proxy_auth.length == 0 ||
	        (SET(handle, CURLOPT_PROXYUSERNAME, arena_copy(&fetch->arena, user).data) &&
	         SET(handle, CURLOPT_PROXYPASSWORD, arena_copy(&fetch->arena, password).data)));
}

static bool set_trust(const struct fetch *fetch, CURL *handle)
{
	struct curl_blob roots = {(void *)fetch->job.roots.data, fetch->job.roots.length,
	                          CURL_BLOB_COPY};

	return SET(handle, CURLOPT_CAINFO, NULL) && SET(handle, CURLOPT_CAPATH, NULL) &&
	       SET(handle, CURLOPT_CAINFO_BLOB, &roots) &&
	       SET(handle, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
}

/*
 * Another address is tried only while nothing has been sent. `upstream.hosts` does not apply to
 * plain HTTP on loopback, so that such a request stays on this machine.
 */
static CURLcode perform(struct fetch *fetch, CURL *handle, const struct origin *origin)
{
	CURLcode code = CURLE_COULDNT_CONNECT;

	for (size_t try = 0; code == CURLE_COULDNT_CONNECT; try++) {
		SCOPED(lines_release) struct curl_slist *route = NULL;
		bool stays = origin->scheme != SCHEME_HTTPS && source_is_loopback(&origin->host);
		const char *address = stays ? NULL : fixed_address(fetch, origin, try);
		int64_t left = fetch->deadline - clock_steady();
		if (try && !address)
			break;
		if (address)
			add_line(&route, arena_format(&fetch->arena, "::%s", address));
		if (left <= 0)
			return CURLE_OPERATION_TIMEDOUT;
		if (!SET(handle, CURLOPT_CONNECT_TO, route) || !SET(handle, CURLOPT_TIMEOUT_MS, (long)left))
			return CURLE_FAILED_INIT;
		code = curl_easy_perform(handle);
	}
	return code;
}

struct exchange {
	CURL *handle;
	const char *url;
	struct origin origin;
	struct curl_slist *headers;
	struct slice body;
	struct buffer answer;
	long status;
};

static void exchange_release(struct exchange *exchange)
{
	curl_slist_free_all(exchange->headers);
	buffer_release(&exchange->answer);
}

static CURLcode transfer(struct fetch *fetch, struct exchange *exchange)
{
	CURL *handle = exchange->handle;

	add_line(&exchange->headers, "Expect:");
	if (!handle || !SET(handle, CURLOPT_URL, exchange->url) ||
	    !SET(handle, CURLOPT_USERAGENT, "keymoat/" KEYMOAT_VERSION) ||
	    !SET(handle, CURLOPT_HTTPHEADER, exchange->headers) ||
	    !SET(handle, CURLOPT_WRITEDATA, &exchange->answer) ||
	    !SET(handle, CURLOPT_WRITEFUNCTION, take_bytes) || !set_trust(fetch, handle) ||
	    !set_parent(fetch, handle, &exchange->origin))
		return CURLE_FAILED_INIT;
	if (exchange->body.length &&
	    (!SET(handle, CURLOPT_POSTFIELDSIZE, (long)exchange->body.length) ||
	     !SET(handle, CURLOPT_POSTFIELDS, exchange->body.data)))
		return CURLE_FAILED_INIT;

	CURLcode code = perform(fetch, handle, &exchange->origin);
	if (code == CURLE_OK)
		return curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &exchange->status);
	curl_easy_getinfo(handle, CURLINFO_HTTP_CONNECTCODE, &exchange->status);
	return code;
}

/* Succeeds if the endpoint answered, with whatever status. */
static bool carry_out(struct fetch *fetch, const char *who, struct exchange *exchange,
                      struct error *error)
{
	CURLcode code = transfer(fetch, exchange);

	if (exchange->answer.overflowed)
		return error_set(error, "%s answered with over 1 MiB", who);
	if (code != CURLE_OK && exchange->status >= 300)
		return error_set(error, "cannot call %s: the parent proxy answered %ld", who,
		                 exchange->status);
	return code == CURLE_OK ||
	       error_set(error, "cannot call %s: %s", who, curl_easy_strerror(code));
}

static CURL *new_handle(void)
{
	/* libcurl would write the TLS session's keys to the file that this names. */
	unsetenv("SSLKEYLOGFILE");
	return curl_easy_init();
}

bool http_call(struct fetch *fetch, const char *who, const struct http_request *request,
               struct http_answer *answer, struct error *error)
{
	SCOPED(handle_release) CURL *handle = new_handle();
	SCOPED(exchange_release)
	struct exchange exchange = {handle, request->url, .body = request->body,
	                            .answer = source_buffer()};

	*answer = (struct http_answer){.asked = clock_boot()};
	if (!source_parse_url(slice_of(request->url), &exchange.origin, error))
		return false;
	add_line(&exchange.headers, "Accept: application/json");
	for (size_t i = 0; i < COUNT_OF(request->headers); i++)
		add_line(&exchange.headers, request->headers[i]);
	who = arena_format(&fetch->arena, "%s at %s", who, exchange.origin.host.text);
	if (!carry_out(fetch, who, &exchange, error))
		return false;

	long status = answer->status = exchange.status;
	answer->document = source_parse(buffer_slice(&exchange.answer), who, error);
	if (status / 100 != 2)
		return error_set(error, "%s answered %ld%s", who, status,
		                 status / 100 == 3 ? ", and keymoat follows no redirect" : "");
	return json_is_object(answer->document) ||
	       error_set(error, "%s did not answer with a JSON object", who);
}

void http_answer_release(struct http_answer *answer)
{
	json_decref(STEAL(answer->document));
}

/* libcurl reads both forms of Retry-After, and gives a negative time for a date in the past. */
static int64_t retry_after(CURL *handle)
{
	curl_off_t seconds = 0;

	if (curl_easy_getinfo(handle, CURLINFO_RETRY_AFTER, &seconds) != CURLE_OK || seconds < 0)
		return 0;
	return seconds < HOUR / SECOND ? seconds * SECOND : HOUR;
}

static bool answer_post(struct fetch *fetch, CURL *handle, const struct post *post, int output)
{
	SCOPED(exchange_release)
	struct exchange exchange = {handle, arena_copy(&fetch->arena, post->url).data,
	                            .body = post->body, .answer = source_buffer()};
	struct slice rest = post->headers, line, path;
	struct error error;

	if (!source_split_url(post->url, &exchange.origin, &path))
		return false;
	while (slice_cut(&rest, '\n', &line))
		add_line(&exchange.headers, arena_copy(&fetch->arena, line).data);
	fetch->deadline = clock_steady() + fetch->job.timeout;
	if (!carry_out(fetch, exchange.origin.host.text, &exchange, &error))
		return post_write_answer(output, &(struct post_answer){.body = slice_of(error.text)});
	return post_write_answer(output,
	                         &(struct post_answer){(unsigned)exchange.status, retry_after(handle),
	                                               buffer_slice(&exchange.answer)});
}

void http_serve_posts(struct fetch *fetch, int input, int output)
{
	SCOPED(buffer_release) struct buffer frame = {.limit = JOB_MAX, .sensitive = true};
	SCOPED(handle_release) CURL *handle = memory_require(new_handle());
	struct post post;

	while (post_read(input, &frame, &post) && answer_post(fetch, handle, &post, output)) {
		curl_easy_reset(handle);
		arena_release(&fetch->arena);
	}
}
