/* The result of a parser that is given all the bytes so far each time it is called. */
#pragma once

enum progress {
	PARSE_INCOMPLETE,
	PARSE_DONE,
	PARSE_INVALID
};
