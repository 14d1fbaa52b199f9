#include "daemon/wire/http/refusal.h"

#include "base/json/writer.h"

/* A rule can be three times a path's length, and JSON six times that. */
enum {
	TEXT_MAX = 4 * 1024 * 1024,
	QUOTED_RULE_MAX = 256,
};

#define MESSAGE_PREFIX "keymoat: "

static const char *status_phrase(unsigned status)
{
	static const struct {
		unsigned status;
		const char *phrase;
	} phrases[] = {
		{200, "OK"},
		{400, "Bad Request"},
		{403, "Forbidden"},
		{407, "Proxy Authentication Required"},
		{413, "Content Too Large"},
		{414, "URI Too Long"},
		{421, "Misdirected Request"},
		{429, "Too Many Requests"},
		{431, "Request Header Fields Too Large"},
		{502, "Bad Gateway"},
		{503, "Service Unavailable"},
		{504, "Gateway Timeout"},
	};

	for (size_t i = 0; i < COUNT_OF(phrases); i++)
		if (phrases[i].status == status)
			return phrases[i].phrase;
	return "Refused";
}

static void describe(struct buffer *out, const struct target *target)
{
	buffer_format(out, "%.*s %s://", SLICE_ARGS(target->method),
	              scheme_name(target->origin.scheme));
	origin_format_authority(out, &target->origin);
	buffer_add(out, target->path);
}

static void write_sentence(struct buffer *out, const struct refusal *refusal, struct slice call)
{
	for (const char *c = reason_info(refusal->failure.reason)->sentence; *c; c++) {
		if (*c == '@')
			buffer_add_text(out, refusal->sandbox);
		else if (*c == '%')
			buffer_add(out, call);
		else
			buffer_add_byte(out, *c);
	}
	if (refusal->failure.cause)
		buffer_format(out, ": %s", refusal->failure.cause);
	if (refusal->skipped_service)
		buffer_format(out,
		              ". A rule for it would skip the check for provider fetches; `keymoat "
		              "services %s` shows what that service allows",
		              refusal->skipped_service);
	buffer_add_byte(out, '.');
}

/* A rule from target_format_rule() has nothing that JSON would escape. */
static void write_how_to_ask(struct buffer *out, struct slice rule)
{
	if (rule.length > QUOTED_RULE_MAX)
		rule = SLICE("METHOD HOST/PATH");
	buffer_format(out,
	              " To ask the user for a rule, POST {\"rule\": \"%.*s\", \"reason\": \"WHY\"} to "
	              "http://" INTERNAL_HOST "/requests, and try again once it is granted.",
	              SLICE_ARGS(rule));
}

static struct slice compose_body(const struct refusal *refusal, struct slice message,
                                 const char *rule, struct arena *arena)
{
	SCOPED(buffer_release) struct buffer body = buffer_growing(TEXT_MAX);

	jsonw_open(&body, NULL, '{');
	jsonw_text(&body, "error", reason_info(refusal->failure.reason)->name);
	jsonw_string(&body, "message", message);
	jsonw_text(&body, "rule", rule);
	jsonw_text(&body, "id", refusal->id);
	jsonw_close(&body, '}');
	buffer_add_byte(&body, '\n');
	return arena_copy(arena, buffer_slice(&body));
}

static struct fields compose_fields(const struct failure *failure, struct arena *arena)
{
	enum reason reason = failure->reason;
	const struct reason_info *info = reason_info(reason);
	const char *status =
		arena_format(arena, "keymoat; error=%s; details=\"%s\"", info->proxy_error, info->name);
	struct field *items = ARENA_NEW(arena, struct field, 5), *next = items;

	*next++ = (struct field){SLICE("Content-Type"), SLICE("application/json")};
	*next++ = (struct field){SLICE("Cache-Control"), SLICE("no-store")};
	*next++ = (struct field){SLICE("Proxy-Status"), slice_of(status)};
	*next++ = (struct field){SLICE("Keymoat-Reason"), slice_of(info->name)};
	if (reason == REASON_UNKNOWN_SANDBOX)
		*next++ = (struct field){SLICE("Proxy-Authenticate"), SLICE("Basic realm=\"keymoat\"")};
	else if (failure_status(failure) == 429)
		*next++ =
			(struct field){SLICE("Retry-After"),
		                   slice_of(arena_format(
							   arena, "%u", failure->retry_seconds ? failure->retry_seconds : 1))};
	return (struct fields){items, (size_t)(next - items)};
}

struct refusal_answer refusal_compose(const struct refusal *refusal, struct arena *arena)
{
	SCOPED(buffer_release) struct buffer call = buffer_growing(TEXT_MAX);
	SCOPED(buffer_release) struct buffer text = buffer_growing(TEXT_MAX);
	enum reason reason = refusal->failure.reason;
	unsigned status = failure_status(&refusal->failure);
	const char *phrase = status_phrase(status);
	const char *rule = refusal->deny_rule;

	if (refusal->target)
		target_format_rule(&call, refusal->target);
	bool can_ask = refusal->may_ask && buffer_length(&call) && !refusal->skipped_service;
	/* No rule is suggested if every possible rule would allow more than this call. */
	if (buffer_length(&call) && reason == REASON_NOT_ALLOWED && !refusal->skipped_service)
		rule = buffer_text(&call);
	else if (buffer_length(&call) == 0 && refusal->target)
		describe(&call, refusal->target);

	if (refusal->of_connect && refusal->skipped_service)
		phrase = arena_format(arena, "%s: keymoat needs the service %s", phrase,
		                      refusal->skipped_service);
	else if (refusal->of_connect && rule && reason == REASON_NOT_ALLOWED)
		phrase = arena_format(arena, "%s: keymoat needs the rule %s", phrase, rule);
	else if (refusal->of_connect && reason == REASON_DENIED)
		phrase = arena_format(arena, "%s: keymoat denies %s", phrase, buffer_text(&call));

	buffer_add_text(&text, MESSAGE_PREFIX);
	write_sentence(&text, refusal, buffer_slice(&call));
	if (can_ask)
		write_how_to_ask(&text, buffer_slice(&call));

	struct slice message = arena_copy(arena, buffer_slice(&text));
	struct slice body = compose_body(refusal, message, rule, arena);
	const struct message response = {
		.status = status,
		.phrase = slice_of(phrase),
		.fields = compose_fields(&refusal->failure, arena),
		.body = BODY_SIZED,
		.has_length = true,
		.length = body.length,
	};
	return (struct refusal_answer){response, body, message,
	                               slice_skip(message, strlen(MESSAGE_PREFIX))};
}
