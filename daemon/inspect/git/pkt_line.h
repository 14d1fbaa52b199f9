/* Git's framing: four hexadecimal digits of length, then the line (gitprotocol-common). */
#pragma once

#include "base/buffer.h"
#include "daemon/wire/progress.h"

#define PKT_FLUSH "0000"

struct pkt_line {
	bool is_flush;
	struct slice text;
};

/* Takes one line from the front. An empty line, and the markers of protocol 2, are invalid. */
MUST_USE enum progress pkt_line_take(struct slice *rest, struct pkt_line *line);

/* `text` has from 1 to 65,516 bytes. */
void pkt_line_add(struct buffer *out, struct slice text);

/* Sends any number of bytes on one band of a side-band stream. */
void pkt_line_add_band(struct buffer *out, char band, struct slice bytes);
