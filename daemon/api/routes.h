/* The paths of the control API, for the keeper that serves them and for its clients. */
#pragma once

/* Each daemon has a socket with this ending, in the control folder of the state folder. */
#define CONTROL_SOCKET_ENDING ".sock"

#define API_STATUS "/v1/status"
#define API_RELOAD "/v1/reload"
#define API_CA "/v1/ca"
#define API_CA_RELOAD "/v1/ca/reload"
#define API_SANDBOXES "/v1/sandboxes"
#define API_GRANTS "/v1/grants"
#define API_PENDING "/v1/pending"

/*
 * A POST has `sandbox`, `netns` and optionally `pid` in its body. The sockets of `enum
 * netns_socket` come with it as descriptors, followed by a pidfd if there is a `pid`. A DELETE adds
 * "/ID" to the path. Both are answered with the attachment.
 */
#define API_ATTACHMENTS "/v1/attachments"
