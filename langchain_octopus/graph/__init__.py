"""The LangChain and LangGraph surface."""
