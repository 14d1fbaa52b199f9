#include "daemon/inspect/git/git_push.h"

#include "base/text/number.h"
#include "daemon/inspect/git/pkt_line.h"
#include "policy/inspect/specs/git.h"

enum {
	SHA1_DIGITS = 40,
	SHA256_DIGITS = 64
};

bool git_ref_is_valid(struct slice name)
{
	static const struct slice barred[] = {SLICE_INIT(".."), SLICE_INIT("//"), SLICE_INIT("/."),
	                                      SLICE_INIT("@{"), SLICE_INIT(".lock/")};

	for (size_t i = 0; i < name.length; i++)
		if ((uint8_t)name.data[i] <= ' ' || slice_has(SLICE("~^:?*[\\\x7f"), name.data[i]))
			return false;
	for (size_t i = 0; i < COUNT_OF(barred); i++)
		if (slice_find(name, barred[i]) < name.length)
			return false;
	return slice_starts_with(name, SLICE("refs/")) && !slice_ends_with(name, SLICE("/")) &&
	       !slice_ends_with(name, SLICE(".")) && !slice_ends_with(name, SLICE(".lock"));
}

static bool is_object_id(struct slice text)
{
	for (size_t i = 0; i < text.length; i++)
		if (number_digit(text.data[i]) < 0)
			return false;
	return text.length == SHA1_DIGITS || text.length == SHA256_DIGITS;
}

static bool is_zero(struct slice id)
{
	while (slice_take_prefix(&id, SLICE("0")))
		continue;
	return id.length == 0;
}

static bool could_be_command(struct slice line)
{
	return is_object_id(slice_head(line, SHA1_DIGITS));
}

static bool read_command(struct inspection *inspection, struct slice line, struct failure *failure)
{
	struct slice old, new;

	slice_cut(&line, ' ', &old);
	slice_cut(&line, ' ', &new);
	if (!is_object_id(old) || !is_object_id(new) || old.length != new.length)
		return failure_malformed(failure, "a line of the push is no command");
	if (!git_ref_is_valid(line))
		return failure_malformed(failure, "the push names a ref that is not valid");
	return inspection_add(inspection, is_zero(new) ? &act_delete : &act_push, line, failure);
}

static void read_capabilities(struct git_push *push, struct slice list)
{
	for (struct slice name; list.length;) {
		slice_cut(&list, ' ', &name);
		push->wants_report |= slice_is_listed(name, "report-status report-status-v2");
		push->wants_band |= slice_equal(name, SLICE("side-band-64k"));
	}
}

static bool read_start(struct git_push *push, struct inspection *inspection, struct slice line,
                       struct failure *failure)
{
	struct slice first;

	if (slice_take_prefix(&line, SLICE("shallow ")))
		return is_object_id(line) || failure_malformed(failure, "a shallow line names no commit");
	slice_cut(&line, '\0', &first);
	read_capabilities(push, line);
	push->stage = slice_equal(first, SLICE("push-cert")) ? PUSH_CERTIFICATE_HEAD : PUSH_COMMANDS;
	return push->stage != PUSH_COMMANDS || read_command(inspection, first, failure);
}

/*
 * git joins a certificate's lines, and treats as commands everything between the first empty line
 * and the last line that begins a signature. So no other line may look like a command.
 */
static bool read_certificate(struct git_push *push, struct inspection *inspection,
                             struct slice line, struct failure *failure)
{
	if (slice_equal(line, SLICE("push-cert-end")) && push->stage == PUSH_SIGNATURE)
		push->stage = PUSH_CERTIFICATE_END;
	else if (push->stage == PUSH_SIGNED_COMMANDS && slice_starts_with(line, SLICE("-----BEGIN ")))
		push->stage = PUSH_SIGNATURE;
	else if (push->stage == PUSH_SIGNED_COMMANDS)
		return read_command(inspection, line, failure);
	else if (push->stage == PUSH_CERTIFICATE_HEAD && line.length == 0)
		push->stage = PUSH_SIGNED_COMMANDS;
	else if (slice_equal(line, SLICE("push-cert-end")) ||
	         (could_be_command(line) && slice_has(line, ' ')))
		return failure_malformed(failure, "the push certificate is out of order");
	return true;
}

static bool read_flush(struct git_push *push, struct failure *failure)
{
	if (push->stage == PUSH_START)
		push->stage = PUSH_PROBE;
	else if (push->stage == PUSH_COMMANDS || push->stage == PUSH_CERTIFICATE_END)
		push->stage = PUSH_AFTER_COMMANDS;
	else if (push->stage == PUSH_OPTIONS)
		push->stage = PUSH_PACK;
	else
		return failure_malformed(failure, "the push certificate has no end");
	return true;
}

static bool read_line(struct git_push *push, struct inspection *inspection, struct slice line,
                      struct failure *failure)
{
	bool has_line_feed = slice_ends_with(line, SLICE("\n"));
	struct slice name;

	line.length -= has_line_feed;
	if (slice_has(line, '\n') || (push->stage != PUSH_START && slice_has(line, '\0')))
		return failure_malformed(failure, "a line of the push holds a line feed or a NUL");
	switch (push->stage) {
	case PUSH_START:
		return read_start(push, inspection, line, failure);
	case PUSH_COMMANDS:
		return read_command(inspection, line, failure);
	case PUSH_OPTIONS:
		slice_cut(&line, '=', &name);
		return inspection_add(inspection, &act_push_option, slice_trim(name), failure);
	default:
		if (!has_line_feed || push->stage == PUSH_CERTIFICATE_END)
			return failure_malformed(failure, "the push certificate is not in whole lines");
		return read_certificate(push, inspection, line, failure);
	}
}

/* Whatever precedes the pack is read as options, no matter which capabilities were agreed. */
static enum progress find_pack(struct git_push *push, struct slice rest, bool is_whole)
{
	if (rest.length < strlen("PACK") && !(is_whole && rest.length == 0))
		return PARSE_INCOMPLETE;
	push->stage =
		rest.length == 0 || slice_starts_with(rest, SLICE("PACK")) ? PUSH_PACK : PUSH_OPTIONS;
	return PARSE_DONE;
}

/* Before a large push, git sends a push without commands to learn whether it must log in. */
static enum progress finish_probe(struct inspection *inspection, struct slice rest, bool is_whole,
                                  struct failure *failure)
{
	if (rest.length)
		return inspection_malformed(failure, "a push without commands has more after them");
	if (!is_whole)
		return PARSE_INCOMPLETE;
	return inspection_add(inspection, &act_push_start, SLICE(""), failure) ? PARSE_DONE
	                                                                       : PARSE_INVALID;
}

enum progress git_push_read(struct git_push *push, struct inspection *inspection, struct slice body,
                            bool is_whole, struct failure *failure)
{
	struct slice rest = slice_skip(body, push->offset);
	struct pkt_line line;

	for (;;) {
		if (push->stage == PUSH_AFTER_COMMANDS && find_pack(push, rest, is_whole) != PARSE_DONE)
			return PARSE_INCOMPLETE;
		if (push->stage == PUSH_PROBE)
			return finish_probe(inspection, rest, is_whole, failure);
		if (push->stage == PUSH_PACK)
			break;

		enum progress progress = pkt_line_take(&rest, &line);
		if (progress == PARSE_INVALID)
			return inspection_malformed(failure, "the push is not in git's framing");
		if (progress == PARSE_INCOMPLETE)
			return progress;
		if (!(line.is_flush ? read_flush(push, failure)
		                    : read_line(push, inspection, line.text, failure)))
			return PARSE_INVALID;
		push->offset = body.length - rest.length;
	}
	return inspection->intent.count ? PARSE_DONE
	                                : inspection_malformed(failure, "the push names no ref");
}
