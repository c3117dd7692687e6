"""One MCP request and its answer, on a server of its own that knows only this caller."""

import json
from functools import cache
from importlib.metadata import version
from typing import Any

from fastapi import Response
from fastapi.exceptions import RequestValidationError
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from pydantic import ValidationError
from starlette.types import Receive, Scope, Send

from graph.domain.errors import NotFound, RefundGraphError
from graph.domain.text import one_line
from graph.web.api.callers import Caller
from graph.web.mcp.tools import TOOLS
from graph.web.problems import fit_to_tell, problem_for

_VERSION = version("refund-graph")


class Exchange(Response):
    def __init__(self, caller: Caller) -> None:
        super().__init__()
        self._caller = caller

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        server = Server("refund-graph", version=_VERSION, on_list_tools=_list_tools, on_call_tool=self._call_tool)
        manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
        async with manager.run():
            await manager.handle_request(scope, receive, send)

    async def _call_tool(self, context: Any, call: types.CallToolRequestParams) -> types.CallToolResult:
        if not (tool := TOOLS.get(call.name)):
            return self._failure(NotFound("unknown_tool", "There is no tool '{name}'.", name=one_line(call.name, 60)))
        try:
            given = tool.arguments.model_validate(call.arguments or {})
        except ValidationError as error:
            return self._failure(RequestValidationError(error.errors()))
        try:
            result = tool.result.model_validate(await tool.run(self._caller, given)).model_dump(mode="json")
        except RefundGraphError as error:
            return self._failure(error)
        text = types.TextContent(text=json.dumps(result, ensure_ascii=False))
        return types.CallToolResult(content=[text], structured_content=result)

    def _failure(self, error: Exception) -> types.CallToolResult:
        """With the code and words that the API would give."""
        problem = json.loads(bytes(problem_for(fit_to_tell(error), self._caller.lang).body))
        return types.CallToolResult(
            content=[types.TextContent(text=f"{problem['code']}: {problem['detail']}")], is_error=True
        )


async def _list_tools(context: Any, page: object) -> types.ListToolsResult:
    return types.ListToolsResult(tools=_described())


@cache
def _described() -> list[types.Tool]:
    return [
        types.Tool(
            name=name,
            description=tool.description,
            input_schema=tool.arguments.model_json_schema(),
            output_schema=tool.result.model_json_schema(),
            annotations=tool.hints,
        )
        for name, tool in TOOLS.items()
    ]
