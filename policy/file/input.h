/* The bytes from which a policy is loaded. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"
#include "base/reader.h"

enum {
	POLICY_FILE_MAX = 16 * 1024 * 1024
};

/*
 * Everything that a policy is built from. The keeper collects it and sends it to each worker, so
 * that all of them load the same policy although a worker cannot open files.
 */
struct policy_input {
	struct arena arena; /* owns the rest */
	struct slice path;  /* absolute and NUL-ended; relative paths in the file start beside it */
	struct slice text;
	struct slice overlay;  /* the bytes from overlay_add(); may be empty */
	struct slice findings; /* the user's services, mirrors and logins: see policy/find/find.h */
	unsigned ungathered;   /* a bit for each kind of finding that loading may still search for */
};

/* The name of a project's own file, at its root. */
#define POLICY_PROJECT_FILE ".keymoat.yaml"

/* The `path` of an input that comes from no file. */
#define POLICY_NO_FILE "/"

/*
 * Fills a zeroed input from a file. A NULL path gives a configuration with no sandboxes. Release
 * the input even after a failure.
 */
MUST_USE bool policy_input_read(struct policy_input *input, const char *path, struct error *error);
void policy_input_encode(struct buffer *out, const struct policy_input *input);
MUST_USE bool policy_input_decode(struct policy_input *input, struct reader *reader);
void policy_input_release(struct policy_input *input);
