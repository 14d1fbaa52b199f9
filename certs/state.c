#include "certs/state.h"

#include "base/codec/encoding.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "certs/authority.h"
#include "certs/x509.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/hmac.h>
#include <openssl/pem.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define FORMAT "1"

enum {
	KEY_SIZE = 32,
	PRIVATE_FOLDER = 0700,
};

char *state_locate(const char *configured, struct error *error)
{
	const char *base = getenv("XDG_STATE_HOME"), *home = getenv("HOME");

	if (configured)
		return slice_duplicate(slice_of(configured));
	if (base && base[0] == '/')
		return memory_format("%s/keymoat", base);
	if (!home || home[0] != '/') {
		const struct passwd *user = getpwuid(geteuid());
		home = user ? user->pw_dir : "";
	}
	if (home[0] == '/')
		return memory_format("%s/.local/state/keymoat", home);
	error_write(error, "there is no home folder to keep the state in: set `state` in the "
	                   "configuration, or XDG_STATE_HOME");
	return NULL;
}

char *state_path(const struct state *state, const char *name)
{
	return memory_format("%s/%s", state->path, name);
}

/* A dangling link does not count as missing, because its key may be mounted later. */
static bool is_missing(const char *path)
{
	struct stat status;

	return lstat(path, &status) < 0 && errno == ENOENT;
}

static bool make_private(int folder, const char *path, struct error *error)
{
	struct stat status;

	if (fstat(folder, &status) < 0)
		return error_set_errno(error, "cannot open the state folder %s", path);
	if (!(status.st_mode & (S_IRWXG | S_IRWXO)))
		return true;
	if (status.st_uid != geteuid() || status.st_mode & S_ISVTX)
		return error_set(error,
		                 "the state folder %s is shared with other users: "
		                 "name one of its own, such as %s/keymoat",
		                 path, path);
	return fchmod(folder, PRIVATE_FOLDER) == 0 ||
	       error_set_errno(error, "cannot make the state folder %s private", path);
}

int state_lock(const char *path, struct error *error)
{
	if (!file_make_folders(path, PRIVATE_FOLDER, error))
		return -1;

	SCOPED(fd_close) int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder < 0 || TEMP_FAILURE_RETRY(flock(folder, LOCK_EX)) < 0) {
		error_write_errno(error, "cannot open the state folder %s", path);
		return -1;
	}
	return make_private(folder, path, error) ? fd_steal(&folder) : -1;
}

static struct slice without_final_space(struct slice text)
{
	while (text.length && slice_has(SLICE(" \t\r\n"), text.data[text.length - 1]))
		text.length--;
	return text;
}

static bool check_format(const struct state *state, struct error *error)
{
	SCOPED(memory_release) char *path = state_path(state, "format");
	SCOPED(buffer_release) struct buffer text = buffer_growing(STATE_FILE_MAX);

	if (is_missing(path))
		return file_replace(path, SLICE(FORMAT "\n"), STATE_PUBLIC_FILE, error);
	if (!file_read(path, &text, error))
		return false;

	struct slice format = without_final_space(buffer_slice(&text));
	return slice_equal(format, SLICE(FORMAT)) ||
	       error_set(error,
	                 "the state folder %s has format \"%.*s\", and this keymoat reads only %s",
	                 state->path, SLICE_ARGS(slice_head(format, 20)), FORMAT);
}

static bool read_key(const char *path, struct buffer *out, struct error *error)
{
	struct stat entry, status;

	out->sensitive = true;
	if (lstat(path, &entry) < 0 || stat(path, &status) < 0)
		return error_set_errno(error, "cannot read %s", path);

	/* A key that is mounted or linked in may be readable to this user only through its group. */
	bool supplied = S_ISLNK(entry.st_mode) || status.st_uid != geteuid();
	if (status.st_mode & (S_IRWXO | (supplied ? S_IWGRP : S_IRWXG)))
		return error_set(error, "the key %s is open to other users (mode %04o): make it 0600", path,
		                 status.st_mode & ALLPERMS);
	return file_read(path, out, error);
}

static bool make_installation_key(const char *path, struct error *error)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(STATE_FILE_MAX);
	uint8_t key[KEY_SIZE];

	text.sensitive = true;
	random_fill(key, sizeof key);
	hex_encode(&text, slice_make(key, sizeof key));
	explicit_bzero(key, sizeof key);
	buffer_add_byte(&text, '\n');
	return file_replace(path, buffer_slice(&text), STATE_PRIVATE_FILE, error);
}

static bool open_installation_key(struct state *state, struct error *error)
{
	SCOPED(memory_release) char *path = state_path(state, "installation.key");
	SCOPED(buffer_release) struct buffer text = buffer_growing(STATE_FILE_MAX);
	SCOPED(buffer_release) struct buffer key = buffer_growing(KEY_SIZE);

	if ((is_missing(path) && !make_installation_key(path, error)) || !read_key(path, &text, error))
		return false;
	key.sensitive = true;
	if (!hex_decode(&key, without_final_space(buffer_slice(&text))) ||
	    buffer_length(&key) != KEY_SIZE)
		return error_set(error, "the key %s is damaged: it must hold %d hexadecimal digits", path,
		                 2 * KEY_SIZE);
	secret_assign(&state->installation_key, buffer_slice(&key));
	return true;
}

/* The seal key is derived, so that replicas that share an installation key sign with one key. */
static bool open_seal_key(struct state *state, struct error *error)
{
	static const uint8_t purpose[] = "keymoat seal key 1";
	struct slice key = secret_reveal(&state->installation_key);
	SCOPED(bio_release) BIO *public_half = bio_writing();
	uint8_t seed[KEY_SIZE];

	if (HMAC(EVP_sha256(), key.data, (int)key.length, purpose, sizeof purpose - 1, seed, NULL))
		state->seal_key = EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, seed, sizeof seed);
	explicit_bzero(seed, sizeof seed);
	if (!state->seal_key || !PEM_write_bio_PUBKEY(public_half, state->seal_key))
		return x509_fail(error, "cannot derive the key that seals the audit log");
	return state_publish(state, "seal.pub", bio_written(public_half), error);
}

static bool make_authority_key(const char *path, struct error *error)
{
	SCOPED(buffer_release) struct buffer pem = buffer_growing(STATE_FILE_MAX);

	return authority_make_key(&pem, error) &&
	       file_replace(path, buffer_slice(&pem), STATE_PRIVATE_FILE, error);
}

static bool make_certificate(const char *path, const char *key_path, struct error *error)
{
	SCOPED(buffer_release) struct buffer key = buffer_growing(STATE_FILE_MAX);
	SCOPED(buffer_release) struct buffer pem = buffer_growing(STATE_FILE_MAX);

	if (!read_key(key_path, &key, error))
		return false;
	if (!authority_make_certificate(&pem, buffer_slice(&key), clock_wall(), error))
		return error_prefix(error, "cannot make %s from ca.key", path);
	return file_replace(path, buffer_slice(&pem), STATE_PUBLIC_FILE, error);
}

struct authority *state_read_authority(const char *key_path, const char *path, struct error *error)
{
	SCOPED(buffer_release) struct buffer key = buffer_growing(STATE_FILE_MAX);
	SCOPED(buffer_release) struct buffer certificates = buffer_growing(STATE_FILE_MAX);

	if (!read_key(key_path, &key, error) || !file_read(path, &certificates, error))
		return NULL;

	struct authority *authority =
		authority_load(buffer_slice(&certificates), buffer_slice(&key), error);
	if (!authority)
		error_prefix(error, "cannot use %s and ca.pem", key_path);
	return authority;
}

bool state_reread_authority(struct state *state, struct error *error)
{
	SCOPED(memory_release) char *key_path = state_path(state, STATE_KEY_FILE);
	SCOPED(memory_release) char *path = state_path(state, STATE_CA_FILE);
	struct authority *authority = state_read_authority(key_path, path, error);

	if (!authority)
		return false;
	authority_free(state->authority);
	state->authority = authority;
	return true;
}

/* The key is stored before the certificate, so that the next run can finish after a crash. */
static bool open_authority(struct state *state, struct error *error)
{
	SCOPED(memory_release) char *key_path = state_path(state, STATE_KEY_FILE);
	SCOPED(memory_release) char *path = state_path(state, STATE_CA_FILE);

	if (is_missing(key_path) && !is_missing(path))
		return error_set(error, "%s is missing: restore it, or remove ca.pem to get a new CA",
		                 key_path);
	return (!is_missing(key_path) || make_authority_key(key_path, error)) &&
	       (!is_missing(path) || make_certificate(path, key_path, error)) &&
	       state_reread_authority(state, error);
}

static bool make_folder(const struct state *state, const char *name, struct error *error)
{
	SCOPED(memory_release) char *path = state_path(state, name);

	return file_make_folders(path, PRIVATE_FOLDER, error);
}

struct state *state_open(const char *path, struct error *error)
{
	SCOPED(fd_close) int lock = state_lock(path, error);
	SCOPED(state_release) struct state *state = NEW(struct state);

	state->path = slice_duplicate(slice_of(path));
	if (lock < 0 || !check_format(state, error) || !open_installation_key(state, error) ||
	    !open_seal_key(state, error) || !open_authority(state, error) ||
	    !make_folder(state, STATE_AUDIT_FOLDER, error) ||
	    !make_folder(state, STATE_CONTROL_FOLDER, error))
		return NULL;
	return STEAL(state);
}

bool state_publish(const struct state *state, const char *name, struct slice contents,
                   struct error *error)
{
	SCOPED(memory_release) char *path = state_path(state, name);
	SCOPED(buffer_release) struct buffer old = buffer_growing(contents.length);
	struct error ignored;

	if (file_read(path, &old, &ignored) && slice_equal(buffer_slice(&old), contents))
		return true;
	return file_replace(path, contents, STATE_PUBLIC_FILE, error);
}

void state_free(struct state *state)
{
	if (!state)
		return;
	free(state->path);
	authority_free(state->authority);
	secret_release(&state->installation_key);
	EVP_PKEY_free(state->seal_key);
	free(state);
}
