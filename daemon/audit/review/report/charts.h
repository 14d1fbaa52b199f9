/*
 * Draws the report's charts as SVG, which report.css colours. They contain numbers and times, but
 * no names.
 */
#pragma once

#include "daemon/audit/review/report/report.h"

void charts_add_timeline(struct buffer *out, const struct timeline *timeline);

/* Draws a row's allowed and refused calls as one bar. `most` calls would fill the bar. */
void charts_add_share(struct buffer *out, const struct figures *figures, uint64_t most);
