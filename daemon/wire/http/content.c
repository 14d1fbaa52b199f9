#include "daemon/wire/http/content.h"

#include "base/buffer.h"

static struct slice without_parameters(struct slice value)
{
	return slice_trim(slice_head(value, slice_find(value, SLICE(";"))));
}

static enum content_type classify(struct slice value)
{
	struct slice type = without_parameters(value);
	struct slice ending = slice_skip(type, type.length > 5 ? type.length - 5 : 0);

	if (slice_equal_caseless(type, SLICE("application/x-www-form-urlencoded")))
		return CONTENT_FORM;
	return slice_is_listed(ending, "/json +json") ? CONTENT_JSON : CONTENT_OTHER;
}

/* If the field is repeated, origins differ on which one counts. */
enum content_type content_type_of(const struct message *message)
{
	enum content_type type = CONTENT_OTHER;

	for (size_t i = 0; i < message->fields.count && type == CONTENT_OTHER; i++)
		if (slice_equal_caseless(message->fields.items[i].name, SLICE("content-type")))
			type = classify(message->fields.items[i].value);
	return type;
}

bool content_is_grpc(const struct message *message)
{
	const struct field *field = fields_find(&message->fields, SLICE("content-type"));

	return field && slice_starts_with(field->value, SLICE("application/grpc"));
}

bool content_is_events(const struct message *message)
{
	const struct field *field = fields_find(&message->fields, SLICE("content-type"));

	return field && slice_is_listed(without_parameters(field->value), "text/event-stream");
}

/* Empty unless there is exactly one. */
static struct slice only_type(const struct message *message)
{
	size_t count = 0;
	struct slice value = {0};

	for (size_t i = 0; i < message->fields.count; i++)
		if (slice_equal_caseless(message->fields.items[i].name, SLICE("content-type")) && !count++)
			value = message->fields.items[i].value;
	return count == 1 ? value : SLICE("");
}

static bool is_utf8(struct slice value)
{
	struct slice type;

	slice_cut(&value, ';', &type);
	return type.length &&
	       (value.length == 0 ||
	        slice_is_listed(slice_trim(value), "charset=utf-8 charset=\"utf-8\" charset=utf8"));
}

bool content_is_utf8(const struct message *message, const char *types)
{
	struct slice value = only_type(message);

	return is_utf8(value) && slice_is_listed(without_parameters(value), types);
}

bool content_is_utf8_json(const struct message *message)
{
	struct slice value = only_type(message);

	/* Some servers take "a/b, c/json" for its first type, and others for its last. */
	return is_utf8(value) && classify(value) == CONTENT_JSON && !slice_has(value, ',') &&
	       !slice_has(without_parameters(value), ' ');
}

bool content_could_be_json(const struct message *message)
{
	return !fields_find(&message->fields, SLICE("content-type")) ||
	       content_is_utf8(message,
	                       "application/json text/plain application/x-www-form-urlencoded");
}

bool content_is_multipart(const struct message *message, struct slice *value)
{
	*value = only_type(message);
	return slice_is_listed(without_parameters(*value), "multipart/form-data");
}

enum content_coding content_coding_of(const struct message *message)
{
	enum content_coding coding = CODING_NONE;

	for (size_t i = 0; i < message->fields.count; i++) {
		const struct field *field = &message->fields.items[i];
		if (field->value.length == 0 || slice_equal_caseless(field->value, SLICE("identity")))
			continue;
		if (slice_equal_caseless(field->name, SLICE("content-encoding")))
			coding = coding == CODING_NONE ? coding_named(field->value) : CODING_OTHER;
		else if (slice_equal_caseless(field->name, SLICE("grpc-encoding")) ||
		         slice_equal_caseless(field->name, SLICE("sec-websocket-extensions")))
			return CODING_OTHER;
	}
	return coding;
}

struct slice content_scannable_offer(struct slice offer, struct arena *arena)
{
	struct buffer kept = buffer_fixed(arena_new(arena, offer.length, 1), offer.length);

	for (struct slice item; offer.length;) {
		slice_cut(&offer, ',', &item);
		if (coding_named(without_parameters(item)) == CODING_OTHER)
			continue;
		if (buffer_length(&kept))
			buffer_add_byte(&kept, ',');
		buffer_add(&kept, item);
	}
	return buffer_length(&kept) ? slice_trim(buffer_slice(&kept)) : SLICE("identity");
}

void content_ask_for_identity(struct message *request, struct arena *arena)
{
	struct fields kept = {ARENA_NEW(arena, struct field, request->fields.count + 1), 0};

	for (size_t i = 0; i < request->fields.count; i++)
		if (!slice_equal_caseless(request->fields.items[i].name, SLICE("accept-encoding")))
			kept.items[kept.count++] = request->fields.items[i];
	kept.items[kept.count++] = (struct field){SLICE("Accept-Encoding"), SLICE("identity")};
	request->fields = kept;
}
