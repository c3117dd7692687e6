"""The LangGraph agent. Start reading at `nodes.py`."""
