/* The inspector of git's HTTP protocols, and of LFS. */
#include "base/codec/encoding.h"
#include "base/text/name.h"
#include "daemon/inspect/git/git_push.h"
#include "daemon/inspect/git/pkt_line.h"
#include "daemon/wire/http/content.h"
#include "policy/inspect/git_route.h"
#include "policy/inspect/specs/git.h"
#include "policy/net/path.h"

enum {
	REPORT_MAX = 2 * HELD_BODY_MAX,
	DATA_BAND = 1,
	PROGRESS_BAND = 2,
};

struct git_call {
	enum git_route route;
	struct git_push push;
	struct buffer unread; /* of a push: the start of a line whose end has not come */

	/* An LFS request. */
	struct json_listener listener;
	struct arena *arena;
	struct slice operation, ref;
	bool has_body, forces;
};

static struct git_call *find_route(struct inspection *inspection)
{
	const struct target *target = inspection->target;
	SCOPED(buffer_release) struct buffer path = buffer_growing(target->path.length + 1);
	SCOPED(buffer_release) struct buffer repo = buffer_growing(2 * (size_t)REQUEST_HEAD_MAX);
	struct git_call *git = ARENA_NEW(inspection->arena, struct git_call, 1);

	git_path_read(&path, target->path, PATH_EXACT);

	struct slice name = buffer_slice(&path);
	git->route = git_route_take(&name, target->method);
	origin_format_authority(&repo, &target->origin);
	buffer_add(&repo, name);
	inspection->intent.place = arena_copy(inspection->arena, buffer_slice(&repo));
	return git;
}

static enum progress conclude(struct inspection *inspection, const struct act_kind *kind,
                              struct slice name, struct failure *failure)
{
	return inspection_add(inspection, kind, name, failure) ? PARSE_DONE : PARSE_INVALID;
}

static enum json_interest begin_lfs_value(struct json_listener *listener,
                                          const struct json_value *value)
{
	struct git_call *git = CONTAINER_OF(listener, struct git_call, listener);
	bool is_object = value->kind == STRICT_OBJECT, is_string = value->kind == STRICT_STRING;
	bool is_wanted = is_object;

	git->has_body = true;
	if (value->depth == 1 && name_equal_folded(value->key, SLICE("force"))) {
		git->forces = true;
		is_wanted = value->kind == STRICT_OTHER;
	} else if (value->depth == 1) {
		is_wanted = (is_object && name_equal_folded(value->key, SLICE("ref"))) ||
		            (is_string && name_equal_folded(value->key, SLICE("operation")));
	} else if (value->depth == 2) {
		is_wanted = is_string && name_equal_folded(value->key, SLICE("name"));
	}
	return is_wanted ? JSON_READ : JSON_SKIP;
}

static void end_lfs_value(struct json_listener *listener, const struct json_value *value)
{
	struct git_call *git = CONTAINER_OF(listener, struct git_call, listener);
	struct slice *kept = value->depth == 1 ? &git->operation : &git->ref;

	if (value->kind == STRICT_OTHER)
		git->forces = !slice_equal(value->text, SLICE("false"));
	else if (value->kind == STRICT_STRING && !kept->data)
		*kept = arena_copy(git->arena, value->text);
}

static enum progress begin_lfs(struct inspection *inspection, struct failure *failure)
{
	struct git_call *git = inspection->state;

	if (content_type_of(inspection->request) != CONTENT_JSON || inspection->request->query.length)
		return inspection_malformed(failure, "an LFS request is JSON, and has no query");
	git->arena = inspection->arena;
	git->listener = (struct json_listener){.begin = begin_lfs_value, .end = end_lfs_value};
	json_pass_listen(inspection_json(inspection), &git->listener);
	return PARSE_INCOMPLETE;
}

static enum progress finish_lfs(struct inspection *inspection, struct failure *failure)
{
	const struct git_call *git = inspection->state;
	enum git_route route = git->route;
	struct slice operation = git->operation, ref = git->ref;

	if (!git->has_body)
		return inspection_malformed(failure, "the body is not JSON in UTF-8");
	/* A client may send only "HEAD" or a commit id, which counts as naming no ref. */
	if (!git_ref_is_valid(ref))
		ref = SLICE("");
	if (route == GIT_ROUTE_LFS_LOCK && git->forces) {
		*failure = failure_of(REASON_GIT_REF, "no entry allows breaking a lock by force");
		return PARSE_INVALID;
	}
	if (route == GIT_ROUTE_LFS_LOCK)
		return conclude(inspection, &act_lfs_lock, ref, failure);
	if (slice_equal(operation, SLICE("download")))
		return conclude(inspection, &act_lfs_download, SLICE(""), failure);
	if (slice_equal(operation, SLICE("upload")))
		return conclude(inspection, &act_lfs_upload, ref, failure);
	return inspection_malformed(failure, "an LFS batch is a download or an upload");
}

static enum progress read_push(struct inspection *inspection, bool is_whole,
                               struct failure *failure)
{
	struct git_call *git = inspection->state;
	enum progress progress =
		git_push_read(&git->push, inspection, buffer_slice(&git->unread), is_whole, failure);

	buffer_consume(&git->unread, git->push.offset);
	git->push.offset = 0;
	inspection->held = git->unread.capacity;
	inspection->drains = progress == PARSE_DONE;
	return is_whole && progress == PARSE_INCOMPLETE
	           ? inspection_malformed(failure, "its body is cut short")
	           : progress;
}

static enum progress read_piece(struct inspection *inspection, struct slice piece,
                                struct failure *failure)
{
	struct git_call *git = inspection->state;

	if (git->route != GIT_ROUTE_PUSH)
		return PARSE_INCOMPLETE;
	buffer_add(&git->unread, piece);
	return read_push(inspection, false, failure);
}

static enum progress finish(struct inspection *inspection, struct failure *failure)
{
	const struct git_call *git = inspection->state;

	return git->route == GIT_ROUTE_PUSH ? read_push(inspection, true, failure)
	                                    : finish_lfs(inspection, failure);
}

static void release(struct inspection *inspection)
{
	buffer_release(&((struct git_call *)inspection->state)->unread);
}

static enum progress begin(struct inspection *inspection, struct failure *failure)
{
	struct slice query = inspection->request->query;
	struct git_call *git = inspection->state = find_route(inspection);

	switch (git->route) {
	case GIT_ROUTE_PUSH:
		git->unread = buffer_growing(HELD_BODY_MAX);
		return PARSE_INCOMPLETE;
	case GIT_ROUTE_REFS:
		return conclude(inspection,
		                slice_ends_with(query, SLICE("receive-pack")) ? &act_push_start
		                                                              : &act_fetch,
		                SLICE(""), failure);
	case GIT_ROUTE_FETCH:
		return conclude(inspection, &act_fetch, SLICE(""), failure);
	case GIT_ROUTE_LFS_BATCH:
	case GIT_ROUTE_LFS_LOCK:
		return begin_lfs(inspection, failure);
	case GIT_ROUTE_LFS_DOWNLOAD:
		return conclude(inspection, &act_lfs_download, SLICE(""), failure);
	case GIT_ROUTE_LFS_UPLOAD:
		return conclude(inspection, &act_lfs_upload, SLICE(""), failure);
	case GIT_ROUTE_UNKNOWN:
		break;
	}
	*failure = failure_of(REASON_GIT_REF, "it is no part of git's protocols");
	return PARSE_INVALID;
}

static const char *cause_of(const struct inspection *inspection, const struct intent_act *act,
                            enum reason reason)
{
	if (reason != REASON_GIT_REF)
		return "the push was refused";
	if (inspection_permits(inspection, act))
		return "another part of this push is not allowed";
	return act->kind == &act_delete ? "deleting this ref is not allowed"
	                                : "pushing to this ref is not allowed";
}

/*
 * gitprotocol-pack, "Report Status". The second version of the report includes the first. Listing
 * every ref of a huge push would take long, and git counts a ref that is left out as failed.
 */
static void write_report(struct buffer *out, const struct inspection *inspection,
                         enum reason reason)
{
	pkt_line_add(out, SLICE("unpack ok\n"));
	for (size_t i = 0; i < size_min(inspection->intent.count, INTENT_ACTS_FEW); i++) {
		const struct intent_act *act = &inspection->intent.acts[i];
		char storage[ACT_NAME_MAX + 128];
		struct buffer line = buffer_fixed(storage, sizeof storage);
		if (act->kind == &act_push_option)
			continue;
		buffer_add_text(&line, "ng ");
		buffer_add(&line, act->name);
		buffer_add_text(&line, " keymoat: ");
		buffer_add_text(&line, reason_info(reason)->name);
		buffer_add_text(&line, ": ");
		buffer_add_text(&line, cause_of(inspection, act, reason));
		buffer_add_byte(&line, '\n');
		pkt_line_add(out, buffer_slice(&line));
	}
	buffer_add_text(out, PKT_FLUSH);
}

/* git shows only the status of a refused POST, so this answers as a server's hook would. */
static void reword_for_push(struct inspection *inspection, const struct git_push *push,
                            struct inspection_refusal *refusal, struct slice message)
{
	SCOPED(buffer_release) struct buffer report = buffer_growing(REPORT_MAX);
	SCOPED(buffer_release) struct buffer bands = buffer_growing(REPORT_MAX);

	write_report(&report, inspection, refusal->reason);
	if (push->wants_band) {
		pkt_line_add_band(&bands, PROGRESS_BAND, message);
		pkt_line_add_band(&bands, DATA_BAND, buffer_slice(&report));
		buffer_add_text(&bands, PKT_FLUSH);
	}
	inspection_reword(inspection, refusal, "application/x-git-receive-pack-result",
	                  buffer_slice(push->wants_band ? &bands : &report));
}

static bool needs_success(const struct inspection *inspection, enum reason reason)
{
	const struct git_call *git = inspection->state;

	return git && reason_info(reason)->denies && git->push.stage == PUSH_PACK &&
	       git->push.wants_report;
}

static void reword(struct inspection *inspection, struct inspection_refusal *refusal)
{
	SCOPED(buffer_release) struct buffer message = buffer_growing(REPORT_MAX);
	const struct git_call *git = inspection->state;

	if (!git || !reason_info(refusal->reason)->denies)
		return;
	buffer_add_text(&message, "keymoat: ");
	printable_encode(&message, refusal->answer.sentence);
	buffer_add_byte(&message, '\n');
	if (needs_success(inspection, refusal->reason))
		reword_for_push(inspection, &git->push, refusal, buffer_slice(&message));
	else if (git->route == GIT_ROUTE_REFS) /* git prints an error's body only if it is plain text */
		inspection_reword(inspection, refusal, "text/plain; charset=utf-8", buffer_slice(&message));
}

const struct inspector git_inspector = {.begin = begin,
                                        .read = read_piece,
                                        .finish = finish,
                                        .release = release,
                                        .needs_success = needs_success,
                                        .reword = reword};
