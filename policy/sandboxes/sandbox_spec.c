#include "policy/sandboxes/sandbox_spec.h"

#include <sys/un.h>

#define SHOWN(text) SLICE_ARGS(slice_head(text, 120))

static bool parse_unix(struct slice path, struct arena *arena, struct listener_spec *listener,
                       struct error *error)
{
	size_t most = sizeof((struct sockaddr_un){0}).sun_path - 1;

	if (!slice_starts_with(path, SLICE("/")) || path.length > most)
		return error_set(error,
		                 "cannot listen on \"unix:%.*s\": a socket needs an absolute path of at "
		                 "most %zu bytes",
		                 SHOWN(path), most);
	listener->address = arena_format(arena, "unix:%.*s", SLICE_ARGS(path));
	listener->unix_path = listener->address + strlen("unix:");
	return true;
}

bool sandbox_spec_parse_listener(struct slice text, struct arena *arena,
                                 struct listener_spec *listener, struct error *error)
{
	char storage[ENDPOINT_TEXT_SIZE];
	struct buffer canonical = buffer_fixed(storage, sizeof storage);
	struct endpoint *endpoint = &listener->endpoint;

	*listener = (struct listener_spec){.kind = LISTENER_PROXY};
	if (slice_take_prefix(&text, SLICE("unix:")))
		return parse_unix(text, arena, listener, error);
	if (!endpoint_parse(text, endpoint) || endpoint->port == 0 ||
	    !(address_is_unicast(&endpoint->address) || address_is_unspecified(&endpoint->address)))
		return error_set(error,
		                 "cannot listen on \"%.*s\": write an IP address of this machine and a "
		                 "port from 1 to 65535, as in 127.0.0.1:3130, or unix:PATH",
		                 SHOWN(text));
	endpoint->address = address_unmap(&endpoint->address);
	endpoint_format(&canonical, endpoint);
	listener->address = arena_copy(arena, buffer_slice(&canonical)).data;
	return true;
}

bool sandbox_spec_parse_source(struct slice text, struct network *source, struct error *error)
{
	if (!network_parse(text, source))
		return error_set(error,
		                 "the source \"%.*s\" is neither an IP address nor a network such as "
		                 "10.1.0.0/16",
		                 SHOWN(text));
	return address_unmap(&source->address).family == source->address.family ||
	       error_set(error, "write the source %.*s in its IPv4 form", SHOWN(text));
}

bool sandbox_spec_check(const struct sandbox_spec *spec, struct error *error)
{
	SCOPED(arena_release) struct arena scratch = {0};
	struct listener_spec listener;
	struct network source;

	if (!sandbox_check_name(spec->name, error))
		return false;
	if (spec->labels.length > SANDBOX_SPEC_LABELS_MAX)
		return error_set(error, "the labels take over %d bytes as JSON", SANDBOX_SPEC_LABELS_MAX);
	for (size_t i = 0; i < spec->listen.count; i++)
		if (!sandbox_spec_parse_listener(spec->listen.items[i], &scratch, &listener, error))
			return false;
	for (size_t i = 0; i < spec->sources.count; i++)
		if (!sandbox_spec_parse_source(spec->sources.items[i], &source, error))
			return false;
	return true;
}

void sandbox_spec_copy(struct sandbox_spec *spec, struct arena *arena)
{
	struct slice *texts[] = {&spec->name, &spec->from, &spec->parent, &spec->labels};

	for (size_t i = 0; i < COUNT_OF(texts); i++)
		*texts[i] = arena_copy(arena, *texts[i]);
	for (size_t i = 0; i < spec->listen.count; i++)
		spec->listen.items[i] = arena_copy(arena, spec->listen.items[i]);
	for (size_t i = 0; i < spec->sources.count; i++)
		spec->sources.items[i] = arena_copy(arena, spec->sources.items[i]);
}

static void encode_list(struct buffer *out, const struct sandbox_spec_list *list)
{
	buffer_add_number(out, list->count, 1);
	for (size_t i = 0; i < list->count; i++)
		buffer_add_counted(out, list->items[i], 2);
}

void sandbox_spec_encode(struct buffer *out, const struct sandbox_spec *spec)
{
	buffer_add_counted(out, spec->name, 1);
	buffer_add_counted(out, spec->from, 1);
	buffer_add_counted(out, spec->parent, 1);
	buffer_add_number(out, spec->nonce, 8);
	buffer_add_number(out, spec->parent_nonce, 8);
	buffer_add_number(out, (uint64_t)spec->created, 8);
	buffer_add_number(out, (uint64_t)spec->expires, 8);
	buffer_add_counted(out, spec->labels, 2);
	encode_list(out, &spec->listen);
	encode_list(out, &spec->sources);
}

static void decode_list(struct reader *reader, struct sandbox_spec_list *list)
{
	list->count = size_min(reader_number(reader, 1), SANDBOX_SPEC_LIST_MAX);
	for (size_t i = 0; i < list->count; i++)
		list->items[i] = reader_counted(reader, 2);
}

struct sandbox_spec sandbox_spec_decode(struct reader *reader)
{
	struct sandbox_spec spec = {0};

	spec.name = reader_counted(reader, 1);
	spec.from = reader_counted(reader, 1);
	spec.parent = reader_counted(reader, 1);
	spec.nonce = reader_number(reader, 8);
	spec.parent_nonce = reader_number(reader, 8);
	spec.created = (int64_t)reader_number(reader, 8);
	spec.expires = (int64_t)reader_number(reader, 8);
	spec.labels = reader_counted(reader, 2);
	decode_list(reader, &spec.listen);
	decode_list(reader, &spec.sources);
	return spec;
}
