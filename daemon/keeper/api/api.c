#include "daemon/keeper/api/api.h"

#include "daemon/api/routes.h"

static const struct api_route {
	const char *method, *path; /* a segment in braces matches any text, and gives `request->id` */
	void (*serve)(struct control_request *request);
} routes[] = {
	{"GET", API_STATUS, api_get_status},
	{"POST", API_RELOAD, api_post_reload},
	{"GET", API_CA, api_get_ca},
	{"POST", API_CA_RELOAD, api_post_ca_reload},

	{"GET", API_SANDBOXES, api_get_sandboxes},
	{"POST", API_SANDBOXES, api_post_sandbox},
	{"GET", API_SANDBOXES "/{name}", api_get_sandbox},
	{"DELETE", API_SANDBOXES "/{name}", api_delete_sandbox},

	{"POST", API_ATTACHMENTS, api_post_attachment},
	{"DELETE", API_ATTACHMENTS "/{id}", api_delete_attachment},

	{"GET", API_GRANTS, api_get_grants},
	{"POST", API_GRANTS, api_post_grant},
	{"DELETE", API_GRANTS "/{id}", api_delete_grant},

	{"GET", API_PENDING, api_get_pending},
	{"POST", API_PENDING "/{id}/approve", api_post_approval},
	{"POST", API_PENDING "/{id}/refuse", api_post_refusal},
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
	api_fail(request, 404, "no_route", "there is no such route");
}
