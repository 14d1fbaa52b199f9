#include "daemon/audit/verify/verify.h"

#include "daemon/audit/format.h"
#include "daemon/audit/read/listing.h"
#include "daemon/audit/verify/pair.h"

const char *verify_kind_name(enum verify_kind kind)
{
	static const char *const names[] = {
		[VERIFY_EDITED] = "edited",
		[VERIFY_REMOVED] = "removed",
		[VERIFY_REORDERED] = "reordered",
		[VERIFY_INSERTED] = "inserted",
		[VERIFY_REWRITTEN] = "rewritten",
		[VERIFY_CUT] = "cut",
		[VERIFY_MISSING] = "missing",
		[VERIFY_RENAMED] = "renamed",
		[VERIFY_BAD_SIGNATURE] = "bad_signature",
		[VERIFY_UNSEALED] = "unsealed",
	};

	return names[kind];
}

static void verification_release(struct verification *verification)
{
	audit_dropped_release(&verification->dropped);
	table_release(&verification->missing);
	table_release(&verification->unclosed);
	arena_release(&verification->arena);
}

static bool is_any(void *context, struct slice name)
{
	(void)context;
	(void)name;
	return true;
}

/*
 * Loads its own copy of the note, because the verification's copy is reloaded whenever a file is
 * missing.
 */
static void check_dropped(struct verification *verification)
{
	SCOPED(audit_dropped_release) struct audit_dropped dropped = {0};

	if (!verification_finds(verification, AUDIT_DROPPED_FILE, "", NULL))
		return;
	verification->totals.has_dropped =
		audit_dropped_load(&dropped, verification->job->folder, verification->job->public_key);
	if (!verification->totals.has_dropped)
		verification_report(verification, VERIFY_BAD_SIGNATURE, AUDIT_DROPPED_FILE, "", 0,
		                    "it is damaged, or was not signed with this key");
	for (size_t i = 0; i < dropped.spared_count; i++)
		verification_expect(verification, slice_of(dropped.spared[i]), AUDIT_DROPPED_FILE);
}

static bool check_pairs(struct verification *verification, const struct audit_listing *listing,
                        struct error *error)
{
	const char *before = "";
	uint64_t size;

	for (size_t i = 0; i < listing->count; before = listing->names[i++].data)
		if (strcmp(listing->names[i].data, before) != 0 &&
		    verification_finds(verification, listing->names[i].data, AUDIT_LOG_ENDING, &size))
			verification->bytes_total += size;
	before = "";
	for (size_t i = 0; i < listing->count; before = listing->names[i++].data)
		if (strcmp(listing->names[i].data, before) != 0 &&
		    !pair_verify(verification, listing->names[i].data, error))
			return false;
	return true;
}

bool verify_folder(const struct verify_job *job, struct verify_totals *totals, struct error *error)
{
	SCOPED(verification_release) struct verification verification = {.job = job};
	SCOPED(audit_listing_release) struct audit_listing listing = {0};

	if (!audit_listing_add(&listing, job->folder, AUDIT_LOG_ENDING, is_any, NULL, error) ||
	    !audit_listing_add(&listing, job->folder, AUDIT_SEALS_ENDING, is_any, NULL, error))
		return false;
	if (listing.count == 0)
		return error_set(error, "there are no audit files in %s", job->folder);
	check_dropped(&verification);
	if (!check_pairs(&verification, &listing, error))
		return false;
	*totals = verification.totals;
	totals->has_dropped |= verification.dropped.through != NULL;
	return true;
}
