#include "policy/file/audit.h"

#include "base/text/number.h"

enum {
	MAX_SIZE_LEAST = 4096
};

static bool read_max_size(struct loader *loader, const struct node *value, void *into)
{
	uint64_t *size = &((struct retention_spec *)into)->max_size;

	if (!loader_expect_text(loader, value))
		return false;
	return (number_parse_size(value->text, size) && *size >= MAX_SIZE_LEAST) ||
	       loader_fail(loader, value,
	                   "max_size takes a size of at least 4KiB, such as 500MiB or 10GiB; not "
	                   "\"%.100s\"",
	                   value->text.data);
}

static bool read_keep(struct loader *loader, const struct node *value, void *into)
{
	return loader_duration(loader, value, &((struct retention_spec *)into)->keep);
}

static bool read_when_full(struct loader *loader, const struct node *value, void *into)
{
	struct retention_spec *spec = into;

	if (!loader_expect_text(loader, value))
		return false;
	spec->drops_oldest = slice_equal(value->text, SLICE("drop_oldest"));
	if (!spec->drops_oldest && !slice_equal(value->text, SLICE("refuse")))
		return loader_fail(loader, value, "when_full is refuse or drop_oldest, not \"%.100s\"",
		                   value->text.data);
	return spec->max_size || !spec->drops_oldest ||
	       loader_fail(loader, value,
	                   "drop_oldest needs max_size, which says when the log is full");
}

bool read_audit(struct loader *loader, const struct node *value, void *into)
{
	static const struct key keys[] = {
		{"max_size", read_max_size},
		{"keep", read_keep},
		{"when_full", read_when_full},
		{0},
	};

	return loader_keys(loader, value, keys, &((struct policy *)into)->audit);
}
