#include "daemon/keeper/audit/audit_signer.h"

#include "base/json/writer.h"
#include "base/memory.h"
#include "base/os/clock.h"
#include "daemon/ipc/messages.h"
#include "daemon/keeper/audit/series.h"

#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

bool ledger_seal(struct ledger *ledger, struct audit_file *file,
                 const struct audit_position *position, bool last)
{
	char storage[1024];
	struct buffer line = buffer_fixed(storage, sizeof storage);

	if (!audit_file_seal(file, position, last, ledger->state->seal_key, &line))
		return false;
	seal_sender_send(&ledger->seals, ledger->folder, file, buffer_slice(&line), last);
	return true;
}

static bool create(struct ledger *ledger, struct audit_file *file, const char *role,
                   struct error *error)
{
	const char *previous = ledger->newest[0] ? ledger->newest : NULL;

	if (!audit_file_create(file, ledger->folder, role, previous, ledger->state->seal_key, error))
		return false;
	memcpy(ledger->newest, file->name, sizeof ledger->newest);
	return true;
}

bool ledger_create_file(struct ledger *ledger, struct audit_file *file, struct error *error)
{
	return create(ledger, file, "worker", error);
}

bool ledger_is_due(const struct ledger *ledger, const struct audit_file *file)
{
	bool is_old = clock_boot() - file->created >= ledger->terms.file_age;

	return file->sealed.bytes >= ledger->terms.file_size ||
	       (is_old && file->sealed.lines > file->start.lines) || audit_file_is_deleted(file);
}

bool ledger_continue(struct ledger *ledger, const struct audit_file *old, struct audit_file *next)
{
	struct error error;
	bool made = audit_file_continue(next, ledger->folder, old, ledger->newest,
	                                ledger->state->seal_key, &error);

	if (made)
		memcpy(ledger->newest, next->name, sizeof ledger->newest);
	if (audit_file_is_deleted(old) && (made || !ledger->cannot_continue))
		notice("the audit file %s was deleted while it was in use", old->name);
	if (!made && !ledger->cannot_continue)
		notice("%s", error.text);
	ledger->cannot_continue = !made;
	return made;
}

void ledger_note_finished(struct ledger *ledger)
{
	if (ledger->on_finished)
		task_schedule(ledger->on_finished);
}

bool ledger_open(struct ledger *ledger, const struct state *state, struct error *error)
{
	ledger->state = state;
	ledger->folder = memory_format("%s/%s", state->path, STATE_AUDIT_FOLDER);
	ledger->terms = (struct ledger_terms){.file_size = UINT64_MAX, .file_age = INT64_MAX};
	if (!create(ledger, &ledger->own, "keeper", error))
		return false;
	ledger->writer = audit_writer_new(ledger->own.log_fd, &ledger->own.start);
	return true;
}

static void write_own(struct ledger *ledger, bool last)
{
	if (!audit_commit(ledger->writer))
		notice("cannot write the audit log: %s", strerror(errno));
	else if (!ledger_seal(ledger, &ledger->own, audit_written(ledger->writer), last))
		notice("the audit file %s was cut while it was being written", ledger->own.name);
}

/* A failure leaves the present file in use. */
static void tend_own(struct ledger *ledger)
{
	struct audit_file next;

	if (!ledger_is_due(ledger, &ledger->own) || !audit_commit(ledger->writer) ||
	    !ledger_continue(ledger, &ledger->own, &next))
		return;
	write_own(ledger, true);
	audit_file_close(&ledger->own);
	ledger->own = next;
	audit_writer_move(ledger->writer, next.log_fd, &next.start);
}

void ledger_set_terms(struct ledger *ledger, const struct ledger_terms *terms)
{
	bool changed = terms->file_size != ledger->terms.file_size || terms->full != ledger->terms.full;

	ledger->terms = *terms;
	tend_own(ledger);
	LIST_EACH (series, struct series, link, &ledger->series) {
		series_tend(series);
		if (changed)
			series_send_terms(series);
	}
}

char *ledger_own_user(void)
{
	const struct passwd *entry = getpwuid(geteuid());

	return entry ? slice_duplicate(slice_of(entry->pw_name)) : memory_format("%u", geteuid());
}

void ledger_record_act(struct ledger *ledger, const struct policy *policy, struct audit_call act)
{
	tend_own(ledger);
	act.id = audit_new_id(ledger->writer);
	act.time = clock_wall();
	act.kind = AUDIT_ADMIN;
	act.policy = slice_of(policy->digest);
	audit_whole(ledger->writer, &act,
	            &(struct audit_outcome){.reason = REASON_NONE, .complete = true});
	write_own(ledger, false);
}

void ledger_record(struct ledger *ledger, const char *action, const char *user,
                   const struct policy *policy, const struct error *failure)
{
	SCOPED(buffer_release) struct buffer detail = buffer_growing(8 * sizeof failure->text);

	if (failure) {
		jsonw_open(&detail, NULL, '{');
		jsonw_text(&detail, "error", failure->text);
		jsonw_close(&detail, '}');
	}
	struct audit_call act = {
		.reason = failure ? REASON_MALFORMED : REASON_NONE,
		.method = slice_of(action),
		.user = slice_of(user),
		.detail = buffer_slice(&detail),
	};
	ledger_record_act(ledger, policy, act);
}

void ledger_close(struct ledger *ledger)
{
	if (ledger->writer) {
		write_own(ledger, true);
		audit_writer_free(STEAL(ledger->writer));
		audit_file_close(&ledger->own);
	}
	seal_sender_close(&ledger->seals);
	free(STEAL(ledger->folder));
}
