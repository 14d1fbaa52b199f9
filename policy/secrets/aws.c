#include "policy/secrets/aws.h"

#include "policy/net/target.h"

static const char minting_services[] =
	"sts iam sso oidc signin rolesanywhere cognito-identity cognito-idp eks-auth ecr ecr-public "
	"codeartifact lakeformation redshift redshift-serverless s3-control";

enum aws_part aws_part_of(const char *name)
{
	static const char *const names[] = {
		[AWS_KEY_ID] = "AWS_ACCESS_KEY_ID",
		[AWS_SECRET_KEY] = "AWS_SECRET_ACCESS_KEY",
		[AWS_SESSION_TOKEN] = "AWS_SESSION_TOKEN",
	};
	/* A fast path: this runs on every call, for each secret that the sandbox holds. */
	enum aws_part part = name[0] == 'A' && name[1] == 'W' ? 0 : AWS_PART_COUNT;

	while (part < AWS_PART_COUNT && strcmp(names[part], name) != 0)
		part++;
	return part;
}

static bool take_suffix(struct slice *text, const char *suffix)
{
	if (!slice_ends_with(*text, slice_of(suffix)))
		return false;
	text->length -= strlen(suffix);
	return true;
}

static struct slice last_part(struct slice name, char separator)
{
	size_t start = name.length;

	while (start && name.data[start - 1] != separator)
		start--;
	return slice_skip(name, start);
}

static struct slice last_label(struct slice name)
{
	return last_part(name, '.');
}

static struct slice take_label(struct slice *name)
{
	struct slice label = last_label(*name);

	name->length -= size_min(name->length, label.length + 1);
	return label;
}

/* Recognizes regions such as eu-west-1, us-gov-east-1 and eusc-de-east-1. */
static bool is_region(struct slice label)
{
	struct slice area;

	return slice_cut(&label, '-', &area) && slice_has(label, '-') &&
	       ascii_is_digit(label.data[label.length - 1]) &&
	       (area.length == 2 ? ascii_is_letter(area.data[1]) : slice_equal(area, SLICE("eusc")));
}

/* Removes an AWS domain from the name. Returns the region of its global services, or NULL. */
static const char *take_domain(struct slice *name)
{
	static const struct {
		const char *domains[3], *global_region;
	} partitions[] = {
		{{".amazonaws.com", ".api.aws", ".on.aws"}, "us-east-1"},
		{{".amazonaws.com.cn", ".api.amazonwebservices.com.cn"}, "cn-northwest-1"},
		{{".amazonaws.eu", ".api.amazonwebservices.eu"}, "eusc-de-east-1"},
		{{".c2s.ic.gov", ".api.aws.ic.gov"}, "us-iso-east-1"},
		{{".sc2s.sgov.gov", ".api.aws.scloud"}, "us-isob-east-1"},
		{{".cloud.adc-e.uk", ".api.cloud-aws.adc-e.uk"}, "eu-isoe-west-1"},
		{{".csp.hci.ic.gov", ".api.aws.hci.ic.gov"}, "us-isof-south-1"},
	};

	for (size_t i = 0; i < COUNT_OF(partitions); i++)
		for (size_t j = 0; j < COUNT_OF(partitions[i].domains) && partitions[i].domains[j]; j++)
			if (take_suffix(name, partitions[i].domains[j]))
				return take_suffix(name, ".us-gov") ? "us-gov-west-1" : partitions[i].global_region;
	return NULL;
}

/* Names the services that share their last label, and differ only in the label before it. */
static const char *name_by_two_labels(struct slice before, struct slice label)
{
	static const struct {
		const char *before, *label, *name;
	} names[] = {
		{"greengrass-ats", "iot", "greengrass"},
		{"jobs", "iot", "iot-jobs-data"},
		{"maps", "geo", "geo-maps"},
		{"participant", "connect", "execute-api"},
		{"places", "geo", "geo-places"},
		{"portal", "sso", "awsssoportal"},
		{"routes", "geo", "geo-routes"},
		{"sms-voice", "pinpoint", "sms-voice"},
		{"tunneling", "iot", "IoTSecuredTunneling"},
	};

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (slice_is_listed(label, names[i].label) && slice_is_listed(before, names[i].before))
			return names[i].name;
	/* Any other label before "iot" is an account's own data endpoint. */
	return before.length && slice_equal(label, SLICE("iot")) ? "iotdata" : NULL;
}

/*
 * The host decides the signing name, so a sandbox cannot get a signature for another service. It
 * is the service's label without an ending such as -runtime, unless a table here says otherwise.
 * tests/e2e/secrets/test_aws_endpoints.py lists the hosts in botocore's data that need a row.
 */
static struct slice signing_name(struct slice before, struct slice label)
{
	static const struct {
		const char *name, *labels;
	} names[] = {
		{"IoTSecuredTunneling", "iot-tunneling"},
		{"appconfig", "appconfigdata"},
		{"appstream", "appstream2"},
		{"aws-marketplace", "marketplace"},
		{"bedrock", "bedrock-agent bedrock-data-automation"},
		{"cassandra", "cassandra-streams"},
		{"cloudhsm", "cloudhsmv2"},
		{"cloudsearch", "cloudsearchdomain"},
		{"cloudwatch", "cloudwatch-omni"},
		{"connect", "contact-lens"},
		{"dynamodb", "ddb search-ddb"},
		{"elasticfilesystem", "efs"},
		{"es", "aos"},
		{"events", "eventsv2"},
		{"execute-api", "agent-toolkit"},
		{"forecast", "forecastquery"},
		{"iam", "iam-toolbox"},
		{"ivs", "ivsrealtime"},
		{"kafka", "kafka-api"},
		{"lambda", "lambda-url"},
		{"medical-imaging", "runtime-medical-imaging"},
		{"memorydb", "memory-db"},
		{"mgh", "migrationhub-config"},
		{"mobiletargeting", "pinpoint"},
		{"mturk-requester", "mturk-requester-sandbox"},
		{"partnercentral", "partnercentral-prm"},
		{"personalize", "personalize-events"},
		{"route53-recovery-control-config", "arc-recovery-control-config"},
		{"s3", "s3-accelerate s3-accesspoint s3-external-1"},
		{"servicecatalog", "servicecatalog-appregistry"},
		{"ses", "email mail-manager"},
		{"sso-oauth", "oidc"},
		{"timestream", "timestream-ingest timestream-query"},
		{"wellarchitected", "wellarchitected-agent"},
	};
	static const char *const endings[] = {"-runtime", "-control", "-control-plane"};
	/* The hosts of these services put the API's own word first, as in messaging-chime. */
	static const char families[] =
		"chime dynamodb kinesis lakeformation lex logs marketplace omics "
		"servicediscovery signer states";
	const char *name = name_by_two_labels(before, label);

	if (name)
		return slice_of(name);
	for (size_t i = 0; i < COUNT_OF(endings); i++)
		take_suffix(&label, endings[i]);
	if (slice_is_listed(last_part(label, '-'), families))
		label = last_part(label, '-');
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (slice_is_listed(label, names[i].labels))
			return slice_of(names[i].name);
	return label;
}

/* Two services sign for another region than their hosts suggest. */
static struct slice signing_region(struct slice label, struct slice region,
                                   const char *global_region)
{
	if (slice_equal(label, SLICE("iam")) && slice_equal(region, SLICE("cn-northwest-1")))
		return SLICE("cn-north-1");
	if (slice_equal(label, SLICE("sustainability")))
		return slice_of(global_region);
	return region;
}

/* The name is parsed from the right, because a bucket's name may look like anything. */
struct aws_endpoint aws_endpoint_of(const struct host *host)
{
	struct slice name = host_slice(host), region = {0};
	const char *global_region = take_domain(&name);

	if (!global_region)
		return (struct aws_endpoint){.service = SLICE("s3")};
	take_suffix(&name, ".vpce");
	take_suffix(&name, ".global");
	if (is_region(last_label(name)))
		region = take_label(&name);
	take_suffix(&name, ".dualstack");

	struct slice label = take_label(&name), rest = label;
	if (slice_take_prefix(&rest, SLICE("s3-"))) {
		slice_take_prefix(&rest, SLICE("fips-"));
		if (is_region(rest))
			return (struct aws_endpoint){true, SLICE("s3"), rest, name, label};
	}
	take_suffix(&label, "-fips");

	struct slice service = signing_name(last_label(name), label);
	if (!region.length && !slice_equal(service, SLICE("s3")))
		region = is_region(last_label(name)) ? take_label(&name) : slice_of(global_region);
	return (struct aws_endpoint){true, service, signing_region(label, region, global_region), name,
	                             label};
}

bool aws_endpoint_takes(const struct aws_endpoint *endpoint, struct slice service,
                        struct slice region)
{
	/* Both versions of Amazon Location's API are served by hosts such as places.geo. */
	bool is_older_name =
		slice_equal(endpoint->label, SLICE("geo")) && slice_equal(service, SLICE("geo"));

	return (slice_equal(service, endpoint->service) || is_older_name) &&
	       (!endpoint->region.length || slice_equal(region, endpoint->region));
}

bool aws_check_narrowing(struct slice url, struct error *error)
{
	struct origin origin;
	struct slice path;

	if (!origin_parse(url, &origin, &path))
		return error_set(error, AWS_HOW_TO_NARROW);

	struct aws_endpoint endpoint = aws_endpoint_of(&origin.host);
	if (slice_is_listed(endpoint.service, minting_services) ||
	    slice_is_listed(endpoint.label, minting_services) ||
	    slice_starts_with(endpoint.service, SLICE("s3express")))
		return error_set(error, "%s hands out credentials, which the sandbox would then hold",
		                 origin.host.text);

	bool names_bucket =
		path.length ||
		(endpoint.prefix.length && !slice_starts_with(last_label(endpoint.prefix), SLICE("vpce-")));
	if (endpoint.is_amazon && slice_equal(endpoint.service, SLICE("s3")) && !names_bucket)
		return error_set(error, "%s serves everyone's buckets: " AWS_HOW_TO_NARROW,
		                 origin.host.text);
	return true;
}
