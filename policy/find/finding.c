/* Encodes and decodes findings. find.h declares the functions. */
#include "base/reader.h"
#include "policy/find/find.h"

enum {
	LENGTH_WIDTH = 4
};

void finding_add(struct buffer *findings, const struct finding *finding)
{
	buffer_add_number(findings, finding->kind, 1);
	buffer_add_counted(findings, finding->name, LENGTH_WIDTH);
	buffer_add_counted(findings, finding->value, LENGTH_WIDTH);
	buffer_add_counted(findings, finding->place, LENGTH_WIDTH);
}

bool finding_next(struct slice *findings, enum finding_kind kind, struct finding *finding)
{
	for (struct reader reader = reader_of(*findings); reader.rest.length && !reader.failed;) {
		bool wanted = reader_number(&reader, 1) == kind;
		finding->kind = kind;
		finding->name = reader_counted(&reader, LENGTH_WIDTH);
		finding->value = reader_counted(&reader, LENGTH_WIDTH);
		finding->place = reader_counted(&reader, LENGTH_WIDTH);
		*findings = reader.rest;
		if (wanted)
			return !reader.failed;
	}
	return false;
}
