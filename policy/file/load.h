/* From a configuration file to a policy. */
#pragma once

#include "base/reader.h"
#include "policy/policy.h"

enum {
	POLICY_FILE_MAX = 16 * 1024 * 1024
};

/*
 * Everything that a policy is made from. The keeper gathers it and sends it to each worker, so
 * that all load the same policy though a worker can open no file.
 */
struct policy_input {
	struct arena arena; /* owns the rest */
	struct slice path;  /* absolute and NUL-ended; relative paths in the file start beside it */
	struct slice text;
	struct slice overlay;  /* what overlay_add() wrote, if anything */
	struct slice findings; /* the user's services, mirrors and logins: see policy/find/find.h */
	unsigned ungathered;   /* a bit for each kind of finding that loading may still look for */
};

/* The `path` of an input that comes from no file. */
#define POLICY_NO_FILE "/"

/*
 * Fills a zero input from a file, or for NULL with no sandboxes. Release it even after a
 * failure.
 */
MUST_USE bool policy_input_read(struct policy_input *input, const char *path, struct error *error);
void policy_input_encode(struct buffer *out, const struct policy_input *input);
MUST_USE bool policy_input_decode(struct policy_input *input, struct reader *reader);
void policy_input_release(struct policy_input *input);

/*
 * An input from policy_input_read() gains what the file turns out to need from this machine, so
 * encode it afterwards. For any other, this reads no file and no variable. The policy keeps nothing
 * of `input`. An error starts "FILE:LINE: ".
 */
MUST_USE struct policy *policy_load(struct policy_input *input, struct error *error);

/* Reads the key `services` alone, and gives a policy that holds only the whole catalogue. */
MUST_USE struct policy *policy_load_catalogue(struct policy_input *input, struct error *error);

/*
 * Reads `state` alone, for the commands that must work while the rest of the file is wrong. It
 * gives an absolute path on the heap, or NULL for the default folder.
 */
MUST_USE bool policy_load_state(struct policy_input *input, char **state, struct error *error);
