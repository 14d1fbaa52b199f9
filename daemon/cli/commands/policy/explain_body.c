#include "daemon/cli/commands/policy/explain_body.h"

#include "base/codec/decoder.h"
#include "base/os/file.h"
#include "policy/net/method.h"

#include <fcntl.h>
#include <unistd.h>

enum {
	PIECE_MAX = 64 * 1024
};

bool explain_read_body(const char *path, struct buffer *body, struct error *error)
{
	SCOPED(fd_close)
	int fd = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	ssize_t count = fd < 0 ? -1 : 1;

	*body = buffer_growing(STREAMED_BODY_MAX + PIECE_MAX);
	while (count > 0 && buffer_length(body) <= STREAMED_BODY_MAX) {
		count = read(fd, buffer_reserve(body, PIECE_MAX), PIECE_MAX);
		buffer_commit(body, count > 0 ? (size_t)count : 0);
	}
	return count >= 0 || error_set_errno(error, "cannot read %s", path);
}

/* Whether the body is one complete stream in this coding, or decodes to more than is inspected. */
static bool decodes_as(struct slice body, struct slice coding)
{
	SCOPED(buffer_release) struct buffer decoded = buffer_growing(HELD_BODY_MAX + PIECE_MAX);
	struct decoder *decoder = decoder_new(coding_named(coding), DECODER_STRICT);
	enum decoder_result result = DECODER_HAS_MORE;

	while (result == DECODER_HAS_MORE && buffer_length(&decoded) <= HELD_BODY_MAX)
		result = decoder_read(decoder, &body, &decoded, PIECE_MAX);
	bool decodes = result == DECODER_HAS_MORE || decoder_is_complete(decoder);
	decoder_free(decoder);
	return decodes && buffer_length(&decoded) > 0;
}

/* Guesses the Content-Encoding: first by magic number, and then by trying each decoder. */
static struct slice coding_of(struct slice body)
{
	static const struct slice tried[] = {SLICE_INIT("zstd"), SLICE_INIT("deflate"),
	                                     SLICE_INIT("br")};

	if (slice_starts_with(body, SLICE("\x1f\x8b")))
		return SLICE("gzip");
	if (slice_starts_with(body, SLICE("\x28\xb5\x2f\xfd")))
		return SLICE("zstd");
	for (size_t i = 0; i < COUNT_OF(tried); i++)
		if (decodes_as(body, tried[i]))
			return tried[i];
	return SLICE("identity");
}

bool explain_add_field(struct fields *fields, const char *line, struct error *error)
{
	struct slice value = slice_of(line), name;

	if (!slice_cut(&value, ':', &name) || !slice_is_token(name) || !field_text_is_valid(value))
		return error_set(error, "--header takes a name and a value, as in \"X-Team: ops\"");
	fields->items[fields->count++] = (struct field){name, slice_trim(value)};
	return true;
}

struct message explain_request(const struct target *target, struct slice query, struct fields given,
                               struct slice body, struct arena *arena)
{
	struct fields fields = {ARENA_NEW(arena, struct field, given.count + 2), 0};

	for (size_t i = 0; i < given.count; i++)
		fields.items[fields.count++] = given.items[i];
	if (body.length && !fields_find(&given, SLICE("content-type")))
		fields.items[fields.count++] =
			(struct field){SLICE("Content-Type"), SLICE("application/json")};
	if (!fields_find(&given, SLICE("content-encoding")))
		fields.items[fields.count++] = (struct field){SLICE("Content-Encoding"), coding_of(body)};
	return (struct message){
		.method = target->method,
		.path = target->path,
		.query = query,
		.fields = fields,
		.websocket = slice_equal(target->method, SLICE(METHOD_WEBSOCKET)),
		.body = body.length ? BODY_SIZED : BODY_NONE,
		.length = body.length,
	};
}

struct verdict explain_inspect(const struct sandbox *sandbox, struct target *target,
                               struct slice query, struct fields fields, struct slice body,
                               struct arena *arena, const char **cause)
{
	struct verdict route = policy_decide(sandbox, target);
	struct failure failure;

	*cause = NULL;
	if (!route.binding)
		return route;

	const struct message request = explain_request(target, query, fields, body, arena);
	struct inspection *inspection = inspection_list_new((struct inspection){
		.kind = route.binding->kind,
		.sandbox = sandbox,
		.request = &request,
		.target = target,
		.arena = arena,
	});
	enum progress progress = inspection_read(inspection, body, true, &failure);
	inspection->request = NULL;
	if (progress != PARSE_DONE) {
		*cause = failure.cause;
		return (struct verdict){.reason = failure.reason, .rule = route.binding->rule};
	}
	target->intent = &inspection->intent;
	return policy_decide(sandbox, target);
}
