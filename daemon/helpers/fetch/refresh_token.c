#include "daemon/helpers/fetch/refresh_token.h"

#include "base/codec/encoding.h"
#include "base/os/clock.h"
#include "base/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/sha.h>
#include <poll.h>
#include <sys/file.h>
#include <unistd.h>

#define FOLDER "tokens"
#define FIRST_LINE "keymoat refresh token 1\n"

enum {
	LOCK_PAUSE = 20 /* milliseconds */
};

static const char *name_for(struct fetch *fetch, struct slice seed)
{
	SCOPED(buffer_release) struct buffer input = source_buffer();
	SCOPED(buffer_release) struct buffer name = source_buffer();
	uint8_t digest[SHA256_DIGEST_LENGTH];

	buffer_add_counted(&input, seed, 4);
	buffer_add_text(&input, fetch->spec->client);
	SHA256((const uint8_t *)buffer_slice(&input).data, buffer_length(&input), digest);
	hex_encode(&name, slice_make(digest, sizeof digest / 2));
	return arena_copy(&fetch->arena, buffer_slice(&name)).data;
}

/* The lock has a file of its own, because the token's file is replaced on each change. */
static bool lock(struct fetch *fetch, struct refresh_token *token, struct error *error)
{
	const char *path = arena_format(&fetch->arena, "%s.lock", token->path);

	token->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
	while (token->lock < 0 || flock(token->lock, LOCK_EX | LOCK_NB) < 0) {
		if (errno != EWOULDBLOCK)
			return error_set_errno(error, "cannot lock %s", path);
		if (clock_steady() > fetch->deadline - fetch->job.timeout / 2)
			return error_set(error, "another daemon is still using the refresh token");
		poll(NULL, 0, LOCK_PAUSE);
	}
	return true;
}

/*
 * If the file is damaged, the seed is not tried instead: an endpoint that sees a spent token may
 * revoke all tokens that came from it.
 */
static bool load(struct refresh_token *token, struct error *error)
{
	SCOPED(buffer_release) struct buffer stored = source_buffer();

	if (!file_read(token->path, &stored, error))
		return errno == ENOENT;

	struct slice text = buffer_slice(&stored);
	if (slice_take_prefix(&text, SLICE(FIRST_LINE)) && slice_ends_with(text, SLICE("\n")) &&
	    source_accept(text, "it", &token->value, error))
		return true;
	return error_set(error, "%s is damaged, or from a newer keymoat: supply a new refresh token",
	                 token->path);
}

static bool store(const struct refresh_token *token, struct error *error)
{
	SCOPED(buffer_release) struct buffer text = source_buffer();

	buffer_add_text(&text, FIRST_LINE);
	buffer_add(&text, secret_reveal(&token->value));
	buffer_add_byte(&text, '\n');
	return file_replace(token->path, buffer_slice(&text), 0600, error);
}

static bool make_folder(const char *state, const char *folder, struct error *error)
{
	SCOPED(fd_close) int parent = open(state, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return file_make_folders(folder, 0700, error) &&
	       ((parent >= 0 && fsync(parent) == 0) || error_set_errno(error, "cannot sync %s", state));
}

bool refresh_token_open(struct fetch *fetch, struct refresh_token *token, struct error *error)
{
	const char *state = arena_copy(&fetch->arena, fetch->job.state).data;
	const char *folder = arena_format(&fetch->arena, "%s/" FOLDER, state);

	if (!source_read(&fetch->spec->seed, &token->value, error))
		return false;
	token->path =
		arena_format(&fetch->arena, "%s/%s", folder, name_for(fetch, secret_reveal(&token->value)));
	return make_folder(state, folder, error) && lock(fetch, token, error) && load(token, error);
}

bool refresh_token_replace(struct refresh_token *token, struct slice next, struct error *error)
{
	if (slice_equal(next, secret_reveal(&token->value)))
		return true;
	secret_assign(&token->value, next);
	return store(token, error) || error_prefix(error, "the rotated refresh token is lost");
}

void refresh_token_close(struct refresh_token *token)
{
	secret_release(&token->value);
	fd_close(&token->lock);
}
