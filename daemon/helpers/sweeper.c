#include "daemon/helpers/sweeper.h"

#include "base/memory.h"
#include "daemon/audit/write/sweep.h"
#include "daemon/io/channel.h"
#include "daemon/ipc/confine.h"
#include "daemon/ipc/messages.h"

#include <errno.h>
#include <openssl/evp.h>
#include <stdlib.h>

DEFINE_RELEASE(key_release, EVP_PKEY, EVP_PKEY_free)

static bool handle_request(struct reader request, struct buffer *answer)
{
	struct retention_spec limits;
	struct sweep_result result;
	struct error error;

	limits.max_size = reader_number(&request, 8);
	limits.keep = (int64_t)reader_number(&request, 8);
	limits.drops_oldest = reader_number(&request, 1);

	struct slice seed = reader_counted(&request, 1);
	SCOPED(memory_release) char *folder = slice_duplicate(reader_counted(&request, 2));
	SCOPED(key_release)
	EVP_PKEY *key = EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, (const uint8_t *)seed.data,
	                                             seed.length);
	if (!reader_finished(&request) || !key)
		return false;

	bool swept = audit_sweep(folder, &limits, key, &result, &error);
	buffer_add_number(answer, result.files, 8);
	buffer_add_number(answer, result.bytes, 8);
	buffer_add_number(answer, result.dropped_files, 8);
	buffer_add_number(answer, result.dropped_bytes, 8);
	buffer_add_counted(answer, slice_of(swept ? NULL : error.text), 2);
	return true;
}

int sweeper_main(void)
{
	char storage[CHANNEL_BODY_MAX];
	struct packet request;
	struct error error;

	child_settle("keymoat-sweeper");
	if (!confine_memory(&error)) {
		notice("the sweeper cannot start: %s", error.text);
		return EXIT_FAILURE;
	}
	while (packet_receive(CHILD_CHANNEL_FD, &storage, &request)) {
		SCOPED(buffer_release) struct buffer answer = buffer_growing(CHANNEL_BODY_MAX);

		if (request.type != TO_SWEEPER_SWEEP || !handle_request(reader_of(request.body), &answer))
			return EXIT_FAILURE;
		if (!packet_send(CHILD_CHANNEL_FD, &(struct packet){.type = FROM_SWEEPER_SWEPT,
		                                                    .body = buffer_slice(&answer)}))
			break;
	}
	return errno == EPIPE || errno == ECONNRESET ? EXIT_SUCCESS : EXIT_FAILURE;
}
