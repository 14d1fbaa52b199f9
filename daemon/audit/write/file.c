#include "daemon/audit/write/file.h"

#include "base/codec/encoding.h"
#include "base/hash.h"
#include "base/json/writer.h"
#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "daemon/audit/chain.h"
#include "daemon/audit/read/listing.h"
#include "daemon/audit/seal.h"

#include <fcntl.h>
#include <inttypes.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
	PUBLIC_KEY_SIZE = 32,
	FINGERPRINT_SIZE = 16,
	HEADER_MAX = 4096,
	EARLIER_MAX = 4,
};

bool audit_file_is_name(struct slice name)
{
	const struct slice shape = SLICE("00000000T000000.000000Z-");

	if (name.length <= shape.length || name.length >= AUDIT_FILE_NAME_SIZE)
		return false;
	for (size_t i = 0; i < name.length; i++) {
		char c = name.data[i];
		if (i >= shape.length ? !ascii_is_digit(c) && !ascii_is_letter(c) && c != '-'
		                      : (ascii_is_digit(c) ? '0' : c) != shape.data[i])
			return false;
	}
	return true;
}

void audit_file_date(char (*date)[AUDIT_DATE_SIZE], time_t when)
{
	struct tm parts;

	strftime(*date, sizeof *date, "%Y%m%dT%H%M%S", gmtime_r(&when, &parts));
}

/* The random part keeps the names of different daemons distinct, even across hosts. */
static void choose_name(struct audit_file *file, const char *role)
{
	char date[AUDIT_DATE_SIZE];
	struct timespec now;
	uint64_t random;

	clock_gettime(CLOCK_REALTIME, &now);
	audit_file_date(&date, now.tv_sec);
	random_fill(&random, sizeof random);
	snprintf(file->name, sizeof file->name, "%s.%06dZ-%.16s-%012" PRIx64, date,
	         (int)(now.tv_nsec / 1000), role, random >> 16);
}

static bool is_own_name(void *context, struct slice name)
{
	(void)context;
	return audit_file_is_name(name);
}

/*
 * A daemon's last file has no successor to name it, so the files of other daemons must. Each names
 * several, because daemons that create files at the same moment do not see each other's.
 */
static void add_earlier(struct buffer *out, const struct audit_listing *listing, const char *name)
{
	size_t end = listing->count;

	while (end && strcmp(listing->names[end - 1].data, name) >= 0)
		end--;
	jsonw_open(out, "earlier", '[');
	for (size_t i = end - size_min(end, EARLIER_MAX); i < end; i++)
		jsonw_string(out, NULL, listing->names[i]);
	jsonw_close(out, ']');
}

static bool add_fingerprint(struct buffer *out, EVP_PKEY *seal_key)
{
	uint8_t public_key[PUBLIC_KEY_SIZE], digest[SHA256_DIGEST_LENGTH];
	size_t length = sizeof public_key;
	char storage[2 * FINGERPRINT_SIZE];
	struct buffer text = buffer_fixed(storage, sizeof storage);

	if (!EVP_PKEY_get_raw_public_key(seal_key, public_key, &length) ||
	    !SHA256(public_key, length, digest))
		return false;
	hex_encode(&text, slice_make(digest, FINGERPRINT_SIZE));
	jsonw_string(out, "key", buffer_slice(&text));
	return true;
}

static bool add_header(struct buffer *out, struct audit_file *file,
                       const struct audit_listing *listing, const char *previous,
                       const char *continues, EVP_PKEY *seal_key)
{
	SCOPED(audit_chain_release) struct audit_chain chain = audit_chain_start(&file->start);

	jsonw_open(out, NULL, '{');
	jsonw_text(out, "type", "header");
	jsonw_number(out, "version", AUDIT_FORMAT_VERSION);
	jsonw_text(out, "file", file->name);
	jsonw_text(out, "role", file->role);
	jsonw_text(out, "previous", previous);
	jsonw_text(out, "continues", continues);
	add_earlier(out, listing, file->name);
	if (!add_fingerprint(out, seal_key))
		return false;
	audit_chain_end_line(&chain, out, 0);
	file->start = chain.position;
	return !out->overflowed;
}

static bool create_both(struct audit_file *file, const char *folder, struct slice header,
                        struct error *error)
{
	const int flags = O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC;
	SCOPED(memory_release) char *log = memory_format("%s/%s" AUDIT_LOG_ENDING, folder, file->name);
	SCOPED(memory_release)
	char *seals = memory_format("%s/%s" AUDIT_SEALS_ENDING, folder, file->name);

	file->log_fd = open(log, flags, 0600);
	if (file->log_fd >= 0)
		file->seals_fd = open(seals, flags, 0600);
	/* Readers test the lock only once a file has a header, so nobody else can hold it yet. */
	if (file->seals_fd >= 0 && flock(file->log_fd, LOCK_EX | LOCK_NB) == 0 &&
	    file_write_all(file->log_fd, header))
		return true;

	error_write_errno(error, "cannot start an audit file in %s", folder);
	if (file->log_fd >= 0)
		unlink(log);
	if (file->seals_fd >= 0)
		unlink(seals);
	audit_file_close(file);
	return false;
}

static bool create(struct audit_file *file, const char *folder, const char *role,
                   const char *previous, const char *continues, EVP_PKEY *seal_key,
                   struct error *error)
{
	SCOPED(audit_listing_release) struct audit_listing listing = {0};
	char storage[HEADER_MAX];
	struct buffer header = buffer_fixed(storage, sizeof storage);

	/* A copy, because `previous` may be the name in `file`. */
	if (previous)
		previous = arena_copy(&listing.arena, slice_of(previous)).data;
	*file =
		(struct audit_file){.role = role, .created = clock_boot(), .log_fd = -1, .seals_fd = -1};
	if (!audit_listing_add(&listing, folder, AUDIT_LOG_ENDING, is_own_name, NULL, error))
		return false;
	if (!previous && listing.count)
		previous = listing.names[listing.count - 1].data;
	choose_name(file, role);
	if (!add_header(&header, file, &listing, previous, continues, seal_key))
		return error_set(error, "cannot compose the header of an audit file");
	return create_both(file, folder, buffer_slice(&header), error);
}

bool audit_file_create(struct audit_file *file, const char *folder, const char *role,
                       const char *previous, EVP_PKEY *seal_key, struct error *error)
{
	return create(file, folder, role, previous, NULL, seal_key, error);
}

bool audit_file_continue(struct audit_file *file, const char *folder, const struct audit_file *old,
                         const char *previous, EVP_PKEY *seal_key, struct error *error)
{
	return create(file, folder, old->role, previous, old->name, seal_key, error);
}

static bool precedes(const struct audit_position *a, const struct audit_position *b)
{
	return a->lines < b->lines || a->bytes < b->bytes;
}

bool audit_file_seal(struct audit_file *file, const struct audit_position *position, bool last,
                     EVP_PKEY *seal_key, struct buffer *line)
{
	size_t before = buffer_length(line);

	if (precedes(position, &file->start) || precedes(position, &file->sealed) ||
	    position->bytes > audit_file_size(file))
		return false;
	if (!audit_seal_write(line, file->name, position, last, seal_key)) {
		buffer_truncate(line, before);
		return false;
	}
	file->sealed = *position;
	return true;
}

bool audit_file_is_deleted(const struct audit_file *file)
{
	struct stat status;

	return fstat(file->log_fd, &status) == 0 && status.st_nlink == 0;
}

uint64_t audit_file_size(const struct audit_file *file)
{
	struct stat status;

	return fstat(file->log_fd, &status) == 0 ? (uint64_t)status.st_size : 0;
}

void audit_file_close(struct audit_file *file)
{
	fd_close(&file->log_fd);
	fd_close(&file->seals_fd);
}
