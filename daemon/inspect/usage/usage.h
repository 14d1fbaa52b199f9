/*
 * Counts the tokens of one call to a model from its JSON, and estimates what the answer does not
 * report. A WebSocket is a session, whose turns add up. Any other call has one turn.
 */
#pragma once

#include "daemon/inspect/usage/json_stream.h"
#include "daemon/inspect/usage/usage_fields.h"

enum {
	/* For estimates. */
	USAGE_BYTES_A_TOKEN = 4,
	USAGE_TOKENS_A_SECOND = 50, /* a model may think without showing it */
	USAGE_UNSEEN_OUTPUT = 4096, /* the output assumed for an answer that never began */
	USAGE_OUTPUT_MOST = 128000, /* the most that a model writes in one turn */
};

struct tokens {
	uint64_t input, output;
};

/* Set the first three members, and zero the rest. Times come from the steady clock. */
struct usage {
	enum meter_kind format;
	bool is_session;
	int64_t now; /* the caller keeps it current */

	struct tokens settled; /* the total of the turns that are over */
	bool is_estimated;
	char model[MODEL_NAME_MAX + 1];
	uint64_t turns_begun; /* in a session */

	struct usage_turn {
		struct tokens reported;
		uint64_t asked_bytes, unread_bytes, text_tokens, output_max, documents;
		int64_t began; /* 0 until the model is at work */
		bool has_report, has_total, is_final, has_finish, is_background;
	} turn;
	uint64_t responses_open;
	struct usage_document {
		uint64_t counts[USAGE_COUNTS], text_bytes;
		bool has_report, opens, closes;
	} document;
	struct json_stream request, answer;
};

/* Takes the name if it looks like a model's. */
void usage_name_model(struct usage *usage, struct slice name);

/* Each reads the next bytes of JSON. */
void usage_read_request(struct usage *usage, struct slice json);
void usage_read_answer(struct usage *usage, struct slice json);

/* Takes one value of a request that is not read with usage_read_request(). */
void usage_take_from_request(struct usage *usage, const struct json_find *find);

/* Takes counts from the answer's head. They include everything that its JSON will show. */
void usage_report_ahead(struct usage *usage, struct tokens tokens);

/* Ends an event or a message, so that JSON that it left open does not affect the next one. */
void usage_end_event(struct usage *usage);

/* Returns the tokens that have been reported or settled so far. The counts never decrease. */
struct tokens usage_so_far(const struct usage *usage);

/* Settles the last turn. `is_whole` says that the answer came to its end. */
void usage_finish(struct usage *usage, bool is_whole);
