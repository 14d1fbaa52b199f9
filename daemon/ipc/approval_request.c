#include "daemon/ipc/approval_request.h"

static bool is_method(struct slice text)
{
	return text.length == 0 || (text.length <= INQUIRY_METHOD_MAX && slice_is_token(text));
}

static bool is_plain_ascii(struct slice text)
{
	for (size_t i = 0; i < text.length; i++)
		if ((uint8_t)text.data[i] < ' ' || (uint8_t)text.data[i] > '~')
			return false;
	return true;
}

/* Many readers of JSON refuse a NUL, so one would cost the operator the whole list. */
static bool is_text(struct slice text, size_t most)
{
	return text.length <= most && !slice_has(text, '\0');
}

bool inquiry_is_valid(const struct inquiry *inquiry)
{
	const struct target *target = &inquiry->target;
	bool is_request = inquiry->kind == INQUIRY_REQUEST;

	return is_text(inquiry->sandbox, POLICY_SANDBOX_NAME_MAX) &&
	       (is_request ? inquiry->rule.length
	                   : target->origin.host.length && target->origin.port) &&
	       is_method(target->method) && is_method(target->override) &&
	       is_text(target->path, INQUIRY_PATH_MAX) &&
	       is_text(inquiry->operation, INQUIRY_OPERATION_MAX) &&
	       inquiry->rule.length <= INQUIRY_RULE_MAX && is_plain_ascii(inquiry->rule) &&
	       is_text(inquiry->reason, INQUIRY_REASON_MAX);
}

void inquiry_encode(struct buffer *out, const struct inquiry *inquiry)
{
	const struct target *target = &inquiry->target;
	const struct slice texts[] = {
		inquiry->sandbox, host_slice(&target->origin.host),
		target->method,   target->override,
		target->path,     inquiry->operation,
		inquiry->rule,    inquiry->reason,
	};

	buffer_add_number(out, inquiry->serial, 8);
	buffer_add_number(out, inquiry->kind, 1);
	buffer_add_number(out, target->origin.scheme, 1);
	buffer_add_number(out, target->origin.port, 2);
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		buffer_add_counted(out, texts[i], 2);
}

bool inquiry_decode(struct reader *body, struct inquiry *inquiry)
{
	struct target *target = &inquiry->target;
	struct slice host;
	struct slice *const texts[] = {
		&inquiry->sandbox,   &host,          &target->method,  &target->override, &target->path,
		&inquiry->operation, &inquiry->rule, &inquiry->reason,
	};

	*inquiry = (struct inquiry){.serial = reader_number(body, 8)};
	uint64_t kind = reader_number(body, 1), scheme = reader_number(body, 1);
	target->origin.port = (uint16_t)reader_number(body, 2);
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		*texts[i] = reader_counted(body, 2);
	if (!reader_finished(body) || kind >= INQUIRY_KIND_COUNT || scheme > SCHEME_TCP ||
	    (host.length && !host_parse_bare(host, &target->origin.host)))
		return false;
	inquiry->kind = (enum inquiry_kind)kind;
	target->origin.scheme = (enum scheme)scheme;
	return inquiry_is_valid(inquiry);
}
