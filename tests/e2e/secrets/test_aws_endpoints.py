"""Signing names, regions and partitions, against the service data of a current botocore."""

import collections
import json
import subprocess

import pytest

from harness import ROOT
from harness.mocks.aws import KEYS, Signer, hold_keys, placeholders, signed_call
from harness.programs.tools import TOOLS

HARNESS = ROOT / "tests/e2e/harness/mocks"
Endpoint = collections.namedtuple("Endpoint", "service host name region")


def is_judged(endpoint):
    # The console's sign-in pages have domains of their own, and hand out credentials.
    if endpoint.service == "signin":
        return False
    # For a service that GovCloud lacks, botocore falls back on the commercial partition's host.
    return not (endpoint.service in ("budgets", "cloudfront") and "-gov-" in endpoint.region)


@pytest.fixture(scope="module")
def endpoints():
    output = subprocess.check_output([TOOLS / "aws/bin/python", "-I", HARNESS / "aws_endpoints.py"])
    found = list(filter(is_judged, map(Endpoint._make, json.loads(output))))
    assert len({endpoint.service for endpoint in found}) > 400
    return found


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    """Maps each (host, name, region) to whether it is signed, and whether aws@HOST is accepted.

    There are too many hosts to call each, so this asks policy/secrets/aws.c directly.
    """
    program = tmp_path_factory.mktemp("aws") / "aws_scope"
    sources = ["policy/secrets/aws.c", *ROOT.glob("policy/net/*.c"), *ROOT.glob("base/**/*.c")]
    subprocess.run(["cc", "-D_GNU_SOURCE", "-I.", "-ffunction-sections", "-Wl,--gc-sections", "-o",
                    program, HARNESS / "aws_scope.c", *sources], cwd=ROOT, check=True)

    def ask(scopes):
        text = "\n".join(map(" ".join, scopes))
        lines = subprocess.check_output([program], input=text, text=True)
        return {scope: (line[0] == "1", line[1] == "1")
                for scope, line in zip(scopes, lines.split(), strict=True)}

    return ask


@pytest.mark.slow
def test_each_host_is_signed_for_as_botocore_does(endpoints, judge):
    verdicts = judge([endpoint[1:] for endpoint in endpoints])
    assert [scope for scope, (is_signed, _) in verdicts.items() if not is_signed] == []


@pytest.mark.slow
def test_no_host_is_signed_for_as_another_service_or_region(endpoints, judge):
    names = {endpoint.name for endpoint in endpoints}
    right = {endpoint[1:] for endpoint in endpoints}
    sample = {endpoint for endpoint in endpoints
              if endpoint.region == "us-east-1" and "-fips" not in endpoint.host}
    wrong = [(host, name, region) for _, host, _, region in sample for name in names]
    # Amazon Location has two names, and S3's hosts without a region serve every region.
    wrong = [scope for scope in wrong if not (".geo." in scope[0] and scope[1].startswith("geo"))]
    wrong += [(host, name, "xx-other-1") for _, host, name, region in endpoints
              if name != "s3" or region in host]
    verdicts = judge([scope for scope in wrong if scope not in right])
    assert [scope for scope, (is_signed, _) in verdicts.items() if is_signed] == []


@pytest.mark.slow
def test_in_every_partition_s3_needs_a_bucket_and_no_credentials_are_handed_out(endpoints, judge):
    minting = ("sts", "iam", "sso", "sso-oidc", "ecr", "s3control", "lakeformation")
    verdicts = judge([endpoint[1:] for endpoint in endpoints
                      if endpoint.service in ("s3", "sqs", *minting)])
    assert ("s3.eusc-de-east-1.amazonaws.eu", "s3", "eusc-de-east-1") in verdicts
    for (host, name, _), (_, is_accepted) in verdicts.items():
        assert is_accepted == (name == "sqs" or host.startswith("ours.")), host


@pytest.mark.parametrize("label, name, other", [
    ("appconfigdata", "appconfig", "s3"), ("bedrock-runtime", "bedrock", "bedrock-runtime"),
    ("bedrock-agentcore-control", "bedrock-agentcore", "bedrock")])
def test_a_call_is_signed_under_its_hosts_name_only(keymoat, origin, label, name, other):
    region = "eusc-de-east-1"
    host = f"{label}.{region}.amazonaws.eu"
    keymoat.hosts[host] = origin.address
    hold_keys(keymoat, [f"aws@{host}"], KEYS)
    own = placeholders(keymoat.start())
    response = signed_call(keymoat, Signer(own, other, region), "GET", f"https://{host}/")
    keymoat.assert_refused(response, 403, "secret_out_of_scope")
    assert signed_call(keymoat, Signer(own, name, region), "GET", f"https://{host}/").status == 200
    request, = origin.requests
    assert request["Authorization"][-64:] == Signer(KEYS, name, region).signature_of(request)


def test_check_asks_for_a_bucket_in_the_european_partition(keymoat):
    hold_keys(keymoat, ["aws@s3.eusc-de-east-1.amazonaws.eu"], KEYS)
    result = keymoat.command("check", status=2)
    assert "everyone's buckets" in result.stdout + result.stderr
