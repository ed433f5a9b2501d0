"""Which tools a conversation needs: pure decisions, with no LangGraph."""
