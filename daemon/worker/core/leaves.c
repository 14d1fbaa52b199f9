#include "daemon/worker/core/leaves.h"

#include "base/memory.h"
#include "base/os/clock.h"
#include "base/table.h"
#include "certs/leaf.h"
#include "daemon/ipc/messages.h"

#include <openssl/x509.h>
#include <stdlib.h>

enum {
	CACHED_MAX = 4096,
	ASKED_MAX = 4096,
	QUEUED_MAX = 4096, /* for one sandbox */
	KEY_MAX = 2 + 2 * UINT8_MAX
};

/*
 * One sandbox's requests. The keeper answers in order, so a sandbox with many new names must queue
 * here, where it does not delay other sandboxes.
 */
struct queue {
	char *sandbox;
	size_t asked;
	struct list waiting;
};

struct leaf {
	struct link link; /* in its queue's `waiting`, in `asked` or in `cached` */
	X509 *certificate;
	struct leaf_span span;
	struct list claims;
	size_t key_length;
	char key[]; /* the sandbox and the host, as in the message to the keeper */
};

struct leaves {
	struct channel *keeper;
	struct table by_key;
	struct table queues;       /* by sandbox, for those with an unanswered request */
	struct list asked, cached; /* the least recently used comes first */
};

struct leaves *leaves_new(struct channel *keeper)
{
	struct leaves *leaves = NEW(struct leaves);

	leaves->keeper = keeper;
	return leaves;
}

static void leaf_free(struct leaves *leaves, struct leaf *leaf)
{
	table_remove(&leaves->by_key, slice_make(leaf->key, leaf->key_length));
	list_remove(&leaf->link);
	X509_free(leaf->certificate);
	free(leaf);
}

void leaves_forget_all(struct leaves *leaves)
{
	LIST_EACH (leaf, struct leaf, link, &leaves->cached)
		leaf_free(leaves, leaf);
}

static void queue_free(struct queue *queue)
{
	free(queue->sandbox);
	free(queue);
}

void leaves_free(struct leaves *leaves)
{
	struct queue *queue;

	TABLE_EACH (queue, &leaves->queues) {
		LIST_EACH (leaf, struct leaf, link, &queue->waiting)
			leaf_free(leaves, leaf);
		queue_free(queue);
	}
	table_release(&leaves->queues);
	LIST_EACH (leaf, struct leaf, link, &leaves->asked)
		leaf_free(leaves, leaf);
	leaves_forget_all(leaves);
	table_release(&leaves->by_key);
	free(leaves);
}

void leaves_forget(struct leaves *leaves, struct slice sandbox)
{
	LIST_EACH (leaf, struct leaf, link, &leaves->cached) {
		struct reader key = reader_of(slice_make(leaf->key, leaf->key_length));
		if (slice_equal(reader_counted(&key, 1), sandbox))
			leaf_free(leaves, leaf);
	}
}

static struct slice key_of(char (*storage)[KEY_MAX], const char *sandbox, const struct host *host)
{
	char text[sizeof *host];
	struct buffer name = buffer_fixed(text, sizeof text);
	struct buffer key = buffer_fixed(*storage, sizeof *storage);

	host_format_authority(&name, host, 0);
	buffer_add_counted(&key, slice_of(sandbox), 1);
	buffer_add_counted(&key, buffer_slice(&name), 1);
	return buffer_slice(&key);
}

/* The wall clock can jump either way, as when a laptop wakes. */
static bool is_stale(const struct leaf *leaf)
{
	return leaf->certificate && !leaf_span_covers(&leaf->span, clock_wall());
}

bool leaves_know(const struct leaves *leaves, const char *sandbox, const struct host *host)
{
	char storage[KEY_MAX];
	const struct leaf *leaf = table_get(&leaves->by_key, key_of(&storage, sandbox, host));

	return leaf && !is_stale(leaf);
}

static void ask_keeper(struct leaves *leaves, struct queue *queue, struct leaf *leaf)
{
	queue->asked++;
	list_append(&leaves->asked, &leaf->link);
	channel_send(leaves->keeper, &(struct packet){.type = FROM_WORKER_LEAF,
	                                              .body = slice_make(leaf->key, leaf->key_length)});
}

/* Requests a certificate, or queues the request. NULL if too many are pending. */
static struct leaf *leaf_new(struct leaves *leaves, struct slice sandbox, struct slice key)
{
	struct queue *queue = table_get(&leaves->queues, sandbox);

	if (leaves->asked.count >= ASKED_MAX || (queue && queue->waiting.count == QUEUED_MAX))
		return NULL;
	if (!queue) {
		queue = NEW(struct queue);
		queue->sandbox = slice_duplicate(sandbox);
		table_put(&leaves->queues, slice_of(queue->sandbox), queue);
	}
	struct leaf *leaf = memory_new(1, sizeof *leaf + key.length);
	slice_copy(leaf->key, key);
	leaf->key_length = key.length;
	table_put(&leaves->by_key, slice_make(leaf->key, key.length), leaf);
	if (queue->asked < LEAVES_ASKED_AT_ONCE)
		ask_keeper(leaves, queue, leaf);
	else
		list_append(&queue->waiting, &leaf->link);
	return leaf;
}

/* The keeper has answered a request, so send the next queued one that a client still waits for. */
static void advance_queue(struct leaves *leaves, struct slice sandbox)
{
	struct queue *queue = table_get(&leaves->queues, sandbox);

	queue->asked--;
	LIST_EACH (leaf, struct leaf, link, &queue->waiting) {
		if (leaf->claims.first) {
			ask_keeper(leaves, queue, leaf);
			break;
		}
		leaf_free(leaves, leaf);
	}
	if (queue->asked == 0) {
		table_remove(&leaves->queues, sandbox);
		queue_free(queue);
	}
}

static void fill_claim(struct leaf_claim *claim, X509 *certificate)
{
	list_remove(&claim->link);
	if (certificate && X509_up_ref(certificate))
		claim->certificate = certificate;
}

void leaves_claim(struct leaves *leaves, const char *sandbox, const struct host *host,
                  struct task *task, struct leaf_claim *claim)
{
	char storage[KEY_MAX];
	struct slice key = key_of(&storage, sandbox, host);
	struct leaf *leaf = table_get(&leaves->by_key, key);

	*claim = (struct leaf_claim){.wanted = true, .task = task};
	if (leaf && is_stale(leaf))
		leaf_free(leaves, STEAL(leaf));
	if (!leaf)
		leaf = leaf_new(leaves, slice_of(sandbox), key);
	if (leaf && leaf->certificate) {
		list_append(&leaves->cached, &leaf->link);
		fill_claim(claim, leaf->certificate);
	} else if (leaf) {
		list_append(&leaf->claims, &claim->link);
	}
}

void leaf_claim_release(struct leaf_claim *claim)
{
	list_remove(&claim->link);
	X509_free(STEAL(claim->certificate));
}

bool leaves_receive(struct leaves *leaves, struct reader *body)
{
	struct slice whole = body->rest;
	struct slice sandbox = reader_counted(body, 1);

	reader_counted(body, 1);
	struct leaf *leaf =
		table_get(&leaves->by_key, slice_head(whole, whole.length - body->rest.length));
	if (!leaf || leaf->link.list != &leaves->asked)
		return false;
	advance_queue(leaves, sandbox);
	leaf->span.from = (int64_t)reader_number(body, 8);
	leaf->span.until = (int64_t)reader_number(body, 8);
	struct slice der = reader_counted(body, 2);
	const unsigned char *next = (const unsigned char *)der.data;
	leaf->certificate = der.length ? d2i_X509(NULL, &next, (long)der.length) : NULL;

	LIST_EACH (claim, struct leaf_claim, link, &leaf->claims) {
		fill_claim(claim, leaf->certificate);
		task_schedule(claim->task);
	}
	if (leaf->certificate)
		list_append(&leaves->cached, &leaf->link);
	else
		leaf_free(leaves, leaf);
	if (leaves->cached.count > CACHED_MAX)
		leaf_free(leaves, LIST_ITEM(leaves->cached.first, struct leaf, link));
	return reader_finished(body);
}
