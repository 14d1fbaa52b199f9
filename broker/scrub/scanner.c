#include "broker/scrub/scanner.h"

#include "base/buffer.h"
#include "base/codec/encoding.h"
#include "base/memory.h"
#include "broker/scrub/escape_sieve.h"
#include "broker/scrub/forms.h"
#include "broker/scrub/sieve.h"

#include <stdlib.h>

enum {
	/* The search for escapes looks only this far ahead, since a match discards the rest of it. */
	LOOK_AHEAD = 1024,
	WIDTHS_KEPT = sizeof(uint64_t),
};

/* A character that a named reference may stand for. */
struct nameable {
	uint8_t length;
	char bytes[4];
};

/* A node of the trie, in which few nodes have several children. Index 0 is the root, or no link. */
struct node {
	uint32_t child, sibling;
	uint32_t fallback; /* a proper suffix in the trie; no longer one has a child that this lacks */
	uint32_t depth;
	uint32_t match; /* the length of the longest form that ends here, or 0 */
	uint16_t value; /* the index of that form's value */
	uint8_t byte;
};

struct scanner {
	size_t references;
	uint16_t adding; /* the index of the value whose forms are being added */
	struct buffer storage;
	struct node *nodes;
	uint32_t of_root[UINT8_MAX + 1];
	struct sieve sieve; /* the two sieves rule out most text */
	struct escape_sieve escape_sieve;
	bool forks[UINT8_MAX + 1];  /* whether a byte starts a second branch */
	bool occurs[UINT8_MAX + 1]; /* whether a byte occurs in any form */
	struct buffer nameables;    /* the distinct `struct nameable` items in the forms */
};

static uint32_t child_of(const struct scanner *scanner, uint32_t parent, uint8_t byte)
{
	uint32_t child = parent ? scanner->nodes[parent].child : scanner->of_root[byte];

	while (parent && child && scanner->nodes[child].byte != byte)
		child = scanner->nodes[child].sibling;
	return child;
}

static uint32_t step(const struct scanner *scanner, uint32_t state, uint8_t byte)
{
	uint32_t next;

	while (!(next = child_of(scanner, state, byte)) && state)
		state = scanner->nodes[state].fallback;
	return next;
}

static size_t node_count(const struct scanner *scanner)
{
	return buffer_length(&scanner->storage) / sizeof(struct node);
}

static uint32_t add_node(struct scanner *scanner, struct node node)
{
	buffer_add(&scanner->storage, slice_make(&node, sizeof node));
	scanner->nodes = memory_require(scanner->storage.overflowed ? NULL : scanner->storage.data);
	return (uint32_t)node_count(scanner) - 1;
}

static void add_nameable(struct scanner *scanner, struct slice text)
{
	struct nameable nameable = {.length = (uint8_t)escape_nameable_length(text)};
	struct slice known = buffer_slice(&scanner->nameables);

	if (nameable.length == 0)
		return;
	slice_copy(nameable.bytes, slice_head(text, nameable.length));
	for (size_t at = 0; at < known.length; at += sizeof nameable)
		if (memcmp(known.data + at, &nameable, sizeof nameable) == 0)
			return;
	buffer_add(&scanner->nameables, slice_make(&nameable, sizeof nameable));
}

static void add_form(struct slice form, void *context)
{
	struct scanner *scanner = context;
	uint32_t state = 0;

	for (uint32_t i = 0; i < form.length; i++) {
		uint8_t byte = (uint8_t)form.data[i];
		uint32_t next = child_of(scanner, state, byte);
		scanner->occurs[byte] = true;
		add_nameable(scanner, slice_skip(form, i));
		if (!next) {
			next = add_node(scanner, (struct node){.sibling = scanner->nodes[state].child,
			                                       .depth = i + 1,
			                                       .byte = byte});
			scanner->nodes[state].child = next;
		}
		if (!state)
			scanner->of_root[byte] = next;
		state = next;
	}
	if (!scanner->nodes[state].match) {
		scanner->nodes[state].value = scanner->adding;
		sieve_add(&scanner->sieve, form);
		escape_sieve_add(&scanner->escape_sieve, form);
	}
	scanner->nodes[state].match = (uint32_t)form.length;
}

static bool has_children_of(const struct scanner *scanner, uint32_t node, uint32_t other)
{
	const struct node *nodes = scanner->nodes;

	for (uint32_t child = nodes[other].child; child; child = nodes[child].sibling)
		if (!child_of(scanner, node, nodes[child].byte))
			return false;
	return true;
}

/*
 * Breadth first, so that each node's suffixes are linked before it is. The second pass skips each
 * suffix that must fail on the same byte (Knuth, Morris and Pratt, 1977). Without it, each branch
 * would walk through the whole of a repetitive secret at every escape.
 */
static void link_fallbacks(struct scanner *scanner)
{
	SCOPED(memory_release) uint32_t *queue = memory_new(node_count(scanner), sizeof *queue);
	struct node *nodes = scanner->nodes;

	for (size_t next = 0, end = 1; next < end; next++) {
		uint32_t parent = queue[next];
		for (uint32_t child = nodes[parent].child; child; child = nodes[child].sibling) {
			struct node *node = &nodes[child];
			node->fallback = parent ? step(scanner, nodes[parent].fallback, node->byte) : 0;
			node->value = node->match ? node->value : nodes[node->fallback].value;
			node->match = node->match ? node->match : nodes[node->fallback].match;
			queue[end++] = child;
		}
	}
	for (size_t i = 1; i < node_count(scanner); i++) {
		struct node *node = &nodes[queue[i]];
		if (node->fallback && has_children_of(scanner, queue[i], node->fallback))
			node->fallback = nodes[node->fallback].fallback;
	}
}

struct scanner *scanner_new(const struct slice *values, size_t count)
{
	struct scanner *scanner = NEW(struct scanner);

	scanner->references = 1;
	scanner->storage = (struct buffer){.limit = UINT32_MAX, .sensitive = true};
	scanner->nameables = scanner->storage;
	add_node(scanner, (struct node){0});
	for (size_t i = 0; i < count; i++) {
		scanner->adding = (uint16_t)i;
		forms_visit(values[i], add_form, scanner);
		scanner->escape_sieve.takes_plus |= slice_has(values[i], ' ');
	}
	for (unsigned byte = 0; byte <= UINT8_MAX; byte++)
		scanner->forks[byte] = escape_starts_with((uint8_t)byte);
	scanner->forks['+'] = scanner->escape_sieve.takes_plus;
	link_fallbacks(scanner);
	sieve_close(&scanner->sieve);
	escape_sieve_close(&scanner->escape_sieve);
	return scanner;
}

struct scanner *scanner_retain(struct scanner *scanner)
{
	if (scanner)
		scanner->references++;
	return scanner;
}

void scanner_drop(struct scanner *scanner)
{
	if (!scanner || --scanner->references)
		return;
	buffer_release(&scanner->storage);
	buffer_release(&scanner->nameables);
	sieve_release(&scanner->sieve);
	explicit_bzero(scanner, sizeof *scanner);
	free(scanner);
}

size_t scanner_size(const struct scanner *scanner)
{
	return sizeof *scanner + buffer_length(&scanner->storage) + buffer_length(&scanner->nameables) +
	       sieve_size(&scanner->sieve);
}

size_t scanner_shortest(const struct scanner *scanner)
{
	return scanner->sieve.shortest;
}

/*
 * Returns how many bytes of text the last `depth` bytes of a branch's path consumed. Beyond
 * WIDTHS_KEPT the result may be too large, so masking may start early but never late.
 */
static uint32_t length_of_last(const struct scanner *scanner, const struct scan_branch *branch,
                               uint32_t depth)
{
	uint32_t length = 0;

	if (depth > WIDTHS_KEPT)
		return (uint32_t)size_min(branch->length - (scanner->nodes[branch->node].depth - depth),
		                          (size_t)(depth + 1) * ESCAPE_MAX);
	for (uint32_t i = 0; i < depth; i++)
		length += (uint8_t)(branch->widths >> 8 * i);
	return length;
}

/* Reads the bytes of one character, which took `width` bytes of the text. */
static struct scan_branch advance(const struct scanner *scanner, struct scan_branch branch,
                                  struct slice bytes, size_t width)
{
	for (size_t i = 0; i < bytes.length; i++) {
		uint32_t node = step(scanner, branch.node, (uint8_t)bytes.data[i]);
		uint32_t own_width = i ? 1 : (uint32_t)(width - (bytes.length - 1));
		uint32_t length =
			node ? length_of_last(scanner, &branch, scanner->nodes[node].depth - 1) + own_width : 0;
		branch = (struct scan_branch){
			.node = node, .length = length, .widths = branch.widths << 8 | own_width};
	}
	return branch;
}

/*
 * Of two branches at the same node, this keeps the longer. If there are too many branches, it keeps
 * the deepest. It omits a branch at the root, because every other branch falls back to the root.
 */
static void add_branch(const struct scanner *scanner, struct scan_branches *branches,
                       struct scan_branch branch)
{
	struct scan_branch *shallowest = branches->items;

	if (!branch.node && !branch.high_surrogate)
		return;
	for (struct scan_branch *other = branches->items; other < branches->items + branches->count;
	     other++) {
		if (other->node == branch.node && other->high_surrogate == branch.high_surrogate) {
			*other = branch.length > other->length ? branch : *other;
			return;
		}
		if (scanner->nodes[other->node].depth < scanner->nodes[shallowest->node].depth)
			shallowest = other;
	}
	if (branches->count < SCAN_BRANCHES_MAX)
		branches->items[branches->count++] = branch;
	else if (scanner->nodes[branch.node].depth > scanner->nodes[shallowest->node].depth)
		*shallowest = branch;
}

static void read_code_point(const struct scanner *scanner, struct scan_branch from,
                            uint32_t code_point, size_t width, struct scan_branches *next)
{
	char room[4];
	struct buffer bytes = buffer_fixed(room, sizeof room);

	if (from.high_surrogate) {
		code_point = utf16_join(from.high_surrogate, code_point);
		width += from.high_surrogate_width;
	} else if (utf16_is_high(code_point)) {
		from.high_surrogate = (uint16_t)code_point;
		from.high_surrogate_width = (uint16_t)width;
		add_branch(scanner, next, from);
		return;
	}
	utf8_encode(&bytes, code_point);
	add_branch(scanner, next, advance(scanner, from, buffer_slice(&bytes), width));
}

/* A named reference matches every character that may have a name, so no name table is needed. */
static void read_escape(const struct scanner *scanner, struct scan_branch from,
                        struct escape escape, struct scan_branches *next)
{
	struct slice nameables = buffer_slice(&scanner->nameables);
	uint8_t byte = (uint8_t)escape.value;
	bool is_low_surrogate = escape.kind == ESCAPE_CODE_POINT && utf16_is_low(escape.value);

	if (from.high_surrogate && !is_low_surrogate)
		from = (struct scan_branch){0};
	if (escape.kind == ESCAPE_CODE_POINT)
		read_code_point(scanner, from, escape.value, escape.width, next);
	if (escape.kind == ESCAPE_BYTE)
		add_branch(scanner, next, advance(scanner, from, slice_make(&byte, 1), escape.width));
	for (size_t at = 0; escape.kind == ESCAPE_NAMED && at < nameables.length;
	     at += sizeof(struct nameable)) {
		const struct nameable *nameable = (const struct nameable *)(nameables.data + at);
		add_branch(
			scanner, next,
			advance(scanner, from, slice_make(nameable->bytes, nameable->length), escape.width));
	}
}

/* An empty set stands for the branch at the root. */
static void read_in_each(const struct scanner *scanner, const struct scan_branches *from,
                         struct escape escape, struct scan_branches *next)
{
	if (from->count == 0)
		read_escape(scanner, (struct scan_branch){0}, escape, next);
	for (size_t i = 0; i < from->count; i++)
		read_escape(scanner, from->items[i], escape, next);
}

/* Adds a byte to the incomplete escape. If that completes it, adds its branches to `next`. */
static void continue_escape(const struct scanner *scanner, struct scan *scan, uint8_t byte,
                            struct scan_branches *next)
{
	scan->escape[scan->escape_length++] = (char)byte;
	struct escape escape = escape_parse(slice_make(scan->escape, scan->escape_length));

	if (escape.kind == ESCAPE_INCOMPLETE)
		return;
	if (escape.kind != ESCAPE_INVALID)
		read_in_each(scanner, &scan->before_escape, escape, next);
	scan->escape_length = 0;
}

static void copy_branches(struct scan_branches *to, const struct scan_branches *from)
{
	to->count = from->count;
	memcpy(to->items, from->items, from->count * sizeof *from->items);
}

/* Advances every branch by one byte. Returns the length of the longest match, or 0. */
static size_t step_branches(const struct scanner *scanner, struct scan *scan, uint8_t byte)
{
	struct scan_branches *now = &scan->now, next = {0};
	size_t match = 0;

	add_branch(scanner, now,
	           (struct scan_branch){.node = scan->node,
	                                .length = scanner->nodes[scan->node].depth,
	                                .widths = UINT64_MAX / UINT8_MAX /* each is 1 */});
	scan->node = 0;
	read_in_each(scanner, now, (struct escape){ESCAPE_BYTE, byte, 1}, &next);
	if (byte == '+' && scanner->forks[byte])
		read_in_each(scanner, now, (struct escape){ESCAPE_BYTE, ' ', 1}, &next);
	if (scan->escape_length)
		continue_escape(scanner, scan, byte, &next);
	if (escape_starts_with(byte)) {
		copy_branches(&scan->before_escape, now);
		scan->escape[0] = (char)byte;
		scan->escape_length = 1;
	}
	copy_branches(now, &next);

	for (const struct scan_branch *branch = now->items; branch < now->items + now->count; branch++)
		if (!branch->high_surrogate)
			match = size_max(match,
			                 length_of_last(scanner, branch, scanner->nodes[branch->node].match));
	if (now->count == 1 && !now->items[0].high_surrogate &&
	    now->items[0].length == scanner->nodes[now->items[0].node].depth) {
		scan->node = now->items[0].node;
		now->count = 0;
	}
	return match;
}

static bool is_plain(const struct scan *scan)
{
	return !scan->now.count && !scan->escape_length;
}

static size_t step_plain(const struct scanner *scanner, struct scan *scan, uint8_t byte)
{
	scan->node = step(scanner, scan->node, byte);
	return scanner->nodes[scan->node].match;
}

/* Reads the text's first byte. An escape of a byte that is in no form starts no second branch. */
__attribute__((noinline)) static size_t
step_near_escape(const struct scanner *scanner, struct scan *scan, const char *text, size_t length)
{
	uint8_t byte = (uint8_t)text[0];

	if (is_plain(scan) && escape_starts_with(byte)) {
		struct escape escape = escape_parse(slice_make(text, length));
		if (escape.kind == ESCAPE_BYTE ? !scanner->occurs[escape.value]
		                               : escape.kind == ESCAPE_INVALID)
			return step_plain(scanner, scan, byte);
	}
	return step_branches(scanner, scan, byte);
}

/* Like sieve_skip(), but allows for escapes: the sieve treats one as the end of the text. */
__attribute__((noinline)) static size_t skip(const struct scanner *scanner, struct slice text,
                                             size_t at)
{
	for (;;) {
		size_t horizon = size_min(at + LOOK_AHEAD, text.length);
		size_t end = escape_sieve_find(&scanner->escape_sieve, text, at, horizon);

		at = sieve_skip(&scanner->sieve, slice_head(text, end), at);
		if (end < horizon || end == text.length || at + SIEVE_HEAD <= end)
			return at;
	}
}

/*
 * The automaton reads only the text that the sieves cannot rule out, which ends at
 * `candidates_end`. Once every partial match starts after that offset, the sieves resume at the
 * start of the longest one. This goes back by less than a stride, so the work stays linear.
 */
size_t scanner_next_within(const struct scanner *scanner, struct scan *scan, struct slice *text,
                           size_t *budget)
{
	const size_t stride = scanner->sieve.stride;
	const struct slice all = *text;
	size_t at = 0, match = 0, candidates_end = 0;

	while (at < all.length && !match && *budget) {
		size_t depth = scanner->nodes[scan->node].depth;
		if (at >= candidates_end + depth && depth < stride && is_plain(scan)) {
			at = skip(scanner, all, at - depth);
			/* Nothing can be skipped within a stride of the end. */
			candidates_end = at + 2 * stride < all.length ? at + stride : all.length;
			scan->node = 0;
		}
		if (!is_plain(scan) || scanner->forks[(uint8_t)all.data[at]]) {
			match = step_near_escape(scanner, scan, all.data + at, all.length - at);
			at++;
			--*budget;
			continue;
		}
		do
			match = step_plain(scanner, scan, (uint8_t)all.data[at++]);
		while (!match && at < candidates_end && !scanner->forks[(uint8_t)all.data[at]]);
	}
	*text = slice_skip(all, at);
	return match;
}

size_t scanner_next(const struct scanner *scanner, struct scan *scan, struct slice *text)
{
	return scanner_next_within(scanner, scan, text, &(size_t){SIZE_MAX});
}

size_t scanner_matched(const struct scanner *scanner, const struct scan *scan)
{
	const struct node *longest = &scanner->nodes[scan->node];

	for (size_t i = 0; i < scan->now.count; i++)
		if (scanner->nodes[scan->now.items[i].node].match > longest->match)
			longest = &scanner->nodes[scan->now.items[i].node];
	return longest->value;
}

bool scanner_rules_out(const struct scanner *scanner, struct slice text)
{
	/* No escape is shorter than what it stands for. */
	return text.length < scanner->sieve.shortest ||
	       text.length - skip(scanner, text, 0) < scanner->sieve.shortest;
}

/* Returns the length of the longest suffix of the node's path that more text could extend. */
static uint32_t open_depth(const struct scanner *scanner, uint32_t node)
{
	while (node && !scanner->nodes[node].child)
		node = scanner->nodes[node].fallback;
	return scanner->nodes[node].depth;
}

static size_t longest_tail(const struct scanner *scanner, const struct scan_branches *branches)
{
	size_t tail = 0;

	for (size_t i = 0; i < branches->count; i++) {
		const struct scan_branch *branch = &branches->items[i];
		tail = size_max(tail, length_of_last(scanner, branch, open_depth(scanner, branch->node)) +
		                          branch->high_surrogate_width);
	}
	return tail;
}

size_t scanner_tail(const struct scanner *scanner, const struct scan *scan)
{
	size_t tail = size_max(open_depth(scanner, scan->node), longest_tail(scanner, &scan->now));

	if (!scan->escape_length)
		return tail;
	return size_max(tail, longest_tail(scanner, &scan->before_escape) + scan->escape_length);
}

bool scanner_knows(const struct scanner *scanner, struct slice value)
{
	uint32_t state = 0;

	for (size_t i = 0; i < value.length; i++)
		state = step(scanner, state, (uint8_t)value.data[i]);
	return scanner->nodes[state].match == value.length;
}
