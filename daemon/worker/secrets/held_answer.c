#include "daemon/worker/secrets/held_answer.h"

#include "daemon/wire/http/content.h"

#define ASKS_FOR_LESS "Accept-Encoding Range If-Range Request-Range"
#define DESCRIBES_BODY "Content-Encoding Content-MD5 Content-Digest Repr-Digest Digest ETag Trailer"

/* Copies the fields that are not in `names`, and leaves room for one more. */
static struct fields copy_without(const struct fields *fields, const char *names,
                                  struct arena *arena)
{
	struct fields kept = {ARENA_NEW(arena, struct field, fields->count + 1), 0};

	for (size_t i = 0; i < fields->count; i++) {
		const struct field *field = &fields->items[i];
		if (!slice_is_listed(field->name, names))
			kept.items[kept.count++] =
				(struct field){arena_copy(arena, field->name), arena_copy(arena, field->value)};
	}
	return kept;
}

void held_answer_ask(struct fields *fields, struct arena *arena)
{
	*fields = copy_without(fields, ASKS_FOR_LESS, arena);
	fields->items[fields->count++] = (struct field){SLICE("Accept-Encoding"), SLICE("identity")};
}

bool held_answer_begin(struct held_answer *held, const struct message *response,
                       struct failure *failure)
{
	if (response->status == 101 || response->status == 206 ||
	    content_coding_of(response) != CODING_NONE)
		return failure_set(failure, REASON_UNSCANNABLE,
		                   "an answer with a token must be whole and not compressed");
	held_answer_release(held);
	held->arena.sensitive = true;
	held->body = (struct buffer){.limit = CAPTURE_ANSWER_MAX, .sensitive = true};
	/* The origin's own phrase is left out, since it could quote the token. */
	held->head = (struct message){
		.status = response->status,
		.phrase = SLICE(""),
		.fields = copy_without(&response->fields, DESCRIBES_BODY, &held->arena),
		.body = response->body,
		.has_length = response->has_length && response->length == 0,
	};
	return true;
}

bool held_answer_add(struct held_answer *held, struct slice data, struct failure *failure)
{
	buffer_add(&held->body, data);
	return !held->body.overflowed ||
	       failure_set(failure, REASON_UNSCANNABLE, "an answer with a token has at most 1 MiB");
}

bool held_answer_finish(struct held_answer *held, const struct capture_context *capturing,
                        struct slice *body, struct failure *failure)
{
	struct message *head = &held->head;

	*body = buffer_slice(&held->body);
	if (!capture_answer(capturing, head->status < 300, &head->fields, body, &held->arena))
		return failure_set(failure, REASON_UNSCANNABLE,
		                   "its token is not where the service's capture says, or cannot be read");
	if (head->body != BODY_NONE) {
		head->body = body->length ? BODY_SIZED : BODY_NONE;
		head->has_length = true;
		head->length = body->length;
	}
	held->is_awaited = false;
	return true;
}

void held_answer_release(struct held_answer *held)
{
	buffer_release(&held->body);
	arena_release(&held->arena);
}
