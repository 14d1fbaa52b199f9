#include "daemon/ipc/approval_request.h"

static bool is_method(struct slice text)
{
	return text.length == 0 || (text.length <= APPROVAL_REQUEST_METHOD_MAX && slice_is_token(text));
}

static bool is_plain_ascii(struct slice text)
{
	for (size_t i = 0; i < text.length; i++)
		if ((uint8_t)text.data[i] < ' ' || (uint8_t)text.data[i] > '~')
			return false;
	return true;
}

/* Many JSON readers refuse a NUL, so a single one would hide the whole list from the operator. */
static bool is_text(struct slice text, size_t most)
{
	return text.length <= most && !slice_has(text, '\0');
}

void approval_content_add_field(struct buffer *fields, struct field field)
{
	buffer_add_counted(fields, field.name, 4);
	buffer_add_counted(fields, field.value, 4);
}

bool approval_content_next_field(struct reader *fields, struct field *field)
{
	field->name = reader_counted(fields, 4);
	field->value = reader_counted(fields, 4);
	return !fields->failed;
}

static bool content_is_valid(const struct approval_content *content)
{
	return is_text(content->query, APPROVAL_HEAD_MAX) &&
	       content->fields.length <= APPROVAL_HEAD_MAX - content->query.length &&
	       content->body.length <= APPROVAL_BODY_MAX;
}

bool approval_request_is_valid(const struct approval_request *request)
{
	const struct target *target = &request->target;
	bool is_request = request->kind == APPROVAL_REQUEST_REQUEST;

	return is_text(request->sandbox, POLICY_SANDBOX_NAME_MAX) &&
	       (is_request ? request->rule.length
	                   : target->origin.host.length && target->origin.port) &&
	       is_method(target->method) && is_method(target->override) &&
	       is_text(target->path, APPROVAL_REQUEST_PATH_MAX) &&
	       is_text(request->operation, APPROVAL_REQUEST_OPERATION_MAX) &&
	       request->rule.length <= APPROVAL_REQUEST_RULE_MAX && is_plain_ascii(request->rule) &&
	       is_text(request->reason, APPROVAL_REQUEST_REASON_MAX) &&
	       content_is_valid(&request->content);
}

void approval_request_encode(struct buffer *out, const struct approval_request *request)
{
	const struct target *target = &request->target;
	const struct slice texts[] = {
		request->sandbox, host_slice(&target->origin.host),
		target->method,   target->override,
		target->path,     request->operation,
		request->rule,    request->reason,
	};

	buffer_add_number(out, request->serial, 8);
	buffer_add_number(out, request->kind, 1);
	buffer_add_number(out, target->origin.scheme, 1);
	buffer_add_number(out, target->origin.port, 2);
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		buffer_add_counted(out, texts[i], 2);
	buffer_add_counted(out, request->content.query, 4);
	buffer_add_counted(out, request->content.fields, 4);
	buffer_add_counted(out, request->content.body, 4);
	buffer_add_number(out, request->content.has_more, 1);
}

bool approval_request_decode(struct reader *body, struct approval_request *request)
{
	struct target *target = &request->target;
	struct slice host;
	struct slice *const texts[] = {
		&request->sandbox,   &host,          &target->method,  &target->override, &target->path,
		&request->operation, &request->rule, &request->reason,
	};

	*request = (struct approval_request){.serial = reader_number(body, 8)};
	uint64_t kind = reader_number(body, 1), scheme = reader_number(body, 1);
	target->origin.port = (uint16_t)reader_number(body, 2);
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		*texts[i] = reader_counted(body, 2);
	request->content.query = reader_counted(body, 4);
	request->content.fields = reader_counted(body, 4);
	request->content.body = reader_counted(body, 4);
	request->content.has_more = reader_number(body, 1);
	if (!reader_finished(body) || kind >= APPROVAL_REQUEST_KIND_COUNT || scheme >= SCHEME_COUNT ||
	    (host.length && !host_parse_bare(host, &target->origin.host)))
		return false;
	request->kind = (enum approval_request_kind)kind;
	target->origin.scheme = (enum scheme)scheme;
	return approval_request_is_valid(request);
}
