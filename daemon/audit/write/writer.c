#include "daemon/audit/write/writer.h"

#include "base/codec/encoding.h"
#include "base/hash.h"
#include "base/json/writer.h"
#include "base/memory.h"
#include "base/os/clock.h"
#include "daemon/audit/chain.h"
#include "daemon/audit/fields.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	/* A refusal costs a sandbox nothing, so its record must be small. */
	REFUSED_PATH_MAX = 2048,
	ALLOWED_PATH_MAX = 8192,
	METHOD_MAX = 64,
	/* A buffer that grew beyond this, in a burst or while the disk was full, is freed. */
	KEPT_CAPACITY = 1024 * 1024,
};

struct audit_writer {
	int fd;
	struct buffer pending;
	struct audit_chain chain; /* includes all of `pending` */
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
	{AUDIT_SECRET_IN_REQUEST, "secret_in_request"},
	{AUDIT_SECRET_REDACTED, "secret_redacted"},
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

static void add_json(struct buffer *out, const char *key, struct slice json)
{
	if (json.length)
		jsonw_raw(out, key, json);
}

/* audit_entry_skim() relies on the type and the id coming first. */
static size_t start_line(struct buffer *out, const char *type, const struct audit_id *id)
{
	size_t start = buffer_length(out);

	buffer_add(out, SLICE("{\"type\":\""));
	buffer_add_text(out, type);
	buffer_add_byte(out, '"');
	jsonw_string(out, "id", slice_make(id->text, strnlen(id->text, sizeof id->text)));
	return start;
}

/* What the COMPUTED fields of one line are computed from. */
struct line {
	const struct audit_call *call;       /* NULL in an end line */
	const struct audit_outcome *outcome; /* NULL in a begin line */
	const struct reason_info *reason;
	unsigned flags;
};

static void write_time(struct buffer *out, const struct line *line)
{
	buffer_add(out, SLICE(",\"time\":\""));
	clock_format(out, line->call->time);
	buffer_add_byte(out, '"');
}

static void write_kind(struct buffer *out, const struct line *line)
{
	jsonw_text(out, "kind", kind_names[line->call->kind]);
}

static void write_verdict(struct buffer *out, const struct line *line)
{
	jsonw_raw(out, "verdict", line->reason->denies ? SLICE("\"deny\"") : SLICE("\"allow\""));
}

static void write_reason(struct buffer *out, const struct line *line)
{
	add_string(out, "reason", slice_of(line->reason->name));
}

static void write_method(struct buffer *out, const struct line *line)
{
	add_string(out, "method", slice_head(line->call->method, METHOD_MAX));
}

static void write_scheme(struct buffer *out, const struct line *line)
{
	if (line->call->origin)
		jsonw_text(out, "scheme", scheme_name(line->call->origin->scheme));
}

static void write_host(struct buffer *out, const struct line *line)
{
	const struct audit_call *call = line->call;

	add_string(out, "host", call->origin ? host_slice(&call->origin->host) : call->name);
}

static void write_port(struct buffer *out, const struct line *line)
{
	if (line->call->origin)
		add_number(out, "port", line->call->origin->port);
}

/* This can set a flag, so the row of `path` must come before the row of `flags`. */
static void write_path(struct buffer *out, struct line *line)
{
	size_t most = line->reason->denies ? REFUSED_PATH_MAX : ALLOWED_PATH_MAX;
	struct slice rest = line->call->path, path;

	/* A query may hold a secret, so it is cut off here even if the caller passed one. */
	slice_cut(&rest, '?', &path);
	add_string(out, "path", slice_head(path, most));
	if (path.length > most)
		line->flags |= AUDIT_PATH_TRUNCATED;
}

static void write_secrets(struct buffer *out, const struct line *line)
{
	if (!line->call->secret_count || line->reason->denies)
		return;
	jsonw_open(out, "secrets", '[');
	for (size_t i = 0; i < line->call->secret_count; i++)
		jsonw_string(out, NULL, line->call->secrets[i]);
	jsonw_close(out, ']');
}

static void write_flags(struct buffer *out, const struct line *line)
{
	if (!line->flags)
		return;
	jsonw_open(out, "flags", '[');
	for (size_t i = 0; i < COUNT_OF(flag_names); i++)
		if (line->flags & flag_names[i].flag)
			jsonw_text(out, NULL, flag_names[i].name);
	jsonw_close(out, ']');
}

static void write_address(struct buffer *out, const struct line *line)
{
	if (line->outcome->address.family == ADDRESS_NONE)
		return;
	buffer_add(out, SLICE(",\"address\":\""));
	address_format(out, &line->outcome->address);
	buffer_add_byte(out, '"');
}

static void write_duration_us(struct buffer *out, const struct line *line)
{
	if (line->outcome->microseconds > 0)
		jsonw_number(out, "duration_us", (uint64_t)line->outcome->microseconds);
}

static void write_ended(struct buffer *out, const struct line *line)
{
	jsonw_raw(out, "ended", line->outcome->complete ? SLICE("\"complete\"") : SLICE("\"aborted\""));
}

/* These give the code that writes one row of fields.h. `record` is the call or the outcome. */
#define WRITE(name, type, source, ...) WRITE_##source(name, type);
#define WRITE_COMPUTED(name, type) write_##name(out, line)
#define WRITE_MEMBER(name, type) WRITE_##type(out, #name, record->name)
#define WRITE_TEXT add_string
#define WRITE_OBJECT add_json
#define WRITE_NAMES add_json
#define WRITE_NUMBER add_number
#define WRITE_TOTAL add_number

static void add_call(struct buffer *out, struct line *line)
{
	const struct audit_call *record = line->call;

	AUDIT_CALL_FIELDS(WRITE)
	add_json(out, "detail", record->detail);
}

static void add_outcome(struct buffer *out, const struct line *line)
{
	const struct audit_outcome *record = line->outcome;

	AUDIT_OUTCOME_FIELDS(WRITE)
}

void audit_begin(struct audit_writer *writer, const struct audit_call *call)
{
	struct buffer *out = &writer->pending;
	size_t start = start_line(out, "begin", &call->id);

	add_call(out, &(struct line){call, NULL, reason_info(call->reason), call->flags});
	audit_chain_end_line(&writer->chain, out, start);
}

void audit_end(struct audit_writer *writer, const struct audit_id *id,
               const struct audit_outcome *outcome)
{
	struct buffer *out = &writer->pending;
	size_t start = start_line(out, "end", id);
	const struct line line = {NULL, outcome, reason_info(outcome->reason), outcome->flags};

	if (outcome->reason != REASON_NONE) {
		write_verdict(out, &line);
		write_reason(out, &line);
	}
	write_flags(out, &line);
	add_outcome(out, &line);
	add_json(out, "detail", outcome->detail);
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
	struct line line = {call, outcome, reason_info(decided ? call->reason : outcome->reason),
	                    call->flags | outcome->flags};

	add_call(out, &line);
	add_outcome(out, &line);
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
