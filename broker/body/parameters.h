/*
 * Streaming readers that find named parameters in a request's body, in bounded memory. There is one
 * reader for each format that web frameworks turn into parameters. Where servers disagree, a reader
 * reports everything that any of them would find, or else refuses the body.
 */
#pragma once

#include "base/json/reader.h"
#include "policy/decide/reason.h"

enum {
	/* Names and values are truncated to this length. No place has so long a name. */
	PARAMETER_TEXT_MAX = 2048
};

/* The callbacks of a reader. Any result but REASON_NONE stops the reader, which returns it. */
struct parameter_judge {
	/* Whether the value of a parameter with this decoded name is wanted. */
	bool (*wants)(const struct parameter_judge *judge, struct slice name);
	/* Receives each wanted value, decoded. `value` is NULL unless it is a short, plain string. */
	enum reason (*judge)(const struct parameter_judge *judge, const struct slice *value);
};

/*
 * A zeroed reader is ready to use, unless its comment says otherwise. Call its release function, if
 * it has one, when done. Feeding NULL for `data` ends the body.
 */

/* Reads application/x-www-form-urlencoded. Both "&" and ";" end a pair. */
struct form_reader {
	enum {
		FORM_IN_NAME,
		FORM_IN_WANTED_VALUE,
		FORM_IN_OTHER_VALUE
	} state;
	char text[PARAMETER_TEXT_MAX];
	size_t length; /* is `sizeof text` + 1 if the text was truncated */
	char escape[3];
	size_t escape_length;
	bool follows_wanted_name; /* a wanted name has appeared since the last "&" */
};

MUST_USE enum reason form_reader_feed(struct form_reader *reader, const struct slice *data,
                                      const struct parameter_judge *judge);

/* Reads a JSON object. A nested value gets the name that it would have in a form: auth[keys][0]. */
struct json_parameter_reader {
	/* Set this if the body's type says JSON. If unset, a body that is not an object passes. */
	bool is_declared;
	bool is_grpc; /* set this if the body's type says gRPC */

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
	bool has_nul, follows_nul; /* before the first key: any byte was NUL; the last one was */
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

/* Reads multipart/form-data. */
struct multipart_reader {
	bool gives_values; /* if this is not set, each value is reported as NULL */

	bool is_wanted; /* the current part's value is to be given */
	struct buffer delimiter;
	struct buffer pending; /* a part's head so far, or the bytes that could begin a delimiter */
	bool is_in_head;
};

/* Takes the boundary from a Content-Type. Returns false if servers could disagree about it. */
MUST_USE bool multipart_reader_begin(struct multipart_reader *reader, struct slice content_type);
MUST_USE enum reason multipart_reader_feed(struct multipart_reader *reader,
                                           const struct slice *data,
                                           const struct parameter_judge *judge);
void multipart_reader_release(struct multipart_reader *reader);
