#include "policy/net/host.h"

#include "base/text/number.h"

enum {
	LABEL_LENGTH_MAX = 63
};

static bool is_label(struct slice label)
{
	for (size_t i = 0; i < label.length; i++) {
		char c = label.data[i];
		if (!ascii_is_letter(c) && !ascii_is_digit(c) && c != '-' && c != '_')
			return false;
	}
	return label.length > 0 && label.length <= LABEL_LENGTH_MAX;
}

/* Resolvers and URL parsers treat a name as an address if its last label is a number. */
static bool is_number(struct slice label)
{
	bool is_hex = slice_take_prefix(&label, SLICE("0x")) || slice_take_prefix(&label, SLICE("0X"));

	for (size_t i = 0; i < label.length; i++)
		if (is_hex ? number_digit(label.data[i]) < 0 : !ascii_is_digit(label.data[i]))
			return false;
	return true;
}

static bool is_name(struct slice text)
{
	struct slice label;

	if (text.length > HOST_LENGTH_MAX)
		return false;
	while (slice_cut(&text, '.', &label))
		if (!is_label(label))
			return false;
	return is_label(label) && !is_number(label);
}

bool host_parse(struct slice text, struct host *host)
{
	struct slice name = slice_head(text, text.length - slice_ends_with(text, SLICE(".")));
	struct address address;

	*host = (struct host){0};
	if (is_name(name)) {
		for (size_t i = 0; i < name.length; i++)
			host->text[i] = ascii_lower(name.data[i]);
		host->length = (uint8_t)name.length;
		return true;
	}
	if (!address_parse_literal(text, &address))
		return false;
	host_from_address(&address, host);
	return true;
}

bool host_parse_bare(struct slice text, struct host *host)
{
	struct address address;

	if (!address_parse(text, &address))
		return host_parse(text, host);
	host_from_address(&address, host);
	return true;
}

bool host_parse_authority(struct slice text, struct host *host, uint16_t *port)
{
	struct slice name;

	return authority_split(text, &name, port) && host_parse(name, host);
}

void host_from_address(const struct address *address, struct host *host)
{
	*host = (struct host){.address = *address};

	struct buffer text = buffer_fixed(host->text, HOST_LENGTH_MAX);
	address_format(&text, &host->address);
	host->length = (uint8_t)buffer_length(&text);
}

void host_format_authority(struct buffer *out, const struct host *host, uint16_t port)
{
	if (host_is_address(host)) {
		endpoint_format(out, &(struct endpoint){host->address, port});
		return;
	}
	buffer_add(out, host_slice(host));
	if (port) {
		buffer_add_byte(out, ':');
		buffer_add_decimal(out, port);
	}
}
