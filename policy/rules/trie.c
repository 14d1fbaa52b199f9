#include "policy/rules/trie.h"

#include "base/hash.h"
#include "base/memory.h"
#include "policy/net/path.h"

#include <stdlib.h>

struct ending {
	const struct rule *rule;
	struct ending *next;
};

/* How many bytes a glob has before its first star and after its last. */
struct glob_ends {
	size_t head, tail;
	struct glob_ends *next;
};

struct trie {
	struct ending *endings;        /* the rules whose path ends here */
	struct table children;         /* all but `deep`, by their segment or glob */
	struct table globs;            /* chains of children, by the hash of their head and tail */
	struct glob_ends *end_lengths; /* every distinct pair among `globs` */
	struct trie *deep;             /* the child for ** */
	bool is_deep;

	struct slice glob; /* decoded, with a NUL for each star */
	uint64_t glob_key;
	struct trie *next_glob;
};

static uint64_t key_of_ends(struct slice segment, const struct glob_ends *ends)
{
	uint64_t head = ends->head ? hash_bytes(slice_head(segment, ends->head)) : 0;
	uint64_t tail = ends->tail ? hash_bytes(slice_skip(segment, segment.length - ends->tail)) : 0;

	return 3 * head + tail;
}

static const struct glob_ends *add_glob_ends(struct store *store, struct trie *parent,
                                             struct slice glob)
{
	struct glob_ends wanted = {.next = parent->end_lengths};

	while (glob.data[wanted.head])
		wanted.head++;
	while (glob.data[glob.length - 1 - wanted.tail])
		wanted.tail++;
	for (const struct glob_ends *ends = parent->end_lengths; ends; ends = ends->next)
		if (ends->head == wanted.head && ends->tail == wanted.tail)
			return ends;
	parent->end_lengths = STORE_NEW(store, struct glob_ends);
	*parent->end_lengths = wanted;
	return parent->end_lengths;
}

static void add_glob(struct store *store, struct trie *parent, struct trie *child,
                     struct slice glob)
{
	child->glob = glob;
	child->glob_key = key_of_ends(glob, add_glob_ends(store, parent, glob));
	child->next_glob = table_get(&parent->globs, KEY_OF(child->glob_key));
	store_put(store, &parent->globs, KEY_OF(child->glob_key), child);
}

static struct trie *add_child(struct store *store, struct trie *parent, struct slice segment)
{
	if (slice_equal(segment, SLICE("\0\0"))) {
		if (!parent->deep)
			parent->deep = STORE_NEW(store, struct trie);
		parent->deep->is_deep = true;
		return parent->deep;
	}

	struct trie *child = table_get(&parent->children, segment);
	if (!child) {
		child = STORE_NEW(store, struct trie);
		segment = arena_copy(&store->arena, segment);
		store_put(store, &parent->children, segment, child);
		if (slice_has(segment, '\0'))
			add_glob(store, parent, child, segment);
	}
	return child;
}

/* Stars turn into NULs before decoding, so that %2A stays an ordinary character. */
static struct trie *add_segment(struct store *store, struct trie *node, struct slice written,
                                unsigned flags)
{
	SCOPED(memory_release) char *bytes = slice_duplicate(written);

	for (size_t i = 0; i < written.length; i++)
		if (bytes[i] == '*')
			bytes[i] = '\0';

	struct slice rest =
		slice_make(bytes, path_decode(bytes, slice_make(bytes, written.length), flags));
	for (bool more = true; more;) {
		struct slice segment = rest;
		more = flags & PATH_SPLIT && slice_cut(&rest, '/', &segment);
		if (segment.length || !(flags & PATH_LOOSE))
			node = add_child(store, node, segment);
	}
	return node;
}

static void add_ending(struct store *store, struct trie *node, const struct rule *rule)
{
	struct ending *ending;

	for (ending = node->endings; ending; ending = ending->next) {
		if (strcmp(ending->rule->text, rule->text) == 0) {
			ending->rule = rule_narrower(ending->rule, rule);
			return;
		}
	}
	ending = STORE_NEW(store, struct ending);
	*ending = (struct ending){rule, node->endings};
	node->endings = ending;
}

void trie_add(struct store *store, struct trie **root, const struct rule *rule, unsigned flags)
{
	struct slice rest = slice_skip(rule->path, 1), written;

	if (!*root)
		*root = STORE_NEW(store, struct trie);

	struct trie *node = *root;
	for (bool more = rule_limits_paths(rule); more;) {
		more = slice_cut(&rest, '/', &written);
		node = add_segment(store, node, written, flags);
	}
	add_ending(store, node, rule);
}

/*
 * Each piece between stars matches at its first occurrence, which is never worse than a later one.
 */
static bool glob_matches(struct slice glob, struct slice segment)
{
	struct slice piece;

	slice_cut(&glob, '\0', &piece);
	if (!slice_take_prefix(&segment, piece))
		return false;
	while (slice_cut(&glob, '\0', &piece)) {
		size_t end = slice_find(segment, piece) + piece.length;
		if (end > segment.length)
			return false;
		segment = slice_skip(segment, end);
	}
	return slice_ends_with(segment, piece);
}

struct step {
	const struct trie *node;
	struct slice rest;
};

/* A stack of nodes still to visit. Only a tree with many overlapping globs needs the heap. */
struct walk {
	struct step room[16], *heap;
	size_t count, heap_capacity;
};

static void walk_release(struct walk *walk)
{
	free(walk->heap);
}

static struct step *walk_slot(struct walk *walk, size_t index)
{
	if (index < COUNT_OF(walk->room))
		return &walk->room[index];
	if (index >= walk->heap_capacity) {
		walk->heap_capacity = 2 * index;
		walk->heap = memory_resize(walk->heap, walk->heap_capacity, sizeof *walk->heap);
	}
	return &walk->heap[index];
}

static void walk_push(struct walk *walk, const struct trie *node, struct slice rest)
{
	if (node)
		*walk_slot(walk, walk->count++) = (struct step){node, rest};
}

static void walk_descend(struct walk *walk, const struct trie *node, struct slice rest)
{
	struct slice segment;

	slice_cut(&rest, '\0', &segment);
	if (node->is_deep) {
		bool has_children = node->children.count || node->deep;
		walk_push(walk, node, has_children ? rest : SLICE(""));
	}
	walk_push(walk, table_get(&node->children, segment), rest);
	for (const struct glob_ends *ends = node->end_lengths; ends && segment.length;
	     ends = ends->next) {
		if (ends->head + ends->tail > segment.length)
			continue;
		uint64_t key = key_of_ends(segment, ends);
		const struct trie *child = table_get(&node->globs, KEY_OF(key));
		for (; child; child = child->next_glob)
			if (glob_matches(child->glob, segment))
				walk_push(walk, child, rest);
	}
}

const struct rule *trie_match(const struct trie *root, struct slice segments, struct slice method,
                              bool any_case, const struct rule *after)
{
	SCOPED(walk_release) struct walk walk = {0};
	const struct rule *best = NULL;

	walk_push(&walk, root, segments);
	while (walk.count) {
		struct step step = *walk_slot(&walk, --walk.count);
		if (step.rest.length) {
			walk_descend(&walk, step.node, step.rest);
		} else {
			for (const struct ending *ending = step.node->endings; ending; ending = ending->next)
				if (rule_covers_method(ending->rule, method, any_case) &&
				    rule_is_after(ending->rule, after))
					best = rule_narrower(best, ending->rule);
		}
		walk_push(&walk, step.node->deep, step.rest);
	}
	return best;
}
