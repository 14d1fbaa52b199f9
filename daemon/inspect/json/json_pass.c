#include "daemon/inspect/json/json_pass.h"

#include "base/json/reader.h"
#include "base/memory.h"
#include "daemon/inspect/json/key_set.h"

#include <stdlib.h>

enum {
	STEP_EVENTS = 256,
	UNIT_LENGTH = sizeof "\\ud83d" - 1,
	PAIR_LENGTH = 2 * UNIT_LENGTH,
};

static const char not_json[] = "the body is not JSON in UTF-8";

struct level {
	struct key_set keys;
	bool is_object, is_read;
};

struct json_pass {
	struct json_reader reader;
	struct json_listener *listeners;
	const char *fault; /* the first that was found among the keys, or NULL */
	size_t open_keys, key_bytes;

	struct json_value value; /* the one that is being read, or its key if that has just ended */
	bool is_in_token, wants_text, wants_pieces;
	struct buffer escaped; /* the end of the last piece, where an escape may be unfinished */
	struct buffer decoded;
	struct buffer key, text;
	char key_room[JSON_TEXT_MAX + 1], text_room[JSON_TEXT_MAX + 1];
	struct level levels[JSON_DEPTH_MAX];
};

struct json_pass *json_pass_new(void)
{
	struct json_pass *pass = NEW(struct json_pass);

	pass->reader.checks_utf8 = true;
	pass->escaped = pass->decoded = buffer_growing(SIZE_MAX / 2);
	pass->key = buffer_fixed(pass->key_room, sizeof pass->key_room);
	pass->text = buffer_fixed(pass->text_room, sizeof pass->text_room);
	return pass;
}

void json_pass_free(struct json_pass *pass)
{
	if (!pass)
		return;
	for (size_t i = 0; i < JSON_DEPTH_MAX; i++)
		key_set_release(&pass->levels[i].keys);
	buffer_release(&pass->escaped);
	buffer_release(&pass->decoded);
	free(pass);
}

void json_pass_listen(struct json_pass *pass, struct json_listener *listener)
{
	listener->next = pass->listeners;
	pass->listeners = listener;
}

static bool is_low_surrogate(const char *escape)
{
	return escape[0] == '\\' && escape[1] == 'u' && ascii_lower(escape[2]) == 'd' &&
	       ascii_lower(escape[3]) >= 'c';
}

/* How much of an unfinished string can be decoded without splitting an escape or a pair of them. */
static size_t decodable_length(struct slice text)
{
	for (size_t at = 0;;) {
		at += slice_find(slice_skip(text, at), SLICE("\\"));
		if (!text.data || text.length - at < PAIR_LENGTH)
			return at;
		if (text.data[at + 1] != 'u')
			at += 2;
		else
			at += is_low_surrogate(text.data + at + UNIT_LENGTH) ? PAIR_LENGTH : UNIT_LENGTH;
	}
}

/* The result lasts until the next call. */
static struct slice decode(struct json_pass *pass, const struct json_event *event)
{
	if (buffer_length(&pass->escaped) == 0 && !slice_has(event->text, '\\'))
		return event->text;
	buffer_add(&pass->escaped, event->text);

	struct slice text = buffer_slice(&pass->escaped);
	if (event->is_partial)
		text.length = decodable_length(text);
	buffer_truncate(&pass->decoded, 0);
	json_unescape(&pass->decoded, text);
	buffer_consume(&pass->escaped, text.length);
	return buffer_slice(&pass->decoded);
}

static size_t room_in(const struct buffer *buffer)
{
	return buffer->limit - buffer_length(buffer);
}

static void note_fault(struct json_pass *pass, const char *fault)
{
	pass->fault = pass->fault ? pass->fault : fault;
}

static void take_key(struct json_pass *pass, const struct json_event *event)
{
	struct level *level = &pass->levels[pass->reader.depth - 1];

	if (!pass->is_in_token)
		buffer_truncate(&pass->key, 0);
	if (room_in(&pass->key))
		buffer_add(&pass->key, slice_head(decode(pass, event), room_in(&pass->key)));
	if (event->is_partial)
		return;

	struct slice key = buffer_slice(&pass->key);
	pass->value = (struct json_value){.has_key = true, .key = key};
	if (level->is_read && slice_has(key, '\0'))
		note_fault(pass, "a JSON key holds NUL");
	pass->key_bytes -= key_set_size(&level->keys);
	enum key_novelty novelty = key_set_add(&level->keys, key, level->is_read);
	pass->key_bytes += key_set_size(&level->keys);
	if (novelty == KEY_NEW)
		pass->open_keys++;
	else
		note_fault(pass, novelty == KEY_REPEATED ? "a JSON key is repeated"
		                                         : "two JSON keys differ only in letter case");
}

static void begin_value(struct json_pass *pass, enum strict_json_kind kind, size_t depth)
{
	pass->value.kind = kind;
	pass->value.depth = depth;
	pass->wants_text = pass->wants_pieces = false;
	for (struct json_listener *each = pass->listeners; each; each = each->next) {
		each->interest = each->depth == depth ? each->begin(each, &pass->value) : JSON_SKIP;
		pass->wants_text |= each->interest != JSON_SKIP;
		pass->wants_pieces |= each->interest == JSON_PIECES && kind == STRICT_STRING;
	}
}

static void open_container(struct json_pass *pass, bool is_object)
{
	size_t depth = pass->reader.depth - 1;

	begin_value(pass, is_object ? STRICT_OBJECT : STRICT_ARRAY, depth);
	for (struct json_listener *each = pass->listeners; each; each = each->next)
		each->depth += each->interest != JSON_SKIP;
	pass->levels[depth].is_object = is_object;
	pass->levels[depth].is_read = pass->wants_text;
	pass->value = (struct json_value){0};
}

static void close_container(struct json_pass *pass)
{
	struct level *level = &pass->levels[pass->reader.depth];
	const struct json_value value = {.kind = level->is_object ? STRICT_OBJECT : STRICT_ARRAY,
	                                 .depth = pass->reader.depth};

	pass->open_keys -= level->keys.count;
	pass->key_bytes -= key_set_size(&level->keys);
	key_set_clear(&level->keys);
	pass->key_bytes += key_set_size(&level->keys);
	for (struct json_listener *each = pass->listeners; each; each = each->next) {
		if (each->depth > value.depth) {
			each->depth--;
			each->end(each, &value);
		}
	}
}

static void take_text(struct json_pass *pass, struct slice text)
{
	buffer_add(&pass->text, slice_head(text, room_in(&pass->text)));
	for (struct json_listener *each = pass->listeners; each; each = each->next)
		if (pass->wants_pieces && each->interest == JSON_PIECES)
			each->piece(each, text);
}

static void take_scalar(struct json_pass *pass, const struct json_event *event)
{
	if (!pass->is_in_token) {
		begin_value(pass,
		            event->token == JSON_TOKEN_STRING ? STRICT_STRING
		            : event->text.data[0] == 'n'      ? STRICT_NULL
		                                              : STRICT_OTHER,
		            pass->reader.depth);
		buffer_truncate(&pass->text, 0);
	}
	if (pass->wants_pieces || (pass->wants_text && room_in(&pass->text)))
		take_text(pass, decode(pass, event));
	if (event->is_partial)
		return;
	pass->value.text = buffer_slice(&pass->text);
	for (struct json_listener *each = pass->listeners; each; each = each->next)
		if (each->interest != JSON_SKIP)
			each->end(each, &pass->value);
	pass->value = (struct json_value){0};
}

static bool take_event(struct json_pass *pass, const struct json_event *event,
                       struct failure *failure)
{
	switch (event->token) {
	case JSON_TOKEN_NONE:
		return true;
	case JSON_TOKEN_OBJECT:
	case JSON_TOKEN_ARRAY:
		open_container(pass, event->token == JSON_TOKEN_OBJECT);
		return true;
	case JSON_TOKEN_CLOSE:
		close_container(pass);
		return true;
	case JSON_TOKEN_KEY:
		take_key(pass, event);
		break;
	case JSON_TOKEN_STRING:
	case JSON_TOKEN_WORD:
		take_scalar(pass, event);
		break;
	case JSON_TOKEN_TOO_DEEP:
		return failure_set(failure, REASON_TOO_LARGE, "the JSON is more than 128 levels deep");
	default:
		return failure_malformed(failure, not_json);
	}
	pass->is_in_token = event->is_partial;
	if (!event->is_partial)
		buffer_truncate(&pass->escaped, 0);
	return pass->open_keys <= JSON_OPEN_KEYS_MAX ||
	       failure_set(failure, REASON_TOO_LARGE,
	                   "a JSON object and those around it have more than 262,144 keys");
}

bool json_pass_step(struct json_pass *pass, struct slice *input, struct failure *failure)
{
	for (size_t count = 0; count < STEP_EVENTS && input->length; count++) {
		const struct json_event event = json_reader_next(&pass->reader, input);
		if (!take_event(pass, &event, failure))
			return false;
	}
	return true;
}

bool json_pass_is_whole(const struct json_pass *pass)
{
	return json_reader_is_whole(&pass->reader);
}

bool json_pass_finish(struct json_pass *pass, struct failure *failure)
{
	if (!json_pass_is_whole(pass))
		return failure_malformed(failure, not_json);
	/* A number that is the whole document ends only here. */
	if (pass->is_in_token)
		take_scalar(pass, &(struct json_event){.token = JSON_TOKEN_WORD, .text = SLICE("")});
	return !pass->fault || failure_malformed(failure, pass->fault);
}

size_t json_pass_size(const struct json_pass *pass)
{
	return pass ? sizeof *pass + pass->key_bytes + pass->escaped.capacity + pass->decoded.capacity
	            : 0;
}
