/*
 * The catalogue while a file loads: its entries, the uses of them, and the secrets that they
 * know.
 */
#pragma once

#include "policy/file/loader.h"
#include "policy/find/find.h"

/* Takes in the user's services, from the folder that `folder` names or for NULL from the usual. */
MUST_USE bool catalogue_open(struct loader *loader, const struct node *folder);

/* A built-in service is parsed when it is first asked for. An error has no place yet. */
MUST_USE const struct service_spec *catalogue_find(struct loader *loader, struct slice name);

/* Sets `*service` to the first that describes this variable in every sandbox, or to NULL. */
MUST_USE bool catalogue_find_secret(struct loader *loader, const char *name, bool has_own_to,
                                    const struct service_spec **service);

/* Gives the policy its metered routes, once every use of a service has been read. */
MUST_USE bool catalogue_gather_meters(struct loader *loader);

/* Parses every entry, and lists them in the policy. */
MUST_USE bool catalogue_list(struct loader *loader);

/* Looks on the machine, once and if the input allows it. Gives all findings so far. */
MUST_USE bool catalogue_gather(struct loader *loader, enum finding_kind kind,
                               struct slice *findings);

/* Looks for the logins of the secrets that lack a value, for catalogue_gather(). */
void defaults_find(struct loader *loader, struct buffer *findings);

/* Reads one service's file into `service`, which has its name and path. */
MUST_USE bool service_read(struct loader *loader, struct slice text, struct service_spec *service);

MUST_USE bool service_read_routes(struct loader *loader, const struct node *list, enum rule_use use,
                                  bool is_on_mirror, struct routes *routes);

MUST_USE bool service_read_switch(struct loader *loader, const struct node *value, bool *is_on);

/* Each fills in a list of captures of a struct service_spec. */
value_reader read_own_captures, read_mirrored_captures;

/* Each adds to the `fetches` of a struct service_spec. */
value_reader read_user_data, read_fetches;

/* Each fills in the `metered` of a struct service_spec, or of its mirror. */
value_reader read_meter, read_mirrored_meter;

/* Each fills in a part of the `mirror` of a struct service_spec. */
value_reader read_mirror_address, read_mirror_prompts;

/* Fills in the `model_hosts` of a struct service_spec. */
value_reader read_model_hosts;

/* Whether the service may stand on a mirror that the user named. An error has no place yet. */
MUST_USE bool mirror_check_address(struct loader *loader, const struct service_spec *service,
                                   const struct mirror *mirror);

/* Gives a use the `prompts` below its mirrors as its bindings. Errors name `line`. */
MUST_USE bool mirror_bind_prompts(struct loader *loader, struct service_use *use, unsigned line);

/* The same from a text with that key alone. */
MUST_USE bool meter_read_alone(struct loader *loader, struct slice text,
                               struct service_spec *service);

/* Gives the policy the metered routes of these services, on their own hosts and their mirrors. */
MUST_USE bool meters_gather(struct loader *loader, const struct service_spec *const *services,
                            size_t count);

/* Each fills in the `login` of a struct service_secret. */
value_reader read_login_sources, read_login_files, read_login_variables;

/*
 * The rule that a route stands for: as it is, or below a mirror's URL. It is in the scratch
 * arena.
 */
struct slice route_expand(struct loader *loader, const struct route *route, const char *url);

/* Reads "NAME[-write][@HOST]". An error has no place yet. */
MUST_USE const struct service_use *use_read(struct loader *loader, struct slice text,
                                            const struct node *node);

/* Rules on their way to a set. Ends with draft_rules_finish(). */
struct draft_rules {
	enum rule_use use;
	struct rule *rules;
	size_t count, capacity;
};

/* Adds routes below `url`, or as they are for NULL. */
MUST_USE bool draft_rules_add(struct loader *loader, struct draft_rules *rules,
                              const struct service_use *use, const struct routes *routes,
                              const char *url);

/* Adds the routes of one kind, wherever the use has them. */
MUST_USE bool draft_rules_add_kind(struct loader *loader, struct draft_rules *rules,
                                   const struct service_use *use, enum route_kind kind);

/* `except` may be NULL. */
const struct rule_set *draft_rules_finish(struct loader *loader, const struct draft_rules *rules,
                                          const struct draft_rules *except);

/* Gives a use its captures, once it has its hosts. */
MUST_USE bool captures_bind(struct loader *loader, struct service_use *use);

/* Gives a sandbox its captures, once it has its uses and secrets. */
MUST_USE bool captures_gather(struct loader *loader, struct sandbox *sandbox);

/* Adds the routes that exist to hand out a token: those of the captures that are not optional. */
MUST_USE bool captures_add_routes(struct loader *loader, struct draft_rules *rules,
                                  const struct service_use *use);

/* Fills in what the file leaves out of a secret, from the first service that knows it, if any. */
MUST_USE bool credentials_complete(struct loader *loader, struct secret_spec *secret);

/* Gives the sandbox its secrets as the services that it uses define them. */
MUST_USE bool credentials_bind(struct loader *loader, struct sandbox *sandbox);
