/*
 * Readers that find the named parameters in a request's body as it passes, in bounded memory. There
 * is one for each format that web frameworks turn into parameters. Where servers disagree, a reader
 * reports all that any of them would find, or else refuses the body.
 */
#pragma once

#include "base/json/reader.h"
#include "policy/decide/reason.h"

enum {
	/* A name or a value is cut here. No name that is cut can equal a place's. */
	PARAMETER_TEXT_MAX = 2048
};

/* Any result but REASON_NONE ends the reading with that reason. */
struct parameter_judge {
	/* Whether the value of a parameter with this decoded name is wanted. */
	bool (*wants)(const struct parameter_judge *judge, struct slice name);
	/* Is given each wanted value, decoded. `value` is NULL if it is not a short plain text. */
	enum reason (*judge)(const struct parameter_judge *judge, const struct slice *value);
};

/*
 * Each reader is ready when it is zero, except as said, and ends with its release function. NULL
 * for `data` is the end of the body.
 */

/* application/x-www-form-urlencoded. Both "&" and ";" end a pair. */
struct form_reader {
	enum {
		FORM_IN_NAME,
		FORM_IN_WANTED_VALUE,
		FORM_IN_OTHER_VALUE
	} state;
	char text[PARAMETER_TEXT_MAX];
	size_t length; /* may be one more than `text` holds */
	char escape[3];
	size_t escape_length;
	bool follows_wanted_name; /* there was one since the last "&" */
};

MUST_USE enum reason form_reader_feed(struct form_reader *reader, const struct slice *data,
                                      const struct parameter_judge *judge);

/* A JSON object. A nested value is named as in a form: auth[keys][0]. */
struct json_parameter_reader {
	/* Set it if the body's type says JSON. Without it, a body that begins otherwise passes. */
	bool is_declared;
	bool is_grpc; /* set it if the type says gRPC */

	enum {
		JSON_BODY_BEFORE_BRACE,
		JSON_BODY_BEFORE_KEY,
		JSON_BODY_READING,
		JSON_BODY_DONE
	} state;
	enum json_comment {
		JSON_COMMENT_NONE,
		JSON_COMMENT_SLASH,
		JSON_COMMENT_LINE,
		JSON_COMMENT_BLOCK,
		JSON_COMMENT_STAR
	} comment;
	bool is_nonstandard;       /* a NUL or a comment came before the first key */
	bool has_nul, follows_nul; /* of the bytes before the first key: any, and the last */
	bool is_in_token, is_wanted;
	struct json_reader json;
	struct buffer name, text;
	struct json_level {
		size_t name_length; /* of the name of the object or array */
		uint64_t next_index;
		bool is_array;
	} levels[JSON_DEPTH_MAX];
};

MUST_USE enum reason json_parameter_reader_feed(struct json_parameter_reader *reader,
                                                const struct slice *data,
                                                const struct parameter_judge *judge);
void json_parameter_reader_release(struct json_parameter_reader *reader);

/* multipart/form-data. It reads the heads of the parts, and gives no part's content as a value. */
struct multipart_reader {
	struct buffer delimiter;
	struct buffer pending; /* a part's head so far, or the bytes that could begin a delimiter */
	bool is_in_head;
};

/* Takes the boundary from a Content-Type. False if servers could disagree on it. */
MUST_USE bool multipart_reader_begin(struct multipart_reader *reader, struct slice content_type);
MUST_USE enum reason multipart_reader_feed(struct multipart_reader *reader,
                                           const struct slice *data,
                                           const struct parameter_judge *judge);
void multipart_reader_release(struct multipart_reader *reader);
