/* report.css, which the build turns into a string. */
#pragma once

extern const char report_style[];
