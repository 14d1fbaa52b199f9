/*
 * Reads a package's metadata as it arrives, shows each entry to a visitor, and writes the document
 * again without the entries that the visitor rejects. It holds one entry at a time.
 */
#pragma once

#include "base/codec/decoder.h"
#include "broker/filter.h"
#include "daemon/inspect/packages/metadata_entry.h"

/*
 * The filter's output is not compressed. It pauses after each 16 KiB that it has read, and fails
 * with REASON_ORIGIN_MALFORMED. `coding` is not CODING_OTHER.
 */
MUST_USE struct filter *metadata_filter_new(enum metadata_format format, enum content_coding coding,
                                            struct metadata_visitor visitor);
