#include "daemon/audit/write/writer.h"

#include "base/codec/encoding.h"
#include "base/hash.h"
#include "base/json/writer.h"
#include "base/memory.h"
#include "base/os/clock.h"
#include "daemon/audit/chain.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	/* A refusal costs a sandbox nothing, so it must not be able to cost the log much. */
	REFUSED_PATH_MAX = 2048,
	ALLOWED_PATH_MAX = 8192,
	METHOD_MAX = 64,
	/* The memory of a burst, or of a spell with a full disk, is given back above this. */
	KEPT_CAPACITY = 1024 * 1024,
};

struct audit_writer {
	int fd;
	struct buffer pending;
	struct audit_chain chain; /* has come to the end of `pending` */
	struct audit_position written;
	bool stuck;
	uint64_t id_keys[2][2], id_count;
};

static const char *const kind_names[] = {
	[AUDIT_HTTP] = "http",
	[AUDIT_TUNNEL] = "tunnel",
	[AUDIT_DNS] = "dns",
	[AUDIT_ADMIN] = "admin",
};

static const struct {
	enum audit_flag flag;
	const char *name;
} flag_names[] = {
	{AUDIT_PLACEHOLDER_MISDIRECTED, "placeholder_misdirected"},
	{AUDIT_SECRET_SCRUBBED, "secret_scrubbed"},
	{AUDIT_HANDSHAKE_FAILED, "handshake_failed"},
	{AUDIT_PATH_TRUNCATED, "path_truncated"},
	{AUDIT_FOLDED, "folded"},
	{AUDIT_LEARNED, "learned"},
	{AUDIT_USAGE_ESTIMATED, "usage_estimated"},
};

const char *audit_kind_name(enum audit_kind kind)
{
	return kind_names[kind];
}

const char *audit_flag_name(unsigned flag)
{
	for (size_t i = 0; i < COUNT_OF(flag_names); i++)
		if (flag_names[i].flag == flag)
			return flag_names[i].name;
	return NULL;
}

struct audit_writer *audit_writer_new(int fd, const struct audit_position *start)
{
	struct audit_writer *writer = NEW(struct audit_writer);

	writer->fd = fd;
	writer->pending = buffer_growing(SIZE_MAX);
	writer->chain = audit_chain_start(start);
	writer->written = *start;
	random_fill(writer->id_keys, sizeof writer->id_keys);
	return writer;
}

void audit_writer_free(struct audit_writer *writer)
{
	if (!writer)
		return;
	buffer_release(&writer->pending);
	audit_chain_release(&writer->chain);
	free(writer);
}

void audit_writer_move(struct audit_writer *writer, int fd, const struct audit_position *start)
{
	writer->fd = fd;
	writer->written = writer->chain.position = *start;
}

struct audit_id audit_new_id(struct audit_writer *writer)
{
	struct audit_id id = {0};
	struct buffer text = buffer_fixed(id.text, sizeof id.text);
	struct slice count = slice_make(&writer->id_count, sizeof writer->id_count);
	uint64_t hashes[] = {hash_keyed(writer->id_keys[0], count),
	                     hash_keyed(writer->id_keys[1], count)};

	writer->id_count++;
	hex_encode(&text, slice_make(hashes, sizeof id.text / 2));
	return id;
}

static void add_string(struct buffer *out, const char *key, struct slice value)
{
	if (value.length)
		jsonw_string(out, key, value);
}

static void add_number(struct buffer *out, const char *key, uint64_t value)
{
	if (value)
		jsonw_number(out, key, value);
}

static void add_object(struct buffer *out, const char *key, struct slice json)
{
	if (json.length)
		jsonw_raw(out, key, json);
}

/* Readers that skim a file count on the type and the id standing first. */
static size_t start_line(struct buffer *out, const char *type, const struct audit_id *id)
{
	size_t start = buffer_length(out);

	buffer_add(out, SLICE("{\"type\":\""));
	buffer_add_text(out, type);
	buffer_add_byte(out, '"');
	jsonw_string(out, "id", slice_make(id->text, strnlen(id->text, sizeof id->text)));
	return start;
}

static void add_verdict(struct buffer *out, enum reason reason)
{
	const struct reason_info *info = reason_info(reason);

	jsonw_raw(out, "verdict", info->denies ? SLICE("\"deny\"") : SLICE("\"allow\""));
	add_string(out, "reason", slice_of(info->name));
}

static void add_flags(struct buffer *out, unsigned flags)
{
	if (!flags)
		return;
	jsonw_open(out, "flags", '[');
	for (size_t i = 0; i < COUNT_OF(flag_names); i++)
		if (flags & flag_names[i].flag)
			jsonw_text(out, NULL, flag_names[i].name);
	jsonw_close(out, ']');
}

/* Returns the flags that say what was left out. */
static unsigned add_target(struct buffer *out, const struct audit_call *call, bool refused)
{
	struct slice rest = call->path, path;

	add_string(out, "method", slice_head(call->method, METHOD_MAX));
	if (call->origin) {
		jsonw_text(out, "scheme", scheme_name(call->origin->scheme));
		add_string(out, "host", host_slice(&call->origin->host));
		add_number(out, "port", call->origin->port);
	} else {
		add_string(out, "host", call->name);
	}
	/* A query may hold a secret, so none gets in, whatever the caller passed. */
	slice_cut(&rest, '?', &path);

	size_t most = refused ? REFUSED_PATH_MAX : ALLOWED_PATH_MAX;
	add_string(out, "path", slice_head(path, most));
	return path.length > most ? AUDIT_PATH_TRUNCATED : 0;
}

static void add_call(struct buffer *out, const struct audit_call *call, enum reason reason,
                     unsigned flags)
{
	buffer_add(out, SLICE(",\"time\":\""));
	clock_format(out, call->time);
	buffer_add_byte(out, '"');
	add_string(out, "sandbox", call->sandbox);
	add_object(out, "labels", call->labels);
	add_string(out, "from", call->from);
	add_object(out, "ancestors", call->ancestors);
	add_string(out, "client", call->client);
	jsonw_text(out, "kind", kind_names[call->kind]);
	add_verdict(out, reason);
	add_string(out, "rule", call->rule);
	add_string(out, "rule_source", call->rule_source);
	add_string(out, "policy", call->policy);
	flags |= add_target(out, call, reason_info(reason)->denies);
	if (call->secret_count && !reason_info(reason)->denies) {
		jsonw_open(out, "secrets", '[');
		for (size_t i = 0; i < call->secret_count; i++)
			jsonw_string(out, NULL, call->secrets[i]);
		jsonw_close(out, ']');
	}
	add_flags(out, flags);
	add_number(out, "count", call->count);
	add_string(out, "run", call->run);
	add_string(out, "user", call->user);
	add_string(out, "grant", call->grant);
	add_string(out, "approved_by", call->approved_by);
	add_string(out, "trace_id", call->trace_id);
	add_string(out, "span_id", call->span_id);
	add_object(out, "detail", call->detail);
}

static void add_outcome(struct buffer *out, const struct audit_outcome *outcome)
{
	if (outcome->address.family != ADDRESS_NONE) {
		buffer_add(out, SLICE(",\"address\":\""));
		address_format(out, &outcome->address);
		buffer_add_byte(out, '"');
	}
	add_number(out, "status", outcome->status);
	add_number(out, "sent", outcome->sent);
	add_number(out, "received", outcome->received);
	add_number(out, "duration_us", outcome->microseconds > 0 ? (uint64_t)outcome->microseconds : 0);
	jsonw_raw(out, "ended", outcome->complete ? SLICE("\"complete\"") : SLICE("\"aborted\""));
}

void audit_begin(struct audit_writer *writer, const struct audit_call *call)
{
	struct buffer *out = &writer->pending;
	size_t start = start_line(out, "begin", &call->id);

	add_call(out, call, call->reason, call->flags);
	audit_chain_end_line(&writer->chain, out, start);
}

void audit_end(struct audit_writer *writer, const struct audit_id *id,
               const struct audit_outcome *outcome)
{
	struct buffer *out = &writer->pending;
	size_t start = start_line(out, "end", id);

	if (outcome->reason != REASON_NONE)
		add_verdict(out, outcome->reason);
	add_flags(out, outcome->flags);
	add_outcome(out, outcome);
	add_object(out, "detail", outcome->detail);
	if (outcome->unsent)
		jsonw_boolean(out, "unsent", true);
	audit_chain_end_line(&writer->chain, out, start);
}

void audit_whole(struct audit_writer *writer, const struct audit_call *call,
                 const struct audit_outcome *outcome)
{
	struct buffer *out = &writer->pending;
	size_t start = start_line(out, "whole", &call->id);
	bool decided = reason_info(call->reason)->denies || outcome->reason == REASON_NONE;

	add_call(out, call, decided ? call->reason : outcome->reason, call->flags | outcome->flags);
	add_outcome(out, outcome);
	audit_chain_end_line(&writer->chain, out, start);
}

bool audit_commit(struct audit_writer *writer)
{
	while (buffer_length(&writer->pending)) {
		struct slice bytes = buffer_slice(&writer->pending);
		ssize_t count = TEMP_FAILURE_RETRY(write(writer->fd, bytes.data, bytes.length));

		if (count <= 0) {
			writer->stuck = true;
			return false;
		}
		buffer_consume(&writer->pending, (size_t)count);
	}
	if (writer->pending.capacity > KEPT_CAPACITY)
		buffer_release(&writer->pending);
	writer->written = writer->chain.position;
	writer->stuck = false;
	return true;
}

bool audit_is_stuck(const struct audit_writer *writer)
{
	return writer->stuck;
}

const struct audit_position *audit_written(const struct audit_writer *writer)
{
	return &writer->written;
}
