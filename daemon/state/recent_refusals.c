#include "daemon/state/recent_refusals.h"

#include "base/hash.h"
#include "base/json/writer.h"
#include "base/os/clock.h"

union image {
	struct recent_refusal refusal;
	uint64_t words[sizeof(struct recent_refusal) / sizeof(uint64_t)];
};

static uint64_t check_of(const union image *image, uint64_t number)
{
	const uint64_t key[2] = {number, 0};

	return hash_keyed(key, slice_make(image, sizeof *image));
}

void recent_add(struct recent *recent, enum reason reason, struct slice rule, struct slice host)
{
	bool is_rule = rule.length && rule.length <= RECENT_TEXT_MAX;
	union image image = {.words = {0}};
	struct buffer text = buffer_fixed(image.refusal.text, sizeof image.refusal.text);

	buffer_add(&text, is_rule ? rule : host);
	image.refusal.time = clock_wall();
	image.refusal.reason = reason;
	image.refusal.length = (uint16_t)buffer_length(&text);
	image.refusal.is_rule = is_rule;

	uint64_t number = atomic_fetch_add(&recent->count, 1);
	struct recent_slot *slot = &recent->slots[number % RECENT_COUNT];
	for (size_t i = 0; i < COUNT_OF(image.words); i++)
		atomic_store_explicit(&slot->words[i], image.words[i], memory_order_relaxed);
	atomic_store(&slot->check, check_of(&image, number));
}

void recent_clear(struct recent *recent)
{
	if (atomic_exchange(&recent->count, 0))
		for (size_t i = 0; i < RECENT_COUNT; i++)
			atomic_store(&recent->slots[i].check, 0);
}

static bool read_slot(struct recent *recent, uint64_t number, union image *image)
{
	struct recent_slot *slot = &recent->slots[number % RECENT_COUNT];
	uint64_t check = atomic_load(&slot->check);

	for (size_t i = 0; i < COUNT_OF(image->words); i++)
		image->words[i] = atomic_load_explicit(&slot->words[i], memory_order_relaxed);
	return check == check_of(image, number) && image->refusal.reason < REASON_NONE &&
	       image->refusal.length <= RECENT_TEXT_MAX;
}

static void describe(struct buffer *out, const struct recent_refusal *refusal)
{
	jsonw_open(out, NULL, '{');
	jsonw_time(out, "time", refusal->time);
	jsonw_text(out, "reason", reason_info((enum reason)refusal->reason)->name);
	if (refusal->length)
		jsonw_string(out, refusal->is_rule ? "rule" : "host",
		             slice_make(refusal->text, refusal->length));
	jsonw_close(out, '}');
}

void recent_describe(struct buffer *out, struct recent *recent)
{
	uint64_t count = atomic_load(&recent->count);
	union image image;

	jsonw_open(out, "refusals", '[');
	for (uint64_t age = 1; age <= count && age <= RECENT_COUNT; age++)
		if (read_slot(recent, count - age, &image))
			describe(out, &image.refusal);
	jsonw_close(out, ']');
}
