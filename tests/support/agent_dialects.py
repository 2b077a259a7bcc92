"""OpenAI Responses (Codex) and Gemini, for the scripted model server."""

import json
import uuid

from tests.support.model_script import Dialect


def _responses_text(content):
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


def _responses_tools(tools, prefix=""):
    for tool in tools:
        if tool["type"] == "namespace":
            yield from _responses_tools(tool["tools"], f"{tool['name']}__")
        else:
            yield prefix + tool.get("name", tool["type"])


def _read_responses(request):
    request.system = request.body.get("instructions", "")
    request.full_tools = list(_responses_tools(request.body.get("tools", [])))
    for item in request.body["input"]:
        match item.get("type", "message"):
            case "message":
                role = "system" if item["role"] == "developer" else item["role"]
                request.messages.append((role, _responses_text(item["content"])))
            case "additional_tools":
                request.full_tools += _responses_tools(item["tools"])
            case "function_call":
                request.messages.append(("assistant", f"{item['name']}({item['arguments']})"))
            case "function_call_output":
                request.messages.append(("tool", _responses_text(item["output"])))


def _write_responses(request, answer):
    items = []
    if answer.prose:
        items.append(
            {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": answer.prose}]}
        )
    for call in answer.calls:
        namespace, _, name = call.name.rpartition("__")
        item = {"type": "function_call", "call_id": call.id, "name": name, "arguments": json.dumps(call.arguments)}
        items.append(item | ({"namespace": namespace} if namespace else {}))
    tokens_in, tokens_out = answer.tokens_in(request), answer.output_tokens
    usage = {"input_tokens": tokens_in, "output_tokens": tokens_out, "total_tokens": tokens_in + tokens_out}
    response = {"id": f"resp_{uuid.uuid4().hex}"}
    events = [
        {"type": "response.created", "response": response},
        *({"type": "response.output_item.done", "item": {"id": f"item_{uuid.uuid4().hex}", **item}} for item in items),
        {"type": "response.completed", "response": {**response, "usage": usage}},
    ]
    return [(event["type"], event) for event in events]


def _read_gemini(request):
    request.system = "\n".join(part["text"] for part in request.body.get("systemInstruction", {}).get("parts", []))
    declared = (tool.get("functionDeclarations", []) for tool in request.body.get("tools", []))
    request.full_tools = [function["name"] for functions in declared for function in functions]
    for content in request.body["contents"]:
        for part in content["parts"]:
            if "functionResponse" in part:
                request.messages.append(("tool", "\n".join(map(str, part["functionResponse"]["response"].values()))))
            elif call := part.get("functionCall"):
                request.messages.append(("assistant", f"{call['name']}({json.dumps(call['args'])})"))
            elif "text" in part:
                request.messages.append(("assistant" if content.get("role") == "model" else "user", part["text"]))


def _write_gemini(request, answer):
    if ":countTokens" in request.path:
        return {"totalTokens": request.size // 4}
    parts = [{"text": answer.prose}] if answer.prose else []
    parts += [{"functionCall": {"name": call.name, "args": call.arguments}} for call in answer.calls]
    body = {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP", "index": 0}],
        "usageMetadata": {"promptTokenCount": answer.tokens_in(request), "candidatesTokenCount": answer.output_tokens},
    }
    return [(None, body)] if ":streamGenerateContent" in request.path else body


RESPONSES = Dialect("responses", lambda path: path.endswith("/v1/responses"), _read_responses, _write_responses)
GEMINI = Dialect("gemini", lambda path: path.startswith("/v1beta/models/"), _read_gemini, _write_gemini)
