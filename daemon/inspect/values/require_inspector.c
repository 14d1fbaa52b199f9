/*
 * The inspector of `require`. Web frameworks merge the parameters of the query and the body, so it
 * looks for each name in both, wherever the rule expects it.
 */
#include "broker/body/parameters.h"
#include "daemon/inspect/values/form_pairs.h"
#include "daemon/inspect/values/value_search.h"
#include "daemon/wire/http/content.h"

enum format {
	FORMAT_OPAQUE, /* no body, or one that has no parameters */
	FORMAT_JSON,
	FORMAT_FORM,
	FORMAT_UNTYPED, /* some servers read it as a form */
	FORMAT_MULTIPART,
	FORMAT_UNKNOWN,
};

struct reading {
	struct value_search *search;
	enum format format;
	bool follows_json, has_body_begun;
	enum value_source source; /* of the pairs that are being read */
	struct form_pairs pairs;
	struct json_listener listener;
	struct multipart_reader multipart;
	struct parameter_judge judge;
};

static const char in_body[] = "the body has the same name";

static bool is_parameter(const struct value_place *place)
{
	return place->source != VALUE_IN_HEADER;
}

static void doubt_parameters(const struct reading *reading, const char *why)
{
	for (struct value_place *place = reading->search->places; place; place = place->next)
		if (is_parameter(place))
			value_place_doubt(place, why);
}

static void take_pair(struct form_pairs *pairs, const struct form_pair *pair)
{
	const struct reading *reading = CONTAINER_OF(pairs, struct reading, pairs);

	for (struct value_place *place = reading->search->places; place; place = place->next) {
		if (!is_parameter(place) || !value_place_reads_as(place, pair->name))
			continue;
		if (place->source != reading->source)
			value_place_doubt(
				place, reading->source == VALUE_IN_QUERY ? "the query has the same name" : in_body);
		else if (pair->is_doubtful)
			value_place_doubt(place, "servers disagree on the semicolon beside it");
		else if (!slice_equal(pair->name, place->name))
			value_place_doubt(place, "its name is spelled another way");
		else
			value_place_add(place, pair->value);
	}
}

static void read_fields(const struct reading *reading, const struct fields *fields)
{
	for (struct value_place *place = reading->search->places; place; place = place->next) {
		for (size_t i = 0; !is_parameter(place) && i < fields->count; i++) {
			if (slice_equal_caseless(fields->items[i].name, place->name))
				value_place_add(place, fields->items[i].value);
			else if (value_place_reads_as(place, fields->items[i].name))
				value_place_doubt(place, "its name is spelled another way");
		}
	}
}

static void note_body_name(const struct reading *reading, struct slice name)
{
	for (struct value_place *place = reading->search->places; place; place = place->next)
		if (place->source == VALUE_IN_QUERY && value_place_reads_as(place, name))
			value_place_doubt(place, in_body);
}

static enum json_interest begin_value(struct json_listener *listener,
                                      const struct json_value *value)
{
	struct reading *reading = CONTAINER_OF(listener, struct reading, listener);

	if (value->depth == 1 && value->has_key)
		note_body_name(reading, value->key);
	if (value->depth == 0) {
		reading->follows_json = value_search_begin(reading->search, value);
		return JSON_READ;
	}
	return reading->follows_json && value_search_begin(reading->search, value) ? JSON_READ
	                                                                           : JSON_SKIP;
}

static void end_value(struct json_listener *listener, const struct json_value *value)
{
	struct reading *reading = CONTAINER_OF(listener, struct reading, listener);

	if (reading->follows_json)
		value_search_end(reading->search, value);
}

/* No part's value is wanted, since only its name matters. */
static bool note_part(const struct parameter_judge *judge, struct slice name)
{
	note_body_name(CONTAINER_OF(judge, struct reading, judge), name);
	return false;
}

static enum format format_of(struct reading *reading, const struct message *request)
{
	struct slice type;

	if (request->body == BODY_NONE || content_is_utf8(request, "application/octet-stream"))
		return FORMAT_OPAQUE;
	if (content_is_utf8_json(request))
		return FORMAT_JSON;
	if (content_is_utf8(request, "application/x-www-form-urlencoded"))
		return FORMAT_FORM;
	if (!fields_find(&request->fields, SLICE("content-type")) ||
	    content_is_utf8(request, "text/plain"))
		return FORMAT_UNTYPED;
	return content_is_multipart(request, &type) && multipart_reader_begin(&reading->multipart, type)
	           ? FORMAT_MULTIPART
	           : FORMAT_UNKNOWN;
}

static const char *doubt_about_type(enum value_source source, enum format format)
{
	if (source == VALUE_IN_JSON && format != FORMAT_JSON)
		return "the body's type is not JSON in UTF-8";
	if (source == VALUE_IN_FORM && format != FORMAT_FORM)
		return "the body's type is not a URL-encoded form in UTF-8";
	if (source == VALUE_IN_QUERY && format == FORMAT_UNKNOWN)
		return "a body of this type could have the same name";
	return NULL;
}

/* Notes the doubts that the body's type raises, and says whether the body could change anything. */
static bool needs_body(const struct reading *reading, const struct message *request)
{
	bool has_parameter = false, has_doubt = false;

	for (struct value_place *place = reading->search->places; place; place = place->next) {
		if (request->body != BODY_NONE)
			value_place_doubt(place, doubt_about_type(place->source, reading->format));
		has_parameter |= is_parameter(place);
		has_doubt |= place->doubt != NULL;
	}
	return has_parameter && !has_doubt && reading->format != FORMAT_OPAQUE;
}

static void read_parts(struct reading *reading, const struct slice *piece)
{
	if (multipart_reader_feed(&reading->multipart, piece, &reading->judge) == REASON_NONE)
		return;
	doubt_parameters(reading, "servers could disagree on the body's parts");
	reading->format = FORMAT_OPAQUE;
}

static enum progress finish(struct inspection *inspection, struct failure *failure)
{
	struct reading *reading = inspection->state;

	if (reading->format == FORMAT_MULTIPART)
		read_parts(reading, NULL);
	form_pairs_finish(&reading->pairs);
	if (reading->pairs.has_long_name)
		doubt_parameters(reading, "a parameter's name is too long to be read");
	return value_search_report(reading->search, SLICE(""), failure) ? PARSE_DONE : PARSE_INVALID;
}

static enum progress begin(struct inspection *inspection, struct failure *failure)
{
	const struct message *request = inspection->request;
	struct value_search *search = value_search_new(inspection);

	if (!search)
		return PARSE_DONE;

	struct reading *reading = inspection->state = ARENA_NEW(inspection->arena, struct reading, 1);
	reading->search = search;
	reading->format = format_of(reading, request);
	reading->pairs.take = take_pair;
	reading->judge.wants = note_part;
	reading->listener = (struct json_listener){.begin = begin_value, .end = end_value};
	read_fields(reading, &request->fields);
	reading->source = VALUE_IN_QUERY;
	form_pairs_feed(&reading->pairs, slice_skip(request->query, 1));
	form_pairs_finish(&reading->pairs);
	reading->source = VALUE_IN_FORM;
	if (!needs_body(reading, request))
		return finish(inspection, failure);
	if (reading->format == FORMAT_JSON)
		json_pass_listen(inspection_json(inspection), &reading->listener);
	return PARSE_INCOMPLETE;
}

/* Many servers read JSON whatever the type says, some of them after a byte order mark or NUL. */
static void check_start(struct reading *reading, struct slice piece)
{
	for (size_t i = 0; i < piece.length && !reading->has_body_begun; i++) {
		reading->has_body_begun = !slice_has(SLICE(" \t\r\n"), piece.data[i]);
		if (slice_has(SLICE("{[\0\xef\xfe\xff"), piece.data[i]))
			doubt_parameters(reading, "the body could be read as JSON, which its type is not");
	}
}

static enum progress read_piece(struct inspection *inspection, struct slice piece,
                                struct failure *failure)
{
	struct reading *reading = inspection->state;

	(void)failure;
	if (reading->format == FORMAT_JSON)
		return PARSE_INCOMPLETE;
	check_start(reading, piece);
	if (reading->format == FORMAT_MULTIPART)
		read_parts(reading, &piece);
	else if (reading->format != FORMAT_OPAQUE)
		form_pairs_feed(&reading->pairs, piece);
	return PARSE_INCOMPLETE;
}

static void release(struct inspection *inspection)
{
	struct reading *reading = inspection->state;

	multipart_reader_release(&reading->multipart);
	value_search_release(reading->search);
}

/* The call is refused because a value cannot be read, so the refusal says which. */
static void amend_failure(struct inspection *inspection, struct failure *failure)
{
	const struct value_search *search = value_search_new(inspection);

	if (search && failure->reason == REASON_MALFORMED)
		*failure = failure_of(REASON_VALUE_NOT_ALLOWED,
		                      arena_format(inspection->arena, "%s cannot be read (%s); allowed: %s",
		                                   search->places->label.data, failure->cause,
		                                   search->places->allowed));
}

const struct inspector require_inspector = {.begin = begin,
                                            .read = read_piece,
                                            .finish = finish,
                                            .release = release,
                                            .amend_failure = amend_failure};
