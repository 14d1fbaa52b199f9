/* The report's charts, as SVG that report.css colours. They hold numbers and times, and no name. */
#pragma once

#include "daemon/audit/review/report/report.h"

void charts_add_timeline(struct buffer *out, const struct timeline *timeline);

/* A row's allowed and refused calls as one bar, which `most` calls would fill. */
void charts_add_share(struct buffer *out, const struct figures *figures, uint64_t most);
