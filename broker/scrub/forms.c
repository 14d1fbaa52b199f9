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

/* For scrub_text(), which reads across spaces, since a folded field gains some. */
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

/* As S3 quotes a request whose signature it rejects. */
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
 * The scanner reads escapes itself, but follows only so many branches of one text. A long run of
 * escaped backslashes has more, so this spelling is given too.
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
 * After `offset` other bytes, some characters depend on the value alone. If the value is also the
 * end of the text, so do the rest, with the padding or without it.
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
