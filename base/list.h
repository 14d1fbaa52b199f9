/* A doubly linked list whose links are embedded in its items. Zeroed lists and links are ready. */
#pragma once

#include "base/macros.h"

#include <stdbool.h>

struct link {
	struct link *previous, *next;
	struct list *list; /* NULL while the link is on no list */
};

struct list {
	struct link *first, *last;
	size_t count;
};

/* Does nothing to a link that is on no list. */
static inline void list_remove(struct link *link)
{
	struct list *list = link->list;

	if (!list)
		return;
	*(link->previous ? &link->previous->next : &list->first) = link->next;
	*(link->next ? &link->next->previous : &list->last) = link->previous;
	list->count--;
	*link = (struct link){0};
}

/* Appends the link to `list`, after removing it from any list that it is on. */
static inline void list_append(struct list *list, struct link *link)
{
	list_remove(link);
	*link = (struct link){.previous = list->last, .list = list};
	*(list->last ? &list->last->next : &list->first) = link;
	list->last = link;
	list->count++;
}

static inline void *list_item(struct link *link, size_t offset)
{
	return link ? (char *)link - offset : NULL;
}

/* The item that holds `link` as its `member`, or NULL for a NULL link. */
#define LIST_ITEM(link, type, member) ((type *)list_item((link), offsetof(type, member)))

/* Loops over the list. The loop's body may remove or free `item`, but no other item. */
#define LIST_EACH(item, type, member, list)                                                        \
	for (__typeof__(type) *(item) = LIST_ITEM((list)->first, type, member), *item##_next;          \
	     (item) && (item##_next = LIST_ITEM((item)->member.next, type, member), true);             \
	     (item) = item##_next)
