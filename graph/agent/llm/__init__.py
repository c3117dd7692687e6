"""Calls any LangChain chat model that supports tools, and connects to OpenAI-compatible endpoints."""
