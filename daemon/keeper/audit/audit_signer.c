#include "daemon/keeper/audit/audit_signer.h"

#include "base/json/writer.h"
#include "base/memory.h"
#include "base/os/clock.h"
#include "daemon/audit/write/subject.h"

#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

bool audit_signer_seal(struct audit_signer *signer, struct audit_file *file,
                       const struct audit_position *position, bool last)
{
	char storage[1024];
	struct buffer line = buffer_fixed(storage, sizeof storage);

	if (!audit_file_seal(file, position, last, signer->state->seal_key, &line))
		return false;
	seal_sender_send(&signer->seals, signer->folder, file, buffer_slice(&line), last);
	return true;
}

bool audit_signer_create_file(struct audit_signer *signer, struct audit_file *file,
                              const char *role, struct error *error)
{
	const char *previous = signer->newest[0] ? signer->newest : NULL;

	if (!audit_file_create(file, signer->folder, role, previous, signer->state->seal_key, error))
		return false;
	memcpy(signer->newest, file->name, sizeof signer->newest);
	return true;
}

bool audit_signer_is_due(const struct audit_signer *signer, const struct audit_file *file)
{
	bool is_old = clock_boot() - file->created >= signer->terms.file_age;

	return file->sealed.bytes >= signer->terms.file_size ||
	       (is_old && file->sealed.lines > file->start.lines) || audit_file_is_deleted(file);
}

bool audit_signer_continue(struct audit_signer *signer, const struct audit_file *old,
                           struct audit_file *next)
{
	struct error error;
	bool made = audit_file_continue(next, signer->folder, old, signer->newest,
	                                signer->state->seal_key, &error);

	if (made)
		memcpy(signer->newest, next->name, sizeof signer->newest);
	if (audit_file_is_deleted(old) && (made || !signer->cannot_continue))
		notice("the audit file %s was deleted while it was in use", old->name);
	if (!made && !signer->cannot_continue)
		notice("%s", error.text);
	signer->cannot_continue = !made;
	return made;
}

bool audit_signer_open(struct audit_signer *signer, const struct state *state, struct error *error)
{
	signer->state = state;
	signer->folder = memory_format("%s/%s", state->path, STATE_AUDIT_FOLDER);
	signer->terms = (struct audit_signer_terms){.file_size = UINT64_MAX, .file_age = INT64_MAX};
	if (!audit_signer_create_file(signer, &signer->own, "keeper", error))
		return false;
	signer->writer = audit_writer_new(signer->own.log_fd, &signer->own.start);
	return true;
}

static void write_own(struct audit_signer *signer, bool last)
{
	if (!audit_commit(signer->writer))
		notice("cannot write the audit log: %s", strerror(errno));
	else if (!audit_signer_seal(signer, &signer->own, audit_written(signer->writer), last))
		notice("the audit file %s was cut while it was being written", signer->own.name);
}

void audit_signer_rotate_own(struct audit_signer *signer)
{
	struct audit_file next;

	if (!audit_signer_is_due(signer, &signer->own) || !audit_commit(signer->writer) ||
	    !audit_signer_continue(signer, &signer->own, &next))
		return;
	write_own(signer, true);
	audit_file_close(&signer->own);
	signer->own = next;
	audit_writer_move(signer->writer, next.log_fd, &next.start);
}

char *audit_signer_own_user(void)
{
	const struct passwd *entry = getpwuid(geteuid());

	return entry ? slice_duplicate(slice_of(entry->pw_name)) : memory_format("%u", geteuid());
}

void audit_signer_record_act(struct audit_signer *signer, const struct policy *policy,
                             struct audit_call record)
{
	audit_signer_rotate_own(signer);
	record.id = audit_new_id(signer->writer);
	record.time = clock_wall();
	record.kind = AUDIT_ADMIN;
	record.policy = slice_of(policy->digest);
	audit_whole(signer->writer, &record,
	            &(struct audit_outcome){.reason = REASON_NONE, .complete = true});
	write_own(signer, false);
}

void audit_signer_record(struct audit_signer *signer, const struct policy *policy,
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
	audit_signer_record_act(signer, policy, record);
}

void audit_signer_record_reload(struct audit_signer *signer, const struct policy *policy,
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
	audit_signer_record_act(signer, policy, record);
}

void audit_signer_close(struct audit_signer *signer)
{
	if (signer->writer) {
		write_own(signer, true);
		audit_writer_free(STEAL(signer->writer));
		audit_file_close(&signer->own);
	}
	seal_sender_close(&signer->seals);
	free(STEAL(signer->folder));
}
