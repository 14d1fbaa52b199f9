#include "daemon/audit/record.h"

#include "daemon/audit/fields.h"

static void copy_slice(struct arena *arena, struct slice *slice)
{
	*slice = arena_copy(arena, *slice);
}

/* These give the code that copies one row of fields.h. */
#define COPY(name, type, source, ...) COPY_##source(name, type)
#define COPY_COMPUTED(name, type)
#define COPY_MEMBER(name, type) COPY_##type(name)
#define COPY_TEXT(name) copy_slice(arena, &copy.name);
#define COPY_OBJECT COPY_TEXT
#define COPY_NAMES COPY_TEXT
#define COPY_NUMBER(name)
#define COPY_TOTAL(name)

struct audit_call audit_call_copy(struct arena *arena, const struct audit_call *call)
{
	struct audit_call copy = *call;
	struct slice *secrets = ARENA_NEW(arena, struct slice, call->secret_count);

	AUDIT_CALL_FIELDS(COPY)
	/* The writer computes fields from these members. */
	copy_slice(arena, &copy.method);
	copy_slice(arena, &copy.name);
	copy_slice(arena, &copy.path);
	copy_slice(arena, &copy.detail);
	if (call->origin)
		copy.origin =
			memcpy(ARENA_NEW(arena, struct origin, 1), call->origin, sizeof *call->origin);
	for (size_t i = 0; i < call->secret_count; i++)
		secrets[i] = arena_copy(arena, call->secrets[i]);
	copy.secrets = secrets;
	return copy;
}

struct audit_outcome audit_outcome_copy(struct arena *arena, const struct audit_outcome *outcome)
{
	struct audit_outcome copy = *outcome;

	AUDIT_OUTCOME_FIELDS(COPY)
	copy_slice(arena, &copy.model);
	copy_slice(arena, &copy.detail);
	return copy;
}
