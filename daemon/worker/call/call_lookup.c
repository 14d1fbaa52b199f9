#include "daemon/worker/call/call_lookup.h"

#include "daemon/worker/call/call_admit.h"

/* npm's short form has no times, and few mirrors have them in PyPI's HTML. */
static const struct slice accepted[] = {
	[ECOSYSTEM_NPM] = SLICE_INIT("application/json"),
	[ECOSYSTEM_PYPI] = SLICE_INIT("application/vnd.pypi.simple.v1+json, text/html;q=0.1"),
};

static struct call *owner_of(struct side *side)
{
	return CONTAINER_OF(side, struct call, lookup);
}

static void on_head(struct side *side, const struct message *response)
{
	owner_of(side)->packages->status = response->status;
}

/* The lookup's filter has read the metadata, so only the text of an error comes here. */
static void on_body(struct side *side, struct slice data)
{
	(void)side;
	(void)data;
}

static void on_end(struct side *side, const struct fields *trailers)
{
	(void)side;
	(void)trailers;
}

static bool has_room(const struct side *side)
{
	(void)side;
	return true;
}

static void on_wake(struct side *side)
{
	(void)side;
}

static void on_detach(struct side *side, enum ending ending)
{
	(void)ending;
	call_resume_later(owner_of(side));
}

struct side *lookup_side(struct call *call)
{
	static const struct side_kind kind = {on_head, on_body, on_end, has_room, on_wake, on_detach};

	call->lookup.kind = &kind;
	return &call->lookup;
}

static void copy_field(const struct call *call, struct slice name, struct fields *fields)
{
	const struct field *field = fields_find(&call->request.fields, name);

	if (field)
		fields->items[fields->count++] = *field;
}

static bool is_same_origin(const struct origin *a, const struct origin *b)
{
	return a->scheme == b->scheme && a->port == b->port &&
	       slice_equal(host_slice(&a->host), host_slice(&b->host));
}

void lookup_begin(struct call *call)
{
	struct call *lookup = call->lookup.call;
	const struct package_route *route = &call->packages->route;
	struct fields fields = {ARENA_NEW(&lookup->arena, struct field, 3), 0};

	fields.items[fields.count++] =
		(struct field){SLICE("Accept"), accepted[route->package.ecosystem]};
	copy_field(call, SLICE("User-Agent"), &fields);
	if (is_same_origin(&route->index, &call->admission.target.origin))
		copy_field(call, SLICE("Authorization"), &fields);
	lookup->request =
		(struct message){.method = SLICE("GET"), .path = route->index_path, .fields = fields};
	lookup->own_origin = &route->index;
	lookup->packages = call->packages;
	call->packages->needs_lookup = false;
	call_begin(lookup);
}
