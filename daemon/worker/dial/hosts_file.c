#include "daemon/worker/dial/hosts_file.h"

struct line {
	struct address address;
	struct line *next; /* for the same name */
};

static struct slice next_word(struct slice *text)
{
	size_t length = 0;

	*text = slice_trim(*text);
	while (length < text->length && !slice_has(SLICE(" \t\r"), text->data[length]))
		length++;
	struct slice word = slice_head(*text, length);
	*text = slice_skip(*text, length);
	return word;
}

static void add_name(struct hosts_file *file, const struct host *host,
                     const struct address *address)
{
	struct line *line = ARENA_NEW(&file->arena, struct line, 1);
	struct line *first = table_get(&file->names, host_slice(host));

	line->address = *address;
	if (first) {
		line->next = first->next;
		first->next = line;
	} else {
		table_put(&file->names, arena_copy(&file->arena, host_slice(host)), line);
	}
}

void hosts_file_load(struct hosts_file *file, struct slice text)
{
	hosts_file_release(file);
	for (struct slice line, entry; text.length;) {
		struct address address;
		struct host host;

		slice_cut(&text, '\n', &line);
		slice_cut(&line, '#', &entry);
		if (!address_parse(next_word(&entry), &address))
			continue;
		for (struct slice name; (name = next_word(&entry)).length;)
			if (host_parse(name, &host))
				add_name(file, &host, &address);
	}
}

void hosts_file_release(struct hosts_file *file)
{
	table_release(&file->names);
	arena_release(&file->arena);
}

bool hosts_file_find(const struct hosts_file *file, const struct host *host, struct answer *answer)
{
	const struct line *line = table_get(&file->names, host_slice(host));

	for (; line && answer->count < ANSWER_MAX; line = line->next)
		answer->addresses[answer->count++] = line->address;
	return answer->count > 0;
}
