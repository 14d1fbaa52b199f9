/* Reads the keys for a model service on a host that the user names: `model_hosts`, and a mirror's
 * `address` and `prompts`. */
#pragma once

#include "policy/file/loader.h"

/* `into` is a struct service_spec. */
value_reader read_model_hosts, read_mirror_address, read_mirror_prompts;

/* Fails unless `address` allows the mirror. The caller adds the file and line to an error. */
MUST_USE bool mirror_check_address(struct loader *loader, const struct service_spec *service,
                                   const struct mirror *mirror);

/* Sets the use's bindings to the `prompts` routes below its mirrors. Errors name `line`. */
MUST_USE bool mirror_bind_prompts(struct loader *loader, struct service_use *use, unsigned line);
