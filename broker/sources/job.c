#include "broker/sources/job.h"

void job_encode(struct buffer *out, const struct policy_input *input, const struct job *job)
{
	buffer_add_counted(out, SLICE(KEYMOAT_VERSION), 1);
	policy_input_encode(out, input);
	buffer_add_number(out, job->index, 4);
	buffer_add_number(out, (uint64_t)job->timeout, 4);
	buffer_add_counted(out, job->state, 4);
	buffer_add_counted(out, job->roots, 4);
	buffer_add_counted(out, job->proxy_auth, 4);
	buffer_add_counted(out, job->lease, 4);
	buffer_add_number(out, job->revoke, 1);
	buffer_add_counted(out, job->pointers, 4);
}

bool job_decode(struct slice bytes, struct policy_input *input, struct job *job,
                struct error *error)
{
	struct reader reader = reader_of(bytes);

	if (!slice_equal(reader_counted(&reader, 1), SLICE(KEYMOAT_VERSION)))
		return error_set(error, FETCH_PROGRAM " serves keymoat " KEYMOAT_VERSION
		                                      " only: restart the daemon after an upgrade");

	bool has_input = policy_input_decode(input, &reader);
	job->index = reader_number(&reader, 4);
	job->timeout = (int64_t)reader_number(&reader, 4);
	job->state = reader_counted(&reader, 4);
	job->roots = reader_counted(&reader, 4);
	job->proxy_auth = reader_counted(&reader, 4);
	job->lease = reader_counted(&reader, 4);
	job->revoke = reader_number(&reader, 1);
	job->pointers = reader_counted(&reader, 4);
	return (has_input && reader_finished(&reader)) ||
	       error_set(error, FETCH_PROGRAM " cannot read its job");
}

void report_encode(struct buffer *out, const struct job_report *report)
{
	buffer_add_counted(out, report->fault, 2);
	buffer_add_number(out, (uint64_t)report->expires, 6);
	buffer_add_counted(out, report->lease, 2);
	buffer_add_counted(out, report->fields, 4);
}

void report_add_field(struct buffer *fields, const struct reported_field *field)
{
	buffer_add_counted(fields, field->pointer, 1);
	buffer_add_counted(fields, field->value, 2);
	buffer_add_counted(fields, field->fault, 2);
}

bool report_next_field(struct reader *fields, struct reported_field *field)
{
	if (fields->rest.length == 0)
		return false;
	field->pointer = reader_counted(fields, 1);
	field->value = reader_counted(fields, 2);
	field->fault = reader_counted(fields, 2);
	return !fields->failed;
}

static bool is_valid_field(const struct reported_field *field)
{
	SCOPED(secret_release) struct secret value = {0};
	struct error error;

	if (field->fault.length)
		return field->value.length == 0 && field->fault.length < sizeof error.text;
	return source_accept(field->value, "it", &value, &error) && value.length == field->value.length;
}

bool report_decode(struct slice bytes, struct job_report *report)
{
	struct reader reader = reader_of(bytes);
	struct reported_field field;

	report->fault = reader_counted(&reader, 2);
	report->expires = (int64_t)reader_number(&reader, 6);
	report->lease = reader_counted(&reader, 2);
	report->fields = reader_counted(&reader, 4);

	struct reader fields = reader_of(report->fields);
	while (report_next_field(&fields, &field))
		if (!is_valid_field(&field))
			return false;
	return reader_finished(&reader) && reader_finished(&fields) &&
	       report->fault.length < sizeof(struct error) && report->lease.length <= LEASE_MAX;
}
