/* The routes that show and reload the CA. */
#include "base/json/writer.h"
#include "base/memory.h"
#include "base/os/file.h"
#include "certs/authority.h"
#include "certs/bundle.h"
#include "daemon/keeper/api/api.h"

static bool write_file(struct control_request *request, struct buffer *out, const char *key,
                       const char *name)
{
	SCOPED(memory_release) char *path = state_path(request->services->runtime->state, name);
	SCOPED(buffer_release) struct buffer text = api_buffer();
	struct error error;

	if (!file_read(path, &text, &error)) {
		api_fail(request, 500, "not_read", "%s", error.text);
		return false;
	}
	jsonw_string(out, key, buffer_slice(&text));
	return true;
}

void api_get_ca(struct control_request *request)
{
	SCOPED(buffer_release) struct buffer out = api_buffer();

	jsonw_open(&out, NULL, '{');
	if (!write_file(request, &out, "certificate", STATE_CA_FILE) ||
	    !write_file(request, &out, "bundle", STATE_BUNDLE_FILE))
		return;
	jsonw_close(&out, '}');
	api_answer(request, &out);
}

void api_post_ca_reload(struct control_request *request)
{
	SCOPED(buffer_release) struct buffer roots = buffer_growing(TRUST_PEM_MAX);
	SCOPED(buffer_release) struct buffer out = api_buffer();
	struct api_services *services = request->services;
	struct error error;

	if (!issuer_refresh(services->issuer, request->user, &error) ||
	    !bundle_refresh(services->runtime->state, &services->runtime->snapshot->policy->upstream,
	                    &roots, &error)) {
		api_fail(request, 500, "not_read", "%s", error.text);
		return;
	}
	authority_describe(&out, services->runtime->state->authority);
	api_answer_synced(request, &out);
}
