#include "daemon/keeper/audit/series.h"

bool series_open(struct series *series, struct audit_signer *signer, struct error *error)
{
	*series = (struct series){.signer = signer};
	return audit_signer_create_file(signer, &series->file, "worker", error);
}

static void send_terms(struct series *series)
{
	char storage[AUDIT_TERMS_SIZE];
	struct buffer body = buffer_fixed(storage, sizeof storage);

	buffer_add_number(&body, series->signer->terms.file_size, 8);
	buffer_add_number(&body, series->signer->terms.full, 1);
	channel_send(series->worker,
	             &(struct packet){.type = TO_WORKER_AUDIT_TERMS, .body = buffer_slice(&body)});
}

void series_start(struct series *series, struct channel *worker)
{
	series->worker = worker;
	list_append(&series->signer->series, &series->link);
	send_terms(series);
}

static void close_if_unused(struct audit_signer *signer, struct audit_file *file)
{
	if (audit_file_size(file) == file->start.bytes)
		(void)!audit_signer_seal(signer, file, &file->start, true);
	audit_file_close(file);
}

void series_close(struct series *series)
{
	list_remove(&series->link);
	if (series->worker)
		audit_file_close(&series->file);
	else
		close_if_unused(series->signer, &series->file);
	if (series->moving)
		close_if_unused(series->signer, &series->next);
}

/* Sends the worker its next file if one is due. Returns false if that file cannot be made. */
static bool rotate_if_due(struct series *series)
{
	char storage[POSITION_SIZE];
	struct buffer body = buffer_fixed(storage, sizeof storage);

	if (series->moving || series->closed || !audit_signer_is_due(series->signer, &series->file))
		return true;
	if (!audit_signer_continue(series->signer, &series->file, &series->next))
		return false;
	series->moving = true;
	position_encode(&body, &series->next.start);
	channel_send(
		series->worker,
		&(struct packet){TO_WORKER_AUDIT_FILE, buffer_slice(&body), {series->next.log_fd}, 1});
	return true;
}

bool series_advance(struct series *series, const struct audit_position *position,
                    enum position_mark mark)
{
	if (series->closed || (mark == POSITION_MOVED && !series->moving))
		return false;
	if (!audit_signer_seal(series->signer, &series->file, position, mark != POSITION_REACHED)) {
		notice("the audit file %s is not as its worker says: it may have been cut",
		       series->file.name);
		return false;
	}
	series->closed = mark == POSITION_CLOSED;
	if (mark == POSITION_MOVED) {
		audit_file_close(&series->file);
		series->file = series->next;
		series->moving = false;
		if (series->signer->on_finished)
			task_schedule(series->signer->on_finished);
	}
	/* If rotation fails, the worker may go on in a large file, but not in a deleted one. */
	return rotate_if_due(series) || !audit_file_is_deleted(&series->file);
}

void series_apply_terms(struct audit_signer *signer, const struct audit_signer_terms *terms)
{
	bool changed = terms->file_size != signer->terms.file_size || terms->full != signer->terms.full;

	signer->terms = *terms;
	audit_signer_rotate_own(signer);
	LIST_EACH (series, struct series, link, &signer->series) {
		rotate_if_due(series);
		if (changed)
			send_terms(series);
	}
}
