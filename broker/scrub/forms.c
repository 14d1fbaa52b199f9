#include "broker/scrub/forms.h"

#include "base/codec/encoding.h"
#include "base/json/writer.h"

/* A shorter piece of base64 would turn up in any long answer by chance. */
enum {
	PIECE_LEAST = 6,
	FORM_MAX = 1024 * 1024
};

struct form_writer {
	struct slice value;
	form_visitor *visit;
	void *context;
	struct buffer form;
};

static void emit(struct form_writer *writer)
{
	writer->visit(buffer_slice(&writer->form), writer->context);
}

static void restart(struct form_writer *writer)
{
	buffer_truncate(&writer->form, 0);
}

static char *bytes_of(struct form_writer *writer)
{
	return writer->form.data + writer->form.start;
}

/* scrub_text() also searches with spaces removed, because unfolding a header adds spaces. */
static void write_without_spaces(struct form_writer *writer)
{
	restart(writer);
	for (struct slice rest = writer->value, word; rest.length;) {
		slice_cut(&rest, ' ', &word);
		buffer_add(&writer->form, word);
	}
	if (buffer_length(&writer->form))
		emit(writer);
}

static void write_hex(struct form_writer *writer)
{
	restart(writer);
	hex_encode(&writer->form, writer->value);
	emit(writer);
	for (size_t i = 0; i < buffer_length(&writer->form); i++)
		bytes_of(writer)[i] = ascii_upper(bytes_of(writer)[i]);
	emit(writer);
}

/* S3 uses this form to quote a request whose signature it rejects. */
static void write_spaced_hex(struct form_writer *writer)
{
	restart(writer);
	for (size_t i = 0; i < writer->value.length; i++) {
		buffer_add_text(&writer->form, i ? " " : "");
		hex_encode(&writer->form, slice_make(writer->value.data + i, 1));
	}
	emit(writer);
}

/*
 * The scanner decodes escapes itself, but follows at most SCAN_BRANCHES_MAX branches. A long run of
 * escaped backslashes needs more, so the JSON form is listed too.
 */
static void write_json(struct form_writer *writer)
{
	restart(writer);
	jsonw_escape(&writer->form, writer->value);
	emit(writer);
}

static void emit_piece(struct form_writer *writer, size_t from, size_t to)
{
	if (to >= from + PIECE_LEAST)
		writer->visit(slice_skip(slice_head(buffer_slice(&writer->form), to), from),
		              writer->context);
}

/*
 * Visits the base64 of the value when `offset` unknown bytes precede it, in both alphabets. The
 * middle characters depend only on the value. If the value ends the encoded text, then so do the
 * last characters, which may appear with or without padding.
 */
static void write_base64(struct form_writer *writer, size_t offset)
{
	SCOPED(buffer_release) struct buffer shifted = {.limit = FORM_MAX, .sensitive = true};

	buffer_add_number(&shifted, 0, offset);
	buffer_add(&shifted, writer->value);
	restart(writer);
	base64_encode(&writer->form, buffer_slice(&shifted));

	size_t bits = 8 * buffer_length(&shifted), from = (8 * offset + 5) / 6;
	for (int alphabet = 0; alphabet < 2; alphabet++) {
		emit_piece(writer, from, bits / 6);
		emit_piece(writer, from, (bits + 5) / 6);
		emit_piece(writer, from, buffer_length(&writer->form));
		for (size_t i = 0; i < buffer_length(&writer->form); i++) {
			char *c = &bytes_of(writer)[i];
			*c = (char)(*c == '+' ? '-' : *c == '/' ? '_' : *c);
		}
	}
}

void forms_visit(struct slice value, form_visitor *visit, void *context)
{
	struct form_writer writer = {value, visit, context, {.limit = FORM_MAX, .sensitive = true}};

	if (value.length == 0)
		return;
	visit(value, context);
	write_without_spaces(&writer);
	write_hex(&writer);
	write_spaced_hex(&writer);
	write_json(&writer);
	for (size_t offset = 0; offset < 3; offset++)
		write_base64(&writer, offset);
	buffer_release(&writer.form);
}
