/* The names of AWS credentials, and the service and region that an AWS host name stands for. */
#pragma once

#include "base/error.h"
#include "policy/net/host.h"

enum aws_part {
	AWS_KEY_ID,
	AWS_SECRET_KEY,
	AWS_SESSION_TOKEN,
	AWS_PART_COUNT
};

/* Returns which AWS credential a secret of this name is, or AWS_PART_COUNT if it is none. */
enum aws_part aws_part_of(const char *name);

/* The slices point into the host. A host outside AWS counts as an S3 store in any region. */
struct aws_endpoint {
	bool is_amazon;
	struct slice service; /* as a signature names it */
	struct slice region;  /* empty if the host serves any region */
	struct slice prefix;  /* the labels before the service's, such as a bucket */
	struct slice label;   /* the service's label, as the host spells it */
};

struct aws_endpoint aws_endpoint_of(const struct host *host);

/* Whether a call to this endpoint may be signed for that service and region. */
bool aws_endpoint_takes(const struct aws_endpoint *endpoint, struct slice service,
                        struct slice region);

/* Fails unless `aws@URL` names one bucket, or one service that does not issue credentials. */
MUST_USE bool aws_check_narrowing(struct slice url, struct error *error);

#define AWS_HOW_TO_NARROW                                                                          \
	"name a bucket, as aws@BUCKET.s3.REGION.amazonaws.com or aws@HOST/BUCKET, or a service, as "   \
	"aws@SERVICE.REGION.amazonaws.com"
