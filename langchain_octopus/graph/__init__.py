"""The graph node, the middleware and the retrievers, for LangChain and LangGraph."""
