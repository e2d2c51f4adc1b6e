"""Bedrock's Converse and Gemini's generateContent on the wire, in the forms of `model_wire.py`."""

import base64
import json

from tests.support.model_wire import Call, Message, Request


def signed(thinking):
    return base64.urlsafe_b64encode(f"signed:{thinking}".encode()).decode()


def _texts(blocks):
    return "\n\n".join(block["text"] for block in blocks if "text" in block and not block.get("thought"))


class Converse:
    name = "converse"

    @classmethod
    def parse(cls, body, headers, peer):
        specs = [tool["toolSpec"] for tool in body.get("toolConfig", {}).get("tools", ()) if "toolSpec" in tool]
        tools = {
            s["name"]: {"description": s.get("description"), "parameters": s["inputSchema"]["json"]} for s in specs
        }
        forbidden = body.get("additionalModelRequestFields", {}).get("tool_choice") == {"type": "none"}
        system, messages = _texts(body.get("system", ())), list(cls.messages(body))
        return Request(cls.name, system, messages, tools, bool(tools) and not forbidden, body, headers, peer)

    @staticmethod
    def messages(body):
        for message in body["messages"]:
            blocks = message["content"]
            for result in (block["toolResult"] for block in blocks if "toolResult" in block):
                yield Message("tool", _texts(result["content"]), call_id=result["toolUseId"])
            uses = [block["toolUse"] for block in blocks if "toolUse" in block]
            if uses or _texts(blocks):
                calls = tuple(Call(use["toolUseId"], use["name"], use["input"]) for use in uses)
                yield Message(message["role"], _texts(blocks), calls)

    @staticmethod
    def fault(request):
        if request.tool_calls and not request.tools:
            return "The toolConfig field must be defined when using toolUse and toolResult content blocks."
        for block in (block for message in request.body["messages"] for block in message["content"]):
            thought = block.get("reasoningContent", {}).get("reasoningText")
            if thought and thought.get("signature") != signed(thought["text"]):
                return "Invalid `signature` in `thinking` block"
        return None

    @staticmethod
    def reply(answer, model, key):
        content = []
        if answer.thinking:
            thought = {"text": answer.thinking, "signature": signed(answer.thinking)}
            content.append({"reasoningContent": {"reasoningText": thought}})
        if answer.text:
            content.append({"text": answer.text})
        for place, (name, arguments) in enumerate(answer.calls):
            content.append(
                {"toolUse": {"toolUseId": f"tooluse_{key}{place}", "name": name, "input": json.loads(arguments)}}
            )
        stop = "max_tokens" if answer.cut_short else "tool_use" if answer.calls else "end_turn"
        asked, answered = answer.tokens
        return {
            "output": {"message": {"role": "assistant", "content": content}},
            "stopReason": {"filter": "guardrail_intervened", "refusal": "content_filtered"}.get(
                answer.stopped_by, stop
            ),
            "usage": {"inputTokens": asked, "outputTokens": answered, "totalTokens": asked + answered},
            "metrics": {"latencyMs": 1},
        }

    @staticmethod
    def failure(answer):
        """The status, the body and the headers."""
        status, kind, message = {
            "too_long": (400, "ValidationException", "Input is too long for requested model."),
            "bad_key": (403, "UnrecognizedClientException", "The security token included in the request is invalid."),
            "no_model": (400, "ValidationException", "The provided model identifier is invalid."),
            "limited": (429, "ThrottlingException", "Too many tokens, please wait before trying again."),
        }.get(answer.error) or (
            answer.status,
            {400: "ValidationException", 403: "AccessDeniedException"}.get(answer.status, "InternalServerException"),
            answer.error,
        )
        return status, {"message": message}, {"x-amzn-ErrorType": kind}


class Gemini:
    name = "gemini"

    @classmethod
    def parse(cls, body, headers, peer):
        tools = {
            each["name"]: {
                "description": each.get("description"),
                "parameters": each.get("parametersJsonSchema") or each["parameters_json_schema"],
            }
            for tool in body.get("tools", ())
            for each in tool["functionDeclarations"]
        }
        forbidden = body.get("toolConfig", {}).get("functionCallingConfig", {}).get("mode") == "NONE"
        system, messages = _texts(body.get("systemInstruction", {}).get("parts", ())), list(cls.messages(body))
        return Request(cls.name, system, messages, tools, bool(tools) and not forbidden, body, headers, peer)

    @staticmethod
    def messages(body):
        """A call need have no id, and results then come in the order of the calls."""
        made = answered = 0
        for content in body["contents"]:
            calls = []
            for part in content["parts"]:
                if result := part.get("functionResponse"):
                    yield Message("tool", "".join(result["response"].values()), call_id=str(answered := answered + 1))
                if call := part.get("functionCall"):
                    calls.append(Call(str(made := made + 1), call["name"], call["args"]))
            if calls or _texts(content["parts"]):
                yield Message(
                    "user" if content["role"] == "user" else "assistant", _texts(content["parts"]), tuple(calls)
                )

    @staticmethod
    def fault(request):
        for content in request.body["contents"]:
            first = next((part for part in content["parts"] if "functionCall" in part), None)
            if first and not first.get("thoughtSignature"):
                return "Function call is missing a thought_signature in functionCall parts."
        return None

    @staticmethod
    def reply(answer, model, key):
        """As Gemini 3 does, it signs the first of its calls, and gives them no ids."""
        parts = [{"functionCall": {"name": name, "args": json.loads(arguments)}} for name, arguments in answer.calls]
        if parts:
            parts[0]["thoughtSignature"] = signed(answer.thinking)
        if answer.text:
            parts.insert(0, {"text": answer.text})
        finish = "SAFETY" if answer.stopped_by else "MAX_TOKENS" if answer.cut_short else "STOP"
        asked, answered = answer.tokens
        thought = answered // 2
        return {
            "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": finish}],
            "usageMetadata": {
                "promptTokenCount": asked,
                "candidatesTokenCount": answered - thought,
                "thoughtsTokenCount": thought,
                "totalTokenCount": asked + answered,
            },
            "modelVersion": model,
            "responseId": key,
        }

    @staticmethod
    def failure(answer):
        too_long = "The input token count (1196265) exceeds the maximum number of tokens allowed (1048575)."
        status, kind, message = {
            "too_long": (400, "INVALID_ARGUMENT", too_long),
            "bad_key": (400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key."),
            "no_model": (404, "NOT_FOUND", "models/x is not found for API version v1beta."),
            "limited": (429, "RESOURCE_EXHAUSTED", "Resource has been exhausted (e.g. check quota)."),
        }.get(answer.error) or (
            answer.status,
            {400: "INVALID_ARGUMENT", 403: "PERMISSION_DENIED"}.get(answer.status, "INTERNAL"),
            answer.error,
        )
        error = {"code": status, "message": message, "status": kind}
        if answer.error == "bad_key":
            error["details"] = [{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "API_KEY_INVALID"}]
        return status, {"error": error}, {}


class Vertex(Gemini):
    @staticmethod
    def failure(answer):
        if answer.error != "bad_key":
            return Gemini.failure(answer)
        message = "Permission 'aiplatform.endpoints.predict' denied on resource."
        return 403, {"error": {"code": 403, "message": message, "status": "PERMISSION_DENIED"}}, {}


class Azure:
    """One of OpenAI's two APIs, with Azure's errors."""

    def __init__(self, api):
        self._api, self.reply = api, api.reply

    def parse(self, body, headers, peer):
        return Request.parse(self._api, body, headers, peer)

    @staticmethod
    def fault(request):
        return None

    @staticmethod
    def failure(answer):
        status, code, message = {
            "too_long": (400, "context_length_exceeded", "Your input exceeds the context window of this model."),
            "bad_key": (401, "401", "Access denied due to invalid subscription key or wrong API endpoint."),
            "no_model": (404, "DeploymentNotFound", "The API deployment for this resource does not exist."),
            "limited": (429, "429", "Requests have exceeded token rate limit of your current pricing tier."),
        }.get(answer.error) or (answer.status, None, answer.error)
        return status, {"error": {"code": code, "message": message}}, {}
