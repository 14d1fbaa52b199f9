#include "certs/rotation.h"

#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "certs/authority.h"
#include "certs/x509.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

/* The state's files that a rotation changes. */
struct files {
	const char *key, *next_key, *certificates;
};

enum rotation_stage rotation_stage_of(const struct authority *authority)
{
	if (authority->trusted_count == 1)
		return ROTATION_NONE;
	return authority->certificate == authority->trusted[0] ? ROTATION_BEGUN : ROTATION_SWITCHED;
}

/* A link leads to a CA that replicas share. Replacing it would give this replica a different CA. */
static bool check_own(const char *path, struct error *error)
{
	struct stat entry;

	if (lstat(path, &entry) < 0)
		return error_set_errno(error, "cannot read %s", path);
	if (S_ISLNK(entry.st_mode))
		return error_set(error,
		                 "%s is a link: rotate in the state folder that it came from, "
		                 "and hand out that one's ca.key and ca.pem",
		                 path);
	return entry.st_uid == geteuid() ||
	       error_set(error, "%s belongs to user %u: rotate as that user", path, entry.st_uid);
}

bool rotation_check_own(const struct state *state, struct error *error)
{
	SCOPED(memory_release) char *key = state_path(state, STATE_KEY_FILE);
	SCOPED(memory_release) char *certificates = state_path(state, STATE_CA_FILE);

	return check_own(key, error) && check_own(certificates, error);
}

/* If a crash left a next key behind, nothing ever trusted it, so it is overwritten. */
static bool begin(const struct authority *authority, const struct files *files, struct error *error)
{
	SCOPED(buffer_release) struct buffer key = buffer_growing(STATE_FILE_MAX);
	SCOPED(buffer_release) struct buffer both = buffer_growing(STATE_FILE_MAX);

	authority_format(&both, authority);
	return authority_make_key(&key, error) &&
	       authority_make_certificate(&both, buffer_slice(&key), clock_wall(), error) &&
	       file_replace(files->next_key, buffer_slice(&key), STATE_PRIVATE_FILE, error) &&
	       file_replace(files->certificates, buffer_slice(&both), STATE_PUBLIC_FILE, error);
}

/* The switch destroys the old key, so first check that the new key works. */
static bool switch_keys(const struct files *files, struct error *error)
{
	SCOPED(authority_release)
	struct authority *next = state_read_authority(files->next_key, files->certificates, error);

	if (next && rotation_stage_of(next) == ROTATION_SWITCHED)
		return file_rename(files->next_key, files->key, error);
	if (next)
		error_write(error, "%s is the old CA's key", files->next_key);
	return error_prefix(error, "the new CA cannot sign, so restore its key or cancel the rotation");
}

static bool keep_signer(const struct authority *authority, const struct files *files,
                        struct error *error)
{
	SCOPED(buffer_release) struct buffer pem = buffer_growing(STATE_FILE_MAX);

	x509_format(&pem, authority->certificate);
	return file_replace(files->certificates, buffer_slice(&pem), STATE_PUBLIC_FILE, error) &&
	       (unlink(files->next_key) == 0 || errno == ENOENT ||
	        error_set_errno(error, "cannot remove %s", files->next_key));
}

static bool take(const struct authority *authority, const struct files *files,
                 enum rotation_step step, struct error *error)
{
	enum rotation_stage stage = rotation_stage_of(authority);

	if (step == ROTATION_BEGIN)
		return stage != ROTATION_NONE || begin(authority, files, error);
	if (stage == ROTATION_NONE)
		return error_set(error, "no rotation is under way: `keymoat ca rotate` begins one");
	if (step == ROTATION_SWITCH)
		return stage == ROTATION_SWITCHED || switch_keys(files, error);
	if (step == ROTATION_FINISH && stage == ROTATION_BEGUN)
		return error_set(error, "the old CA still signs");
	if (step == ROTATION_CANCEL && stage == ROTATION_SWITCHED)
		return error_set(error, "the old CA's key is gone, so the rotation can only be finished");
	return keep_signer(authority, files, error);
}

bool rotation_take(struct state *state, enum rotation_step step, struct error *error)
{
	SCOPED(memory_release) char *key = state_path(state, STATE_KEY_FILE);
	SCOPED(memory_release) char *next_key = state_path(state, STATE_NEXT_KEY_FILE);
	SCOPED(memory_release) char *certificates = state_path(state, STATE_CA_FILE);
	SCOPED(fd_close) int lock = state_lock(state->path, error);

	return lock >= 0 && rotation_check_own(state, error) && state_reread_authority(state, error) &&
	       take(state->authority, &(struct files){key, next_key, certificates}, step, error) &&
	       state_reread_authority(state, error);
}
