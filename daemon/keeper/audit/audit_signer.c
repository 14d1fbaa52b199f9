#include "daemon/keeper/audit/audit_signer.h"

#include "base/json/writer.h"
#include "base/memory.h"
#include "base/os/clock.h"
#include "daemon/audit/write/subject.h"

#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

bool audit_signer_seal(struct audit_signer *audit_signer, struct audit_file *file,
                       const struct audit_position *position, bool last)
{
	char storage[1024];
	struct buffer line = buffer_fixed(storage, sizeof storage);

	if (!audit_file_seal(file, position, last, audit_signer->state->seal_key, &line))
		return false;
	seal_sender_send(&audit_signer->seals, audit_signer->folder, file, buffer_slice(&line), last);
	return true;
}

static bool create(struct audit_signer *audit_signer, struct audit_file *file, const char *role,
                   struct error *error)
{
	const char *previous = audit_signer->newest[0] ? audit_signer->newest : NULL;

	if (!audit_file_create(file, audit_signer->folder, role, previous,
	                       audit_signer->state->seal_key, error))
		return false;
	memcpy(audit_signer->newest, file->name, sizeof audit_signer->newest);
	return true;
}

bool audit_signer_create_file(struct audit_signer *audit_signer, struct audit_file *file,
                              struct error *error)
{
	return create(audit_signer, file, "worker", error);
}

bool audit_signer_is_due(const struct audit_signer *audit_signer, const struct audit_file *file)
{
	bool is_old = clock_boot() - file->created >= audit_signer->terms.file_age;

	return file->sealed.bytes >= audit_signer->terms.file_size ||
	       (is_old && file->sealed.lines > file->start.lines) || audit_file_is_deleted(file);
}

bool audit_signer_continue(struct audit_signer *audit_signer, const struct audit_file *old,
                           struct audit_file *next)
{
	struct error error;
	bool made = audit_file_continue(next, audit_signer->folder, old, audit_signer->newest,
	                                audit_signer->state->seal_key, &error);

	if (made)
		memcpy(audit_signer->newest, next->name, sizeof audit_signer->newest);
	if (audit_file_is_deleted(old) && (made || !audit_signer->cannot_continue))
		notice("the audit file %s was deleted while it was in use", old->name);
	if (!made && !audit_signer->cannot_continue)
		notice("%s", error.text);
	audit_signer->cannot_continue = !made;
	return made;
}

void audit_signer_note_finished(struct audit_signer *audit_signer)
{
	if (audit_signer->on_finished)
		task_schedule(audit_signer->on_finished);
}

bool audit_signer_open(struct audit_signer *audit_signer, const struct state *state,
                       struct error *error)
{
	audit_signer->state = state;
	audit_signer->folder = memory_format("%s/%s", state->path, STATE_AUDIT_FOLDER);
	audit_signer->terms =
		(struct audit_signer_terms){.file_size = UINT64_MAX, .file_age = INT64_MAX};
	if (!create(audit_signer, &audit_signer->own, "keeper", error))
		return false;
	audit_signer->writer = audit_writer_new(audit_signer->own.log_fd, &audit_signer->own.start);
	return true;
}

static void write_own(struct audit_signer *audit_signer, bool last)
{
	if (!audit_commit(audit_signer->writer))
		notice("cannot write the audit log: %s", strerror(errno));
	else if (!audit_signer_seal(audit_signer, &audit_signer->own,
	                            audit_written(audit_signer->writer), last))
		notice("the audit file %s was cut while it was being written", audit_signer->own.name);
}

void audit_signer_rotate_own(struct audit_signer *audit_signer)
{
	struct audit_file next;

	if (!audit_signer_is_due(audit_signer, &audit_signer->own) ||
	    !audit_commit(audit_signer->writer) ||
	    !audit_signer_continue(audit_signer, &audit_signer->own, &next))
		return;
	write_own(audit_signer, true);
	audit_file_close(&audit_signer->own);
	audit_signer->own = next;
	audit_writer_move(audit_signer->writer, next.log_fd, &next.start);
}

char *audit_signer_own_user(void)
{
	const struct passwd *entry = getpwuid(geteuid());

	return entry ? slice_duplicate(slice_of(entry->pw_name)) : memory_format("%u", geteuid());
}

void audit_signer_record_act(struct audit_signer *audit_signer, const struct policy *policy,
                             struct audit_call record)
{
	audit_signer_rotate_own(audit_signer);
	record.id = audit_new_id(audit_signer->writer);
	record.time = clock_wall();
	record.kind = AUDIT_ADMIN;
	record.policy = slice_of(policy->digest);
	audit_whole(audit_signer->writer, &record,
	            &(struct audit_outcome){.reason = REASON_NONE, .complete = true});
	write_own(audit_signer, false);
}

void audit_signer_record(struct audit_signer *audit_signer, const struct policy *policy,
                         struct admin_action action)
{
	struct audit_call record = {
		.reason = REASON_NONE,
		.sandbox = slice_of(action.sandbox),
		.rule = action.rule,
		.grant = action.grant,
		.method = slice_of(action.name),
		.user = slice_of(action.user),
		.detail = action.detail,
	};

	audit_set_subject(&record, policy_sandbox(policy, record.sandbox));
	audit_signer_record_act(audit_signer, policy, record);
}

void audit_signer_record_reload(struct audit_signer *audit_signer, const struct policy *policy,
                                const char *user, const struct error *failure)
{
	SCOPED(buffer_release) struct buffer detail = buffer_growing(8 * sizeof failure->text);

	if (failure) {
		jsonw_open(&detail, NULL, '{');
		jsonw_text(&detail, "error", failure->text);
		jsonw_close(&detail, '}');
	}
	struct audit_call record = {
		.reason = failure ? REASON_MALFORMED : REASON_NONE,
		.method = SLICE("reload"),
		.user = slice_of(user),
		.detail = buffer_slice(&detail),
	};
	audit_signer_record_act(audit_signer, policy, record);
}

void audit_signer_close(struct audit_signer *audit_signer)
{
	if (audit_signer->writer) {
		write_own(audit_signer, true);
		audit_writer_free(STEAL(audit_signer->writer));
		audit_file_close(&audit_signer->own);
	}
	seal_sender_close(&audit_signer->seals);
	free(STEAL(audit_signer->folder));
}
