"""Decides which tools a conversation needs. Start at `engine.py`. Nothing here uses LangGraph."""
