#include "daemon/sandbox/probe/challenge.h"

#include "base/hash.h"
#include "base/reader.h"
#include "base/text/number.h"

#include <inttypes.h>
#include <stdio.h>

#define LABEL_PREFIX "keymoat1-"

/* RFC 1035, 4.1. */
enum {
	FLAG_ANSWER = 0x8000,
	FLAG_OPERATION = 0x7800,
	FLAG_AUTHORITY = 0x0400,
	FLAG_RECURSE = 0x0100,
	HEADER_LENGTH = 12,
	POINTER_TO_QUESTION = 0xc000 | HEADER_LENGTH,
	LABEL_MAX = 63,
	TYPE_TEXT = 16,
	CLASS_INTERNET = 1,
};

struct proof {
	char text[16 + 1];
};

/* The key is not secret: the proof detects an unrelated server, not a deliberate forgery. */
static struct proof prove(const struct challenge *challenge)
{
	static const uint64_t key[2] = {0};
	struct proof proof;

	snprintf(proof.text, sizeof proof.text, "%016" PRIx64,
	         hash_keyed(key, slice_of(challenge->id)));
	return proof;
}

struct challenge challenge_random(void)
{
	struct challenge challenge;
	uint64_t number;

	random_fill(&number, sizeof number);
	snprintf(challenge.id, sizeof challenge.id, "%016" PRIx64, number);
	return challenge;
}

static void write_header(struct buffer *out, uint64_t id, uint64_t flags, uint64_t answers)
{
	const uint64_t fields[] = {id, flags, 1, answers, 0, 0};

	for (size_t i = 0; i < COUNT_OF(fields); i++)
		buffer_add_number(out, fields[i], 2);
}

void challenge_write_query(struct buffer *out, const struct challenge *challenge, struct slice zone)
{
	struct slice label;

	write_header(out, hash_bytes(slice_of(challenge->id)) & UINT16_MAX, FLAG_RECURSE, 0);
	buffer_add_number(out, strlen(LABEL_PREFIX) + CHALLENGE_ID_LENGTH, 1);
	buffer_format(out, LABEL_PREFIX "%s", challenge->id);
	while (zone.length) {
		slice_cut(&zone, '.', &label);
		buffer_add_counted(out, label, 1);
	}
	buffer_add_byte(out, 0);
	buffer_add_number(out, TYPE_TEXT, 2);
	buffer_add_number(out, CLASS_INTERNET, 2);
}

/* Resolvers may change the case of letters. */
static void read_label(struct slice label, struct challenge *challenge)
{
	struct slice id = slice_skip(label, strlen(LABEL_PREFIX));
	uint64_t number;

	if (slice_equal_caseless(slice_head(label, strlen(LABEL_PREFIX)), SLICE(LABEL_PREFIX)) &&
	    id.length == CHALLENGE_ID_LENGTH && number_parse_hex(id, UINT64_MAX, &number))
		snprintf(challenge->id, sizeof challenge->id, "%016" PRIx64, number);
}

static void write_proof(struct buffer *out, const struct challenge *challenge)
{
	struct proof proof = prove(challenge);

	buffer_add_number(out, POINTER_TO_QUESTION, 2);
	buffer_add_number(out, TYPE_TEXT, 2);
	buffer_add_number(out, CLASS_INTERNET, 2);
	buffer_add_number(out, 0, 4); /* its time to live */
	buffer_add_number(out, 1 + strlen(proof.text), 2);
	buffer_add_counted(out, slice_of(proof.text), 1);
}

bool challenge_write_answer(struct buffer *out, struct slice query, struct challenge *challenge)
{
	struct reader reader = reader_of(query);
	uint64_t id = reader_number(&reader, 2);
	uint64_t flags = reader_number(&reader, 2);
	uint64_t questions = reader_number(&reader, 2);

	*challenge = (struct challenge){0};
	reader_bytes(&reader, 6);

	struct slice question = reader.rest, first = reader_counted(&reader, 1);
	for (struct slice label = first; label.length; label = reader_counted(&reader, 1))
		if (label.length > LABEL_MAX)
			return false;

	uint64_t type = reader_number(&reader, 2);
	reader_bytes(&reader, 2);
	if (reader.failed || questions != 1 || flags & (FLAG_ANSWER | FLAG_OPERATION))
		return false;
	read_label(first, challenge);

	bool proves = challenge->id[0] && type == TYPE_TEXT;
	write_header(out, id, FLAG_ANSWER | FLAG_AUTHORITY | (flags & FLAG_RECURSE), proves);
	buffer_add(out, slice_head(question, question.length - reader.rest.length));
	if (proves)
		write_proof(out, challenge);
	return !out->overflowed;
}

bool challenge_is_answered(const struct challenge *challenge, struct slice received)
{
	struct proof proof = prove(challenge);

	return slice_find(received, slice_of(proof.text)) < received.length;
}
