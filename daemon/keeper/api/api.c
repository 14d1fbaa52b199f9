#include "daemon/keeper/api/api.h"

#include "daemon/keeper/api/api_routes.h"

static const struct api_route {
	const char *method, *path; /* one segment may be a name in braces, which gives `request->id` */
	void (*serve)(struct control_request *request);
} routes[] = {
	{"GET", "/v1/status", api_get_status},
	{"POST", "/v1/reload", api_post_reload},
	{"GET", "/v1/ca", api_get_ca},
	{"POST", "/v1/ca/reload", api_post_ca_reload},

	{"GET", "/v1/sandboxes", api_get_sandboxes},
	{"POST", "/v1/sandboxes", api_post_sandbox},
	{"GET", "/v1/sandboxes/{name}", api_get_sandbox},
	{"DELETE", "/v1/sandboxes/{name}", api_delete_sandbox},

	{"POST", "/v1/attachments", api_post_attachment},
	{"DELETE", "/v1/attachments/{id}", api_delete_attachment},

	{"GET", "/v1/grants", api_get_grants},
	{"POST", "/v1/grants", api_post_grant},
	{"DELETE", "/v1/grants/{id}", api_delete_grant},

	{"GET", "/v1/pending", api_get_pending},
	{"POST", "/v1/pending/{id}/approve", api_post_approval},
	{"POST", "/v1/pending/{id}/refuse", api_post_refusal},
};

static bool path_matches(struct slice pattern, struct slice path, struct slice *id)
{
	struct slice wanted, given;

	for (bool more = true; more;) {
		more = slice_cut(&pattern, '/', &wanted);
		if (slice_cut(&path, '/', &given) != more)
			return false;
		if (given.length && slice_starts_with(wanted, SLICE("{")))
			*id = given;
		else if (!slice_equal(wanted, given))
			return false;
	}
	return true;
}

void api_route(struct control_request *request, struct slice method, struct slice path)
{
	for (const struct api_route *route = routes; route < routes + COUNT_OF(routes); route++) {
		request->id = (struct slice){0};
		if (slice_equal(method, slice_of(route->method)) &&
		    path_matches(slice_of(route->path), path, &request->id)) {
			route->serve(request);
			json_decref(STEAL(request->json));
			return;
		}
	}
	control_answer_error(request, 404, "no_route", "there is no such route");
}
