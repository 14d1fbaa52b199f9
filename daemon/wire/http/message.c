#include "daemon/wire/http/message.h"

#include "base/text/name.h"
#include "base/text/number.h"
#include "base/text/plain.h"

enum field_role field_role(struct slice name)
{
	static const struct {
		struct slice name;
		enum field_role role;
	} roles[] = {
		{SLICE_INIT("host"), FIELD_HOST},
		{SLICE_INIT("content-length"), FIELD_LENGTH},
		{SLICE_INIT("transfer-encoding"), FIELD_CODING},
		{SLICE_INIT("connection"), FIELD_CONNECTION},
		{SLICE_INIT("proxy-connection"), FIELD_CONNECTION},
		{SLICE_INIT("keep-alive"), FIELD_KEEP_ALIVE},
		{SLICE_INIT("te"), FIELD_TE},
		{SLICE_INIT("proxy-authorization"), FIELD_PROXY_CREDENTIALS},
		{SLICE_INIT("proxy-authenticate"), FIELD_DROPPED},
		{SLICE_INIT("upgrade"), FIELD_UPGRADE},
		{SLICE_INIT("http2-settings"), FIELD_DROPPED},
		/*
	     * An origin must not be able to imitate a refusal by keymoat, which suggests a rule to add.
	     */
		{SLICE_INIT("keymoat-reason"), FIELD_DROPPED},
	};

	for (size_t i = 0; i < COUNT_OF(roles); i++)
		if (name.length == roles[i].name.length && slice_equal_caseless(name, roles[i].name))
			return roles[i].role;
	return FIELD_END_TO_END;
}

bool field_overrides_method(struct slice name)
{
	return name_reads_as(name, SLICE("x-http-method-override")) ||
	       name_reads_as(name, SLICE("x-http-method")) ||
	       name_reads_as(name, SLICE("x-method-override"));
}

bool field_text_is_valid(struct slice text)
{
	for (size_t i = 0; (i += plain_length(slice_skip(text, i))) < text.length; i++) {
		uint8_t c = (uint8_t)text.data[i];
		if ((c < ' ' && c != '\t') || c == 0x7f)
			return false;
	}
	return true;
}

static bool field_check(struct field *field, struct failure *failure)
{
	if (!slice_is_token(field->name))
		return failure_malformed(failure, "a field's name is not a token");
	if (!field_text_is_valid(field->value))
		return failure_malformed(failure, "a field's value holds a control character");
	field->value = slice_trim(field->value);
	return true;
}

static bool set_once(bool *seen, const char *cause, struct failure *failure)
{
	if (*seen)
		return failure_malformed(failure, cause);
	*seen = true;
	return true;
}

static bool names_trailers(struct slice list)
{
	for (struct slice item; list.length;) {
		slice_cut(&list, ',', &item);
		if (slice_equal_caseless(slice_trim(item), SLICE("trailers")))
			return true;
	}
	return false;
}

bool message_add_field(struct message *message, struct field field, enum field_role *role,
                       struct failure *failure)
{
	if (!field_check(&field, failure))
		return false;
	*role = field_role(field.name);
	switch (*role) {
	case FIELD_END_TO_END:
		message->fields.items[message->fields.count++] = field;
		return true;
	case FIELD_HOST:
		message->host = field.value;
		return set_once(&message->has_host, "Host is given twice", failure);
	case FIELD_LENGTH:
		if (!number_parse(field.value, INT64_MAX, &message->length))
			return failure_malformed(failure, "Content-Length is not a number");
		return set_once(&message->has_length, "Content-Length is given twice", failure);
	case FIELD_PROXY_CREDENTIALS:
		message->proxy_credentials = field.value;
		return set_once(&message->has_proxy_credentials, "Proxy-Authorization is given twice",
		                failure);
	case FIELD_TE:
		message->accepts_trailers |= names_trailers(field.value);
		return true;
	default:
		return true;
	}
}

bool trailers_add_field(struct fields *trailers, struct field field, struct failure *failure)
{
	/*
	 * These are dropped from trailers, as some origins merge trailers into the head (RFC 9110,
	 * 6.5.1, forbids that).
	 */
	static const struct slice head_only[] = {
		SLICE_INIT("authorization"), SLICE_INIT("cookie"),           SLICE_INIT("set-cookie"),
		SLICE_INIT("content-type"),  SLICE_INIT("content-encoding"), SLICE_INIT("trailer"),
	};

	if (!field_check(&field, failure))
		return false;
	bool passes = field_role(field.name) == FIELD_END_TO_END && !field_overrides_method(field.name);
	for (size_t i = 0; i < COUNT_OF(head_only); i++)
		passes = passes && !name_reads_as(field.name, head_only[i]);
	if (passes)
		trailers->items[trailers->count++] = field;
	return true;
}

bool message_set_resource(struct message *message, struct slice resource, struct failure *failure)
{
	for (size_t i = 0; i < resource.length; i++) {
		uint8_t c = (uint8_t)resource.data[i];
		if (c <= ' ' || c == 0x7f || c == '#')
			return failure_malformed(failure, "the target holds a control character or a '#'");
	}
	struct slice path = slice_head(resource, slice_find(resource, SLICE("?")));
	bool whole_server =
		slice_equal(resource, SLICE("*")) && slice_equal(message->method, SLICE("OPTIONS"));
	if (!whole_server && !slice_starts_with(path, SLICE("/")) &&
	    (path.length || !message->authority.length))
		return failure_malformed(failure, "the target is neither a path nor a URL");

	message->path = path.length ? path : SLICE("/");
	message->query = slice_skip(resource, path.length);
	return true;
}

bool response_is_bodiless(unsigned status, struct slice method)
{
	return status < 200 || status == 204 || status == 304 || slice_equal(method, SLICE("HEAD"));
}
