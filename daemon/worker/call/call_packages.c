#include "daemon/worker/call/call_packages.h"

#include "base/json/writer.h"
#include "base/os/clock.h"
#include "daemon/inspect/packages/metadata.h"
#include "daemon/io/time_share.h"
#include "daemon/wire/http/content.h"
#include "daemon/worker/call/call_leaks.h"

#define CACHE_TIME (5 * MINUTE)

/* With these, a client could be told to use a copy that was never filtered, or a part of one. */
#define CONDITIONS "If-None-Match If-Modified-Since If-Match If-Unmodified-Since If-Range Range"
#define FIELDS_OF_ORIGINAL                                                                         \
	"ETag Last-Modified Cache-Control Expires Age Accept-Ranges Content-Encoding Content-MD5 "     \
	"Digest Content-Digest Repr-Digest X-Checksum-Md5 X-Checksum-Sha1 X-Checksum-Sha256"

static bool is_lookup(const struct call *call)
{
	return call->own_origin != NULL;
}

static int64_t published_of(const struct call_packages *packages)
{
	const struct releases *releases = packages->selection.releases;
	const struct package_route *route = &packages->route;

	if (!packages->selection.is_learned || route->kind != PACKAGE_ROUTE_FILE)
		return 0;
	return route->file.length ? releases_published(&releases->files, route->file)
	                          : releases_published(&releases->versions, route->package.version);
}

/* Adds a section about the package to a record's `detail`, and leaves that section open. */
static void open_section(struct buffer *out, struct slice detail, const char *key,
                         struct package package)
{
	char storage[PACKAGE_TEXT_MAX];
	struct buffer name = buffer_fixed(storage, sizeof storage);

	package.version = SLICE("");
	package_format(&name, &package);
	buffer_add(out, detail.length ? slice_head(detail, detail.length - 1) : SLICE("{"));
	jsonw_open(out, key, '{');
	jsonw_string(out, "name", buffer_slice(&name));
}

static struct slice close_section(struct buffer *out, struct arena *arena)
{
	buffer_add_text(out, "}}");
	return arena_copy(arena, buffer_slice(out));
}

/* `cause` says why the call is refused, or is NULL. */
static void describe(struct call *call, const char *key, struct package package, const char *cause)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(SIZE_MAX / 2);
	int64_t published = published_of(call->packages);

	open_section(&out, call->admission.log.detail, key, package);
	if (package.version.length)
		jsonw_string(&out, "version", package.version);
	if (published)
		jsonw_time(&out, "published", published);
	if (cause)
		jsonw_text(&out, "cause", cause);
	call->admission.log.detail = call_leaks_mask(call, close_section(&out, &call->arena));
}

static const char *why_unknown(struct call *call)
{
	const struct call_packages *packages = call->packages;

	if (packages->reason)
		return arena_format(&call->arena, "the call for its metadata ended with %s",
		                    packages->reason);
	if (packages->status && packages->status != 200)
		return arena_format(&call->arena, "the registry answered %u when asked for its metadata",
		                    packages->status);
	if (packages->selection.is_full)
		return "its metadata lists too many versions";
	if (packages->selection.is_learned)
		return "its metadata gives no time for it";
	return packages->selection.releases ? "its metadata could not be read"
	                                    : "the call began before that was set";
}

static bool refuse(struct call *call, struct package_verdict verdict, struct failure *failure)
{
	const struct call_packages *packages = call->packages;
	const char *cause =
		package_explain(verdict, &packages->route.package, published_of(packages), &call->arena);

	if (verdict.ruling == PACKAGE_NEEDS_AGE)
		cause = arena_format(&call->arena, "%s (%s)", cause, why_unknown(call));
	return failure_set(failure, REASON_PACKAGE_NOT_ALLOWED, cause);
}

static struct package_verdict judge(const struct call *call)
{
	const struct call_packages *packages = call->packages;

	return package_judge_route(call->client->tenant->sandbox, &packages->route,
	                           package_age(published_of(packages), packages->selection.now));
}

static struct package_verdict judge_all_versions(const struct call *call, int64_t age)
{
	return package_judge(call->client->tenant->sandbox, &call->packages->route.package, age);
}

/* An installer would only say that the package has no versions, so a refusal is clearer. */
static bool check_some_left(struct call *call, struct failure *failure)
{
	const struct selection *selection = &call->packages->selection;
	struct package_verdict verdict = judge_all_versions(call, PACKAGE_AGE_UNKNOWN);

	if (selection->counts[PACKAGE_ALLOWED] || verdict.ruling != PACKAGE_NEEDS_AGE)
		return true;
	if (selection->counts[PACKAGE_TOO_YOUNG])
		return failure_set(failure, REASON_PACKAGE_NOT_ALLOWED,
		                   arena_format(&call->arena,
		                                "no version of %.*s is old enough, and packages.min_age "
		                                "is %s",
		                                SLICE_ARGS(selection->package.name),
		                                verdict.rules->min_age_text));
	return !selection->counts[PACKAGE_NEEDS_AGE] || refuse(call, verdict, failure);
}

/* One word for the record of a refused call, since pip does not show the refusal's message. */
static const char *name_cause(const struct call_packages *packages, enum package_ruling ruling)
{
	const struct selection *selection = &packages->selection;

	if (ruling == PACKAGE_DENIED)
		return "denied";
	if (ruling == PACKAGE_TOO_YOUNG || selection->counts[PACKAGE_TOO_YOUNG])
		return "too_young";
	return selection->is_learned ? "no_upload_time" : "metadata_unreadable";
}

static enum packages_result decide(struct call *call, struct failure *failure)
{
	const struct package_route *route = &call->packages->route;
	struct package_verdict verdict = judge(call);
	bool passes = verdict.ruling == PACKAGE_ALLOWED ? check_some_left(call, failure)
	                                                : refuse(call, verdict, failure);
	const char *cause = passes ? NULL : name_cause(call->packages, verdict.ruling);

	if (route->kind == PACKAGE_ROUTE_FILE)
		describe(call, "package", route->package, cause);
	else if (route->kind == PACKAGE_ROUTE_METADATA && !passes)
		describe(call, "metadata", route->package, cause);
	return passes ? PACKAGES_PASS : PACKAGES_REFUSE;
}

/*
 * A version that cached releases lack was published after they were asked for. It must still be too
 * young, or it would be refused only because of the cache.
 */
static int64_t cached_since(const struct call *call)
{
	struct package_verdict verdict = judge_all_versions(call, PACKAGE_AGE_UNKNOWN);
	int64_t min_age = verdict.rules ? verdict.rules->min_age : 0;

	return clock_boot() - (min_age && min_age < CACHE_TIME ? min_age : CACHE_TIME);
}

static void find_releases(struct call *call)
{
	SCOPED(buffer_release) struct buffer url = buffer_growing(SIZE_MAX / 2);
	struct call_packages *packages = call->packages;
	struct selection *selection = &packages->selection;

	buffer_format(&url, "%s://", scheme_name(packages->route.index.scheme));
	origin_format_authority(&url, &packages->route.index);
	buffer_add(&url, packages->route.index_path);
	selection->releases = release_cache_take(&call->client->tenant->release_cache,
	                                         buffer_slice(&url), cached_since(call));
	selection->is_learned = selection->releases != NULL;
	packages->needs_lookup = !selection->is_learned;
	if (packages->needs_lookup)
		selection->releases = releases_new(buffer_slice(&url), clock_boot());
}

/* `npm unpublish` and `npm deprecate` send this copy back, which would delete what was removed. */
static bool is_for_editing(const struct call *call)
{
	return call->packages->route.package.ecosystem == ECOSYSTEM_NPM &&
	       slice_equal(call->request.query, SLICE("?write=true"));
}

static bool needs_filter(const struct call *call)
{
	const struct package_route *route = &call->packages->route;

	return route->kind == PACKAGE_ROUTE_METADATA && !is_for_editing(call) &&
	       package_is_filtered(call->client->tenant->sandbox, &route->package);
}

enum packages_result packages_begin(struct call *call, struct failure *failure)
{
	const struct sandbox *sandbox = call->client->tenant->sandbox;

	if (is_lookup(call)) {
		describe(call, "lookup",
		         (struct package){call->packages->route.package.ecosystem,
		                          .name = call->packages->route.package.name},
		         NULL);
		return PACKAGES_PASS;
	}

	struct package_route route = package_route_of(sandbox, &call->admission.target, &call->arena);
	if (route.kind == PACKAGE_ROUTE_NONE)
		return PACKAGES_PASS;

	struct call_packages *packages = ARENA_NEW(&call->arena, struct call_packages, 1);
	call->packages = packages;
	packages->route = route;
	packages->selection = (struct selection){sandbox, route.package, .now = clock_wall()};

	enum package_ruling ruling = judge(call).ruling;
	packages->is_filtered = ruling == PACKAGE_ALLOWED && needs_filter(call);
	if (ruling != PACKAGE_NEEDS_AGE && !packages->is_filtered)
		return decide(call, failure);
	find_releases(call);
	return PACKAGES_WAIT;
}

enum packages_result packages_resume(struct call *call, struct failure *failure)
{
	struct selection *selection = &call->packages->selection;

	if (selection->is_learned)
		release_cache_add(&call->client->tenant->release_cache, selection->releases,
		                  clock_boot() - CACHE_TIME);
	while (call->packages->is_filtered && selection->is_learned && selection_survey(selection))
		if (time_share_must_yield())
			return PACKAGES_WAIT;
	return decide(call, failure);
}

bool packages_review(struct call *call, struct failure *failure)
{
	if (!call->packages || is_lookup(call))
		return true;
	call->packages->selection.sandbox = call->client->tenant->sandbox;

	struct package_verdict verdict = judge(call);
	return call->state == CALL_LOOKING_UP || verdict.ruling == PACKAGE_ALLOWED ||
	       refuse(call, verdict, failure);
}

static void set_field(struct fields *fields, struct field field, struct arena *arena)
{
	struct field *items = ARENA_NEW(arena, struct field, fields->count + 1);

	for (size_t i = 0; i < fields->count; i++)
		items[i] = fields->items[i];
	items[fields->count++] = field;
	fields->items = items;
}

void packages_prepare(const struct call *call, struct message *request, struct arena *arena)
{
	if (!call->packages || (!call->packages->is_filtered && !is_lookup(call)))
		return;
	request->fields = fields_without(&request->fields, CONDITIONS " Accept-Encoding", arena);
	set_field(&request->fields, (struct field){SLICE("Accept-Encoding"), SLICE("gzip")}, arena);
}

static enum metadata_format format_of(const struct call *call, const struct message *response)
{
	const struct field *type = fields_find(&response->fields, SLICE("Content-Type"));

	if (call->packages->route.package.ecosystem == ECOSYSTEM_NPM)
		return METADATA_NPM;
	return type && slice_find_caseless(type->value, SLICE("json")) < type->value.length
	           ? METADATA_PYPI_JSON
	           : METADATA_PYPI_HTML;
}

static bool add_filter(struct call *call, const struct message *response, struct failure *failure)
{
	struct selection *selection = &call->packages->selection;
	enum content_coding coding = content_coding_of(response);

	if (coding == CODING_OTHER)
		return failure_set(failure, REASON_ORIGIN_MALFORMED, "its compression is unknown");
	if (response->body != BODY_NONE)
		filter_chain_add(&call->filters.to_client, FILTER_INSPECT,
		                 metadata_filter_new(format_of(call, response), coding,
		                                     is_lookup(call) ? selection_learner(selection)
		                                                     : selection_filter(selection)));
	return true;
}

bool packages_receive(struct call *call, struct message *response, struct arena *arena,
                      struct failure *failure)
{
	const struct call_packages *packages = call->packages;

	if (!packages || (!packages->is_filtered && !is_lookup(call)))
		return true;
	if (response->status == 206 || response->status == 304)
		return failure_set(failure, REASON_ORIGIN_MALFORMED, "it is not the whole metadata");
	if (response->status / 100 != 2)
		return true;

	/* An error of the registry's own has passed by now, since that says more than a refusal. */
	struct package_verdict verdict = judge_all_versions(call, PACKAGE_AGE_UNKNOWN);
	if (!is_lookup(call) && !packages->selection.is_learned && verdict.ruling != PACKAGE_ALLOWED)
		return refuse(call, verdict, failure);
	if (!add_filter(call, response, failure))
		return false;
	response->fields = fields_without(&response->fields, FIELDS_OF_ORIGINAL, arena);
	set_field(&response->fields, (struct field){SLICE("Cache-Control"), SLICE("no-store")}, arena);
	response->body = response->body == BODY_SIZED ? BODY_STREAMED : response->body;
	response->has_length = false;
	return true;
}

void packages_conclude(struct call *call)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(SIZE_MAX / 2);
	struct audit_outcome *outcome = &call->admission.log.outcome;

	if (!call->packages || is_lookup(call) || !call->packages->selection.removed)
		return;
	open_section(&out, outcome->detail, "metadata", call->packages->route.package);
	jsonw_number(&out, "removed", call->packages->selection.removed);
	outcome->detail = close_section(&out, &call->arena);
	call->packages->selection.removed = 0;
}

void packages_note_failure(struct call *call, enum reason reason)
{
	if (is_lookup(call))
		call->packages->reason = reason_info(reason)->name;
}

void packages_release(struct call *call)
{
	if (call->packages && !is_lookup(call))
		releases_drop(STEAL(call->packages->selection.releases));
}
