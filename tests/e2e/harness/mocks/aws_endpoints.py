"""Prints, as JSON, every host that botocore would call, with the scope that it would sign for.

It runs under the AWS CLI's own Python, whose copy of botocore is newer than Debian's.
"""

import json
import re
import sys
from urllib.parse import urlsplit

import awscli  # noqa: F401 (makes its copy of botocore importable)
from botocore.endpoint_provider import EndpointProvider
from botocore.exceptions import EndpointResolutionError
from botocore.loaders import Loader

LOADER = Loader()
PARTITIONS = LOADER.load_data("partitions")
ACCOUNT = "123456789012"
STREAM = f"arn:aws:kinesis:us-west-2:{ACCOUNT}:stream/a"
# Parameters that give some services further hosts.
VARIANTS = {
    "s3": [{}, {"Bucket": "ours"}, {"Bucket": "ours", "Accelerate": True}],
    "s3control": [{}, {"AccountId": ACCOUNT, "RequiresAccountId": True}],
    "dynamodb": [{}, {"AccountId": ACCOUNT, "AccountIdEndpointMode": "preferred"}],
    "neptune-graph": [{"ApiType": "ControlPlane"}, {"ApiType": "DataPlane"}],
    "kinesis": [{}, {"StreamARN": STREAM, "OperationType": "data"},
                {"StreamARN": STREAM, "OperationType": "control"}],
}


def regions():
    """With --all, every region. Otherwise two of each partition, which is quicker."""
    for partition in PARTITIONS["partitions"]:
        names = [name for name in partition["regions"] if "global" not in name]
        yield from names if "--all" in sys.argv else {
            max(names), partition["outputs"]["implicitGlobalRegion"]}


def endpoints(service):
    model = LOADER.load_service_model(service, "service-2")
    rules = LOADER.load_service_model(service, "endpoint-rule-set-1")
    provider = EndpointProvider(rules, PARTITIONS)
    metadata = model["metadata"]
    if metadata.get("signatureVersion") in ("bearer", "v2"):
        return
    usual_name = metadata.get("signingName", metadata["endpointPrefix"])
    prefixes = {re.sub(r"{\w+}", "a", operation.get("endpoint", {}).get("hostPrefix", ""))
                for operation in model["operations"].values()}
    if service == "s3":
        prefixes = {""}  # its only other one belongs to the hosts of s3-object-lambda
    required = {key for key, spec in rules["parameters"].items()
                if spec.get("required") and "default" not in spec}
    for parameters in ({"Region": region, "UseFIPS": fips, "UseDualStack": dual, **variant}
                       for region in regions() for fips in (False, True) for dual in (False, True)
                       for variant in VARIANTS.get(service, [{}])):
        if not required <= parameters.keys():
            continue
        try:
            endpoint = provider.resolve_endpoint(
                **{key: value for key, value in parameters.items() if key in rules["parameters"]})
        except EndpointResolutionError:
            continue
        for scheme in endpoint.properties.get("authSchemes", [{"name": "sigv4"}]):
            name = scheme.get("signingName", usual_name)
            for prefix in prefixes if scheme["name"] == "sigv4" else ():
                yield (service, prefix + urlsplit(endpoint.url).hostname, name,
                       scheme.get("signingRegion", parameters["Region"]))


print(json.dumps(sorted({row for service in LOADER.list_available_services("service-2")
                         for row in endpoints(service)})))
