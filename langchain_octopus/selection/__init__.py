"""Which tools a conversation needs. `engine.Engine` is the way in; nothing here knows LangGraph."""
