#include "daemon/wire/dns/dns.h"

#include "base/reader.h"

enum {
	FLAG_RESPONSE = 0x8000,
	FLAG_OPCODE = 0x7800,
	FLAG_AUTHORITATIVE = 0x0400,
	FLAG_WANTS_RECURSION = 0x0100,
	FLAG_HAS_RECURSION = 0x0080,
};
enum {
	TYPE_A = 1,
	TYPE_AAAA = 28,
	TYPE_OPT = 41,
	CLASS_INTERNET = 1
};
enum {
	LABEL_MAX = 63,
	POINTER_TO_QUESTION = 0xc00c,
	TIME_TO_LIVE = 60,
	UDP_SIZE = 1232
};
enum {
	OPTION_EXTENDED_ERROR = 15,
	ERROR_BLOCKED = 15
};

/* A message's first name has no earlier name to point to, so a compression pointer is invalid. */
static bool read_name(struct reader *reader, struct dns_query *query)
{
	struct buffer name = buffer_fixed(query->name, HOST_LENGTH_MAX);
	bool is_plain = true;

	for (struct slice label; (label = reader_counted(reader, 1)).length;) {
		if (buffer_length(&name))
			buffer_add_byte(&name, '.');
		buffer_add(&name, label);
		if (label.length > LABEL_MAX || name.overflowed)
			return false;
		is_plain = is_plain && !slice_has(label, '.');
	}
	query->name_length = buffer_length(&name);
	if (!is_plain || !host_parse(buffer_slice(&name), &query->host) ||
	    host_is_address(&query->host))
		query->host = (struct host){0};
	return !reader->failed;
}

/* Only an OPT record may follow the question. Its options are not looked at. */
static enum dns_code read_edns(struct reader *reader, struct dns_query *query)
{
	if (reader_number(reader, 1) != 0 || reader_number(reader, 2) != TYPE_OPT)
		return DNS_FORMAT_ERROR;
	reader_bytes(reader, 2 + 1); /* size and extended code */
	uint64_t version = reader_number(reader, 1);
	reader_bytes(reader, 2); /* flags */
	reader_counted(reader, 2);
	if (!reader_finished(reader))
		return DNS_FORMAT_ERROR;
	query->has_edns = true;
	return version ? DNS_BAD_VERSION : DNS_NO_ERROR;
}

static enum dns_code read_sections(struct reader *reader, struct dns_query *query)
{
	uint64_t questions = reader_number(reader, 2), records = reader_number(reader, 4);
	uint64_t additions = reader_number(reader, 2);
	struct slice start = reader->rest;

	if (query->flags & FLAG_OPCODE)
		return DNS_NOT_IMPLEMENTED;
	if (questions != 1 || !read_name(reader, query))
		return DNS_FORMAT_ERROR;
	query->type = (uint16_t)reader_number(reader, 2);
	query->class = (uint16_t)reader_number(reader, 2);
	if (reader->failed)
		return DNS_FORMAT_ERROR;
	query->question = slice_head(start, start.length - reader->rest.length);
	if (records || additions > 1)
		return DNS_FORMAT_ERROR;
	if (additions)
		return read_edns(reader, query);
	return reader_finished(reader) ? DNS_NO_ERROR : DNS_FORMAT_ERROR;
}

bool dns_parse_query(struct slice packet, struct dns_query *query)
{
	struct reader reader = reader_of(packet);

	*query = (struct dns_query){0};
	query->id = (uint16_t)reader_number(&reader, 2);
	query->flags = (uint16_t)reader_number(&reader, 2);
	if (reader.rest.length < 8 || (query->flags & FLAG_RESPONSE))
		return false;
	query->fault = read_sections(&reader, query);
	return true;
}

/* Returns the bytes of the address, if the query asks for an address of that family. */
static struct slice record_data(const struct dns_query *query, const struct address *address)
{
	if (!address || query->class != CLASS_INTERNET)
		return SLICE("");
	if (address->family == ADDRESS_V4 && query->type == TYPE_A)
		return slice_make(address->bytes, 4);
	if (address->family == ADDRESS_V6 && query->type == TYPE_AAAA)
		return slice_make(address->bytes, 16);
	return SLICE("");
}

static void write_edns(struct buffer *out, const struct dns_answer *answer)
{
	struct slice reason = slice_of(answer->reason);

	buffer_add_number(out, 0, 1);
	buffer_add_number(out, TYPE_OPT, 2);
	buffer_add_number(out, UDP_SIZE, 2);
	buffer_add_number(out, answer->code >> 4, 1);
	buffer_add_number(out, 0, 3); /* version and flags */
	buffer_add_number(out, reason.length ? 6 + reason.length : 0, 2);
	if (reason.length) {
		buffer_add_number(out, OPTION_EXTENDED_ERROR, 2);
		buffer_add_number(out, 2 + reason.length, 2);
		buffer_add_number(out, ERROR_BLOCKED, 2);
		buffer_add(out, reason);
	}
}

void dns_write_answer(struct buffer *out, const struct dns_query *query,
                      const struct dns_answer *answer)
{
	const unsigned flags = FLAG_RESPONSE | FLAG_AUTHORITATIVE | FLAG_HAS_RECURSION;
	struct slice data = record_data(query, answer->address);

	buffer_add_number(out, query->id, 2);
	buffer_add_number(
		out, flags | (query->flags & (FLAG_OPCODE | FLAG_WANTS_RECURSION)) | (answer->code & 15),
		2);
	buffer_add_number(out, query->question.length > 0, 2);
	buffer_add_number(out, data.length > 0, 2);
	buffer_add_number(out, 0, 2);
	buffer_add_number(out, query->has_edns, 2);
	buffer_add(out, query->question);
	if (data.length) {
		buffer_add_number(out, POINTER_TO_QUESTION, 2);
		buffer_add_number(out, query->type, 2);
		buffer_add_number(out, CLASS_INTERNET, 2);
		buffer_add_number(out, TIME_TO_LIVE, 4);
		buffer_add_counted(out, data, 2);
	}
	if (query->has_edns)
		write_edns(out, answer);
}

void dns_format_type(struct buffer *out, uint16_t type)
{
	static const char *const names[] = {
		[TYPE_A] = "A", [2] = "NS",     [5] = "CNAME",  [6] = "SOA",     [10] = "NULL",
		[12] = "PTR",   [15] = "MX",    [16] = "TXT",   [25] = "KEY",    [TYPE_AAAA] = "AAAA",
		[33] = "SRV",   [43] = "DS",    [44] = "SSHFP", [48] = "DNSKEY", [52] = "TLSA",
		[64] = "SVCB",  [65] = "HTTPS", [252] = "AXFR", [255] = "ANY",   [257] = "CAA",
	};

	if (type < COUNT_OF(names) && names[type]) {
		buffer_add_text(out, names[type]);
	} else {
		buffer_add_text(out, "TYPE");
		buffer_add_decimal(out, type);
	}
}
