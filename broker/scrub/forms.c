#include "broker/scrub/forms.h"

#include "base/codec/encoding.h"
#include "base/json/writer.h"

/* A shorter piece of base64 would turn up in any long answer by chance. */
enum {
	PIECE_LEAST = 6,
	FORM_MAX = 1024 * 1024
};

struct speller {
	struct slice value;
	form_visitor *visit;
	void *context;
	struct buffer form;
};

static void emit(struct speller *speller)
{
	speller->visit(buffer_slice(&speller->form), speller->context);
}

static void restart(struct speller *speller)
{
	buffer_truncate(&speller->form, 0);
}

static char *bytes_of(struct speller *speller)
{
	return speller->form.data + speller->form.start;
}

/* For scrub_text(), which reads across spaces, since a folded field gains some. */
static void spell_without_spaces(struct speller *speller)
{
	restart(speller);
	for (struct slice rest = speller->value, word; rest.length;) {
		slice_cut(&rest, ' ', &word);
		buffer_add(&speller->form, word);
	}
	if (buffer_length(&speller->form))
		emit(speller);
}

static void spell_hex(struct speller *speller)
{
	restart(speller);
	hex_encode(&speller->form, speller->value);
	emit(speller);
	for (size_t i = 0; i < buffer_length(&speller->form); i++)
		bytes_of(speller)[i] = ascii_upper(bytes_of(speller)[i]);
	emit(speller);
}

/* As S3 quotes a request whose signature it rejects. */
static void spell_spaced_hex(struct speller *speller)
{
	restart(speller);
	for (size_t i = 0; i < speller->value.length; i++) {
		buffer_add_text(&speller->form, i ? " " : "");
		hex_encode(&speller->form, slice_make(speller->value.data + i, 1));
	}
	emit(speller);
}

/*
 * The scanner reads escapes itself, but follows only so many readings of one text. A long run of
 * escaped backslashes has more, so this spelling is given too.
 */
static void spell_json(struct speller *speller)
{
	restart(speller);
	jsonw_escape(&speller->form, speller->value);
	emit(speller);
}

static void emit_piece(struct speller *speller, size_t from, size_t to)
{
	if (to >= from + PIECE_LEAST)
		speller->visit(slice_skip(slice_head(buffer_slice(&speller->form), to), from),
		               speller->context);
}

/*
 * After `offset` other bytes, some characters depend on the value alone. If the value is also the
 * end of the text, so do the rest, with the padding or without it.
 */
static void spell_base64(struct speller *speller, size_t offset)
{
	SCOPED(buffer_release) struct buffer shifted = {.limit = FORM_MAX, .sensitive = true};

	buffer_add_number(&shifted, 0, offset);
	buffer_add(&shifted, speller->value);
	restart(speller);
	base64_encode(&speller->form, buffer_slice(&shifted));

	size_t bits = 8 * buffer_length(&shifted), from = (8 * offset + 5) / 6;
	for (int alphabet = 0; alphabet < 2; alphabet++) {
		emit_piece(speller, from, bits / 6);
		emit_piece(speller, from, (bits + 5) / 6);
		emit_piece(speller, from, buffer_length(&speller->form));
		for (size_t i = 0; i < buffer_length(&speller->form); i++) {
			char *c = &bytes_of(speller)[i];
			*c = (char)(*c == '+' ? '-' : *c == '/' ? '_' : *c);
		}
	}
}

void forms_visit(struct slice value, form_visitor *visit, void *context)
{
	struct speller speller = {value, visit, context, {.limit = FORM_MAX, .sensitive = true}};

	if (value.length == 0)
		return;
	visit(value, context);
	spell_without_spaces(&speller);
	spell_hex(&speller);
	spell_spaced_hex(&speller);
	spell_json(&speller);
	for (size_t offset = 0; offset < 3; offset++)
		spell_base64(&speller, offset);
	buffer_release(&speller.form);
}
