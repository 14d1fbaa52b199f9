#include "daemon/worker/secrets/signing_keys.h"

#include "base/memory.h"
#include "daemon/ipc/messages.h"

#include <stdlib.h>

enum {
	CACHED_MAX = 4096,
	ASKED_MAX = 4096
};

struct derived {
	struct link link; /* on `asked` or `cached` */
	struct sigv4_key key;
	struct list claims;
	size_t length;
	char question[];
};

static void derived_free(struct signing_keys *keys, struct derived *derived)
{
	table_remove(&keys->by_question, slice_make(derived->question, derived->length));
	list_remove(&derived->link);
	explicit_bzero(&derived->key, sizeof derived->key);
	free(derived);
}

static struct derived *ask(struct signing_keys *keys, struct slice question)
{
	struct derived *derived = memory_new(1, sizeof *derived + question.length);

	memcpy(derived->question, question.data, question.length);
	derived->length = question.length;
	table_put(&keys->by_question, slice_make(derived->question, derived->length), derived);
	list_append(&keys->asked, &derived->link);
	channel_send(keys->keeper, &(struct packet){.type = FROM_WORKER_SIGNING_KEY, .body = question});
	return derived;
}

void signing_keys_claim(struct signing_keys *keys, const char *sandbox, const struct host *host,
                        const struct sigv4_scope *scope, struct key_claim *claim)
{
	char storage[SIGNING_QUESTION_MAX];
	struct buffer question = buffer_fixed(storage, sizeof storage);
	const struct slice names[SIGNING_QUESTION_NAMES] = {slice_of(sandbox), host_slice(host),
	                                                    scope->date, scope->region, scope->service};

	for (size_t i = 0; i < COUNT_OF(names); i++)
		buffer_add_counted(&question, names[i], 1);

	struct derived *derived = table_get(&keys->by_question, buffer_slice(&question));
	if (!derived && keys->asked.count < ASKED_MAX)
		derived = ask(keys, buffer_slice(&question));
	if (!derived) {
		claim->done(claim, NULL);
	} else if (derived->link.list == &keys->asked) {
		list_append(&derived->claims, &claim->link);
	} else {
		list_append(&keys->cached, &derived->link);
		claim->done(claim, &derived->key);
	}
}

bool signing_keys_receive(struct signing_keys *keys, struct reader *body)
{
	struct slice whole = body->rest;

	for (size_t i = 0; i < SIGNING_QUESTION_NAMES; i++)
		reader_counted(body, 1);

	struct derived *derived =
		table_get(&keys->by_question, slice_head(whole, whole.length - body->rest.length));
	struct slice key = reader_counted(body, 1);
	bool is_granted = key.length == SIGV4_KEY_SIZE;
	if (!reader_finished(body) || !derived || derived->link.list != &keys->asked)
		return false;
	if (is_granted) {
		memcpy(derived->key.bytes, key.data, key.length);
		list_append(&keys->cached, &derived->link);
	}
	while (derived->claims.first) {
		struct key_claim *claim = LIST_ITEM(derived->claims.first, struct key_claim, link);
		list_remove(&claim->link);
		claim->done(claim, is_granted ? &derived->key : NULL);
	}
	if (!is_granted)
		derived_free(keys, derived);
	if (keys->cached.count > CACHED_MAX)
		derived_free(keys, LIST_ITEM(keys->cached.first, struct derived, link));
	return true;
}

void signing_keys_forget(struct signing_keys *keys)
{
	LIST_EACH (derived, struct derived, link, &keys->cached)
		derived_free(keys, derived);
}

void signing_keys_release(struct signing_keys *keys)
{
	signing_keys_forget(keys);
	LIST_EACH (derived, struct derived, link, &keys->asked)
		derived_free(keys, derived);
	table_release(&keys->by_question);
}
