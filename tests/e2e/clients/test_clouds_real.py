"""Real clients of Bedrock, Vertex AI, Azure OpenAI and Copilot under `keymoat run`."""

import contextlib

import pytest

from harness.mocks.aws import KEYS, NAMES, Signer
from harness.mocks.clouds import AZURE, BEDROCK, BEDROCK_CONTROL, VERTEX, Cloud
from harness.mocks.models import CLOSING
from harness.programs.tools import TOOLS, node_script, shown_to_all

pytestmark = pytest.mark.slow

KEY = "made-up-key-5c0e7a19d3b84f62"
CLAUDE = ["claude", "--allowedTools", "Bash", "--print", "Look around."]
GEMINI = ["gemini", "--skip-trust", "--yolo", "--prompt", "Look around."]
ON_BEDROCK = f"bedrock@{BEDROCK},bedrock@{BEDROCK_CONTROL}"
NOVA = "eu.amazon.nova-pro-v1:0"

BOTOCORE = """
import json, sys
import awscli  # It has the current botocore, under that name.
from botocore import exceptions, session

client = session.Session().create_client("bedrock-runtime", "eu-west-1")
model = sys.argv[1]
asked = {"modelId": model, "messages": [{"role": "user", "content": [{"text": "Hello."}]}]}
print(client.converse(**asked)["output"]["message"]["content"][0]["text"])
print("".join(event.get("contentBlockDelta", {}).get("delta", {}).get("text", "")
              for event in client.converse_stream(**asked)["stream"]))
body = json.dumps({"prompt": "Hello."})
print(json.load(client.invoke_model(modelId=model, body=body)["body"])["generation"])
print("".join(json.loads(event["chunk"]["bytes"])["generation"] for event in
              client.invoke_model_with_response_stream(modelId=model, body=body)["body"]))
asked["messages"][0]["content"] = [
    {"image": {"format": "png", "source": {"s3Location": {"uri": "s3://theirs/a"}}}}]
try:
    client.converse(**asked)
except exceptions.ClientError as error:
    print(error)
"""

AZURE_SDK = """
import { AzureOpenAI } from "openai";

const client = new AzureOpenAI({apiVersion: "2024-10-21"});
const asked = {model: "ours", messages: [{role: "user", content: "Hello."}]};
console.log((await client.chat.completions.create(asked)).choices[0].message.content);
for await (const event of await client.chat.completions.create({...asked, stream: true}))
    console.log(event.choices[0].delta.content);
"""


@pytest.fixture
def cloud(keymoat):
    return Cloud(keymoat, "env; cat /.keymoat/logins/named/*; true")


def take_turn(runner, cloud, tools, use, secrets, variables, command):
    """Checks that the turn ends, that the sandbox saw no key, and that each call was counted."""
    runner.environment |= secrets
    flags = [f"--secret={name}" for name in secrets] + [f"--env={text}" for text in variables]
    with contextlib.ExitStack() as stack:
        for name in [*tools, "node"]:
            runner.environment["PATH"] = (
                f"{stack.enter_context(shown_to_all(name))}:{runner.environment['PATH']}")
        output = runner.run("--use", use, *flags, "--", *command, input="").stdout
    assert CLOSING in output
    assert not any(value in report for value in secrets.values() for report in cloud.reports)
    details = [record["detail"] for record in runner.objects("log")
               if "input_tokens" in (record.get("detail") or {})]
    assert [(detail["input_tokens"], detail["output_tokens"]) for detail in details] == [
        (60, 40)] * len(cloud.calls)


def assert_signed(calls):
    for call in calls:
        assert f"Credential={KEYS[0]}/" in call["Authorization"]
        assert call["Authorization"][-64:] == Signer(KEYS, "bedrock").signature_of(call)


def sent(cloud, header):
    return {call[header] for call in cloud.calls}


def test_claude_code_on_bedrock_with_a_signature(runner, cloud):
    take_turn(runner, cloud, ["agents"], ON_BEDROCK, dict(zip(NAMES, KEYS)),
              ["CLAUDE_CODE_USE_BEDROCK=1", "AWS_REGION=eu-west-1"], CLAUDE)
    assert_signed(cloud.calls)
    assert "AWS_ACCESS_KEY_ID=AKIA" in cloud.reports[0]


def test_claude_code_on_bedrock_with_an_api_key(runner, cloud):
    take_turn(runner, cloud, ["agents"], ON_BEDROCK, {"AWS_BEARER_TOKEN_BEDROCK": KEY},
              ["CLAUDE_CODE_USE_BEDROCK=1", "AWS_REGION=eu-west-1"], CLAUDE)
    assert sent(cloud, "Authorization") == {f"Bearer {KEY}"}
    assert "AWS_BEARER_TOKEN_BEDROCK=ABSK" in cloud.reports[0]


def test_claude_code_on_vertex(runner, cloud):
    runner.config["secrets"]["GOOGLE_CLOUD_ACCESS_TOKEN"] = {"inject": "Authorization: Bearer {}"}
    take_turn(runner, cloud, ["agents"], f"vertex@{VERTEX}/v1/projects/ours",
              {"GOOGLE_CLOUD_ACCESS_TOKEN": KEY},
              ["CLAUDE_CODE_USE_VERTEX=1", "CLOUD_ML_REGION=europe-west1",
               "ANTHROPIC_VERTEX_PROJECT_ID=ours"], CLAUDE)
    assert sent(cloud, "Authorization") == {f"Bearer {KEY}"}
    assert '"token": "ya29.' in cloud.reports[0]


def test_claude_code_on_azure(runner, cloud):
    take_turn(runner, cloud, ["agents"], f"azure-openai@{AZURE}",
              {"ANTHROPIC_FOUNDRY_API_KEY": KEY},
              ["CLAUDE_CODE_USE_FOUNDRY=1",
               f"ANTHROPIC_FOUNDRY_BASE_URL=https://{AZURE}/anthropic"], CLAUDE)
    assert sent(cloud, "X-Api-Key") == {KEY}


def test_gemini_cli_on_vertex(runner, cloud):
    take_turn(runner, cloud, ["gemini"],
              f"vertex@{VERTEX}/v1/projects/ours,vertex@{VERTEX}/v1beta1/projects/ours",
              {"GOOGLE_CLOUD_ACCESS_TOKEN": KEY},
              ["GOOGLE_GENAI_USE_VERTEXAI=true", "GOOGLE_CLOUD_LOCATION=europe-west1",
               "GOOGLE_CLOUD_PROJECT=ours"], GEMINI)
    assert sent(cloud, "Authorization") == {f"Bearer {KEY}"}


def test_gemini_cli_in_express_mode(runner, cloud):
    take_turn(runner, cloud, ["gemini"],
              "vertex@aiplatform.googleapis.com/v1beta1/publishers/google",
              {"GOOGLE_API_KEY": KEY}, ["GOOGLE_GENAI_USE_VERTEXAI=true"], GEMINI)
    assert sent(cloud, "X-Goog-Api-Key") == {KEY}


def test_copilot_cli(runner, cloud):
    take_turn(runner, cloud, ["copilot"], "copilot", {"COPILOT_GITHUB_TOKEN": KEY}, [],
              ["copilot", "--allow-all-tools", "--prompt", "Look around."])
    assert sent(cloud, "Authorization") == {f"Bearer {KEY}"}


def start(keymoat, use, secrets):
    keymoat.environment |= secrets
    keymoat.config["secrets"] = {name: {} for name in secrets}
    return keymoat.start(use=[use], secrets=list(secrets))


def counted(keymoat, count):
    return [tuple(record["detail"].values()) + tuple(record.get("flags", []))
            for record in keymoat.records(count, verdict="allow")]


@pytest.mark.parametrize("model", [
    NOVA, f"arn:aws:bedrock:eu-west-1:123456789012:inference-profile/{NOVA}"])
def test_botocore(keymoat, cloud, model):
    start(keymoat, f"bedrock@{BEDROCK}", dict(zip(NAMES, KEYS)))
    *answers, refusal = keymoat.run_client(
        str(TOOLS / "aws/bin/python"), "-c", BOTOCORE, model,
        env={"AWS_CA_BUNDLE": str(keymoat.state / "ca.pem")}).stdout.splitlines()
    assert answers == [CLOSING] * 4 and "s3Location" in refusal
    assert len(keymoat.origin.requests) == 4
    assert_signed(cloud.calls)
    assert counted(keymoat, 4) == [(NOVA, 60, 40)] * 4


def test_the_openai_sdk_s_azure_client(keymoat, cloud):
    start(keymoat, f"azure-openai@{AZURE}", {"AZURE_OPENAI_API_KEY": KEY})
    output = keymoat.run_client(*node_script(keymoat.folder, AZURE_SDK),
                                env={"NODE_EXTRA_CA_CERTS": str(keymoat.state / "ca.pem")}).stdout
    assert output.splitlines() == [CLOSING] * 2
    assert sent(cloud, "Api-Key") == {KEY}
    assert counted(keymoat, 2) == [("gpt-4.1", 60, 40)] * 2
