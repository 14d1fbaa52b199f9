/* Generates nftables rules that let the guests on a bridge or a tap reach only keymoat. No I/O. */
#pragma once

#include "daemon/sandbox/firewall/segment.h"

/* Writes input for `nft -f` that replaces the segment's tables in one transaction. */
void ruleset_write(struct buffer *out, const struct segment *segment);

/* Writes input for `nft -f` that deletes the segment's tables, if they exist. */
void ruleset_write_removal(struct buffer *out, const struct segment *segment);
