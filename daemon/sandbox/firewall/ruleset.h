/* The nftables rules that leave the guests on a bridge or a tap no way out but keymoat. Pure. */
#pragma once

#include "daemon/sandbox/firewall/segment.h"

/* Input for `nft -f` that replaces the segment's tables in one transaction. */
void ruleset_write(struct buffer *out, const struct segment *segment);

/* Input for `nft -f` that deletes them, if they are there. */
void ruleset_write_removal(struct buffer *out, const struct segment *segment);
