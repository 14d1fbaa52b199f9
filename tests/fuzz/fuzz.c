#include "tests/fuzz/fuzz.h"

#include "base/hash.h"
#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/types.h>

struct loan {
	struct loan *next;
	struct buffer buffer;
	char *block;
};

struct arena fuzz_arena;
struct chance fuzz_chance;
static struct loan *loans;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Replaces the kernel's random bytes, so that a run can be repeated. */
ssize_t repeatable_random(void *out, size_t count, unsigned flags) REPLACES(getrandom);

ssize_t repeatable_random(void *out, size_t count, unsigned flags)
{
	static struct chance chance = {1};

	(void)flags;
	for (size_t i = 0; i < count; i++)
		((uint8_t *)out)[i] = (uint8_t)chance_below(&chance, 256);
	return (ssize_t)count;
}

void fuzz_fail(const char *file, int line, const char *condition)
{
	fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, condition);
	abort();
}

static struct loan *new_loan(void)
{
	struct loan *loan = ARENA_NEW(&fuzz_arena, struct loan, 1);

	loan->next = loans;
	return loans = loan;
}

struct buffer *fuzz_buffer(void)
{
	struct loan *loan = new_loan();

	loan->buffer = buffer_growing(64 * 1024 * 1024);
	return &loan->buffer;
}

struct slice fuzz_copy(struct slice bytes)
{
	if (bytes.length == 0)
		return (struct slice){0};
	char *block = new_loan()->block = memory_new(bytes.length, 1);
	return slice_make(memcpy(block, bytes.data, bytes.length), bytes.length);
}

size_t fuzz_arrival(size_t left, bool in_pieces)
{
	if (!in_pieces || left == 0)
		return left;
	size_t most = chance_below(&fuzz_chance, 4) ? 4 : 1 + left / 4;
	return size_min(left, 1 + chance_below(&fuzz_chance, most));
}

struct slice fuzz_part(struct slice *input)
{
	struct slice part = slice_head(*input, slice_find(*input, SLICE("~~")));

	*input = slice_skip(*input, part.length + 2);
	return fuzz_copy(part);
}

enum reason fuzz_filter(struct filter *filter, struct slice input, bool in_pieces,
                        struct buffer *out)
{
	enum reason reason = REASON_NONE;

	while ((input.length || filter->is_paused) && reason == REASON_NONE) {
		size_t count = input.length ? fuzz_arrival(input.length, in_pieces) : 0;
		filter->is_paused = false;
		reason = filter->kind->feed(filter, fuzz_copy(slice_head(input, count)), out);
		input = slice_skip(input, filter->is_paused ? count - filter->unread : count);
	}
	if (reason == REASON_NONE && filter->kind->finish)
		reason = filter->kind->finish(filter, out);
	while (filter->is_paused && reason == REASON_NONE) {
		filter->is_paused = false;
		reason = filter->kind->feed(filter, SLICE(""), out);
	}
	filter_free(filter);
	return reason;
}

struct policy *fuzz_load(struct slice text, struct error *error)
{
	struct policy_input input = {.path = SLICE("/made-up/keymoat.yaml"), .text = text};
	struct policy *policy = policy_load(&input, error);

	policy_input_release(&input);
	return policy;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint64_t key[2] = {0};
	struct slice input = slice_make(data, size);

	fuzz_chance = (struct chance){hash_keyed(key, input) | 1};
	fuzz_one(input);
	for (; loans; loans = loans->next) {
		buffer_release(&loans->buffer);
		free(loans->block);
	}
	arena_release(&fuzz_arena);
	return 0;
}
